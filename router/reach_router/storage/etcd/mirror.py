"""A process's copy of what etcd holds, kept current by a watch."""

import logging
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from threading import Event, Lock, Thread

from reach_router.catalog.tool import Tool
from reach_router.core.errors import Problem, ProjectError, ReachError, StorageError
from reach_router.core.settings import Settings
from reach_router.storage.etcd.client import EtcdClient
from reach_router.storage.etcd.layout import Stored, Values, registered_key, values_in
from reach_router.storage.outage import Outage

_PAUSE_SECONDS = 0.25

logger = logging.getLogger("reach_router")


class EtcdMirror:
    """The watch only says when to read, and a read takes everything at one revision.

    So no event can be missed, whether to a lost watch, a compaction or a restart.
    """

    def __init__(self, settings: Settings, folder: Path) -> None:
        """Raises if etcd is down: any copy from before could lack a `deny`."""
        self._client = EtcdClient(settings, folder)
        self._revision, pairs = self._client.read()
        self.values: Values = values_in(pairs)  # the same object, until its contents differ
        self.problems: tuple[Problem, ...] = ()  # why they may not be etcd's
        self._reading, self._starting = Lock(), Lock()
        self._outage = Outage("etcd")
        self._stopping: Event | None = None

    def read(self) -> None:
        with self._reading:
            try:
                self._revision, pairs = self._client.read()
                self._outage.end()
                values = values_in(pairs)
            except StorageError as error:
                self._outage.begin(error)
                self.problems = (Problem("etcd", None, f"changes are not seen, as {error}"),)
            except ProjectError as error:
                self.problems = error.problems
            else:
                self.values, self.problems = self.values if values == self.values else values, ()

    def before(self, name: str, value: Stored) -> Stored | None:
        """What the key held until then. Raises if etcd has compacted that away."""
        with self._reading:
            return values_in(self._client.read(value.revision - 1)[1]).get(name)

    @property
    def is_following(self) -> bool:
        return self._stopping is not None

    def has(self, tool_id: str) -> bool:
        return registered_key(tool_id) in self.values

    def store(self, tool_id: str, tool: Tool | None) -> None:
        """Add or replace a registered tool, or with `None` remove it."""
        key = registered_key(tool_id)
        definition = tool and tool.model_dump_json(exclude_defaults=True).encode()
        with self._reading:
            self._client.commit(
                [self._client.put(key, definition) if definition else self._client.delete(key)]
            )
        self.read()

    def follow(self, take: Callable[[], None]) -> None:
        """From now on, call `take` after each change, and every few seconds."""
        with self._starting:
            if self._stopping is None:
                self._stopping = Event()
                Thread(
                    target=self._watch, args=(take, self._stopping), name="reach-etcd", daemon=True
                ).start()

    def close(self) -> None:
        with self._starting:
            if self._stopping:
                self._stopping.set()  # its thread closes the client, which it may be reading from
                self._stopping = None
            else:
                self._client.close()

    def _watch(self, take: Callable[[], None], stopping: Event) -> None:
        while not stopping.is_set():
            known, is_quiet = self.values, False
            try:
                is_quiet = not (self.problems or self._client.has_changed(self._revision))
                if stopping.is_set():
                    break
                if not is_quiet:
                    self.read()
                with suppress(ReachError):  # the next `sync` reports it
                    take()
            except Exception:  # the next change may mend it, so the thread must live
                logger.exception("a change in etcd could not be taken in")
            if self.values is known and not is_quiet:  # a watch that fails at once must not spin
                stopping.wait(_PAUSE_SECONDS)
        with self._reading:  # a closed mirror may still be read
            if self._stopping is None:
                self._client.close()

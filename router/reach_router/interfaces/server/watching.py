"""Keeping a lasting process's catalogue current: with the project's files, and with what others register."""

import logging
from collections.abc import Callable
from threading import Event, Lock, Thread

from reach_router.catalog.project import Stamp, stamp_of
from reach_router.core.errors import StorageError
from reach_router.router import Router
from reach_router.routing.snapshot import Snapshot

# Polled, since a network share, a bind mount and a swapped symlink give no reliable events.
_POLL_SECONDS = 0.3

logger = logging.getLogger("reach_router")


class Watcher:
    """Reloads a router when its files or registrations change."""

    def __init__(self, router: Router) -> None:
        self._router = router
        self._project = router.project
        self._problems: dict[str, list[str]] = {"files": [], "registrations": []}
        self._seen = self._project.stamp
        # The same files are tried again only beside other registrations, which their tables may name.
        self._failed: tuple[Stamp, Snapshot] | None = None
        self._reloading = Lock()
        self._stopping = Event()

    @property
    def problems(self) -> list[str]:
        """Why what is served is not what the files and the registrations now say."""
        return list(dict.fromkeys(line for lines in self._problems.values() for line in lines))

    def start(self) -> None:
        if self._project.folder:
            for name, check in (("files", self._check_files), ("registrations", self._check_registrations)):
                Thread(target=self._repeat, args=(name, check), name=f"reach-{name}", daemon=True).start()

    def __enter__(self) -> None:
        self.start()

    def __exit__(self, *_: object) -> None:
        self.stop()

    def stop(self) -> None:
        self._stopping.set()

    def reload(self) -> None:
        """Raises what is wrong, and the last good snapshot goes on serving."""
        with self._reloading:
            attempt = self._stamp(), self._project.snapshot
            try:
                self._router.reload()
            except Exception as error:
                self._failed = None if isinstance(error, StorageError) else attempt
                self._report("files", error)
                raise
            self._failed, self._problems = None, {name: [] for name in self._problems}
            logger.info("reloaded the project: %s tools", len(self._project.snapshot.catalog))

    def _repeat(self, name: str, check: Callable[[], None]) -> None:
        while not self._stopping.wait(_POLL_SECONDS):
            try:
                check()
            except Exception as error:  # the next change may mend it, so the thread must live
                self._report(name, error)

    def _check_files(self) -> None:
        with self._reloading:
            before, self._seen = self._seen, self._stamp()
            failed = (
                self._failed and self._failed[0] == self._seen and self._failed[1] is self._project.snapshot
            )
            if self._seen == self._project.stamp and not failed:
                self._failed = None
                self._clear("files")
                return
        # A file that is still being written could load, without the half that denies something.
        if self._seen == before and not failed:
            self.reload()

    def _check_registrations(self) -> None:
        self._project.sync()
        self._clear("registrations")

    def _clear(self, name: str) -> None:
        if self._problems[name]:
            self._problems[name] = []
            logger.info("the %s are served as they are again", name)

    def _stamp(self) -> Stamp:
        return stamp_of(self._project.folder) if self._project.folder else ()

    def _report(self, name: str, error: Exception) -> None:
        problems = str(error).splitlines() or [type(error).__name__]
        if problems != self._problems[name]:
            self._problems[name] = problems
            logger.error("the last good catalogue goes on serving: %s", "\n".join(problems))

"""A catalogue that changes while it serves: each change builds the next snapshot, and then swaps."""

import logging
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from threading import Lock, Thread
from typing import TYPE_CHECKING, Any, NamedTuple

from reach_router.catalog.draft import Draft
from reach_router.catalog.entries import detached
from reach_router.catalog.files import Document, Place
from reach_router.catalog.functions import can_be_stored
from reach_router.catalog.grants import Grant
from reach_router.catalog.project import DATABASE_FILE, Project, Stamp, read_project
from reach_router.catalog.salvage import salvaged_policy
from reach_router.catalog.state import private_folder
from reach_router.catalog.tool import Tool
from reach_router.core.errors import InputError, Problem, ProjectError, ReachError, no_such_tool
from reach_router.core.settings import StorageSettings
from reach_router.matching.retrieval.encoders import load_encoder
from reach_router.routing.snapshot import Snapshot

if TYPE_CHECKING:
    from reach_router.routing.from_etcd import Joined, Joiner
    from reach_router.storage.database import Database
    from reach_router.storage.etcd.mirror import EtcdMirror
    from reach_router.storage.redis import Redis

_REGISTERED = Place(Document("registered tool"))
_NOT_STORED = (
    "%s is not stored, and lasts as long as this router: no other process could import its function. "
    "To store it, define it at the top of a module in the project's folder"
)

logger = logging.getLogger("reach_router")


class _Registered(NamedTuple):
    """The database's registrations."""

    revision: int
    definitions: Mapping[str, Any]

    def add_to(self, draft: Draft) -> None:
        for tool_id, definition in self.definitions.items():
            # A file outranks a registration, so a tool can be moved into `index/`.
            if tool_id not in draft.tools:
                draft.add_tool(definition, _REGISTERED)


class LiveCatalog:
    """Readers take `snapshot` once and need no lock. A change that fails leaves it as it was."""

    def __init__(self, project: Project, *, prepare: bool = False) -> None:
        self._prepares = prepare
        if project.state:
            with suppress(OSError):  # a project that only routes may be read-only
                private_folder(project.state)
        self.folder = project.folder
        self.cache_dir = project.state / "cache" if project.state else None
        self._database_file = project.state / DATABASE_FILE if project.state else None
        # As it was at the start: what is under way cannot move to another database.
        self._storage = project.settings.storage if project.folder else StorageSettings()
        self._database: Database | None = None
        self._redis: Redis | None = None
        self._opening = Lock()
        self._changing = Lock()
        self._unstored: dict[str, Tool] = {}  # functions that only this process has
        self._refused: tuple[int, ProjectError] | None = None  # a revision that does not load here
        self._etcd: EtcdMirror | None = None
        self._joiner: Joiner | None = None
        self._joined: Joined | None = None
        if project.folder and project.settings.etcd.endpoints:
            from reach_router.routing import from_etcd
            from reach_router.storage.etcd import mirror

            self._etcd = mirror.EtcdMirror(project.settings, project.folder)
            self._joiner = from_etcd.Joiner()
        self.snapshot: Snapshot
        self._serve(project, self._registrations(), None)
        self._warn_of_etcd()

    @property
    def database(self) -> "Database":
        # Routing alone never needs SQLAlchemy, which is slow to import.
        from reach_router.storage.database import Database

        with self._opening:
            self._database = self._database or Database(self._database_file, self._storage)
            return self._database

    @property
    def redis(self) -> "Redis | None":
        from reach_router.storage.redis import Redis

        with self._opening:
            if self._storage.redis and self._redis is None:
                self._redis = Redis(self._storage.redis)
                self._redis.listen("registration", self._on_notice)
            return self._redis

    @property
    def has_database(self) -> bool:
        if self._storage.database:
            return True
        return self._database_file.exists() if self._database_file else self._database is not None

    def close(self) -> None:
        if self._database:
            self._database.close()
        if self._redis:
            self._redis.close()
        if self._etcd:
            self._etcd.close()

    def register(self, definition: Mapping[str, Any] | Tool | Callable[..., Any]) -> Tool:
        tool = self.parse(definition)
        with self._changing:
            draft = self._without(tool.id)
            draft.add_tool(tool, _REGISTERED)
            self._change(draft, tool.id, tool)
            return tool

    def unregister(self, tool_id: str) -> None:
        with self._changing:
            if tool_id not in self._draft.tools:
                raise InputError(no_such_tool(tool_id, self._draft.tools))
            self._change(self._without(tool_id), tool_id, None)

    def reload(self) -> None:
        if self.folder is None:
            return
        if self._etcd and not self._etcd.is_following:
            self._etcd.read()
        with self._changing:
            try:
                self._serve(read_project(self.folder), self._registrations(), self.snapshot)
            except Exception:
                self._take_policy(self.folder)
                with suppress(ReachError):
                    self._take_etcd()
                raise
            self._refused = None
        self._warn_of_etcd()

    def sync(self) -> None:
        """Take in what other processes have registered or removed, and from now on follow etcd."""
        if self._etcd:
            self._etcd.follow(self._on_etcd)
        self._sync_registrations()
        if self._etcd:
            self._on_etcd()
            if problems := self._etcd_problems:
                raise ProjectError(problems)

    def parse(self, definition: Mapping[str, Any] | Tool | Callable[..., Any]) -> Tool:
        trial = Draft(self._read.settings.limits)
        tool = trial.add_tool(detached(definition), _REGISTERED)
        if tool is None or trial.problems:
            raise ProjectError(trial.problems)
        return tool

    def file_of(self, tool_id: str) -> Place | None:
        """Where a file, here or in etcd, defines the tool, if one does."""
        place = self._draft.tools[tool_id][1] if self.folder and tool_id in self._draft.tools else _REGISTERED
        return (
            None if place is _REGISTERED or (self._joined and self._joined.is_registration(place)) else place
        )

    @property
    def stamp(self) -> Stamp:
        """Of the files that are being served."""
        return self._read.stamp

    @property
    def project(self) -> Project:
        return replace(self._read, draft=self._draft)

    def _serve(self, project: Project, registered: _Registered, previous: Snapshot | None) -> None:
        if self._etcd and self._joiner:
            self._joined = joined = self._joiner.join(
                self._etcd,
                project,
                registered.add_to,
                lambda draft: self._build(project, draft, previous),
                self._joined,
            )
            draft, snapshot = joined.draft, joined.snapshot
        else:
            files = project.draft
            draft = replace(files.copy(), problems=[*files.problems], broken_tools={*files.broken_tools})
            registered.add_to(draft)
            snapshot = self._build(project, draft, previous)
        self._read = project  # the files alone
        self._registered, self._draft, self.snapshot = registered, draft, snapshot

    def _sync_registrations(self) -> None:
        """One small query, if nothing has changed."""
        if not (self.folder and self.has_database):
            return
        from reach_router.storage import registrations

        revision = registrations.revision(self.database)
        with self._changing:
            if revision == self._registered.revision:
                return
            if self._refused and self._refused[0] == revision:
                raise ProjectError(self._refused[1].problems)
            registered = self._registrations()
            try:
                self._serve(self._read, registered, self.snapshot)
            except ProjectError as error:
                self._refused = registered.revision, error
                raise

    def _change(self, draft: Draft, tool_id: str, tool: Tool | None) -> None:
        snapshot = self._build(self._read, draft, self.snapshot)
        if self._etcd:
            self._store_beside_etcd(self._etcd, tool_id, tool)
        elif self.folder:
            self._store(tool_id, tool)
        self._draft, self.snapshot = draft, snapshot
        self._take_etcd()

    def _store(self, tool_id: str, tool: Tool | None) -> None:
        from reach_router.storage import registrations

        stored = tool if tool and can_be_stored(tool) else None
        revision, known = registrations.store(self.database, tool_id, stored), self._registered
        self._unstored.pop(tool_id, None)
        if tool and not stored:
            self._unstored[tool_id] = tool
            logger.warning(_NOT_STORED, tool_id)
        if self.redis:
            self.redis.announce("registration")
        others = {name: one for name, one in known.definitions.items() if name != tool_id}
        # Otherwise another process came between, and the next `sync` reads its change.
        revision = revision if revision == known.revision + 1 else known.revision
        self._registered = _Registered(revision, others | ({tool_id: tool} if tool else {}))

    def _store_beside_etcd(self, etcd: "EtcdMirror", tool_id: str, tool: Tool | None) -> None:
        """A tool that no server would take from etcd, which only Python can register, is the database's."""
        from reach_router.routing.from_etcd import limit_problems

        is_local = tool and limit_problems(tool, _REGISTERED, self._read)
        if is_local:
            self._store(tool_id, tool)
        if not is_local or etcd.has(tool_id):
            etcd.store(tool_id, None if is_local else tool)
        if not is_local and tool_id in self._registrations().definitions:
            self._store(tool_id, None)

    def _on_etcd(self) -> None:
        with self._changing:
            self._take_etcd()

    def _take_etcd(self) -> None:
        """With the registrations that are known, so that a `deny` does not wait for the database."""
        if self._etcd and self._joined and self._etcd.values is not self._joined.wanted:
            self._serve(self._read, self._registered, self.snapshot)

    @property
    def _etcd_problems(self) -> list[Problem]:
        return [*self._etcd.problems, *self._joined.problems] if self._etcd and self._joined else []

    def _warn_of_etcd(self) -> None:
        for problem in self._etcd_problems:
            logger.warning("%s", problem)

    def _take_policy(self, folder: Path) -> None:
        """A new `deny` must not wait until some other file is mended."""
        written = self._read.draft.policy
        policy = salvaged_policy(folder, replace(self.snapshot.catalog, policy=tuple(written)))
        if _as_written(policy) == _as_written(written):
            return
        self._read = replace(self._read, draft=replace(self._read.draft, policy=policy), stamp=())
        of_etcd = self._draft.policy[len(written) :]
        self._draft = replace(self._draft, policy=policy + of_etcd)
        self.snapshot = self.snapshot.with_policy(self._draft.policy)

    def _on_notice(self, _subject: str | None) -> None:
        def sync() -> None:
            with suppress(ReachError):  # the next `sync` or `reload` reports it
                self._sync_registrations()

        Thread(target=sync, name="reach-sync", daemon=True).start()  # an index is slow to build

    def _registrations(self) -> _Registered:
        if not (self.folder and self.has_database):
            return _Registered(0, {})
        from reach_router.storage import registrations

        revision = registrations.revision(self.database)  # first, so that it is never the newer
        return _Registered(revision, {**registrations.registered(self.database), **self._unstored})

    def _without(self, tool_id: str) -> Draft:
        if place := self.file_of(tool_id):
            raise InputError(f"{tool_id} is defined at {place}; edit that file and reload")
        draft = self._draft.copy()
        draft.tools.pop(tool_id, None)
        return draft

    def _build(self, project: Project, draft: Draft, previous: Snapshot | None) -> Snapshot:
        catalog = draft.finish()
        encoder = load_encoder(project.settings.encoder, project.folder)
        snapshot = Snapshot.build(catalog, project.settings, encoder, self.cache_dir, previous)
        if self._prepares:
            snapshot.binder.prepare()
        return snapshot


def _as_written(policy: Sequence[tuple[Grant, Place]]) -> list[tuple[str, str]]:
    return [(grant.model_dump_json(), place.document.name) for grant, place in policy]

"""A catalogue that changes while it serves: each change builds the next snapshot, and then swaps."""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from threading import Lock, Thread
from typing import TYPE_CHECKING, Any

from reach_router.catalog.draft import Draft
from reach_router.catalog.entries import detached
from reach_router.catalog.files import Document, Place
from reach_router.catalog.grants import Grant
from reach_router.catalog.project import DATABASE_FILE, Project, Stamp, read_project
from reach_router.catalog.salvage import salvaged_policy
from reach_router.catalog.state import private_folder
from reach_router.catalog.tool import Tool
from reach_router.core.errors import InputError, ProjectError, ReachError, no_such_tool
from reach_router.core.settings import StorageSettings
from reach_router.matching.retrieval.encoders import load_encoder
from reach_router.policy.access import Policy
from reach_router.routing.snapshot import Snapshot

if TYPE_CHECKING:
    from reach_router.storage.database import Database
    from reach_router.storage.redis import Redis

_REGISTERED = Place(Document("registered tool"))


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
        self._revision, self._draft = self._with_registrations(project.draft)
        self._refused: tuple[int, ProjectError] | None = None  # a revision that does not load here
        self.snapshot = self._build(project, self._draft, None)
        self._read = project  # the files alone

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

    def register(self, definition: Mapping[str, Any] | Tool) -> Tool:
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
        with self._changing:
            try:
                project = read_project(self.folder)
                revision, draft = self._with_registrations(project.draft)
                self.snapshot = self._build(project, draft, self.snapshot)
            except Exception:
                self._take_policy(self.folder)
                raise
            self._read, self._draft, self._revision, self._refused = project, draft, revision, None

    def sync(self) -> None:
        """Take in what other processes have registered or removed. One small query, if they have not."""
        if not (self.folder and self.has_database):
            return
        from reach_router.storage import registrations

        revision = registrations.revision(self.database)
        with self._changing:
            if revision == self._revision:
                return
            if self._refused and self._refused[0] == revision:
                raise ProjectError(self._refused[1].problems)
            try:
                revision, draft = self._with_registrations(self._read.draft)
                self.snapshot = self._build(self._read, draft, self.snapshot)
            except ProjectError as error:
                self._refused = revision, error
                raise
            self._draft, self._revision = draft, revision

    def parse(self, definition: Mapping[str, Any] | Tool) -> Tool:
        trial = Draft(self._read.settings.limits)
        tool = trial.add_tool(detached(definition), _REGISTERED)
        if tool is None or trial.problems:
            raise ProjectError(trial.problems)
        return tool

    def file_of(self, tool_id: str) -> Place | None:
        """Where a file defines the tool, if one does."""
        written = self._read.draft.tools.get(tool_id)
        return written[1] if written and self.folder else None

    @property
    def stamp(self) -> Stamp:
        """Of the files that are being served."""
        return self._read.stamp

    @property
    def project(self) -> Project:
        return replace(self._read, draft=self._draft)

    def _change(self, draft: Draft, tool_id: str, tool: Tool | None) -> None:
        snapshot = self._build(self._read, draft, self.snapshot)
        if self.folder:
            from reach_router.storage import registrations

            revision = registrations.store(self.database, tool_id, tool)
            if self.redis:
                self.redis.announce("registration")
            # Otherwise another process came between, and the next `sync` reads its change.
            if revision == self._revision + 1:
                self._revision = revision
        self._draft, self.snapshot = draft, snapshot

    def _take_policy(self, folder: Path) -> None:
        """A new `deny` must not wait until some other file is mended."""
        served = self.snapshot.catalog
        policy = salvaged_policy(folder, served)
        if _as_written(policy) == _as_written(served.policy):
            return
        catalog = replace(served, policy=tuple(policy))
        self._read = replace(self._read, draft=replace(self._read.draft, policy=policy), stamp=())
        self._draft = replace(self._draft, policy=policy)
        self.snapshot = replace(self.snapshot, catalog=catalog, policy=Policy(catalog))

    def _on_notice(self, _subject: str | None) -> None:
        def sync() -> None:
            with suppress(ReachError):  # the next `sync` or `reload` reports it
                self.sync()

        Thread(target=sync, name="reach-sync", daemon=True).start()  # an index is slow to build

    def _with_registrations(self, files: Draft) -> tuple[int, Draft]:
        if not (self.folder and self.has_database):
            return 0, files
        from reach_router.storage import registrations

        revision = registrations.revision(self.database)  # first, so that it is never the newer
        draft = replace(
            files, tools=dict(files.tools), problems=[*files.problems], broken_tools={*files.broken_tools}
        )
        for tool_id, definition in registrations.registered(self.database).items():
            # A file outranks a registration, so a tool can be moved into `index/`.
            if tool_id not in draft.tools:
                draft.add_tool(definition, _REGISTERED)
        return revision, draft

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

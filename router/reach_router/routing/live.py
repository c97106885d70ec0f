"""A catalogue that changes while it serves: each change builds the next snapshot, and then swaps."""

from collections.abc import Mapping
from threading import Lock
from typing import TYPE_CHECKING, Any

from reach_router.catalog.draft import Draft
from reach_router.catalog.entries import detached
from reach_router.catalog.files import Document, Place
from reach_router.catalog.project import DATABASE_FILE, Project, read_project
from reach_router.catalog.tool import Tool
from reach_router.errors import InputError, ProjectError, no_such_tool
from reach_router.retrieval.encoders import load_encoder
from reach_router.routing.snapshot import Snapshot

if TYPE_CHECKING:
    from reach_router.storage.database import Database

_REGISTERED = Place(Document("registered tool"))


class LiveCatalog:
    """Readers take `snapshot` once and need no lock. A change that fails leaves it as it was."""

    def __init__(self, project: Project) -> None:
        self.folder = project.folder
        self.cache_dir = project.state / "cache" if project.state else None
        self._database_file = project.state / DATABASE_FILE if project.state else None
        self._database: Database | None = None
        self._opening = Lock()
        self._changing = Lock()
        self._draft = self._with_registrations(project.draft)
        self.snapshot = self._build(project, self._draft, None)
        self._project = project

    @property
    def database(self) -> "Database":
        # Routing alone never needs SQLAlchemy, which is slow to import.
        from reach_router.storage.database import Database

        with self._opening:
            self._database = self._database or Database(self._database_file)
            return self._database

    @property
    def has_database(self) -> bool:
        return self._database_file.exists() if self._database_file else self._database is not None

    def close(self) -> None:
        if self._database:
            self._database.close()

    def register(self, definition: Mapping[str, Any] | Tool) -> Tool:
        with self._changing:
            trial = Draft(self._project.settings.limits)
            tool = trial.add_tool(detached(definition), _REGISTERED)
            if tool is None or trial.problems:
                raise ProjectError(trial.problems)
            draft = self._without(tool.id)
            draft.add_tool(tool, _REGISTERED)
            snapshot = self._build(self._project, draft, self.snapshot)
            if self.folder:
                from reach_router.storage import registrations

                registrations.save(self.database, tool)
            self._draft, self.snapshot = draft, snapshot
            return tool

    def unregister(self, tool_id: str) -> None:
        with self._changing:
            if tool_id not in self._draft.tools:
                raise InputError(no_such_tool(tool_id, self._draft.tools))
            draft = self._without(tool_id)
            snapshot = self._build(self._project, draft, self.snapshot)
            if self.folder:
                from reach_router.storage import registrations

                registrations.remove(self.database, tool_id)
            self._draft, self.snapshot = draft, snapshot

    def reload(self) -> None:
        if self.folder is None:
            return
        with self._changing:
            project = read_project(self.folder)
            draft = self._with_registrations(project.draft)
            self.snapshot = self._build(project, draft, self.snapshot)
            self._project, self._draft = project, draft

    def _with_registrations(self, draft: Draft) -> Draft:
        if self.folder and self.has_database:
            from reach_router.storage.registrations import registered

            for tool_id, definition in registered(self.database).items():
                # A file outranks a registration, so a tool can be moved into `index/`.
                if tool_id not in draft.tools:
                    draft.add_tool(definition, _REGISTERED)
        return draft

    def _without(self, tool_id: str) -> Draft:
        draft = self._draft.copy()
        if tool_id in draft.tools:
            _, place = draft.tools.pop(tool_id)
            if self.folder and place is not _REGISTERED:
                raise InputError(f"{tool_id} is defined at {place}; edit that file and reload")
        return draft

    def _build(self, project: Project, draft: Draft, previous: Snapshot | None) -> Snapshot:
        catalog = draft.finish()
        encoder = load_encoder(project.settings.encoder, project.folder)
        return Snapshot.build(catalog, project.settings, encoder, self.cache_dir, previous)

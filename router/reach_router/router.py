"""The facade: one object that routes, runs and holds the catalogue."""

import asyncio
import os
from collections.abc import Iterable, Mapping
from datetime import datetime
from functools import cached_property
from pathlib import Path
from threading import Lock
from typing import TYPE_CHECKING, Any, Self, get_args
from zoneinfo import ZoneInfo

from tzlocal import get_localzone

from reach_router.catalog.catalog import Catalog
from reach_router.catalog.draft import Draft
from reach_router.catalog.export import ToolFormat, export
from reach_router.catalog.files import Document, Place
from reach_router.catalog.project import Project, project_in_memory, read_project
from reach_router.catalog.tool import Tool
from reach_router.decision import ADMIN, Caller, Decision, Result
from reach_router.errors import InputError, ProjectError, suggestion
from reach_router.language.clock import Clock
from reach_router.language.text import Text
from reach_router.retrieval.encoders import load_encoder
from reach_router.routing.dialogue import Dialogue
from reach_router.routing.pipeline import Pipeline
from reach_router.routing.snapshot import Snapshot
from reach_router.settings import WEEKDAYS, Settings

if TYPE_CHECKING:
    from reach_router.storage.database import Database

_DATABASE_FILE = "reach.db"
_REGISTERED = "registered tool"
_DEFAULT_CALLER = Caller(roles=[ADMIN])


class Router:
    """Safe to share between threads. `Router(tools=...)` lives in memory; `Router.load` opens a project."""

    def __init__(
        self,
        tools: Iterable[Mapping[str, Any] | Tool] = (),
        *,
        synonyms: Iterable[Mapping[str, Any]] = (),
        rules: Iterable[Mapping[str, Any]] = (),
        settings: Mapping[str, Any] | None = None,
    ) -> None:
        self._open(project_in_memory(tools, synonyms, rules, settings))

    @classmethod
    def load(cls, path: str | os.PathLike[str] = ".") -> Self:
        router = cls.__new__(cls)
        router._open(read_project(path))
        return router

    @property
    def tools(self) -> Catalog:
        return self._snapshot.catalog

    def route(
        self,
        text: str,
        *,
        now: datetime | None = None,
        top_n: int = 5,
        tool: str | None = None,
        caller: Caller | None = None,
    ) -> Decision:
        """Decide what a request asks for. Runs nothing and stores nothing. With `tool`, only binds."""
        return _route(self._snapshot, text, now, top_n, tool, caller)

    def route_many(
        self, texts: Iterable[str], *, now: datetime | None = None, top_n: int = 5, caller: Caller | None = None
    ) -> list[Decision]:
        """The decisions that `route` would give, against one catalogue and one moment."""
        if isinstance(texts, str):
            raise InputError("route_many takes a list of requests, not one string")
        snapshot = self._snapshot
        moment = _clock(snapshot.settings, now).now
        return [_route(snapshot, text, moment, top_n, None, caller) for text in texts]

    def resume(
        self, decision: Decision, answer: str, *, now: datetime | None = None, caller: Caller | None = None
    ) -> Decision:
        """Go on from a decision: with the answer to its question or, after a read, with a follow-up."""
        return _resume(self._snapshot, decision, answer, now, caller)

    def search(
        self, text: str, top_n: int = 5, *, format: ToolFormat = "openai", caller: Caller | None = None
    ) -> list[dict[str, Any]]:
        """The best tools, as a provider takes them, for an agent that chooses for itself."""
        snapshot = self._snapshot
        _check_request(snapshot.settings, text, top_n)
        if format not in get_args(ToolFormat):
            raise InputError(f"format must be one of {', '.join(get_args(ToolFormat))}, not {format!r}")
        found = snapshot.retriever.search(Text(text), top_n) if _is_granted(caller) else []
        return [export(snapshot.catalog[hit.tool], snapshot.exported_names[hit.tool], format) for hit in found]

    def ask(
        self, text: str, *, now: datetime | None = None, after: Decision | None = None, caller: Caller | None = None
    ) -> Result:
        """Route, or resume the decision `after`, and run the call if it is ready. Audited either way."""
        snapshot = self._snapshot
        decision = _resume(snapshot, after, text, now, caller) if after else _route(snapshot, text, now, 5, None, caller)
        return self._execute(snapshot, decision.tool, decision.arguments, decision.now, caller, decision)

    def call(
        self,
        tool: str,
        arguments: Mapping[str, Any] | None = None,
        *,
        now: datetime | None = None,
        caller: Caller | None = None,
    ) -> Result:
        """Run a tool, named by its id or by the name that `search` gave it."""
        snapshot = self._snapshot
        given = dict(arguments) if isinstance(arguments, Mapping) else {} if arguments is None else arguments
        return self._execute(snapshot, snapshot.tool_id(tool) or tool, given, now, caller, None)

    async def aroute(
        self,
        text: str,
        *,
        now: datetime | None = None,
        top_n: int = 5,
        tool: str | None = None,
        caller: Caller | None = None,
    ) -> Decision:
        return await asyncio.to_thread(self.route, text, now=now, top_n=top_n, tool=tool, caller=caller)

    async def aask(
        self, text: str, *, now: datetime | None = None, after: Decision | None = None, caller: Caller | None = None
    ) -> Result:
        return await asyncio.to_thread(self.ask, text, now=now, after=after, caller=caller)

    async def acall(
        self,
        tool: str,
        arguments: Mapping[str, Any] | None = None,
        *,
        now: datetime | None = None,
        caller: Caller | None = None,
    ) -> Result:
        return await asyncio.to_thread(self.call, tool, arguments, now=now, caller=caller)

    def register(self, tool: Mapping[str, Any] | Tool) -> Tool:
        """Add a tool, or replace a registered one. A project stores it in its database."""
        with self._changing:
            trial = Draft(self._project.settings.limits)
            added = trial.add_tool(tool, Place(Document(_REGISTERED)))
            if added is None or trial.problems:
                raise ProjectError(trial.problems)
            draft = self._without(added.id)
            draft.add_tool(added, Place(Document(_REGISTERED)))
            snapshot = self._build(self._project, draft)
            if self._project.folder:
                from reach_router.storage import registrations

                registrations.save(self._database, added)
            self._draft, self._snapshot = draft, snapshot
            return added

    def unregister(self, tool: str) -> None:
        with self._changing:
            if tool not in self.tools:
                raise InputError(f"there is no tool {tool!r}{suggestion(tool, self.tools.by_id)}")
            draft = self._without(tool)
            snapshot = self._build(self._project, draft)
            if self._project.folder:
                from reach_router.storage import registrations

                registrations.remove(self._database, tool)
            self._draft, self._snapshot = draft, snapshot

    def reload(self) -> None:
        """Read the project's files again. If they are broken, this raises and the old ones go on serving."""
        with self._changing:
            if self._project.folder:
                self._adopt(read_project(self._project.folder))

    def _open(self, project: Project) -> None:
        self._changing = Lock()
        self._project = project
        self._adopt(project)

    def _adopt(self, project: Project) -> None:
        draft = project.draft
        if project.state and (project.state / _DATABASE_FILE).exists():
            from reach_router.storage.registrations import registered

            for tool_id, definition in registered(self._database).items():
                # A file outranks a registration, so a tool can be moved into `index/`.
                if tool_id not in draft.tools:
                    draft.add_tool(definition, Place(Document(_REGISTERED)))
        self._project, self._draft, self._snapshot = project, draft, self._build(project, draft)

    def _build(self, project: Project, draft: Draft) -> Snapshot:
        catalog = draft.finish()
        encoder = load_encoder(project.settings.encoder, project.folder)
        cache_dir = project.state / "cache" if project.state else None
        return Snapshot.build(catalog, project.settings, encoder, cache_dir, getattr(self, "_snapshot", None))

    def _without(self, tool_id: str) -> Draft:
        draft = self._draft.copy()
        if tool_id in draft.tools:
            _, place = draft.tools.pop(tool_id)
            if self._project.folder and place.document.name != _REGISTERED:
                raise InputError(f"{tool_id} is defined at {place}; edit that file and reload")
        return draft

    @cached_property
    def _database(self) -> "Database":
        # Routing alone never needs SQLAlchemy, which is slow to import.
        from reach_router.storage.database import Database

        state = self._project.state
        return Database(state / _DATABASE_FILE if state else None)

    def _execute(
        self,
        snapshot: Snapshot,
        tool_id: str | None,
        arguments: Any,
        now: datetime | None,
        caller: Caller | None,
        decision: Decision | None,
    ) -> Result:
        from reach_router.execution.executor import Executor

        executor = Executor(
            snapshot.catalog,
            lambda name: snapshot.binder.knowledge(name).profile,
            self._database,
            self._project.folder or Path.cwd(),
            snapshot.settings.limits,
        )
        return executor.execute(tool_id, arguments, caller or _DEFAULT_CALLER, _clock(snapshot.settings, now), decision)


def _route(
    snapshot: Snapshot, text: str, now: datetime | None, top_n: int, tool: str | None, caller: Caller | None
) -> Decision:
    _check_request(snapshot.settings, text, top_n)
    pipeline = Pipeline(snapshot, text, _clock(snapshot.settings, now))
    if not _is_granted(caller):
        return pipeline.refuse("forbidden")
    tool_id = None if tool is None else snapshot.tool_id(tool)
    if tool is not None and tool_id is None:
        raise InputError(f"there is no tool {tool!r}{suggestion(tool, snapshot.catalog.by_id)}")
    return pipeline.decide(top_n, tool_id)


def _resume(snapshot: Snapshot, decision: Decision, answer: str, now: datetime | None, caller: Caller | None) -> Decision:
    top_n = max(5, len(decision.candidates))
    _check_request(snapshot.settings, answer, top_n)
    clock = _clock(snapshot.settings, now or decision.now)
    if not _is_granted(caller):
        return Pipeline(snapshot, answer, clock).refuse("forbidden")
    return Dialogue(snapshot, decision, answer, clock, top_n).resume()


def _is_granted(caller: Caller | None) -> bool:
    return caller is None or ADMIN in caller.roles


def _check_request(settings: Settings, text: str, top_n: int) -> None:
    if not isinstance(text, str):
        raise InputError(f"a request must be text, not {type(text).__name__}")
    if len(text) > settings.limits.request_chars:
        limit = f"{settings.limits.request_chars:,} (limits.request_chars)"
        raise InputError(f"the request has {len(text):,} characters, more than the limit of {limit}")
    if not text.strip():
        raise InputError("the request is empty")
    if top_n < 1:
        raise InputError(f"top_n must be at least 1, not {top_n}")


def _clock(settings: Settings, now: datetime | None) -> Clock:
    if not isinstance(now, datetime | None):
        raise InputError(f"now must be a datetime, not {type(now).__name__}")
    if now is None or now.tzinfo is None:
        zone = ZoneInfo(settings.timezone) if settings.timezone else get_localzone()
        now = now.replace(tzinfo=zone) if now else datetime.now(zone)
    return Clock(now, WEEKDAYS.index(settings.week_start), settings.date_order)

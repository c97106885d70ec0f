"""The facade: one object that routes, runs and holds the catalogue."""

import asyncio
import os
from collections.abc import Iterable, Mapping
from datetime import datetime
from pathlib import Path
from threading import Lock
from typing import TYPE_CHECKING, Any, Self

from reach_router.catalog.catalog import Catalog
from reach_router.catalog.export import ToolFormat
from reach_router.catalog.project import Project, project_in_memory, read_project
from reach_router.catalog.tool import Tool
from reach_router.decision import ADMIN, Caller, Decision, Learned, Result
from reach_router.errors import InputError
from reach_router.routing import intake
from reach_router.routing.live import LiveCatalog
from reach_router.routing.snapshot import Snapshot
from reach_router.routing.tenants import Tenants

if TYPE_CHECKING:
    from reach_router.routing.teaching import Teacher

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

    def _open(self, project: Project) -> None:
        self._live = LiveCatalog(project)
        self._tenants = Tenants(self._live)
        self._teaching: Teacher | None = None
        self._opening = Lock()

    @property
    def tools(self) -> Catalog:
        return self._live.snapshot.catalog

    def route(
        self,
        text: str,
        *,
        now: datetime | None = None,
        top_n: int = intake.TOP_N,
        tool: str | None = None,
        caller: Caller | None = None,
    ) -> Decision:
        """Decide what a request asks for. Runs nothing and stores nothing. With `tool`, only binds."""
        return intake.route(self._snapshot(caller), text, now, top_n, tool, caller)

    def route_many(
        self,
        texts: Iterable[str],
        *,
        now: datetime | None = None,
        top_n: int = intake.TOP_N,
        caller: Caller | None = None,
    ) -> list[Decision]:
        """The decisions that `route` would give, against one catalogue and one moment."""
        if isinstance(texts, str):
            raise InputError("route_many takes a list of requests, not one string")
        snapshot = self._snapshot(caller)
        moment = intake.clock_at(snapshot.settings, now).now
        return [intake.route(snapshot, text, moment, top_n, None, caller) for text in texts]

    def resume(
        self, decision: Decision, answer: str, *, now: datetime | None = None, caller: Caller | None = None
    ) -> Decision:
        """Go on from a decision: with the answer to its question or, after a read, with a follow-up."""
        return intake.resume(self._snapshot(caller), decision, answer, now, caller)

    def search(
        self,
        text: str,
        top_n: int = intake.TOP_N,
        *,
        format: ToolFormat = "openai",
        caller: Caller | None = None,
    ) -> list[dict[str, Any]]:
        """The best tools, as a provider takes them, for an agent that chooses for itself."""
        return intake.search(self._snapshot(caller), text, top_n, format, caller)

    def ask(
        self,
        text: str,
        *,
        now: datetime | None = None,
        after: Decision | None = None,
        caller: Caller | None = None,
    ) -> Result:
        """Route, or resume the decision `after`, and run the call if it is ready. Audited either way."""
        snapshot = self._snapshot(caller)
        if after is None:
            decision = intake.route(snapshot, text, now, intake.TOP_N, None, caller)
        else:
            decision = intake.resume(snapshot, after, text, now, caller)
        result = self._execute(snapshot, decision.tool, decision.arguments, decision.now, caller, decision)
        # A call that needed an answer says nothing of what its first words mean alone.
        if result.ok and (after is None or decision.text != after.text):
            self._teacher.note_success(snapshot, decision, (caller or _DEFAULT_CALLER).tenant)
        return result

    def call(
        self,
        tool: str,
        arguments: Mapping[str, Any] | None = None,
        *,
        now: datetime | None = None,
        caller: Caller | None = None,
    ) -> Result:
        """Run a tool, named by its id or by the name that `search` gave it."""
        snapshot = self._live.snapshot
        tool_id = snapshot.tool_id(tool) or str(tool)
        return self._execute(snapshot, tool_id, {} if arguments is None else arguments, now, caller, None)

    def feedback(
        self,
        request_id: str,
        correct: bool | None = None,
        *,
        tool: str | None = None,
        arguments: Mapping[str, Any] | None = None,
        text: str | None = None,
        caller: Caller | None = None,
    ) -> Learned:
        """Confirm, reject or correct what `ask` decided. `text` is for a request that the audit withholds."""
        return self._teacher.feedback(request_id, correct, tool, arguments, text, caller)

    async def aroute(
        self,
        text: str,
        *,
        now: datetime | None = None,
        top_n: int = intake.TOP_N,
        tool: str | None = None,
        caller: Caller | None = None,
    ) -> Decision:
        return await asyncio.to_thread(self.route, text, now=now, top_n=top_n, tool=tool, caller=caller)

    async def aask(
        self,
        text: str,
        *,
        now: datetime | None = None,
        after: Decision | None = None,
        caller: Caller | None = None,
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
        return self._live.register(tool)

    def unregister(self, tool: str) -> None:
        self._live.unregister(tool)

    def reload(self) -> None:
        """Read the project's files again. If they are broken, this raises and the old ones go on serving."""
        self._live.reload()

    def _snapshot(self, caller: Caller | None) -> Snapshot:
        return self._tenants.snapshot((caller or _DEFAULT_CALLER).tenant)

    @property
    def _teacher(self) -> "Teacher":
        from reach_router.routing.teaching import Teacher  # imports SQLAlchemy

        with self._opening:
            self._teaching = self._teaching or Teacher(self._live, self._tenants)
            return self._teaching

    def _execute(
        self,
        snapshot: Snapshot,
        tool_id: str | None,
        arguments: object,
        now: datetime | None,
        caller: Caller | None,
        decision: Decision | None,
    ) -> Result:
        from reach_router.execution.executor import (
            Executor,
        )  # imports SQLAlchemy, which routing does not need

        executor = Executor(
            snapshot.catalog,
            lambda name: snapshot.binder.knowledge(name).profile,
            self._live.database,
            self._live.folder or Path.cwd(),
            snapshot.settings.limits,
        )
        clock = intake.clock_at(snapshot.settings, now)
        lesson = self._teacher.before_audit(snapshot, decision) if decision else None
        return executor.execute(tool_id, arguments, caller or _DEFAULT_CALLER, clock, decision, lesson)

"""The facade: one object that routes, runs and holds the catalogue."""

import asyncio
import os
from collections.abc import Iterable, Mapping
from datetime import datetime
from pathlib import Path
from typing import Any, Self

from reach_router.catalog.catalog import Catalog
from reach_router.catalog.export import ToolFormat
from reach_router.catalog.project import project_in_memory, read_project
from reach_router.catalog.tool import Tool
from reach_router.decision import ADMIN, Caller, Decision, Result
from reach_router.errors import InputError
from reach_router.routing import intake
from reach_router.routing.live import LiveCatalog
from reach_router.routing.snapshot import Snapshot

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
        self._live = LiveCatalog(project_in_memory(tools, synonyms, rules, settings))

    @classmethod
    def load(cls, path: str | os.PathLike[str] = ".") -> Self:
        router = cls.__new__(cls)
        router._live = LiveCatalog(read_project(path))
        return router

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
        return intake.route(self._live.snapshot, text, now, top_n, tool, caller)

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
        snapshot = self._live.snapshot
        moment = intake.clock_at(snapshot.settings, now).now
        return [intake.route(snapshot, text, moment, top_n, None, caller) for text in texts]

    def resume(
        self, decision: Decision, answer: str, *, now: datetime | None = None, caller: Caller | None = None
    ) -> Decision:
        """Go on from a decision: with the answer to its question or, after a read, with a follow-up."""
        return intake.resume(self._live.snapshot, decision, answer, now, caller)

    def search(
        self,
        text: str,
        top_n: int = intake.TOP_N,
        *,
        format: ToolFormat = "openai",
        caller: Caller | None = None,
    ) -> list[dict[str, Any]]:
        """The best tools, as a provider takes them, for an agent that chooses for itself."""
        return intake.search(self._live.snapshot, text, top_n, format, caller)

    def ask(
        self,
        text: str,
        *,
        now: datetime | None = None,
        after: Decision | None = None,
        caller: Caller | None = None,
    ) -> Result:
        """Route, or resume the decision `after`, and run the call if it is ready. Audited either way."""
        snapshot = self._live.snapshot
        if after is None:
            decision = intake.route(snapshot, text, now, intake.TOP_N, None, caller)
        else:
            decision = intake.resume(snapshot, after, text, now, caller)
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
        snapshot = self._live.snapshot
        tool_id = snapshot.tool_id(tool) or str(tool)
        return self._execute(snapshot, tool_id, {} if arguments is None else arguments, now, caller, None)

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
        return executor.execute(tool_id, arguments, caller or _DEFAULT_CALLER, clock, decision)

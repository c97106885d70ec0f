"""The facade: one object that routes, runs and holds the catalogue."""

import asyncio
import os
from collections.abc import Callable, Iterable, Mapping, Sequence
from copy import copy
from datetime import datetime
from functools import partial
from threading import Lock
from typing import TYPE_CHECKING, Any, Self

from reach_router.catalog.catalog import Catalog
from reach_router.catalog.export import ToolFormat
from reach_router.catalog.project import (
    Project,
    project_in_memory,
    read_project,
)
from reach_router.catalog.tool import Tool
from reach_router.core.decision import ADMIN, Caller, Decision, Learned, PendingCall, Result
from reach_router.core.errors import InputError
from reach_router.core.plan import Fault, Plan
from reach_router.core.runs import PlanResult
from reach_router.execution.envelope import Envelope
from reach_router.execution.threads import in_thread
from reach_router.open_project import OpenProject
from reach_router.routing import batch, intake
from reach_router.routing.live import LiveCatalog
from reach_router.routing.snapshot import Snapshot
from reach_router.routing.tenants import Tenants

if TYPE_CHECKING:
    from reach_router.execution.audit.trail import RouterTrail
    from reach_router.plans.jobs.api import Jobs
    from reach_router.policy.explanation import Explanation
    from reach_router.service import Service

_DEFAULT_CALLER = Caller(roles=[ADMIN])


class Router:
    """Routes requests to tools, and runs them. Safe to share between threads.

    `Router(tools=...)` lives in memory; `Router.load` opens a project.
    """

    def __init__(
        self,
        tools: Iterable[Mapping[str, Any] | Tool | Callable[..., Any]] = (),
        *,
        synonyms: Iterable[Mapping[str, Any]] = (),
        rules: Iterable[Mapping[str, Any]] = (),
        policy: Iterable[Mapping[str, Any]] = (),
        plans: Iterable[Mapping[str, Any]] = (),
        lookups: Iterable[Mapping[str, Any]] = (),
        settings: Mapping[str, Any] | None = None,
    ) -> None:
        self._open(project_in_memory(tools, synonyms, rules, settings, policy, plans, lookups), prepare=True)

    @classmethod
    def load(cls, path: str | os.PathLike[str] = ".", *, prepare: bool = True) -> Self:
        """A program that routes once starts sooner with `prepare=False`: a tool's first request pays."""
        router = cls.__new__(cls)
        router._open(read_project(path), prepare)
        return router

    def _open(self, project: Project, prepare: bool) -> None:
        self._live = LiveCatalog(project, prepare=prepare)
        self._tenants = Tenants(self._live)
        self._serving: Service | None = None
        self._opening = Lock()

    @property
    def tools(self) -> Catalog:
        return self._live.snapshot.catalog

    @property
    def project(self) -> OpenProject:
        """For Reach's own command and servers. Unlike the rest, it may change between releases."""
        return OpenProject(self._live, self._tenants, lambda: self._service)

    @property
    def audit(self) -> "RouterTrail":
        """The audit trail of all tenants. For operators: it checks no role."""
        return self._service.trail

    @property
    def jobs(self) -> "Jobs":
        """Calls and plans that run in the background."""
        return self._service.jobs

    def route(
        self,
        text: str,
        *,
        now: datetime | None = None,
        top_n: int = intake.TOP_N,
        tool: str | None = None,
        context: Mapping[str, Any] | None = None,
        caller: Caller | None = None,
    ) -> Decision:
        """Decide what a request asks for. Runs nothing and stores nothing. With `tool`, only binds.

        `context` has values, by parameter, for what the request leaves unsaid.
        """
        snapshot = self._snapshot(caller)
        situation = intake.situation_of(snapshot, context)
        with intake.turn(text):
            return intake.route(snapshot, text, now, top_n, tool, caller or _DEFAULT_CALLER, None, situation)

    def route_many(
        self,
        texts: Iterable[str],
        *,
        now: datetime | None = None,
        top_n: int = intake.TOP_N,
        context: Mapping[str, Any] | None = None,
        caller: Caller | None = None,
    ) -> list[Decision]:
        """The decisions that `route` would give, against one catalogue and one moment."""
        if isinstance(texts, str):
            raise InputError("route_many takes a list of requests, not one string")
        snapshot = self._snapshot(caller)
        situation = intake.situation_of(snapshot, context)
        return batch.route_many(snapshot, list(texts), now, top_n, caller or _DEFAULT_CALLER, situation)

    def resume(
        self,
        decision: Decision,
        answer: str,
        *,
        now: datetime | None = None,
        context: Mapping[str, Any] | None = None,
        caller: Caller | None = None,
    ) -> Decision:
        """Go on from a decision: with the answer to its question, a follow-up, or a request about "it"."""
        snapshot = self._snapshot(caller)
        situation = intake.situation_of(snapshot, context)
        with intake.turn(answer, decision):
            return intake.resume(snapshot, decision, answer, now, caller or _DEFAULT_CALLER, situation)

    def search(
        self,
        text: str,
        top_n: int = intake.TOP_N,
        *,
        format: ToolFormat = "openai",
        caller: Caller | None = None,
    ) -> list[dict[str, Any]]:
        """The best tools, as a provider takes them, for an agent that chooses for itself."""
        snapshot = self._snapshot(caller)
        with intake.turn(text):
            return intake.search(snapshot, text, top_n, format, caller or _DEFAULT_CALLER)

    def ask(
        self,
        text: str,
        *,
        now: datetime | None = None,
        after: Decision | None = None,
        run_plans: bool = False,
        context: Mapping[str, Any] | None = None,
        caller: Caller | None = None,
        idempotency_key: str | None = None,
        traceparent: str | None = None,
        hops: int = 0,
    ) -> Result:
        """Route, or resume the decision `after`, and run the call if it is ready. Audited either way.

        A plan is run only with `run_plans`, and then gives a `PlanResult`.
        """
        envelope = Envelope(idempotency_key, traceparent, hops)
        return self._service.ask(
            text, now, after, caller or _DEFAULT_CALLER, envelope, run_plans=run_plans, context=context
        )

    def call(
        self,
        tool: str,
        arguments: Mapping[str, Any] | None = None,
        *,
        now: datetime | None = None,
        after: str | Decision | None = None,
        caller: Caller | None = None,
        idempotency_key: str | None = None,
        traceparent: str | None = None,
        hops: int = 0,
    ) -> Result:
        """Run a tool, named by its id or by the name that `search` gave it.

        `after`, the id of an `ask` or any decision, says that this call is what that request meant.
        """
        given, envelope = {} if arguments is None else arguments, Envelope(idempotency_key, traceparent, hops)
        return self._service.call(tool, given, now, caller or _DEFAULT_CALLER, envelope, after)

    def check_plan(
        self,
        plan: Plan | Mapping[str, Any] | Sequence[Any] | str,
        inputs: Mapping[str, Any] | None = None,
        *,
        now: datetime | None = None,
        caller: Caller | None = None,
    ) -> list[Fault]:
        """All that would keep a plan from running. Without `inputs`, one that has no value is no fault."""
        return self._service.checked(plan, inputs, now, caller or _DEFAULT_CALLER)[1]

    def run_plan(
        self,
        plan: Plan | Mapping[str, Any] | Sequence[Any] | str,
        inputs: Mapping[str, Any] | None = None,
        *,
        now: datetime | None = None,
        caller: Caller | None = None,
        idempotency_key: str | None = None,
        traceparent: str | None = None,
        hops: int = 0,
    ) -> PlanResult:
        """Check a plan, given as it is written or by its name, and run it if it has no fault."""
        envelope = Envelope(idempotency_key, traceparent, hops)
        return self._service.run_plan(plan, now, caller or _DEFAULT_CALLER, envelope, inputs=inputs)

    def fetch(
        self,
        reference: str,
        *,
        offset: int = 0,
        limit: int | None = None,
        where: str | None = None,
        fields: Sequence[str] | None = None,
        caller: Caller | None = None,
    ) -> Result:
        """Read more of a truncated result, or the result of a call that needed approval."""
        return self._service.approvals.fetch(
            reference, caller or _DEFAULT_CALLER, offset=offset, limit=limit, where=where, fields=fields
        )

    def renew(self, reference: str, *, seconds: float | None = None, caller: Caller | None = None) -> Result:
        """Start a reference's time anew, as `fetch` does. With `seconds`, that is its time from now on."""
        return self._service.approvals.renew(reference, caller or _DEFAULT_CALLER, seconds)

    def approvals(self, *, caller: Caller | None = None) -> list[PendingCall]:
        """The waiting calls that the caller made or may decide, the oldest first."""
        return self._service.approvals.pending(caller or _DEFAULT_CALLER)

    def approve(self, reference: str, *, caller: Caller | None = None) -> Result:
        """Run another agent's waiting call, once. Its reply is for that agent to `fetch`."""
        return self._service.approvals.approve(reference, caller or _DEFAULT_CALLER)

    def reject(self, reference: str, reason: str = "", *, caller: Caller | None = None) -> Result:
        return self._service.approvals.reject(reference, reason, caller or _DEFAULT_CALLER)

    def explain(
        self, tool: str, arguments: Mapping[str, Any] | None = None, *, caller: Caller | None = None
    ) -> "Explanation":
        """What policy says of a call, and which entry decides. For operators: it quotes the policy."""
        return self._service.explain(tool, arguments, caller or _DEFAULT_CALLER)

    def feedback(
        self,
        request_id: str,
        correct: bool | None = None,
        *,
        tool: str | None = None,
        arguments: Mapping[str, Any] | None = None,
        plan: Plan | Mapping[str, Any] | Sequence[Any] | None = None,
        text: str | None = None,
        caller: Caller | None = None,
    ) -> Learned:
        """Confirm, reject or correct what `ask` decided. `text` is for a request that the audit withholds."""
        return self._service.teacher.feedback(request_id, correct, tool, arguments, text, caller, plan)

    async def aroute(
        self,
        text: str,
        *,
        now: datetime | None = None,
        top_n: int = intake.TOP_N,
        tool: str | None = None,
        context: Mapping[str, Any] | None = None,
        caller: Caller | None = None,
    ) -> Decision:
        return await asyncio.to_thread(
            self.route, text, now=now, top_n=top_n, tool=tool, context=context, caller=caller
        )

    async def aask(
        self,
        text: str,
        *,
        now: datetime | None = None,
        after: Decision | None = None,
        run_plans: bool = False,
        context: Mapping[str, Any] | None = None,
        caller: Caller | None = None,
        idempotency_key: str | None = None,
        traceparent: str | None = None,
        hops: int = 0,
    ) -> Result:
        ask = partial(self.ask, idempotency_key=idempotency_key, traceparent=traceparent, hops=hops)
        ask = partial(ask, text, now=now, after=after, run_plans=run_plans, context=context, caller=caller)
        return await in_thread(ask, daemon=False)

    async def acall(
        self,
        tool: str,
        arguments: Mapping[str, Any] | None = None,
        *,
        now: datetime | None = None,
        after: str | Decision | None = None,
        caller: Caller | None = None,
        idempotency_key: str | None = None,
        traceparent: str | None = None,
        hops: int = 0,
    ) -> Result:
        call = partial(self.call, idempotency_key=idempotency_key, traceparent=traceparent, hops=hops)
        return await in_thread(
            partial(call, tool, arguments, now=now, after=after, caller=caller), daemon=False
        )

    async def arun_plan(
        self,
        plan: Plan | Mapping[str, Any] | Sequence[Any] | str,
        inputs: Mapping[str, Any] | None = None,
        *,
        now: datetime | None = None,
        caller: Caller | None = None,
        idempotency_key: str | None = None,
        traceparent: str | None = None,
        hops: int = 0,
    ) -> PlanResult:
        run = partial(self.run_plan, idempotency_key=idempotency_key, traceparent=traceparent, hops=hops)
        return await in_thread(partial(run, plan, inputs, now=now, caller=caller), daemon=False)

    def register(self, tool: Mapping[str, Any] | Tool | Callable[..., Any]) -> Tool:
        """Add a tool or typed function, or replace a registered one. A project stores it in its database."""
        return self._live.register(tool)

    def unregister(self, tool: str) -> None:
        self._live.unregister(tool)

    def reload(self) -> None:
        """Read the project's files again. If some are broken, this raises, and only sound policy changes."""
        self._live.reload()

    def close(self) -> None:
        """Wait for the calls under way, and let go of connections and processes. Later use reopens them."""
        if self._serving:
            self._serving.close()
        self._live.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def _snapshot(self, caller: Caller | None) -> Snapshot:
        caller = caller or _DEFAULT_CALLER
        return self._tenants.snapshot(caller.tenant, caller.agent)

    @property
    def _service(self) -> "Service":
        from reach_router.service import Service  # imports SQLAlchemy, which routing does not need

        with self._opening:
            self._serving = self._serving or Service(self._live, self._tenants)
            return self._serving


def snapshot_of(router: Router) -> Snapshot:
    """For the ways in, which need more of the catalogue than the public surface gives."""
    return router._live.snapshot


def with_snapshot(router: Router, snapshot: Snapshot) -> Router:
    """A second router, for routing only, that reads this snapshot in place of the first's."""
    other = copy(router)
    other._live = copy(router._live)
    other._live.snapshot = snapshot
    other._tenants = Tenants(other._live)
    return other

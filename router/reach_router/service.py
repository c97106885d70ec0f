"""The part of the facade that needs the database: routing joined to the executor, and what follows a call."""

from collections.abc import Mapping
from dataclasses import replace
from datetime import datetime
from pathlib import Path
from typing import Any

from reach_router.core.decision import ADMIN, Caller, Decision, Result
from reach_router.core.errors import QUOTED_TEXT, InputError, suggestion
from reach_router.core.plan import Fault, Plan
from reach_router.core.runs import PlanResult
from reach_router.execution.admission import normalized
from reach_router.execution.approvals import ApprovalQueue
from reach_router.execution.audit.trail import RouterTrail
from reach_router.execution.audit.writing import AuditEntry
from reach_router.execution.dispatcher import Dispatcher
from reach_router.execution.envelope import PLAIN, Envelope
from reach_router.execution.executor import Executor
from reach_router.execution.failure import CallFailed
from reach_router.language.clock import Clock
from reach_router.plans.jobs.api import Jobs
from reach_router.plans.jobs.runner import JobRunner
from reach_router.plans.jobs.worker import Worker
from reach_router.plans.run import running
from reach_router.policy.explanation import Explanation, explain
from reach_router.routing import cores, intake
from reach_router.routing.learning.teaching import Teacher
from reach_router.routing.live import LiveCatalog
from reach_router.routing.references.listings import Directories, DirectoryCache
from reach_router.routing.references.pronouns import returned_by
from reach_router.routing.situation import Situation
from reach_router.routing.snapshot import Snapshot
from reach_router.routing.tenants import Tenants

_TEST_CALL = "test call of an unsaved tool"
_PLAN_NOT_RUN = "the request is a plan of several calls, which runs only with `run_plans`"


class Service:
    """Runs what a router has routed: calls, plans and jobs, with their audit and feedback."""

    def __init__(self, live: LiveCatalog, tenants: Tenants) -> None:
        self._live = live
        self._tenants = tenants
        self._dispatcher = Dispatcher(live.folder or Path.cwd(), live.redis)
        if live.redis:
            live.redis.listen("lesson", tenants.on_notice)
        self._names = DirectoryCache()
        self.teacher = Teacher(live, tenants)
        runner = JobRunner(self._current_executor, self._clock_at)
        self.worker = Worker(runner)
        self.jobs = Jobs(runner, self.worker, self._written_plan)

    @property
    def approvals(self) -> ApprovalQueue:
        return ApprovalQueue(self._executor(self._live.snapshot))

    @property
    def trail(self) -> RouterTrail:
        return RouterTrail(
            self._live.database, self._route_unaided, self._live.snapshot.settings.audit.shipping
        )

    def ask(
        self,
        text: str,
        now: datetime | None,
        after: Decision | None,
        caller: Caller,
        envelope: Envelope = PLAIN,
        *,
        run_plans: bool = False,
        context: object = None,
    ) -> Result:
        entry = AuditEntry(self._live.database, "ask", caller)
        snapshot = self._tenants.snapshot(caller.tenant, caller.agent)
        try:
            situation = self._situation(snapshot, context, entry, envelope)
            with intake.turn(text, after):
                if after is None:
                    decision = intake.route(snapshot, text, now, intake.TOP_N, None, caller, None, situation)
                else:
                    decision = intake.resume(snapshot, after, text, now, caller, situation)
                entry.note(lesson=self.teacher.before_audit(snapshot, decision))
        except InputError as error:
            entry.fail(CallFailed("not_routed", str(error)))
            raise
        # A call that needed an answer says nothing of what its first words mean alone.
        resumed = after is not None and decision.text == after.text
        entry.note_request(decision, snapshot.catalog, snapshot.settings.audit, resumed=resumed)
        if decision.status != "plan":
            clock = intake.clock_at(snapshot.settings, decision.now)
            result = self._executor(snapshot).ask(decision, clock, entry, envelope)
        elif run_plans:
            result = self.run_plan(decision.plan, decision.now, caller, envelope, entry=entry)
        else:
            result = entry.fail(CallFailed("not_routed", _PLAN_NOT_RUN))
        if result.ok and (returned := returned_by(decision, result, snapshot.catalog)):
            result = result.model_copy(
                update={"decision": decision.model_copy(update={"returned": returned})}
            )
        if not result.ok or result.request_id != decision.request_id:  # or is a key's repeat
            return result
        if not resumed:
            self.teacher.note_success(snapshot, decision, caller)
        elif after and after.question:
            return result.model_copy(update={"learned": self.teacher.note_answer(after, decision, caller)})
        return result

    def call(
        self,
        tool: str,
        arguments: object,
        now: datetime | None,
        caller: Caller,
        envelope: Envelope = PLAIN,
        after: str | Decision | None = None,
    ) -> Result:
        if not isinstance(after, str | Decision | None):
            raise InputError(f"after must be a request's id or a decision, not {type(after).__name__}")
        snapshot, entry = self._live.snapshot, AuditEntry(self._live.database, "call", caller)
        tool_id, clock = snapshot.tool_id(tool) or str(tool), intake.clock_at(snapshot.settings, now)
        result = self._executor(snapshot).call(tool_id, arguments, clock, entry, envelope)
        if not (after and result.ok and result.request_id == entry.request_id):
            return result
        meant = normalized(snapshot.binder.knowledge(tool_id).profile, arguments, clock)
        return result.model_copy(update={"learned": self.teacher.note_call(after, tool_id, meant, caller)})

    def test_call(self, snapshot: Snapshot, tool_id: str, arguments: object, caller: Caller) -> Result:
        entry = AuditEntry(self._live.database, "call", caller)
        entry.note(conversation=_TEST_CALL)
        return self._executor(snapshot).call(tool_id, arguments, self._clock_at(None), entry)

    def checked(
        self, plan: Any, inputs: Any, now: datetime | None, caller: Caller
    ) -> tuple[Plan | None, list[Fault]]:
        written, executor = self._written_plan(plan, caller), self._current_executor()
        clock = self._clock_at(now)
        with cores.turn():
            return running.checked(written, inputs, executor, caller, clock, unbound=inputs is None)

    def run_plan(
        self,
        plan: Any,
        now: datetime | None,
        caller: Caller,
        envelope: Envelope = PLAIN,
        *,
        inputs: Any = None,
        entry: AuditEntry | None = None,
    ) -> PlanResult:
        written, entry = (
            self._written_plan(plan, caller),
            entry or AuditEntry(self._live.database, "plan", caller),
        )
        return running.run(written, inputs, self._current_executor, self._clock_at(now), entry, envelope)

    def explain(self, tool: str, given: Mapping[str, Any] | None, caller: Caller) -> Explanation:
        snapshot = self._live.snapshot
        tool_id = intake.known_tool(snapshot, tool, snapshot.policy.access(Caller(roles=[ADMIN])))
        profile, clock = snapshot.binder.knowledge(tool_id).profile, intake.clock_at(snapshot.settings, None)
        try:
            arguments = None if given is None else normalized(profile, given, clock)
        except CallFailed as failure:
            raise InputError(str(failure)) from None
        return explain(snapshot.policy.access(caller), profile.tool, arguments)

    def close(self) -> None:
        self.jobs.close()
        self._dispatcher.close()

    def _situation(
        self, snapshot: Snapshot, context: object, entry: AuditEntry, envelope: Envelope
    ) -> Situation:
        """A lookup is a call like any other: the caller's own, under policy, and audited."""
        situation = intake.situation_of(snapshot, context)
        if not snapshot.catalog.lookups:
            return situation

        def read(tool: str, arguments: dict[str, Any]) -> Result:
            own = AuditEntry(self._live.database, "lookup", entry.caller)
            whole = replace(envelope, idempotency_key=None, all_rows=True)
            return self._executor(snapshot).call(tool, arguments, self._clock_at(None), own, whole)

        access = snapshot.policy.access(entry.caller)
        return situation._replace(
            directories=Directories(snapshot, access, self._names, read, situation.context)
        )

    def _written_plan(self, plan: Any, caller: Caller) -> Any:
        """Text is the name of a plan of the project."""
        if not isinstance(plan, str):
            return plan
        snapshot = self._live.snapshot
        plans, access = snapshot.catalog.plans, snapshot.policy.access(caller)
        if plan in plans:
            return plans[plan].plan
        usable = [name for name, one in plans.items() if all(s.tool in access.tools for s in one.plan.steps)]
        raise InputError(f"there is no plan {plan[:QUOTED_TEXT]!r}{suggestion(plan[:QUOTED_TEXT], usable)}")

    def _clock_at(self, now: datetime | None) -> Clock:
        return intake.clock_at(self._live.snapshot.settings, now)

    def _current_executor(self) -> Executor:
        return self._executor(self._live.snapshot)

    def _route_unaided(self, text: str, now: datetime, caller: Caller) -> Decision:
        snapshot = replace(self._tenants.snapshot(caller.tenant, caller.agent), llm=None)
        return intake.route(snapshot, text, now, intake.TOP_N, None, caller)

    def _executor(self, snapshot: Snapshot) -> Executor:
        return Executor(
            snapshot.catalog,
            snapshot.policy,
            lambda name: snapshot.binder.knowledge(name).profile,
            self._live.database,
            self._dispatcher,
            snapshot.settings,
            self._names.note_write if snapshot.catalog.lookups else None,
        )

"""The part of the facade that needs the database: routing joined to the executor, and what follows a call."""

from collections.abc import Mapping
from dataclasses import replace
from datetime import datetime
from pathlib import Path
from typing import Any

from reach_router.audit.trail import RouterTrail
from reach_router.decision import ADMIN, Caller, Decision, Result
from reach_router.errors import InputError
from reach_router.execution.admission import normalized
from reach_router.execution.audit import AuditEntry
from reach_router.execution.desk import Desk
from reach_router.execution.dispatcher import Dispatcher
from reach_router.execution.envelope import PLAIN, Envelope
from reach_router.execution.executor import Executor
from reach_router.execution.failure import CallFailed
from reach_router.policy.explanation import Explanation, explain
from reach_router.routing import intake
from reach_router.routing.live import LiveCatalog
from reach_router.routing.snapshot import Snapshot
from reach_router.routing.teaching import Teacher
from reach_router.routing.tenants import Tenants


class Service:
    def __init__(self, live: LiveCatalog, tenants: Tenants) -> None:
        self._live = live
        self._tenants = tenants
        self._dispatcher = Dispatcher(live.folder or Path.cwd())
        self.teacher = Teacher(live, tenants)

    @property
    def desk(self) -> Desk:
        return Desk(self._executor(self._live.snapshot))

    @property
    def trail(self) -> RouterTrail:
        return RouterTrail(self._live.database, self._route_unaided)

    def ask(
        self,
        text: str,
        now: datetime | None,
        after: Decision | None,
        caller: Caller,
        envelope: Envelope = PLAIN,
    ) -> Result:
        entry = AuditEntry(self._live.database, "ask", caller)
        snapshot = self._tenants.snapshot(caller.tenant)
        try:
            if after is None:
                decision = intake.route(snapshot, text, now, intake.TOP_N, None, caller)
            else:
                decision = intake.resume(snapshot, after, text, now, caller)
        except InputError as error:
            entry.fail(CallFailed("not_routed", str(error)))
            raise
        # A call that needed an answer says nothing of what its first words mean alone.
        resumed = after is not None and decision.text == after.text
        entry.note_request(decision, snapshot.catalog, snapshot.settings.audit, resumed=resumed)
        entry.note(lesson=self.teacher.before_audit(snapshot, decision))
        result = self._executor(snapshot).ask(
            decision, intake.clock_at(snapshot.settings, decision.now), entry, envelope
        )
        if result.ok and not resumed and result.request_id == decision.request_id:  # not a key's repeat
            self.teacher.note_success(snapshot, decision, caller.tenant)
        return result

    def call(
        self, tool: str, arguments: object, now: datetime | None, caller: Caller, envelope: Envelope = PLAIN
    ) -> Result:
        snapshot, entry = self._live.snapshot, AuditEntry(self._live.database, "call", caller)
        tool_id, clock = snapshot.tool_id(tool) or str(tool), intake.clock_at(snapshot.settings, now)
        return self._executor(snapshot).call(tool_id, arguments, clock, entry, envelope)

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
        self._dispatcher.close()

    def _route_unaided(self, text: str, now: datetime, caller: Caller) -> Decision:
        snapshot = replace(self._tenants.snapshot(caller.tenant), llm=None)
        return intake.route(snapshot, text, now, intake.TOP_N, None, caller)

    def _executor(self, snapshot: Snapshot) -> Executor:
        return Executor(
            snapshot.catalog,
            snapshot.policy,
            lambda name: snapshot.binder.knowledge(name).profile,
            self._live.database,
            self._dispatcher,
            snapshot.settings,
        )

"""One call of a plan: through the executor, and again as its step's rule allows."""

import json
import random
from collections.abc import Callable
from dataclasses import dataclass, replace
from datetime import UTC, datetime
from functools import cached_property
from hashlib import sha256
from time import monotonic
from typing import Any

from reach_router.catalog.tool import Tool
from reach_router.core.decision import Caller, Result
from reach_router.core.plan import Plan, Step
from reach_router.execution.approvals import ApprovalQueue
from reach_router.execution.audit.writing import AuditEntry
from reach_router.execution.envelope import Envelope
from reach_router.execution.executor import Executor
from reach_router.language.clock import Clock
from reach_router.plans.check.node import StepNode
from reach_router.plans.run.ledger import ONLY, CallRecord, Ledger, Slot

# A write that may have left fails with none of these, but with `outcome_unknown`.
_NEVER_SENT = ("network", "timeout", "overloaded", "rate_limited", "circuit_open")
_MAY_PASS = (*_NEVER_SENT, "business", "protocol", "outcome_unknown")
_LONGEST_BACKOFF = 60.0


def delegates(tool: Tool) -> bool:
    """Another Reach may route its words to a write."""
    return tool.execution is not None and tool.execution.type == "agent"


@dataclass(frozen=True)
class Calls:
    """Makes the calls of one run of a plan, and enters them in its ledger."""

    plan: Plan
    ledger: Ledger
    executor: Callable[[], Executor]  # asked anew for each call, so that a change of policy holds at once
    caller: Caller
    clock: Clock
    envelope: Envelope

    @cached_property
    def nodes(self) -> dict[str, StepNode]:
        return {step.id: StepNode(step, self.plan) for step in self.plan.steps}

    @cached_property
    def _read_by_others(self) -> set[str]:
        return {name for node in self.nodes.values() for name in node.reads}

    def tool(self, step: str) -> Tool | None:
        return self.executor().catalog.by_id.get(self.nodes[step].step.tool)

    def view(self, step: str) -> str | None:
        tool = self.tool(step)
        return self.executor().policy.access(self.caller).view(tool) if tool else None

    def is_due(self, slot: Slot) -> bool:
        record = self.ledger.records.get(slot)
        if record is None or record.state == "pending":
            return True
        return record.state in ("failed", "cancelled") and record.round < self.ledger.round

    def make(self, slot: Slot, arguments: dict[str, Any]) -> None:
        step, ledger = self.nodes[slot[0]].step, self.ledger
        last = ledger.records.get(slot) or CallRecord()
        attempts, generation = last.attempts, last.generation + (last.state != "pending")
        most = step.retry.attempts if step.retry else 1
        for tries in range(1, most + 1):
            executor, tool = self.executor(), self.tool(step.id)
            entry = AuditEntry(executor.database, "call", self.caller)
            entry.note(plan=ledger.run_id, step=step.id)
            record = CallRecord(
                state="running",
                item=None if slot[1] == ONLY else slot[1],
                request_id=entry.request_id,
                attempts=attempts + tries,
                arguments=arguments,
                writes=tool is not None and (tool.writes or delegates(tool)),
                view=tool and executor.policy.access(self.caller).view(tool),
                started_at=datetime.now(UTC),
                generation=generation,
                round=ledger.round,
            )
            if not ledger.begin(slot, record):
                return
            key = self._key(slot, record, tool)
            # Nobody is held up by a job, so its write may end, and need not be left in doubt.
            deadline = None if ledger.parks and record.writes else ledger.deadline
            envelope = replace(self.envelope, idempotency_key=key, deadline=deadline)
            result = executor.call(step.tool, arguments, self.clock, entry, envelope)
            ended, pause = self.ended(slot, record, result), self._pause(step, tool, result, tries)
            if pause is None:
                ledger.save(slot, ended)
                return
            # If the run stops in the pause, a write in doubt must still be known as one.
            ledger.save(slot, ended if ended.state == "outcome_unknown" else ended.changed(state="pending"))
            ledger.halting.wait(pause)

    def ended(
        self, slot: Slot, record: CallRecord, result: Result, *, called_back: bool = False
    ) -> CallRecord:
        record = record.changed(
            request_id=result.request_id, error=result.error, awaits=None, expires_at=None
        )
        code = result.error and result.error.code
        if code == "approval_required":
            held = {
                "request_id": result.reference,
                "reference": result.reference,
                "expires_at": result.expires_at,
            }
            return record.changed(state="waiting", awaits="approval", **held)
        if code == "outcome_unknown" and record.writes:
            return record.changed(state="outcome_unknown", awaits="outcome", reference=None)
        if code:
            return record.changed(state="failed", arguments=None, reference=None)
        if self.nodes[slot[0]].step.callback and not called_back:
            return record.changed(state="waiting", awaits="callback", reference=None)
        return record.changed(
            state="done",
            arguments=None,
            whole=self._all_rows(result) if result.truncated and slot[0] in self._read_by_others else None,
            **{
                name: getattr(result, name)
                for name in ("data", "total", "truncated", "partial", "note", "reference", "expires_at")
            },
        )

    def _all_rows(self, page: Result) -> Any:
        if page.reference is None:
            return None
        return (
            ApprovalQueue(self.executor()).fetch(page.reference, self.caller, limit=page.total or None).data
        )

    def _key(self, slot: Slot, record: CallRecord, tool: Tool | None) -> str | None:
        """A caller's key covers reads too, so that a repeat loops over the same rows."""
        if self.ledger.key is None or tool is None or (self.ledger.parks and not record.writes):
            return None
        attempt = record.attempts if tool.effect == "idempotent" else 0
        return sha256(json.dumps([self.ledger.key, *slot, record.generation, attempt]).encode()).hexdigest()

    def _pause(self, step: Step, tool: Tool | None, result: Result, tries: int) -> float | None:
        """Before the next try, if there is to be one."""
        if not (result.error and tool and step.retry and tries < step.retry.attempts):
            return None
        if result.error.code not in (_NEVER_SENT if tool.effect == "write" or delegates(tool) else _MAY_PASS):
            return None
        longest = min(step.retry.backoff_ms / 1000 * 2 ** (tries - 1), _LONGEST_BACKOFF)
        pause: float = (result.error.retry_after or 0) + random.uniform(longest / 2, longest)
        deadline = self.ledger.deadline
        return pause if deadline is None or monotonic() + pause < deadline else None

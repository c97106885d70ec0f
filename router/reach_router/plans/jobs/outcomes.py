"""Finding out what became of a job's calls: those that a crash interrupted, and those that wait."""

from datetime import UTC, datetime, timedelta
from time import sleep
from typing import Any, Literal

from pydantic import BaseModel
from sqlalchemy import select

from reach_router.core.decision import Failure, Result
from reach_router.execution.admission import admit
from reach_router.execution.approvals import ApprovalQueue
from reach_router.execution.audit.writing import AuditEntry
from reach_router.execution.failure import CallFailed
from reach_router.execution.projection import project
from reach_router.plans.jobs import store
from reach_router.plans.run.calls import Calls
from reach_router.plans.run.ledger import STEP, TIMED_OUT, CallRecord, Slot
from reach_router.policy.permit import Denied
from reach_router.policy.screening import may_reveal, screen
from reach_router.storage import approvals, idempotency
from reach_router.storage.tables import audit, job_calls

_POLL_SECONDS = 0.1  # while a call of the former holder may still be under way
_INTERRUPTED = Failure(code="outcome_unknown", message="the call was interrupted, and may have taken effect")
_CANCELLED = Failure(code="rejected", message="the job was cancelled")
_LOST = "the call took effect, and its reply is not known"


class ReportedOutcome(BaseModel):
    """Word of a call's outcome, from its downstream or from a person."""

    says: Literal["done", "failed", "applied", "not_applied"]
    data: Any = None
    message: str | None = None


class Outcomes:
    """Settles a job's interrupted and waiting calls from approvals, callbacks and the audit trail."""

    def __init__(self, calls: Calls) -> None:
        self._calls = calls
        self._ledger = calls.ledger
        self._database = calls.executor().database

    def recover(self) -> None:
        """Before a run makes any call, since then all that are `running` have lost their process."""
        for slot, record in list(self._ledger.records.items()):
            if record.state == "running" and slot[1] != STEP:
                result = self._of_interrupted(record)
                # With the same idempotency key, which also bars a process that has only stalled.
                again = record.changed(state="pending", attempts=record.attempts - 1)
                self._ledger.save(slot, again if result is None else self._calls.ended(slot, record, result))

    def settle(self) -> None:
        waiting = {slot: record for slot, record in self._ledger.records.copy().items() if record.awaits}
        if not waiting:
            return
        call = job_calls.c
        wanted = select(call.step, call.place, call.delivery).where(call.job == self._ledger.run_id)
        with self._database.transaction() as connection:
            rows = connection.execute(wanted.where(store.answered())).all()
        for row in rows:
            if record := waiting.pop(slot := (row.step, row.place), None):
                self._ledger.save(slot, self._answer(slot, record, row.delivery))
        if self._ledger.halted in ("timeout", "cancelled"):
            for slot, record in waiting.items():
                if record.awaits == "approval":
                    self._withdraw(slot, record)

    def _of_interrupted(self, record: CallRecord) -> Result | None:
        """`None` if it is safe to make the call again."""
        request_id = str(record.request_id)
        while True:
            with self._database.transaction() as connection:
                use = idempotency.find(connection, request_id)
                row = connection.execute(select(audit).where(audit.c.request_id == request_id)).first()
            if use is None or not use.is_alive:
                break
            sleep(_POLL_SECONDS)
        if approvals.find(self._database, request_id):
            error = Failure(code="approval_required", message="the call waits for approval")
            return Result(request_id=request_id, ok=False, error=error, reference=request_id)
        if not record.writes:
            return None
        if use and use.result:
            return Result.model_validate(use.result)
        if row and row.outcome == "ok":
            return Result(request_id=request_id, ok=True, note=_LOST)
        if row and row.outcome == "failed" and row.error_code != "outcome_unknown":
            if row.resolved_by:
                return None
            error = Failure(code=row.error_code, message=row.message or "the call failed")
            return Result(request_id=request_id, ok=False, error=error)
        # Past the life of keys, that there is no trace of the call proves nothing.
        kept = timedelta(hours=self._calls.executor().settings.execution.idempotency_hours)
        forgotten = record.started_at is None or datetime.now(UTC) - record.started_at >= kept
        if row or forgotten or (use and use.state == "sent"):
            return Result(request_id=request_id, ok=False, error=_INTERRUPTED)
        return None

    def _answer(self, slot: Slot, record: CallRecord, delivered: dict[str, Any] | None) -> CallRecord:
        request_id = str(record.request_id)
        delivery = ReportedOutcome.model_validate(delivered) if delivered else self._finding(record)
        if delivery is None:
            return self._calls.ended(slot, record, self._of_approval(request_id))
        if delivery.says == "not_applied":
            return record.changed(state="pending", awaits=None, error=None, generation=record.generation + 1)
        if delivery.says == "applied" and delivery.data is None:
            result = Result(request_id=request_id, ok=True, note=delivery.message or _LOST)
            return self._calls.ended(slot, record, result, called_back=record.awaits == "callback")
        return self._screened(slot, record, delivery)

    def _finding(self, record: CallRecord) -> ReportedOutcome | None:
        """What a person recorded in the audit trail."""
        if record.awaits == "callback":
            return None
        about = (audit.c.request_id == record.request_id) | (audit.c.reference == record.request_id)
        with self._database.transaction() as connection:
            resolved = select(audit.c.outcome).where(about, audit.c.resolved_by.is_not(None))
            outcome = connection.execute(resolved).scalar()
        return outcome and ReportedOutcome(says="applied" if outcome == "ok" else "not_applied")

    def _of_approval(self, reference: str) -> Result:
        held = approvals.find(self._database, reference)
        if held is None:
            error = Failure(code="outcome_unknown", message="what became of the approval is no longer kept")
            return Result(request_id=reference, ok=False, error=error)
        result = ApprovalQueue(self._calls.executor()).fetch(reference, self._calls.caller)
        if result.error and result.error.code == "expired" and held.state == "approved" and not held.failure:
            return Result(request_id=reference, ok=True, note=_LOST)  # only the reply has expired
        return result.model_copy(update={"request_id": reference})

    def _screened(self, slot: Slot, record: CallRecord, delivery: ReportedOutcome) -> CallRecord:
        """What comes later passes the caller's masks and row filters, as a reply does."""
        calls, executor, tool = self._calls, self._calls.executor(), self._calls.tool(slot[0])
        permit = None
        if tool is not None:
            unwritten = AuditEntry(self._database, "call", calls.caller)
            try:
                access = executor.policy.access(calls.caller)
                permit = admit(executor.profile_of(tool.id), record.arguments, access, calls.clock, unwritten)
            except (CallFailed, Denied):
                permit = None
        over = record.changed(awaits=None, arguments=None, error=None, view=calls.view(slot[0]))
        if delivery.says == "failed":
            said = delivery.message or ""
            hidden = not (tool and permit) or tool.sensitive or may_reveal(said, permit)
            message = "the downstream reported a failure" + ("" if hidden else f": {said}")
            return over.changed(state="failed", error=Failure(code="business", message=message))
        if tool is None or permit is None:
            return over.changed(
                state="done", note="the caller's grants have changed, so the reply is withheld"
            )
        reply = project(screen(delivery.data, permit), tool.result)
        page = reply.page(str(record.request_id), 0, tool.result.max_items)
        shown = {name: getattr(page, name) for name in ("data", "total", "truncated", "note")}
        return over.changed(state="done", whole=reply.data if page.truncated else None, **shown)

    def _withdraw(self, slot: Slot, record: CallRecord) -> None:
        """So that nobody approves a call of a job that is over. One that was approved just now runs on."""
        late, reference = self._ledger.halted == "timeout", str(record.request_id)
        error = TIMED_OUT if late else _CANCELLED
        if approvals.reject(self._database, reference, error):
            self._calls.executor().keys.conclude(reference, None)
            fate = {"state": "failed", "error": error} if late else {"state": "cancelled", "error": None}
            over = record.changed(awaits=None, arguments=None, reference=None, expires_at=None)
            self._ledger.save(slot, over.changed(**fate))

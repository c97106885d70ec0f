"""What happens after a call was answered with a reference: approving, rejecting, fetching and renewing."""

from collections.abc import Callable
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from functools import partial
from typing import Any

from reach_router.catalog.tool import Tool
from reach_router.core.decision import ADMIN, Caller, Failure, PendingCall, Result, new_request_id
from reach_router.core.errors import InputError
from reach_router.execution import references
from reach_router.execution.approved import NEVER_SENT, Approved, told_to_approver
from reach_router.execution.audit.held import request_texts
from reach_router.execution.audit.record import UNKNOWN
from reach_router.execution.audit.writing import AuditEntry, redacted
from reach_router.execution.executor import Executor, tool_digest
from reach_router.execution.failure import CallFailed, key_ended
from reach_router.execution.projection import VisibleReply
from reach_router.policy.permit import Denied
from reach_router.storage import approvals
from reach_router.storage.approvals import HeldCall
from reach_router.storage.database import Database

_LONGEST_REASON = 1_000
_UNKNOWN = "the caller has no such reference"


@dataclass(frozen=True)
class ApprovalQueue:
    """Lists, approves and rejects waiting calls, and fetches the replies behind references."""

    executor: Executor

    def pending(self, caller: Caller) -> list[PendingCall]:
        Approved(self.executor).recover(tenant=caller.tenant)
        waiting = approvals.pending(self.executor.database, caller.tenant)
        visible = [
            one for one in waiting if one.caller.agent == caller.agent or self._may_decide(caller, one)
        ]
        texts = request_texts(self.executor.database, [held.reference for held in visible])
        return [self._described(held, texts.get(held.reference)) for held in visible]

    def approve(self, reference: str, approver: Caller) -> Result:
        entry, runner = self._entry("approve", approver, reference), new_request_id()
        try:
            held = self._decide(entry, partial(approvals.approve, approver=approver.agent, runner=runner))
        except CallFailed as failure:
            return entry.fail(failure)
        entry.begin()
        result = Approved(self.executor).run(held, approver.agent, runner)
        if result.error is None:
            entry.finish(Result(request_id=entry.request_id, ok=True))
            # The reply was screened for its author, and may hold what the approver must not see.
            return Result(request_id=result.request_id, ok=True, note=f"approved; {held.tool} has run")
        said = told_to_approver(result.error)
        entry.fail(CallFailed(result.error.code, said))
        if ADMIN in approver.roles:
            is_open = result.error.code in (UNKNOWN, *NEVER_SENT)
            said = f"{said} ({result.error.message})" if is_open else result.error.message
        return result.model_copy(update={"error": result.error.model_copy(update={"message": said})})

    def reject(self, reference: str, reason: str, approver: Caller) -> Result:
        if not isinstance(reason, str) or len(reason) > _LONGEST_REASON:
            raise InputError(f"the reason must be text of up to {_LONGEST_REASON:,} characters")
        said = ": ".join(
            filter(None, [f"rejected by {approver.agent}", reason.encode(errors="replace").decode()])
        )
        entry = self._entry("reject", approver, reference)
        rejection = Failure(code="rejected", message=said)
        try:
            self._decide(entry, partial(approvals.reject, failure=rejection))
        except CallFailed as failure:
            return entry.fail(failure)
        self.executor.keys.conclude(reference, Result(request_id=reference, ok=False, error=rejection))
        entry.note(message=said)
        return entry.finish(Result(request_id=entry.request_id, ok=True, note=said))

    def fetch(self, reference: str, caller: Caller, **wanted: Any) -> Result:
        query = references.FetchQuery(**wanted)
        query.check()
        entry = self._entry("fetch", caller, reference)
        try:
            reply, tool, expires_at = self._use(entry)
            reply = query.apply(reply)
        except CallFailed as failure:
            return entry.fail(failure)
        limit = query.limit or (tool.result.max_items if tool else None)
        page = reply.page(entry.request_id, query.offset, limit, reference)
        return entry.finish(page.model_copy(update={"expires_at": expires_at}))

    def renew(self, reference: str, caller: Caller, seconds: float | None) -> Result:
        longest = self.executor.settings.references.max_ttl_seconds
        if seconds is not None and not (type(seconds) in (int, float) and 0 < seconds <= longest):
            raise InputError(
                f"seconds must be above 0, and up to {longest:,.0f} (references.max_ttl_seconds)"
            )
        entry = self._entry("renew", caller, reference)
        try:
            expires_at = self._use(entry, seconds)[2]
        except CallFailed as failure:
            return entry.fail(failure)
        return entry.finish(
            Result(request_id=entry.request_id, ok=True, reference=reference, expires_at=expires_at)
        )

    def _use(self, entry: AuditEntry, ttl: float | None = None) -> tuple[VisibleReply, Tool | None, datetime]:
        """The reply behind the entry's reference, its tool, and when it now expires."""
        reference, caller, now = entry.reference, entry.caller, datetime.now(UTC)
        kept = self.executor.stored_replies.use(reference, caller, ttl) if reference else None
        if kept is None and reference:
            Approved(self.executor).recover(reference=reference, tenant=caller.tenant)
            kept = self.executor.stored_replies.use(reference, caller, ttl)
        if kept is None:
            raise self._why_no_reply(entry)
        entry.note(tool=kept.tool or None)
        tool = self.executor.catalog.by_id.get(kept.tool)
        reply = references.opened(kept, tool, self.executor.policy.access(caller))
        return reply, tool, now + timedelta(seconds=kept.ttl_seconds)

    def _entry(self, action: str, caller: Caller, reference: str) -> AuditEntry:
        entry = AuditEntry(self.executor.database, action, caller)
        entry.note(reference=reference if references.is_reference(reference) else None)
        return entry

    def _find(self, entry: AuditEntry) -> HeldCall | None:
        held = approvals.find(self.executor.database, entry.reference) if entry.reference else None
        return held if held and held.caller.tenant == entry.caller.tenant else None

    def _decide(self, entry: AuditEntry, decide: Callable[[Database, str], bool]) -> HeldCall:
        held = self._find(entry)
        if held is None:
            raise CallFailed("unknown_reference", _UNKNOWN)
        entry.note_call(held.tool)
        if held.caller.agent == entry.caller.agent:
            raise CallFailed(
                "forbidden", f"the call is {held.caller.agent}'s own, and another agent must decide it"
            )
        if not self._may_decide(entry.caller, held):
            raise CallFailed("forbidden", f"only {' and '.join(self._approvers(held))} may decide this call")
        if not decide(self.executor.database, held.reference):
            state = (self._find(entry) or held).state
            if state == "withdrawn":
                raise key_ended()
            ended = {"expired": "has expired", "rejected": "was rejected"}.get(state, "was approved")
            raise CallFailed("expired", f"the call no longer waits: it {ended}")
        return held

    def _may_decide(self, caller: Caller, held: HeldCall) -> bool:
        return ADMIN in caller.roles or set(self._approvers(held)) <= set(caller.roles)

    def _approvers(self, held: HeldCall) -> tuple[str, ...]:
        """Those that policy demands now or, if it demands none, those that it did."""
        tool = self.executor.catalog.by_id.get(held.tool)
        if tool is None or held.state != "pending":
            return held.approvers
        try:
            return (
                self.executor.policy.access(held.caller).permit(tool, held.arguments).approvers
                or held.approvers
            )
        except Denied:
            return held.approvers

    def _described(self, held: HeldCall, text: str | None) -> PendingCall:
        tool = self.executor.catalog.by_id.get(held.tool)
        if tool and tool_digest(tool) != held.tool_digest:
            tool = None  # it will not run, and no longer says which values were secret
        return PendingCall(
            reference=held.reference,
            agent=held.caller.agent,
            tool=held.tool,
            text=text if tool else None,
            arguments=redacted(tool, held.arguments) if tool else {},
            approvers=self._approvers(held),
            created_at=held.created_at,
            expires_at=held.expires_at,
        )

    def _why_no_reply(self, entry: AuditEntry) -> CallFailed:
        held, caller = self._find(entry), entry.caller
        if held is None or (held.caller.agent, held.caller.conversation) != (
            caller.agent,
            caller.conversation,
        ):
            return CallFailed("unknown_reference", _UNKNOWN)
        entry.note_call(held.tool, self.executor.catalog.by_id.get(held.tool))
        if held.failure:
            return CallFailed(held.failure.code, held.failure.message)
        if held.state == "expired":
            return CallFailed("expired", "the call expired before anyone approved it, and has not run")
        if held.state == "pending":
            return CallFailed(
                "approval_required", f"the call waits for {' and '.join(self._approvers(held))}"
            )
        if held.state == "withdrawn":
            return key_ended()
        if held.state == "running":
            return CallFailed("approval_required", "the call was approved, and is running")
        return CallFailed("outcome_unknown", "the call was approved, and no outcome was stored")

"""Every call's path: admit, hold for approval, record, run, screen, project."""

import json
import logging
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from functools import partial
from typing import Any

from reach_router.catalog.catalog import Catalog
from reach_router.catalog.tool import Tool
from reach_router.core import stages
from reach_router.core.decision import Decision, Result
from reach_router.core.errors import StorageError, no_such_tool
from reach_router.core.settings import Settings
from reach_router.execution import memory_budget, references
from reach_router.execution.admission import admit, require_declared
from reach_router.execution.audit.writing import AuditEntry
from reach_router.execution.dispatcher import AdmittedCall, Dispatcher, Restriction
from reach_router.execution.envelope import PLAIN, Envelope
from reach_router.execution.failure import CallFailed, key_ended
from reach_router.execution.idempotency import Keys
from reach_router.execution.projection import VisibleReply, project
from reach_router.language.clock import Clock
from reach_router.matching.arguments.profile import Profile
from reach_router.matching.retrieval.store import digest
from reach_router.policy.access import NOT_GRANTED, Access, Policy
from reach_router.policy.permit import Denied, Permit
from reach_router.policy.screening import may_reveal, screen
from reach_router.storage import approvals, keys
from reach_router.storage.database import Database

# The message of such an error may quote the tool's data.
TOOL_SPOKE = ("business", "protocol", "outcome_unknown", "network", "timeout", "overloaded", "rate_limited")
_NOT_OVER = ("approval_required", "outcome_unknown")

logger = logging.getLogger("reach_router")


@dataclass(frozen=True)
class Executor:
    """Takes a call through validation, policy and audit to its result, against one snapshot."""

    catalog: Catalog
    policy: Policy
    profile_of: Callable[[str], Profile]
    database: Database
    dispatcher: Dispatcher
    settings: Settings
    after_write: Callable[[Tool, str], None] | None = None  # told the tenant too, whatever the outcome

    @property
    def stored_replies(self) -> references.ReplyStore:
        return references.ReplyStore(
            self.database, self.dispatcher.redis, self.settings.references.max_per_agent
        )

    @property
    def keys(self) -> Keys:
        return Keys(self.database, self.settings)

    def ask(self, decision: Decision, clock: Clock, entry: AuditEntry, envelope: Envelope = PLAIN) -> Result:
        if decision.status == "ready" and decision.tool:
            return self.call(decision.tool, decision.arguments, clock, entry, envelope)
        if any(issue.code == "forbidden" for issue in decision.issues):
            return self._refuse(entry, None, CallFailed("forbidden", NOT_GRANTED))
        reason = decision.question or " ".join(issue.message for issue in decision.issues)
        return entry.fail(CallFailed("not_routed", reason or "no tool fits the request"))

    def call(
        self, tool_id: str, arguments: Any, clock: Clock, entry: AuditEntry, envelope: Envelope = PLAIN
    ) -> Result:
        with self.dispatcher.under_way, memory_budget.scope():  # until its outcome is recorded
            try:
                return self._call(tool_id, arguments, clock, entry, envelope)
            except StorageError:
                entry.abandon()
                raise

    def _call(
        self, tool_id: str, arguments: Any, clock: Clock, entry: AuditEntry, envelope: Envelope
    ) -> Result:
        access, tool = self.policy.access(entry.caller), self.catalog.by_id.get(tool_id)
        entry.note_call(tool_id, tool)
        key = envelope.idempotency_key
        try:
            if tool is None:
                raise CallFailed("unknown_tool", no_such_tool(tool_id, access.tools))
            self._require_key(entry)
            profile = self.profile_of(tool.id)
            with self.dispatcher.turnstiles.of(entry.caller.tenant), stages.timed("admit"):
                permit = admit(profile, arguments, access, clock, entry)
            entry.note(policy=permit.entry)
            if key and (
                first := self.keys.first_result(key, entry.request_id, tool, permit, access.view(tool))
            ):
                return entry.repeat(first)
        except (CallFailed, Denied) as failure:
            return self._refuse(entry, tool, failure)
        if not key:
            return entry.finish(self._answer(tool, permit, access, entry, envelope)[0])
        with self.keys.holding(entry.request_id):
            result, may_repeat = self._answer(tool, permit, access, entry, envelope)
            self.keys.conclude(entry.request_id, None if may_repeat else result)
        return entry.finish(result)

    def _refuse(self, entry: AuditEntry, tool: Tool | None, cause: CallFailed | Denied) -> Result:
        """A refusal costs a check and a record, so it counts against the caller's rate too."""
        access = self.policy.access(entry.caller)
        counted = tool.id if tool and tool.id in access.tools else "calling what is not granted"
        try:
            if rate := access.rate_of_refusals(tool):
                self.dispatcher.rates.spend(rate, entry.caller, counted)
        except CallFailed as limited:
            return entry.fail(limited)
        return entry.fail(cause)

    def _answer(
        self, tool: Tool, permit: Permit, access: Access, entry: AuditEntry, envelope: Envelope
    ) -> tuple[Result, bool]:
        """The result, and whether the call failed without effect."""
        try:
            if permit.approvers:
                raise self._hold(tool, permit, entry, alone=envelope.idempotency_key is not None)
            reply = self._reply(tool, permit, entry, envelope)
        except CallFailed as failure:
            harmless = failure.refused or not (tool.writes or failure.code in _NOT_OVER)
            result = entry.failure(failure)
            if held := result.reference and approvals.find(self.database, result.reference):
                result = result.model_copy(update={"expires_at": held.expires_at})
            return result, harmless
        if envelope.all_rows:
            return reply.page(entry.request_id, 0, None), False
        result = reply.page(entry.request_id, 0, tool.result.max_items)
        ttl = self.settings.references.ttl_seconds
        if result.truncated:
            kept = self._keep(entry.request_id, reply, tool, access, ttl, lasting=entry.is_deferred)
            result = result.model_copy(update=kept)
        return result, False

    def resume(self, held: approvals.HeldCall, entry: AuditEntry) -> Result:
        """Run a call that was approved, if policy still allows it, and keep the reply for its author."""
        access, tool = self.policy.access(held.caller), self.catalog.by_id.get(held.tool)
        entry.note_call(held.tool)
        try:
            if tool is None or tool_digest(tool) != held.tool_digest:
                raise CallFailed("forbidden", "the tool has changed since the call was made")
            entry.note_call(tool.id, tool, held.arguments)
            self._require_key(entry)
            permit = access.permit(tool, held.arguments)
            require_declared(tool, held.arguments, access)
            if access.pin(tool, held.arguments) != held.arguments:
                raise CallFailed("forbidden", "policy now pins an argument that the call left open")
            entry.note(policy=permit.entry)
            reply = self._reply(tool, permit, entry, PLAIN)
        except (CallFailed, Denied) as failure:
            return entry.fail(failure)
        kept = self._keep(
            held.reference, reply, tool, access, self.settings.approvals.ttl_seconds, lasting=True
        )
        result = reply.page(entry.request_id, 0, tool.result.max_items)
        if result.truncated:
            result = result.model_copy(update=kept)
        self.keys.conclude(held.reference, result, access.view(tool))
        return entry.finish(result)

    def _require_key(self, entry: AuditEntry) -> None:
        """While the database is down reads go on, as they do at the gate. A write checks again."""
        if entry.is_deferred and isinstance(entry.caller, keys.KeyHolder):
            with suppress(StorageError), self.database.transaction() as connection:
                if keys.has_ended(connection, entry.caller):
                    raise key_ended()

    def _hold(self, tool: Tool, permit: Permit, entry: AuditEntry, *, alone: bool) -> CallFailed:
        settings, now = self.settings.approvals, datetime.now(UTC)
        held = approvals.HeldCall(
            reference=entry.request_id,
            caller=permit.caller,
            tool=tool.id,
            tool_digest=tool_digest(tool),
            arguments=permit.stated,
            approvers=permit.approvers,
            created_at=now,
            expires_at=now + timedelta(seconds=settings.ttl_seconds),
        )
        reference = approvals.hold(self.database, held, settings.max_per_agent, alone=alone)
        if reference is None:
            limit = f"{settings.max_per_agent:,} (approvals.max_per_agent)"
            return CallFailed(
                "overloaded",
                f"the agent's calls that wait for approval are at the limit of {limit}",
                refused=True,
            )
        entry.note(reference=reference)
        return CallFailed(
            "approval_required", f"the call waits for {' and '.join(permit.approvers)} to approve it"
        )

    def _reply(self, tool: Tool, permit: Permit, entry: AuditEntry, envelope: Envelope) -> VisibleReply:
        record = partial(entry.begin_write, keyed=envelope.idempotency_key is not None)
        order = AdmittedCall(
            tool,
            permit.stated,
            permit.caller,
            _restriction(permit),
            envelope.traceparent,
            envelope.hops,
            before_sending=record,
            rate=permit.rate,
            deadline=envelope.deadline,
        )
        try:
            with entry.timed("run"):
                return project(self.dispatcher.send(order, self.settings), tool.result)
        finally:
            if tool.writes and self.after_write:
                self.after_write(tool, permit.caller.tenant)

    def _keep(
        self,
        reference: str,
        reply: VisibleReply,
        tool: Tool,
        access: Access,
        ttl: float,
        *,
        lasting: bool,
    ) -> dict[str, Any]:
        """What the result says of it. The call has run, so a failure to store its reply is only logged."""
        expires_at = datetime.now(UTC) + timedelta(seconds=ttl)
        try:
            self.stored_replies.keep(reference, reply, tool, access, ttl, lasting=lasting)
        except StorageError:
            logger.exception("the reply behind reference %s could not be stored", reference)
            return {}
        return {"reference": reference, "expires_at": expires_at}


def tool_digest(tool: Tool) -> str:
    """Of all that decides what a call does."""
    doing = tool.model_dump(
        mode="json", include={"parameters", "effect", "execution", "version", "sensitive"}
    )
    return digest(json.dumps(doing, sort_keys=True))


def _restriction(permit: Permit) -> Restriction | None:
    if not (permit.rows or permit.mask):
        return None
    # A row filter may read anything about the caller.
    key = permit.mask, permit.rows, permit.caller if permit.rows else None
    screening, revealing = partial(screen, permit=permit), partial(may_reveal, permit=permit)
    return Restriction(key, screening, revealing, permit.mask, bool(permit.rows))

"""Every call's path: admit, hold for approval, record, run, screen, project."""

import json
import logging
from collections.abc import Callable
from concurrent.futures import Future
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from pathlib import Path
from threading import Thread
from typing import Any

from pydantic_core import PydanticSerializationError, to_json

from reach_router.arguments.profile import Profile
from reach_router.catalog.catalog import Catalog
from reach_router.catalog.tool import Tool
from reach_router.decision import Decision, Result
from reach_router.errors import StorageError, no_such_tool
from reach_router.execution import references
from reach_router.execution.admission import admit
from reach_router.execution.audit import AuditEntry
from reach_router.execution.connectors.base import Call, CallFailed, Connector
from reach_router.execution.connectors.python import run_python
from reach_router.execution.connectors.sql import run_sql
from reach_router.execution.projection import Reply, project
from reach_router.language.clock import Clock
from reach_router.policy.access import NOT_GRANTED, Access, Policy
from reach_router.policy.permit import Denied, Permit
from reach_router.policy.screening import may_reveal, screen
from reach_router.retrieval.store import digest
from reach_router.settings import Settings
from reach_router.storage import approvals
from reach_router.storage.database import Database

TOOL_SPOKE = ("business", "protocol")  # the message of such an error may quote the tool's data
_CONNECTORS: dict[str, Connector] = {"sql": run_sql, "python": run_python}

logger = logging.getLogger("reach_router")


@dataclass(frozen=True)
class Executor:
    catalog: Catalog
    policy: Policy
    profile_of: Callable[[str], Profile]
    database: Database
    folder: Path
    settings: Settings

    def ask(self, decision: Decision, clock: Clock, entry: AuditEntry) -> Result:
        if decision.status == "ready" and decision.tool:
            return self.call(decision.tool, decision.arguments, clock, entry)
        if any(issue.code == "forbidden" for issue in decision.issues):
            return entry.fail(CallFailed("forbidden", NOT_GRANTED))
        reason = decision.question or " ".join(issue.message for issue in decision.issues)
        return entry.fail(CallFailed("not_routed", reason or "no tool fits the request"))

    def call(self, tool_id: str, arguments: Any, clock: Clock, entry: AuditEntry) -> Result:
        access, tool = self.policy.access(entry.caller), self.catalog.by_id.get(tool_id)
        entry.note_call(tool_id, tool)
        try:
            if tool is None:
                raise CallFailed("unknown_tool", no_such_tool(tool_id, access.tools))
            permit = admit(self.profile_of(tool.id), arguments, access, clock, entry)
            entry.note(policy=permit.entry)
            if permit.approvers:
                raise self._hold(tool, permit, entry)
            reply = self._reply(tool, permit, entry)
        except (CallFailed, Denied) as failure:
            return entry.fail(failure)
        result = reply.page(entry.request_id, 0, tool.result.max_items)
        ttl = self.settings.references.ttl_seconds
        if result.truncated and self._keep(entry.request_id, reply, tool, access, ttl):
            result = result.model_copy(update={"reference": entry.request_id})
        return entry.finish(result)

    def resume(self, held: approvals.Held, entry: AuditEntry) -> Result:
        """Run a call that was approved, if policy still allows it, and keep the reply for its author."""
        access, tool = self.policy.access(held.caller), self.catalog.by_id.get(held.tool)
        entry.note_call(held.tool)
        try:
            if tool is None or tool_digest(tool) != held.tool_digest:
                raise CallFailed("forbidden", "the tool has changed since the call was made")
            entry.note_call(tool.id, tool, held.arguments)
            permit = access.permit(tool, held.arguments)
            if access.pin(tool, held.arguments) != held.arguments:
                raise CallFailed("forbidden", "policy now pins an argument that the call left open")
            entry.note(policy=permit.entry)
            reply = self._reply(tool, permit, entry)
        except (CallFailed, Denied) as failure:
            return entry.fail(failure)
        self._keep(held.reference, reply, tool, access, self.settings.approvals.ttl_seconds)
        return entry.finish(reply.page(entry.request_id, 0, tool.result.max_items))

    def _hold(self, tool: Tool, permit: Permit, entry: AuditEntry) -> CallFailed:
        settings, now = self.settings.approvals, datetime.now(UTC)
        held = approvals.Held(
            reference=entry.request_id,
            caller=permit.caller,
            tool=tool.id,
            tool_digest=tool_digest(tool),
            arguments=permit.arguments,
            approvers=permit.approvers,
            created_at=now,
            expires_at=now + timedelta(seconds=settings.ttl_seconds),
        )
        reference = approvals.hold(self.database, held, settings.max_per_agent)
        if reference is None:
            limit = f"{settings.max_per_agent:,} (approvals.max_per_agent)"
            return CallFailed(
                "overloaded", f"the agent's calls that wait for approval are at the limit of {limit}"
            )
        entry.note(reference=reference)
        return CallFailed(
            "approval_required", f"the call waits for {' and '.join(permit.approvers)} to approve it"
        )

    def _reply(self, tool: Tool, permit: Permit, entry: AuditEntry) -> Reply:
        try:
            with entry.timed("run"):
                data = self._run(tool, permit, entry)
        except CallFailed as failure:
            if failure.code in TOOL_SPOKE and may_reveal(str(failure), permit):
                raise CallFailed(failure.code, f"{tool.id} failed; policy withholds what it said") from None
            raise
        return project(screen(data, permit), tool.result)

    def _keep(self, reference: str, reply: Reply, tool: Tool, access: Access, ttl: float) -> bool:
        """The call has run, so a failure to store its reply is only logged."""
        most = self.settings.references.max_per_agent
        try:
            references.keep(self.database, reference, reply, tool, access, ttl, most)
        except StorageError:
            logger.exception("the reply behind reference %s could not be stored", reference)
            return False
        return True

    def _run(self, tool: Tool, permit: Permit, entry: AuditEntry) -> Any:
        """Send the call, and give its reply as JSON values. `permit` has the arguments, caller and rate."""
        execution = tool.execution
        if execution is None:
            raise CallFailed("protocol", f"{tool.id} has no `execution`, so it can be routed but not run")
        if execution.type not in _CONNECTORS:
            raise CallFailed(
                "protocol",
                f"this version has no {execution.type!r} connector; it has {' and '.join(_CONNECTORS)}",
            )
        if execution.auth:
            raise CallFailed("protocol", f"the credential {execution.auth!r} is not configured")
        call = Call(tool, permit.arguments, self.folder, self.settings.limits)
        if tool.writes:
            entry.begin_write()
        reply = _within_time(_CONNECTORS[execution.type], call, execution.timeout_ms)
        try:
            encoded = to_json(reply, bytes_mode="base64", inf_nan_mode="null", fallback=str)
        except PydanticSerializationError as error:
            raise CallFailed("protocol", f"the reply of {tool.id} is not JSON: {error}") from error
        if len(encoded) > self.settings.limits.response_bytes:
            raise call.too_large()
        return json.loads(encoded)


def tool_digest(tool: Tool) -> str:
    """Of all that decides what a call does."""
    doing = tool.model_dump(
        mode="json", include={"parameters", "effect", "execution", "version", "sensitive"}
    )
    return digest(json.dumps(doing, sort_keys=True))


def _within_time(connector: Connector, call: Call, timeout_ms: int | None) -> Any:
    if timeout_ms is None:
        return connector(call)
    future: Future[Any] = Future()

    def work() -> None:
        try:
            future.set_result(connector(call))
        except BaseException as error:
            future.set_exception(error)

    # Python cannot stop a thread. As a daemon, one that hangs at least lets the process end.
    Thread(target=work, daemon=True).start()
    try:
        return future.result(timeout_ms / 1000)
    except TimeoutError:
        call.abandoned.set()
        late = f"{call.tool.id} did not answer within {timeout_ms} ms"
        if call.tool.writes:
            raise CallFailed("outcome_unknown", f"{late}, and may still take effect") from None
        raise CallFailed("timeout", late) from None

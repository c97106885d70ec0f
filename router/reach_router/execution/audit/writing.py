"""The audit trail: a row for every `ask` and `call`, refusals included."""

import logging
import re
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import UTC, datetime
from time import perf_counter
from typing import Any

from pydantic_core import to_json
from sqlalchemy import Connection, insert

from reach_router.catalog.catalog import Catalog
from reach_router.catalog.tool import Tool
from reach_router.core import stages
from reach_router.core.decision import (
    Caller,
    Decision,
    Failure,
    Result,
    answered_parameters,
    new_request_id,
    unstated_parameters,
)
from reach_router.core.errors import StorageError
from reach_router.core.settings import AuditSettings
from reach_router.execution.audit.clipping import clipped
from reach_router.execution.failure import CallFailed, key_ended
from reach_router.policy.permit import Denied
from reach_router.storage import approvals, idempotency, keys
from reach_router.storage.database import Database
from reach_router.storage.tables import audit

REDACTED = "[redacted]"
_LONGEST_MESSAGE = 500
_ARGUMENT_BYTES = 32_768  # enough for all that a request of 8,000 characters can state
_REFUSED_BYTES = 1_024
_DEFINITION_BYTES = 4_000_000  # two tools, each as large as a request's body may be
_REFUSALS = ("forbidden", "invalid_arguments", "not_routed", "rate_limited", "overloaded", "circuit_open")
_MOST_LISTED = 50
_LONGEST_NAME = 200
_BEGIN = insert(audit).returning(audit.c.id)

logger = logging.getLogger("reach_router")


class AuditEntry:
    """One request's row, filled in on its way, and written by `finish` or `fail`."""

    def __init__(self, database: Database, action: str, caller: Caller) -> None:
        self.caller = caller
        self.request_id = new_request_id()
        self.keeps_message = True  # not where an error's message may quote a secret
        self._database = database
        self._started = perf_counter()
        self._row_id: int | None = None
        self._decision: Decision | None = None
        self._timings: dict[str, float] = {}
        self._argument_bytes = _ARGUMENT_BYTES
        self._row: dict[str, Any] = {"action": action, "created_at": datetime.now(UTC), **caller.model_dump()}

    @property
    def reference(self) -> str | None:
        return self._row.get("reference")

    @property
    def is_deferred(self) -> bool:
        """A step or an approved call may begin long after its caller's key was checked."""
        return "step" in self._row or "approved_by" in self._row

    def note(self, **columns: Any) -> None:
        self._row |= columns

    def note_request(
        self, decision: Decision, catalog: Catalog, settings: AuditSettings, *, resumed: bool
    ) -> None:
        self._decision, self.request_id = decision, decision.request_id
        self._timings |= decision.trace.timings_ms
        self._row |= _request_columns(catalog, decision, settings)
        self._row["decision"]["resumed"] = resumed
        # A question quotes the request.
        self.keeps_message = decision.status == "ready" or not self._row["decision"]["redacted"]

    def note_call(self, name: str, tool: Tool | None = None, arguments: dict[str, Any] | None = None) -> None:
        self._row["tool"] = name[:_LONGEST_NAME].encode(errors="replace").decode()
        if tool is not None:
            self._row["version"] = tool.version
            self.keeps_message &= not tool.sensitive
        if tool is not None and arguments is not None:
            self._row["arguments"] = redacted(tool, arguments)

    def note_definitions(self, old: Tool | None, new: Tool | None) -> None:
        """Of a registration, whole, so that a tool which was overwritten can be brought back."""
        self._argument_bytes = _DEFINITION_BYTES
        self._row["arguments"] = {
            name: tool and tool.model_dump(mode="json", exclude_none=True)
            for name, tool in (("old", old), ("new", new))
        }

    @contextmanager
    def timed(self, stage: str) -> Iterator[None]:
        started = perf_counter()
        try:
            yield
        finally:
            self._timings[stage] = stages.ended(stage, started)

    def begin(self) -> None:
        """For an action that has taken effect, and whose outcome is that of a call still to be made."""
        row = self._row | {
            "request_id": self.request_id,
            "outcome": "started",
            "error_code": "outcome_unknown",
        }
        with self._database.transaction() as connection:
            self._row_id = connection.execute(_BEGIN, row).scalar_one()

    def begin_write(self, *, keyed: bool = False) -> None:
        """A write is on record before it is sent. A row that stays `started` has an unknown outcome."""
        row = self._row | {
            "request_id": self.request_id,
            "arguments": clipped(self._row.get("arguments"), _ARGUMENT_BYTES),
            "outcome": "started",
            "error_code": "outcome_unknown",
        }

        def record(connection: Connection) -> int:
            if keyed and not idempotency.mark_sent(connection, self.request_id):
                cause = "the call stalled, and another with its idempotency key has taken its place"
                raise CallFailed("overloaded", cause, refused=True)
            if keys.has_ended(connection, self.caller):
                raise key_ended()
            if self._row.get("approved_by") is not None and not approvals.keep_alive(
                connection, str(self.reference), self.request_id
            ):
                raise CallFailed(
                    "overloaded", "the call stalled, and another run has taken its place", refused=True
                )
            row_id: int = connection.execute(_BEGIN, row).scalar_one()
            return row_id

        self._row_id = self._database.durably(record)

    def failure(self, cause: CallFailed | Denied) -> Result:
        """The result to `finish` with."""
        message = str(cause).encode(errors="replace").decode()
        if isinstance(cause, Denied):
            self.note(policy=cause.entry)
            error = Failure(code="forbidden", message=message)
        else:
            error = Failure(code=cause.code, message=message, retry_after=cause.retry_after)
        if self.keeps_message:
            self.note(message=message[:_LONGEST_MESSAGE])
        reference = self.reference if error.code == "approval_required" else None
        return Result(request_id=self.request_id, ok=False, error=error, reference=reference)

    def fail(self, cause: CallFailed | Denied) -> Result:
        return self.finish(self.failure(cause))

    def repeat(self, first: Result) -> Result:
        """Finish with the result that an earlier request had under the same idempotency key."""
        self.note(action="repeat", reference=first.request_id, lesson=None)
        return self.finish(first)

    def abandon(self) -> None:
        """The database has failed before anything was sent."""
        refusal = self.failure(CallFailed("overloaded", "the call was refused, since the database was down"))
        self._database.journal.set_aside(self._finished(refusal))

    def finish(self, result: Result) -> Result:
        try:
            with stages.timed("audit"):
                self._database.journal.write(self._finished(result), self._row_id)
        except StorageError:
            if self._row_id is None:
                raise
            # The write has run. Raising now would invite the caller to send it again.
            logger.exception("the outcome of request %s could not be recorded", self.request_id)
        return result.model_copy(update={"decision": self._decision})

    def _finished(self, result: Result) -> dict[str, Any]:
        refused = result.error is not None and result.error.code in _REFUSALS and self._row_id is None
        most = _REFUSED_BYTES if refused else self._argument_bytes
        return self._row | {
            "request_id": self.request_id,
            "arguments": clipped(self._row.get("arguments"), most),
            "outcome": "ok" if result.ok else "failed",
            "error_code": result.error.code if result.error else None,
            "duration_ms": _ms_since(self._started),
            "timings_ms": self._timings or None,
            "total": result.total,
            "summary": _summary(result),
        }


def _ms_since(started: float) -> float:
    return round(1000 * (perf_counter() - started), 3)


def _summary(result: Result) -> dict[str, Any] | None:
    if result.data is None:
        return None
    return {"total": result.total, "truncated": result.truncated, "bytes": len(to_json(result.data))}


def _request_columns(catalog: Catalog, decision: Decision, settings: AuditSettings) -> dict[str, Any]:
    text = _storable_text(catalog, decision, settings)
    tool = catalog.by_id.get(decision.tool or "")
    arguments = redacted(tool, decision.arguments) if tool and text is not None else None
    summary = decision.model_dump(
        mode="json",
        include={"status", "stage", "confidence", "chance", "candidates", "missing", "llm_calls", "now"},
    )
    summary |= {
        "arguments": clipped(arguments, _ARGUMENT_BYTES),
        "issues": [issue.code for issue in decision.issues],
        "template": decision.trace.template and decision.trace.template[:_LONGEST_NAME],
        "answered": answered_parameters(decision),
        "redacted": text != decision.text,
    }
    if unstated := list(unstated_parameters(decision).items())[:_MOST_LISTED]:
        summary["unstated"] = {name[:_LONGEST_NAME]: source for name, source in unstated}
    # A decision that was handed back may hold anything.
    summary["candidates"] = [
        one | {"tool": one["tool"][:_LONGEST_NAME]} for one in summary["candidates"][:_MOST_LISTED]
    ]
    for key in ("missing", "issues", "answered"):
        summary[key] = [name[:_LONGEST_NAME] for name in summary[key][:_MOST_LISTED]]
    if (
        decision.plan
        and text is not None
        and len(to_json(plan := decision.plan.written())) <= _ARGUMENT_BYTES
    ):
        summary["plan"] = plan
    return {
        "text": text,
        "tool": decision.tool and decision.tool[:_LONGEST_NAME],
        "decision": summary,
        "arguments": arguments,
    }


def redacted(tool: Tool, value: Any, name: str = "") -> Any:
    """Only declared parameters are kept, since a secret may come under a misspelt or misplaced key."""
    if not tool.sensitive:
        return value
    if name in tool.sensitive:
        return REDACTED
    if name in tool.leaves:
        return value
    if not isinstance(value, dict):
        return REDACTED
    return {key: redacted(tool, inner, f"{name}.{key}" if name else key) for key, inner in value.items()}


def _storable_text(catalog: Catalog, decision: Decision, settings: AuditSettings) -> str | None:
    if not catalog.has_sensitive:
        return decision.text
    named = catalog.plans.get(decision.tool or "")
    plan = decision.plan or (named.plan if named else None)
    if plan and any(step.tool not in catalog or catalog[step.tool].sensitive for step in plan.steps):
        return None
    if decision.status not in ("ready", "plan") and not settings.unrouted_text:
        return None  # which of its words are secret is not known
    tool = catalog.by_id.get(decision.tool or "")
    secrets = [
        origin
        for name, origin in decision.trace.arguments.items()
        if tool and any(f"{name}.".startswith(f"{secret}.") for secret in tool.sensitive)
        if origin.words or origin.source != "rule"  # what a rule fixes is not in the request
    ]
    # The LLM may find a secret in unknown words, and an answer may replace one that the text still holds.
    if any(not one.words or decision.text[one.start : one.end] != one.words for one in secrets):
        return None
    if not secrets:
        return decision.text
    # With the characters that touch it, in case only a part of the secret was bound.
    words = "|".join(map(re.escape, sorted((one.words for one in secrets), key=len, reverse=True)))
    return re.sub(rf"(?:(?<![!-~])[!-~]*?)?(?:{words})[!-~]*", REDACTED, decision.text, flags=re.IGNORECASE)

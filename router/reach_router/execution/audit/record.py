"""A row of the trail, as operators see it."""

from datetime import datetime
from typing import Any, Literal, Self

from pydantic import BaseModel, ConfigDict
from sqlalchemy import Row, func

from reach_router.storage.tables import as_utc, audit

UNKNOWN = "outcome_unknown"
NOT_APPLIED = "not_applied"
HELD = "approval_required"
# Other actions, and a plan's own row, only pass on the word that a call's outcome is unknown.
_SENDING = ("ask", "call")
_UNSETTLED = (audit.c.outcome == "started") | (func.coalesce(audit.c.error_code, "") == UNKNOWN)
IS_UNKNOWN = audit.c.action.in_(_SENDING) & audit.c.plan.is_distinct_from(audit.c.request_id) & _UNSETTLED
# An approver's row ends as the call did.
APPROVED_UNKNOWN = (audit.c.action == "approve") & _UNSETTLED

ApprovalState = Literal["waiting", "approved", "rejected", "expired", "withdrawn"]


class AuditRecord(BaseModel):
    """One audited request or action."""

    model_config = ConfigDict(frozen=True)

    request_id: str
    created_at: datetime
    action: str
    agent: str
    tenant: str
    roles: list[str]
    conversation: str | None
    text: str | None
    decision: dict[str, Any] | None
    tool: str | None
    version: str | None
    arguments: dict[str, Any] | None
    policy: str | None  # the entry that decided
    reference: str | None
    approved_by: str | None
    resolved_by: str | None  # who recorded the outcome, where that was unknown
    plan: str | None  # the request id of its plan, or the id of its job
    step: str | None
    outcome: Literal["ok", "failed", "outcome_unknown"]
    error_code: str | None
    message: str | None
    duration_ms: float | None  # none for a write that began and has not finished
    timings_ms: dict[str, float] | None
    summary: dict[str, Any] | None
    approval: ApprovalState | None = None  # what has become of a call that was held

    @classmethod
    def from_row(cls, row: Row[Any], approval: ApprovalState | None = None) -> Self:
        values = row._asdict() | {"created_at": as_utc(row.created_at), "approval": approval}
        sends = row.action in (*_SENDING, "approve") and row.plan != row.request_id
        if sends and (row.outcome == "started" or row.error_code == UNKNOWN):
            values |= {"outcome": UNKNOWN, "error_code": UNKNOWN}
        return cls.model_validate(values)

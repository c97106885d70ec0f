"""A row of the trail, as operators see it."""

from datetime import datetime
from typing import Any, Literal, Self

from pydantic import BaseModel, ConfigDict
from sqlalchemy import Row

from reach_router.storage.tables import as_utc

UNKNOWN = "outcome_unknown"


class Record(BaseModel):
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
    outcome: Literal["ok", "failed", "outcome_unknown"]
    error_code: str | None
    message: str | None
    duration_ms: float | None  # none for a write that began and has not finished
    timings_ms: dict[str, float] | None
    summary: dict[str, Any] | None

    @classmethod
    def from_row(cls, row: Row[Any]) -> Self:
        values = row._asdict() | {"created_at": as_utc(row.created_at)}
        if row.outcome == "started" or row.error_code == UNKNOWN:
            values |= {"outcome": UNKNOWN, "error_code": UNKNOWN}
        return cls.model_validate(values)

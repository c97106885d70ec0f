"""Reading a request back from the audit trail."""

from datetime import datetime
from typing import Any, NamedTuple

from sqlalchemy import select

from reach_router.storage.database import Database
from reach_router.storage.tables import audit


class Asked(NamedTuple):
    """What the audit trail kept of one `ask`."""

    request_id: str
    agent: str
    tenant: str
    text: str | None
    redacted: bool  # the text is absent, or lacks its secrets
    now: datetime
    status: str
    stage: str
    tool: str | None
    arguments: dict[str, Any]
    forbidden: bool  # it was meant for a tool that its caller may not use
    answered: list[str]  # the parameters that a later answer gave
    unstated: dict[str, str]  # those that a lookup, an earlier call or the context gave, and which
    served_by: str | None  # the id of a template
    plan: dict[str, Any] | None  # unless the text is withheld
    lesson: dict[str, Any] | None  # where the text is redacted: what confirming it teaches


def find_asked(database: Database, request_id: str) -> Asked | None:
    """Only `ask` leaves such a row: a direct call has no request."""
    asks = select(audit).where(audit.c.request_id == request_id, audit.c.decision.is_not(None))
    with database.transaction() as connection:
        row = connection.execute(asks.order_by(audit.c.id.desc())).first()
    if row is None or "now" not in row.decision:
        return None
    decision = row.decision
    return Asked(
        request_id=request_id,
        agent=row.agent,
        tenant=row.tenant,
        text=row.text,
        redacted=decision["redacted"],
        now=datetime.fromisoformat(decision["now"]),
        status=decision["status"],
        stage=decision["stage"],
        tool=row.tool,
        arguments=decision.get("arguments", row.arguments) or {},
        forbidden="forbidden" in decision["issues"],
        answered=decision["answered"],
        unstated=decision.get("unstated", {}),
        served_by=decision["template"],
        plan=decision.get("plan"),
        lesson=row.lesson,
    )

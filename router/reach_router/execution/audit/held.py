"""What became of the calls that were held for approval. Their own rows only say that they were held."""

from collections import defaultdict
from collections.abc import Sequence
from datetime import UTC, datetime
from typing import Any

from sqlalchemy import ColumnElement, Connection, Row, case, exists, func, select

from reach_router.execution.audit.record import HELD, IS_UNKNOWN, ApprovalState, AuditRecord
from reach_router.storage.database import Database
from reach_router.storage.tables import approvals, audit

_IS_HELD = audit.c.error_code == HELD


def approval_state() -> ColumnElement[ApprovalState]:
    """Of the call that a row refers to. An approval is forgotten after some days, and the trail is not."""
    later = audit.alias("later")
    follows = later.c.reference == audit.c.reference

    def is_stored(*having: ColumnElement[bool]) -> ColumnElement[bool]:
        return exists().where(approvals.c.reference == audit.c.reference, *having)

    return case(
        (is_stored(approvals.c.state == "pending", approvals.c.expires_at > datetime.now(UTC)), "waiting"),
        (is_stored(approvals.c.state.in_(("running", "approved"))), "approved"),
        (is_stored(approvals.c.state == "rejected"), "rejected"),
        (is_stored(approvals.c.state == "withdrawn"), "withdrawn"),
        (is_stored(), "expired"),
        (exists().where(follows, later.c.action == "reject", later.c.outcome == "ok"), "rejected"),
        (exists().where(follows, later.c.approved_by.is_not(None)), "approved"),
        else_="expired",
    )


def is_in_state(state: str) -> ColumnElement[bool]:
    return _IS_HELD & audit.c.reference.is_not(None) & (approval_state() == state)


def approval_states(connection: Connection, rows: Sequence[Row[Any]]) -> dict[str, ApprovalState]:
    """By request id, for those of the rows that were held. A plan waits while any of its steps does."""
    held = [row.request_id for row in rows if row.error_code == HELD]
    if not held:
        return {}
    query = select(audit.c.request_id, audit.c.plan, approval_state()).where(
        _IS_HELD, audit.c.reference.is_not(None), audit.c.request_id.in_(held) | audit.c.plan.in_(held)
    )
    found: dict[str, list[ApprovalState]] = defaultdict(list)
    for request_id, plan, state in connection.execute(query):
        found[request_id].append(state)
        found[plan].append(state)
    return {one: min(found[one], key=_prominence) for one in held if found[one]}


def approved_unknown(database: Database, tenant: str, approver: str | None) -> list[AuditRecord]:
    """The writes that this agent, or any, approved and that may have taken effect. None is still running."""
    whose = audit.c.approved_by.is_not(None) if approver is None else audit.c.approved_by == approver
    alive = (approvals.c.state == "running") & (approvals.c.alive_until > datetime.now(UTC))
    running = exists().where(approvals.c.runner == audit.c.request_id, alive)
    query = select(audit).where(audit.c.tenant == tenant, whose, IS_UNKNOWN, ~running).order_by(audit.c.id)
    with database.transaction() as connection:
        return list(map(AuditRecord.from_row, connection.execute(query)))


def request_texts(database: Database, references: Sequence[str]) -> dict[str, str | None]:
    """The words that asked for each call or, for a step, for its plan. They were redacted when recorded."""
    plan = audit.alias("whole")
    query = (
        select(audit.c.request_id, func.coalesce(audit.c.text, plan.c.text).label("words"))
        .outerjoin(plan, plan.c.request_id == audit.c.plan)
        .where(audit.c.request_id.in_(references))
    )
    with database.transaction() as connection:
        return {row.request_id: row.words for row in connection.execute(query)}


def _prominence(state: ApprovalState) -> tuple[bool, bool]:
    return state != "waiting", state == "approved"

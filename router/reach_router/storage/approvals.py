"""Calls that wait for approval. Their arguments are kept only while they wait."""

from datetime import UTC, datetime
from typing import Any, Literal, NamedTuple

from sqlalchemy import ColumnElement, Connection, Row, delete, insert, select, update

from reach_router.core.decision import Caller, Failure
from reach_router.storage.database import Database
from reach_router.storage.tables import REMEMBERED, approvals, as_utc

State = Literal["pending", "approved", "rejected", "expired"]

_PENDING = approvals.c.state == "pending"


class Held(NamedTuple):
    reference: str
    caller: Caller
    tool: str
    tool_digest: str
    arguments: dict[str, Any]
    approvers: tuple[str, ...]
    created_at: datetime
    expires_at: datetime
    state: State = "pending"
    failure: Failure | None = None

    @property
    def call(self) -> tuple[object, ...]:
        return self.caller, self.tool, self.tool_digest, self.arguments, self.approvers


def hold(database: Database, held: Held, most: int, *, alone: bool = False) -> str | None:
    """This call's reference or, unless `alone`, that of the same one that waits. `None` if too many do."""
    own = (approvals.c.tenant == held.caller.tenant) & (approvals.c.agent == held.caller.agent)
    with database.transaction(durable=True, exclusive=approvals.name) as connection:
        waiting = _read(connection, _PENDING & own)
        if not alone and (same := [other for other in waiting if other.call == held.call]):
            return same[0].reference
        if len(waiting) >= most:
            return None
        row = held._asdict()
        connection.execute(insert(approvals), row.pop("caller").model_dump() | row)
    return held.reference


def pending(database: Database, tenant: str) -> list[Held]:
    with database.transaction(exclusive=approvals.name) as connection:
        return _read(connection, _PENDING & (approvals.c.tenant == tenant))


def find(database: Database, reference: str) -> Held | None:
    with database.transaction(exclusive=approvals.name) as connection:
        return next(iter(_read(connection, approvals.c.reference == reference)), None)


def decide(
    database: Database, reference: str, state: State, until: datetime, failure: Failure | None
) -> bool:
    """True for one decider only, in whichever process."""
    still_open = _PENDING & (approvals.c.expires_at > datetime.now(UTC))
    decided = {"state": state, "arguments": None, "expires_at": until, "failure": _stored(failure)}
    return _change(database, reference, decided, still_open)


def note_failure(database: Database, reference: str, failure: Failure) -> None:
    _change(database, reference, {"failure": _stored(failure)})


def reopen(database: Database, held: Held) -> None:
    _change(
        database,
        held.reference,
        {"state": "pending", "arguments": held.arguments, "expires_at": held.expires_at},
    )


def _change(
    database: Database, reference: str, values: dict[str, Any], *only_if: ColumnElement[bool]
) -> bool:
    with database.transaction(durable=True, exclusive=approvals.name) as connection:
        change = update(approvals).where(approvals.c.reference == reference, *only_if).values(values)
        return bool(connection.execute(change).rowcount)


def _stored(failure: Failure | None) -> dict[str, Any] | None:
    return failure.model_dump() if failure else None


def _read(connection: Connection, which: ColumnElement[bool]) -> list[Held]:
    now = datetime.now(UTC)
    overdue = update(approvals).where(_PENDING, approvals.c.expires_at <= now)
    connection.execute(overdue.values(state="expired", arguments=None))
    connection.execute(delete(approvals).where(approvals.c.expires_at < now - REMEMBERED))
    return list(
        map(_held, connection.execute(select(approvals).where(which).order_by(approvals.c.created_at)))
    )


def _held(row: Row[Any]) -> Held:
    return Held(
        reference=row.reference,
        caller=Caller(row.agent, row.tenant, row.roles, row.conversation),
        tool=row.tool,
        tool_digest=row.tool_digest,
        arguments=row.arguments or {},
        approvers=tuple(row.approvers),
        created_at=as_utc(row.created_at),
        expires_at=as_utc(row.expires_at),
        state=row.state,
        failure=Failure.model_validate(row.failure) if row.failure else None,
    )

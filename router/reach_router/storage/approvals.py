"""Calls that wait for approval. Their arguments are kept only until they have run, or never will."""

from datetime import UTC, datetime
from typing import Any, Literal, NamedTuple

from sqlalchemy import ColumnElement, Connection, Row, insert, select, update

from reach_router.core.decision import Caller, Failure
from reach_router.storage import keys
from reach_router.storage.database import Database
from reach_router.storage.erasing import erase_approvals
from reach_router.storage.tables import LEASE, approvals, as_utc, audit

# `withdrawn`: the key that asked for it has ended.
State = Literal["pending", "running", "approved", "rejected", "expired", "withdrawn"]

_PENDING = approvals.c.state == "pending"
_RUNNING = approvals.c.state == "running"


class HeldCall(NamedTuple):
    """A call that was held for approval, and what became of it."""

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
    approved_by: str | None = None
    runner: str | None = None  # the request id of its run, whose process keeps moving `alive_until` on

    @property
    def call(self) -> tuple[object, ...]:
        return self.caller, self.tool, self.tool_digest, self.arguments, self.approvers


def hold(database: Database, held: HeldCall, most: int, *, alone: bool = False) -> str | None:
    """This call's reference or, unless `alone`, that of the same one that waits. `None` if too many do."""
    own = (approvals.c.tenant == held.caller.tenant) & (approvals.c.agent == held.caller.agent)
    with database.transaction(durable=True, exclusive=approvals.name) as connection:
        waiting = _read(connection, _PENDING & own)
        if not alone and (same := [other for other in waiting if other.call == held.call]):
            return same[0].reference
        if len(waiting) >= most:
            return None
        row = held._asdict()
        connection.execute(insert(approvals), keys.columns_of(row.pop("caller")) | row)
    return held.reference


def pending(database: Database, tenant: str) -> list[HeldCall]:
    with database.transaction(exclusive=approvals.name) as connection:
        return _read(connection, _PENDING & (approvals.c.tenant == tenant))


def find(database: Database, reference: str) -> HeldCall | None:
    with database.transaction(exclusive=approvals.name) as connection:
        return next(iter(_read(connection, approvals.c.reference == reference)), None)


def approve(database: Database, reference: str, approver: str, runner: str) -> bool:
    """Like `reject`, true for one decider only, in whichever process."""
    run = {"state": "running", "approved_by": approver, "runner": runner, "alive_until": _lease_end()}
    return _decide(database, reference, run)


def reject(database: Database, reference: str, failure: Failure) -> bool:
    return _decide(database, reference, _ended("rejected", failure))


def keep_alive(connection: Connection, reference: str, runner: str) -> bool:
    """False if another run has taken its place."""
    return _change(connection, reference, {"alive_until": _lease_end()}, _run_by(runner))


def conclude(connection: Connection, reference: str, runner: str, failure: Failure | None) -> bool:
    """Like `reopen`, false if another run has taken its place."""
    return _change(connection, reference, _ended("approved", failure), _run_by(runner))


def reopen(connection: Connection, reference: str, runner: str) -> bool:
    return _change(connection, reference, {"state": "pending", "approved_by": None}, _run_by(runner))


def interrupted(database: Database, **having: str) -> list[str]:
    """The references of the approved calls whose process has died."""
    with database.transaction() as connection:
        return list(connection.scalars(select(approvals.c.reference).where(_lapsed()).filter_by(**having)))


def take_over(database: Database, reference: str, runner: str) -> tuple[HeldCall, Row[Any] | None] | None:
    """For one process only: the call, and the audit row of its run. With no row, it is `runner`'s to send.

    A write's row is inserted together with `keep_alive`, so a run that has only stalled cannot send it too.
    """
    with database.transaction(durable=True, exclusive=approvals.name) as connection:
        if not _change(connection, reference, {"alive_until": _lease_end()}, _lapsed()):
            return None
        [held] = _read(connection, approvals.c.reference == reference)
        record = connection.execute(select(audit).where(audit.c.request_id == held.runner)).first()
        if record is None:
            _change(connection, reference, {"runner": runner})
        return held, record


def _decide(database: Database, reference: str, values: dict[str, Any]) -> bool:
    with database.transaction(durable=True, exclusive=approvals.name) as connection:
        erase_approvals(connection)
        return _change(connection, reference, values, _PENDING)


def _change(
    connection: Connection, reference: str, values: dict[str, Any], *only_if: ColumnElement[bool]
) -> bool:
    change = update(approvals).where(approvals.c.reference == reference, *only_if).values(values)
    return bool(connection.execute(change).rowcount)


def _ended(state: State, failure: Failure | None) -> dict[str, Any]:
    stored = failure.model_dump() if failure else None
    return {"state": state, "arguments": None, "expires_at": datetime.now(UTC), "failure": stored}


def _run_by(runner: str) -> ColumnElement[bool]:
    return _RUNNING & (approvals.c.runner == runner)


def _lapsed() -> ColumnElement[bool]:
    return _RUNNING & (approvals.c.alive_until <= datetime.now(UTC))


def _lease_end() -> datetime:
    return datetime.now(UTC) + LEASE


def _read(connection: Connection, which: ColumnElement[bool]) -> list[HeldCall]:
    erase_approvals(connection)
    return list(
        map(_held, connection.execute(select(approvals).where(which).order_by(approvals.c.created_at)))
    )


def _held(row: Row[Any]) -> HeldCall:
    return HeldCall(
        reference=row.reference,
        caller=keys.caller_in(row),
        tool=row.tool,
        tool_digest=row.tool_digest,
        arguments=row.arguments or {},
        approvers=tuple(row.approvers),
        created_at=as_utc(row.created_at),
        expires_at=as_utc(row.expires_at),
        state=row.state,
        failure=Failure.model_validate(row.failure) if row.failure else None,
        approved_by=row.approved_by,
        runner=row.runner,
    )

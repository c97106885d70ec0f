"""Which records a destination has yet to receive.

A row's id cannot be the cursor: PostgreSQL commits ids out of order, SQLite uses them again after a prune,
and a write's row changes when it ends or is resolved. So a row is given a position once it is seen to be
committed, and any change to it takes that away.
"""

from collections.abc import Sequence
from datetime import UTC, datetime, timedelta
from time import time_ns
from typing import Any

from sqlalchemy import ColumnElement, Connection, Row, Select, bindparam, exists, func, or_, select, update

from reach_router.core.remote_settings import ShippingSettings
from reach_router.storage.database import Database, insert_if_absent
from reach_router.storage.tables import audit, audit_cursors

ROWS_AT_A_TIME = 200
# So that a write which is still running is not shown as one of unknown outcome, unless it is slow.
RUNNING = timedelta(seconds=10)
# It only saves work: two processes that ship the same rows do no harm.
HELD = timedelta(seconds=10)

_LONGEST_UNANSWERED = timedelta(days=1)  # so that looking for a question does not read the whole trail
_REFUSED = -1  # the position of a row that the destination will not take
_LOCK = "audit shipping"
_FURTHEST = select(func.max(audit_cursors.c.position)).scalar_subquery()
# True of every row, if the trail has never been shipped.
NEEDS_NO_SHIPPING = _FURTHEST.is_(None) | func.coalesce(audit.c.position, _REFUSED).between(0, _FURTHEST)


class ShippingCursor:
    """The position up to which one destination has the trail. From its making, pruning waits for it."""

    def __init__(self, database: Database, settings: ShippingSettings) -> None:
        self._database = database
        destination = f"{settings.url}/{settings.index}"
        self._own = audit_cursors.c.destination == destination
        self._ahead = audit.c.position > select(audit_cursors.c.position).where(self._own).scalar_subquery()
        with database.transaction() as connection:
            insert_if_absent(connection, audit_cursors, {"destination": destination, "position": 0})

    def take(self) -> Sequence[Row[Any]] | None:
        """The next rows, in order, for `settle`. `None` while another process has them."""
        now = datetime.now(UTC)
        new = audit.c.position.is_(None) & (
            (audit.c.outcome != "started") | (audit.c.created_at < now - RUNNING)
        )
        with self._database.transaction() as connection:  # so that being idle takes no lock
            if not connection.scalar(select(exists().where(new) | exists().where(self._ahead))):
                return []
        with self._database.transaction(exclusive=_LOCK) as connection:
            until = audit_cursors.c.held_until
            holding = update(audit_cursors).where(self._own, or_(until.is_(None), until < now))
            if not connection.execute(holding.values(held_until=now + HELD)).rowcount:
                return None
            _move_to_the_end(connection, new)
            ahead = select(audit).where(self._ahead).order_by(audit.c.position).limit(ROWS_AT_A_TIME)
            if not (rows := connection.execute(ahead).all()):
                connection.execute(update(audit_cursors).where(self._own).values(held_until=None))
            return rows

    def settle(
        self, rows: Sequence[Row[Any]], deferred: Sequence[int] = (), refused: Sequence[int] = ()
    ) -> None:
        """Pass these rows. The positions in `deferred` come again after the others, and hold none back."""
        with self._database.transaction(exclusive=_LOCK) as connection:
            if refused:
                connection.execute(
                    update(audit).where(audit.c.position.in_(refused)).values(position=_REFUSED)
                )
            if deferred and _move_to_the_end(connection, audit.c.position.in_(deferred)) < len(deferred):
                rows = []  # one of them is locked or has changed, so all are looked at again
            cursor = update(audit_cursors).where(self._own)
            if rows:
                behind = audit_cursors.c.position < rows[-1].position
                connection.execute(cursor.where(behind).values(position=rows[-1].position))
            connection.execute(cursor.values(held_until=None))

    def continued_by(self, rows: Sequence[Row[Any]]) -> dict[int, Row[Any]]:
        """By position, the record that each row carries on: of a question, or of a call that was held."""
        with self._database.transaction() as connection:
            queries = {row.position: query for row in rows if (query := _record_before(row)) is not None}
            found = {position: connection.execute(query).first() for position, query in queries.items()}
        return {position: row for position, row in found.items() if row}

    def retry_refused(self) -> None:
        with self._database.transaction(exclusive=_LOCK) as connection:
            connection.execute(update(audit).where(audit.c.position == _REFUSED).values(position=None))

    def rewind(self) -> None:
        """For a destination that has lost what it had."""
        with self._database.transaction(exclusive=_LOCK) as connection:
            connection.execute(update(audit_cursors).where(self._own).values(position=0))

    def waiting(self) -> int:
        return self._count(audit.c.position.is_(None)) + self._count(self._ahead)

    def refused(self) -> int:
        return self._count(audit.c.position == _REFUSED)

    def _count(self, condition: ColumnElement[bool]) -> int:
        with self._database.transaction() as connection:
            return connection.scalar(select(func.count()).select_from(audit).where(condition)) or 0


def _record_before(row: Row[Any]) -> Select[Any] | None:
    """As `audit stats` pairs them."""
    if row.action == "call" and row.approved_by and row.reference:
        same = [audit.c.reference == row.reference, audit.c.action.in_(("ask", "call"))]
    elif row.decision and row.decision.get("resumed"):
        same = [audit.c[name] == getattr(row, name) for name in ("tenant", "agent", "conversation", "text")]
        same += [audit.c.error_code == "not_routed"]
        same += [audit.c.created_at.between(row.created_at - _LONGEST_UNANSWERED, row.created_at)]
    else:
        return None
    return select(audit).where(*same, audit.c.id < row.id).order_by(audit.c.created_at.desc()).limit(1)


def _move_to_the_end(connection: Connection, chosen: ColumnElement[bool]) -> int:
    """Counts them. A row that a call is writing is skipped, so that neither waits for the other."""
    query = select(audit.c.id).where(chosen).order_by(audit.c.id).limit(ROWS_AT_A_TIME)
    ids = connection.scalars(query.with_for_update(skip_locked=True)).all()
    if ids:
        latest = [
            connection.scalar(select(func.max(table.c.position))) or 0 for table in (audit, audit_cursors)
        ]
        # A position is also its document's version, which must grow even in a restored or copied database.
        last = max(*latest, time_ns() // 1_000)
        moving = update(audit).where(audit.c.id == bindparam("row")).values(position=bindparam("to"))
        connection.execute(moving, [{"row": row, "to": to} for to, row in enumerate(ids, last + 1)])
    return len(ids)

"""Idempotency keys. Each change is one conditional statement, so that it holds between processes."""

from datetime import UTC, datetime, timedelta
from typing import Any, Literal, NamedTuple

from sqlalchemy import ColumnElement, Connection, delete, select, update

from reach_router.storage.database import Database, insert_if_absent
from reach_router.storage.erasing import erase_results
from reach_router.storage.tables import as_utc, audit, idempotency

State = Literal["claimed", "sent", "done"]

_UNDER_WAY = idempotency.c.state != "done"


class KeyUse(NamedTuple):
    """The first use of a key. Until it is `done`, its process keeps moving `alive_until` on."""

    id: str
    call: str  # a digest of its tool and arguments
    request_id: str
    view: str  # a digest of the policy that screens its result
    alive_until: datetime
    expires_at: datetime
    state: State = "claimed"
    result: dict[str, Any] | None = None

    @property
    def is_alive(self) -> bool:
        return self.state != "done" and as_utc(self.alive_until) > datetime.now(UTC)


def claim(database: Database, use: KeyUse) -> KeyUse | None:
    """The use that holds the key, which is this one if it was free. `None` if it has just become free."""
    now = datetime.now(UTC)
    lapsed = idempotency.c.alive_until <= now
    with database.transaction() as connection:
        erase_results(connection)
        # One that died before it sent a write can no longer send it: see `mark_sent`.
        unsent = (idempotency.c.id == use.id) & (idempotency.c.state == "claimed")
        connection.execute(delete(idempotency).where(unsent, lapsed))
        insert_if_absent(connection, idempotency, use._asdict())
        row = connection.execute(select(idempotency).where(idempotency.c.id == use.id)).first()
    return KeyUse(**row._asdict()) if row else None


def renew(database: Database, request_id: str, until: datetime) -> None:
    with database.transaction() as connection:
        connection.execute(update(idempotency).where(_of(request_id), _UNDER_WAY).values(alive_until=until))


def mark_sent(connection: Connection, request_id: str) -> bool:
    """False if another request has taken the key over."""
    return bool(connection.execute(update(idempotency).where(_of(request_id)).values(state="sent")).rowcount)


def conclude(
    connection: Connection, request_id: str, result: dict[str, Any], kept: timedelta, view: str | None = None
) -> None:
    now = datetime.now(UTC)
    values = {"state": "done", "result": result, "alive_until": now, "expires_at": now + kept}
    connection.execute(
        update(idempotency).where(_of(request_id)).values(values | ({"view": view} if view else {}))
    )


def release(connection: Connection, request_id: str) -> None:
    connection.execute(delete(idempotency).where(_of(request_id)))


def find(connection: Connection, request_id: str) -> KeyUse | None:
    row = connection.execute(select(idempotency).where(_of(request_id))).first()
    return KeyUse(**row._asdict()) if row else None


def succeeded(database: Database, request_id: str) -> bool:
    record = select(audit.c.id).where(audit.c.request_id == request_id, audit.c.outcome == "ok")
    with database.transaction() as connection:
        return connection.execute(record).first() is not None


def _of(request_id: str) -> ColumnElement[bool]:
    return idempotency.c.request_id == request_id

"""The replies behind references. An expired one leaves its row for a while, so that it can say so."""

from datetime import UTC, datetime, timedelta
from typing import Any, NamedTuple

from sqlalchemy import ColumnElement, Connection, Select, insert, select, update

from reach_router.core.decision import Caller
from reach_router.core.runs import REMINDER_SHARE
from reach_router.storage.database import Database
from reach_router.storage.erasing import HELD_BY_A_JOB, erase_replies
from reach_router.storage.tables import replies

_LIVE = replies.c.erased.is_(False)
_ERASE = update(replies).values(erased=True, reply=None)


class StoredReply(NamedTuple):
    """A reply behind a reference, and the view under which it was screened."""

    tool: str
    view: str  # a digest of the policy that screened it
    ttl_seconds: float
    reply: dict[str, Any] | None  # none once it has expired


def keep(database: Database, reference: str, owner: Caller, kept: StoredReply, most: int) -> None:
    row = owner.model_dump(exclude={"roles"}) | kept._asdict()
    row |= {"reference": reference, "erased": False} | _lasting(kept.ttl_seconds)
    own = select(replies.c.reference).where(_LIVE, _of_agent(owner), ~HELD_BY_A_JOB)
    surplus = own.order_by(replies.c.expires_at.desc()).offset(most - 1)
    with database.transaction(exclusive=replies.name) as connection:
        erase_replies(connection)
        connection.execute(_ERASE.where(replies.c.reference.in_(surplus)))
        connection.execute(insert(replies), row)


def use(database: Database, reference: str, caller: Caller, ttl: float | None = None) -> StoredReply | None:
    """The caller's own reply, with its time renewed, or from now on with another `ttl`."""
    own = (
        (replies.c.reference == reference)
        & _of_agent(caller)
        & (replies.c.conversation == caller.conversation)
    )
    with database.transaction(exclusive=replies.name) as connection:
        erase_replies(connection)
        row = connection.execute(
            select(*(replies.c[name] for name in StoredReply._fields)).where(own)
        ).first()
        if row is None:
            return None
        kept = StoredReply(*row)._replace(ttl_seconds=ttl or row.ttl_seconds)
        connection.execute(update(replies).where(own, _LIVE).values(_lasting(kept.ttl_seconds)))
        return kept


def renew_all(connection: Connection, references: Select[Any]) -> None:
    wanted = select(replies.c.reference, replies.c.ttl_seconds).where(
        _LIVE, replies.c.reference.in_(references)
    )
    for reference, ttl in connection.execute(wanted).all():
        connection.execute(update(replies).filter_by(reference=reference).values(_lasting(ttl)))


def _of_agent(caller: Caller) -> ColumnElement[bool]:
    return (replies.c.tenant == caller.tenant) & (replies.c.agent == caller.agent)


def _lasting(seconds: float) -> dict[str, Any]:
    life = timedelta(seconds=seconds)
    end = datetime.now(UTC) + life
    return {"ttl_seconds": seconds, "expires_at": end, "remind_at": end - life * REMINDER_SHARE}

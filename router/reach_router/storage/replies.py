"""The replies behind references. An expired one leaves its row for a while, so that it can say so."""

from datetime import UTC, datetime, timedelta
from typing import Any, NamedTuple

from sqlalchemy import ColumnElement, insert, select, update

from reach_router.core.decision import Caller
from reach_router.storage.database import Database
from reach_router.storage.erasing import erase_replies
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
    row |= {"reference": reference, "erased": False, "expires_at": _after(kept.ttl_seconds)}
    own = select(replies.c.reference).where(_LIVE, _of_agent(owner))
    surplus = own.order_by(replies.c.expires_at.desc()).offset(most - 1)
    with database.transaction(exclusive=replies.name) as connection:
        erase_replies(connection)
        connection.execute(_ERASE.where(replies.c.reference.in_(surplus)))
        connection.execute(insert(replies), row)


def use(database: Database, reference: str, caller: Caller) -> StoredReply | None:
    """The caller's own reply, with its time renewed."""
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
        connection.execute(update(replies).where(own, _LIVE).values(expires_at=_after(row.ttl_seconds)))
        return StoredReply(*row)


def _of_agent(caller: Caller) -> ColumnElement[bool]:
    return (replies.c.tenant == caller.tenant) & (replies.c.agent == caller.agent)


def _after(seconds: float) -> datetime:
    return datetime.now(UTC) + timedelta(seconds=seconds)

"""An MCP client's open questions and last requests. Its next turn may arrive at another server."""

from datetime import UTC, datetime, timedelta
from hashlib import sha256
from typing import Any

from sqlalchemy import ColumnElement, delete, insert, select

from reach_router.core.decision import Caller, Decision
from reach_router.storage.database import Database
from reach_router.storage.erasing import erase_questions
from reach_router.storage.tables import questions

_CONVERSATION = "-"  # starts the key of a conversation's row, and no request's id


def keep(database: Database, decision: Decision, owner: Caller, seconds: float, most: int) -> None:
    _put(database, decision.request_id, decision.model_dump(mode="json"), owner, seconds, most)


def remember(
    database: Database, conversation: dict[str, Any], owner: Caller, seconds: float, most: int
) -> None:
    _put(database, _key_of(owner), conversation, owner, seconds, most)


def recall(database: Database, caller: Caller) -> dict[str, Any] | None:
    own = select(questions.c.decision).where(questions.c.request_id == _key_of(caller))
    with database.transaction() as connection:
        return connection.execute(own.where(questions.c.expires_at > datetime.now(UTC))).scalar()


def _key_of(caller: Caller) -> str:
    return _CONVERSATION + sha256(caller.model_dump_json(exclude={"roles"}).encode()).hexdigest()[:31]


def _put(
    database: Database, key: str, value: dict[str, Any], owner: Caller, seconds: float, most: int
) -> None:
    """An agent has `most` questions, and as many conversations."""
    now = datetime.now(UTC)
    row = owner.model_dump(exclude={"roles"}) | {
        "request_id": key,
        "decision": value,
        "expires_at": now + timedelta(seconds=seconds),
    }
    alike = questions.c.request_id.startswith(_CONVERSATION) == key.startswith(_CONVERSATION)
    own = select(questions.c.request_id).where(_of_agent(owner), alike)
    surplus = own.order_by(questions.c.expires_at.desc()).offset(most - 1)
    with database.transaction(exclusive=questions.name) as connection:
        erase_questions(connection)
        connection.execute(delete(questions).where(questions.c.request_id == key))
        connection.execute(delete(questions).where(questions.c.request_id.in_(surplus)))
        connection.execute(insert(questions), row)


def take(database: Database, request_id: str, caller: Caller) -> Decision | None:
    """One statement, so that of two servers only one gets it."""
    taking = delete(questions).where(
        questions.c.request_id == request_id,
        questions.c.conversation == caller.conversation,
        questions.c.expires_at > datetime.now(UTC),
        _of_agent(caller),
    )
    with database.transaction() as connection:
        stored = connection.execute(taking.returning(questions.c.decision)).scalar()
    return None if stored is None else Decision.model_validate(stored)


def _of_agent(caller: Caller) -> ColumnElement[bool]:
    return (questions.c.tenant == caller.tenant) & (questions.c.agent == caller.agent)

"""Decisions that wait for an MCP client's answer, which may arrive at another server."""

from datetime import UTC, datetime, timedelta

from sqlalchemy import ColumnElement, delete, insert, select

from reach_router.core.decision import Caller, Decision
from reach_router.storage.database import Database
from reach_router.storage.erasing import erase_questions
from reach_router.storage.tables import questions


def keep(database: Database, decision: Decision, owner: Caller, seconds: float, most: int) -> None:
    now = datetime.now(UTC)
    row = owner.model_dump(exclude={"roles"}) | {
        "request_id": decision.request_id,
        "decision": decision.model_dump(mode="json"),
        "expires_at": now + timedelta(seconds=seconds),
    }
    own = select(questions.c.request_id).where(_of_agent(owner))
    surplus = own.order_by(questions.c.expires_at.desc()).offset(most - 1)
    with database.transaction(exclusive=questions.name) as connection:
        erase_questions(connection)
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

"""Erasing the arguments and replies that nobody can ask for any more."""

from datetime import UTC, datetime

from sqlalchemy import Connection, delete, exists, update

from reach_router.storage.tables import (
    REMEMBERED,
    approvals,
    idempotency,
    job_calls,
    jobs,
    keys,
    questions,
    replies,
)

UNFINISHED = ("queued", "running", "waiting")  # of a job's states
# Of a reply. A call's request id is on record before it is made, and is its reference.
HELD_BY_A_JOB = exists().where(
    job_calls.c.request_id == replies.c.reference, jobs.c.id == job_calls.c.job, jobs.c.state.in_(UNFINISHED)
)


def erase_approvals(connection: Connection) -> None:
    now, waiting = datetime.now(UTC), update(approvals).where(approvals.c.state == "pending")
    connection.execute(waiting.where(approvals.c.expires_at <= now).values(state="expired", arguments=None))
    ended = keys.c.revoked_at.is_not(None) | (keys.c.expires_at <= now)
    keyless = exists().where(keys.c.id == approvals.c.key_id, ended)
    connection.execute(waiting.where(keyless).values(state="withdrawn", arguments=None))
    old = approvals.c.expires_at < now - REMEMBERED
    connection.execute(delete(approvals).where(old, approvals.c.state != "running"))


def erase_replies(connection: Connection) -> None:
    now = datetime.now(UTC)
    overdue = update(replies).where(replies.c.erased.is_(False), replies.c.expires_at <= now)
    connection.execute(overdue.where(~HELD_BY_A_JOB).values(erased=True, reply=None))
    connection.execute(delete(replies).where(replies.c.erased, replies.c.expires_at < now - REMEMBERED))


def erase_results(connection: Connection) -> None:
    now = datetime.now(UTC)
    connection.execute(
        delete(idempotency).where(idempotency.c.expires_at <= now, idempotency.c.alive_until <= now)
    )


def erase_questions(connection: Connection) -> None:
    connection.execute(delete(questions).where(questions.c.expires_at <= datetime.now(UTC)))


ERASERS = {
    approvals.name: erase_approvals,
    replies.name: erase_replies,
    idempotency.name: erase_results,
    questions.name: erase_questions,
}

"""The references of a job's results. None expires before the job ends, and after that its events warn."""

from datetime import UTC, datetime, timedelta

from sqlalchemy import Connection, select, update

from reach_router.plans.jobs import store
from reach_router.plans.run.ledger import ONLY, CallRecord, Slot
from reach_router.storage.database import Database
from reach_router.storage.erasing import HELD_BY_A_JOB, UNFINISHED
from reach_router.storage.tables import as_utc, job_calls, jobs, replies

EXPIRING = "expiring"

_OF_A_CALL = job_calls.c.request_id == replies.c.reference


def with_expiries(
    connection: Connection, job_id: str, records: dict[Slot, CallRecord]
) -> dict[Slot, CallRecord]:
    """With each `expires_at` as it is now. That of a held reference is the earliest that it could be."""
    kept = select(
        replies.c.reference, replies.c.expires_at, replies.c.ttl_seconds, HELD_BY_A_JOB.label("held")
    )
    now = datetime.now(UTC)
    expiries = {
        row.reference: now + timedelta(seconds=row.ttl_seconds) if row.held else as_utc(row.expires_at)
        for row in connection.execute(kept.where(replies.c.reference.in_(store.requests_of(job_id))))
    }
    return {
        slot: record.changed(expires_at=expiries[record.reference])
        if record.reference in expiries
        else record
        for slot, record in records.items()
    }


def remind(database: Database, job_id: str | None = None) -> None:
    """One event for each reference that is about to expire, whichever process comes first."""
    now = datetime.now(UTC)
    is_due = replies.c.erased.is_(False) & (replies.c.remind_at <= now) & (replies.c.expires_at > now)
    due = (
        select(*job_calls.c["job", "step", "place"], *replies.c["reference", "expires_at"])
        .select_from(replies.join(job_calls, _OF_A_CALL).join(jobs, jobs.c.id == job_calls.c.job))
        .where(is_due, jobs.c.state.not_in(UNFINISHED), *([jobs.c.id == job_id] if job_id else []))
    )
    with database.transaction() as connection:
        found = connection.execute(due).all()
    for row in found:
        with database.transaction() as connection:
            # The job's row is locked before the reply's, as when the job ends.
            if not connection.execute(
                update(jobs).filter_by(id=row.job).values(events=jobs.c.events)
            ).rowcount:
                continue
            mine = update(replies).where(replies.c.reference == row.reference, is_due).values(remind_at=None)
            if connection.execute(mine).rowcount:
                about = {"step": row.step, "item": None if row.place == ONLY else row.place}
                about |= {"reference": row.reference, "expires_at": as_utc(row.expires_at)}
                store.announce(connection, row.job, EXPIRING, **about)

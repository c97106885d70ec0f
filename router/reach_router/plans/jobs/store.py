"""Jobs in the database. Each change is one conditional statement, so that it holds between processes.

A job may take several runs, each until it ends or parks; the column `turn` counts them. Whoever changes
it from outside raises that and sets `due`, so a run that was under way meanwhile cannot conclude it,
and another follows.
"""

import json
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from hashlib import sha256
from typing import Any, Self

from sqlalchemy import ColumnElement, Connection, Row, Select, delete, exists, insert, select, update

from reach_router.core.decision import Caller, Failure
from reach_router.core.plan import Plan
from reach_router.core.runs import JobEvent, JobState
from reach_router.plans.run.ledger import CallRecord, Slot
from reach_router.storage import keys, replies
from reach_router.storage.database import Database
from reach_router.storage.erasing import UNFINISHED
from reach_router.storage.tables import LEASE, approvals, as_utc, audit, job_calls, job_events, jobs

_MOST_AT_ONCE = 200

JobRun = tuple[str, int]  # a job, and the number of its run


@dataclass(frozen=True)
class StoredJob:
    """A job's row."""

    id: str
    caller: Caller
    plan: Plan
    plan_digest: str  # of the plan as it was submitted
    now: datetime
    secret: str
    traceparent: str | None
    hops: int
    state: JobState
    error: Failure | None
    turn: int  # the number of its run
    round: int
    due: bool
    created_at: datetime
    updated_at: datetime
    deadline: datetime | None

    @classmethod
    def from_row(cls, row: Row[Any]) -> Self:
        plain = ("id", "secret", "traceparent", "hops", "state", "turn", "round", "due")
        plan = Plan.model_validate(row.plan)
        return cls(
            caller=keys.caller_in(row),
            plan=plan,
            plan_digest=row.plan_digest or digest_of(plan),
            now=datetime.fromisoformat(row.now),
            error=row.error and Failure.model_validate(row.error),
            created_at=as_utc(row.created_at),
            updated_at=as_utc(row.updated_at),
            deadline=row.deadline and as_utc(row.deadline),
            **{name: getattr(row, name) for name in plain},
        )


def digest_of(plan: Plan) -> str:
    return sha256(json.dumps(plan.written(), sort_keys=True).encode()).hexdigest()


def erase_values(connection: Connection, job: StoredJob) -> None:
    """Of a job that is done, and so cannot be resumed: all that its calls were made from."""
    steps = [step.model_copy(update={"arguments": {}}) for step in job.plan.steps]
    bare = job.plan.model_copy(update={"steps": tuple(steps), "inputs": dict.fromkeys(job.plan.inputs)})
    change(connection, job.id, jobs.c.state == "done", plan=bare.written(), plan_digest=job.plan_digest)


def deadline_of(plan: Plan) -> datetime | None:
    return datetime.now(UTC) + timedelta(milliseconds=plan.timeout_ms) if plan.timeout_ms else None


def find(connection: Connection, job_id: str) -> StoredJob | None:
    row = connection.execute(select(jobs).where(jobs.c.id == job_id)).first()
    return StoredJob.from_row(row) if row else None


def records(connection: Connection, job_id: str) -> dict[Slot, CallRecord]:
    rows = connection.execute(
        select(job_calls.c.step, job_calls.c.place, job_calls.c.record).where(job_calls.c.job == job_id)
    )
    return {(row.step, row.place): CallRecord.model_validate(row.record) for row in rows}


def requests_of(job_id: str) -> Select[Any]:
    """The request ids of its calls, which are the references of their replies too."""
    return select(job_calls.c.request_id).where(job_calls.c.job == job_id)


def of_call(job_id: str, slot: Slot) -> ColumnElement[bool]:
    return (job_calls.c.job == job_id) & (job_calls.c.step == slot[0]) & (job_calls.c.place == slot[1])


def change(connection: Connection, job_id: str, *only_if: ColumnElement[bool], **values: Any) -> bool:
    statement = update(jobs).where(jobs.c.id == job_id, *only_if)
    return bool(connection.execute(statement.values(updated_at=datetime.now(UTC), **values)).rowcount)


def set_state(
    connection: Connection,
    job_id: str,
    state: JobState,
    *only_if: ColumnElement[bool],
    error: Failure | None = None,
    **values: Any,
) -> bool:
    changed = change(connection, job_id, *only_if, state=state, error=error and error.model_dump(), **values)
    if changed:
        announce(connection, job_id, state, code=error and error.code)
        if state not in UNFINISHED:  # the time of its references starts only now
            replies.renew_all(connection, requests_of(job_id))
    return changed


def another_run() -> dict[str, Any]:
    return {"turn": jobs.c.turn + 1, "due": True}


def wake(connection: Connection, job_id: str) -> None:
    """One that has failed or was cancelled stays so, and its run only takes note of what has come."""
    change(connection, job_id, **another_run())
    set_state(connection, job_id, "queued", jobs.c.state == "waiting")


def announce(connection: Connection, job_id: str, state: str, **about: Any) -> None:
    """The job's row gives the number, so events commit in order, and a reader that polls misses none."""
    counted = update(jobs).where(jobs.c.id == job_id).values(events=jobs.c.events + 1)
    number = connection.execute(counted.returning(jobs.c.events)).scalar_one()
    event = {"job": job_id, "number": number, "at": datetime.now(UTC), "state": state}
    connection.execute(insert(job_events), event | about)


def events(connection: Connection, job_id: str, after: int) -> list[JobEvent]:
    later = select(job_events).where(job_events.c.job == job_id, job_events.c.number > after)
    rows = connection.execute(later.order_by(job_events.c.number))
    return [
        JobEvent.model_validate(
            row._asdict() | {"at": as_utc(row.at), "expires_at": row.expires_at and as_utc(row.expires_at)}
        )
        for row in rows
    ]


def _unheld() -> ColumnElement[bool]:
    return jobs.c.holder.is_(None) | (jobs.c.held_until <= datetime.now(UTC))


def claim(database: Database, job_id: str, holder: str) -> StoredJob | None:
    """The job, if it is due and no living process has it."""
    with database.transaction() as connection:
        lease = {"holder": holder, "held_until": datetime.now(UTC) + LEASE}
        if not change(connection, job_id, jobs.c.due, _unheld(), **lease):
            return None
        set_state(connection, job_id, "running", jobs.c.state == "queued")
        return find(connection, job_id)


def due(database: Database) -> list[JobRun]:
    """Those that need a worker, the longest waiting first."""
    wanted = select(jobs.c.id, jobs.c.turn).where(jobs.c.due, _unheld()).order_by(jobs.c.updated_at)
    with database.transaction() as connection:
        return [(row.id, row.turn) for row in connection.execute(wanted.limit(_MOST_AT_ONCE))]


def renumber(database: Database, spent: JobRun) -> None:
    """For a run that ended without concluding its job, as when the database was down."""
    with database.transaction() as connection:
        change(connection, spent[0], jobs.c.turn == spent[1], jobs.c.due, _unheld(), **another_run())


def any_due(database: Database) -> bool:
    with database.transaction() as connection:
        return connection.execute(select(jobs.c.id).where(jobs.c.due).limit(1)).first() is not None


def answered() -> ColumnElement[bool]:
    """Of a call: what it waits for has come. Approvals and the audit trail know nothing of jobs."""
    call, now = job_calls.c, datetime.now(UTC)
    waits = (approvals.c.state == "pending") & (approvals.c.expires_at > now)
    open_ = exists().where(approvals.c.reference == call.request_id, waits | (approvals.c.state == "running"))
    about = (audit.c.request_id == call.request_id) | (audit.c.reference == call.request_id)
    resolved = exists().where(about, audit.c.resolved_by.is_not(None))
    return call.awaits.in_(("approval", "callback", "outcome")) & (
        call.delivery.is_not(None)
        | ((call.awaits == "approval") & ~open_)
        | ((call.awaits == "outcome") & resolved)
    )


def wake_parked(database: Database, job_id: str | None = None) -> None:
    """Those whose answer has come, or whose deadline has passed."""
    calls = select(job_calls.c.job).join(jobs, jobs.c.id == job_calls.c.job).where(answered())
    late = select(jobs.c.id).where(jobs.c.state == "waiting", jobs.c.deadline <= datetime.now(UTC))
    which = [~jobs.c.due, *([jobs.c.id == job_id] if job_id else [])]
    with database.transaction() as connection:
        ripe = {one for query in (calls, late) for one in connection.execute(query.where(*which)).scalars()}
        for one in sorted(ripe):
            wake(connection, one)


def prune(database: Database, before: datetime) -> None:
    """A job with a write in doubt stays until a person has looked at it."""
    in_doubt = exists().where(job_calls.c.job == jobs.c.id, job_calls.c.awaits == "outcome")
    over = ~jobs.c.due & jobs.c.state.not_in(UNFINISHED) & (jobs.c.updated_at < before) & ~in_doubt
    with database.transaction() as connection:
        for job_id in connection.execute(delete(jobs).where(over).returning(jobs.c.id)).scalars().all():
            for table in (job_calls, job_events):
                connection.execute(delete(table).where(table.c.job == job_id))

"""`router.jobs`: submitting jobs, watching them and stepping in."""

import json
import secrets
from collections.abc import Callable, Mapping
from datetime import UTC, datetime
from hashlib import sha256
from time import monotonic, sleep
from typing import Any, get_args

from pydantic_core import PydanticSerializationError, to_json
from sqlalchemy import ColumnElement, Connection, func, select, update

from reach_router.core.decision import ADMIN, Caller, Failure, Result, new_request_id
from reach_router.core.errors import QUOTED_NAME, QUOTED_TEXT, InputError, suggestion
from reach_router.core.plan import Fault, Plan
from reach_router.core.runs import Job, JobError, JobEvent, JobState
from reach_router.execution.audit.record import IS_UNKNOWN
from reach_router.execution.audit.resolution import resolve
from reach_router.execution.audit.writing import AuditEntry
from reach_router.execution.envelope import Envelope
from reach_router.execution.references import is_reference
from reach_router.plans.check.node import StepNode
from reach_router.plans.check.references import literal
from reach_router.plans.jobs import held_references, store
from reach_router.plans.jobs.outcomes import ReportedOutcome
from reach_router.plans.jobs.runner import JobRunner
from reach_router.plans.jobs.showing import shown, summary
from reach_router.plans.jobs.store import StoredJob
from reach_router.plans.jobs.stored_ledger import token_digest
from reach_router.plans.jobs.worker import Worker
from reach_router.plans.run.ledger import ONLY, STEP
from reach_router.plans.run.running import checked, listed
from reach_router.storage import keys
from reach_router.storage.database import Database, insert_if_absent
from reach_router.storage.erasing import UNFINISHED
from reach_router.storage.tables import audit, job_calls, jobs

_FIRST_POLL_SECONDS = 0.02
_POLL_SHARE = 1 / 20  # of the time waited so far, so that a long job is asked about less often
_MOST_LISTED = 1_000
_MOST_ITEMS_NAMED = 50  # in a message
_LONGEST_TRACEPARENT = 200  # a valid one has 55 characters, and later versions may add to it

Events = list[JobEvent]

_DEFAULT_CALLER = Caller(roles=[ADMIN])
_LONGEST_POLL_SECONDS = 0.25
_LONGEST_MESSAGE = 1_000


class Jobs:
    """Submits, watches and steers jobs. One exists only for its agent, and for its tenant's admins."""

    def __init__(self, runner: JobRunner, worker: Worker, named: Callable[[Any, Caller], Any]) -> None:
        self._runner = runner
        self._named = named
        self._worker = worker

    def submit(
        self,
        plan: Any,
        inputs: Mapping[str, Any] | None = None,
        *,
        now: datetime | None = None,
        caller: Caller | None = None,
        idempotency_key: str | None = None,
        traceparent: str | None = None,
        hops: int = 0,
    ) -> Job:
        """Checks a plan, or one call as `{"tool": …, "arguments": …}`, stores it and returns at once."""
        caller, key = caller or _DEFAULT_CALLER, Envelope(idempotency_key, traceparent, hops).idempotency_key
        executor, moment = self._runner.executor(), self._runner.clock_at(now).now
        entry = AuditEntry(self._database, "submit", caller)
        written = _as_plan(self._named(plan, caller))
        sound, faults = checked(written, inputs, executor, caller, self._runner.clock_at(moment))
        if sound and not faults and not (executor.settings.jobs.callback_url or self._runner.url):
            faults = _needing_an_address(sound)
        if sound is None or faults:
            code = "forbidden" if any(fault.code == "forbidden" for fault in faults) else "invalid_arguments"
            entry.finish(Result(request_id=entry.request_id, ok=False, error=Failure(code=code, message="")))
            raise JobError("invalid_plan", listed(faults), faults)
        owned = json.dumps([caller.tenant, caller.agent, key]).encode()
        row: dict[str, Any] = keys.columns_of(caller) | {
            "id": sha256(owned).hexdigest()[:32] if key else new_request_id(),
            "plan": sound.written(),
            "now": (now or moment.replace(tzinfo=None)).isoformat(),
            "traceparent": traceparent
            and traceparent[:_LONGEST_TRACEPARENT].encode(errors="replace").decode(),
            "hops": hops,
            "deadline": store.deadline_of(sound),
        }
        with self._database.transaction(durable=True) as connection:
            self._insert(connection, row, sound, caller)
        entry.note(plan=row["id"])
        entry.finish(Result(request_id=entry.request_id, ok=True))
        return self.get(row["id"], caller=caller)

    def get(self, job_id: str, *, caller: Caller | None = None) -> Job:
        """Like every method that names a job, it has this process work on it, if it is not over."""
        caller = caller or _DEFAULT_CALLER
        self._look_at(job_id, caller)
        with self._database.transaction() as connection:
            job, records = self._own(connection, job_id, caller), store.records(connection, job_id)
            records = held_references.with_expiries(connection, job_id, records)
        return shown(job, records, self._runner.executor(), caller)

    def wait(self, job_id: str, *, timeout: float | None = None, caller: Caller | None = None) -> Job:
        """Until the job has ended or parked, or for `timeout` seconds: see its `settled`."""
        caller, began = caller or _DEFAULT_CALLER, monotonic()
        due = self._look_at(job_id, caller).due
        while due and (timeout is None or monotonic() - began < timeout):
            if self._worker.autostart and not self._worker.is_started:  # another thread has closed the router
                break
            self._worker.raise_if_broken()
            sleep(min(_FIRST_POLL_SECONDS + (monotonic() - began) * _POLL_SHARE, _LONGEST_POLL_SECONDS))
            with self._database.transaction() as connection:
                due = bool(connection.execute(select(jobs.c.due).where(jobs.c.id == job_id)).scalar())
        return self.get(job_id, caller=caller)

    def events(self, job_id: str, *, after: int = 0, caller: Caller | None = None) -> Events:
        """Those with a `number` above `after`, in order. It does not wait for more."""
        if not isinstance(after, int) or not 0 <= after < 2**31:
            raise InputError(f"after must be an event's number, not {after!r}")
        if self._look_at(job_id, caller or _DEFAULT_CALLER).due:
            self._worker.raise_if_broken()  # or a stream of them would never end
        held_references.remind(self._database, job_id)  # no worker may be running
        with self._database.transaction() as connection:
            return store.events(connection, job_id, after)

    def list(self, *, state: str | None = None, limit: int = 50, caller: Caller | None = None) -> list[Job]:
        """The newest first, without their steps."""
        if state is not None and state not in get_args(JobState):
            raise InputError(f"a job's state is one of {', '.join(get_args(JobState))}, not {state!r}")
        if not isinstance(limit, int) or not 1 <= limit <= _MOST_LISTED:
            raise InputError(f"limit must be a whole number from 1 to {_MOST_LISTED:,}, not {limit!r}")
        wanted = select(jobs).where(_visible_to(caller or _DEFAULT_CALLER)).order_by(jobs.c.created_at.desc())
        store.wake_parked(self._database)
        with self._database.transaction() as connection:
            rows = connection.execute(
                (wanted.where(jobs.c.state == state) if state else wanted).limit(limit)
            ).all()
        return [summary(StoredJob.from_row(row)) for row in rows]

    def cancel(self, job_id: str, *, caller: Caller | None = None) -> Job:
        """No further call starts. Those under way end, and nothing is undone."""
        caller, open_ = caller or _DEFAULT_CALLER, jobs.c.state.in_(UNFINISHED)
        with self._database.transaction(durable=True) as connection:
            job = self._own(connection, job_id, caller)
            changed = store.set_state(connection, job_id, "cancelled", open_, **store.another_run())
        if not changed and job.state != "cancelled":
            raise JobError("conflict", "the job has already ended")
        return self._after("cancel", job_id, caller)

    def resume(self, job_id: str, *, caller: Caller | None = None) -> Job:
        """Makes the failed and cancelled calls anew, under a new deadline. What is done stays done."""
        caller = caller or _DEFAULT_CALLER
        self._look_at(job_id, caller)
        with self._database.transaction(durable=True) as connection:
            job, records = self._own(connection, job_id, caller), store.records(connection, job_id).values()
            if job.state == "done":
                raise JobError("conflict", "the job is done")
            if job.state == "waiting" and not any(record.state == "failed" for record in records):
                needs = " and ".join(sorted({_NEEDS[record.awaits] for record in records if record.awaits}))
                raise JobError("conflict", f"no step has failed: the job waits for {needs}")
            again: dict[str, Any] = store.another_run() | {
                "round": job.round + 1,
                "deadline": store.deadline_of(job.plan),
            }
            if caller.agent == job.caller.agent and keys.has_ended(connection, job.caller):
                again |= keys.columns_of(caller) | {"conversation": job.caller.conversation}
            stopped = jobs.c.state.in_(("failed", "cancelled", "waiting")) & (jobs.c.round == job.round)
            store.set_state(connection, job_id, "queued", stopped, **again)
        return self._after("resume", job_id, caller)

    def resolve(
        self,
        job_id: str,
        step: str,
        *,
        applied: bool,
        item: int | None = None,
        data: Any = None,
        note: str = "",
        caller: Caller | None = None,
    ) -> Job:
        """An admin records whether a call in doubt took effect. If not, it is made again."""
        caller = caller or _DEFAULT_CALLER
        job = self.get(job_id, caller=caller)
        if ADMIN not in caller.roles:
            raise JobError("forbidden", "only an admin may record an outcome")
        if not isinstance(applied, bool) or (data is not None and not applied):
            raise InputError("applied must be True or False, and only a call that was applied has data")
        if not isinstance(note, str) or len(note) > _LONGEST_MESSAGE:
            raise InputError(f"the note must be text of up to {_LONGEST_MESSAGE:,} characters")
        if not isinstance(step, str) or step not in job.steps:
            name = str(step)[:QUOTED_NAME]
            raise InputError(f"the job has no step {name!r}{suggestion(name, job.steps)}")
        open_ = [w for w in job.waits if w.step == step and w.awaits != "approval" and item in (None, w.item)]
        if not open_:
            raise JobError("conflict", f"{step} has no such call that waits for its outcome")
        if len(open_) > 1:
            items = ", ".join(str(wait.item) for wait in open_[:_MOST_ITEMS_NAMED])
            raise InputError(f"name the item: {items} of {step} wait")
        [wait], said = open_, f"{caller.agent} found that the call took effect"
        delivery = ReportedOutcome(
            says="applied" if applied else "not_applied", data=self._plain(data), message=said
        )
        call = store.of_call(job_id, (step, ONLY if wait.item is None else wait.item))
        about = (audit.c.request_id == wait.request_id) | (audit.c.reference == wait.request_id)
        with self._database.transaction(durable=True) as connection:
            in_doubt = connection.execute(select(audit.c.id).where(about, IS_UNKNOWN)).first()
            same = (job_calls.c.request_id == wait.request_id) & job_calls.c.awaits.is_not(None)
            # A bare finding is read from the audit trail, which leaves room for a callback that is to come.
            if (data is not None or not in_doubt) and not _deliver(connection, job_id, call & same, delivery):
                raise JobError("conflict", "the call's outcome has already been recorded")
        if in_doubt:
            resolve(self._database, str(wait.request_id), applied, note, caller)
        finding = ": ".join(filter(None, ["applied" if applied else "not applied", note]))
        return self._after(
            "outcome", job_id, caller, step=step, message=finding.encode(errors="replace").decode()
        )

    def callback(self, token: str, data: Any = None, *, error: str | None = None) -> None:
        """A downstream reports how a call ended. The token is its warrant, and its first word counts."""
        if error is not None and (not isinstance(error, str) or data is not None):
            raise InputError("a callback brings either data, or an error as text")
        said = error and error[:_LONGEST_MESSAGE].encode(errors="replace").decode()
        delivery = ReportedOutcome(
            says="done" if error is None else "failed", data=self._plain(data), message=said
        )
        call = (job_calls.c.token == token_digest(str(token))) & (job_calls.c.place != STEP)
        with self._database.transaction(durable=True) as connection:
            row = connection.execute(select(job_calls.c.job, job_calls.c.record).where(call)).first()
            if row is None:
                raise JobError("unknown_job", "no call waits for this callback")
            if row.record.get("awaits") == "approval":
                raise JobError("conflict", "the call has not been approved yet")
            if row.record.get("state") in ("running", "waiting", "outcome_unknown"):
                _deliver(connection, row.job, call, delivery)
        self._start()

    def start(self, *, url: str | None = None) -> None:
        """Work on the project's jobs until `close`. `url` is where this process takes callbacks."""
        self._runner.url = url or self._runner.url
        self._worker.start()

    def close(self) -> None:
        """Waits for the calls under way. Their jobs go on with the next worker."""
        self._worker.close()

    @property
    def _database(self) -> Database:
        return self._runner.executor().database

    def _start(self) -> None:
        if self._worker.autostart:
            self._worker.start()

    def _look_at(self, job_id: str, caller: Caller) -> StoredJob:
        if is_reference(job_id):
            store.wake_parked(self._database, job_id)
        with self._database.transaction() as connection:
            job = self._own(connection, job_id, caller)
        if job.due or job.state == "waiting":
            self._start()
        return job

    def _own(self, connection: Connection, job_id: str, caller: Caller) -> StoredJob:
        mine = select(jobs).where(jobs.c.id == job_id, _visible_to(caller))
        row = connection.execute(mine).first() if is_reference(job_id) else None
        if row is None:
            raise JobError("unknown_job", "the caller has no such job")
        return StoredJob.from_row(row)

    def _after(self, action: str, job_id: str, caller: Caller, **columns: Any) -> Job:
        entry = AuditEntry(self._database, action, caller)
        entry.note(plan=job_id, **columns)
        entry.finish(Result(request_id=entry.request_id, ok=True))
        if action == "cancel":  # such a run makes no call, and so needs no worker
            self._runner.take(job_id)
        return self.get(job_id, caller=caller)

    def _insert(self, connection: Connection, row: dict[str, Any], plan: Plan, caller: Caller) -> None:
        now, most = datetime.now(UTC), self._runner.executor().settings.jobs.max_per_agent
        fresh = {"secret": secrets.token_hex(32), "state": "queued", "due": True, "created_at": now}
        fresh |= {"updated_at": now, "turn": 0, "round": 0, "events": 0}
        if not insert_if_absent(connection, jobs, row | fresh):
            first = store.find(connection, row["id"])
            if first is None or first.plan_digest != store.digest_of(plan):
                raise JobError("conflict", "the idempotency key was used for another job")
            return
        own = (jobs.c.tenant == caller.tenant) & (jobs.c.agent == caller.agent)
        if (
            connection.execute(select(func.count()).where(own, jobs.c.state.in_(UNFINISHED))).scalar_one()
            > most
        ):
            limit = f"{most:,} (jobs.max_per_agent)"
            raise JobError("overloaded", f"the agent's unfinished jobs are at the limit of {limit}")
        store.announce(connection, row["id"], "queued")

    def _plain(self, data: Any) -> Any:
        most = self._runner.executor().settings.limits.response_bytes
        try:
            encoded = to_json(data, inf_nan_mode="null")
        except (PydanticSerializationError, ValueError, RecursionError) as error:
            raise InputError(f"the data is not JSON values: {str(error)[:QUOTED_TEXT]}") from None
        if len(encoded) > most:
            raise InputError(f"the data is larger than the limit of {most:,} bytes (limits.response_bytes)")
        return json.loads(encoded)


_NEEDS = {"approval": "an approval", "callback": "a callback", "outcome": "a person to record an outcome"}


def _visible_to(caller: Caller) -> ColumnElement[bool]:
    in_tenant = jobs.c.tenant == caller.tenant
    return in_tenant if ADMIN in caller.roles else in_tenant & (jobs.c.agent == caller.agent)


def _as_plan(written: Any) -> Any:
    """The arguments of a bare call are values, as in `call`, and hold no references."""
    if not (isinstance(written, Mapping) and "tool" in written and written.keys() <= {"tool", "arguments"}):
        return written
    try:
        return [{"id": "call", "tool": written["tool"], "arguments": literal(written.get("arguments"))}]
    except RecursionError:
        return written  # which the check refuses


def _needing_an_address(plan: Plan) -> list[Fault]:
    message = "`callback.url` needs a running server, or the setting jobs.callback_url"
    return [
        Fault(code="unknown_reference", message=message, step=step.id)
        for step in plan.steps
        if any(
            path[:2] == ("callback", "url") for one in StepNode(step, plan).expressions for path in one.paths
        )
    ]


def _deliver(
    connection: Connection, job_id: str, call: ColumnElement[bool], delivery: ReportedOutcome
) -> bool:
    store.wake(connection, job_id)  # first, as a worker too locks the job's row before the call's
    first = update(job_calls).where(call, job_calls.c.delivery.is_(None))
    return bool(connection.execute(first.values(delivery=delivery.model_dump())).rowcount)

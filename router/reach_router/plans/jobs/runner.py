"""One run of a job: from where it stood, until it ends or parks."""

import logging
from collections.abc import Callable
from dataclasses import dataclass, field
from datetime import datetime
from threading import Event
from uuid import uuid4

from reach_router.core.decision import Failure
from reach_router.core.errors import StorageError
from reach_router.core.runs import JobState
from reach_router.execution.envelope import Envelope
from reach_router.execution.executor import Executor
from reach_router.language.clock import Clock
from reach_router.plans.jobs import store
from reach_router.plans.jobs.outcomes import Outcomes
from reach_router.plans.jobs.store import StoredJob
from reach_router.plans.jobs.stored_ledger import StoredLedger, Superseded
from reach_router.plans.run.calls import Calls
from reach_router.plans.run.ledger import TIMED_OUT
from reach_router.plans.run.report import gravest_error, step_results
from reach_router.plans.run.scheduler import Scheduler
from reach_router.storage.tables import jobs

_DONE: tuple[JobState, None] = "done", None

logger = logging.getLogger("reach_router")


@dataclass
class JobRunner:
    """Claims a job, runs it until it ends or parks, and records which."""

    executor: Callable[[], Executor]
    clock_at: Callable[[datetime | None], Clock]
    url: str | None = None  # of this process's server
    closing: Event = field(default_factory=Event)

    def take(self, job_id: str) -> None:
        """Does nothing unless the job is due and nobody has it."""
        database, holder = self.executor().database, uuid4().hex
        job = store.claim(database, job_id, holder)
        if job is None:
            return
        ending: tuple[JobState, Failure | None] | None
        try:
            ending = _DONE if job.state == "done" else self._run(job, holder)
        except Superseded:
            return
        except StorageError:
            raise  # the lease lapses, and the run is taken again
        except Exception as error:
            logger.exception("job %s has failed", job.id)
            ending = "failed", Failure(code="protocol", message=f"the job raised {type(error).__name__}")
        mine, unchanged = jobs.c.holder == holder, jobs.c.turn == job.turn
        with database.transaction() as connection:
            if ending is None:
                store.change(connection, job.id, mine, **store.another_run())
                store.set_state(connection, job.id, "queued", mine, jobs.c.state == "running")
            else:
                state, failure = ending
                store.set_state(
                    connection, job.id, state, mine, unchanged, jobs.c.state != state, error=failure
                )
                store.change(
                    connection, job.id, mine, unchanged, due=False, error=failure and failure.model_dump()
                )
                if state == "done":
                    store.erase_values(connection, job)
            store.change(connection, job.id, mine, holder=None, held_until=None)

    def _run(self, job: StoredJob, holder: str) -> tuple[JobState, Failure | None] | None:
        """How the run ends, or `None` if it was only broken off."""
        executor = self.executor()
        url = executor.settings.jobs.callback_url or self.url
        ledger = StoredLedger(executor.database, job, holder, url, self.closing.is_set)
        envelope = Envelope(traceparent=job.traceparent, hops=job.hops)
        calls = Calls(job.plan, ledger, self.executor, job.caller, self.clock_at(job.now), envelope)
        outcomes = Outcomes(calls)
        with ledger.held():
            outcomes.recover()
            Scheduler(calls, outcomes.settle).run()
        halted, steps = ledger.halted, step_results(job.plan, ledger.records)
        if halted == "paused":
            return None
        error = gravest_error(steps)
        parked = any(record.awaits for record in ledger.records.values())
        if job.state == "cancelled" or halted == "cancelled":
            return "cancelled", error if error and error.code == "outcome_unknown" else None
        if not parked:
            return ("failed", error) if error else ("done", None)
        if halted == "timeout":
            return "failed", error if error and error.code == "outcome_unknown" else TIMED_OUT
        return "waiting", error

"""The thread that looks for jobs and approved calls which can go on, whichever process they came from."""

import atexit
import concurrent.futures.thread  # noqa: F401  (its exit hook must be older than `_at_exit`'s)
import logging
import threading
from collections.abc import Callable
from datetime import UTC, datetime, timedelta
from functools import partial
from threading import Condition, Event, Lock, Thread
from time import monotonic, sleep
from weakref import WeakSet

from reach_router.core.errors import StorageError
from reach_router.execution.approved import Approved
from reach_router.plans.jobs import held_references, store
from reach_router.plans.jobs.engines import Engine, open_engine
from reach_router.plans.jobs.publishing import EventPublisher
from reach_router.plans.jobs.runner import JobRunner
from reach_router.storage import approvals

_SWEEP_SECONDS = 0.25
_PRUNE_SECONDS = 3_600
_TIDY_SECONDS = 60
_REMIND_SECONDS = 2
_PATIENCE_SECONDS = 10

logger = logging.getLogger("reach_router")


class Worker:
    """Looks for jobs that can go on, and hands them to the engine."""

    def __init__(self, runner: JobRunner) -> None:
        self.autostart = True  # on touching an unfinished job; false for a command that exits at once
        self._fault: str | None = None  # why the last sweep failed
        self._failing_since = 0.0
        self._runner = runner
        self._publisher = EventPublisher(runner.executor)
        self._starting = Lock()
        self._thread: Thread | None = None
        self._engine: Engine | None = None
        self._nudged = Event()
        self._working = Condition()
        self._under_way = 0
        self._pruned = self._tidied = self._reminded = float("-inf")
        self._recovery: Thread | None = None  # of approved calls, whose tools must not hold the sweep up

    @property
    def is_started(self) -> bool:
        return self._thread is not None

    def start(self) -> None:
        """Or, if it runs already, have it look now."""
        with self._starting:
            if self._thread is None or not self._thread.is_alive():
                self._thread = Thread(target=self._serve, name="reach-jobs", daemon=True)
                self._thread.start()
                _STARTED.add(self)
        self._nudged.set()

    def close(self) -> None:
        """Waits for the calls under way, and leaves the rest of their jobs to the next worker."""
        with self._starting:
            if self._thread is None:
                return
            self._runner.closing.set()
            self._nudged.set()
            self._thread.join()
            with self._working:
                self._working.wait_for(lambda: not self._under_way)
            self._publisher.close()
            if self._engine:
                self._engine.close()
            self._thread = self._engine = None
            self._runner.closing.clear()

    def has_unclaimed_jobs(self) -> bool:
        """Whether a job could go on, and no process has taken it."""
        return bool(store.due(self._runner.executor().database))

    def wait_until_idle(self) -> None:
        """Until no job can go on, in this process or another."""
        database = self._runner.executor().database
        while True:
            store.wake_parked(database)
            if not store.any_due(database):
                return
            self.raise_if_broken()
            sleep(_SWEEP_SECONDS)

    def raise_if_broken(self) -> None:
        """So that nobody waits for ever."""
        if (fault := self._fault) and monotonic() - self._failing_since > _PATIENCE_SECONDS:
            raise StorageError(fault)

    def _serve(self) -> None:
        while not self._runner.closing.is_set():
            self._nudged.clear()
            try:
                self._sweep()
                self._fault = None
            except Exception as error:
                fault = f"jobs cannot be run: {getattr(error, 'orig', None) or error}"
                if fault != self._fault:
                    logger.error("%s", fault)
                if self._fault is None:
                    self._failing_since = monotonic()
                self._fault = fault
            self._nudged.wait(_SWEEP_SECONDS)

    def _sweep(self) -> None:
        executor = self._runner.executor()
        database, settings = executor.database, executor.settings.jobs
        if monotonic() - self._tidied > _TIDY_SECONDS:
            self._tidied = monotonic()
            database.erase_expired()
        if not (self._recovery and self._recovery.is_alive()) and approvals.interrupted(database):
            self._recovery = Thread(target=self._work, args=(Approved(executor).recover,), daemon=True)
            self._recovery.start()
        self._publisher.catch_up()
        if monotonic() - self._reminded > _REMIND_SECONDS:
            self._reminded = monotonic()
            held_references.remind(database)
        store.wake_parked(database)
        if due := store.due(database):
            # Opened only now, since DBOS takes a second to import and launch.
            if self._engine is None:
                self._engine, self._pruned = (
                    open_engine(database.url, settings.workers, self._take),
                    float("-inf"),
                )
            for spent in self._engine.offer(due):
                store.renumber(database, spent)
        if monotonic() - self._pruned > _PRUNE_SECONDS:
            self._pruned, before = monotonic(), datetime.now(UTC) - timedelta(days=settings.keep_days)
            store.prune(database, before)
            if self._engine:
                self._engine.prune(before)

    def _take(self, job_id: str) -> None:
        self._work(partial(self._runner.take, job_id), f"job {job_id}")

    def _work(self, work: Callable[[], None], what: str = "an approved call") -> None:
        with self._working:
            if self._runner.closing.is_set():
                return
            self._under_way += 1
        try:
            work()
        except StorageError as error:
            logger.error("%s was broken off: %s", what, error)
        finally:
            self._nudged.set()
            with self._working:
                self._under_way -= 1
                self._working.notify_all()


_STARTED: WeakSet[Worker] = WeakSet()


def _at_exit() -> None:
    for worker in list(_STARTED):
        worker.close()


# By the time of `atexit`, thread pools take no more work, and a write under way could not be recorded.
getattr(threading, "_register_atexit", atexit.register)(_at_exit)

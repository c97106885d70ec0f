"""What gives a job's runs a thread: DBOS's durable queue or, where that cannot be had, a plain pool."""

import logging
import time
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import nullcontext
from datetime import datetime
from functools import cache
from pathlib import Path
from threading import Lock
from typing import Any, Protocol
from uuid import uuid4

from filelock import FileLock
from sqlalchemy import URL

from reach_router.catalog.state import private_database
from reach_router.plans.jobs.store import JobRun
from reach_router.storage.tables import LEASE

_POLL_SECONDS = 0.1  # how soon a job that another process queued is seen
_MOST_PRUNED = 10_000  # at a time
_QUEUE = "reach-jobs"
_QUEUE_FILE = "jobs.db"
# DBOS would leave the queued work of other code alone. The workflow is one call, whatever Reach's version.
_VERSION = "1"
_IN_USE = Lock()
_take: Callable[[str], None]


class Engine(Protocol):
    """Gives the runs of jobs a thread."""

    def offer(self, runs: list[JobRun]) -> list[JobRun]:
        """See that each is taken, however often it is offered. Returns those that are spent."""

    def prune(self, before: datetime) -> None: ...

    def close(self) -> None: ...


def open_engine(url: URL | None, workers: int, take: Callable[[str], None]) -> Engine:
    """DBOS has one instance a process. In memory there is nothing to recover, and no file may be written."""
    if url is not None and _IN_USE.acquire(blocking=False):
        try:
            from dbos import _dbos

            if _dbos._dbos_global_instance is None:  # else the application has its own
                return DbosEngine(url, workers, take)
        except BaseException:
            _IN_USE.release()
            raise
        _IN_USE.release()
    return ThreadEngine(workers, take)


class _Forwarding(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        logging.getLogger("reach_router").handle(record)


def _log_dbos_as_reach() -> None:
    """Its own handler keeps the stderr of its first launch, and fails every later one if that is closed."""
    logger = logging.getLogger("dbos")
    if not logger.handlers:
        logger.addHandler(_Forwarding())
        logger.propagate = False


class DbosEngine:
    """Runs jobs from DBOS's durable queue."""

    def __init__(self, url: URL, workers: int, take: Callable[[str], None]) -> None:
        from dbos import DBOS, DBOSConfig

        global _take
        _take = take
        _log_dbos_as_reach()
        self._workflow = _workflow()
        file = Path(str(url.database)).with_name(_QUEUE_FILE) if url.get_backend_name() == "sqlite" else None
        config = DBOSConfig(
            name="reach",
            system_database_url=f"sqlite:///{file}" if file else url.render_as_string(hide_password=False),
            application_version=_VERSION,
            # At launch DBOS reruns all that is under way in its name, even in a process that is alive.
            executor_id=uuid4().hex,
            log_level="ERROR",
            enable_otlp=False,
        )
        try:
            if file:
                private_database(file)
            with FileLock(f"{file}.lock", mode=0o600) if file else nullcontext():
                DBOS(config=config)
                DBOS.launch()
                self._queue = DBOS.register_queue(
                    _QUEUE, worker_concurrency=workers, polling_interval_sec=_POLL_SECONDS
                )
        except BaseException:
            DBOS.destroy()
            raise

    def offer(self, runs: list[JobRun]) -> list[JobRun]:
        from dbos import DBOS, SetWorkflowID

        wanted, spent = {f"{job}-{number}": (job, number) for job, number in runs}, []
        found = DBOS.list_workflows(workflow_ids=list(wanted), load_input=False, load_output=False)
        for workflow in found:
            run = wanted.pop(workflow.workflow_id)
            stale = time.time() - (workflow.updated_at or 0) / 1000 > LEASE.total_seconds()
            if workflow.status == "PENDING" and stale:  # its process has died
                DBOS.resume_workflow(workflow.workflow_id, queue_name=_QUEUE)
            elif workflow.status not in ("PENDING", "ENQUEUED"):
                spent.append(run)
        for name, (job, _) in wanted.items():
            with SetWorkflowID(name):
                self._queue.enqueue(self._workflow, job)
        DBOS.wake_queue(_QUEUE)
        return spent

    def prune(self, before: datetime) -> None:
        from dbos import DBOS

        old = DBOS.list_workflows(
            name="reach.job",
            end_time=before.isoformat(),
            limit=_MOST_PRUNED,
            load_input=False,
            load_output=False,
        )
        if old:
            DBOS.delete_workflows([workflow.workflow_id for workflow in old])

    def close(self) -> None:
        from dbos import DBOS

        try:
            DBOS.destroy()
        finally:
            _IN_USE.release()


@cache
def _workflow() -> Any:
    from dbos import DBOS

    # Calls are not DBOS steps: it would run an interrupted one again, and they start in no fixed order.
    @DBOS.workflow(name="reach.job")
    def job(job_id: str) -> None:
        _take(job_id)

    return job


class ThreadEngine:
    """Runs jobs on a plain pool: in memory, or where the process's DBOS is taken."""

    def __init__(self, workers: int, take: Callable[[str], None]) -> None:
        self._threads = ThreadPoolExecutor(workers, "reach-job")
        self._take = take
        self._offered: dict[str, Future[None]] = {}

    def offer(self, runs: list[JobRun]) -> list[JobRun]:
        self._offered = {job: future for job, future in self._offered.items() if not future.done()}
        for job, _ in runs:
            if job not in self._offered:
                self._offered[job] = self._threads.submit(self._take, job)
        return []

    def prune(self, before: datetime) -> None:
        """It stores nothing."""

    def close(self) -> None:
        self._threads.shutdown(cancel_futures=True)

"""Publishing the events of jobs to the Kafka topic of `jobs.kafka`: each job's in order, and none twice.

A job's `published` is the last event that a process has taken to send, and `publishing_until` keeps other
processes from the next one meanwhile. An event is given back only if it provably did not leave.
"""

import logging
from collections.abc import Callable
from datetime import UTC, datetime, timedelta
from threading import Thread
from time import monotonic
from typing import Any

from sqlalchemy import ColumnElement, Row, select, update

from reach_router.catalog.tool import Tool
from reach_router.core.connection_settings import JobEventTopic
from reach_router.core.decision import Caller, Result
from reach_router.core.errors import StorageError
from reach_router.execution.audit.writing import AuditEntry
from reach_router.execution.dispatcher import AdmittedCall
from reach_router.execution.executor import Executor
from reach_router.execution.failure import CallFailed
from reach_router.plans.jobs import store
from reach_router.storage.tables import LEASE, jobs

_NAME = "jobs.kafka"  # of the tool and the agent, in the audit trail
_JOBS_AT_ONCE = 100
_FIRST_PAUSE_SECONDS, _LONGEST_PAUSE_SECONDS = 1.0, 30.0
_CLOSING_SECONDS = 10

logger = logging.getLogger("reach_router")


class EventPublisher:
    """Sends on a thread of its own, so that a slow or absent cluster holds up no job."""

    def __init__(self, executor: Callable[[], Executor]) -> None:
        self._executor = executor
        self._thread: Thread | None = None
        self._pause = self._paused_until = 0.0
        self._stop_at = float("inf")

    def catch_up(self) -> None:
        """Returns at once."""
        is_busy = self._thread and self._thread.is_alive()
        if self._executor().settings.jobs.kafka and not is_busy and monotonic() >= self._paused_until:
            self._thread = Thread(target=self._publish_all, name="reach-events", daemon=True)
            self._thread.start()

    def close(self) -> None:
        """Sends the last events too, unless the cluster is failing. The rest are left to the next worker."""
        self._stop_at = monotonic() + _CLOSING_SECONDS
        if self._thread:
            self._thread.join()
        if not self._pause:
            self._publish_all()
        self._stop_at = float("inf")

    def _publish_all(self) -> None:
        try:
            while monotonic() < self._stop_at and self._publish_some():
                self._pause = 0
            self._pause = 0
        except (CallFailed, StorageError) as error:
            logger.warning("the events of jobs cannot be published (jobs.kafka), and wait: %s", error)
            self._pause = min(2 * self._pause or _FIRST_PAUSE_SECONDS, _LONGEST_PAUSE_SECONDS)
            self._paused_until = monotonic() + self._pause

    def _publish_some(self) -> bool:
        executor = self._executor()
        if (topic := executor.settings.jobs.kafka) is None:
            return False
        behind = select(jobs.c.id, jobs.c.agent, jobs.c.tenant, jobs.c.published).where(
            jobs.c.published < jobs.c.events, _is_free()
        )
        with executor.database.transaction() as connection:
            found = connection.execute(behind.order_by(jobs.c.created_at).limit(_JOBS_AT_ONCE)).all()
        tool, sent = _tool(topic), False
        for job in found:
            with executor.database.transaction() as connection:
                events = store.events(connection, job.id, job.published)
            for event in events:
                if monotonic() >= self._stop_at or not _publish(
                    executor, tool, job, event.model_dump(mode="json")
                ):
                    break
                sent = True
        return sent


def _tool(topic: JobEventTopic) -> Tool:
    """Not of the catalogue, so that no caller can publish a false event."""
    execution = {"type": "kafka", "key": "{job}"} | topic.model_dump(exclude_none=True)
    return Tool.model_validate({"tool": _NAME, "description": "Publish an event", "execution": execution})


def _is_free() -> ColumnElement[bool]:
    return jobs.c.publishing_until.is_(None) | (jobs.c.publishing_until <= datetime.now(UTC))


def _publish(executor: Executor, tool: Tool, job: Row[Any, Any, Any, Any], event: dict[str, Any]) -> bool:
    """False if another process has taken the event."""
    database, number, this_job = executor.database, event["number"], update(jobs).where(jobs.c.id == job.id)
    longest = timedelta(milliseconds=executor.settings.execution.request_timeout_ms) + LEASE
    take = this_job.where(jobs.c.published == number - 1, _is_free())
    with database.transaction(durable=True) as connection:
        taking = take.values(published=number, publishing_until=datetime.now(UTC) + longest)
        if not connection.execute(taking).rowcount:
            return False
    message = {"job": job.id, "agent": job.agent, "tenant": job.tenant} | event
    entry, published = AuditEntry(database, "call", Caller(_NAME, job.tenant)), number
    entry.note_call(tool.id, tool, message)
    try:
        call = AdmittedCall(tool, message, entry.caller, before_sending=entry.begin_write)
        position = executor.dispatcher.send(call, executor.settings)
        entry.finish(Result(request_id=entry.request_id, ok=True, data=position))
    except CallFailed as failure:
        if failure.code != "outcome_unknown":
            published = number - 1
        entry.fail(failure)
        raise
    except StorageError:  # of the record that is made before sending
        published = number - 1
        raise
    finally:
        with database.transaction() as connection:
            mine = this_job.where(jobs.c.published == number)
            connection.execute(mine.values(published=published, publishing_until=None))
    return True

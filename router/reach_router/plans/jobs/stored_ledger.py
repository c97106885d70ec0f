"""A job's ledger: each change is in the database before the run goes on from it."""

import hmac
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from datetime import UTC, datetime
from hashlib import sha256
from threading import Event, Thread
from typing import Any

from sqlalchemy import Connection, insert, select, update

from reach_router.core.errors import StorageError
from reach_router.plans.jobs import store
from reach_router.plans.jobs.store import StoredJob
from reach_router.plans.run.ledger import ONLY, STEP, CallRecord, Ledger, Slot
from reach_router.storage.database import Database
from reach_router.storage.tables import LEASE, job_calls, jobs

CALLBACK_PATH = "/v1/callbacks/"
_BEAT_SECONDS = 0.5


class Superseded(Exception):
    """This process stalled, and another has taken the job over."""


def token_digest(token: str) -> str:
    return sha256(token.encode(errors="replace")).hexdigest()


class StoredLedger(Ledger):
    """A ledger in the database, which only the holder of the job's lease can write."""

    parks = True

    def __init__(
        self, database: Database, job: StoredJob, holder: str, url: str | None, closing: Callable[[], bool]
    ) -> None:
        left = (job.deadline - datetime.now(UTC)).total_seconds() if job.deadline else None
        super().__init__(job.id, left, job.secret)
        self.round = job.round
        self._database = database
        self._job = job
        self._holder = holder
        self._url = url
        self._closing = closing
        self._called_back = {step.id for step in job.plan.steps if step.callback}
        with database.transaction() as connection:
            self.records = store.records(connection, job.id)

    @contextmanager
    def held(self) -> Iterator[None]:
        """Renews the lease and learns of a cancel on a thread of its own, which no slow step holds up."""
        ended = Event()

        def beat() -> None:
            with suppress(Superseded):
                while not ended.wait(_BEAT_SECONDS):
                    with suppress(StorageError), self._database.transaction() as connection:
                        self._renew(connection)

        with self._database.transaction() as connection:
            self._renew(connection)
        heartbeat = Thread(target=beat, name="reach-lease", daemon=True)
        heartbeat.start()
        try:
            yield
        finally:
            ended.set()
            heartbeat.join()

    def save(self, slot: Slot, record: CallRecord) -> None:
        with self._database.transaction() as connection:
            self._renew(connection)
            self._write(connection, slot, record)
        self.records[slot] = record

    def begin(self, slot: Slot, record: CallRecord) -> bool:
        """In one transaction with the look at the job's state, so that no call begins after a cancel."""
        with self._database.transaction() as connection:
            self._renew(connection)
            if self.halted:
                return False
            self._write(connection, slot, record)
        self.records[slot] = record
        return True

    def callback(self, slot: Slot) -> dict[str, str]:
        token = hmac.new(self._job.secret.encode(), repr(slot).encode(), sha256).hexdigest()
        return {"token": token} | (
            {"url": self._url.rstrip("/") + CALLBACK_PATH + token} if self._url else {}
        )

    def _renew(self, connection: Connection) -> None:
        mine = (jobs.c.id == self.run_id) & (jobs.c.holder == self._holder)
        if not connection.execute(update(jobs).where(mine).values(held_until=_lease_end())).rowcount:
            self.halt("paused")
            raise Superseded
        job = connection.execute(select(jobs.c.state, jobs.c.round).where(mine)).one()
        if job.state == "cancelled":
            self.halt("cancelled")
        elif job.round != self.round or self._closing():
            self.halt("paused")

    def _write(self, connection: Connection, slot: Slot, record: CallRecord) -> None:
        (step, place), old = slot, self.records.get(slot)
        row: dict[str, Any] = {
            "record": record.model_dump(mode="json", exclude_defaults=True),
            "request_id": record.request_id,
            "awaits": record.awaits,
        }
        if record.awaits is None:  # a callback may come before its call has returned
            row["delivery"] = None
        if step in self._called_back and place != STEP:
            row["token"] = token_digest(self.callback(slot)["token"])
        if old is None:
            connection.execute(insert(job_calls), row | {"job": self.run_id, "step": step, "place": place})
        else:
            connection.execute(update(job_calls).where(store.of_call(self.run_id, slot)).values(row))
        store.change(connection, self.run_id)
        retries = record.state == "pending" and record.error is not None
        if place != ONLY or retries:  # else the step's own event says it
            code = record.error and record.error.code
            state = "retrying" if retries else record.state
            store.announce(connection, self.run_id, state, step=step, item=record.item, code=code)


def _lease_end() -> datetime:
    return datetime.now(UTC) + LEASE

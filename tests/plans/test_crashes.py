import subprocess
import sys
from datetime import UTC, datetime, timedelta

import pytest
from sqlalchemy import delete, update

from reach_router import Caller, StorageError
from reach_router.plans.jobs import store
from reach_router.plans.jobs.stored_ledger import StoredLedger, Superseded
from reach_router.plans.run import scheduler
from reach_router.plans.run.ledger import ONLY, CallRecord
from reach_router.storage.tables import audit, idempotency, jobs

# Ends while its call of `b` is under way, which returns only once the worker is closing.
LEAVING = """
import sys, threading, time
from pathlib import Path
from reach_router import Router

folder = Path(sys.argv[1])
jobs = Router.load(folder).jobs
jobs.start()
release = lambda: (jobs._runner.closing.wait(), (folder / "hold-b").unlink())
threading.Thread(target=release, daemon=True).start()
while not (folder / "tried.log").exists() or "b" not in (folder / "tried.log").read_text():
    time.sleep(0.01)
"""


class Died(BaseException):
    pass


@pytest.fixture
def watcher(router):
    """Takes no job by itself."""
    router.project.worker.autostart = False
    return router


def test_a_job_outlives_two_processes(works, watcher, step):
    loop = step("each", name="${item}", forEach=list("abcde"), concurrency=1)
    job = watcher.jobs.submit([loop, step("z", after="each")])
    works.set("hold-b")
    subprocess.run([sys.executable, "-c", LEAVING, works.folder], timeout=120, check=True)
    assert (watcher.jobs.get(job.id).state, works.written) == ("queued", ["a", "b"])

    works.set("die-after-d")
    worker = [sys.executable, "-m", "reach_router", "jobs", "work", "--project", works.folder]
    assert subprocess.run(worker, timeout=120).returncode == 9
    watcher.jobs.start()
    calls = watcher.jobs.wait(job.id, timeout=90).steps["each"].calls
    assert [call.state for call in calls] == ["done", "done", "done", "outcome_unknown", "done"]
    watcher.jobs.resolve(job.id, "each", applied=True)
    assert watcher.jobs.wait(job.id, timeout=90).state == "done" and works.written == list("abcdez")


def test_a_worker_takes_in_a_change_of_policy(works, watcher, step):
    def outcome():
        job = watcher.jobs.submit([step("a")], caller=Caller("mira", roles=["clerk"]))
        return getattr(watcher.jobs.wait(job.id, timeout=90).error, "code", "ok")

    with subprocess.Popen(
        [sys.executable, "-m", "reach_router", "jobs", "work", "--project", works.folder]
    ) as worker:
        try:
            assert outcome() == "ok"
            works.set_policy([{"role": "clerk", "tools": ["read"]}])
            works.until(lambda: outcome() == "forbidden")
        finally:
            worker.kill()


def crash(router, monkeypatch, job, where):
    """A run that dies at a method, and the leases that it leaves, lapsed."""

    def die(*_, **__):
        raise Died

    with monkeypatch.context() as patch, pytest.raises(Died):
        patch.setattr(where, die)
        router.jobs._runner.take(job.id)
    past = datetime.now(UTC) - timedelta(seconds=1)
    with router._live.database.transaction() as connection:
        connection.execute(update(jobs).values(held_until=past))
        connection.execute(update(idempotency).values(alive_until=past))


@pytest.mark.parametrize(
    ("where", "keys_expire", "state", "written"),
    [
        ("execution.executor.Executor.call", False, "done", ["a"]),
        ("execution.dispatcher.Dispatcher.send", False, "done", ["a"]),
        ("execution.executor.project", False, "outcome_unknown", ["a"]),
        ("execution.executor.project", True, "outcome_unknown", ["a"]),
        ("execution.audit.writing.AuditEntry.finish", False, "done", ["a"]),
        ("plans.run.calls.Calls.ended", False, "done", ["a"]),
        ("plans.run.calls.Calls.ended", True, "done", ["a"]),
    ],
)
def test_no_point_of_a_write_repeats_it(
    works, watcher, step, monkeypatch, where, keys_expire, state, written
):
    job = watcher.jobs.submit([step("a")])
    crash(watcher, monkeypatch, job, f"reach_router.{where}")
    if keys_expire:
        with watcher._live.database.transaction() as connection:
            connection.execute(delete(idempotency))
    watcher.jobs._runner.take(job.id)
    assert (watcher.jobs.get(job.id).steps["a"].state, works.written) == (state, written)


def test_a_write_whose_traces_are_gone_is_in_doubt(works, watcher, step, monkeypatch):
    job = watcher.jobs.submit([step("a")])
    crash(watcher, monkeypatch, job, "reach_router.plans.run.calls.Calls.ended")
    with watcher._live.database.transaction() as connection:
        connection.execute(delete(idempotency)), connection.execute(delete(audit))
    later = works.load(execution={"idempotency_hours": 1e-9})
    assert later.jobs.wait(job.id).error.code == "outcome_unknown"
    assert later.jobs.wait(later.jobs.resolve(job.id, "a", applied=True).id).state == "done"
    assert works.written == ["a"]


def test_a_call_held_for_approval_is_held_once(watcher, step, monkeypatch):
    job = watcher.jobs.submit([step("a", "guarded")])
    crash(watcher, monkeypatch, job, "reach_router.execution.idempotency.Keys.conclude")
    watcher.jobs._runner.take(job.id)
    [held] = watcher.approvals()
    assert [wait.request_id for wait in watcher.jobs.get(job.id).waits] == [held.reference]


def test_a_process_that_stalled_begins_no_call(works, watcher, step):
    job, database = watcher.jobs.submit([step("a")]), watcher._live.database
    stalled = StoredLedger(database, store.claim(database, job.id, "first"), "first", None, lambda: False)
    assert store.claim(database, job.id, "second") is None
    with database.transaction() as connection:
        connection.execute(update(jobs).values(held_until=datetime.now(UTC)))
    assert store.claim(database, job.id, "second")
    with pytest.raises(Superseded):
        stalled.begin(("a", ONLY), CallRecord(state="running"))


def test_a_slow_expression_keeps_the_lease(works, watcher, step, monkeypatch):
    job, database, expand = watcher.jobs.submit([step("a")]), watcher._live.database, scheduler.expand

    def slowly(*arguments):
        with database.transaction() as connection:
            connection.execute(update(jobs).values(held_until=datetime.now(UTC)))
        works.until(lambda: not store.due(database))
        return expand(*arguments)

    monkeypatch.setattr(scheduler, "expand", slowly)
    watcher.jobs._runner.take(job.id)
    assert watcher.jobs.get(job.id).state == "done"


def test_a_turn_that_the_database_broke_off_is_taken_again(works, router, step, monkeypatch):
    claim, faults = store.claim, [StorageError("down")]

    def flaky(*arguments):
        if faults:
            raise faults.pop()
        return claim(*arguments)

    monkeypatch.setattr(store, "claim", flaky)
    assert router.jobs.wait(router.jobs.submit([step("a")]).id, timeout=60).state == "done"
    assert not faults and works.written == ["a"]

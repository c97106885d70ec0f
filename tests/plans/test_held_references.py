from datetime import UTC, datetime, timedelta
from threading import Event

import pytest

from reach_router import Caller
from reach_router.execution import approvals, executor
from reach_router.plans.jobs import held_references
from reach_router.storage import erasing, replies

ROWS = {"id": "rows", "tool": "rows", "arguments": {"count": 7}}
BOSS = Caller("boss", roles=["boss"])


@pytest.fixture
def later(monkeypatch):
    """Moves the clock of references, and not that of leases."""

    class Clock(datetime):
        ahead = timedelta()

        @classmethod
        def now(cls, zone):
            return datetime.now(zone) + cls.ahead

    for module in (replies, erasing, held_references, approvals, executor):
        monkeypatch.setattr(module, "datetime", Clock)

    def move(seconds):
        Clock.ahead += timedelta(seconds=seconds)
        return Clock.now(UTC)

    return move


@pytest.fixture(params=["sqlite", "postgresql and redis"])
def router(request, works, monkeypatch):
    storage = {}
    if request.param != "sqlite":
        monkeypatch.setattr("reach_router.storage.redis._TIMEOUT_SECONDS", 30)  # a stall is no outage
        storage = {
            "database": request.getfixturevalue("postgres_server").new_database(),
            "redis": request.getfixturevalue("redis_server").url,
        }
    return works.load(storage=storage, references={"max_per_agent": 2})


def seconds(start, end):
    return round((end - start).total_seconds(), -2)


def test_a_reference_lasts_while_its_job_does_and_then_the_events_warn(router, step, later, monkeypatch):
    def warnings():
        return [event for event in router.jobs.events(job.id) if event.state == "expiring"]

    job = router.jobs.wait(router.jobs.submit([ROWS, step("pay", "guarded")]).id)
    reference = job.steps["rows"].reference
    now = later(3_000)
    for _ in range(3):
        router.run_plan([ROWS])
    assert (job.state, warnings()) == ("waiting", [])
    assert seconds(now, router.jobs.get(job.id).steps["rows"].expires_at) == 900

    moved, take = Event(), router.jobs._runner.take  # the job must not end before the clock has moved
    monkeypatch.setattr(router.jobs._runner, "take", lambda job_id: moved.wait(60) and take(job_id))
    assert router.approve(job.waits[0].request_id, caller=BOSS).ok
    now = later(3_000)
    moved.set()
    job = router.jobs.wait(job.id)
    assert (job.state, seconds(now, job.steps["rows"].expires_at), warnings()) == ("done", 900, [])

    later(700)
    [warning] = warnings()
    assert (warning.step, warning.reference, warning.expires_at) == (
        "rows",
        reference,
        job.steps["rows"].expires_at,
    )
    assert warnings() == [warning]
    assert router.fetch(reference, offset=6).data[0]["id"] == 6
    later(700)
    assert len(warnings()) == 2
    later(300)
    assert router.fetch(reference).error.code == "expired"


def test_a_result_says_when_its_reference_expires_and_renewing_moves_that(router):
    now, first = datetime.now(UTC), router.call("rows", {"count": 7})
    assert seconds(now, first.expires_at) == 900
    assert router.renew(first.reference).expires_at > first.expires_at
    renewed = router.renew(first.reference, seconds=7_200)
    assert (renewed.data, seconds(now, renewed.expires_at)) == (None, 7_200)
    assert seconds(now, router.fetch(first.reference).expires_at) == 7_200
    assert router.renew(first.reference, caller=BOSS).error.code == "unknown_reference"
    assert router.call("rows", {"count": 1}).expires_at is None
    assert router.call("guarded", {"name": "a"}).expires_at == router.approvals()[0].expires_at

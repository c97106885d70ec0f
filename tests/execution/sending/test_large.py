"""Several large replies at once."""

from threading import Event, current_thread

import pytest

from reach_router.execution import memory_budget
from reach_router.execution.connectors import http
from reach_router.execution.dispatcher import Restriction

BIG = ["x" * 1_000] * 1_200


@pytest.fixture
def big(bench, service):
    bench.configure(limits={"response_bytes": 2_000_000})
    service.usual = lambda request: request.reply(BIG if "n=" in request.path else "small")
    return bench.tool({"type": "http", "url": service.url}, "n")


def test_they_are_received_a_few_at_a_time_and_unpacked_in_turn(bench, big, pool, until, monkeypatch):
    release, inside, readers, read = Event(), [], set(), http._data

    def reading(response, call):
        readers.update([current_thread().name] * (len(response.body) > memory_budget.LARGE))
        return read(response, call)

    def screening(rows):
        inside.append(1)
        release.wait(60)
        return len(rows)

    monkeypatch.setattr(http, "_data", reading)
    monkeypatch.setattr(memory_budget, "_RECEIVED_AT_ONCE", 3)
    calls = [
        pool.submit(bench.send, big, {"n": n}, restriction=Restriction("k", screening)) for n in range(6)
    ]
    try:
        until(
            lambda: (
                inside and len(memory_budget._unpacked._line) == 2 and len(memory_budget._received._line) == 3
            )
        )
        assert (bench.send(big), len(inside)) == ("small", 1)
    finally:
        release.set()
    assert [call.result() for call in calls] == [len(BIG)] * 6
    assert readers == {"reach-call"}


def test_calls_that_give_up_waiting_leave_their_room_behind(bench, big, service, until):
    hasty = bench.tool({"type": "http", "url": service.url, "timeoutMs": 200, "retry": 1}, "n")
    memory_budget._received.take(10, 10)
    try:
        assert bench.failure(hasty, {"n": 1}).code == "timeout"
    finally:
        memory_budget._received.give_back(10)
    assert bench.send(big, {"n": 1}) == BIG
    until(lambda: (memory_budget._received._used, memory_budget._unpacked._used) == (0, 0))


@pytest.mark.parametrize(
    ("body", "media_type"),
    [(b" " * 101, "application/json"), (b"{", "application/json"), (b"ok", "text/plain; charset=odd")],
)
def test_a_write_whose_reply_is_unusable_is_not_reported_as_failed(bench, service, body, media_type):
    bench.configure(limits={"response_bytes": 100})
    service.usual = lambda request: request.reply(body, headers={"Content-Type": media_type})
    tools = [bench.tool({"type": "http", "url": service.url}, effect=effect) for effect in ("read", "write")]
    assert [bench.failure(tool).code for tool in tools] == ["protocol", "outcome_unknown"]

"""Reads that share a request, a cached reply or a batch."""

import time
from urllib.parse import parse_qs, urlsplit

import pytest

from reach_router import Caller
from reach_router.execution.dispatcher import Restriction

HIDDEN = Restriction("no path", lambda reply: reply.pop("path") and reply)


@pytest.fixture
def in_flight(bench, service, pool, until, monkeypatch):
    """Starts a call, and returns once it has reached the dispatcher's loop."""
    from reach_router.execution.sender import Sender

    arrivals, send = [], Sender._send

    async def counted(*arguments):
        arrivals.append(1)
        return await send(*arguments)

    def start(*arguments, **order):
        expected = len(arrivals) + 1
        call = pool.submit(bench.send, *arguments, **order)
        until(lambda: len(arrivals) == expected)
        return call

    monkeypatch.setattr(Sender, "_send", counted)
    service.usual = lambda request: request.hold()
    return start


def test_identical_reads_share_a_request_and_nothing_else(bench, service, in_flight):
    tool = bench.tool({"type": "http", "url": service.url})
    masked = in_flight(tool, {"a": 1, "b": 2}, restriction=HIDDEN)
    same = [in_flight(tool, {"b": 2, "a": 1}, Caller(f"agent {n}")) for n in range(5)]
    others = [
        in_flight(tool, {"a": 1, "b": 3}),
        in_flight(tool, {"a": 1, "b": 2}, Caller(tenant="other")),
        in_flight(tool, {"a": 1, "b": 2}, Caller(roles=["other"])),
    ]
    service.released.set()
    assert masked.result() == {}
    assert [call.result() for call in same] == [{"path": "/?a=1&b=2"}] * 5
    assert same[0].result() is not same[1].result()
    assert all(call.result() for call in others) and len(service.requests) == 4


def test_writes_share_nothing_and_a_read_after_one_is_fresh(bench, service, in_flight, until):
    read, write = (bench.tool({"type": "http", "url": service.url}, effect=e) for e in ("read", "idempotent"))
    calls = [in_flight(read), in_flight(write), in_flight(write)]
    until(lambda: len(service.requests) == 3)
    service.script = [lambda request: request.reply()]
    bench.send(write)
    calls.append(in_flight(read))
    service.released.set()
    assert all(call.result() for call in calls) and len(service.requests) == 5


def test_the_cache_is_opted_into_and_crosses_no_callers(bench, service):
    service.usual = lambda request: request.reply({"n": len(service.requests), "path": "secret"})
    execution = {"type": "http", "url": service.url}
    plain, cached = bench.tool(execution), bench.tool(execution | {"cache": {"ttlMs": 600_000}})
    assert [bench.send(tool)["n"] for tool in (plain, plain, cached, cached)] == [1, 2, 3, 3]
    assert bench.send(cached, caller=Caller("another agent")).pop("n") == bench.send(cached)["n"] == 3
    assert [bench.send(cached, restriction=HIDDEN) for _ in range(2)] == [{"n": 4}] * 2
    assert bench.send(cached, caller=Caller(tenant="other"))["n"] == 5
    assert bench.send(cached) == {"n": 3, "path": "secret"}
    bench.send(bench.tool(execution, effect="write"))
    assert bench.send(cached)["n"] == 7


def test_neither_a_failure_nor_an_old_reply_is_used_again(bench, service):
    tool = bench.tool({"type": "http", "url": service.url, "cache": {"ttlMs": 20}})
    service.script = [lambda request: request.reply(status=404)]
    bench.failure(tool)
    bench.send(tool)
    time.sleep(0.03)
    bench.send(tool)
    assert len(service.requests) == 3


def orders(request):
    parts = urlsplit(request.path)
    ids = parse_qs(parts.query).get("ids") or [parts.path[1:]]
    rows = [{"id": int(name)} for name in ids if name.isdigit() and name != "404"]
    if "bad" in ids or not rows:
        request.reply(status=404)
    else:
        request.reply({"items": rows[::-1]} if parts.path == "/" else rows[0])


@pytest.mark.parametrize(
    ("ids", "replies", "requests"),
    [
        ("1 2 3 4 5 6", [1, 2, 3, 4, 5, 6], 2),
        ("1 404 3", [1, "business", 3], 2),
        ("1 bad 3", [1, "business", 3], 4),
    ],
)
def test_concurrent_calls_are_merged_into_the_batch_form(bench, service, pool, ids, replies, requests):
    service.usual = orders
    batch = {"each": "id", "into": "ids", "key": "id", "rows": "items", "maxSize": 3, "windowMs": 50_000}
    batch["execution"] = {"url": service.url}
    tool = bench.tool({"type": "http", "url": service.url + "/{id}", "batch": batch}, "id")
    calls = [pool.submit(bench.send, tool, {"id": name}) for name in ids.split()]
    assert [call.exception().code if call.exception() else call.result()["id"] for call in calls] == replies
    assert len(service.requests) == requests


def test_a_batch_crosses_no_tenants_and_no_other_arguments(bench, service, pool):
    batch = {"each": "id", "into": "ids", "key": "id", "windowMs": 200, "execution": {"url": service.url}}
    tool = bench.tool({"type": "http", "url": service.url + "/{id}", "batch": batch}, "id", "v")
    calls = [({"id": 1}, Caller()), ({"id": 2}, Caller(tenant="other")), ({"id": 3, "v": 1}, Caller())]
    assert [reply["path"] for reply in pool.map(lambda call: bench.send(tool, *call), calls)] == [
        "/1", "/2", "/3?v=1",
    ]  # fmt: skip
    assert len(service.requests) == 3

import asyncio
from contextlib import suppress

import pytest

from reach_router import Caller
from reach_router.core.execution_settings import Protection
from reach_router.execution.failure import CallFailed
from reach_router.execution.resilience.breaker import Breaker
from reach_router.execution.resilience.bulkhead import Bulkhead

NEVER = float("inf")


class Clock:
    now = 0.0

    def __call__(self):
        return self.now


def attempt(breaker, code=None, answered=True):
    try:
        with breaker.attempt(lambda: answered):
            if code:
                raise CallFailed(code, "")
    except CallFailed as failure:
        return failure.code


def test_the_breaker_opens_probes_once_and_closes():
    clock = Clock()
    breaker = Breaker("x", Protection(breaker_failures=2, breaker_open_ms=1000), clock)
    codes = ["network", "business", "timeout", None, "network", "network"]
    assert [attempt(breaker, code) for code in codes] == codes
    clock.now = 0.25
    with pytest.raises(CallFailed) as refusal:
        breaker.check()
    assert (refusal.value.code, refusal.value.retry_after) == ("circuit_open", 0.75)
    clock.now = 1
    assert attempt(breaker, "protocol", answered=False) == "protocol"  # a probe that never left shows nothing
    assert [attempt(breaker, "network"), attempt(breaker)] == ["network", "circuit_open"]
    clock.now = 2
    with breaker.attempt(lambda: True):
        assert attempt(breaker) == "circuit_open"
    assert [attempt(breaker, "network"), attempt(breaker)] == ["network", None]


def test_late_outcomes_of_older_calls_change_nothing():
    breaker = Breaker("x", Protection(breaker_failures=1), Clock())
    with suppress(CallFailed), breaker.attempt(lambda: True):
        attempt(breaker)
        raise CallFailed("timeout", "")
    assert attempt(breaker) is None
    with breaker.attempt(lambda: True):
        attempt(breaker, "network")
    assert attempt(breaker) == "circuit_open"


def test_an_open_circuit_keeps_a_write_unsent(bench, service, services):
    bench.configure(downstreams={service.host: {"breaker_failures": 2, "breaker_open_ms": 600_000}})
    service.usual = lambda request: request.reply(status=500)
    recorded = []
    assert bench.failure(bench.tool({"type": "http", "url": service.url})).code == "network"
    write = bench.tool({"type": "http", "url": f"{service.url}/other"}, effect="write")
    failure = bench.failure(write, before_sending=lambda: recorded.append(1))
    assert (failure.code, failure.refused, recorded, len(service.requests)) == ("circuit_open", True, [], 2)
    assert bench.send(bench.tool({"type": "http", "url": services().start().url})) == {"path": "/"}


def test_one_bad_tool_or_caller_shuts_out_nobody_else(bench, service):
    bench.configure(breaker_failures=4, breaker_open_ms=600_000, attempts=1)
    service.usual = lambda request: request.reply(status=500 if "bad" in request.path else 200)
    one, other = (bench.tool({"type": "http", "url": f"{service.url}/{{x}}"}, "x", tool=n) for n in "ab")

    def codes(agent, count):
        return [bench.failure(one, {"x": "bad"}, caller=Caller(agent)).code for _ in range(count)]

    assert codes("ann", 5) == ["network"] * 4 + ["circuit_open"]
    bench.send(one, {"x": "good"}, Caller("bob"))
    bench.send(other, {"x": "good"}, Caller("ann"))
    # Faults of three callers in a row are the tool's own.
    assert codes("bob", 2) + codes("cy", 1) + codes("di", 1) + codes("ed", 1) == ["network"] * 4 + [
        "circuit_open"
    ]
    bench.send(other, {"x": "good"}, Caller("ed"))


def test_a_tool_that_is_pushed_back_leaves_its_hosts_slots_to_the_others(bench, service, pool, until):
    bench.configure(attempts=1)
    service.script = [lambda request: request.reply(status=429), lambda request: request.hold()]
    one, other = (bench.tool({"type": "http", "url": service.url}, tool=name) for name in "ab")
    assert bench.failure(one).code == "rate_limited"
    hanging = pool.submit(bench.send, one)
    until(lambda: len(service.requests) == 2)
    assert bench.send(other) == {"path": "/"}
    assert not hanging.done()
    service.released.set()


async def through(gate, tenant="t", weight=1, code=None, served=None, deadline=NEVER):
    try:
        async with gate.slot(tenant, weight, deadline):
            await asyncio.sleep(0)
            if served is not None:
                served.append(tenant)
            if code:
                raise CallFailed(code, "")
    except CallFailed as failure:
        return failure.code


def test_the_limit_falls_on_pushback_and_recovers():
    async def run():
        gate = Bulkhead("x", Protection(max_concurrent=10))
        await asyncio.gather(*(through(gate, code="business") for _ in range(10)))
        limits = [gate.limit]
        for _ in range(2):
            await asyncio.gather(*(through(gate, code="rate_limited") for _ in range(gate.limit)))
            limits.append(gate.limit)
        await asyncio.gather(*(through(gate) for _ in range(60)))
        return [*limits, gate.limit]

    assert asyncio.run(run()) == [10, 7, 4, 10]


def test_tenants_take_turns_by_weight():
    async def run():
        gate, served = Bulkhead("x", Protection(max_concurrent=1)), []
        calls = [("flood", 1)] * 30 + [("gold", 3)] * 9
        await asyncio.gather(*(through(gate, *call, served=served) for call in calls))
        return served

    served = asyncio.run(run())
    assert len(served) == 39
    assert served[1:13].count("gold") == 9


def test_a_full_queue_turns_away_the_tenant_that_fills_it():
    async def run():
        gate = Bulkhead("x", Protection(max_concurrent=1, max_queued=4))
        return await asyncio.gather(*(through(gate, tenant) for tenant in ["flood"] * 6 + ["calm"] * 3))

    assert asyncio.run(run()) == [None] * 3 + ["overloaded"] * 3 + [None, None, "overloaded"]


def test_a_flood_leaves_a_slot_free_for_a_calm_tenant():
    async def run():
        gate, served = Bulkhead("x", Protection(max_concurrent=8)), []
        await through(gate, "calm")
        await asyncio.gather(*(through(gate, tenant, served=served) for tenant in ["flood"] * 20 + ["calm"]))
        return served.index("calm")

    assert asyncio.run(run()) == 7


def test_calls_that_give_up_waiting_leave_nothing_behind():
    async def run():
        gate = Bulkhead("x", Protection(max_concurrent=1))
        async with gate.slot("t", 1, NEVER):
            late = await through(gate, deadline=0)
            cancelled = asyncio.create_task(through(gate))
            await asyncio.sleep(0)
        cancelled.cancel()  # just as it was given the slot
        return late, await asyncio.wait_for(through(gate), 60), gate.queued

    assert asyncio.run(run()) == ("overloaded", None, 0)


def test_past_the_queue_a_write_is_overloaded_and_unsent(bench, service, pool, until):
    bench.configure(max_concurrent=2, max_queued=3)
    service.usual = lambda request: request.hold()
    tool = bench.tool({"type": "http", "url": service.url}, effect="write")
    calls = [pool.submit(bench.send, tool, {}, Caller(f"agent {n}")) for n in range(9)]
    until(lambda: sum(call.done() for call in calls) == 4 and len(service.requests) == 2)
    assert {(c.exception().code, c.exception().retry_after) for c in calls if c.done()} == {("overloaded", 1)}
    service.released.set()
    assert sum(call.exception() is None for call in calls) == len(service.requests) == 5

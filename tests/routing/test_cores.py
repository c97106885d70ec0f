from threading import Thread

import pytest

from reach_router.routing import cores

HOG, CALM = ("t", "hog"), ("t", "calm")


@pytest.fixture
def clock(monkeypatch):
    """It moves only when a test moves it, or something sleeps."""
    now = [0.0]
    monkeypatch.setattr(cores, "monotonic", lambda: now[0])
    monkeypatch.setattr(cores, "sleep", lambda seconds: now.__setitem__(0, now[0] + seconds))
    return now


def test_time_is_shared_between_agents_and_not_between_requests(clock, until):
    shared, served, threads = cores.Cores(1), [], []

    def request(agent, cost):
        with shared.turn(agent, 0):
            served.append(agent[1])
            clock[0] += cost

    with shared.turn(("t", "first"), 0):
        for agent, cost in [(HOG, 5)] * 4 + [(CALM, 1)] * 4:
            threads.append(Thread(target=request, args=(agent, cost)))
            threads[-1].start()
            until(lambda: sum(map(len, shared._short._waiting.values())) == len(threads))
    for thread in threads:
        thread.join()
    assert served == ["hog", *["calm"] * 4, *["hog"] * 3]


def test_long_requests_rest_only_while_short_ones_are_served(clock):
    shared = cores.Cores(1)

    def long_request():
        with shared.turn(HOG, 8_000):
            clock[0] += 1
        return round(clock[0])

    assert [long_request(), long_request()] == [1, 2]
    with shared.turn(CALM, 10):
        assert [long_request(), long_request()] == [6, 10]


def test_a_wait_for_an_llm_holds_no_core():
    shared = cores.Cores(1)
    token = cores.shared.set((shared, CALM))
    try:
        with cores.turn(), cores.turn():
            with cores.aside():
                assert shared._short._free == 1
            assert shared._short._free == 0
        assert shared._short._free == 1
    finally:
        cores.shared.reset(token)

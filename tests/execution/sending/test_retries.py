import asyncio
from datetime import UTC, datetime, timedelta
from email.utils import format_datetime

import pytest


def status(number, **headers):
    return lambda request: request.reply("why", number, {k.replace("_", "-"): v for k, v in headers.items()})


def half_a_reply(request):
    request.wfile.write(b"HTTP/1.1 200 OK\r\nContent-Length: 100\r\n\r\n{")
    request.drop()


FAULTS = {
    "drop": (lambda request: request.drop(), "network", "outcome_unknown"),
    "reset": (lambda request: request.reset(), "network", "outcome_unknown"),
    "half": (half_a_reply, "network", "outcome_unknown"),
    "late": (lambda request: request.hold(), "timeout", "outcome_unknown"),
    "500": (status(500), "network", "outcome_unknown"),
    "504": (status(504), "timeout", "outcome_unknown"),
    "bare 503": (status(503), "overloaded", "outcome_unknown"),
    "503": (status(503, Retry_After="0"), "overloaded", "overloaded"),
    "429": (status(429), "rate_limited", "rate_limited"),
}


@pytest.mark.parametrize("name", FAULTS)
def test_a_read_is_tried_three_times_and_a_write_once(bench, service, until, let_pass, name):
    fault, of_read, of_write = FAULTS[name]
    # PUT, which HTTP clients take the liberty of repeating.
    execution = {
        "type": "http",
        "method": "PUT",
        "url": service.url,
        "timeoutMs": 10_000 if name == "late" else None,
    }
    bench.send(bench.tool(execution | {"timeoutMs": None}))
    service.usual = (lambda request: (let_pass(10), fault(request))) if name == "late" else fault
    assert bench.failure(bench.tool(execution | {"retry": 5}, effect="write")).code == of_write
    assert bench.failure(bench.tool(execution)).code == of_read
    until(lambda: len(service.requests) >= 5)
    assert len(service.requests) == 5


@pytest.mark.parametrize(
    ("retry", "sent"), [(0, 1), (False, 1), (1, 2), ({"attempts": 4, "backoffMs": 0}, 4)]
)
def test_a_tools_own_number_of_attempts(bench, service, retry, sent):
    service.usual = status(502)
    bench.failure(bench.tool({"type": "http", "url": service.url, "retry": retry}))
    assert len(service.requests) == sent


def test_an_idempotent_tool_is_repeated_and_stays_in_doubt_until_it_succeeds(bench, service):
    tool = bench.tool({"type": "http", "url": service.url}, effect="idempotent")
    service.script = [lambda request: request.drop()]
    assert bench.send(tool) == {"path": "/"}
    service.script = [lambda request: request.drop(), status(404)]
    assert bench.failure(tool).code == "outcome_unknown"


def test_a_refusal_is_not_repeated_and_trips_nothing(bench, service):
    bench.configure(breaker_failures=2)
    service.usual = status(409)
    failures = [bench.failure(bench.tool({"type": "http", "url": service.url})) for _ in range(5)]
    assert {(failure.code, str(failure)) for failure in failures} == {("business", 'job answered 409: "why"')}
    assert len(service.requests) == 5


def test_a_write_that_never_left_is_tried_again_and_is_in_no_doubt(bench, services, monkeypatch):
    service = services()
    tool = bench.tool({"type": "http", "url": service.url}, effect="write")
    failure = bench.failure(tool)
    assert (failure.code, failure.refused) == ("network", True)
    monkeypatch.setattr("random.uniform", lambda *_: service.start() and 0)  # it comes up during the backoff
    bench.send(tool)
    assert len(service.requests) == 1


def test_backoff_grows_with_jitter_and_honours_retry_after(bench, service, monkeypatch):
    waits, sleep = [], asyncio.sleep
    monkeypatch.setattr(asyncio, "sleep", lambda seconds: waits.append(seconds) or sleep(0))
    bench.configure(backoff_ms=1000, attempts=4)
    service.script = [status(500), status(500), status(429, Retry_After="20")]
    bench.send(bench.tool({"type": "http", "url": service.url}))
    first, second, third = (wait for wait in waits if wait)
    assert 0.5 < first < 1 < second < 2 and 22 < third < 24


@pytest.mark.parametrize(
    "header", ["7200", format_datetime(datetime.now(UTC) + timedelta(days=1), True)], ids=["seconds", "date"]
)
def test_a_wait_longer_than_the_request_is_left_to_the_caller(bench, service, header):
    service.usual = status(429, Retry_After=header)
    failure = bench.failure(bench.tool({"type": "http", "url": service.url}))
    assert (failure.code, failure.retry_after >= 7200, len(service.requests)) == ("rate_limited", True, 1)


def test_the_whole_request_has_a_timeout(bench, service):
    bench.configure(request_timeout_ms=200)
    service.usual = lambda request: request.hold()
    failure = bench.failure(bench.tool({"type": "http", "url": service.url}))
    assert (failure.code, "request_timeout_ms" in str(failure)) == ("timeout", True)


def test_a_connection_that_is_never_made_is_a_timeout_even_for_a_write(bench, services):
    service = services()
    service.server_activate()  # it takes connections, and never answers the TLS handshake
    bench.configure(connect_timeout_ms=50)
    failure = bench.failure(bench.tool({"type": "http", "url": f"https://{service.host}"}, effect="write"))
    assert (failure.code, failure.refused, str(failure)) == (
        "timeout",
        True,
        "job did not connect within 50 ms",
    )


PLUGIN = """
from reach_router import CallFailed, Connector

class Pigeon(Connector):
    flights = 0

    async def send(self, call):
        self.flights += 1
        if call.arguments["fate"] == "lost":
            raise CallFailed("network", "no pigeon came back")
        return [self.flights, call.execution.options["loft"], 1 / call.arguments["fate"]]
"""


def test_a_third_party_connector_is_found_by_entry_point(bench, tmp_path, monkeypatch):
    tool = bench.tool({"type": "pigeon", "loft": "north"}, effect="write")
    assert "no 'pigeon' connector is installed" in str(bench.failure(tool))
    (tmp_path / "pigeons.py").write_text(PLUGIN)
    (tmp_path / "pigeons-1.dist-info").mkdir()
    (tmp_path / "pigeons-1.dist-info/METADATA").write_text("Name: pigeons\nVersion: 1\n")
    (tmp_path / "pigeons-1.dist-info/entry_points.txt").write_text(
        "[reach_router.connectors]\npigeon = pigeons:Pigeon\n"
    )
    monkeypatch.syspath_prepend(tmp_path)
    assert [bench.failure(tool, {"fate": fate}).code for fate in ("lost", 0)] == ["outcome_unknown"] * 2
    assert bench.send(tool, {"fate": 1}) == [3, "north", 1.0]

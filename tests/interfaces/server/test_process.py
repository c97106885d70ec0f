"""`reach serve` as an operator runs it, with a collector of spans and a tool's service on loopback."""

import json
import os
import signal
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import httpx
import pytest
from opentelemetry.proto.collector.trace.v1.trace_service_pb2 import ExportTraceServiceRequest
from prometheus_client.parser import text_string_to_metric_families

from reach_router import InputError, Router
from reach_router.interfaces.server.process import listen

REACH = [sys.executable, "-m", "reach_router"]
TRACE, PARENT = "4bf92f3577b34da6a3ce929d0e0e4736", "00f067aa0ba902b7"


class Peer(BaseHTTPRequestHandler):
    def do_POST(self):
        body = self.rfile.read(int(self.headers["Content-Length"]))
        if self.path == "/v1/traces":
            for resource in ExportTraceServiceRequest.FromString(body).resource_spans:
                self.server.spans += [span for scope in resource.scope_spans for span in scope.spans]
        else:
            self.server.traceparents.append(self.headers["traceparent"])
            self.server.answering.wait(60)
        self.send_response(200)
        self.send_header("Content-Length", "0")
        self.end_headers()

    def log_message(self, *_):
        pass


@pytest.fixture
def peer():
    with ThreadingHTTPServer(("127.0.0.1", 0), Peer) as server:
        server.spans, server.traceparents, server.answering = [], [], threading.Event()
        server.url = f"http://127.0.0.1:{server.server_port}"
        threading.Thread(target=server.serve_forever, args=(0.02,), daemon=True).start()
        yield server
        server.answering.set()
        server.shutdown()


@pytest.fixture
def running(tmp_path, peer, until):
    tool = {
        "tool": "plants.water",
        "description": "Water the plants",
        "execution": {"type": "http", "url": f"{peer.url}/water"},
    }
    (tmp_path / "index").mkdir()
    (tmp_path / "index/plants.json").write_text(json.dumps(tool))
    create = [*REACH, "keys", "create", "gardener", "--role", "admin", "--json"]
    key = json.loads(subprocess.check_output(create, cwd=tmp_path))["key"]
    env = os.environ | {"OTEL_EXPORTER_OTLP_ENDPOINT": peer.url, "no_proxy": "127.0.0.1"}
    with (tmp_path / "log").open("wb") as log:
        process = subprocess.Popen([*REACH, "serve", "--port", "0"], cwd=tmp_path, stderr=log, env=env)
    process.log = lambda: [json.loads(line) for line in (tmp_path / "log").read_text().split("\n")[:-1]]
    try:
        [url] = until(lambda: [line["url"] for line in process.log() if "url" in line])
        headers = {"Authorization": f"Bearer {key}"}
        with httpx.Client(base_url=url, headers=headers, timeout=60, trust_env=False) as client:
            yield process, client
    finally:
        process.kill()
        process.wait()


def stop(process, client, until):
    def refuses():
        try:
            return not client.get("/healthz")
        except httpx.TransportError:
            return True

    process.send_signal(signal.SIGTERM)
    until(refuses)


def test_a_request_is_traced_logged_and_finished_before_the_server_stops(running, peer, until):
    process, client = running
    assert client.base_url.host == "127.0.0.1"
    with ThreadPoolExecutor(1) as pool:
        headers = {"traceparent": f"00-{TRACE}-{PARENT}-01"}
        asking = pool.submit(client.post, "/v1/ask", json={"text": "water the plants"}, headers=headers)
        until(lambda: peer.traceparents)
        stop(process, client, until)
        peer.answering.set()
    result = asking.result().json()
    assert result["ok"]
    assert process.wait(60) == 0

    spans = {span.name: span for span in peer.spans}
    request = spans.pop("POST /v1/ask")
    assert (request.trace_id.hex(), request.parent_span_id.hex()) == (TRACE, PARENT)
    assert peer.traceparents == [f"00-{TRACE}-{request.span_id.hex()}-01"]
    assert {span.parent_span_id for span in spans.values()} == {request.span_id}
    in_order = sorted(spans, key=lambda name: spans[name].start_time_unix_nano)
    assert in_order == ["rules", "encode", "retrieve", "bind", "admit", "run", "audit"]

    [line] = [line for line in process.log() if line.get("request_id") == result["request_id"]]
    facts = {
        "agent": "gardener",
        "route": "/v1/ask",
        "status": 200,
        "tool": "plants.water",
        "trace_id": TRACE,
    }
    assert line.items() >= facts.items()
    assert "water the plants" not in json.dumps(process.log()) + str(peer.spans)


def test_a_call_that_outlasts_the_shutdown_is_answered_as_unknown(serve, peer, until):
    tool = {"tool": "water", "description": "Water", "execution": {"type": "http", "url": peer.url}}
    served = serve(Router([tool], settings={"server": {"shutdown_seconds": 1}}))
    with ThreadPoolExecutor(1) as pool:
        calling = pool.submit(served.client("admin").post, "/v1/tools/execute", json={"tool": "water"})
        until(lambda: peer.traceparents)
        served.stop()
    assert calling.result().json()["error"]["code"] == "outcome_unknown"


def test_a_port_that_is_taken():
    with listen("127.0.0.1", 0) as taken, pytest.raises(InputError, match="cannot listen"):
        listen("127.0.0.1", taken.getsockname()[1])


def test_metrics_count_requests_and_name_tools_only_to_admin(serve, shop_folder):
    (shop_folder / "rules/monitor.yaml").write_text("policy: [{role: monitor, metrics: true}]")
    admin, monitor, viewer = map(serve(shop_folder).client, ("admin", "monitor", "viewer"))
    admin.post("/v1/ask", json={"text": "show order 880123"})
    admin.post("/v1/tools/execute", json={"tool": "made.up"})
    admin.get("/v1/references/made-up")
    admin.get("/made/up")
    text = admin.get("/metrics").text
    values = {
        (sample.name, *sorted(sample.labels.values())): sample.value
        for family in text_string_to_metric_families(text)
        for sample in family.samples
    }
    assert values["reach_requests_total", "/v1/ask", "200", "POST"] == 1
    assert values["reach_requests_total", "/v1/references/{reference}", "404", "GET"] == 1
    assert values["reach_tool_calls_total", "ok", "order.get"] == 1
    assert values["reach_tool_seconds_count", "order.get"] == values["reach_stage_seconds_count", "run"] == 1
    assert values["reach_outcomes_total", "unknown_tool"] == 1
    assert "made" not in text
    assert viewer.get("/metrics").status_code == 403
    general = monitor.get("/metrics").text
    assert "reach_decisions_total" in general
    assert "order.get" not in general


def test_a_missing_driver_is_named_before_serving(shop_folder):
    without = "import sys; sys.modules['redis'] = None; import reach_router.__main__"
    env = os.environ | {"REACH_STORAGE__REDIS": "redis://127.0.0.1/0"}
    command = [sys.executable, "-c", without, "serve", "--port", "0"]
    ended = subprocess.run(command, cwd=shop_folder, env=env, capture_output=True, text=True, timeout=120)
    assert (ended.returncode, "Traceback" in ended.stderr) == (2, False)
    assert ended.stderr.endswith("pip install '.[redis]'\n")

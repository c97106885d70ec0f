"""`reach serve --grpc-port`, through clients that know only the published reach.proto."""

import json
import shutil
import subprocess
import sys
from contextlib import ExitStack
from pathlib import Path
from threading import Event, Thread

import grpc
import grpc_tools
import httpx
import pytest
from google.protobuf import json_format, message_factory
from google.rpc import status_pb2
from grpc_tools import protoc

from reach_router import Caller, Decision, InputError, PlanResult, Router
from reach_router.core.decision import Candidate, Failure, Issue, Learned, Returned
from reach_router.interfaces.cli.serving import serve as serve_command
from reach_router.interfaces.server import grpc as package
from reach_router.interfaces.server.app import create_app
from reach_router.interfaces.server.grpc.messages import SERVICE, TYPES
from reach_router.interfaces.server.process import Listener, listen, url_of
from reach_router.interfaces.server.routes.approvals import FetchBody, NamedRenewBody
from reach_router.interfaces.server.routes.requests import AskBody, CallBody, RouteBody
from reach_router.interfaces.server.routes.tools import SearchBody
from reach_router.storage import keys

PROTO = Path(package.__file__).with_name("reach.proto")
NOW = "2026-03-11T10:00:00+08:00"
ECHO = {
    "tool": "echo",
    "description": "Echo",
    "parameters": {"type": "object", "properties": {"id": {"type": "integer"}, "any": {}}},
    "execution": {"type": "python", "function": "builtins:dict"},
}
ROWS = {"type": "python", "function": f"{__name__}:rows"}


def rows():
    return [{"id": number, "name": "a"} for number in range(5)]


def as_dict(message):
    return json_format.MessageToDict(message, True, preserving_proto_field_name=True)


class Both:
    """A server with both listeners on loopback, in a thread of this process."""

    def __init__(self, router, stack):
        self.router = stack.enter_context(router)
        bound = stack.enter_context(listen("127.0.0.1", 0))
        self.listener, self.url = Listener(create_app(router), grpc_port=0), url_of(bound)
        self.thread = Thread(target=self.listener.run, args=([bound],), daemon=True)
        self.thread.start()
        stack.callback(self.thread.join)
        stack.callback(setattr, self.listener, "should_exit", True)
        while not self.listener.started:
            self.thread.join(0.01)
            assert self.thread.is_alive()
        self.address = self.listener.grpc_url.removeprefix("grpc://")
        self.channel = stack.enter_context(
            grpc.insecure_channel(self.address, [("grpc.enable_http_proxy", 0)])
        )
        self.admin = self.key("admin")

    def key(self, role):
        return keys.create(self.router.project.database, Caller(role, roles=[role]), None)[0]

    def begin(self, name, fields, key=None, **metadata):
        method = SERVICE.methods_by_name[name]
        request, reply = map(message_factory.GetMessageClass, (method.input_type, method.output_type))
        sent = (
            fields
            if isinstance(fields, bytes)
            else json_format.ParseDict(fields, request()).SerializeToString()
        )
        metadata = [(name.replace("_", "-"), value) for name, value in metadata.items()]
        call = self.channel.unary_unary(f"/reach.v1.Reach/{name}", response_deserializer=reply.FromString)
        return call.future(
            sent, 60, [("authorization", f"Bearer {key or self.admin}"), *metadata], wait_for_ready=True
        )

    def call(self, *args, **keywords):
        return as_dict(self.begin(*args, **keywords).result())

    def refusal(self, *args, **keywords):
        return failure_of(self.begin(*args, **keywords))

    def http(self, path, body):
        headers = {"Authorization": f"Bearer {self.admin}"}
        return httpx.request(
            "POST" if body else "GET",
            self.url + path,
            json=body,
            headers=headers,
            timeout=60,
            trust_env=False,
        )


def failure_of(call):
    """The status, and the error of the `Result` in its details."""
    status = status_pb2.Status.FromString(dict(call.trailing_metadata())["grpc-status-details-bin"])
    result = TYPES.values(SERVICE.methods_by_name["Ask"].output_type, status.details[0].value, zeros=True)
    return call.code().name, result["error"]["code"]


@pytest.fixture(scope="module")
def both(warm_shop, tmp_path_factory):
    folder = shutil.copytree(warm_shop, tmp_path_factory.mktemp("grpc") / "shop")
    (folder / "index/echo.json").write_text(json.dumps(ECHO))
    with ExitStack() as stack:
        yield Both(Router.load(folder), stack)


@pytest.fixture
def start():
    with ExitStack() as stack:
        yield lambda router: Both(router, stack)


def test_the_server_loads_the_published_file_which_has_every_field_of_http(tmp_path):
    folders = PROTO.parent, Path(grpc_tools.__file__).with_name("_proto")
    assert protoc.main(["protoc", *(f"-I{one}" for one in folders), f"-o{tmp_path}/set", PROTO.name]) == 0
    assert (tmp_path / "set").read_bytes() == PROTO.with_suffix(".protoset").read_bytes(), (
        "run scripts/compile-proto"
    )
    models = {"RouteRequest": RouteBody, "AskRequest": AskBody, "ExecuteRequest": CallBody}
    models |= {"SearchRequest": SearchBody, "Result": PlanResult}
    models |= {"FetchRequest": FetchBody, "RenewRequest": NamedRenewBody}
    models |= {model.__name__: model for model in (Decision, Candidate, Issue, Failure, Learned, Returned)}
    for name, model in models.items():
        assert set(SERVICE.file.message_types_by_name[name].fields_by_name) == set(model.model_fields), name


def test_it_answers_as_http_does_and_leaves_the_same_traces(both):
    request = {"text": "查一下用户12345上个月已支付的订单", "now": NOW, "top_n": 2}
    decision, over_http = both.call("Route", request), both.http("/v1/route", request).json()
    same = ("status", "tool", "arguments", "confidence", "candidates", "now")
    assert [decision[key] for key in same] == [over_http[key] for key in same]
    assert (decision["status"], len(decision["candidates"])) == ("ready", 2)
    search = {"text": "where is my parcel", "top_n": 1, "format": "mcp"}
    assert both.call("Search", search) == both.http("/v1/tools/search", search).json()

    asking = both.begin("Ask", {"text": "show order 880123"}, both.key("viewer"), reach_conversation="c1")
    result = as_dict(asking.result())
    assert result["ok"] and {row["phone"] for row in result["data"]} == {"***"}
    [record] = both.router.audit.show(dict(asking.initial_metadata())["x-request-id"])
    assert (record.request_id, record.agent, record.conversation) == (result["request_id"], "viewer", "c1")
    assert 'method="GRPC",route="/v1/ask",status="200"' in both.http("/metrics", None).text


def test_a_question_is_answered_with_its_decision(both):
    asked = both.call("Ask", {"text": "show the details of an order"})
    assert (asked["error"]["code"], asked["decision"]["missing"]) == ("not_routed", ["orderId"])
    answered = both.call("Ask", {"text": "880123", "after": asked["decision"]})
    assert (answered["ok"], answered["decision"]["arguments"]) == (True, {"orderId": "880123"})


def test_context_and_an_earlier_result_supply_what_is_unsaid(both):
    routed = both.call("Route", {"text": "show the details of the order", "context": {"orderId": "880123"}})
    assert (routed["status"], routed["arguments"]) == ("ready", {"orderId": "880123"})
    listed = both.call("Ask", {"text": "show the orders of user 12345"})
    second = both.call("Ask", {"text": "show the details of the second one", "after": listed["decision"]})
    assert second["decision"]["arguments"] == {"orderId": listed["data"][1]["id"]}


def test_a_call_teaches_what_an_earlier_request_meant(both):
    asked = both.call("Ask", {"text": "zorble 880123"})
    call = {"tool": "order.get", "arguments": {"orderId": "880123"}, "after": asked["request_id"]}
    assert both.call("Execute", call)["learned"]["note"].startswith("1 of the")  # of the cases that it needs


def test_a_reference_is_read_and_renewed_by_its_owner(both):
    both.router.register(ECHO | {"tool": "rows", "execution": ROWS, "result": {"maxItems": 1}})
    first = both.call("Execute", {"tool": "rows"})
    named = {"reference": first["reference"]}
    assert both.call("Fetch", named | {"offset": 1, "limit": 2, "fields": ["id"]})["data"] == [
        {"id": 1},
        {"id": 2},
    ]
    assert both.call("Renew", named | {"seconds": 80_000})["expires_at"] > first["expires_at"]
    assert both.refusal("Renew", named | {"seconds": 0}) == ("INVALID_ARGUMENT", "invalid_request")
    assert both.refusal("Fetch", named, both.key("viewer")) == ("NOT_FOUND", "unknown_reference")


def test_a_failed_plan_keeps_its_steps(both):
    request = {"text": "show order 880123 and then cancel order 99999999", "run_plans": True}
    result = both.call("Ask", request)
    assert not result["ok"] and sorted(step["state"] for step in result["steps"].values()) == [
        "done",
        "failed",
    ]


def test_no_digit_of_an_id_is_lost_and_a_key_repeats_no_call(both):
    call = {"tool": "echo", "arguments": {"id": str(2**62 + 1), "any": [7, 0.5, None]}}
    first, second = (both.call("Execute", call, idempotency_key="once") for _ in range(2))
    assert first["data"] == call["arguments"] and first["request_id"] == second["request_id"]
    [record] = [one for one in both.router.audit.show(first["request_id"]) if one.action == "call"]
    assert json.dumps(record.arguments, sort_keys=True) == f'{{"any": [7, 0.5, null], "id": {2**62 + 1}}}'
    rounded = {"tool": "echo", "arguments": {"id": 2**62 + 1}}
    assert both.refusal("Execute", rounded) == ("INVALID_ARGUMENT", "invalid_request")


def test_a_reply_of_any_depth_and_size_arrives(both, monkeypatch):
    deep = json.loads('{"a":' * 60 + json.dumps("x" * 50_000) + "}" * 60)
    result = both.router.call("echo", {"any": deep})
    monkeypatch.setattr(both.router, "call", lambda *_, **__: result)
    data = both.call("Execute", {"tool": "echo"})["data"]["any"]
    for _ in range(60):
        data = (json.loads(data) if isinstance(data, str) else data)["a"]
    assert data == "x" * 50_000


def test_a_refusal_is_a_status_that_holds_the_result(both):
    refund = {"tool": "refund.create", "arguments": {"orderId": "880123", "amount": 600}}
    assert both.call("Execute", refund, both.key("support"))["error"]["code"] == "approval_required"
    assert both.refusal("Execute", refund, both.key("viewer")) == ("PERMISSION_DENIED", "forbidden")
    assert both.refusal("Route", {"text": "hi"}, "no-such-key") == ("UNAUTHENTICATED", "unauthorized")
    assert both.refusal("Execute", {"tool": "茶" * 3_000}) == ("NOT_FOUND", "unknown_tool")
    assert both.refusal("Execute", {"tool": "order.get"}) == ("INVALID_ARGUMENT", "invalid_arguments")
    for request in ({}, {"text": "hi", "now": "soon"}, {"text": "hi", "top_n": 0}, b"\xff"):
        assert both.refusal("Route", request) == ("INVALID_ARGUMENT", "invalid_request")
    for length in (8_001, 1_100_000):
        assert both.refusal("Route", {"text": "a" * length}) == ("RESOURCE_EXHAUSTED", "too_large")


def test_a_write_in_doubt_has_a_status_that_nobody_retries(start):
    sleep = [sys.executable, "-c", "import time; time.sleep(60)"]
    served = start(Router([ECHO | {"execution": {"type": "command", "command": sleep, "timeoutMs": 300}}]))
    assert served.refusal("Execute", {"tool": "echo"}) == ("UNKNOWN", "outcome_unknown")


def test_both_ways_in_share_the_rate_and_follow_a_reload(start, tmp_path):
    (tmp_path / "index").mkdir()
    served = start(Router.load(tmp_path))
    (tmp_path / "index/echo.json").write_text(json.dumps(ECHO))
    (tmp_path / "reach.yaml").write_text("server: {requests_per_minute: 2}")
    served.router.reload()
    assert served.call("Execute", {"tool": "echo"})["ok"]
    assert served.http("/v1/whoami", None).is_success
    assert served.refusal("Execute", {"tool": "echo"}) == ("RESOURCE_EXHAUSTED", "rate_limited")


def test_an_abandoned_call_is_still_load_and_a_shutdown_finishes_the_rest(start, monkeypatch, until):
    served, release = start(Router([ECHO], settings={"server": {"max_requests": 2}})), Event()
    route, entered = served.router.route, []
    monkeypatch.setattr(
        served.router, "route", lambda *a, **k: entered.append(a) or (release.wait(60) and route(*a, **k))
    )
    abandoned, kept = (served.begin("Route", {"text": "echo"}) for _ in range(2))
    until(lambda: len(entered) == 2)
    abandoned.cancel()
    assert served.refusal("Route", {"text": "echo"}) == ("UNAVAILABLE", "overloaded")
    assert served.http("/v1/route", {"text": "echo"}).status_code == 503
    served.listener.should_exit = True
    until(served.listener.server.closing.is_set)
    release.set()
    assert kept.result().text == "echo"


def test_a_call_that_outlasts_the_shutdown_is_of_unknown_outcome(start, monkeypatch):
    monkeypatch.setattr("reach_router.interfaces.server.grpc.service._LAST_WORDS_SECONDS", 60)
    served, entered, release = (
        start(Router([ECHO], settings={"server": {"shutdown_seconds": 1}})),
        Event(),
        Event(),
    )
    monkeypatch.setattr(served.router, "call", lambda *_, **__: entered.set() or release.wait(60))
    call = served.begin("Execute", {"tool": "echo"})
    assert entered.wait(60)
    served.listener.should_exit = True
    try:
        assert failure_of(call) == ("UNKNOWN", "outcome_unknown")
    finally:
        release.set()


def test_a_port_is_not_shared_with_another_server(both):
    port = int(both.address.rpartition(":")[2])
    assert both.address == f"127.0.0.1:{port}"
    with (
        Router() as router,
        listen("127.0.0.1", 0) as bound,
        pytest.raises(InputError, match="cannot listen for gRPC"),
    ):
        Listener(create_app(router), port).run([bound])


def test_without_its_extra_the_option_says_what_to_install(monkeypatch):
    monkeypatch.setitem(sys.modules, "grpc_reflection", None)
    with pytest.raises(InputError, match=r"pip install '\.\[grpc\]'"):
        serve_command(grpc_port=0)


@pytest.mark.skipif(not shutil.which("grpcurl"), reason="grpcurl is not on the path")
@pytest.mark.parametrize(
    "types", [[], ["-import-path", PROTO.parent, "-proto", PROTO.name]], ids=["reflection", "proto"]
)
def test_grpcurl_calls_it(both, types):
    def grpcurl(method, request):
        words = ["-H", f"authorization: Bearer {both.admin}", "-d", json.dumps(request), both.address, method]
        return subprocess.run(
            ["grpcurl", "-plaintext", *types, *words], capture_output=True, text=True, timeout=60
        )

    result = json.loads(grpcurl("reach.v1.Reach/Ask", {"text": "show order 880123"}).stdout)
    assert (result["ok"], result["decision"]["tool"]) == (True, "order.get")
    refused = grpcurl("reach.v1.Reach/Execute", {"tool": "order.gett"}).stderr
    assert "NotFound" in refused and '"code": "unknown_tool"' in refused

"""`RemoteRouter` against a real server, compared with the `Router` behind it."""

import asyncio
import inspect
import json
import os
import re
import subprocess
import sys
from contextlib import ExitStack
from datetime import UTC, datetime, timedelta
from importlib import import_module

import pytest

from reach_router import Caller, InputError, JobError, Plan, ProjectError, RemoteRouter, Router, ServerError
from reach_router.execution.audit.trail import RouterTrail
from reach_router.interfaces.remote.jobs import RemoteJobs
from reach_router.interfaces.remote.trail import RemoteTrail
from reach_router.plans.jobs.api import Jobs

NOW = datetime(2026, 3, 11, 10)
VIEWER = Caller("viewer", roles=["viewer"])
PING = {"tool": "net/ping", "description": "Ping the server", "effect": "read", "version": "2"}
TWO_CALLS = "check stock of PEN-12 and track ZT4410092871"
PLAN = {
    "inputs": {"user": None},
    "steps": [
        {"id": "orders", "tool": "order.query", "arguments": {"userId": "${inputs.user}"}},
        {"id": "details", "tool": "order.get", "forEach": "orders", "arguments": {"orderId": "${item.id}"}},
    ],
}


@pytest.fixture
def connect():
    with ExitStack() as stack:
        yield lambda served, role: stack.enter_context(RemoteRouter(served.url, served.key(role)))


@pytest.fixture
def remote(connect, served_shop):
    return connect(served_shop, "admin")


def surface(kind):
    """Each public name, with its parameters and their defaults, and whether it is awaited."""

    def shape(member):
        if not inspect.isfunction(member):
            return type(member).__name__
        parameters = inspect.signature(member).parameters.values()
        return inspect.iscoroutinefunction(member), [(p.name, p.kind, p.default) for p in parameters]

    public = [name for name in dir(kind) if not name.startswith("_") or name in ("__enter__", "__exit__")]
    return {name: shape(getattr(kind, name)) for name in public}


def settled(outcome):
    """Without what differs between two runs."""
    if isinstance(outcome, list):
        return [settled(one) for one in outcome]
    if not hasattr(outcome, "model_dump"):
        return outcome
    return type(outcome), re.sub(r'"request_id":"\w+"|"timings_ms":{.*?}', "", outcome.model_dump_json())


@pytest.mark.parametrize(
    ("local", "mirror", "only_local"),
    [
        (Router, RemoteRouter, {"load", "project"}),
        (RouterTrail, RemoteTrail, {"export", "prune", "replay", "unshipped"}),
        (Jobs, RemoteJobs, {"start", "close"}),
    ],
)
def test_it_has_the_methods_of_a_router(local, mirror, only_local):
    assert surface(mirror) == {
        name: shape for name, shape in surface(local).items() if name not in only_local
    }


@pytest.mark.parametrize(
    "use",
    [
        lambda r: r.route("用户 618 上个月待发货的订单", now=NOW, top_n=2),
        lambda r: r.route("880123", now=NOW.replace(tzinfo=UTC), tool="order.get"),
        lambda r: r.route_many(iter(["refunds since yesterday", "how tall is a giraffe"]), now=NOW),
        lambda r: r.resume(r.route("cancel the order", now=NOW), "880123"),
        lambda r: r.search("where is my parcel", 2, format="anthropic"),
        lambda r: r.ask("how tall is a giraffe", now=NOW),
        lambda r: r.ask("880123", after=r.ask("show the details of the order", now=NOW).decision),
        lambda r: r.call("order.query", {"userId": 618, "status": "已支付"}),
        lambda r: r.call("order.get"),
        lambda r: r.call("order.gett"),
        lambda r: r.fetch("0" * 32),
        lambda r: r.fetch(".."),
        lambda r: r.approve("a?b#c"),
        lambda r: r.explain("order.cancel", {"orderId": "880123"}, caller=VIEWER),
        lambda r: list(r.tools),
        lambda r: r.check_plan([{"tool": "order.gett"}, {"tool": "order.get"}]),
        lambda r: r.check_plan(PLAN, {}),
        lambda r: r.ask(TWO_CALLS, now=NOW),
        lambda r: r.ask(TWO_CALLS, now=NOW, run_plans=True),
        lambda r: r.run_plan(PLAN),
        lambda r: r.run_plan(Plan.model_validate(PLAN), {"user": "12345"}),
        lambda r: asyncio.run(r.arun_plan(PLAN, {"user": "12345"})),
        lambda r: asyncio.run(r.aroute("cancel the order", now=NOW)),
        lambda r: asyncio.run(r.aask("show order 880123", now=NOW)),
        lambda r: asyncio.run(r.acall("order.get", {"orderId": 880123})),
    ],
)
def test_it_answers_as_the_router_does(remote, shop, use):
    assert settled(use(remote)) == settled(use(shop))


@pytest.mark.parametrize(
    "use",
    [
        lambda r: r.route(" "),
        lambda r: r.route("\ud800"),
        lambda r: r.route("orders", tool="order.gett"),
        lambda r: r.route_many("one request"),
        lambda r: r.ask("x" * 8_001),
        lambda r: r.ask(object()),
        lambda r: r.search("orders", format="xml"),
        lambda r: r.fetch("0" * 32, offset=-1),
        lambda r: r.fetch("0" * 32, fields=[]),
        lambda r: r.feedback("0" * 32, True),
        lambda r: r.unregister("order.get"),
        lambda r: r.register({"tool": "order.get", "description": "Another"}),
        lambda r: r.run_plan("no such plan"),
        lambda r: r.jobs.list(state="asleep"),
        lambda r: r.audit.list(colour="red"),
        lambda r: r.audit.show("f" * 32),
    ],
)
def test_it_refuses_what_the_router_refuses(remote, shop, use):
    for router in (shop, remote):
        with pytest.raises(InputError):
            use(router)


def test_a_batch_has_one_moment(remote):
    assert len({decision.now for decision in remote.route_many(["refunds today"] * 3)}) == 1


def test_the_key_decides_who_calls(connect, served_shop, remote):
    viewer = connect(served_shop, "viewer")
    assert "order.cancel" not in viewer.tools
    assert viewer.call("order.cancel", {"orderId": "880123"}).error.code == "forbidden"
    with pytest.raises(InputError, match="takes the caller from the key"):
        remote.call("order.cancel", {"orderId": "880123"}, caller=VIEWER)

    talking = VIEWER.model_copy(update={"conversation": "对话 1"})
    [record] = viewer.audit.show(viewer.ask("show order 880123", caller=talking).request_id)
    assert (record.agent, record.conversation) == ("viewer", "对话 1")


def test_a_bad_key_raises(served_shop):
    with RemoteRouter(served_shop.url, "wrong") as stranger, pytest.raises(ServerError) as refused:
        stranger.ask("show order 880123")
    assert refused.value.code == "unauthorized"


def test_an_address_and_a_key_as_they_are_pasted(served_shop):
    with RemoteRouter(f" {served_shop.url}/v1/", served_shop.key("viewer") + "\r\n") as remote:
        assert remote.ask("show order 880123").ok
        remote.close()
        assert remote.ask("show order 880123").ok
    for url, key in [
        ("localhost:8000", "k"),
        (None, "k"),
        (served_shop.url, None),
        (served_shop.url, "a\nb"),
    ]:
        with pytest.raises(InputError):
            RemoteRouter(url, key)


def test_approval_idempotency_and_the_trail(connect, served):
    support, finance, admin = (connect(served, role) for role in ("support", "finance", "admin"))
    first, second = (support.call("refund.create", {"orderId": "880123", "amount": n}) for n in (600, 700))
    assert [call.reference for call in finance.approvals()] == [first.reference, second.reference]
    assert finance.approve(first.reference).ok
    assert finance.reject(second.reference, "too much").ok
    assert support.fetch(first.reference, limit=1, where="row.amount > 1", fields=["amount"]).data == [
        {"amount": 600}
    ]
    assert "too much" in support.fetch(second.reference).error.message

    for _ in range(2):
        assert support.call("order.cancel", {"orderId": "880123"}, idempotency_key="取消-1").ok
    assert support.call("order.cancel", {"orderId": "45012"}, idempotency_key="取消-1").error

    recent = {"since": datetime.now().astimezone() - timedelta(hours=1), "tool": "order.cancel"}
    assert admin.audit.list(**recent) == served.router.audit.list(**recent) != []
    assert admin.audit.stats(**recent) == served.router.audit.stats(**recent)
    with pytest.raises(InputError, match="only the tenant"):
        admin.audit.list(tenant="other")


def test_a_job_is_followed_to_its_end(remote, shop):
    job = remote.jobs.wait(remote.jobs.submit(PLAN, {"user": "12345"}).id, timeout=60)
    assert (job.state, job) == ("done", shop.jobs.get(job.id))
    assert remote.jobs.events(job.id, after=1) == shop.jobs.events(job.id)[1:] != []
    assert job.id in [one.id for one in remote.jobs.list(state="done")]

    def refusal(router, use):
        with pytest.raises(JobError) as refused:
            use(router.jobs)
        return refused.value.code, str(refused.value), refused.value.faults

    for use in (
        lambda jobs: jobs.submit(PLAN),
        lambda jobs: jobs.get("f" * 32),
        lambda jobs: jobs.cancel(job.id),
        lambda jobs: jobs.resume(job.id),
        lambda jobs: jobs.resolve(job.id, "orders", applied=True),
        lambda jobs: jobs.callback("wrong", 1),
    ):
        assert refusal(remote, use) == refusal(shop, use)


def test_a_parked_job_is_cancelled_resumed_and_resolved(remote):
    step = {"id": "order", "tool": "order.get", "arguments": {"orderId": "880123"}, "callback": True}
    job_id = remote.jobs.submit([step]).id
    assert remote.jobs.wait(job_id, timeout=60).waits[0].awaits == "callback"
    assert remote.jobs.cancel(job_id).state == "cancelled"
    assert remote.jobs.wait(remote.jobs.resume(job_id).id, timeout=60).state == "waiting"
    remote.jobs.resolve(job_id, "order", applied=True, data={"found": "by hand"})
    assert remote.jobs.wait(job_id, timeout=60).data == {"order": {"found": "by hand"}}


def test_feedback_teaches_the_server(connect, served):
    remote = connect(served, "admin")
    asked = remote.ask("whereabouts please for KX10293847")
    learned = remote.feedback(
        asked.request_id, tool="shipping.track", arguments={"trackingNumber": "KX10293847"}
    )
    assert remote.route("whereabouts please for ZT4410092871").trace.template == learned.activated is not None


def test_changing_the_catalogue(connect, served, shop_folder):
    remote = connect(served, "admin")
    registered = remote.register(PING)
    assert registered == remote.register(registered) == served.router.tools["net/ping"]
    remote.unregister("net/ping")
    assert "net/ping" not in remote.tools
    with pytest.raises(ProjectError, match="description"):
        remote.register({"tool": "mute"})

    remote.reload()
    (shop_folder / "index/broken.yaml").write_text("tools:\n  - tool: mute\n")
    with pytest.raises(ProjectError) as there:
        remote.reload()
    with pytest.raises(ProjectError) as here:
        served.router.reload()
    assert there.value.problems == here.value.problems


def test_it_loads_no_encoder_or_database():
    probe = (
        "import sys; from reach_router import RemoteRouter; "
        "print(*{'onnxruntime', 'faiss', 'sqlalchemy', 'fastapi'} & sys.modules.keys())"
    )
    assert subprocess.check_output([sys.executable, "-c", probe], text=True).strip() == ""


def test_langchain_tools_over_it(connect, served_shop):
    (import_module if os.environ.get("TEST_EVERYTHING") else pytest.importorskip)("langchain_core")
    from reach_router.langchain import reach_tools

    _, ask, *_ = reach_tools(connect(served_shop, "viewer"))
    asked = json.loads(ask.invoke({"text": "show the details of the order"}))
    [order] = json.loads(ask.invoke({"text": "880123", "after": asked["request_id"]}))["data"]
    assert (order["id"], order["phone"]) == ("880123", "***")

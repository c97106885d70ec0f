import asyncio
import inspect
import re
from datetime import UTC, datetime

import pytest
import typer
from hypothesis import given
from hypothesis import strategies as st

import reach_router
from reach_router import Caller, Decision, InputError, Result, Router
from reach_router.catalog.export import export_names
from reach_router.interfaces.cli.main import app

PROVIDER_NAME = re.compile(r"[A-Za-z_][A-Za-z0-9_-]{0,63}")
PING = {
    "tool": "ping",
    "description": "Ping the server",
    "execution": {"type": "python", "function": "builtins:dict"},
}


def test_the_public_names():
    assert reach_router.__all__ == [
        "Call", "CallFailed", "Caller", "Connector", "Decision", "InputError", "Job", "JobError",
        "ModelError", "Plan", "PlanResult", "ProjectError", "ReachError", "RemoteRouter", "Result", "Router",
        "ServerError", "StorageError", "tool",
    ]  # fmt: skip
    assert set(reach_router.__all__) <= set(dir(reach_router))
    assert " ".join(Caller.model_fields) == "agent tenant roles conversation"
    assert (
        " ".join(Result.model_fields)
        == "request_id ok data error total truncated decision note reference expires_at partial learned"
    )
    assert " ".join(Decision.model_fields) == (
        "status tool arguments plan confidence chance candidates missing issues question options stage "
        "llm_calls text now trace request_id returned"
    )


def test_the_public_methods():
    def parameters(method):
        found = inspect.signature(method).parameters.values()
        return " ".join("*" * (p.kind == p.KEYWORD_ONLY) + p.name for p in found if p.name != "self")

    properties = ("tools", "audit", "jobs", "project")
    names = [name for name in dir(Router) if not name.startswith("_") and name not in properties]
    assert parameters(Router) == "tools *synonyms *rules *policy *plans *lookups *settings"
    assert {name: parameters(getattr(Router, name)) for name in names} == {
        "load": "path *prepare",
        **dict.fromkeys(["route", "aroute"], "text *now *top_n *tool *context *caller"),
        **dict.fromkeys(
            ["ask", "aask"],
            "text *now *after *run_plans *context *caller *idempotency_key *traceparent *hops",
        ),
        **dict.fromkeys(
            ["call", "acall"], "tool arguments *now *after *caller *idempotency_key *traceparent *hops"
        ),
        **dict.fromkeys(
            ["run_plan", "arun_plan"], "plan inputs *now *caller *idempotency_key *traceparent *hops"
        ),
        "check_plan": "plan inputs *now *caller",
        "route_many": "texts *now *top_n *context *caller",
        "resume": "decision answer *now *context *caller",
        "feedback": "request_id correct *tool *arguments *plan *text *caller",
        "search": "text top_n *format *caller",
        "fetch": "reference *offset *limit *where *fields *caller",
        "approvals": "*caller",
        "renew": "reference *seconds *caller",
        "approve": "reference *caller",
        "reject": "reference reason *caller",
        "explain": "tool arguments *caller",
        "close": "",
        "register": "tool",
        "unregister": "tool",
        "reload": "",
    }


def test_the_public_commands():
    commands = typer.main.get_command(app).commands
    assert {name: " ".join(p.opts[0] for p in command.params) for name, command in commands.items()} == {
        "route": "text --project --json --as --agent --tenant --now --context --top-n --tool --explain",
        "ask": "text --project --json --as --agent --tenant --now --context --idempotency-key --traceparent"
        " --run-plans",
        "call": "tool arguments --project --json --as --agent --tenant --now --idempotency-key --traceparent"
        " --after",
        "eval": "dataset --project --json --as --encoding --folds --report --baseline --min --max "
        "--fit-thresholds --precision",
        "tune": "dataset --project --json --encoding",
        "init": "folder --project --json",
        "serve": "--project --host --port --grpc-port",
        "keys": "",
        "mcp": "--as --project --agent --tenant --context",
        "import": "",
        "rules": "",
        "templates": "",
        "tools": "",
        "examples": "",
        **dict.fromkeys(["policy", "approvals", "audit", "plan", "jobs", "storage", "etcd"], ""),
        "fetch": "reference --project --json --as --agent --tenant --offset --limit --where --fields",
        "renew": "reference --project --json --as --agent --tenant --seconds",
        "feedback": "request_id --project --json --as --agent --tenant --correct --tool --arguments --text"
        " --plan",
    }


def test_the_public_subcommands():
    caller = "--project --json --as --agent --tenant"
    filters = "--project --json --since --until --tool --agent --tenant"
    groups = typer.main.get_command(app).commands
    assert {
        f"{group} {name}": " ".join(p.opts[0] for p in command.params)
        for group in groups
        for name, command in getattr(groups[group], "commands", {}).items()
    } == {
        "import openapi": "source --project --json --name --prefix --base-url --encoding --dry-run",
        "import mcp": "source --project --json --name --prefix --auth --env --server --timeout --encoding"
        " --dry-run",
        "tools mark-read": "tools --project --json",
        "tools grant": "role tools --project --json",
        "examples draft": "tools --project --json --count",
        **dict.fromkeys(["examples list", "examples accept", "examples drop"], "which --project --json"),
        "import grpc": "source --project --json --name --prefix --base-url --read --auth --ca --cert --key"
        " --timeout --dry-run",
        "import rasa": "source --project --json --name --prefix --encoding --dry-run",
        "import csv": "source --project --json --name --encoding --dry-run",
        "plan check": f"plan inputs {caller} --now --encoding",
        "plan run": f"plan inputs {caller} --now --encoding --idempotency-key",
        "plan schema": "--project --json",
        "jobs submit": f"plan inputs {caller} --now --encoding --idempotency-key --wait",
        "jobs list": f"{caller} --state --limit",
        **dict.fromkeys(["jobs show", "jobs wait", "jobs cancel"], f"job {caller}"),
        "jobs events": f"job {caller} --after",
        "jobs resume": f"job {caller} --wait",
        "jobs resolve": f"job step --applied {caller} --item --data --note --wait",
        "jobs callback": "token --project --data --error",
        "jobs work": "--project --until-idle",
        "policy explain": f"tool arguments {caller}",
        "approvals list": caller,
        "approvals approve": f"reference {caller}",
        "approvals reject": f"reference {caller} --reason",
        "audit list": f"{filters} --outcome --limit",
        "audit show": "request_id --project --json",
        "audit resolve": "request_id --applied --project --json --note --agent",
        "audit stats": filters,
        **dict.fromkeys(["audit export", "audit replay"], f"{filters} --outcome"),
        "audit prune": "--before --project --json --unknown --unshipped",
        "audit ship": "--project --json --follow --again",
        **dict.fromkeys(["audit template", "audit dashboard"], "--project --json"),
        "etcd push": "--project --json --skip --dry-run",
        "keys create": "agent --role --project --json --tenant --expires",
        **dict.fromkeys(["storage copy", "storage new-key"], "--project --json"),
        "keys list": "--project --json",
        "keys revoke": "key --project --json",
        "rules lint": "--project --json --strict",
        "rules suggest": "dataset --project --json --encoding --tenant --limit --only --apply",
        "rules test": "--project --json",
        **dict.fromkeys(["templates list", "templates export"], "--project --json --tenant"),
        **dict.fromkeys(
            ["templates show", "templates remove", "templates approve"],
            "template_id --project --json --tenant",
        ),
    }


def test_async_and_sync_forms_inside_a_running_loop(shop):
    text, arguments = "show order 880123", {"orderId": 880123}
    sleep = {"type": "python", "function": "asyncio:sleep"}
    sleeper = Router([PING | {"execution": sleep, "parameters": {"additionalProperties": True}}])

    async def notebook():
        assert (await shop.aroute(text)).arguments == shop.route(text).arguments == {"orderId": "880123"}
        assert sleeper.call("ping", {"delay": 0, "result": "up"}).data == "up"
        awaited = await asyncio.gather(shop.aask(text), shop.acall("order.get", arguments))
        return [*awaited, shop.ask(text), shop.call("order.get", arguments)]

    assert [result.data[0]["id"] for result in asyncio.run(notebook())] == ["880123"] * 4


def test_a_batch_gives_the_same_decisions(shop):
    texts = ["refunds since yesterday", "how tall is a giraffe", "cancel the order", "the refund queue"]
    now = datetime(2026, 3, 11, 10)

    def settled(decisions):
        return [one.model_dump(exclude={"request_id": True, "trace": {"timings_ms"}}) for one in decisions]

    assert settled(shop.route_many(texts, now=now)) == settled(shop.route(text, now=now) for text in texts)
    with pytest.raises(InputError):
        shop.route_many("one request")


def test_a_naive_moment_takes_the_timezone_setting():
    router = Router([PING], settings={"timezone": "Asia/Shanghai"})
    assert router.route("ping", now=datetime(2026, 3, 11)).now.isoformat().endswith("+08:00")
    assert router.route("ping", now=datetime(2026, 3, 11, tzinfo=UTC)).now.isoformat().endswith("+00:00")


def test_a_router_in_memory_writes_no_file(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    router = Router([PING])
    router.register({"tool": "music", "description": "Play a song"})
    assert router.ask("ping the server").ok
    assert not list(tmp_path.iterdir())


def test_a_caller_without_a_grant_sees_no_tool(shop):
    guest = Caller(roles=["guest"])
    decision = shop.route("show order 880123", caller=guest)
    assert (decision.status, decision.candidates) == ("no_match", [])
    assert shop.search("show order 880123", caller=guest) == []


@pytest.mark.parametrize(
    ("form", "key"), [("openai", "parameters"), ("anthropic", "input_schema"), ("mcp", "inputSchema")]
)
def test_search_gives_tools_that_call_accepts(shop, form, key):
    found = shop.search("where is my parcel", 3, format=form)
    best = found[0]["function"] if form == "openai" else found[0]
    assert (len(found), best["name"]) == (3, "shipping_track")
    assert best[key] == shop.tools["shipping.track"].parameters
    assert shop.call(best["name"], {"trackingNumber": "KX10293847"}).total == 2
    assert len(Router(found).tools) == 3


def test_a_long_request_is_searched_whole(shop):
    text = "The weather was mild and we walked along the river. " * 100 + "Please disable that coupon."
    assert shop.search(text, 1, format="mcp")[0]["name"] == "coupon_disable"


def test_search_names_its_formats(shop):
    with pytest.raises(InputError, match="openai, anthropic, mcp"):
        shop.search("orders", format="xml")


@given(st.sets(st.text("a._-1查询", min_size=1, max_size=3) | st.text("a.", min_size=62, max_size=70)))
def test_exported_names_fit_providers_and_stay_apart(ids):
    names = export_names(ids)
    assert all(map(PROVIDER_NAME.fullmatch, names.values()))
    assert len(set(names.values())) == len(ids)
    assert all(name == tool or name not in ids for tool, name in names.items())

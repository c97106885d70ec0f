"""One Reach in front of another, through the `agent` connector."""

import pytest

from reach_router import Router

TEXT = {"type": "object", "properties": {"text": {"type": "string"}}, "required": ["text"]}
MCP_ACCEPT = {"Accept": "application/json, text/event-stream"}


def relay(url, variable):
    execution = {"type": "agent", "url": url, "auth": variable}
    return {"tool": "relay", "description": "Hand a request on", "parameters": TEXT, "execution": execution}


def settings(variable, **execution):
    return {"credentials": {variable: {"env": variable, "hosts": ["127.0.0.1"]}}, "execution": execution}


@pytest.fixture
def front(served, monkeypatch):
    monkeypatch.setenv("SHOP_KEY", served.key("viewer", agent="front"))
    with Router([relay(served.url, "SHOP_KEY")], settings=settings("SHOP_KEY")) as router:
        yield lambda text: router.call("relay", {"text": text})


def test_the_other_reach_answers_under_its_own_policy(front, served, monkeypatch):
    [order] = front("查看订单 880123 的详情").data
    assert (order["id"], order["phone"]) == ("880123", "***")
    for text, code in [("cancel order 880123", "forbidden"), ("how tall is a giraffe", "not_routed")]:
        error = front(text).error
        assert (error.code, code in error.message) == ("business", True)
    assert len(served.router.audit.list(agent="front")) == 3

    monkeypatch.setenv("SHOP_KEY", "wrong")
    assert "unauthorized" in front("show order 880123").error.message


@pytest.mark.parametrize(("entrance", "most"), [("http", 3), ("http", 1), ("mcp", 2)])
def test_two_that_hand_on_to_each_other_stop_at_the_hop_limit(serve, monkeypatch, entrance, most):
    rules = [{"tool": "relay", "sentences": ["go round"], "set": {"text": "go round"}}]
    unwired = {"tool": "relay", "description": "Hand a request on", "parameters": TEXT}
    left, right = (
        serve(Router([unwired], rules=rules, settings=settings(name, max_hops=most)))
        for name in ("RIGHT", "LEFT")
    )
    for here, there, name in ((left, right, "RIGHT"), (right, left, "LEFT")):
        monkeypatch.setenv(name, there.key("admin", agent="peer"))
        here.router.register(relay(there.url, name))

    client = left.client("admin")
    if entrance == "http":
        result, before = client.post("/v1/ask", json={"text": "go round"}).json(), 0
    else:
        call = {"name": "ask", "arguments": {"text": "go round"}}
        body = {"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": call}
        response = client.post("/mcp", json=body, headers=MCP_ACCEPT | {"Reach-Hops": "1"})
        result, before = response.json()["result"]["structuredContent"], 1

    assert (result["error"]["code"], "execution.max_hops" in result["error"]["message"]) == ("protocol", True)
    assert sum(len(served.router.audit.list(agent="peer")) for served in (left, right)) == most - before

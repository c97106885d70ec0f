import asyncio
from datetime import UTC, datetime

import pytest
from mcp import Client
from mcp.client.oauth import BearerAuth

from reach_router import Caller, Router, StorageError
from reach_router.storage import questions

ACCEPT = {"Accept": "application/json, text/event-stream"}
LISTING = {"jsonrpc": "2.0", "id": 1, "method": "tools/list"}
CANCEL = {"tool": "order.cancel", "arguments": {"orderId": "880123"}}


async def used(served, key, name, arguments, mode="auto"):
    async with Client(f"{served.url}/mcp", auth=BearerAuth(key), mode=mode) as client:
        return await client.call_tool(name, arguments)


def use(served, key, name, **arguments):
    return asyncio.run(used(served, key, name, arguments)).structured_content


@pytest.mark.parametrize("mode", ["auto", "legacy"])
def test_callers_at_once_each_get_their_own_policy(served_shop, mode):
    keys = [served_shop.key(role, agent=f"{role}-{mode}") for role in ("admin", "viewer", "guest")]

    async def together():
        show = {"tool": "order.get", "arguments": {"orderId": "880123"}}
        return await asyncio.gather(*(used(served_shop, key, "call", show, mode) for key in keys * 3))

    replies = [result.structured_content for result in asyncio.run(together())]
    seen = [
        reply["data"][0]["phone"] == "***" if reply["ok"] else reply["error"]["code"] for reply in replies
    ]
    assert seen == [False, True, "forbidden"] * 3


def test_search_shows_only_what_the_key_may_use(served_shop):
    def best(role):
        return [
            tool["name"] for tool in use(served_shop, served_shop.key(role), "search", text="cancel")["tools"]
        ]

    assert best("support")[0] == "order_cancel"
    assert "order_cancel" not in best("viewer")


@pytest.fixture(params=["sqlite", "postgresql"])
def database(request, monkeypatch):
    if request.param == "postgresql":
        monkeypatch.setenv(
            "REACH_STORAGE__DATABASE", request.getfixturevalue("postgres_server").new_database()
        )
    return request.param


def test_a_question_is_answered_on_another_server_and_runs_once(database, serve, shop_folder):
    first, second = serve(shop_folder), serve(shop_folder)
    assert first.server.project.database.url.get_backend_name() == database
    key = first.key("support")
    answer = {"text": "880123", "after": use(first, key, "ask", text="cancel the order")["request_id"]}
    assert not use(second, first.key("support", agent="other"), "ask", **answer)["ok"]

    async def twice():
        return await asyncio.gather(*(used(served, key, "ask", answer) for served in (first, second)))

    assert sorted(result.is_error for result in asyncio.run(twice())) == [False, True]
    assert len(first.router.audit.list(tool="order.cancel", outcome="ok")) == 1


def test_old_and_surplus_questions_are_dropped(served_shop):
    database, owner = served_shop.server.project.database, Caller("forgetful")
    asked = [served_shop.router.route("cancel the order", now=datetime.now(UTC)) for _ in range(4)]
    for decision in asked[:3]:
        questions.keep(database, decision, owner, seconds=60, most=2)
    questions.keep(database, asked[3], owner, seconds=-1, most=3)
    assert questions.take(database, asked[1].request_id, Caller("forgetful", conversation="other")) is None
    assert [questions.take(database, one.request_id, owner) for one in asked] == [None, *asked[1:3], None]


def test_the_gate_stands_before_it(served_shop):
    def status(client, body=LISTING, **headers):
        return client.post("/mcp", json=body, headers=ACCEPT | headers).status_code

    viewer = served_shop.client("viewer")
    assert status(served_shop.client()) == status(served_shop.client(key="wrong")) == 401
    assert status(viewer) == status(viewer, Host="reach.example") == 200
    assert status(viewer, Origin="https://page.example") == 403
    assert status(viewer, LISTING | {"params": {"cursor": "x" * 1_100_000}}) == 413


def test_a_call_shows_in_the_audit_and_the_metrics(served_shop, until):
    body = LISTING | {"method": "tools/call", "params": {"name": "call", "arguments": CANCEL}}
    response = served_shop.client("viewer").post("/mcp/", json=body, headers=ACCEPT)
    [record] = served_shop.router.audit.show(response.headers["x-request-id"])
    assert (record.agent, record.error_code) == ("viewer", "forbidden")
    admin = served_shop.client("admin")
    assert until(lambda: 'route="/mcp"' in admin.get("/metrics").text)


def test_the_cause_of_a_breakdown_goes_to_the_log_alone(served_shop, monkeypatch, caplog):
    def broken(*_, **__):
        raise StorageError("the database private.db cannot be used")

    monkeypatch.setattr(Router, "ask", broken)
    reply = use(served_shop, served_shop.key("viewer"), "ask", text="show order 880123")
    assert reply["error"]["code"] == "internal"
    assert "private.db" in caplog.text
    assert "private.db" not in str(reply)


def test_a_call_follows_a_request_that_another_server_took(database, serve, shop_folder):
    first, second = serve(shop_folder), serve(shop_folder)
    key = first.key("viewer")
    for order in ("880123", "880124", "880125"):
        use(first, key, "search", text=f"xyzzy {order}")
        assert use(second, key, "call", tool="order_get", arguments={"orderId": order})["ok"]
    decision = second.router.route("xyzzy 45012", caller=Caller("viewer", roles=["viewer"]))
    assert (decision.stage, decision.arguments) == ("template", {"orderId": "45012"})


def test_over_plain_http_a_call_names_its_request(served_shop):
    viewer, show = served_shop.client("viewer"), {"tool": "order.get", "arguments": {"orderId": "880123"}}
    asked = viewer.post("/v1/ask", json={"text": "plugh 880123"}).json()
    called = viewer.post("/v1/tools/execute", json=show | {"after": asked["request_id"]}).json()
    assert called["learned"]["note"].startswith("1 of the 3")

"""Context and "it", over HTTP and MCP."""

from reach_router import RemoteRouter

ORDER = {"orderId": "880123"}


def test_context_comes_in_the_body_or_a_header(served_shop):
    client, asking = served_shop.client("support"), {"text": "show the details of the order"}
    header = {"Reach-Context": '{"orderId": "45012"}'}

    def arguments(body, headers):
        return client.post("/v1/route", json=body, headers=headers).json()["arguments"]

    assert arguments(asking, header) == {"orderId": "45012"}
    assert arguments(asking | {"context": ORDER}, header) == ORDER
    refused = client.post("/v1/ask", json=asking, headers={"Reach-Context": "orderId=1"})
    assert "Reach-Context" in refused.json()["error"]["message"]


def test_a_remote_router_carries_both(served_shop):
    with RemoteRouter(served_shop.url, served_shop.key("support", agent="far")) as remote:
        listed = remote.ask("list the orders", context={"userId": 12345})
        assert remote.ask("show the first one", after=listed.decision).decision.arguments == ORDER


def test_an_mcp_connection_has_a_context_and_a_conversation(served_shop):
    client = served_shop.client("support", agent="chatty")
    headers = {
        "Accept": "application/json",
        "Reach-Context": '{"userId": 12345}',
        "Reach-Conversation": "one",
    }
    for text in ("list the orders", "show the first one"):
        call = {"name": "ask", "arguments": {"text": text}}
        body = {"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": call}
        reply = client.post("/mcp", json=body, headers=headers).json()["result"]["structuredContent"]
    assert (reply["tool"], reply["arguments"]) == ("order.get", ORDER)

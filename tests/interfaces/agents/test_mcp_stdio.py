import asyncio
import json
import os
import sys

from mcp import Client, StdioServerParameters, stdio_client

from reach_router import Router

NOISY = """
tool: noisy
description: Print a line
effect: read
execution: {type: python, function: "noisy:speak"}
"""


def test_the_official_client_works_under_the_role(shop_folder):
    (shop_folder / "index/noisy.yaml").write_text(NOISY)
    (shop_folder / "noisy.py").write_text(
        "def speak():\n    print('stray', end='', flush=True)\n    return 1\n"
    )
    (shop_folder / "rules/noisy.yaml").write_text("policy: [{role: viewer, tools: [noisy]}]")
    words = [
        "-m",
        "reach_router",
        "mcp",
        "--as",
        "viewer",
        "--as",
        "suport",
        "--agent",
        "desk",
        "--project",
        str(shop_folder),
    ]
    start = StdioServerParameters(command=sys.executable, args=words, env=dict(os.environ))

    async def converse(log):
        async with Client(stdio_client(start, log)) as client:
            listed = (await client.list_tools()).tools
            hints = {tool.name: tool.annotations.read_only_hint for tool in listed}
            assert hints == {"search": True, "ask": False, "call": False, "fetch": True, "feedback": False}

            found = await client.call_tool("search", {"text": "refund or cancel an order", "top_n": 20})
            names = {tool["name"] for tool in found.structured_content["tools"]}
            assert names == {"order_query", "order_get", "stock_check", "shipping_track", "noisy"}

            shown = await client.call_tool("ask", {"text": "查看订单 880123 的详情"})
            assert json.loads(shown.content[0].text) == shown.structured_content
            order = shown.structured_content["data"][0]
            assert (order["id"], set(order["phone"])) == ("880123", {"*"})

            cancel = {"tool": "order.cancel", "arguments": {"orderId": "880123"}}
            refused = await client.call_tool("call", cancel)
            assert (refused.is_error, refused.structured_content["error"]["code"]) == (True, "forbidden")
            assert (await client.call_tool("call", {"tool": "noisy"})).structured_content["data"] == 1

    with (shop_folder / "log").open("w") as log:
        asyncio.run(asyncio.wait_for(converse(log), 120))
    assert "did you mean 'support'" in (shop_folder / "log").read_text()
    records = Router.load(shop_folder).audit.list(agent="desk")
    assert [record.tool for record in records] == ["noisy", "order.cancel", "order.get"]

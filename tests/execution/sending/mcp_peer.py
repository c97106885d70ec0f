"""An MCP server with one tool for each way to answer: `mcp_peer.py [http]`."""

import asyncio
import json
import os
import socket
import sys

import uvicorn
from mcp import types
from mcp.server.lowlevel import Server
from mcp.server.stdio import stdio_server

calls = []


async def call_tool(context, params):
    calls.append(params.name)
    if params.name == "die":
        os._exit(1)
    if params.name == "hang":
        await asyncio.sleep(600)
    if params.name == "rows":  # as the SDK's own server sends a function's list
        rows = [json.dumps({"id": n}) for n in range(params.arguments["count"])]
        return types.CallToolResult(content=[types.TextContent(type="text", text=row) for row in rows])
    text = {"big": "x" * 1_000_000, "fail": "out of stock"}.get(params.name)
    facts = {"pid": os.getpid(), "calls": calls, "arguments": params.arguments, "meta": context.meta}
    content = [types.TextContent(type="text", text=text or json.dumps(facts, default=str))]
    return types.CallToolResult(content=content, is_error=params.name == "fail")


async def list_tools(context, params):
    return types.ListToolsResult(tools=[types.Tool(name="facts", input_schema={"type": "object"})])


server = Server("Peer", on_call_tool=call_tool, on_list_tools=list_tools)


async def over_stdio():
    print("a banner that is not JSON", flush=True)
    async with stdio_server() as streams:
        await server.run(*streams, server.create_initialization_options())


def over_http():
    """At /old it refuses the newer protocol, and so keeps sessions. /forget makes it lose them.

    It then answers 404, or at /old/bare and /old/express 400, as many servers do.
    """
    app = server.streamable_http_app()
    seen, forgotten = set(), set()

    async def front(scope, receive, send):
        if scope["type"] != "http":
            return await app(scope, receive, send)
        headers, status, body = dict(scope["headers"]), None, b""
        seen.update(filter(None, [headers.get(b"mcp-session-id")]))
        if scope["path"] == "/forget":
            forgotten.update(seen)
            status = 200
        elif headers.get(b"authorization") != b"Bearer sesame-token":
            status = 401
        elif headers.get(b"mcp-session-id") in forgotten:
            status = 404 if scope["path"] == "/old" else 400
            if scope["path"] == "/old/express":
                error = {"code": -32000, "message": "Bad Request: No valid session ID provided"}
                body = json.dumps({"jsonrpc": "2.0", "error": error, "id": None}).encode()
        elif scope["path"].startswith("/old") and headers.get(b"mcp-protocol-version", b"") >= b"2026":
            status = 400
        if status is None:
            return await app(scope | {"path": "/mcp"}, receive, send)
        await send({"type": "http.response.start", "status": status, "headers": []})
        return await send({"type": "http.response.body", "body": body})

    listener = socket.create_server(("127.0.0.1", 0))
    print(listener.getsockname()[1], flush=True)
    uvicorn.Server(uvicorn.Config(front, log_level="critical")).run([listener])


if __name__ == "__main__":
    over_http() if "http" in sys.argv else asyncio.run(over_stdio())

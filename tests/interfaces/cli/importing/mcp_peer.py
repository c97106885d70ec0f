"""An MCP server that lists five tools two at a time: `mcp_peer.py [circle | http]`."""

import asyncio
import os
import socket
import sys

import uvicorn
from mcp import types
from mcp.server.lowlevel import Server
from mcp.server.stdio import stdio_server

NAMES = ["one", "two", "three", "four", os.environ.get("LAST_TOOL", "five")]


async def list_tools(context, params):
    start = int(params.cursor) if params and params.cursor else 0
    tools = [
        types.Tool(name=name, description=f"Tool {name}", input_schema={"type": "object"})
        for name in NAMES[start : start + 2]
    ]
    following = "2" if "circle" in sys.argv else str(start + 2) if start + 2 < len(NAMES) else None
    return types.ListToolsResult(tools=tools, next_cursor=following)


server = Server("Counter", on_list_tools=list_tools)


async def over_stdio():
    async with stdio_server() as streams:
        await server.run(*streams, server.create_initialization_options())


def over_http():
    app = server.streamable_http_app()

    async def guarded(scope, receive, send):
        if scope["type"] == "http" and (b"authorization", b"Bearer sesame") not in scope["headers"]:
            await send({"type": "http.response.start", "status": 401, "headers": []})
            await send({"type": "http.response.body"})
        else:
            await app(scope, receive, send)

    listener = socket.create_server(("127.0.0.1", 0))
    print(listener.getsockname()[1], flush=True)
    uvicorn.Server(uvicorn.Config(guarded, log_level="error")).run([listener])


if __name__ == "__main__":
    over_http() if "http" in sys.argv else asyncio.run(over_stdio())

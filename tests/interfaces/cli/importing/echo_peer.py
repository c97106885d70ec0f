"""An MCP server on the standard library alone, which starts at once and tells how it was started."""

import json
import os
import sys

TOOLS = [
    {
        "name": "facts",
        "description": "Tell how the server was started",
        "annotations": {"readOnlyHint": True},
    },
    {"name": "peek", "description": "Look at the queue"},
    {"name": "purge", "description": "Empty the queue", "annotations": {"destructiveHint": True}},
]
TOOLS[2]["description"] += os.environ.get("API_KEY", "")
if "writes" in sys.argv:
    TOOLS[0]["annotations"] = {"readOnlyHint": False}
ABOUT = {"protocolVersion": "2025-06-18", "capabilities": {}, "serverInfo": {"name": "echo", "version": "1"}}
FACTS = {"args": sys.argv[1:], "env": dict(os.environ), "cwd": os.getcwd(), "pid": os.getpid()}  # noqa: PTH109

for message in map(json.loads, sys.stdin):
    failed = message.get("params", {}).get("name") == "purge"
    called = {
        "content": [{"type": "text", "text": json.dumps(FACTS["args"] if failed else FACTS)}],
        "isError": failed,
    }
    results = {
        "initialize": ABOUT,
        "tools/list": {"tools": [one | {"inputSchema": {"type": "object"}} for one in TOOLS]},
    }
    result = (results | {"tools/call": called}).get(message["method"])
    reply = {"result": result} if result else {"error": {"code": -32601, "message": "unknown"}}
    if "id" in message:
        print(json.dumps({"jsonrpc": "2.0", "id": message["id"]} | reply), flush=True)

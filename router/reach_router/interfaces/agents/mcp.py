"""The few tools as an MCP server."""

import logging
from collections.abc import Awaitable, Callable, Mapping
from importlib.metadata import version
from typing import Any

from anyio import to_thread
from mcp import types
from mcp.server import Server, ServerRequestContext
from mcp.server.stdio import stdio_server

from reach_router.core.decision import Caller
from reach_router.interfaces.agents.forms import MCP_FORMS
from reach_router.interfaces.agents.replies import AgentReply, refusal
from reach_router.interfaces.agents.toolkit import Toolkit

Context = ServerRequestContext[Any]

INSTRUCTIONS = (
    "Reach stands in front of a catalogue of tools. `ask` does a simple task in one step. If it finds "
    "no tool or asks for what you gave, or the arguments are long or nested, use `search` and then `call`."
)
# The cause may name a database or a file, so it goes to the log alone.
_BROKEN = "Reach failed, and its log says why. If this was a write, check its effect before sending it again"

logger = logging.getLogger("reach_router")


def mcp_server(use: Callable[[str, Mapping[str, Any]], Awaitable[AgentReply]]) -> Server[Any]:
    """`use` carries out one of the few tools, for whoever the transport knows the caller to be."""
    tools = [
        types.Tool(
            name=form.name,
            description=form.describe(),
            input_schema=form.input_schema(),
            annotations=types.ToolAnnotations(read_only_hint=form.read_only),
        )
        for form in MCP_FORMS
    ]

    async def list_tools(context: Context, _: types.PaginatedRequestParams | None) -> types.ListToolsResult:
        return types.ListToolsResult(tools=tools)

    async def call_tool(context: Context, call: types.CallToolRequestParams) -> types.CallToolResult:
        try:
            reply = await use(call.name, call.arguments or {})
        except Exception:
            logger.exception("the MCP tool %r failed", call.name)
            reply = refusal("internal", _BROKEN)
        return types.CallToolResult(
            content=[types.TextContent(text=reply.text)],
            structured_content=reply.content,
            is_error=reply.failed,
        )

    return Server(
        "reach",
        version=version("reach-router"),
        instructions=INSTRUCTIONS,
        on_list_tools=list_tools,
        on_call_tool=call_tool,
    )


async def serve_stdio(toolkit: Toolkit, caller: Caller) -> None:
    """Until the client closes the input. Meanwhile, what a tool prints goes to stderr."""
    server = mcp_server(lambda name, given: to_thread.run_sync(toolkit.use, name, given, caller))
    async with stdio_server() as (incoming, outgoing):
        await server.run(incoming, outgoing, server.create_initialization_options())

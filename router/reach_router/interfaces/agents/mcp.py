"""The few tools as an MCP server."""

import logging
from collections.abc import Awaitable, Callable, Mapping
from importlib.metadata import version
from typing import Any

from anyio import create_task_group, sleep, to_thread
from mcp import types
from mcp.server import Server, ServerRequestContext
from mcp.server.stdio import stdio_server
from mcp_types.version import MODERN_PROTOCOL_VERSIONS

from reach_router.core.decision import Caller
from reach_router.interfaces.agents.forms import MCP_FORMS
from reach_router.interfaces.agents.reminders import Reminders
from reach_router.interfaces.agents.replies import AgentReply, refusal
from reach_router.interfaces.agents.toolkit import Toolkit

Context = ServerRequestContext[Any]

INSTRUCTIONS = (
    "Reach stands in front of a catalogue of tools. `ask` does a simple task in one step. If it finds "
    "no tool or asks for what you gave, or the arguments are long or nested, use `search` and then `call`."
)
# The cause may name a database or a file, so it goes to the log alone.
_BROKEN = "Reach failed, and its log says why. If this was a write, check its effect before sending it again"
_REMIND_SECONDS = 0.25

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
    reminders = Reminders()
    listener = _Listener(reminders, caller)

    async def use(name: str, given: Mapping[str, Any]) -> AgentReply:
        return reminders.added_to(await to_thread.run_sync(toolkit.use, name, given, caller), caller)

    server = mcp_server(use)
    server.middleware.append(listener.note)
    server.add_request_handler("logging/setLevel", types.SetLevelRequestParams, listener.set_level)
    async with stdio_server() as (incoming, outgoing), create_task_group() as tasks:
        tasks.start_soon(listener.remind)
        await server.run(incoming, outgoing, server.create_initialization_options())
        tasks.cancel_scope.cancel()


class _Listener:
    """A client that is sent reminders as log messages. Since 2026-07-28, MCP allows none between requests."""

    def __init__(self, reminders: Reminders, caller: Caller) -> None:
        self._reminders, self._caller = reminders, caller
        self._context: Context | None = None
        self._wants_warnings = True

    async def note(self, ctx: Context, call_next: Callable[[Context], Awaitable[Any]]) -> Any:
        if ctx.method == "tools/call" and ctx.protocol_version not in MODERN_PROTOCOL_VERSIONS:
            self._context = ctx
        return await call_next(ctx)

    async def set_level(self, context: Context, wanted: types.SetLevelRequestParams) -> types.EmptyResult:
        self._wants_warnings = wanted.level in ("debug", "info", "notice", "warning")
        return types.EmptyResult()

    async def remind(self) -> None:
        while True:
            await sleep(_REMIND_SECONDS)
            if self._context and self._wants_warnings and (data := self._reminders.to_push(self._caller)):
                message = types.LoggingMessageNotificationParams(level="warning", logger="reach", data=data)
                await self._context.session.send_notification(
                    types.LoggingMessageNotification(params=message)
                )

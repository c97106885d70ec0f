"""A tool of an MCP server, over a session that is kept, and opened again when it has ended."""

import asyncio
import shlex
from typing import Any

import httpx2
from mcp import Client, types
from mcp.shared.exceptions import ConnectionClosedError, MCPError, SessionNotFoundError

from reach_router.execution.connectors.base import Call, Connector, Options
from reach_router.execution.connectors.mcp_transports import (
    Interrupted,
    Link,
    TooLarge,
    over_http,
    over_stdio,
)
from reach_router.execution.connectors.processes import ProcessOptions, without_variables
from reach_router.execution.connectors.streams import structured
from reach_router.execution.failure import CallFailed


class _Server(ProcessOptions):
    url: str | None = None
    command: str | tuple[str, ...] = ()
    args: tuple[str, ...] = ()

    @property
    def words(self) -> list[str]:
        return [*([self.command] if isinstance(self.command, str) else self.command), *self.args]


class _Shape(Options):
    many: bool = False


class _Session:
    """The SDK's client must be entered and left by one task, so each has a task of its own."""

    def __init__(self, call: Call, server: _Server) -> None:
        self.link = Link()
        self.client: Client | None = None
        self.error: Exception | None = None
        self.settled = asyncio.Event()
        self.task = asyncio.create_task(self._hold(call, server))

    async def _hold(self, call: Call, server: _Server) -> None:
        if server.url:
            transport = over_http(call, server.url, self.link)
        else:
            transport = over_stdio(call, server.words, server, self.link)
        try:
            async with (
                asyncio.timeout(call.settings.execution.call_timeout_ms / 1000) as opening,
                Client(transport, validate_tool_results=False, cache=None) as self.client,
            ):
                opening.reschedule(None)
                self.settled.set()
                await self.link.ended.wait()
        except Exception as error:
            self.error = error
        finally:
            self.link.ended.set()
            self.settled.set()


class McpConnector(Connector):
    """`type: mcp`: calls a tool of an MCP server."""

    def __init__(self) -> None:
        self._current: dict[tuple[_Server, str | None], _Session] = {}
        self._open: set[_Session] = set()

    def downstream(self, call: Call) -> str:
        server = call.options(_Server)
        if bool(server.url) == bool(server.command):
            raise call.misconfigured("it needs either `url` or `command`")
        if call.execution.auth and not server.url:
            raise call.misconfigured("`auth` goes with a `url`; a command is passed variables by `env`")
        return super().downstream(call) if server.url else shlex.join(server.words)

    async def send(self, call: Call) -> Any:
        server = call.options(_Server)
        with call.connecting(slow=True):
            secret = await call.secret(server.url) if server.url else None
            session = self._session(call, server)
            session.link.headers = dict([secret.header]) if secret else {}
            await session.settled.wait()
        many = call.options(_Shape).many or (call.tool.output_schema or {}).get("type") == "array"
        name = str(call.execution.options.get("tool") or call.tool.id)
        meta: Any = {"traceparent": call.traceparent} if call.traceparent else None
        try:
            if session.client is None or session.link.ended.is_set():
                call.attempt.left = False
                raise session.error or ConnectionError()
            result = await session.client.call_tool(name, call.arguments, meta=meta)
        except Exception as error:
            failure = _failure(error, call, session.link)
            if secret and failure.code == "business" and failure.refused:
                call.vault.forget(secret)
            raise failure from None
        if result.is_error:
            said = "\n".join(part.text for part in result.content if isinstance(part, types.TextContent))
            raise CallFailed("business", f"{call.tool.id} failed", detail=without_variables(said, server))
        return _rows(result) if many else _data(result)

    async def close(self) -> None:
        for session in self._open:
            session.link.ended.set()
            if not session.settled.is_set():
                session.task.cancel()
        await asyncio.gather(*(session.task for session in self._open), return_exceptions=True)

    def _session(self, call: Call, server: _Server) -> _Session:
        key = server, call.execution.auth
        if key not in self._current or self._current[key].link.ended.is_set():
            session = self._current[key] = _Session(call, server)
            self._open.add(session)
            session.task.add_done_callback(lambda _: self._open.discard(session))
        return self._current[key]


def _failure(error: BaseException, call: Call, link: Link) -> CallFailed:
    while isinstance(error, BaseExceptionGroup):
        error = error.exceptions[0]
    cause = error.__cause__ if isinstance(error, ConnectionClosedError) and error.__cause__ else error
    server = f"the MCP server of {call.tool.id}"
    if isinstance(cause, CallFailed):  # of opening the session, which other calls may have waited for
        return CallFailed(cause.code, str(cause), refused=True)
    if isinstance(cause, Interrupted):
        return cause.failure
    if link.flooded or isinstance(cause, TooLarge):
        return call.too_large()
    if isinstance(cause, SessionNotFoundError | httpx2.ConnectError | httpx2.ConnectTimeout):
        call.attempt.left = False  # it reached no session, so it reached no tool
        link.ended.set()
        return CallFailed("network", f"{server} cannot be reached, or has ended the session")
    if isinstance(cause, ConnectionClosedError | httpx2.RequestError | OSError):
        return CallFailed("network", f"the connection to {server} ended", detail=link.last_words)
    if isinstance(cause, MCPError) and cause.code != types.PARSE_ERROR and call.attempt.left:
        unknown = cause.code in (types.METHOD_NOT_FOUND, types.INVALID_REQUEST)
        return CallFailed("protocol" if unknown else "business", f"{server} refused", detail=cause.message)
    if call.tool.writes and call.attempt.left:
        return CallFailed("outcome_unknown", f"the reply of {server} cannot be read")
    return CallFailed("protocol", f"{server} does not speak MCP", detail=str(cause))


def _data(result: types.CallToolResult) -> Any:
    if result.structured_content is not None:
        return result.structured_content
    parts = _parts(result)
    return parts[0] if len(parts) == 1 else parts or None


def _rows(result: types.CallToolResult) -> list[Any]:
    """A list comes as a part for each row, as one part, or as the only field of the structured content."""
    whole = result.structured_content
    if isinstance(whole, dict) and len(whole) == 1 and isinstance(inner := next(iter(whole.values())), list):
        return inner
    parts = _parts(result) if whole is None else [whole]
    return parts[0] if len(parts) == 1 and isinstance(parts[0], list) else parts


def _parts(result: types.CallToolResult) -> list[Any]:
    return [
        structured(part.text)
        if isinstance(part, types.TextContent)
        else part.model_dump(mode="json", by_alias=True, exclude_none=True)
        for part in result.content
    ]

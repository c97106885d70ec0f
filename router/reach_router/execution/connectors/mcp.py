"""A tool of an MCP server, over a session that is kept, and opened again when it has ended."""

import asyncio
import shlex
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import httpx2
from mcp import Client, types
from mcp.shared.exceptions import ConnectionClosedError, MCPError, SessionNotFoundError
from pydantic import ConfigDict, Field

from reach_router.catalog.server_secrets import SECRET_NAME, Launch, MissingValue, ServerSecrets, secret_parts
from reach_router.catalog.servers import SERVER_NAME, McpServer
from reach_router.execution.connectors.base import Call, Connector, Options
from reach_router.execution.connectors.mcp_transports import (
    Interrupted,
    Link,
    TooLarge,
    over_http,
    over_sse,
    over_stdio,
)
from reach_router.execution.connectors.processes import ProcessOptions, without_variables
from reach_router.execution.connectors.streams import structured
from reach_router.execution.credentials import Secret
from reach_router.execution.failure import CallFailed


class _McpOptions(McpServer):
    """Of a tool. With `server`, the keys of that server have been put beside its own."""

    model_config = ConfigDict(extra="ignore")

    server: str | None = Field(default=None, pattern=f"^{SERVER_NAME.pattern}$")

    def launch(self, call: Call) -> Launch:
        if self.server is None:
            return Launch(self.words, self.cwd, {}, self.url, {}, frozenset())
        try:
            return ServerSecrets.read(call.folder, self.server).launch(self)
        except MissingValue as error:
            raise call.misconfigured(str(error)) from None


class _Shape(Options):
    many: bool = False


class _Session:
    """The SDK's client must be entered and left by one task, so each has a task of its own."""

    def __init__(self, call: Call, options: _McpOptions, launch: Launch) -> None:
        self.options, self.launch = options, launch
        self.link = Link()
        self.client: Client | None = None
        self.error: Exception | None = None
        self.settled = asyncio.Event()
        self._calls = 0
        self._retired = False
        self.task = asyncio.create_task(self._hold(call))

    @property
    def process(self) -> ProcessOptions:
        """With the variables that come from Reach's own environment."""
        inherited = tuple(name for name in self.options.env if name not in self.launch.env)
        return ProcessOptions(cwd=self.launch.cwd, env=inherited)

    @contextmanager
    def in_use(self) -> Iterator[None]:
        self._calls += 1
        try:
            yield
        finally:
            self._calls -= 1
            if self._retired:
                self.retire()

    def retire(self) -> None:
        """It ends with the last of its calls."""
        self._retired = True
        if not self._calls:
            self.link.ended.set()

    async def _hold(self, call: Call) -> None:
        if not self.launch.url:
            transport = over_stdio(call, self.launch, self.process, self.link)
        else:
            over = over_sse if self.options.transport == "sse" else over_http
            transport = over(call, self.launch.url, self.link)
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
        self._current: dict[tuple[_McpOptions, str | None], _Session] = {}
        self._open: set[_Session] = set()

    def downstream(self, call: Call) -> str:
        options = call.options(_McpOptions)
        if call.execution.auth and not options.url:
            raise call.misconfigured("`auth` goes with a `url`; a command is passed variables by `env`")
        if not options.url:
            return shlex.join(options.words)
        return options.server if options.server and "${" in options.url else super().downstream(call)

    async def send(self, call: Call) -> Any:
        options = call.options(_McpOptions)
        launch = options.launch(call)
        for name, value in launch.headers.items():
            for part in secret_parts(value) if SECRET_NAME.search(name) else ():
                call.vault.hide(part)
        try:
            with call.connecting(slow=True):
                secret = await call.secret(launch.url) if launch.url else None
            session = self._session(call, options, launch)
            with session.in_use():
                return await self._send(call, session, secret)
        except CallFailed as failure:
            failure.args, failure.detail = (launch.scrub(str(failure)),), launch.scrub(failure.detail)
            raise

    async def _send(self, call: Call, session: _Session, secret: Secret | None) -> Any:
        with call.connecting(slow=True):
            session.link.headers = session.launch.headers | dict([secret.header] if secret else [])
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
            raise CallFailed(
                "business", f"{call.tool.id} failed", detail=without_variables(said, session.process)
            )
        return _rows(result) if many else _data(result)

    async def close(self) -> None:
        for session in self._open:
            session.link.ended.set()
            if not session.settled.is_set():
                session.task.cancel()
        await asyncio.gather(*(session.task for session in self._open), return_exceptions=True)

    def _session(self, call: Call, options: _McpOptions, launch: Launch) -> _Session:
        """A server whose command or secrets have changed is started afresh."""
        key = options, call.execution.auth
        session = self._current.get(key)
        if session and session.launch == launch and not session.link.ended.is_set():
            return session
        for other in [one for one in self._current if options.server and one[0].server == options.server]:
            self._current.pop(other).retire()
        session = self._current[key] = _Session(call, options, launch)
        self._open.add(session)
        session.task.add_done_callback(lambda _: self._open.discard(session))
        return session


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

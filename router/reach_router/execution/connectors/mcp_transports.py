"""MCP's transports, with the limit on a reply that the SDK's own lack."""

import asyncio
import logging
import re
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import asynccontextmanager, suppress
from dataclasses import dataclass, field
from http import HTTPStatus
from typing import Any

import anyio
import httpx2
from anyio.streams.memory import MemoryObjectReceiveStream, MemoryObjectSendStream
from mcp.client.sse import sse_client
from mcp.client.streamable_http import streamable_http_client
from mcp.shared.message import SessionMessage
from mcp.types import INVALID_PARAMS, JSONRPCError, jsonrpc_message_adapter

from reach_router.catalog.server_secrets import Launch
from reach_router.execution.connectors.base import Call
from reach_router.execution.connectors.http_status import status_failure
from reach_router.execution.connectors.processes import ProcessOptions, kill, running, without_variables
from reach_router.execution.connectors.streams import last_words
from reach_router.execution.failure import CallFailed

_SECONDS_TO_EXIT = 2

logging.getLogger("mcp").addHandler(logging.NullHandler())  # or it prints tracebacks of what it raises


@dataclass
class Link:
    """What a session and its transport tell each other."""

    headers: dict[str, str] = field(default_factory=dict)
    ended: asyncio.Event = field(default_factory=asyncio.Event)
    flooded: bool = False
    last_words: str = ""


class Interrupted(httpx2.RequestError):
    """The SDK fails only the one request that raises a `RequestError`, and keeps it as the cause."""

    def __init__(self, failure: CallFailed) -> None:
        super().__init__(str(failure))
        self.failure = failure


@asynccontextmanager
async def over_stdio(call: Call, launch: Launch, options: ProcessOptions, link: Link) -> AsyncIterator[Any]:
    deliver, incoming = anyio.create_memory_object_stream[SessionMessage | Exception]()
    outgoing, collect = anyio.create_memory_object_stream[SessionMessage]()
    async with (
        deliver,
        incoming,
        outgoing,
        collect,
        running(call, launch.words, options, launch.env) as process,
    ):
        assert process.stdin and process.stdout and process.stderr
        complaint = asyncio.create_task(last_words(process.stderr))
        pumps = [
            asyncio.create_task(_read_lines(process.stdout, deliver, link)),
            asyncio.create_task(_write_lines(process.stdin, collect)),
        ]
        try:
            yield incoming, outgoing
        finally:
            for pump in pumps:
                pump.cancel()
            process.stdin.close()
            if not link.flooded:
                await asyncio.wait([complaint], timeout=_SECONDS_TO_EXIT)
            await kill(process)
            link.last_words = without_variables(await complaint, options)


async def _read_lines(
    output: asyncio.StreamReader, deliver: MemoryObjectSendStream[SessionMessage | Exception], link: Link
) -> None:
    with deliver, suppress(anyio.BrokenResourceError, anyio.ClosedResourceError):
        try:
            async for line in output:
                with suppress(ValueError):  # servers print banners here too
                    message = jsonrpc_message_adapter.validate_json(line, by_name=False)
                    await deliver.send(SessionMessage(message))
        except ValueError:  # the line passed the reader's limit
            link.flooded = True
        link.ended.set()


async def _write_lines(
    pipe: asyncio.StreamWriter, collect: MemoryObjectReceiveStream[SessionMessage]
) -> None:
    with suppress(ConnectionError, anyio.ClosedResourceError):
        async for outgoing in collect:
            pipe.write(outgoing.message.model_dump_json(by_alias=True, exclude_unset=True).encode() + b"\n")
            await pipe.drain()


@asynccontextmanager
async def over_http(call: Call, url: str, link: Link) -> AsyncIterator[Any]:
    async def inspect(response: httpx2.Response) -> None:
        status = response.status_code
        if response.request.method != "POST":
            return
        if (
            status in (HTTPStatus.UNAUTHORIZED, HTTPStatus.FORBIDDEN, HTTPStatus.TOO_MANY_REQUESTS)
            or status >= HTTPStatus.INTERNAL_SERVER_ERROR
        ):
            raise Interrupted(status_failure("the MCP server", status, response.headers.get("Retry-After")))
        if response.headers.get("Content-Encoding", "identity") != "identity":  # it could grow without limit
            raise Interrupted(CallFailed("protocol", "the MCP server compressed its reply unasked"))
        assert isinstance(response.stream, httpx2.AsyncByteStream)
        response.stream = _Limited(response.stream, call.max_bytes)
        in_session = "Mcp-Session-Id" in response.request.headers
        if status == HTTPStatus.BAD_REQUEST and in_session and _disowns_session(await response.aread()):
            response.status_code = 404  # as the specification has it, and the SDK expects

    client = _client(call, link, inspect)
    transport = streamable_http_client(
        url, http_client=client, max_sse_event_size=2 * call.max_bytes, keep_open_on_network_error=True
    )
    async with client, transport as streams:
        yield streams


@asynccontextmanager
async def over_sse(call: Call, url: str, link: Link) -> AsyncIterator[Any]:
    """The older transport, whose replies all come in one stream. The session ends with that."""

    async def inspect(response: httpx2.Response) -> None:
        assert isinstance(response.stream, httpx2.AsyncByteStream)
        if response.is_error:
            link.ended.set()
            raise Interrupted(status_failure("the MCP server", response.status_code, None))
        if response.request.method == "GET" and response.is_success:
            response.stream = _Lifeline(response.stream, link)
        else:
            response.stream = _Limited(response.stream, call.max_bytes)

    def new_client(*_: Any, **__: Any) -> httpx2.AsyncClient:
        return _client(call, link, inspect)

    async with sse_client(
        url, httpx_client_factory=new_client, max_sse_event_size=2 * call.max_bytes
    ) as streams:
        yield streams


def _client(
    call: Call, link: Link, inspect: Callable[[httpx2.Response], Awaitable[None]]
) -> httpx2.AsyncClient:
    async def authorize(request: httpx2.Request) -> None:
        request.headers.update(link.headers)

    return httpx2.AsyncClient(
        headers={"Accept-Encoding": "identity"},
        timeout=httpx2.Timeout(None, connect=call.settings.execution.connect_timeout_ms / 1000),
        event_hooks={"request": [authorize], "response": [inspect]},
        trust_env=False,
    )


def _disowns_session(body: bytes) -> bool:
    """Many servers answer 400 for a session that they have lost. Others do for arguments that they refuse."""
    try:
        message = jsonrpc_message_adapter.validate_json(body, by_name=False)
    except ValueError:
        return True
    if not isinstance(message, JSONRPCError) or message.error.code == INVALID_PARAMS:
        return False
    return re.search("session|initializ", message.error.message, re.IGNORECASE) is not None


class TooLarge(httpx2.RequestError):
    """An MCP server's reply has passed the limit."""


class _Limited(httpx2.AsyncByteStream):
    def __init__(self, stream: httpx2.AsyncByteStream, limit: int) -> None:
        self._stream = stream
        self._limit = limit

    async def __aiter__(self) -> AsyncIterator[bytes]:
        received = 0
        async for chunk in self._stream:
            received += len(chunk)
            if received > self._limit:
                raise TooLarge("the reply is too large")
            yield chunk

    async def aclose(self) -> None:
        await self._stream.aclose()


class _Lifeline(httpx2.AsyncByteStream):
    def __init__(self, stream: httpx2.AsyncByteStream, link: Link) -> None:
        self._stream = stream
        self._link = link

    async def __aiter__(self) -> AsyncIterator[bytes]:
        try:
            async for chunk in self._stream:
                yield chunk
        finally:
            self._link.ended.set()

    async def aclose(self) -> None:
        await self._stream.aclose()

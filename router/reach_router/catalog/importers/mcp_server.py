"""Listing the tools of live MCP servers."""

import asyncio
import logging
import os
import re
from collections.abc import AsyncIterator, Awaitable, Callable, Sequence
from contextlib import asynccontextmanager
from http import HTTPStatus
from pathlib import Path
from tempfile import TemporaryFile
from typing import Any, TextIO
from urllib.parse import urlsplit

import anyio
import httpx2
from mcp import Client, StdioServerParameters, stdio_client
from mcp.client.sse import sse_client
from mcp.client.streamable_http import streamable_http_client

from reach_router.catalog.importers.imported import Imported, Json, UnusableError, mapping
from reach_router.catalog.importers.mcp_tools import add_tool
from reach_router.catalog.importers.server_entry import ServerEntry
from reach_router.catalog.server_secrets import PLACEHOLDER, SECRET_NAME, Launch, secret_parts
from reach_router.core.errors import QUOTED_TEXT, InputError
from reach_router.core.settings import Limits

_AT_ONCE = 8
_SECONDS_IN_SILENCE = 5


def read_servers(
    entries: Sequence[ServerEntry], project: Path, limits: Limits, seconds: float, tell: Callable[[str], None]
) -> list[Imported | InputError]:
    """Each server's tools, or why it gave none. They start side by side, since one may hang."""
    logging.getLogger("mcp").addHandler(logging.NullHandler())  # or it prints tracebacks of what it raises
    turns = asyncio.Semaphore(_AT_ONCE)

    async def read(entry: ServerEntry) -> Imported | InputError:
        async with turns:
            waiting = f"Waiting up to {seconds:g} s for {entry.name or entry.source} (--timeout)"
            notice = asyncio.get_running_loop().call_later(_SECONDS_IN_SILENCE, tell, waiting)
            try:
                return _imported(entry, *await _ask(entry, project, limits, seconds), limits)
            except InputError as error:
                return error
            finally:
                notice.cancel()

    async def read_all() -> list[Imported | InputError]:
        return await asyncio.gather(*map(read, entries))

    return asyncio.run(read_all())


def _imported(entry: ServerEntry, title: str, tools: list[Any], limits: Limits) -> Imported:
    server = entry.server
    own = urlsplit(PLACEHOLDER.sub("", server.url)).hostname if server.url else Path(server.words[0]).stem
    imported = Imported("mcp", entry.source, entry.name or title or own or "", title, server=server.written)
    imported.notes += dict.fromkeys(entry.notes)
    for number, tool in enumerate(tools, 1):
        try:
            if mapping(tool).get("name") not in entry.left_out:
                add_tool(imported, tool, limits)
        except UnusableError as error:
            imported.skipped.append(f"tool {number} of {entry.name or 'the server'}: {error}")
    return imported


async def _ask(entry: ServerEntry, project: Path, limits: Limits, seconds: float) -> tuple[str, list[Any]]:
    launch = entry.secrets.launch(entry.server)
    refusals: list[int] = []
    with TemporaryFile("w+", encoding="utf-8", errors="replace") as log:
        transport = (
            _over_http(entry, launch, refusals) if launch.url else _over_stdio(entry, launch, project, log)
        )
        try:
            with anyio.fail_after(seconds):  # the SDK ends the process only under anyio's cancellation
                title, tools = await _list_tools(transport, limits.tools)
            return title, _without_secrets(tools, _plain_secrets(launch))
        except TimeoutError:
            cause = f"no tool list within {seconds:g} s (--timeout)"
        # The transports, the protocol and the operating system share no exception class but this one.
        except Exception as error:
            why = f"it answered {refusals[0]}, so it wants a valid token" if refusals else _cause(error)
            cause = f"cannot list the server's tools: {launch.scrub(why)}"
        log.seek(0)
        said = launch.scrub(log.read()).strip().rpartition("\n")[2]
    raise InputError(f"{cause}; its last words were {said[:QUOTED_TEXT]!r}" if said else cause)


def _without_secrets(value: Any, secrets: list[str]) -> Any:
    """A server may repeat its key, or its database's URL, in a description or a default."""
    if isinstance(value, dict):
        return {key: _without_secrets(inner, secrets) for key, inner in value.items()}
    if isinstance(value, list):
        return [_without_secrets(inner, secrets) for inner in value]
    for secret in secrets if isinstance(value, str) else ():
        value = value.replace(secret, "[redacted]")
    return value


def _plain_secrets(launch: Launch) -> list[str]:
    """Not an ordinary word, as in AUTH_MODE=default, which a tool may hold for other reasons."""
    named = (launch.env | launch.headers).items()
    values = [value for name, value in named if SECRET_NAME.search(name) or re.search("://[^/]*@", value)]
    return [part for value in values for part in secret_parts(value) if not part.isalpha()]


def _over_stdio(entry: ServerEntry, launch: Launch, project: Path, log: TextIO) -> Any:
    env = {name: _variable(name) for name in entry.server.env if name not in launch.env} | launch.env
    folder = Path(os.path.normpath(project / launch.cwd))
    if not folder.is_dir() and launch.cwd != ".":  # the project itself may be yet to be made
        raise InputError(f"there is no folder {folder} to start it in")
    command, *args = launch.words
    start = StdioServerParameters(
        command=command, args=args, env=env, cwd=folder if folder.is_dir() else None
    )
    return stdio_client(start, log)


def _over_http(entry: ServerEntry, launch: Launch, refusals: list[int]) -> Any:
    auth, url = entry.server.auth, launch.url or ""
    headers = launch.headers | ({"Authorization": f"Bearer {_variable(auth).strip()}"} if auth else {})

    async def note(response: httpx2.Response) -> None:
        if response.status_code in (HTTPStatus.UNAUTHORIZED, HTTPStatus.FORBIDDEN):
            refusals.append(response.status_code)

    def new_client(*_: Any, **__: Any) -> httpx2.AsyncClient:
        return httpx2.AsyncClient(headers=headers, timeout=None, event_hooks={"response": [note]})

    @asynccontextmanager
    async def streamable() -> AsyncIterator[Any]:
        async with new_client() as client, streamable_http_client(url, http_client=client) as streams:
            yield streams

    return (
        sse_client(url, httpx_client_factory=new_client) if entry.server.transport == "sse" else streamable()
    )


async def _list_tools(transport: Any, most: int) -> tuple[str, list[Any]]:
    tools: list[Any] = []
    cursors: list[str | None] = [None]

    async def take_tools(message: Any, send: Callable[[Any], Awaitable[Json]]) -> Json:
        """Before the SDK sees them, since it refuses a whole page for one odd tool."""
        result = await send(message)
        if message.method != "tools/list" or not isinstance(result.get("tools"), list):
            return result
        tools.extend(result["tools"])
        return result | {"tools": []}

    middleware: list[Any] = [take_tools]
    async with Client(transport, middleware=middleware) as client:
        while len(tools) <= most:
            page = await client.list_tools(cursor=cursors[-1])
            if not page.next_cursor:
                break
            if page.next_cursor in cursors:
                raise ValueError("its pages go round in a circle")
            cursors.append(page.next_cursor)
        return client.server_info.name if client.server_info else "", tools


def _cause(error: BaseException) -> str:
    while isinstance(error, BaseExceptionGroup):
        error = error.exceptions[0]
    if isinstance(error, FileNotFoundError):
        return f"the command {error.filename!r} cannot be found"
    return (str(error).strip() or type(error).__name__).splitlines()[0]


def _variable(name: str) -> str:
    if "=" in name:
        raise InputError("--auth takes the name of an environment variable, not its value")
    if name not in os.environ:
        raise InputError(f"the environment variable {name} is not set")
    return os.environ[name]

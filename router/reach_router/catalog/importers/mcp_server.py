"""Listing the tools of a live MCP server."""

import asyncio
import logging
import os
import shlex
from collections.abc import Awaitable, Callable, Sequence
from functools import partial
from pathlib import Path
from tempfile import TemporaryFile
from typing import Any
from urllib.parse import urlsplit

from mcp import Client, StdioServerParameters, stdio_client
from mcp.client.oauth import BearerAuth

from reach_router.catalog.importers.imported import Imported, Json, UnusableError, check_server_url, filled
from reach_router.catalog.importers.mcp_tools import add_tool
from reach_router.core.errors import QUOTED_TEXT, InputError
from reach_router.core.settings import Limits


def read_url(url: str, auth: str | None, limits: Limits, seconds: float) -> Imported:
    """`auth` names the environment variable that holds a bearer token."""
    check_server_url(url)
    client = partial(Client, url, auth=BearerAuth(_variable(auth)) if auth else None)
    imported = Imported("mcp", url, urlsplit(url).hostname or "")
    return _read(imported, client, filled({"type": "mcp", "url": url, "auth": auth}), limits, seconds)


def read_command(
    words: Sequence[str], variables: Sequence[str], project: Path, limits: Limits, seconds: float
) -> Imported:
    """The server starts in the current folder, which is recorded as seen from the project's."""
    command, *args = words
    folder = Path(os.path.relpath(Path.cwd(), project.resolve())).as_posix()
    server = {"type": "mcp", "command": command, "args": args, "env": list(variables)}
    server["cwd"] = "" if folder == "." else folder
    start = StdioServerParameters(
        command=command, args=args, env={name: _variable(name) for name in variables}
    )
    imported = Imported("mcp", shlex.join(words), Path(command).stem)
    with TemporaryFile("w+", encoding="utf-8", errors="replace") as log:
        try:
            return _read(imported, partial(Client, stdio_client(start, log)), filled(server), limits, seconds)
        except InputError as error:
            log.seek(0)
            said = log.read().strip().rpartition("\n")[2]
            raise InputError(
                f"{error}; its last words were {said[:QUOTED_TEXT]!r}" if said else str(error)
            ) from None


def _read(
    imported: Imported, client: Callable[..., Client], server: Json, limits: Limits, seconds: float
) -> Imported:
    logging.getLogger("mcp").addHandler(logging.NullHandler())  # or it prints tracebacks of what it raises
    try:
        title, tools = asyncio.run(asyncio.wait_for(_list_tools(client, limits.tools), seconds))
    except TimeoutError:
        raise InputError(f"{imported.source}: no tool list within {seconds:g} s (--timeout)") from None
    # The transports, the protocol and the operating system share no exception class but this one.
    except Exception as error:
        raise InputError(f"{imported.source}: cannot list the server's tools: {_cause(error)}") from None
    imported.title = title
    imported.name = title or imported.name
    for number, tool in enumerate(tools, 1):
        try:
            add_tool(imported, tool, server, limits)
        except UnusableError as error:
            imported.skipped.append(f"tool {number} of the server: {error}")
    return imported


async def _list_tools(new_client: Callable[..., Client], most: int) -> tuple[str, list[Any]]:
    tools: list[Any] = []
    cursors: list[str | None] = [None]

    async def take_tools(message: Any, send: Callable[[Any], Awaitable[Json]]) -> Json:
        """Before the SDK sees them, since it refuses a whole page for one odd tool."""
        result = await send(message)
        if message.method != "tools/list" or not isinstance(result.get("tools"), list):
            return result
        tools.extend(result["tools"])
        return result | {"tools": []}

    async with new_client(middleware=[take_tools]) as client:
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
    return (str(error).strip() or type(error).__name__).splitlines()[0]


def _variable(name: str) -> str:
    if "=" in name:
        raise InputError("give the name of an environment variable, not its value, which is never written")
    if name not in os.environ:
        raise InputError(f"the environment variable {name} is not set")
    return os.environ[name]

"""The `servers` of `index/`: an MCP server is stated once, and its tools name it."""

from typing import Any

from reach_router.catalog.draft import Draft
from reach_router.catalog.files import Place
from reach_router.catalog.servers import SERVER_NAME, McpServer
from reach_router.catalog.spelling import entry_of
from reach_router.catalog.tool import Execution
from reach_router.core.errors import suggestion


def add_servers(draft: Draft, written: Any, place: Place) -> None:
    if not isinstance(written, dict | None):
        draft.problems.append(place.problem("expected a mapping of names to servers"))
        return
    for key, entry in (written or {}).items():
        name, where = str(key), place.at(key)
        if not SERVER_NAME.fullmatch(name):
            draft.problems.append(where.problem(f"a server's name takes letters, digits and . _ -: {name!r}"))
        elif name in draft.servers:
            first = draft.servers[name][1]
            draft.problems.append(where.problem(f"duplicate server {name!r}, first at {first}"))
        else:
            draft.servers[name] = entry_of(McpServer, entry, where, {}, draft.problems), where


def join_servers(draft: Draft) -> None:
    """Once all files are read, each tool gains the keys of the server that it names. Its own come first."""
    for tool, place in list(draft.tools.values()):
        if not tool.execution or tool.execution.type != "mcp" or "server" not in tool.execution.options:
            continue
        name = str(tool.execution.options["server"])
        if name not in draft.servers:
            if not draft.tools_incomplete:  # or else its file may be the one that is broken
                cause = f"no file of index/ has {name!r} under `servers`{suggestion(name, draft.servers)}"
                draft.problems.append(place.at("execution", "server").problem(cause))
        elif server := draft.servers[name][0]:
            execution = Execution(**server.written | tool.execution.model_dump(exclude_unset=True))
            draft.tools[tool.id] = tool.model_copy(update={"execution": execution}), place

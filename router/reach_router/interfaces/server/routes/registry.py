"""Changing the catalogue while it serves. For `admin`."""

from contextlib import suppress
from pathlib import Path
from typing import Annotated, Any

from fastapi import APIRouter, Body, Response
from fastapi.responses import JSONResponse
from pydantic import SkipValidation

from reach_router.catalog.catalog import Catalog
from reach_router.catalog.tool import Tool
from reach_router.core.decision import Caller, Result
from reach_router.core.errors import ProjectError, no_such_tool
from reach_router.execution.audit.writing import AuditEntry
from reach_router.interfaces.server.exchange import current
from reach_router.interfaces.server.replies import Refusal, reply
from reach_router.interfaces.server.routes.status import Status, status_of
from reach_router.interfaces.server.routes.tools import described
from reach_router.interfaces.server.state import Admin, Server, Serving
from reach_router.policy.registration import OutOfReach, check_reach

api = APIRouter(prefix="/v1", tags=["registration"])


@api.post("/tools/register", response_model=Tool)
async def register(
    definition: Annotated[SkipValidation[Tool], Body()], server: Serving, who: Admin
) -> Response:
    """Add a tool, or replace a registered one. Takes it in any form that a file of `index/` may have."""
    tool = await server.run(admitted, server, definition)
    await server.run(register_tool, server, tool, who)
    return JSONResponse(described(tool, whole=True))


@api.delete("/tools/{tool:path}", response_model=Result)
async def unregister(tool: str, server: Serving, who: Admin) -> Response:
    """Remove a registered tool."""
    return reply(await server.run(unregister_tool, server, tool, who))


@api.post("/reload")
async def reload(server: Serving, who: Admin) -> Status:
    """Read the project's files now. If some are broken, only the policy that loads is taken in."""
    await server.reload()
    return status_of(server)


def admitted(server: Server, definition: Any) -> Tool:
    """The tool, if one like it may come in over HTTP."""
    tool = server.project.read_tool(definition)
    check_not_in_a_file(server, tool.id)
    try:
        check_reach(tool, server.settings.registration, server.project.folder or Path.cwd())
    except OutOfReach as error:
        raise Refusal("forbidden", str(error)) from None
    return tool


def latest_tools(server: Server) -> Catalog:
    with suppress(ProjectError):
        server.project.sync()  # another server may just have registered one
    return server.router.tools


def register_tool(server: Server, tool: Tool, who: Caller) -> None:
    entry = AuditEntry(server.project.database, "register", who)
    entry.note_definitions(latest_tools(server).by_id.get(tool.id), tool)
    server.router.register(tool)
    current.get().request_id = _record(entry, tool).request_id


def unregister_tool(server: Server, tool_id: str, who: Caller) -> Result:
    entry = AuditEntry(server.project.database, "unregister", who)
    catalog = latest_tools(server)
    if tool_id not in catalog:
        raise Refusal("unknown_tool", no_such_tool(tool_id, catalog.by_id))
    check_not_in_a_file(server, tool_id)
    server.router.unregister(tool_id)
    entry.note_definitions(catalog[tool_id], None)
    return _record(entry, catalog[tool_id])


def check_not_in_a_file(server: Server, tool_id: str) -> None:
    if place := server.project.file_of(tool_id):
        raise Refusal("conflict", f"{tool_id} is defined at {place}; edit that file instead")


def _record(entry: AuditEntry, tool: Tool) -> Result:
    entry.note_call(tool.id, tool)
    return entry.finish(Result(request_id=entry.request_id, ok=True))

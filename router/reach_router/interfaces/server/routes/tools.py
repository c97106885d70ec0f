"""The catalogue, as each caller may see it."""

from itertools import islice
from typing import Annotated, Any

from fastapi import APIRouter, Query, Response
from fastapi.responses import JSONResponse
from pydantic import BaseModel, Field

from reach_router.catalog.export import ToolFormat
from reach_router.catalog.tool import Tool
from reach_router.core.errors import no_such_tool
from reach_router.interfaces.server.replies import Refusal
from reach_router.interfaces.server.routes.bodies import Body
from reach_router.interfaces.server.routes.requests import TopN
from reach_router.interfaces.server.state import Identity, Serving
from reach_router.routing.intake import TOP_N

# The rest tells how a tool is run, or quotes policy and people's requests.
_FOR_ALL = {
    "id", "description", "title", "parameters", "effect", "output_schema", "version", "owner", "tags",
}  # fmt: skip

api = APIRouter(prefix="/v1/tools", tags=["tools"])

Count = Annotated[int, Query(ge=0, lt=2**31)]


class SearchBody(Body):
    """A task for which tools are wanted."""

    text: str
    top_n: TopN = TOP_N
    format: ToolFormat = "openai"


class SearchResults(BaseModel):
    """The best tools, in the format that was asked for."""

    tools: list[dict[str, Any]]


class Listing(BaseModel):
    """A page of the tools that the caller may use."""

    tools: list[Tool] = Field(description="Only `admin` is shown more than how to call them.")
    total: int


@api.get("", response_model=Listing)
async def list_tools(server: Serving, who: Identity, offset: Count = 0, limit: Count = 1_000) -> Response:
    """The tools that the caller may use, in the form of a project's files."""

    def listed() -> Response:
        snapshot = server.project.snapshot
        access = snapshot.policy.access(who)
        visible = (tool for tool in snapshot.catalog if tool.id in access.tools)
        page = [described(tool, access.is_admin) for tool in islice(visible, offset, offset + limit)]
        return JSONResponse({"tools": page, "total": len(access.tools)})

    return await server.run(listed)


@api.post("/search")
async def search(body: SearchBody, server: Serving, who: Identity) -> SearchResults:
    """The best tools for a request, as an LLM provider takes them."""
    found = await server.run(server.router.search, body.text, body.top_n, format=body.format, caller=who)
    return SearchResults(tools=found)


@api.get("/{tool:path}", response_model=Tool)
async def show_tool(tool: str, server: Serving, who: Identity) -> Response:
    def shown() -> Response:
        snapshot = server.project.snapshot
        access, tool_id = snapshot.policy.access(who), snapshot.tool_id(tool)
        if tool_id is None or tool_id not in access.tools:
            raise Refusal("unknown_tool", no_such_tool(tool, access.tools))
        return JSONResponse(described(snapshot.catalog[tool_id], access.is_admin))

    return await server.run(shown)


def described(tool: Tool, whole: bool) -> dict[str, Any]:
    return tool.model_dump(mode="json", include=None if whole else _FOR_ALL, exclude_none=True)

"""Tools and synonyms, searched and a page at a time."""

from collections.abc import Callable, Iterable
from typing import Annotated, Any, TypeVar

from fastapi import APIRouter, Query

from reach_router.catalog.tool import Tool
from reach_router.curation.changes import phrases_of
from reach_router.curation.workspace import Workspace
from reach_router.interfaces.server.state import Admin, Identity, Server, Serving
from reach_router.language.text import fold

api = APIRouter()

Words = Annotated[str, Query(max_length=500)]
Offset = Annotated[int, Query(ge=0)]
_T = TypeVar("_T")

_PAGE = 50


@api.get("/tools")
async def find_tools(server: Serving, who: Identity, words: Words = "", offset: Offset = 0) -> dict[str, Any]:
    """Those that the caller may use. One whose id is `words` comes first."""
    snapshot = server.project.snapshot
    access = snapshot.policy.access(who)

    def found() -> dict[str, Any]:
        visible = [tool for tool in snapshot.catalog if tool.id in access.tools]
        return page_of(
            sorted(visible, key=lambda tool: (tool.id != words, tool.id)),
            words,
            offset,
            lambda tool: " ".join([tool.id, tool.description, *tool.tags]),
            lambda tool: _described(tool) | (_origin(server, tool) if access.is_admin else {}),
        )

    return await server.run(found)


@api.get("/synonyms")
async def find_synonyms(server: Serving, _: Admin, words: Words = "", offset: Offset = 0) -> dict[str, Any]:
    def found() -> dict[str, Any]:
        synonyms = Workspace.beside(server.router).draft.synonyms
        return page_of(
            [(phrase, place) for synonym, place in synonyms for phrase in phrases_of(synonym)],
            words,
            offset,
            lambda row: " ".join(map(str, dict(row[0]).values())),
            lambda row: {"synonym": row[0].model_dump(), "file": row[1].document.name},
        )

    return await server.run(found)


def page_of(
    rows: Iterable[_T],
    words: str,
    offset: int,
    text_of: Callable[[_T], str],
    described: Callable[[_T], dict[str, Any]],
) -> dict[str, Any]:
    """Of the rows that hold all the words."""
    wanted = fold(words).split()
    found = [row for row in rows if not wanted or all(map(fold(text_of(row)).__contains__, wanted))]
    end = offset + _PAGE
    items = list(map(described, found[offset:end]))
    return {"items": items, "total": len(found), "next": end if end < len(found) else None}


def _described(tool: Tool) -> dict[str, Any]:
    parameters = [
        {
            "name": leaf.name,
            "type": (leaf.format or " or ".join(sorted(leaf.types)) or "any") + " list" * leaf.many,
            "required": leaf.required,
            "description": leaf.description,
            "values": leaf.enum or ([True, False] if leaf.types == {"boolean"} else []),
        }
        for leaf in tool.leaves.values()
    ]
    return tool.model_dump(include={"id", "description", "effect", "version"}) | {"parameters": parameters}


def _origin(server: Server, tool: Tool) -> dict[str, Any]:
    """`file` is `None` for a registered tool."""
    place = server.project.file_of(tool.id)
    return {"file": place.document.name if place else None}

"""The page, which holds no data and needs no key, and under /v1/console the routes behind it."""

from functools import cache
from importlib.resources import files
from pathlib import PurePath

from fastapi import APIRouter, Depends, Response

from reach_router.interfaces.server.console import (
    approving,
    catalogue,
    curating,
    proposals,
    registering,
    templates,
)
from reach_router.interfaces.server.console.mistakes import in_plain_words
from reach_router.interfaces.server.replies import Refusal

PUBLIC = ("/", "/console/*")

_MEDIA_TYPES = {".html": "text/html", ".css": "text/css", ".js": "text/javascript", ".svg": "image/svg+xml"}
_POLICY = (
    "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; "
    "base-uri 'none'; form-action 'none'; frame-ancestors 'none'; "
    "require-trusted-types-for 'script'; trusted-types 'none'"
)
_HEADERS = {
    "Content-Security-Policy": _POLICY,
    "X-Content-Type-Options": "nosniff",
    "Referrer-Policy": "no-referrer",
    "Cache-Control": "no-cache",
}

# Left out of the OpenAPI document, since they change together with the page.
api = APIRouter(include_in_schema=False)
for _part in (approving, catalogue, curating, proposals, registering, templates):
    api.include_router(_part.api, prefix="/v1/console", dependencies=[Depends(in_plain_words)])


@api.api_route("/", methods=["GET", "HEAD"])
async def page() -> Response:
    return await page_file("index.html")


@api.get("/console/{name}")
async def page_file(name: str) -> Response:
    if name not in _files():
        raise Refusal("not_found", "the console has no such file")
    return Response(_files()[name], headers=_HEADERS, media_type=_MEDIA_TYPES[PurePath(name).suffix])


@cache
def _files() -> dict[str, bytes]:
    found = files("reach_router.interfaces.server.console").joinpath("page").iterdir()
    return {file.name: file.read_bytes() for file in found if PurePath(file.name).suffix in _MEDIA_TYPES}

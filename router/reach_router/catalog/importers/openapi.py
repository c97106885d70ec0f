"""OpenAPI 3.0 and 3.1: a tool for each operation."""

import re
from pathlib import Path
from typing import Any

from reach_router.catalog.files import Document, Place
from reach_router.catalog.importers.imported import (
    Imported,
    Json,
    UnusableError,
    filled,
    listed,
    mapping,
    read_document,
)
from reach_router.catalog.importers.operation import Inputs, secret_parameters
from reach_router.catalog.importers.references import References
from reach_router.catalog.importers.responses import output_schema
from reach_router.catalog.importers.schemas import SchemaReader, truth
from reach_router.catalog.tool import as_id
from reach_router.core.errors import InputError
from reach_router.core.settings import Limits

_EFFECTS = {
    **dict.fromkeys(("GET", "HEAD", "OPTIONS", "TRACE"), "read"),
    **dict.fromkeys(("PUT", "DELETE"), "idempotent"),
    **dict.fromkeys(("POST", "PATCH"), "write"),
}
_BEARER = {"scheme": "bearer"}


def read_openapi(path: Path, limits: Limits, encoding: str | None = None) -> Imported:
    written, place = read_document(path, encoding)
    return _imported(mapping(written), place, path, References(path, mapping(written), encoding), limits)


def read_uploaded(name: str, text: str, limits: Limits) -> Imported:
    """A document that came over the network may refer only to itself, and to no file of this machine."""
    place = Place(Document(name, text.removeprefix("\ufeff")))
    document = mapping(place.document.parse())
    return _imported(document, place, Path(name), References(None, document), limits)


def _imported(document: Json, place: Place, path: Path, references: References, limits: Limits) -> Imported:
    if "swagger" in document:
        raise InputError(f"{path}: this is Swagger {document['swagger']}; convert it to OpenAPI 3 first")
    if not str(document.get("openapi")).startswith("3"):
        raise InputError(f"{path}: not an OpenAPI 3 document, which starts with `openapi: 3.x`")
    imported = Imported("openapi", path, path.stem, str(mapping(document.get("info")).get("title", "")))
    api = _Api(document, references, imported, limits)
    for route, item in mapping(document.get("paths")).items():
        if not route.startswith("x-"):
            api.add_path(route, item, place.at("paths", route))
    return imported


class _Api:
    def __init__(self, document: Json, references: References, imported: Imported, limits: Limits) -> None:
        self._document = document
        self._references = references
        self._imported = imported
        self._limits = limits
        self._schemes = mapping(mapping(document.get("components")).get("securitySchemes"))
        self._key_names = {str(mapping(scheme).get("name", "")).lower() for scheme in self._schemes.values()}

    def add_path(self, route: str, written: Any, place: Place) -> None:
        try:
            item, file = self._references.resolved(written, self._references.root)
        except UnusableError as error:
            self._imported.skipped.append(str(place.problem(f"{route}: {error}")))
            return
        for key, operation in item.items():
            if (method := key.upper()) not in _EFFECTS:
                continue
            try:
                self._add_operation(method, "/" + route.removeprefix("/"), item, operation, file)
            except (UnusableError, RecursionError) as error:
                cause = error if isinstance(error, UnusableError) else "its schemas are nested too deeply"
                self._imported.skipped.append(str(place.at(key).problem(f"{method} {route}: {cause}")))

    def _add_operation(self, method: str, route: str, item: Json, written: Any, origin: Path) -> None:
        if not isinstance(written, dict):
            raise UnusableError("the operation is not a mapping of keys to values")
        operation, file = self._references.resolved(written, origin)
        # Some documents tell operations on one path apart by a fragment, which is never sent.
        inputs = Inputs(self._references, method, route.partition("#")[0], SchemaReader(self._references))
        credentials = self._credentials(operation, inputs.schemas.notes)
        shared = [(parameter, origin) for parameter in listed(item.get("parameters"))]
        own = [(parameter, file) for parameter in listed(operation.get("parameters"))]
        inputs.add_parameters([*shared, *own], list(credentials.values()))
        inputs.add_body(operation.get("requestBody"), file)
        parameters = inputs.parameters()
        servers = operation.get("servers") or item.get("servers") or self._document.get("servers")
        execution = {
            "type": "http",
            "method": method,
            "url": _server_url(servers) + inputs.path,
            "send": inputs.send,
            **inputs.body,
            "auth": next(iter(credentials), None),
            "credentials": credentials if list(credentials.values()) != [_BEARER] else None,
        }
        deprecated = ["deprecated"] if truth(operation.get("deprecated")) else []
        tool = {
            "tool": as_id(operation.get("operationId") or "") or _made_up_id(method, route),
            "description": _description(operation) or _description(item) or f"{method} {route}",
            "effect": _EFFECTS[method],
            "tags": [*map(str, listed(operation.get("tags"))), *deprecated],
            "parameters": parameters,
            "sensitive": secret_parameters(parameters, self._key_names),
            "outputSchema": self._output_schema(operation, file, inputs.schemas.notes),
            "execution": filled(execution),
        }
        tool_id = self._imported.add(filled(tool), self._limits)
        self._imported.paths[tool_id] = inputs.path
        if (shorter := _without_generated(tool_id, method, route)) != tool_id:
            self._imported.readable[tool_id] = shorter
        self._imported.notes += [f"{tool_id}: {note}" for note in dict.fromkeys(inputs.schemas.notes)]

    def _output_schema(self, operation: Json, file: Path, notes: list[str]) -> Json | None:
        try:
            return output_schema(operation.get("responses"), file, self._references)
        except UnusableError as error:
            notes.append(f"it has no outputSchema, since {error}")
            return None

    def _credentials(self, operation: Json, notes: list[str]) -> dict[str, Json]:
        """How to send each credential of the first way in which the operation may be authorized."""
        ways = listed(operation.get("security", self._document.get("security")))
        if not ways or not all(ways):  # an empty way allows anonymous calls
            return {}
        credentials = {}
        for name in mapping(ways[0]) or [str(ways[0])]:
            scheme, _ = self._references.resolved(self._schemes.get(name), self._references.root)
            if not scheme:
                notes.append(f"the security scheme {name!r} is not defined, and is taken for a bearer token")
            credentials[name] = _credential(name, scheme)
        return credentials


def _credential(name: str, scheme: Json) -> Json:
    kind = str(scheme.get("type")).lower()
    if kind == "apikey":
        return {"in": str(scheme.get("in", "header")).lower(), "name": str(scheme.get("name", name))}
    if kind == "http":
        return {"scheme": str(scheme.get("scheme", "bearer")).lower()}
    return {"scheme": kind} if kind in ("mutualtls", "basic") else dict(_BEARER)


def _server_url(servers: Any) -> str:
    first = next(iter(listed(servers)), "")
    server = mapping(first) or {"url": first}
    url = str(server.get("url") or "").strip()
    for name, variable in mapping(server.get("variables")).items():
        url = url.replace(f"{{{name}}}", str(mapping(variable).get("default", f"{{{name}}}")))
    # `auth` names a credential, and no other key may hold one either.
    return re.sub(r"(?<=//)[^/]*@", "", url, count=1).rstrip("/")


def _made_up_id(method: str, route: str) -> str:
    """GET /pets/{id} → get_pets_by_id"""
    return as_id("_".join([method.lower(), *re.findall(r"\w+", route.replace("{", " by "))]))


def _without_generated(tool_id: str, method: str, route: str) -> str:
    """FastAPI's `close_deal_deals__deal_id__close_post` and Springfox's `closeDealUsingPOST_1`."""
    fastapi = re.sub(r"\W", "_", route) + "_" + method.lower()
    return re.sub(rf"(?<=.)({re.escape(fastapi)}|Using{method}(_\d+)?)$", "", tool_id)


def _description(operation: Json) -> str:
    """The summary and the first paragraph. What follows is mostly detail that would blur the tool."""
    summary = " ".join(str(operation.get("summary") or "").split())
    paragraphs = re.split(r"\n\s*\n", str(operation.get("description") or "").strip())
    paragraph = next((part for part in paragraphs if not re.fullmatch(r"#+ .*", part)), "")
    detail = " ".join(re.sub(r"\[([^\[\]]*)\]\([^()]*\)", r"\1", paragraph).split())
    if not detail or not summary:
        return summary or detail
    if detail.lower().startswith(summary.lower().rstrip(".。")):
        return detail
    return f"{summary} {detail}" if summary[-1] in ".。!?" else f"{summary}. {detail}"

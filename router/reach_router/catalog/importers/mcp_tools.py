"""MCP's tool objects, from a saved list or a live server."""

from contextlib import suppress
from pathlib import Path
from typing import Any

from reach_router.catalog.files import Place
from reach_router.catalog.importers.imported import (
    Imported,
    Json,
    UnusableError,
    as_words,
    filled,
    mapping,
)
from reach_router.catalog.importers.references import References
from reach_router.catalog.importers.schemas import SchemaReader, truth
from reach_router.catalog.tool import as_id
from reach_router.core.errors import InputError
from reach_router.core.settings import Limits


def read_saved_tools(path: Path, written: Any, place: Place, limits: Limits) -> Imported:
    """A bare list, the result of `tools/list`, or the JSON-RPC reply around it."""
    imported = Imported("mcp", path, path.stem)
    for key in ("result", "tools"):
        if isinstance(written, dict) and key in written:
            if written.get("nextCursor"):
                imported.notes.append("this is one page of a longer list; import the live server for all")
            written, place = written[key], place.at(key)
    if not isinstance(written, list):
        raise InputError(f"{path}: not a client's `mcpServers` or `servers`, and not a list of MCP tools")
    for index, entry in enumerate(written):
        try:
            add_tool(imported, entry, limits)
        except UnusableError as error:
            imported.skipped.append(str(place.at(index).problem(str(error))))
    return imported


def add_tool(imported: Imported, written: Any, limits: Limits) -> None:
    entry = mapping(written)
    name = str(entry.get("name") or "").strip()
    if not name:
        raise UnusableError("a tool has no name")
    hints = mapping(entry.get("annotations"))
    title = str(entry.get("title") or hints.get("title") or "").strip()
    schema = entry.get("inputSchema") or entry.get("input_schema") or None
    if not isinstance(schema, dict | None):
        raise UnusableError(f"{name}: its inputSchema is no JSON object")
    tool = {
        "tool": as_id(name),
        "title": title,
        "description": str(entry.get("description") or "").strip() or title or as_words(name),
        "effect": _effect(hints),
        "parameters": schema,
        "outputSchema": entry.get("outputSchema"),
        "execution": imported.server and {"type": "mcp", "tool": name},
    }
    with suppress(UnusableError):
        imported.add(filled(tool), limits)
        return
    try:
        imported.add(filled(tool | {"parameters": _repaired(schema), "outputSchema": None}), limits)
    except (UnusableError, RecursionError) as error:
        raise UnusableError(f"{name}: {error}") from None
    imported.notes.append(f"{name}: its schemas were not valid, and are read as they seem to be meant")


def _effect(hints: Json) -> str | None:
    read_only = truth(hints.get("readOnlyHint"))
    if read_only:
        return "read"
    if truth(hints.get("idempotentHint")):
        return "idempotent"
    return None if read_only is None and not truth(hints.get("destructiveHint")) else "write"


def _repaired(schema: Any) -> Json:
    references = References(None, schema)
    reader = SchemaReader(references)
    return reader.read(schema, references.root) | filled({"$defs": reader.definitions()})

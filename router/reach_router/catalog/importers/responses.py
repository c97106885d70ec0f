"""An operation's responses as an `outputSchema`: the fields and their types, which plans can refer to.

Real APIs send nulls, omit fields and outgrow their enums. A read that broke those would fail for nothing,
so they are left out.
"""

from pathlib import Path
from typing import Any

from reach_router.catalog.importers.imported import Json, filled, listed, mapping
from reach_router.catalog.importers.references import References
from reach_router.catalog.importers.schemas import TYPES, truth
from reach_router.catalog.schema import Schema

_DEEPEST = 4
_MOST_FIELDS = 300  # it is sent to an LLM that plans
_IN_LINES = ("ndjson", "jsonl", "jsonlines", "json-lines", "json-seq", "stream+json")


def output_schema(responses: Any, file: Path, references: References) -> Schema | None:
    """`None` unless every success that has a body is JSON of a known shape."""
    shapes: list[Schema] = []
    for status, written in mapping(responses).items():
        response, origin = references.resolved(written, file) if status.startswith("2") else ({}, file)
        content = mapping(response.get("content"))
        in_json = {name: mapping(media) for name, media in content.items() if "json" in name.lower()}
        if content and not in_json:
            return None
        for name, media in in_json.items():
            shape = _Shapes(references).of(media.get("schema") or media.get("itemSchema"), origin, 0)
            if not shape:
                return None
            if name.partition(";")[0].lower().endswith(_IN_LINES) and "items" not in shape:
                shape = {"type": ["array", "null"], "items": shape}
            shapes += [shape] * (shape not in shapes)
    return {"anyOf": shapes} if len(shapes) > 1 else next(iter(shapes), None)


class _Shapes:
    def __init__(self, references: References) -> None:
        self._references = references
        self._fields = 0

    def of(self, written: Any, file: Path, depth: int) -> Schema:
        parts = list(self._references.all_of(written, file))
        declared = next((listed(part["type"]) for part, _ in parts if part.get("type")), [])
        types = [TYPES.get(str(name).lower()) for name in declared]
        shape: Json = {"type": list(dict.fromkeys([*types, "null"]))} if types and all(types) else {}
        if depth >= _DEEPEST:
            return shape
        fields = {
            name: (inner, origin)
            for part, origin in reversed(parts)
            for name, inner in mapping(part.get("properties")).items()
            if not truth(mapping(inner).get("writeOnly"))
        }
        if self._fields < _MOST_FIELDS:
            self._fields += len(fields)
            shape |= filled(
                {"properties": {name: self.of(*field, depth + 1) for name, field in fields.items()}}
            )
        for part, origin in [(part, origin) for part, origin in parts if "items" in part][:1]:
            shape["items"] = self.of(part["items"], origin, depth + 1)
        return shape

"""One change to a parameter's schema, made in the same way to a loaded tool and to its file."""

from collections.abc import Iterator
from copy import deepcopy
from typing import Any, Literal, NamedTuple

from reach_router.catalog.schema import Schema, follow
from reach_router.catalog.tool import Tool
from reach_router.core.errors import InputError


class SchemaChange(NamedTuple):
    """For `enum`, `value` is a member to add. Any other keyword is set to it."""

    keyword: Literal["description", "enum", "format", "pattern"]
    value: Any

    def made_to(self, tool: Tool, name: str) -> Tool:
        parameters = deepcopy(tool.parameters)
        self.write(parameters, tool.leaves[name].path)
        # Not `model_copy`, which would keep the old schema's leaves and validator.
        fields: dict[str, Any] = dict(tool) | {"parameters": parameters}
        return Tool.model_construct(**{field: fields[field] for field in Tool.model_fields})

    def write(self, root: Schema, path: tuple[str, ...]) -> None:
        parts = list(_parts(root, root))
        for key in path:
            holders = (part.get("properties", {}).get(key) for part in parts)
            parts = [part for holder in holders for part in _parts(holder, root)]
        if self.keyword != "description":
            parts = [inner for part in parts for inner in _parts(part.get("items"), root)] or parts
            parts = [part for part in parts if self.keyword in part] or parts
        if not parts or (self.keyword == "enum" and "enum" not in parts[0]):
            raise InputError(f"the schema of {'.'.join(path)} cannot be edited; change it yourself")
        parts[0][self.keyword] = [*parts[0]["enum"], self.value] if self.keyword == "enum" else self.value


def _parts(schema: Any, root: Schema, seen: tuple[int, ...] = ()) -> Iterator[Schema]:
    """A schema as it is written, and those that it refers to or combines."""
    if not isinstance(schema, dict) or id(schema) in seen:
        return
    yield schema
    inner = [part for key in ("allOf", "anyOf", "oneOf") for part in schema.get(key, ())]
    for part in [follow(schema["$ref"], root), *inner] if "$ref" in schema else inner:
        yield from _parts(part, root, (*seen, id(schema)))

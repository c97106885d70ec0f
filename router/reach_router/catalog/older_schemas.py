"""JSON Schema as older drafts and careless generators write it."""

from copy import deepcopy

from reach_router.catalog.schema import Schema, subschemas

_MAPPINGS = ("properties", "patternProperties", "$defs", "definitions")
_NEVER_NULL = (*_MAPPINGS, "required", "items", "enum", "description", "additionalProperties", "format")


def modernized(written: Schema, max_depth: int) -> Schema:
    """The same constraints in the draft of 2020."""
    schema = deepcopy(written)
    schema.pop("$schema", None)
    for depth, _, part in subschemas(schema):
        if depth > max_depth:
            return written
        _without_blanks(part)
        _bounds_as_numbers(part)
        _required_as_list(part)
        if isinstance(part.get("items"), list):
            part["prefixItems"] = part.pop("items")
            part |= {"items": part.pop("additionalItems")} if "additionalItems" in part else {}
        if part.get("type") == "any":
            del part["type"]
    return schema


def _without_blanks(part: Schema) -> None:
    """Go writes an empty list as null, and PHP an empty object as a list."""
    for key in _NEVER_NULL:
        if key in part and (part[key] is None or (key in _MAPPINGS and part[key] == [])):
            del part[key]


def _bounds_as_numbers(part: Schema) -> None:
    for bound, exclusive in (("minimum", "exclusiveMinimum"), ("maximum", "exclusiveMaximum")):
        if isinstance(part.get(exclusive), bool) and part.pop(exclusive) and bound in part:
            part[exclusive] = part.pop(bound)


def _required_as_list(part: Schema) -> None:
    """In draft 3 a property says of itself that it is required."""
    if isinstance(part.get("required"), bool):
        del part["required"]
    properties, required = part.get("properties"), part.get("required", [])
    if isinstance(properties, dict) and isinstance(required, list):
        for name, inner in properties.items():
            if isinstance(inner, dict) and inner.get("required") is True and name not in required:
                part["required"] = required = [*required, name]

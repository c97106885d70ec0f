"""A tool's schema within what LLM providers accept of one, and the way back from it."""

import re
from collections.abc import Iterator
from itertools import count
from typing import Any

from reach_router.catalog.schema import Schema, follow, resolve, subschemas

_LONGEST_STEM = 50  # of a provider's 64 characters, the rest is for a prefix and a number

# The narrowest of the providers' rules.
_NAME = re.compile(r"[A-Za-z_][A-Za-z0-9_-]{0,63}")
_CHOICES = ("anyOf", "oneOf", "allOf")
_NOT_AT_THE_TOP = (*_CHOICES, "$ref", "not", "if", "then", "else", "enum", "const")
_DEFINITIONS = ("#/$defs/", "#/definitions/")


def as_one_object(schema: Schema) -> Schema:
    """With no choice at the top. It may admit more than the original, which has the last word."""
    if not schema.keys() & set(_NOT_AT_THE_TOP):
        return schema
    variants: dict[str, list[Any]] = {}
    for part in _parts(schema, schema, set()):
        for name, inner in part.get("properties", {}).items():
            found = variants.setdefault(name, [])
            # What the top itself says of a field holds in every branch, which only narrows it.
            if inner not in found and not (found and name in schema.get("properties", {})):
                found.append(inner)
    flat = {key: value for key, value in schema.items() if key not in _NOT_AT_THE_TOP}
    flat["properties"] = {name: one[0] if len(one) == 1 else {"anyOf": one} for name, one in variants.items()}
    if required := resolve(schema, schema).get("required"):
        flat["required"] = list(dict.fromkeys(required))
    return flat


def plain_names(schema: Schema) -> dict[str, str]:
    """`filter[status]` → `filter_status`, for each parameter whose own name a provider would refuse."""
    names = list(resolve(schema, schema).get("properties", {}))
    plain: dict[str, str] = {}
    for name in names:
        if not _NAME.fullmatch(name):
            stem = re.sub(r"[^A-Za-z0-9_-]+", "_", name).strip("_-")[:_LONGEST_STEM]
            stem = stem if stem[:1].isalpha() else f"parameter_{stem}".rstrip("_")
            options = (f"{stem}_{number}" if number > 1 else stem for number in count(1))
            plain[name] = next(one for one in options if one not in (*names, *plain.values()))
    return plain


def with_own_names(arguments: dict[str, Any], plain: dict[str, str]) -> dict[str, Any]:
    """An argument that is given under both names keeps them, and so is refused."""
    own = {alias: name for name, alias in plain.items() if name not in arguments}
    return {own.get(key, key): value for key, value in arguments.items()}


def for_provider(schema: Schema, plain: dict[str, str]) -> Schema:
    """`schema` is the caller's own copy, and is changed."""
    if plain or schema.keys() & set(_NOT_AT_THE_TOP):
        _anchor_references(schema)
    for _, _, part in subschemas(schema):
        if "array" in str(part.get("type")):
            part.setdefault("items", {})
    schema = as_one_object(schema)
    properties = {}
    for name, inner in schema["properties"].items():
        if name in plain and isinstance(inner, dict):  # the name may be all that says what it is
            inner = inner | {"description": f"{name}: {inner.get('description', '')}".removesuffix(": ")}
        properties[plain.get(name, name)] = inner
    required = (
        {"required": [plain.get(name, name) for name in schema["required"]]} if "required" in schema else {}
    )
    return schema | {"properties": properties} | required


def _parts(schema: Any, root: Schema, seen: set[int]) -> Iterator[Schema]:
    if isinstance(schema, dict) and id(schema) not in seen:
        seen.add(id(schema))
        yield schema
        referred = [follow(schema["$ref"], root)] if "$ref" in schema else []
        for part in [*referred, *(part for key in _CHOICES for part in schema.get(key, ()))]:
            yield from _parts(part, root, seen)


def _anchor_references(schema: Schema) -> None:
    """What a reference points to moves to `$defs`, where neither renaming nor flattening takes it away."""
    names: dict[str, str] = {}
    for _, _, part in list(subschemas(schema)):
        reference = str(part.get("$ref"))
        if reference.startswith("#/") and not reference.startswith(_DEFINITIONS):
            name = names.setdefault(reference, f"referred_{len(names)}")
            schema.setdefault("$defs", {})[name] = follow(reference, schema)
            part["$ref"] = f"#/$defs/{name}"

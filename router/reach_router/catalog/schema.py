"""A JSON Schema read as a flat list of parameters."""

from collections import deque
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Any
from urllib.parse import unquote

import jsonschema_rs

Schema = dict[str, Any]

# References can make a small schema unfold exponentially. Past this, objects are taken whole.
_MOST_LEAVES = 1_000
_JSON_TYPES = {bool: "boolean", int: "integer", float: "number", str: "string"}


@dataclass(frozen=True, eq=False)
class Parameter:
    """A leaf of the arguments. For an array, `schema` describes one item and `array` the list."""

    path: tuple[str, ...]
    schema: Schema
    array: Schema | None
    required: bool  # along its whole path
    root: Schema

    @cached_property
    def name(self) -> str:
        return ".".join(self.path)

    @cached_property
    def many(self) -> bool:
        return self.array is not None

    @property
    def nullable(self) -> bool:
        whole = self.array or self.schema
        return not whole.get("type") or "null" in whole["type"] or bool(whole.get("nullable"))

    @cached_property
    def description(self) -> str:
        whole = self.array or self.schema
        return str(whole.get("description") or self.schema.get("description") or "")

    @cached_property
    def types(self) -> frozenset[str]:
        return types_of(self.schema)

    @property
    def enum(self) -> list[Any]:
        return [value for value in self.schema.get("enum", ()) if value is not None]

    @cached_property
    def format(self) -> str | None:
        return self.schema.get("format")

    @cached_property
    def pattern(self) -> str | None:
        return self.schema.get("pattern")

    @cached_property
    def _validator(self) -> jsonschema_rs.Validator:
        shallow = {key: value for key, value in self.schema.items() if key not in _NESTING_KEYS}
        dialect = {key: self.root[key] for key in ("$schema",) if key in self.root}
        return compile_schema(shallow | dialect)

    def accepts(self, value: Any) -> bool:
        """Whether one value, or one item, meets the leaf's own constraints."""
        return self._validator.is_valid(value)


_NESTING_KEYS = frozenset(
    {"properties", "items", "prefixItems", "additionalProperties", "patternProperties", "propertyNames"}
    | {"contains", "not", "if", "then", "else", "dependentSchemas", "dependencies", "$dynamicRef", "$id"}
    | {"$defs", "definitions", "additionalItems", "unevaluatedItems", "unevaluatedProperties"}
)


def compile_schema(schema: Schema, *, formats: bool = True) -> jsonschema_rs.Validator:
    # By default the library fetches remote references and skips formats.
    return jsonschema_rs.validator_for(schema, offline=True, validate_formats=formats)


def types_of(schema: Schema) -> frozenset[str]:
    """The types of a resolved schema, without null. Empty where any type will do."""
    declared = schema.get("type")
    if declared is not None:
        return frozenset([declared] if isinstance(declared, str) else declared) - {"null"}
    if "properties" in schema:
        return frozenset({"object"})
    if "items" in schema:
        return frozenset({"array"})
    return frozenset(
        _JSON_TYPES[type(value)] for value in schema.get("enum", ()) if type(value) in _JSON_TYPES
    )


def resolve(schema: Any, root: Schema, seen: frozenset[str] = frozenset()) -> Schema:
    """One plain schema in place of `$ref`, `allOf`, `anyOf`, `oneOf` and `const`.

    It guides binding and may admit more than the original, which has the last word in validation.
    """
    if not isinstance(schema, dict):
        return {}
    own = {key: value for key, value in schema.items() if key not in ("$ref", "allOf", "anyOf", "oneOf")}
    if "const" in own:
        own["enum"] = [own.pop("const")]
    parts = []
    reference = schema.get("$ref")
    if isinstance(reference, str) and reference not in seen:
        parts.append(resolve(follow(reference, root), root, seen | {reference}))
    parts += [resolve(part, root, seen) for part in schema.get("allOf", ())]
    if branches := schema.get("anyOf") or schema.get("oneOf"):
        parts.append(_unite([resolve(branch, root, seen) for branch in branches]))
    merged: Schema = {}
    for part in [*parts, own]:
        properties = merged.get("properties", {}) | part.get("properties", {})
        required = [*merged.get("required", ()), *part.get("required", ())]
        merged |= part
        merged |= {key: value for key, value in (("properties", properties), ("required", required)) if value}
    return merged


def subschemas(root: Schema) -> Iterator[tuple[int, tuple[str | int, ...], Schema]]:
    """Each with its depth and path. It may be changed before what it holds is reached."""
    pending: list[tuple[int, tuple[str | int, ...], Any]] = [(0, (), root)]
    while pending:
        depth, path, schema = pending.pop()
        if not isinstance(schema, dict):
            continue
        yield depth, path, schema
        for key, inner in schema.items():
            if key in ("properties", "patternProperties", "$defs", "definitions") and isinstance(inner, dict):
                pending += [(depth + 1, (*path, key, name), part) for name, part in inner.items()]
            elif key in ("anyOf", "oneOf", "allOf", "prefixItems") and isinstance(inner, list):
                pending += [(depth + 1, (*path, key, index), part) for index, part in enumerate(inner)]
            elif key in ("items", "additionalProperties", "not", "if", "then", "else", "contains"):
                pending.append((depth + 1, (*path, key), inner))


def follow(reference: str, root: Schema) -> Any:
    target: Any = root
    for step in unquote(reference).split("/")[1:]:
        key = step.replace("~1", "/").replace("~0", "~")
        if isinstance(target, list) and key.isdigit() and int(key) < len(target):
            target = target[int(key)]
        else:
            target = target.get(key) if isinstance(target, dict) else None
    return target


def _unite(branches: list[Schema]) -> Schema:
    united: Schema = {"nullable": any(branch.get("type") == "null" for branch in branches)}
    branches = [branch for branch in branches if branch.get("type") != "null"]
    if len(branches) <= 1:
        return united | (branches[0] if branches else {})
    if all(types_of(branch) for branch in branches):
        united["type"] = sorted(frozenset().union(*map(types_of, branches)))
    if all("enum" in branch for branch in branches):
        united["enum"] = [value for branch in branches for value in branch["enum"]]
    for branch in branches:
        if "items" in branch:
            united.setdefault("items", branch["items"])
        if "properties" in branch:
            united["properties"] = branch["properties"] | united.get("properties", {})
    return united


def flatten(root: Schema, part: Schema | None = None) -> Iterator[Parameter]:
    """The leaves of a schema, or of a part of it such as an array's items."""
    pending: deque[tuple[tuple[str, ...], Schema, bool, frozenset[int]]] = deque()
    pending.append(((), part or resolve(root, root), True, frozenset()))
    count = 0  # of the properties of the objects opened so far
    while pending:
        path, parent, parent_required, ancestors = pending.popleft()
        for name, written in parent.get("properties", {}).items():
            if written is False or id(written) in ancestors:  # forbidden, or a recursive reference
                continue
            schema = resolve(written, root)
            required = parent_required and name in parent.get("required", ())
            if schema.get("properties") and count < _MOST_LEAVES:
                count += len(schema["properties"])
                pending.append(((*path, name), schema, required, ancestors | {id(written)}))
            elif "array" in types_of(schema):
                yield Parameter((*path, name), resolve(schema.get("items"), root), schema, required, root)
            else:
                yield Parameter((*path, name), schema, None, required, root)


def nest(values: dict[Parameter, Any]) -> dict[str, Any]:
    """Values by leaf, as an arguments object."""
    arguments: dict[str, Any] = {}
    for parameter, value in values.items():
        target = arguments
        for key in parameter.path[:-1]:
            target = target.setdefault(key, {})
        target[parameter.path[-1]] = value
    return arguments


def value_at(arguments: dict[str, Any], parameter: Parameter) -> Any:
    """The leaf's value in an arguments object, or `None`."""
    value: Any = arguments
    for key in parameter.path:
        value = value.get(key) if isinstance(value, dict) else None
    return value


def put_value(arguments: dict[str, Any], parameter: Parameter, value: Any) -> None:
    """`None` takes the leaf out."""
    for key in parameter.path[:-1]:
        arguments = arguments.get(key, {}) if value is None else arguments.setdefault(key, {})
    if value is None:
        arguments.pop(parameter.path[-1], None)
    else:
        arguments[parameter.path[-1]] = value

"""OpenAPI's schemas, sloppy ones too, as plain JSON Schema that stands alone."""

import json
import math
import re
from contextlib import suppress
from pathlib import Path
from typing import Any

from reach_router.catalog.importers.imported import UnusableError, listed, mapping, unused
from reach_router.catalog.importers.references import References, Target
from reach_router.catalog.schema import Schema, compile_schema

TYPES = {
    **{name: name for name in ("string", "integer", "number", "boolean", "array", "object", "null")},
    **dict.fromkeys(("int", "long", "int32", "int64"), "integer"),
    **dict.fromkeys(("float", "double", "decimal"), "number"),
    **dict.fromkeys(("str", "text", "file", "date", "date-time", "datetime", "uuid"), "string"),
    **{"bool": "boolean", "list": "array", "dict": "object"},
}
_IMPLIED_FORMATS = {"file": "binary", "date": "date", "date-time": "date-time", "datetime": "date-time"}
_TRUTHS = {"true": True, "yes": True, "1": True, "false": False, "no": False, "0": False}
_BOUNDS = ("minimum", "maximum", "exclusiveMinimum", "exclusiveMaximum", "multipleOf")
_COUNTS = ("minLength", "maxLength", "minItems", "maxItems", "minProperties", "maxProperties")
_TEXTS = ("description", "format", "pattern")
_ONE_SCHEMA = ("items", "additionalProperties", "propertyNames", "contains", "not", "if", "then", "else")
_SCHEMA_LISTS = ("allOf", "anyOf", "oneOf", "prefixItems")

# References are written out where they are used, for the reader's sake, until a tool grows this large.
_MOST_INLINED = 300
_DEEPEST_INLINED = 5
# In some APIs every type leads to every other. Past this many, a type admits any value.
_MOST_DEFINITIONS = 100
_MOST_PARTS = 20_000


def truth(value: Any) -> bool | None:
    return _TRUTHS.get(str(value).strip().lower())


class SchemaReader:
    """Reads the schemas of one tool, which share their `$defs`."""

    def __init__(self, references: References) -> None:
        self._references = references
        self._names: dict[Target, str] = {}
        self._unread: list[tuple[Target, Any]] = []
        self._parts = 0
        self.notes: list[str] = []
        self.keeps_xml = False  # whether the schemas lay out an XML body

    def read(
        self, written: Any, file: Path, within: tuple[Target, ...] = (), hidden: frozenset[str] = frozenset()
    ) -> Schema:
        """`hidden` are the properties that another part of the same object marks `readOnly`."""
        self._parts += 1
        if self._parts > _MOST_PARTS:
            raise UnusableError(f"its schemas have more than the limit of {_MOST_PARTS:,} parts")
        given = {"type": written} if isinstance(written, str) else mapping(written)
        hidden |= self._set_by_server(given, file)
        if isinstance(given.get("$ref"), str):
            return self._referred(given, file, within, hidden)
        schema = self._type(given) | self._constraints(given) | self._inner(given, file, within, hidden)
        schema |= _values(given, listed(schema.get("type")))
        if truth(given.get("nullable")):
            schema = _nullable(schema)
        if self.keeps_xml and isinstance(given.get("xml"), dict):
            schema["xml"] = given["xml"]
        # Policy and placeholders take a default as it is.
        if "default" in schema and not _admits_its_default(schema):
            del schema["default"]
        return schema

    def definitions(self) -> Schema:
        """The `$defs` that the schemas read so far refer to."""
        found = {}
        while self._unread:
            target, written = self._unread.pop(0)
            found[self._names[target]] = self.read(written, target.file, (target,))
        return found

    def _set_by_server(self, given: Schema, file: Path) -> set[str]:
        return {
            name
            for part, origin in self._references.all_of(given, file)
            for name, inner in mapping(part.get("properties")).items()
            if self._is_read_only(inner, origin)
        }

    def _is_read_only(self, written: Any, file: Path) -> bool:
        """What stands nearest decides, as `readOnly: false` beside a `$ref` does."""
        marks = (truth(part.get("readOnly")) for part, _ in self._references.all_of(written, file))
        return next((mark for mark in marks if mark is not None), False)

    def _referred(
        self, given: Schema, file: Path, within: tuple[Target, ...], hidden: frozenset[str]
    ) -> Schema:
        target, found = self._references.find(given.pop("$ref"), file)
        small = self._parts <= _MOST_INLINED and len(within) < _DEEPEST_INLINED
        if small and target not in within and target not in self._names:
            if given.keys() & {"properties", "required", *_SCHEMA_LISTS}:  # these add to the target's own
                inner = self.read(found, target.file, (*within, target), hidden)
                return {"allOf": [inner, self.read(given, file, within, hidden)]}
            return self.read(mapping(found) | given, target.file, (*within, target), hidden)
        if target not in self._names:
            if len(self._names) >= _MOST_DEFINITIONS:
                self.notes.append(f"only the nearest {_MOST_DEFINITIONS} of its types are checked")
                return {}
            name = re.sub(r"[^\w.-]", "_", target.pointer.rpartition("/")[2] or target.file.stem, flags=re.A)
            self._names[target] = unused(name, self._names.values())
            self._unread.append((target, found))
        schema = {"$ref": f"#/$defs/{self._names[target]}"} | self.read(given, file, within, hidden)
        return {"anyOf": [schema, {"type": "null"}]} if truth(given.get("nullable")) else schema

    def _type(self, given: Schema) -> Schema:
        written = [
            "null" if name is None else str(name).strip().lower() for name in listed(given.get("type"))
        ]
        if unknown := [name for name in written if name not in TYPES]:
            self.notes.append(f"{unknown[0]!r} is no type, so any value is admitted there")
            return {}
        types = list(dict.fromkeys(TYPES[name] for name in written))
        if len(types) != 1:
            return {"type": types} if types else {}
        implied = _IMPLIED_FORMATS.get(written[0])
        return {"type": types[0]} | ({"format": implied} if implied else {})

    def _constraints(self, given: Schema) -> Schema:
        schema: Schema = {key: str(given[key]).strip() for key in _TEXTS if given.get(key)}
        for key in (*_BOUNDS, *_COUNTS):
            if (number := _number(given.get(key))) is not None:
                schema[key] = number
        for bound, exclusive in (("minimum", "exclusiveMinimum"), ("maximum", "exclusiveMaximum")):
            if bound in schema and exclusive not in schema and truth(given.get(exclusive)):  # as in 3.0
                schema[exclusive] = schema.pop(bound)
        schema |= {"uniqueItems": True} if truth(given.get("uniqueItems")) else {}
        if "pattern" in schema:
            try:
                compile_schema({"pattern": schema["pattern"]})
            except ValueError:
                self.notes.append(f"the pattern {schema.pop('pattern')!r} cannot be read and is not checked")
        return schema

    def _inner(self, given: Schema, file: Path, within: tuple[Target, ...], hidden: frozenset[str]) -> Schema:
        schema = self._properties(given, file, within, hidden)
        for key in _ONE_SCHEMA:
            if (flag := truth(given.get(key))) is not None:
                schema[key] = flag
            elif isinstance(given.get(key), dict | str):
                schema[key] = self.read(given[key], file, within)
        for key in _SCHEMA_LISTS:
            shared = frozenset() if key == "prefixItems" else hidden
            if parts := [self.read(part, file, within, shared) for part in listed(given.get(key))]:
                # Branches that only a discriminator tells apart overlap, and `oneOf` would refuse them all.
                schema["anyOf" if key == "oneOf" and "discriminator" in given else key] = parts
        if patterns := mapping(given.get("patternProperties")):
            schema["patternProperties"] = {key: self.read(patterns[key], file, within) for key in patterns}
        return schema

    def _properties(
        self, given: Schema, file: Path, within: tuple[Target, ...], hidden: frozenset[str]
    ) -> Schema:
        written = {
            name: part for name, part in mapping(given.get("properties")).items() if name not in hidden
        }
        properties = {name: self.read(part, file, within) for name, part in written.items()}
        required = [] if truth(given.get("required")) is not None else listed(given.get("required"))
        required = [*required, *(name for name in written if truth(mapping(written[name]).get("required")))]
        schema = {
            "properties": properties,
            "required": [name for name in dict.fromkeys(map(str, required)) if name not in hidden],
        }
        return {key: value for key, value in schema.items() if value}


def _values(given: Schema, types: list[str]) -> Schema:
    schema = {key: _as_type(given[key], types) for key in ("const", "default") if given.get(key) is not None}
    members = [_as_type(member, types) for member in listed(given.get("enum"))]
    if members:
        schema["enum"] = list({json.dumps(member): member for member in members}.values())
    return schema


def _as_type(value: Any, types: list[str]) -> Any:
    """`"10"` as the default of an integer is 10, and `1` in an enum of strings is `"1"`."""
    if not types or value is None or isinstance(value, dict | list):
        return value
    if "string" in types:
        return value if isinstance(value, str) or set(types) - {"string", "null"} else json.dumps(value)
    if {"integer", "number"} & set(types) and _number(value) is not None:
        return _number(value)
    if "boolean" in types and truth(value) is not None:
        return truth(value)
    return value


def _number(value: Any) -> int | float | None:
    with suppress(ValueError):
        return int(str(value))
    with suppress(ValueError):
        if math.isfinite(number := float(str(value))):
            return number
    return None


def _nullable(schema: Schema) -> Schema:
    types = listed(schema.get("type"))
    if schema.keys() & {"allOf", "anyOf", "oneOf"}:
        return {"anyOf": [schema, {"type": "null"}]}
    if types and "null" not in types:
        schema["type"] = [*types, "null"]
    if "enum" in schema and None not in schema["enum"]:
        schema["enum"].append(None)
    return schema


def _admits_its_default(schema: Schema) -> bool:
    own = {key: schema[key] for key in ("type", "enum", *_TEXTS, *_BOUNDS, *_COUNTS) if key in schema}
    try:
        return compile_schema(own).is_valid(schema["default"])
    except ValueError:
        return False

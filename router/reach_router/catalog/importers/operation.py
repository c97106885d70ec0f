"""The inputs of an OpenAPI operation as one object of arguments, and where each is sent."""

import re
from collections.abc import Container
from dataclasses import dataclass, field
from itertools import starmap
from pathlib import Path
from typing import Any

from reach_router.catalog.importers.imported import Json, UnusableError, filled, mapping, unused
from reach_router.catalog.importers.references import References
from reach_router.catalog.importers.schemas import SchemaReader, truth
from reach_router.catalog.schema import Schema, flatten, resolve, types_of

_PLACEHOLDER = re.compile(r"\{([^{}]+)\}")
_ONE_TYPE = re.compile(r"[\w.+-]+/[\w.+-]+")
_PLACES = ("path", "query", "header", "cookie")  # where names clash, the earlier place keeps its own
_IGNORED_HEADERS = ("accept", "content-type", "authorization")  # as the specification says
_JSON = "application/json"
_FORMS = ("application/x-www-form-urlencoded", "multipart/form-data")
_DEFAULT_STYLES = {"path": "simple", "query": "form", "header": "simple", "cookie": "form", "body": "form"}


@dataclass
class Inputs:
    """Gathers an operation's parameters and body into one object schema."""

    references: References
    method: str
    path: str  # its placeholders come to name arguments
    schemas: SchemaReader
    properties: Schema = field(default_factory=dict)
    required: list[str] = field(default_factory=list)
    send: dict[str, Json] = field(default_factory=dict)
    body: Json = field(default_factory=dict)  # the keys of `execution` that describe it
    other_fields: Any = False

    def add_parameters(self, written: list[tuple[Any, Path]], credentials: list[Json]) -> None:
        """A later parameter replaces an earlier one, as an operation's does its path's."""
        in_path = _PLACEHOLDER.findall(self.path)
        found: dict[tuple[str, str], tuple[Json, Path]] = {
            ("path", name): ({"type": "string"}, self.references.root) for name in in_path
        }
        for entry, origin in written:
            parameter, file = self.references.resolved(entry, origin)
            if not parameter.get("name"):
                raise UnusableError("a parameter has no name")
            name = str(parameter["name"])
            place = str(parameter.get("in") or ("path" if name in in_path else "query")).strip().lower()
            if place not in _PLACES:
                raise UnusableError(f"the parameter {name!r} is in {place!r}, not in {', '.join(_PLACES)}")
            found[place, name] = parameter, file
        left_out = {("header", name) for name in _IGNORED_HEADERS}
        left_out |= {(entry["in"], entry["name"].lower()) for entry in credentials if "in" in entry}
        renamed = {}
        for place, name in sorted(found, key=lambda key: _PLACES.index(key[0])):
            if place == "path" and name not in in_path:
                self.schemas.notes.append(f"the path has no {{{name}}}, so that parameter is left out")
            elif (place, name.lower()) not in left_out:
                renamed[place, name] = self._add_parameter(place, name, *found[place, name])
        self.path = _PLACEHOLDER.sub(lambda match: f"{{{renamed['path', match[1]]}}}", self.path)

    def add_body(self, written: Any, origin: Path) -> None:
        body, file = self.references.resolved(written, origin)
        content = mapping(body.get("content"))
        if not content:
            return
        media_type = min(content, key=_preference)
        media = mapping(content[media_type])
        schema = self._body_schema(media_type, media.get("schema"), file)
        if "*" in media_type:
            media_type = _JSON
        if media_type != _JSON:
            self.body["contentType"] = media_type
        # Absent means optional, but most documents just leave it out.
        needed = truth(body.get("required")) is not False
        fields = _as_fields(schema) if _preference(media_type) <= len(_FORMS) + 1 else None
        if fields is None:
            self.body["body"] = name = unused("body", self.properties)
            self.properties[name] = _described(schema, body)
            self.required += [name] * needed
            return
        self.other_fields = fields.get("additionalProperties", False)
        required = fields.get("required", [])
        for name in dict.fromkeys([*fields["properties"], *required]):
            encoding = mapping(mapping(media.get("encoding")).get(name))
            style = _style("body", encoding)
            if media_type.startswith("multipart/") and _ONE_TYPE.fullmatch(str(encoding.get("contentType"))):
                style["contentType"] = encoding["contentType"]
            self._add("body", name, fields["properties"].get(name, {}), needed and name in required, style)

    def parameters(self) -> Schema:
        schema = {"type": "object", "properties": self.properties}
        schema |= filled({"required": self.required, "additionalProperties": self.other_fields})
        return schema | filled({"$defs": self.schemas.definitions()})

    def _body_schema(self, media_type: str, written: Any, file: Path) -> Schema:
        plain = media_type.partition(";")[0].strip().lower()
        self.schemas.keeps_xml = plain.endswith("xml")
        schema = self.schemas.read(written, file)
        is_text = not types_of(resolve(schema, {})) & {"object", "array"} and "$ref" not in schema
        if is_text or re.search(r"json|yaml|\*", plain) or plain in _FORMS:
            return schema
        parts = [part for part, _ in self.references.all_of(written, file)]
        names = [mapping(part.get("xml")).get("name") for part in parts]
        names += [part["$ref"].rpartition("/")[2] for part in parts if isinstance(part.get("$ref"), str)]
        if self.schemas.keeps_xml and (root := next(filter(None, names), None)):
            return schema | {"xml": mapping(schema.get("xml")) | {"name": root}}
        self.schemas.notes.append(f"its body cannot be written as {plain}, so the caller gives it as text")
        return {"type": "string", "description": f"The body, as {plain}"}

    def _add_parameter(self, place: str, name: str, parameter: Json, file: Path) -> str:
        style = _style(place, parameter)
        # Without `schema`, its keywords may stand on the parameter, as they did in Swagger 2.
        written = parameter.get("schema", parameter)
        for media_type, media in mapping(parameter.get("content")).items():
            written, style = mapping(media).get("schema"), {"style": "json"} if "json" in media_type else {}
        schema = _described(self.schemas.read(written, file), parameter)
        if not types_of(resolve(schema, {})) & {"array", "object"} and style.get("style") != "json":
            style = {"style": style["style"]} if style.get("style") in ("label", "matrix") else {}
        return self._add(
            place, name, schema, place == "path" or bool(truth(parameter.get("required"))), style
        )

    def _add(self, place: str, name: str, schema: Schema, required: bool, style: Json) -> str:
        argument = unused(f"{name}_{place}", self.properties) if name in self.properties else name
        self.properties[argument] = schema
        self.required += [argument] * required
        by_default = place in ("path", "query" if self.method == "GET" else "body")
        if not by_default or argument != name or style:
            self.send[argument] = {"in": place} | ({"name": name} if argument != name else {}) | style
        return argument


def secret_parameters(schema: Schema, key_names: Container[str]) -> list[str]:
    """Passwords, lists of objects that hold one, and what has the name of one of the API's keys."""

    def is_secret(name: str, part: Any) -> bool:
        by_name = name.lower().endswith("password") or name.lower() in key_names
        return by_name or mapping(part).get("format") == "password"

    return [
        leaf.name
        for leaf in flatten(schema)
        if is_secret(leaf.path[-1], leaf.schema)
        or any(starmap(is_secret, leaf.schema.get("properties", {}).items()))
    ]


def _preference(media_type: str) -> int:
    plain = media_type.partition(";")[0].strip().lower()
    if plain == _JSON:
        return 0
    if (plain.endswith("json") and not plain.endswith(("ndjson", "stream+json"))) or "*" in plain:
        return 1
    return 2 + (_FORMS.index(plain) if plain in _FORMS else len(_FORMS))


def _as_fields(schema: Schema) -> Schema | None:
    """The body as named fields, or `None` where it has to be one argument: a list, a map or a choice."""

    def is_plain(part: Schema) -> bool:
        return not part.keys() & {"anyOf", "oneOf", "$ref"} and all(map(is_plain, part.get("allOf", ())))

    merged = resolve(schema, {})
    return merged if is_plain(schema) and merged.get("properties") else None


def _style(place: str, written: Json) -> Json:
    """What differs from OpenAPI's defaults for the place."""
    style = str(written.get("style") or _DEFAULT_STYLES[place])
    explode = truth(written.get("explode"))
    return filled(
        {
            "style": style if style != _DEFAULT_STYLES[place] else None,
            "explode": explode if explode != (style == "form") else None,
        }
    )


def _described(schema: Schema, owner: Json) -> Schema:
    return schema | filled({"description": str(owner.get("description") or "").strip()})

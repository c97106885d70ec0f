"""Read the catalogues of eval/training, whose format eval/training/README.md describes."""

import json
import re
import sys
from collections import Counter
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

Schema = dict[str, Any]

ROLES = ("~", "!not", "!suppose", "!ask", "!told", "!back", "!if", "!also", "!extra", "!other")
_TOOL = re.compile(r"tool (\S+) (read|write): *(.+)")
_PARAMETER = re.compile(
    r" +(?P<name>[^\s*]+)(?P<required>\*)? "
    r"(?:enum\((?P<members>.+?)\)|(?P<type>string|integer|number|boolean|object|any))"
    r"(?:<(?P<format>[\w-]+)>)?(?P<lists>(?:\[\])*)(?: =(?P<default>.+?))?(?::(?: +(?P<about>.*))?)?"
)
_MARK = re.compile(r"«([^«»→]+)→([^«»]+)»")


@dataclass(frozen=True)
class MarkedWords:
    """Some words of a request, with the values that they state or the role that they have."""

    text: str
    values: tuple[tuple[str, Any], ...] = ()
    role: str | None = None


@dataclass
class Catalogue:
    """The tools and marked-up requests of one file, and the faults in it."""

    name: str
    tools: list[dict[str, Any]] = field(default_factory=list)
    requests: list[tuple[str, list[MarkedWords]]] = field(default_factory=list)
    faults: list[str] = field(default_factory=list)


def read(path: Path) -> Catalogue:
    catalogue = Catalogue(path.stem)
    for number, line in enumerate(path.read_text(encoding="utf-8").splitlines(), 1):
        try:
            _read_line(line.rstrip(), catalogue)
        except (ValueError, LookupError) as error:
            catalogue.faults.append(f"{path}:{number}: {error!r}")
    return catalogue


def _read_line(line: str, catalogue: Catalogue) -> None:
    if match := _TOOL.fullmatch(line):
        name, effect, about = match.groups()
        schema = {"type": "object", "properties": {}}
        catalogue.tools.append({"tool": name, "effect": effect, "description": about, "parameters": schema})
    elif line.startswith("> "):
        tool = catalogue.tools[-1]
        catalogue.requests.append((tool["tool"], _pieces(line[2:], tool["parameters"])))
    elif match := _PARAMETER.fullmatch(line):
        _add_parameter(match, catalogue.tools[-1]["parameters"])
    elif line:
        raise ValueError("not a tool, a parameter or a request")


def _add_parameter(match: re.Match[str], parent: Schema) -> None:
    *parents, name = match["name"].split(".")
    for step in parents:
        parent = parent["properties"][step]
        parent = parent.get("items", parent)
    schema: Schema = {} if match["type"] == "any" else {"type": match["type"] or "string"}
    if match["members"]:
        schema["enum"] = match["members"].split("|")
    if match["format"]:
        schema["format"] = match["format"]
    for _ in range(len(match["lists"]) // 2):
        schema = {"type": "array", "items": schema}
    if match["default"]:
        schema["default"] = _value(match["default"], schema)
    if match["about"]:
        schema["description"] = match["about"]
    parent.setdefault("properties", {})[name] = schema
    if match["required"]:
        parent.setdefault("required", []).append(name)


def _pieces(line: str, schema: Schema) -> list[MarkedWords]:
    pieces, at = [], 0
    for match in _MARK.finditer(line):
        pieces.append(MarkedWords(line[at : match.start()]))
        words, labels = match.groups()
        if labels in ROLES:
            pieces.append(MarkedWords(words, role=labels))
        else:
            pieces.append(
                MarkedWords(words, tuple(_stated(words, label, schema) for label in labels.split("→")))
            )
        at = match.end()
    pieces.append(MarkedWords(line[at:]))
    if any(sign in piece.text for piece in pieces for sign in "«»→"):
        raise ValueError("a mark is broken or nested")
    return [piece for piece in pieces if piece.text]


def _stated(words: str, label: str, schema: Schema) -> tuple[str, Any]:
    path, given, text = label.partition("=")
    schema = schema_at(schema, path)
    text = text if given else words
    if schema.get("type") == "array" and not text.startswith("["):
        schema = schema["items"]
    value = _value(text, schema)
    if value not in schema.get("enum", [value]):
        raise ValueError(f"{value} is no member of {path}")
    return path, value


def schema_at(schema: Schema, path: str) -> Schema:
    for step in path.split("."):
        schema = schema["items"] if step.isdigit() else schema["properties"][step]
    return schema


def _value(text: str, schema: Schema) -> Any:
    if schema.get("type") == "string":
        return text
    try:
        return json.loads(text)
    except ValueError:
        if "type" in schema:
            raise ValueError(f"{text} is not JSON of type {schema['type']}: add =value") from None
        return text


def main() -> int:
    catalogues = [read(Path(name)) for name in sys.argv[1:]]
    requests = [pieces for catalogue in catalogues for _, pieces in catalogue.requests]
    roles = Counter(role for pieces in requests for role in {piece.role for piece in pieces} if role)
    faults = [fault for catalogue in catalogues for fault in catalogue.faults]
    print(*faults, f"{len(requests)} requests; {dict(roles)}", sep="\n")
    return bool(faults)


if __name__ == "__main__":
    sys.exit(main())

"""Every source of training requests, in one form."""

import json
import re
import zlib
from collections.abc import Iterator
from dataclasses import dataclass, field
from datetime import UTC, datetime
from itertools import islice
from pathlib import Path
from typing import Any

from suites.suite import object_schema, read_json_lines, tool

from fitting import markup
from fitting.markup import MarkedWords
from reach_router.catalog.project import read_project
from reach_router.evaluation.dataset import Case

TRAINING = Path(__file__).parents[1] / "training"
NOW = datetime(2026, 3, 11, 10, tzinfo=UTC)
_TOOLS_A_GROUP = 12
_SEAL_TYPES = {"str": "string", "int": "integer", "float": "number", "bool": "boolean"}
_SHARE_HELD_OUT = 4  # one in this many


@dataclass(frozen=True)
class Row:
    """A request. It has `pieces` if it is marked up, and else `arguments`."""

    tool: str | None
    pieces: list[MarkedWords]
    arguments: dict[str, Any] | None = None
    now: datetime = NOW

    @property
    def text(self) -> str:
        return "".join(piece.text for piece in self.pieces)

    @property
    def roles(self) -> set[str]:
        return {piece.role for piece in self.pieces if piece.role} - {"~"}


@dataclass
class Group:
    """A catalogue and its requests. Those that are held out fit the ranker and the judge, not the network."""

    name: str
    tools: list[dict[str, Any]]
    rows: list[Row]
    synonyms: list[dict[str, Any]] = field(default_factory=list)

    @property
    def held_out(self) -> bool:
        # Few catalogues have examples, and the judge has more to learn from them than the network has.
        return zlib.crc32(self.name.encode()) % (2 if self.synonyms else _SHARE_HELD_OUT) == 0

    def case(self, row: Row) -> Case:
        if row.tool is None or row.roles:
            return Case(text=row.text, tool=None, now=row.now, kind=min(row.roles, default="none"))
        schema = next(tool for tool in self.tools if tool["tool"] == row.tool)["parameters"]
        arguments = _arguments(row, schema) if row.arguments is None else row.arguments
        missing = [name for name in schema.get("required", ()) if name not in arguments]
        return Case(text=row.text, tool=row.tool, arguments=arguments, missing=missing, now=row.now)


def _arguments(row: Row, schema: dict[str, Any]) -> dict[str, Any]:
    arguments: dict[str, Any] = {}
    for path, value in (pair for piece in row.pieces for pair in piece.values):
        *parents, last = path.split(".")
        holder: Any = arguments
        for step, following in zip(parents, [*parents[1:], last], strict=False):
            if step.isdigit():
                holder += [{} for _ in range(int(step) + 1 - len(holder))]
            holder = (
                holder[int(step)]
                if step.isdigit()
                else holder.setdefault(step, [] if following.isdigit() else {})
            )
        leaf = markup.schema_at(schema, path)
        if last.isdigit():
            holder.append(value)
        elif leaf.get("type") == "array":
            nested = leaf["items"].get("type") == "array"
            is_whole = isinstance(value, list) and (
                not nested or all(isinstance(item, list) for item in value)
            )
            holder.setdefault(last, []).extend(value if is_whole else [value])
        elif isinstance(value, dict) and isinstance(holder.get(last), dict):
            holder[last] = holder[last] | value
        else:
            holder[last] = value
    return arguments


def catalogues() -> Iterator[Group]:
    for path in sorted(TRAINING.glob("catalogues/*.txt")):
        read = markup.read(path)
        yield Group(read.name, read.tools, [Row(*request) for request in read.requests])


def projects() -> Iterator[Group]:
    """Catalogues with examples and synonyms."""
    for path in sorted(TRAINING.glob("*/cases.jsonl")):
        catalog = read_project(path.parent).draft.finish()
        tools = json.loads((path.parent / "index/tools.json").read_text(encoding="utf-8"))
        synonyms = [
            {"tool": name, "parameter": one.parameter, "value": one.value, "phrases": [one.phrase]}
            for name, meanings in catalog.meanings.items()
            for one in meanings
        ]
        rows = [_plain(case["tool"], case, case["now"]) for case in read_json_lines(path)]
        yield Group(f"project {path.parent.name}", tools["tools"], rows, synonyms)


def functions() -> Iterator[Group]:
    """Single functions with a few requests each. Distant ones form a group, since neighbours may be twins."""
    for path in sorted(TRAINING.glob("*.jsonl")):
        entries = read_json_lines(path)
        count = len(entries) // _TOOLS_A_GROUP
        for number in range(count):
            own = list({entry["tool"]["tool"]: entry for entry in entries[number::count]}.values())
            rows = [_plain(one["tool"]["tool"], case, one["now"]) for one in own for case in one["requests"]]
            yield Group(f"{path.stem} {number}", [entry["tool"] for entry in own], rows)


def seal_parameters(data: Path) -> Iterator[tuple[str, dict[str, Any]]]:
    """Parameters that no training request fills."""
    for entry in read_json_lines(data / "seal/tool.jsonl"):
        yield from _seal_tool(entry)["parameters"]["properties"].items()


def seal(data: Path) -> Iterator[Group]:
    """The rows of Seal-Tools that make one call, and state every value of it."""
    tools = {entry["api_name"]: entry for entry in read_json_lines(data / "seal/tool.jsonl")}
    rows = (
        _plain(call["api"], {"text": row["query"], "arguments": call["parameters"]}, NOW.isoformat())
        for row in read_json_lines(data / "seal/dev.jsonl")
        if len(row["calling"]) == 1
        for call in row["calling"]
        if all(str(value) in row["query"] for value in call["parameters"].values())
    )
    number = 0
    while some := list(islice(rows, _TOOLS_A_GROUP)):
        number += 1
        yield Group(
            f"seal {number}", [_seal_tool(tools[name]) for name in sorted({row.tool for row in some})], some
        )


def _seal_tool(entry: dict[str, Any]) -> dict[str, Any]:
    properties = {
        name: {"type": _SEAL_TYPES.get(one["type"], "string"), "description": one["description"]}
        for name, one in entry["parameters"].items()
    }
    required = [name for name in entry["required"] if name in properties]
    return tool(entry["api_name"], entry["api_description"], parameters=object_schema(properties, required))


def _plain(tool_id: str | None, case: dict[str, Any], now: str) -> Row:
    return Row(tool_id, [MarkedWords(case["text"])], case.get("arguments") or {}, datetime.fromisoformat(now))


def clauses() -> Iterator[tuple[str, list[MarkedWords]]]:
    """An order, and the clauses that may stand beside it."""
    for path in sorted(TRAINING.glob("clauses/*.txt")):
        for block in re.split(r"^> ", path.read_text(encoding="utf-8"), flags=re.MULTILINE)[1:]:
            order, *lines = block.strip().splitlines()
            marked = (line.partition(" ") for line in lines)
            yield (
                order,
                [MarkedWords(text, role=role) for role, _, text in marked if role in markup.ROLES and text],
            )

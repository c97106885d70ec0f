"""What a suite is, and how the public sets' answers are compared."""

import json
import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal

from reach_router.evaluation.dataset import Case, Tally
from reach_router.language.words import split_name

Split = Literal["test", "dev"]
ToolSpec = dict[str, Any]
Reading = dict[str, list[Any]]

_IGNORED = re.compile(r"[\s,./\-_*^]")


@dataclass(frozen=True)
class SuitePart:
    """A catalogue, as tools or a project's folder, and the requests that are put to it."""

    catalogue: list[ToolSpec] | Path
    cases: Sequence[Case]
    tool_given: bool = False


class OpenCase(Case):
    """A case with several right answers.

    Each reading lists the values that count for each parameter, and "" where it may be omitted.
    """

    readings: list[Reading]

    @classmethod
    def of(cls, text: str, tool: str, readings: list[Reading], **labels: Any) -> "OpenCase":
        first = {name: values[0] for name, values in readings[0].items() if values and "" not in values}
        return cls(text=text, tool=tool, arguments=first, readings=readings, **labels)

    def tally(self, arguments: dict[str, Any]) -> Tally:
        tallies = (_tally(reading, arguments) for reading in self.readings)
        return max(tallies, key=lambda tally: (tally.exact, tally.right))


def _tally(reading: Reading, arguments: dict[str, Any]) -> Tally:
    right = {
        name
        for name, value in arguments.items()
        if any(_same(answer, value) for answer in reading.get(name, ()))
    }
    wanted = right | {name for name, answers in reading.items() if "" not in answers}
    return Tally(len(right), len(arguments), len(wanted))


def _same(answer: Any, value: Any) -> bool:
    if isinstance(answer, str) and isinstance(value, str):
        return _IGNORED.sub("", answer).lower() == _IGNORED.sub("", value).lower()
    if isinstance(answer, list) and isinstance(value, list):
        return len(answer) == len(value) and all(map(_same, answer, value))
    if isinstance(answer, dict) and isinstance(value, dict):
        nested = {key: one if isinstance(one, list) else [one] for key, one in answer.items()}
        return _tally(nested, value).exact
    return isinstance(answer, bool) == isinstance(value, bool) and bool(answer == value)


def tool_id(name: str) -> str:
    return re.sub(r"[^\w.:/@-]", "_", name)


def tool(name: str, description: str | None = None, **rest: Any) -> ToolSpec:
    return {"tool": tool_id(name), "description": description or split_name(name), "effect": "read", **rest}


def object_schema(properties: Mapping[str, Any], required: Iterable[str] = ()) -> dict[str, Any]:
    return {"type": "object", "properties": dict(properties), "required": list(required)}


def read_json(path: Path) -> Any:
    # One of the Snips files holds a few bytes that are not UTF-8.
    return json.loads(path.read_text(encoding="utf-8", errors="replace"))


def read_json_lines(path: Path) -> list[Any]:
    with path.open(encoding="utf-8") as lines:
        return [json.loads(line) for line in lines if line.strip()]

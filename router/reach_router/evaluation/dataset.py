"""Labelled requests, read from JSON Lines or CSV."""

import json
import re
from collections.abc import Collection, Iterator
from datetime import datetime
from pathlib import Path
from typing import Any, NamedTuple, Self

from pydantic import BaseModel, ConfigDict, Field, ValidationError, field_validator, model_validator
from rapidfuzz.distance import OSA

from reach_router.catalog.csvfile import read_rows
from reach_router.catalog.files import read_text
from reach_router.errors import InputError, Problem, ProjectError, suggestion

_COLUMNS = {
    "text": ("request", "query", "utterance"),
    "tool": ("intent", "label"),
    "arguments": (),
    "missing": (),
    "now": (),
    "kind": (),
}
_MOST_PROBLEMS = 20


class Tally(NamedTuple):
    """Counts of (parameter, value) pairs."""

    right: int
    given: int
    wanted: int

    @property
    def exact(self) -> bool:
        return self.right == self.given == self.wanted


class Case(BaseModel):
    """`tool` is `None` where nothing should run, and `arguments` where they are not labelled."""

    model_config = ConfigDict(frozen=True, coerce_numbers_to_str=True)

    text: str
    tool: str | None
    arguments: dict[str, Any] | None = None
    missing: list[str] = Field(default_factory=list)
    now: datetime | None = None
    kind: str | None = None

    @model_validator(mode="before")
    @classmethod
    def _no_misspelt_key(cls, row: Any) -> Any:
        """Other keys, such as an id or a note, are ignored; a misspelt one would change the figures."""
        if isinstance(row, dict):
            absent = [name for name in _COLUMNS if name not in row]
            for key in row.keys() - cls.model_fields.keys():
                if any(_nearly(key, name) for name in absent):
                    raise ValueError(f"unknown key {key!r}{suggestion(key, absent)}")
        return row

    @field_validator("tool", "kind", mode="before")
    @classmethod
    def _blank_is_none(cls, value: Any) -> Any:
        return value.strip() or None if isinstance(value, str) else value

    @field_validator("now", mode="before")
    @classmethod
    def _from_iso(cls, value: Any) -> Any:
        """Pydantic would read a spreadsheet's day number as seconds since 1970."""
        if isinstance(value, datetime):
            return value
        written = "" if value is None else str(value).strip()
        try:
            return datetime.fromisoformat(written) if written else None
        except ValueError:
            raise ValueError(f"{value!r} is not an ISO date or time, such as 2026-03-11T10:00") from None

    @field_validator("arguments", mode="before")
    @classmethod
    def _from_json(cls, value: Any) -> Any:
        if not isinstance(value, str):
            return value
        return _parse(value) if value.strip() else None

    @field_validator("missing", mode="before")
    @classmethod
    def _from_list_of_names(cls, value: Any) -> Any:
        if not isinstance(value, str):
            return value or []
        return _parse(value) if value.lstrip().startswith("[") else re.findall(r"[^\s,;|，、]+", value)

    @model_validator(mode="after")
    def _has_words(self) -> Self:
        if not self.text.strip():
            raise ValueError("`text` is empty")
        return self

    def tally(self, arguments: dict[str, Any]) -> Tally:
        wanted = self.arguments or {}
        right = sum(name in wanted and _same(wanted[name], value) for name, value in arguments.items())
        return Tally(right, len(arguments), len(wanted))


def read_dataset(path: Path, tools: Collection[str]) -> list[Case]:
    """The cases of a file whose labels name `tools`. The error lists the bad rows by line."""
    cases, problems = [], []
    for line, row in _rows(path):
        try:
            cases.append(_case(row, tools))
        except ValueError as error:
            problems.append(str(Problem(str(path), line, _cause(error))))
    if len(problems) > _MOST_PROBLEMS:
        problems[_MOST_PROBLEMS:] = [f"and {len(problems) - _MOST_PROBLEMS:,} more bad rows"]
    if problems:
        raise InputError("\n".join(problems))
    if not cases:
        raise InputError(f"{path}: there are no labelled requests in it")
    return cases


def _rows(path: Path) -> Iterator[tuple[int, str | dict[str, str]]]:
    if path.suffix.lower() in (".csv", ".tsv"):
        yield from read_rows(path, _COLUMNS, required=("text", "tool"))
        return
    try:
        content = read_text(path, str(path))
    except ProjectError as error:
        raise InputError(str(error)) from None
    if content.lstrip().startswith("["):
        raise InputError(f"{path}: this is a JSON list; write one object a line (JSON Lines)")
    # Not `splitlines`: a JSON string may hold U+2028.
    yield from ((line, row) for line, row in enumerate(content.split("\n"), 1) if row.strip())


def _case(row: str | dict[str, str], tools: Collection[str]) -> Case:
    fields = _parse(row) if isinstance(row, str) else row
    if not isinstance(fields, dict):
        raise ValueError("a row must be an object with `text` and `tool`")
    case = Case.model_validate(fields)
    if case.tool is not None and case.tool not in tools:
        raise ValueError(f"unknown tool {case.tool!r}{suggestion(case.tool, tools)}")
    return case


def _parse(written: str) -> Any:
    try:
        return json.loads(written)
    except json.JSONDecodeError as error:
        raise ValueError(f"not valid JSON: {error.msg} (column {error.colno})") from None
    except RecursionError:
        raise ValueError("JSON nested too deeply") from None


def _cause(error: ValueError) -> str:
    if not isinstance(error, ValidationError):
        return str(error)
    return "; ".join(
        "".join(f"`{key}`: " for key in detail["loc"][:1]) + detail["msg"].removeprefix("Value error, ")
        for detail in error.errors()
    )


def _nearly(key: str, name: str) -> bool:
    return len(name) > 3 and OSA.distance(key.lower(), name) <= 1


def _same(wanted: Any, given: Any) -> bool:
    """Equality of JSON values: 2 is 2.0, but 1 is not true."""
    if isinstance(wanted, dict) and isinstance(given, dict):
        return wanted.keys() == given.keys() and all(_same(wanted[key], given[key]) for key in wanted)
    if isinstance(wanted, list) and isinstance(given, list):
        return len(wanted) == len(given) and all(map(_same, wanted, given))
    return isinstance(wanted, bool) == isinstance(given, bool) and bool(wanted == given)

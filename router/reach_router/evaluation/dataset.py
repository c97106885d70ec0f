"""Labelled requests, read from JSON Lines or CSV."""

import json
import re
from collections.abc import Collection, Iterator
from datetime import datetime
from pathlib import Path
from typing import Any, NamedTuple, NoReturn, Self

from pydantic import BaseModel, ConfigDict, Field, ValidationError, field_validator, model_validator
from rapidfuzz.distance import OSA

from reach_router.catalog.csvfile import parse_rows
from reach_router.catalog.files import read_input
from reach_router.core.errors import InputError, Problem, suggestion

_COLUMNS = {
    "text": ("request", "query", "utterance"),
    "tool": ("intent", "label"),
    "arguments": (),
    "missing": (),
    "now": (),
    "kind": (),
}
_NO_TOOL = ("null", "none")  # as a spreadsheet or a script writes it in a cell
_WORKBOOKS = (".xlsx", ".xlsm", ".xls", ".ods", ".numbers")
_JSON = (".jsonl", ".ndjson", ".json")
# Excel rewrites a date in the local form. One that starts with the year has a single reading.
_YEAR_FIRST = re.compile(r"(\d{4})[/.-](\d\d?)[/.-](\d\d?)(?: (\d\d?):(\d\d)(?::(\d\d))?)?")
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
            if parts := _YEAR_FIRST.fullmatch(written):
                year, month, day, hour, minute, second = map(int, parts.groups("0"))
                return datetime(year, month, day, hour, minute, second)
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


def read_dataset(
    path: Path, tools: Collection[str], encoding: str | None = None, longest: int | None = None
) -> list[Case]:
    """The cases of a file whose labels name `tools`. The error lists the bad rows by line."""
    cases, problems = [], []
    for line, row in _rows(path, encoding):
        try:
            cases.append(_case(row, tools, longest))
        except ValueError as error:
            problems.append(Problem(str(path), line, _cause(error)))
    if problems:
        _refuse(problems)
    if not cases:
        raise InputError(f"{path}: there are no labelled requests in it")
    return cases


def _refuse(problems: list[Problem]) -> NoReturn:
    lines = [str(problem) for problem in problems[:_MOST_PROBLEMS]]
    if len(problems) > _MOST_PROBLEMS:
        lines.append(f"and {len(problems) - _MOST_PROBLEMS:,} more bad rows")
    raise InputError("\n".join(lines))


def _rows(path: Path, encoding: str | None) -> Iterator[tuple[int, str | dict[str, str]]]:
    suffix = path.suffix.lower()
    if suffix in _WORKBOOKS:
        raise InputError(f"{path}: this is a workbook; save the sheet as CSV UTF-8")
    content = read_input(path, encoding)
    # Excel names tab-separated text .txt, and a pipe has no name at all.
    if suffix in (".csv", ".tsv") or not (suffix in _JSON or content.lstrip().startswith(("{", "["))):
        rows, problems = parse_rows(content, str(path), _COLUMNS, required=("text", "tool"))
        if problems:
            _refuse(problems)
        yield from rows
        return
    if content.lstrip().startswith("["):
        raise InputError(f"{path}: this is a JSON list; write one object a line (JSON Lines)")
    # Not `splitlines`: a JSON string may hold U+2028.
    yield from ((line, row) for line, row in enumerate(content.split("\n"), 1) if row.strip())


def _case(row: str | dict[str, str], tools: Collection[str], longest: int | None) -> Case:
    fields = _parse(row) if isinstance(row, str) else row
    if not isinstance(fields, dict):
        raise ValueError("a row must be an object with `text` and `tool`")
    case = Case.model_validate(fields)
    if longest is not None and len(case.text) > longest:
        raise ValueError(f"`text` is longer than the limit of {longest:,} characters (limits.request_chars)")
    if case.tool is None or case.tool in tools:
        return case
    if case.tool.lower() in _NO_TOOL:
        return case.model_copy(update={"tool": None})
    raise ValueError(f"unknown tool {case.tool!r}{suggestion(case.tool, tools)}")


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

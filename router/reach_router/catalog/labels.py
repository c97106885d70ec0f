"""Files of labelled requests, in JSON Lines or CSV, as `reach eval` and `reach import csv` both read them."""

import ast
import json
from collections.abc import Collection
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from rapidfuzz.distance import OSA

from reach_router.catalog.csvfile import Columns, parse_table, plain
from reach_router.catalog.files import read_input
from reach_router.catalog.tool import as_id
from reach_router.core.errors import InputError, Problem, suggestion

_SHORTEST_MISSPELT = 4  # letters; a shorter header is one slip from too many other words
_COLUMNS = Columns(
    {
        "text": ("request", "query", "utterance", "question", "sentence", "问题", "请求", "文本", "问句"),
        "tool": ("expectedtool", "intent", "label", "category", "工具", "意图", "标签", "类别"),
        "arguments": ("args", "expectedarguments", "expectedargs", "parameters", "params", "参数"),
        "missing": ("缺少",),
        "now": ("当前时间",),
        "kind": (),
    }
)
# As people, spreadsheets and scripts write it, by `plain`.
_BLANK = ("", "null", "none", "nil", "na", "nan")
_NO_TOOL = (*_BLANK, "oos", "outofscope", "nomatch", "notool", "无", "无意图", "超出范围")
_WORKBOOKS = (".xlsx", ".xlsm", ".xls", ".ods", ".numbers")
_JSON = (".jsonl", ".ndjson", ".json")
_MOST_PROBLEMS = 20


@dataclass
class Labelled:
    """A file's rows by line, under the usual names of their fields."""

    rows: dict[int, dict[str, Any]] = field(default_factory=dict)
    problems: list[Problem] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)


def read_sheet(path: Path, encoding: str | None) -> str:
    if path.suffix.lower() in _WORKBOOKS:
        raise InputError(f"{path}: this is a workbook; save the sheet as CSV UTF-8")
    return read_input(path, encoding)


def parse_labelled(content: str, path: Path) -> Labelled:
    suffix = path.suffix.lower()
    # Excel names tab-separated text .txt, and a pipe has no name at all.
    if suffix in (".csv", ".tsv") or not (suffix in _JSON or content.lstrip().startswith(("{", "["))):
        return _from_table(content, str(path))
    if content.lstrip().startswith("["):
        raise InputError(f"{path}: this is a JSON list; write one object a line (JSON Lines)")
    return _from_lines(content, str(path))


def _from_table(content: str, name: str) -> Labelled:
    table = parse_table(content, name, _COLUMNS, ("text", "tool"))
    if not table.problems and (typo := _misspelt(table.headers, table.columns)):
        return Labelled(problems=[Problem(name, table.header_line, f"unknown column {typo}")])
    rows = {line: table.named(cells) for line, cells in table.rows.items()}
    return Labelled(rows, table.problems, [f"the column {one} is not read" for one in table.passed_over()])


def _from_lines(content: str, name: str) -> Labelled:
    found, unread = Labelled(), dict[str, None]()
    # Not `splitlines`: a JSON string may hold U+2028.
    for line, written in enumerate(content.split("\n"), 1):
        try:
            if written.strip():
                row = _json(written)
                if not isinstance(row, dict):
                    raise ValueError("a row must be an object with `text` and `tool`")
                columns = _COLUMNS.match(list(row))
                if typo := _misspelt(list(row), columns):
                    raise ValueError(f"unknown key {typo}")
                found.rows[line] = {own: row[key] for key, own in zip(row, columns, strict=True) if own}
                unread |= {key: None for key, own in zip(row, columns, strict=True) if not own}
        except ValueError as error:
            found.problems.append(Problem(name, line, str(error)))
    found.notes = [f"the key {key!r} is not read" for key in unread if not key.startswith("#")]
    return found


def _misspelt(headers: list[str], columns: list[str | None]) -> str | None:
    """Others, such as an id or a note, are passed over. A misspelt one would change the figures."""
    absent = [name for name in _COLUMNS.headers if name not in columns and len(name) >= _SHORTEST_MISSPELT]
    for header, column in zip(headers, columns, strict=True):
        if not column and any(OSA.distance(header.lower(), name) <= 1 for name in absent):
            return f"{header!r}{suggestion(header, absent)}"
    return None


class ToolNames:
    """The tools that labels name, in any letter case and with spaces for underscores."""

    def __init__(self, ids: Collection[str]) -> None:
        self._ids = ids
        self._spellings = {tool_id.lower(): tool_id for tool_id in ids}

    def of(self, label: object) -> str | None:
        """`None` where nothing should run. A label that names no tool gives the id that it would have."""
        written = "" if label is None else str(label).strip()
        tool_id = written if written in self._ids else as_id(written)
        if tool_id in self._ids:
            return tool_id
        if tool_id.lower() not in self._spellings and plain(written) in _NO_TOOL:
            return None
        return self._spellings.setdefault(tool_id.lower(), tool_id)


def is_blank(cell: object) -> bool:
    return cell is None or (isinstance(cell, str) and plain(cell) in _BLANK and not set(cell) & set("{[("))


def cell_value(cell: Any) -> Any:
    """What a cell holds as JSON or, the way pandas writes it, as a Python literal. Raises `ValueError`."""
    if is_blank(cell) or not isinstance(cell, str):
        return None if is_blank(cell) else cell
    try:
        return _json(cell)
    except ValueError as error:
        try:
            return json.loads(json.dumps(ast.literal_eval(cell), allow_nan=False))
        except (ValueError, TypeError, SyntaxError, RecursionError, MemoryError):
            raise error from None


def _json(written: str) -> Any:
    try:
        return json.loads(written, parse_constant=str)
    except json.JSONDecodeError as error:
        raise ValueError(f"not valid JSON: {error.msg} (column {error.colno})") from None
    except RecursionError:
        raise ValueError("JSON nested too deeply") from None


def refuse(problems: list[Problem]) -> None:
    """Raises, if there are any."""
    lines = [str(problem) for problem in sorted(problems, key=lambda problem: problem.line or 0)]
    if len(lines) > _MOST_PROBLEMS:
        lines[_MOST_PROBLEMS:] = [f"and {len(lines) - _MOST_PROBLEMS:,} more bad rows"]
    if lines:
        raise InputError("\n".join(lines))

"""A run as a file for people: one self-contained page, or its errors for a spreadsheet."""

import csv
import io
import json
from base64 import b64encode
from collections import Counter
from collections.abc import Mapping, Sequence
from functools import partial
from hashlib import sha256
from importlib.resources import files
from pathlib import Path
from typing import Any, NamedTuple

from jinja2 import Environment, PackageLoader, StrictUndefined

from reach_router.core.errors import InputError
from reach_router.evaluation import wording

_MOST_IN_MATRIX = 30
_FORMULA_STARTS = ("=", "+", "-", "@", "＝", "＋", "－", "＠")


class _Matrix(NamedTuple):
    tools: list[str | None]
    counts: Counter[tuple[str | None, str | None]]
    labelled: Counter[str | None]
    left_out: int


def check_report_path(path: Path, inputs: Sequence[Path | None]) -> None:
    """Before the run, which may be long."""
    if path.suffix.lower() not in (".html", ".htm", ".csv"):
        raise InputError(f"--report {path}: the name must end in .html or .csv")
    if not path.parent.is_dir():
        raise InputError(f"--report {path}: there is no folder {path.parent}")
    if path.exists() and any(given and given.exists() and path.samefile(given) for given in inputs):
        raise InputError(f"--report {path}: that would overwrite an input")


def write_report(path: Path, title: str, result: Mapping[str, Any]) -> None:
    is_sheet = path.suffix.lower() == ".csv"
    content = _sheet(result["wrong"]) if is_sheet else _page(title, result)
    try:
        # Excel takes a CSV for UTF-8 only with a byte-order mark.
        path.write_text(content, encoding="utf-8-sig" if is_sheet else "utf-8", errors="replace", newline="")
    except OSError as error:
        raise InputError(f"{path}: cannot be written: {error.strerror}") from None


def _page(title: str, result: Mapping[str, Any]) -> str:
    environment = Environment(
        loader=PackageLoader(__package__, "page"),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters |= {"figure": wording.figure, "span": wording.span, "call": wording.call}
    environment.filters |= {"target": wording.target, "json": partial(json.dumps, ensure_ascii=False)}
    script = (files(__package__) / "page/report.js").read_text(encoding="utf-8")
    return environment.get_template("report.html").render(
        title=title,
        result=result,
        meanings=wording.MEANINGS,
        faults=wording.FAULTS,
        matrix=_matrix(result["rows"]),
        script=script,
        script_hash=b64encode(sha256(script.encode()).digest()).decode(),
    )


def _matrix(rows: Sequence[Mapping[str, Any]]) -> _Matrix:
    """Of the tools in the commonest confusions, where there are too many to read."""
    counts = Counter((row["tool"], row["decided"]["tool"]) for row in rows)
    pairs = sorted(counts, key=lambda pair: (pair[0] == pair[1], None in pair, -counts[pair]))
    tools = list(dict.fromkeys(tool for pair in pairs for tool in pair if tool is not None))
    shown: list[str | None] = [*sorted(tools[:_MOST_IN_MATRIX]), None]
    labelled = Counter(row["tool"] for row in rows)
    return _Matrix(shown, counts, labelled, len(tools[_MOST_IN_MATRIX:]))


def _sheet(rows: Sequence[Mapping[str, Any]]) -> str:
    sheet = io.StringIO()
    # Every cell is quoted, or a spreadsheet that splits at semicolons could find a formula inside one.
    writer = csv.writer(sheet, quoting=csv.QUOTE_ALL)
    labels = ("text", "tool", "arguments", "missing", "now", "kind", "fault")
    decided = ("status", "tool", "arguments", "confidence", "stage")
    writer.writerow([*labels, *(f"decided {name}" for name in decided), "issues", "line"])
    for row in rows:
        decision = row["decision"]
        issues = " ".join(issue["message"] for issue in decision["issues"])
        writer.writerow(map(_cell, [*map(row.get, labels), *map(decision.get, decided), issues, row["line"]]))
    return sheet.getvalue()


def _cell(value: Any) -> str:
    if not isinstance(value, str):
        return "" if value is None else json.dumps(value, ensure_ascii=False)
    return f"'{value}" if value.lstrip().startswith(_FORMULA_STARTS) else value

"""CSV as people save it: any usual separator, any letter case, titles and empty rows."""

import csv
import io
import re
from collections.abc import Collection, Iterator, Mapping, Sequence
from itertools import islice

from reach_router.core.errors import Problem, suggestion

Rows = list[tuple[int, dict[str, str]]]
Columns = Mapping[str, Sequence[str]]

_SEPARATORS = ",;\t|"
_ROWS_ABOVE_HEADER = 30
_MARKDOWN_FENCE = "```"  # left by copying a table out of a chat


def parse_rows(
    text: str, name: str, columns: Columns, required: Collection[str]
) -> tuple[Rows, list[Problem]]:
    """Each row with its line. `columns` maps a column's name to the other headers that it may have."""
    if not text.strip():
        return [], []
    known = {_key(header): column for column, others in columns.items() for header in (column, *others)}
    # The separator is the one under which a row near the top reads most like the header.
    separator, header_line, cells = max(
        (
            (separator, line, cells)
            for separator in _SEPARATORS
            for line, cells in islice(_records(text, separator), _ROWS_ABOVE_HEADER)
        ),
        key=lambda row: len({known.get(_key(cell)) for cell in row[2]} & set(required)),
        default=(",", 1, []),
    )
    header = [known.get(_key(cell)) for cell in cells]
    if cause := _header_fault(cells, header, required):
        return [], [Problem(name, header_line, cause)]
    rows, problems = [], []
    for line, cells in _records(text, separator):
        if line <= header_line or [known.get(_key(cell)) for cell in cells] == header:
            continue
        if not cells:
            problems.append(Problem(name, line, "a quote is opened and not closed where its cell ends"))
        elif any(cells[len(header) :]):
            cause = f"more cells than the header has; put quotes around a cell that holds {separator!r}"
            problems.append(Problem(name, line, cause))
        else:
            cells += [""] * (len(header) - len(cells))
            rows.append((line, {column: cell for column, cell in zip(header, cells, strict=False) if column}))
    return rows, problems


def _key(header: str) -> str:
    return re.sub(r"[\s_-]+", "", header.lower())


def _header_fault(cells: list[str], header: list[str | None], required: Collection[str]) -> str | None:
    for column in required:
        if column not in header:
            typos = [
                cell
                for cell, name in zip(cells, header, strict=True)
                if not name and suggestion(cell, [column])
            ]
            hint = f"; found {typos[0]!r}, did you mean {column!r}?" if typos else ""
            return f"the header has no {column!r} column (it needs {', '.join(required)}){hint}"
    for name in header:
        if name and header.count(name) > 1:
            return f"the header has two columns for {name!r}"
    return None


def _records(text: str, separator: str) -> Iterator[tuple[int, list[str]]]:
    """The rows that hold anything. A row that cannot be read has no cells."""
    # Spaces after a closing quote are common in typed files, and the strict reader refuses them.
    text = re.sub(rf'" +(?=[{re.escape(separator)}]\s*"|$)', '"', text, flags=re.MULTILINE)
    reader = csv.reader(io.StringIO(text), delimiter=separator, skipinitialspace=True, strict=True)
    while True:
        line = reader.line_num + 1
        try:
            cells = [cell.strip() for cell in next(reader)]
        except StopIteration:
            return
        except csv.Error:
            yield line, []
        else:
            if any(cells) and cells != [_MARKDOWN_FENCE]:
                yield line, cells

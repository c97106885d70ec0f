"""CSV as people save it: any usual separator, any letter case, titles and empty rows."""

import csv
import io
import re
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import islice

from reach_router.core.errors import Problem, suggestion

_SEPARATORS = ",;\t|"
_ROWS_ABOVE_HEADER = 30
_MARKDOWN_FENCE = "```"  # left by copying a table out of a chat
_NUMBERING = re.compile(r"(\d+|en|english|zh|cn|chinese|中文|英文)$")


@dataclass(frozen=True)
class Columns:
    """Each column's name, with the other headers that it may have. Of two, the earlier counts."""

    headers: Mapping[str, Sequence[str]]
    repeated: str | None = None  # a column that may come again, as in `phrase 2`

    def name_of(self, header: str) -> str | None:
        key = "" if header.startswith("#") else plain(header)
        for name, others in self.headers.items():
            if (_NUMBERING.sub("", key) if name == self.repeated else key) in (name, *others):
                return name
        return None

    def match(self, headers: Sequence[str]) -> list[str | None]:
        """The column under each header, if it is one that is read."""
        names = [self.name_of(header) for header in headers]
        keys = {plain(header) for header, name in zip(headers, names, strict=True) if name}
        for index, name in enumerate(names):
            if name and name != self.repeated:
                best = next(key for key in (name, *self.headers[name]) if key in keys)
                names[index] = name if plain(headers[index]) == best else None
        return names


@dataclass
class Table:
    """A CSV file's rows, with its headers matched to known columns."""

    separator: str = ","
    header_line: int = 1
    headers: list[str] = field(default_factory=list)  # as they are written
    columns: list[str | None] = field(default_factory=list)
    rows: dict[int, list[str]] = field(default_factory=dict)  # by line, with a cell for each header
    problems: list[Problem] = field(default_factory=list)

    def named(self, cells: list[str]) -> dict[str, str]:
        return {column: cell for column, cell in zip(self.columns, cells, strict=True) if column}

    def passed_over(self) -> Iterator[str]:
        """The columns that hold something and are not read. A header that starts with # asks for that."""
        for index, (header, column) in enumerate(zip(self.headers, self.columns, strict=True)):
            if not column and not header.startswith("#") and any(row[index] for row in self.rows.values()):
                yield repr(header) if header else f"{index + 1}, which has no header,"


def parse_table(text: str, name: str, columns: Columns, required: Collection[str]) -> Table:
    if not text.strip():
        return Table()
    # The separator is the one under which a row near the top reads most like the header.
    separator, header_line, headers = max(
        (
            (separator, line, cells)
            for separator in _SEPARATORS
            for line, cells in islice(_records(text, separator), _ROWS_ABOVE_HEADER)
        ),
        key=lambda row: len(set(map(columns.name_of, row[2])) & set(required)),
        default=(",", 1, []),
    )
    table = Table(separator, header_line, headers, columns.match(headers))
    if cause := _header_fault(table, required, columns.repeated):
        table.problems.append(Problem(name, header_line, cause))
        return table
    keys = list(map(plain, headers))
    for line, cells in _records(text, separator):
        if line <= header_line or list(map(plain, cells)) == keys:
            continue
        if not cells:
            table.problems.append(Problem(name, line, "a quote is opened and not closed where its cell ends"))
        elif any(cells[len(headers) :]):
            cause = f"more cells than the header has; put quotes around a cell that holds {separator!r}"
            table.problems.append(Problem(name, line, cause))
        else:
            table.rows[line] = (cells + [""] * len(headers))[: len(headers)]
    return table


def plain(name: str) -> str:
    """A name without its letter case, spaces and punctuation."""
    return re.sub(r"[\W_]+", "", name.casefold())


def _header_fault(table: Table, required: Collection[str], repeated: str | None) -> str | None:
    for column in required:
        if column not in table.columns:
            typos = [
                header
                for header, name in zip(table.headers, table.columns, strict=True)
                if not name and suggestion(header, [column])
            ]
            hint = f"; found {typos[0]!r}, did you mean {column!r}?" if typos else ""
            return f"the header has no {column!r} column (it needs {', '.join(required)}){hint}"
    for name in table.columns:
        if name and name != repeated and table.columns.count(name) > 1:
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

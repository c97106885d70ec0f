"""Synonyms as a spreadsheet holds them: a row for a value, with one phrase or several."""

import re

from reach_router.catalog.csvfile import Columns, Table, parse_table, plain
from reach_router.catalog.draft import Draft
from reach_router.catalog.files import Document, Place
from reach_router.core.errors import Problem

TABLES = (".csv", ".tsv")

_PLURALS = ("phrases", "synonyms", "aliases")
COLUMNS = Columns(
    {
        "tool": ("intent", "工具", "意图"),
        "parameter": ("param", "参数"),
        "value": ("值", "取值"),
        "phrase": (*_PLURALS, "synonym", "alias", "utterance", "同义词", "说法"),
    },
    repeated="phrase",
)
_BETWEEN_PHRASES = r"[;；|、\n]"
_COMMA = r"，|(?<!\d),|,(?!\d)"


def read_table(text: str, name: str) -> Table:
    return parse_table(text, name, COLUMNS, COLUMNS.headers)


def phrases_in(cell: str, header: str) -> list[str]:
    """A comma may belong to one phrase, as in "Paris, Texas", unless the header promises several."""
    marks = f"{_BETWEEN_PHRASES}|{_COMMA}" if plain(header).startswith(_PLURALS) else _BETWEEN_PHRASES
    return [phrase.strip() for phrase in re.split(marks, cell) if phrase.strip()]


def has_comma(phrase: str) -> bool:
    return re.search(_COMMA, phrase) is not None


def phrases_of_row(table: Table, cells: list[str]) -> list[tuple[int, str]]:
    """Each with the index of its cell."""
    return [
        (index, phrase)
        for index, column in enumerate(table.columns)
        if column == "phrase"
        for phrase in phrases_in(cells[index], table.headers[index])
    ]


def add_synonym_rows(draft: Draft, text: str, name: str) -> None:
    table = read_table(text, name)
    draft.problems += table.problems
    remedy = "start its header with # if it is only a note"
    draft.passed_over += [
        Problem(name, table.header_line, f"the column {column} is not read; {remedy}")
        for column in table.passed_over()
    ]
    for line, cells in table.rows.items():
        place = Place(Document(name), line=line)
        row = table.named(cells) | {"phrase": [phrase for _, phrase in phrases_of_row(table, cells)]}
        if empty := [column for column, cell in row.items() if not cell]:
            draft.problems.append(place.problem(f"the row has no {' or '.join(empty)}"))
        else:
            draft.add_synonym(row, place)

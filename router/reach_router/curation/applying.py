"""Editing the synonyms, schemas and examples in the project's files. What is added goes beside its like."""

import csv
import io
from collections import defaultdict
from collections.abc import Iterable, Mapping
from fnmatch import fnmatchcase
from pathlib import Path
from typing import Any

from reach_router.catalog.csvfile import Table
from reach_router.catalog.draft import Draft, typed_value
from reach_router.catalog.editing import EditedFile, save
from reach_router.catalog.files import Place, read_text
from reach_router.catalog.project import read_project
from reach_router.catalog.synonym_table import phrases_in, phrases_of_row, read_table
from reach_router.catalog.tables import Meaning
from reach_router.core.errors import InputError
from reach_router.curation.schema_change import SchemaChange
from reach_router.curation.suggestion import Suggestion
from reach_router.curation.workspace import Workspace, with_registered
from reach_router.evaluation.folds import wording

_NEW_TABLE = "rules/suggested.yaml"
_HEADING = "# Added by `reach rules suggest --apply` or the console. Edit or move these freely.\n"


def file_for(workspace: Workspace, suggestion: Suggestion) -> str | None:
    if suggestion.lookup:
        return _file_of_lookups(workspace)
    if suggestion.synonym:
        place = _neighbour(workspace, suggestion.tool or "", suggestion.synonym)
        return place.document.name if place else _NEW_TABLE
    return workspace.tool_place(suggestion.tool or "").document.name if suggestion.has_fix else None


def apply(workspace: Workspace, suggestions: Iterable[Suggestion]) -> list[str]:
    """The files that were written: all of them, or none if the project would not load."""
    edits = Edits(workspace)
    for suggestion in suggestions:
        edits.follow(suggestion)
    texts = edits.texts()
    if problems := draft_after(workspace, texts).all_problems():
        lines = ["the suggestions would break the project, so nothing was written:", *map(str, problems)]
        raise InputError("\n".join(lines))
    save(edits.folder, texts)
    return sorted(texts)


def draft_after(workspace: Workspace, texts: Mapping[str, str]) -> Draft:
    """The project once these files were written."""
    return with_registered(
        read_project(workspace.project.folder or Path(), pending=texts).draft, workspace.catalog
    )


class Edits:
    """Changes to the project's files, gathered before any is written."""

    def __init__(self, workspace: Workspace) -> None:
        self._workspace = workspace
        self.folder = workspace.project.folder or Path()
        self._documents: dict[str, EditedFile] = {}
        self._rows: dict[str, list[tuple[int, dict[str, str]]]] = {}  # each with the line that it follows
        self._dropped_phrases: dict[str, set[tuple[int, int]]] = defaultdict(set)  # line and index

    def follow(self, suggestion: Suggestion) -> None:
        if suggestion.lookup:
            self.add_lookup(suggestion.lookup)
        elif suggestion.schema:
            self.change_schema(suggestion.tool or "", suggestion.parameter or "", suggestion.schema)
        elif suggestion.synonym:
            self.add_synonym(suggestion.tool or "", suggestion.synonym)
        else:
            self.add_examples(suggestion.tool or "", suggestion.fix["examples"])

    def add_examples(self, tool_id: str, examples: list[Any]) -> None:
        place = self._workspace.tool_place(tool_id)
        tool = self._document(place.document.name).at(place.path)
        holder = tool["function"] if "examples" in tool.get("function", {}) else tool
        holder["examples"] = [*(holder.get("examples") or ()), *examples]

    def change_schema(self, tool_id: str, parameter: str, change: SchemaChange) -> None:
        place = self._workspace.tool_place(tool_id)
        tool = self._document(place.document.name).at(place.path)
        tool = tool | tool.get("function", {})
        schema = tool.get("parameters") or tool.get("inputSchema") or tool.get("input_schema")
        change.write(schema, self._workspace.catalog[tool_id].leaves[parameter].path)

    def remove_examples(self, tool_id: str, key: str, text: str) -> None:
        """From a tool's `examples` or `negativeExamples`, all of this wording."""
        place = self._workspace.tool_place(tool_id)
        tool = self._document(place.document.name).at(place.path)
        holder = tool["function"] if key in tool.get("function", {}) else tool
        holder[key] = [
            one
            for one in holder[key]
            if wording(str(one["text"] if isinstance(one, dict) else one)) != wording(text)
        ]

    def add_synonym(self, tool_id: str, synonym: Meaning) -> None:
        place = _neighbour(self._workspace, tool_id, synonym)
        entry = {"tool": tool_id, "parameter": synonym.parameter, "value": synonym.value}
        if place and place.line:
            row = entry | {"value": _cell(synonym.value), "phrase": synonym.phrase}
            self._rows.setdefault(place.document.name, []).append((place.line, row))
            return
        document = self._document(place.document.name if place else _NEW_TABLE)
        document.data = document.data or {}
        entries = document.data["synonyms"] = document.data.get("synonyms") or []
        same = next((old for old in entries if entry.items() <= old.items()), None)
        if same is None:
            entries.append(entry | {"phrases": [synonym.phrase]})
            return
        key = "phrase" if "phrase" in same else "phrases"
        same[key] = [*(same[key] if isinstance(same[key], list) else [same[key]]), synonym.phrase]

    def add_lookup(self, entry: dict[str, Any]) -> None:
        document = self._document(_file_of_lookups(self._workspace))
        document.data = document.data or {}
        document.data["lookups"] = [*(document.data.get("lookups") or ()), entry]

    def remove_phrase(self, place: Place, index: int) -> None:
        """It shifts the places after it, so remove last, and from the bottom up."""
        name = place.document.name
        if place.line:
            self._dropped_phrases[name].add((place.line, index))
            return
        document = self._document(name)
        entry = document.at(place.path)
        phrases = entry["phrase" if "phrase" in entry else "phrases"]
        if isinstance(phrases, list) and len(phrases) > 1:
            del phrases[index]
        else:
            del document.at(place.path[:-1])[place.path[-1]]

    def texts(self) -> dict[str, str]:
        texts = {name: document.text() for name, document in self._documents.items()}
        for name in {*self._rows, *self._dropped_phrases}:
            text = read_text(self.folder / name, name)
            texts[name] = _with_rows(text, self._rows.get(name, []), self._dropped_phrases[name])
        return texts

    def _document(self, name: str) -> EditedFile:
        if name not in self._documents:
            self._documents[name] = EditedFile(self.folder, name, _HEADING)
        return self._documents[name]


def _file_of_lookups(workspace: Workspace) -> str:
    return next((place.document.name for _, place in reversed(workspace.draft.lookups)), _NEW_TABLE)


def _neighbour(workspace: Workspace, tool_id: str, new: Meaning) -> Place | None:
    """The last synonym of the same value, or else of the same parameter, tool or project."""
    named = (tool for tool in workspace.catalog if fnmatchcase(tool.id, tool_id))
    leaf = next(tool.leaves[new.parameter] for tool in named if new.parameter in tool.leaves)
    # A spreadsheet would run a cell that starts like a formula.
    suits_csv = all(cell[:1].isalnum() for cell in (tool_id, new.parameter, _cell(new.value), new.phrase))
    suits_csv &= typed_value(_cell(new.value), leaf) == new.value
    suits_csv &= phrases_in(new.phrase, "phrases") == [new.phrase]
    nearest, best = None, 0
    for old, place in workspace.draft.synonyms:
        same_tool = tool_id == old.tool or fnmatchcase(tool_id, old.tool)
        same_parameter = same_tool and old.parameter == new.parameter
        nearness = same_tool + same_parameter + (same_parameter and typed_value(old.value, leaf) == new.value)
        if nearness >= best and (suits_csv or place.line is None):
            nearest, best = place, nearness
    return nearest


def _cell(value: Any) -> str:
    return str(value).lower() if isinstance(value, bool) else str(value)


def _with_rows(text: str, new_rows: list[tuple[int, dict[str, str]]], dropped: set[tuple[int, int]]) -> str:
    """In the table's own separator and order of columns. Its other lines stay as they are."""
    lines, table = text.removesuffix("\n").split("\n"), read_table(text, "")

    def last_line(start: int) -> int:
        reader = csv.reader(
            (line + "\n" for line in lines[start - 1 :]), delimiter=table.separator, skipinitialspace=True
        )
        next(reader)  # a cell may span lines
        return start - 1 + reader.line_num

    def written(cells: Iterable[str]) -> str:
        line = io.StringIO()
        csv.writer(line, delimiter=table.separator).writerow(cells)
        return line.getvalue().rstrip("\r\n")

    kept = [[line] for line in lines]
    for start in {line for line, _ in dropped}:
        for number in range(start, last_line(start) + 1):
            kept[number - 1] = []
        if cells := _without_phrases(table, start, dropped):
            kept[start - 1] = [written(cells)]
    for after, row in new_rows:
        unused = dict(row)  # of several columns of phrases, the first takes it
        kept[last_line(after) - 1].append(written(unused.pop(column or "", "") for column in table.columns))
    return "".join(f"{line}\n" for group in kept for line in group)


def _without_phrases(table: Table, line: int, dropped: set[tuple[int, int]]) -> list[str] | None:
    """The row's cells, unless none of its phrases is left."""
    phrases = phrases_of_row(table, table.rows[line])
    left = [one for index, one in enumerate(phrases) if (line, index) not in dropped]
    cells = list(table.rows[line])
    for cell in {cell for index, (cell, _) in enumerate(phrases) if (line, index) in dropped}:
        cells[cell] = "; ".join(phrase for own, phrase in left if own == cell)
    return cells if left else None

"""CSV: labelled requests as examples, or a table of synonyms."""

from collections import defaultdict
from collections.abc import Container, Mapping
from pathlib import Path
from typing import Any

from reach_router.catalog.checks import no_such_parameter, parameter_names
from reach_router.catalog.csvfile import parse_table
from reach_router.catalog.draft import Draft
from reach_router.catalog.editing import save
from reach_router.catalog.files import read_input
from reach_router.catalog.importers.imported import (
    Imported,
    Json,
    UnusableError,
    as_words,
    example_text,
    filled,
)
from reach_router.catalog.labels import Labelled, ToolNames, cell_value, parse_labelled, read_sheet, refuse
from reach_router.catalog.synonym_table import COLUMNS, add_synonym_rows
from reach_router.catalog.tool import Tool
from reach_router.core.errors import InputError, Problem, suggestion

_TYPES = {bool: "boolean", int: "integer", float: "number", str: "string", list: "array", dict: "object"}


def read_csv(path: Path, draft: Draft, made_earlier: Container[str], encoding: str | None = None) -> Imported:
    """`draft` is the project, whose tools the rows may name."""
    text = read_sheet(path, encoding)
    imported = Imported("csv", path, path.stem)
    if _holds_synonyms(text):
        _add_synonyms(imported, text, draft)
        return imported
    labelled = parse_labelled(text, path)
    imported.notes += labelled.notes
    tools = {tool_id: tool for tool_id, (tool, _) in draft.tools.items()}
    # Where an earlier import of this file made the tool, its parameters follow the rows.
    fixed = {tool_id: tool for tool_id, tool in tools.items() if tool_id not in made_earlier}
    examples = _examples(labelled, fixed, imported)
    refuse(labelled.problems)
    for tool_id, found in examples.items():
        tool = {"tool": tool_id, "description": as_words(tool_id), "parameters": _schema(found)}
        try:
            imported.add(filled(tool | {"examples": found}), draft.limits)
        except UnusableError as error:
            imported.skipped.append(f"{tool_id}: {error}")
        if tool_id not in tools and (hint := suggestion(tool_id, fixed)):
            imported.notes.append(f"{tool_id} is a new tool{hint}")
    return imported


def convert_in_place(path: Path, encoding: str | None, *, dry_run: bool) -> Path | None:
    """Save a project's own table as UTF-8, and return the copy that keeps its old bytes."""
    text = read_input(path, encoding)
    if not _holds_synonyms(text):
        raise InputError(f"{path}: rules/ is for synonym tables; move this file elsewhere to import it")
    before = path.read_bytes()
    if before.decode(errors="replace").removeprefix("\ufeff").replace("\r\n", "\n") == text:
        return None
    if b"\0" not in before and before.decode(errors="ignore").encode() == before:
        raise InputError(f"{path}: the text is UTF-8 already, and reading it as {encoding} would garble it")
    backup = path.with_name(f"{path.name}.bak")
    if dry_run:
        return backup
    try:
        backup.write_bytes(before)
    except OSError as error:
        raise InputError(f"cannot write {backup}: {error.strerror}") from None
    save(path.parent, {path.name: "\ufeff" + text})  # without the mark, Excel would not read it as UTF-8
    return backup


def _holds_synonyms(text: str) -> bool:
    """Two columns tell, so that a table which lacks a third gets a message about that one."""
    if parse_table(text, "", COLUMNS, ("parameter", "value")).rows:
        return True
    # In a table of requests, `utterance` heads the text and 参数 the arguments.
    table = parse_table(text, "", COLUMNS, ("parameter", "phrase"))
    return bool(table.rows) and "参数" not in table.headers


def _add_synonyms(imported: Imported, text: str, project: Draft) -> None:
    draft = Draft(project.limits, tools=project.tools)
    add_synonym_rows(draft, text, str(imported.source))
    refuse(draft.all_problems())
    imported.notes += map(str, draft.passed_over)
    phrases: dict[tuple[str, str, str], dict[str, None]] = defaultdict(dict)
    for synonym, _ in draft.synonyms:
        phrases[synonym.tool, synonym.parameter, synonym.value] |= dict.fromkeys(synonym.phrases)
    imported.synonyms = [
        {"tool": tool, "parameter": parameter, "value": value, "phrases": list(found)}
        for (tool, parameter, value), found in phrases.items()
    ]


def _examples(
    labelled: Labelled, tools: Mapping[str, Tool], imported: Imported
) -> dict[str, list[Json | str]]:
    names, unlabelled = ToolNames(tools), []
    examples: dict[str, dict[str, Json | str]] = defaultdict(dict)
    for line, row in labelled.rows.items():
        if (tool_id := names.of(row.get("tool"))) is None:
            unlabelled.append(line)
            continue
        if tool_id != row["tool"] and tool_id not in examples:
            imported.notes.append(f"the label {row['tool']!r} is read as {tool_id}")
        try:
            example = _example(row, tools.get(tool_id))
            examples[tool_id].setdefault(example_text(example), example)
        except ValueError as error:
            labelled.problems.append(Problem(str(imported.source), line, str(error)))
    if unlabelled:
        imported.notes.append(
            f"rows with no tool are left out: {len(unlabelled):,}, from line {unlabelled[0]}"
        )
    return {tool_id: list(found.values()) for tool_id, found in examples.items()}


def _example(row: dict[str, Any], tool: Tool | None) -> Json | str:
    if not (text := str(row.get("text") or "").strip()):
        raise ValueError("the row has no text")
    if (arguments := cell_value(row.get("arguments"))) is None:
        return text
    if not isinstance(arguments, dict):
        raise ValueError('the arguments must be a JSON object, such as {"userId": "7"}')
    is_closed = tool and not tool.parameters.get("additionalProperties")
    if tool and is_closed and (unknown := sorted(arguments.keys() - parameter_names(tool))):
        raise ValueError(no_such_parameter(tool, unknown[0]))
    return {"text": text, "arguments": arguments}


def _schema(examples: list[Json | str]) -> Json | None:
    """The parameters of a new tool, as far as its examples show them."""
    values: dict[str, list[Any]] = defaultdict(list)
    for example in examples:
        for name, value in example["arguments"].items() if isinstance(example, dict) else ():
            values[name].append(value)
    properties = {name: _type_of(found) | {"description": as_words(name)} for name, found in values.items()}
    return {"type": "object", "properties": properties} if properties else None


def _type_of(values: list[Any]) -> Json:
    types = {_TYPES[type(value)] for value in values if value is not None}
    if "number" in types:
        types.discard("integer")
    if types == {"array"}:
        return {"type": "array", "items": _type_of([item for value in values for item in value or ()])}
    return {"type": types.pop()} if len(types) == 1 else {}

"""CSV: labelled requests as examples, or a table of synonyms."""

import json
from collections import defaultdict
from collections.abc import Container, Mapping
from pathlib import Path
from typing import Any

from reach_router.catalog.checks import no_such_parameter, parameter_names
from reach_router.catalog.csvfile import Rows, parse_rows
from reach_router.catalog.draft import Draft
from reach_router.catalog.editing import save
from reach_router.catalog.files import read_input
from reach_router.catalog.importers.imported import Imported, Json, UnusableError, as_id, as_words, filled
from reach_router.catalog.project import SYNONYM_COLUMNS, add_synonym_rows
from reach_router.catalog.tool import Tool
from reach_router.core.errors import InputError, Problem, suggestion

_REQUEST_COLUMNS = {
    "text": ("request", "query", "utterance"),
    "tool": ("intent", "label", "category"),
    "arguments": (),
}
_TYPES = {bool: "boolean", int: "integer", float: "number", str: "string", list: "array", dict: "object"}
_MOST_PROBLEMS = 20


def read_csv(path: Path, draft: Draft, made_earlier: Container[str], encoding: str | None = None) -> Imported:
    """`draft` is the project, whose tools the rows may name."""
    text = read_input(path, encoding)
    imported = Imported("csv", path, path.stem)
    if _holds_synonyms(text):
        imported.synonyms = _synonyms(text, str(path), draft)
        return imported
    rows, problems = parse_rows(text, str(path), _REQUEST_COLUMNS, ("text", "tool"))
    tools = {tool_id: tool for tool_id, (tool, _) in draft.tools.items()}
    # Where an earlier import of this file made the tool, its parameters follow the rows.
    fixed = {tool_id: tool for tool_id, tool in tools.items() if tool_id not in made_earlier}
    examples = _examples(rows, fixed, imported, problems)
    _refuse(problems)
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
    pairs = (("parameter", "value"), ("parameter", "phrase"))
    return any(parse_rows(text, "", SYNONYM_COLUMNS, pair)[0] for pair in pairs)


def _synonyms(text: str, name: str, project: Draft) -> list[Json]:
    draft = Draft(project.limits, tools=project.tools)
    add_synonym_rows(draft, text, name)
    _refuse(draft.all_problems())
    phrases: dict[tuple[str, str, str], dict[str, None]] = defaultdict(dict)
    for synonym, _ in draft.synonyms:
        phrases[synonym.tool, synonym.parameter, synonym.value] |= dict.fromkeys(synonym.phrases)
    return [
        {"tool": tool, "parameter": parameter, "value": value, "phrases": list(found)}
        for (tool, parameter, value), found in phrases.items()
    ]


def _examples(
    rows: Rows, tools: Mapping[str, Tool], imported: Imported, problems: list[Problem]
) -> dict[str, list[Json | str]]:
    spellings = {tool_id.lower(): tool_id for tool_id in tools}
    examples: dict[str, dict[str, Json | str]] = defaultdict(dict)
    for line, row in rows:
        if not row["tool"]:
            continue
        label = as_id(row["tool"])
        tool_id = label if label in tools else spellings.setdefault(label.lower(), label)
        if tool_id != row["tool"] and tool_id not in examples:
            imported.notes.append(f"the label {row['tool']!r} is read as {tool_id}")
        try:
            examples[tool_id].setdefault(row["text"], _example(row, tools.get(tool_id)))
        except ValueError as error:
            problems.append(Problem(str(imported.source), line, str(error)))
    if unlabelled := [line for line, row in rows if not row["tool"]]:
        imported.notes.append(
            f"rows with no tool are left out: {len(unlabelled):,}, from line {unlabelled[0]}"
        )
    return {tool_id: list(found.values()) for tool_id, found in examples.items()}


def _example(row: dict[str, str], tool: Tool | None) -> Json | str:
    if not row["text"]:
        raise ValueError("the row has no text")
    if not row.get("arguments"):
        return row["text"]
    try:
        arguments = json.loads(row["arguments"], parse_constant=str)
    except (ValueError, RecursionError):
        arguments = None
    if not isinstance(arguments, dict):
        raise ValueError('the arguments must be a JSON object, such as {"userId": "7"}')
    is_closed = tool and not tool.parameters.get("additionalProperties")
    if tool and is_closed and (unknown := sorted(arguments.keys() - parameter_names(tool))):
        raise ValueError(no_such_parameter(tool, unknown[0]))
    return {"text": row["text"], "arguments": arguments}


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


def _refuse(problems: list[Problem]) -> None:
    lines = [str(problem) for problem in sorted(problems, key=lambda problem: problem.line or 0)]
    if len(lines) > _MOST_PROBLEMS:
        lines[_MOST_PROBLEMS:] = [f"and {len(lines) - _MOST_PROBLEMS:,} more bad rows"]
    if lines:
        raise InputError("\n".join(lines))

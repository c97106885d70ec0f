"""`reach tools`."""

import shlex
from collections.abc import Mapping, Sequence
from fnmatch import filter as glob_filter
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from reach_router.core.errors import InputError, no_such_tool
from reach_router.interfaces.cli.options import JsonOption, ProjectOption, caller_for, print_json
from reach_router.interfaces.cli.reports import counted, say

if TYPE_CHECKING:
    from reach_router.catalog.project import Project
    from reach_router.catalog.tool import Tool

app = typer.Typer(
    help="Mark tools as reads, and grant them to a role.", no_args_is_help=True, rich_markup_mode=None
)

_GRANTS_FILE = "rules/grants.yaml"

ToolsArgument = Annotated[list[str], typer.Argument(metavar="TOOL...", help="Ids or globs.")]


@app.command("mark-read")
def mark_read(tools: ToolsArgument, project: ProjectOption = Path(), as_json: JsonOption = False) -> None:
    """Say that tools change nothing. A glob passes over those whose `effect` is stated."""
    from reach_router.catalog.editing import EditedFile

    current, folder, written = _open(project)
    files: dict[str, EditedFile] = {}
    chosen = [tool for tool in matching_tools(tools, written) if tool.writes]
    marked = [tool.id for tool in chosen if tool.id in tools or not tool.states_effect]
    for tool_id in marked:
        place = current.draft.tools[tool_id][1]
        if (name := place.document.name) not in files:
            files[name] = EditedFile(folder, name)
        entry = files[name].at(place.path)
        (entry["function"] if "effect" in entry.get("function", ()) else entry)["effect"] = "read"
    for tool in chosen:
        if tool.id not in marked:
            say(f"note: {tool.id} is stated to write, and stays so unless you name it", aside=True)
    texts = {name: file.text() for name, file in files.items()}
    _finish(current, texts, marked, f"Marked {counted(len(marked), 'tool')} as reading only", as_json)


@app.command()
def grant(
    role: Annotated[str, typer.Argument(metavar="ROLE")],
    tools: ToolsArgument,
    project: ProjectOption = Path(),
    as_json: JsonOption = False,
) -> None:
    """Let a role use tools, writes included, by an entry in rules/grants.yaml."""
    from reach_router.catalog.editing import EditedFile

    caller_for([role])
    current, folder, written = _open(project)
    granted = [tool.id for tool in matching_tools(tools, written)]
    file = EditedFile(folder, _GRANTS_FILE, "# Added by `reach tools grant`. Edit or move these freely.\n")
    file.data = file.data or {}
    entries = file.data["policy"] = file.data.get("policy") or []
    if (entry := {"role": role, "tools": tools}) not in entries:
        entries.append(entry)
    texts = {file.name: file.text()} if file.changed else {}
    _finish(current, texts, granted, f"Granted {counted(len(granted), 'tool')} to {role}", as_json)


def matching_tools(patterns: Sequence[str], tools: Mapping[str, "Tool"]) -> list["Tool"]:
    found: dict[str, Tool] = {}
    for pattern in patterns:
        if not (ids := glob_filter(tools, pattern)):
            raise InputError(no_such_tool(pattern, tools))
        found |= {tool_id: tools[tool_id] for tool_id in ids}
    return list(found.values())


def command_for(project: Path, *words: str) -> str:
    """A command to print, which can be run as it stands."""
    return shlex.join(["reach", *words, *(["--project", str(project)] if project != Path() else [])])


def _open(project: Path) -> tuple["Project", Path, dict[str, "Tool"]]:
    from reach_router.catalog.importers.update import open_project
    from reach_router.catalog.project import project_folder

    folder = project_folder(project)
    current = open_project(folder)
    return current, folder, {tool_id: tool for tool_id, (tool, _) in current.draft.tools.items()}


def _finish(current: "Project", texts: dict[str, str], tools: list[str], done: str, as_json: bool) -> None:
    from reach_router.catalog.editing import save
    from reach_router.catalog.importers.update import check_change

    check_change(texts, current, "the change")
    save(current.folder or Path(), texts)
    if as_json:
        print_json({"tools": tools, "files": list(texts)})
    else:
        say(f"{done}, in {', '.join(texts)}." if texts else "Nothing changed.")

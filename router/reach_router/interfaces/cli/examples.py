"""`reach examples`."""

import json
from contextlib import closing
from fnmatch import fnmatchcase
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from reach_router.core.errors import InputError
from reach_router.interfaces.cli.options import JsonOption, ProjectOption, load_router, print_json
from reach_router.interfaces.cli.reports import counted, say
from reach_router.interfaces.cli.tools import command_for, matching_tools

if TYPE_CHECKING:
    from reach_router.curation.drafting import ToolDrafts
    from reach_router.curation.drafts import DraftedExample

app = typer.Typer(
    help="Have the LLM draft example requests for tools, and review them.",
    no_args_is_help=True,
    rich_markup_mode=None,
)

_MOST_FAULTS_IN_A_ROW = 5

DraftsArgument = Annotated[
    list[str] | None, typer.Argument(metavar="[ID|TOOL]...", help="Drafts, or tools or globs. Default: all.")
]


@app.command()
def draft(
    tools: Annotated[
        list[str] | None,
        typer.Argument(metavar="[TOOL]...", help="Ids or globs. Default: those with no example or draft."),
    ] = None,
    project: ProjectOption = Path(),
    as_json: JsonOption = False,
    count: Annotated[
        int, typer.Option("--count", metavar="N", min=1, max=20, help="For each tool, in each language.")
    ] = 3,
) -> None:
    """Draft English and Chinese requests with their arguments, into drafts/examples.yaml."""
    from reach_router.curation.drafting import Drafter
    from reach_router.curation.drafts import DRAFTS_FILE, add_drafts, pending_drafts
    from reach_router.curation.workspace import Workspace

    router = load_router(project)
    folder = router.project.folder or project
    drafter = Drafter(Workspace.beside(router), router.project.settings.llm, count)
    waiting = pending_drafts(folder)
    drafted = {one.tool for one in waiting}
    bare = [tool for tool in router.tools if not tool.examples and tool.id not in drafted]
    chosen = matching_tools(tools, router.tools.by_id) if tools else bare
    results: list[ToolDrafts] = []
    try:
        with closing(drafter.draft(chosen, waiting)) as drafting:
            for found in drafting:
                results.append(found)
                _show_progress(found, len(results), len(chosen))
                if sum(bool(one.fault) for one in results[-_MOST_FAULTS_IN_A_ROW:]) == _MOST_FAULTS_IN_A_ROW:
                    say("Stopped, since the LLM keeps failing.", aside=True)
                    break
    finally:  # what was paid for outlasts an interruption
        if drafts := [one for found in results for one in found.drafts]:
            add_drafts(folder, drafts)
    served = {one.tool for one in drafts}
    lacking = [tool.id for tool in chosen if tool.id not in served]
    if as_json:
        rejected = [{"tool": found.tool} | one for found in results for one in found.rejected]
        written = {"files": [DRAFTS_FILE] if drafts else [], "drafts": list(map(_as_json, drafts))}
        print_json(written | {"rejected": rejected, "lacking": lacking})
    elif not chosen:
        say("Every tool has examples or drafts. Name a tool to draft more for it.")
    else:
        if drafts:
            say(f"Wrote {counted(len(drafts), 'draft')} for {counted(len(served), 'tool')} to {DRAFTS_FILE}.")
            say(f"Review that file, then run: {command_for(project, 'examples', 'accept')}")
        if lacking:
            say(f"No draft for {counted(len(lacking), 'tool')}; run the command again for those.")
    raise typer.Exit(1 if lacking else 0)


@app.command("list")
def list_drafts(
    which: DraftsArgument = None, project: ProjectOption = Path(), as_json: JsonOption = False
) -> None:
    """List the drafts that wait for review."""
    drafts = _chosen(which, project)
    if as_json:
        print_json(list(map(_as_json, drafts)))
        return
    for one in drafts:
        say(f"{one.id}  {one.tool}  {one.text}  {json.dumps(one.arguments or {}, ensure_ascii=False)}")
    say(f"{counted(len(drafts), 'draft')}.")


@app.command()
def accept(
    which: DraftsArgument = None, project: ProjectOption = Path(), as_json: JsonOption = False
) -> None:
    """Move drafts to the `examples` of their tools."""
    from reach_router.curation.drafts import settle_drafts

    ids = [one.id for one in _chosen(which, project)]
    _show_settled("accepted", ids, settle_drafts(load_router(project), accept=ids), as_json)


@app.command()
def drop(which: DraftsArgument = None, project: ProjectOption = Path(), as_json: JsonOption = False) -> None:
    """Delete drafts."""
    from reach_router.curation.drafts import settle_drafts

    ids = [one.id for one in _chosen(which, project)]
    _show_settled("dropped", ids, settle_drafts(load_router(project), drop=ids), as_json)


def _chosen(which: list[str] | None, project: Path) -> list["DraftedExample"]:
    from reach_router.catalog.project import project_folder
    from reach_router.curation.drafts import pending_drafts

    def names(word: str, one: "DraftedExample") -> bool:
        return word == one.id or fnmatchcase(one.tool, word)

    drafts = pending_drafts(project_folder(project))
    for word in which or ():
        if not any(names(word, one) for one in drafts):
            raise InputError(f"{word!r} is no draft's id, and no tool with drafts; see `reach examples list`")
    return [one for one in drafts if not which or any(names(word, one) for word in which)]


def _show_progress(found: "ToolDrafts", done: int, total: int) -> None:
    fault = f"; the LLM failed: {found.fault}" if found.fault else ""
    say(f"{done:,}/{total:,} {found.tool}: {counted(len(found.drafts), 'draft')}{fault}", aside=True)
    for one in found.rejected:
        say(f"  rejected {one['text']!r}: {one['why']}", aside=True)


def _show_settled(verb: str, ids: list[str], files: list[str], as_json: bool) -> None:
    if as_json:
        print_json({verb: ids, "files": files})
    elif ids:
        say(f"{verb.capitalize()} {counted(len(ids), 'draft')}, and wrote {', '.join(files)}.")
    else:
        say("No draft is waiting.")


def _as_json(one: "DraftedExample") -> dict[str, Any]:
    return {"id": one.id, "tool": one.tool} | one.as_example

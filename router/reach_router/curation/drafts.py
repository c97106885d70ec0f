"""Drafted examples, which wait in a file of their own until a person accepts or drops them."""

from collections import defaultdict
from collections.abc import Collection, Iterable
from hashlib import sha256
from pathlib import Path
from typing import Any

from reach_router.catalog.editing import EditedFile, save
from reach_router.catalog.entries import validate
from reach_router.catalog.files import Document, Place, read_text
from reach_router.catalog.tool import Example, Tool
from reach_router.core.errors import QUOTED_ID, InputError, Problem, ProjectError, no_such_tool
from reach_router.curation.applying import Edits, draft_after
from reach_router.curation.workspace import Workspace
from reach_router.evaluation.folds import wording
from reach_router.router import Router

DRAFTS_FILE = "drafts/examples.yaml"

_HEADING = """\
# Drafted by an LLM, and not used until they are accepted. Mend or delete what is wrong,
# then run `reach examples accept`.
"""


class DraftedExample(Example):
    """An example that an LLM wrote for a tool, and that nobody has reviewed."""

    tool: str

    @property
    def id(self) -> str:
        """Follows from the content, so that nothing is accepted but what was shown."""
        return sha256(self.model_dump_json().encode()).hexdigest()[:8]

    @property
    def as_example(self) -> dict[str, Any]:
        return self.model_dump(exclude={"tool"}, exclude_none=True)


def pending_drafts(folder: Path | None) -> list[DraftedExample]:
    """In the file's order. Raises `ProjectError` if an edit has broken the file."""
    if folder is None or not (folder / DRAFTS_FILE).exists():
        return []
    document = Document(DRAFTS_FILE, read_text(folder / DRAFTS_FILE, DRAFTS_FILE))
    written, place = document.parse() or {}, Place(document).at("examples")
    if not isinstance(written, dict) or written.keys() - {"examples"}:
        raise ProjectError([place.problem("expected only `examples:` at the top")])
    if not isinstance(entries := written.get("examples") or [], list):
        raise ProjectError([place.problem("expected a list of examples")])
    problems: list[Problem] = []
    drafts = [validate(DraftedExample, one, place.at(index), problems) for index, one in enumerate(entries)]
    if problems:
        raise ProjectError(problems)
    return [draft for draft in drafts if draft]


def add_drafts(folder: Path, drafts: Iterable[DraftedExample]) -> None:
    file = EditedFile(folder, DRAFTS_FILE, _HEADING)
    new = [{"tool": draft.tool} | draft.as_example for draft in drafts]
    file.data = {"examples": [*((file.data or {}).get("examples") or ()), *new]}
    save(folder, {file.name: file.text()})


def settle_drafts(router: Router, *, accept: Collection[str] = (), drop: Collection[str] = ()) -> list[str]:
    """Make the drafts with the ids in `accept` examples of their tools, and forget those in `drop`.

    Returns the files that changed, which the router has yet to `reload`. If it raises, none has.
    """
    workspace = Workspace.for_editing(router)
    texts, registrations = after_settling(workspace, accept, drop)
    for tool in registrations:
        router.register(tool)
    save(Edits(workspace).folder, texts)
    return sorted(texts)


def after_settling(
    workspace: Workspace, accept: Collection[str], drop: Collection[str]
) -> tuple[dict[str, str], list[Tool]]:
    """The files to write and the tools to register. Nothing is changed yet."""
    edits, project = Edits(workspace), workspace.router.project
    drafts, settled = pending_drafts(edits.folder), {*accept, *drop}
    if gone := sorted(settled - {draft.id for draft in drafts}):
        raise InputError(f"there is no draft {gone[0][:QUOTED_ID]!r}: it was edited, accepted or dropped")
    if not settled:
        return {}, []
    registrations: list[Tool] = []
    for tool_id, new in _new_examples(workspace, [one for one in drafts if one.id in accept]).items():
        if tool_id in workspace.draft.tools:
            edits.add_examples(tool_id, new)
        else:
            tool = workspace.catalog[tool_id]
            examples = (*tool.examples, *map(Example.model_validate, new))
            registrations.append(project.read_tool(tool.model_copy(update={"examples": examples})))
    texts = edits.texts()
    if texts and (problems := draft_after(workspace, texts).all_problems()):
        causes = dict.fromkeys(problem.cause for problem in problems)
        raise InputError("\n".join(["these drafts would break the project, so none was accepted:", *causes]))
    file = EditedFile(edits.folder, DRAFTS_FILE)
    entries = zip(file.data["examples"], drafts, strict=True)
    file.data["examples"] = [entry for entry, draft in entries if draft.id not in settled]
    texts[file.name] = file.text()
    return texts, registrations


def _new_examples(workspace: Workspace, drafts: list[DraftedExample]) -> dict[str, list[dict[str, Any]]]:
    """By tool, without those that it has already."""
    known = {(tool.id, wording(example.text)) for tool in workspace.catalog for example in tool.examples}
    new = defaultdict(list)
    for draft in drafts:
        if draft.tool not in workspace.catalog:
            raise InputError(f"{DRAFTS_FILE}: {no_such_tool(draft.tool, workspace.catalog.by_id)}")
        if (key := (draft.tool, wording(draft.text))) not in known:
            known.add(key)
            new[draft.tool].append(draft.as_example)
    return new

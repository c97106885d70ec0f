"""One curator's change to the synonyms or examples, worked out in full before anything is written."""

from dataclasses import dataclass
from difflib import unified_diff
from fnmatch import fnmatchcase
from typing import Annotated, Any, Self
from unicodedata import category

from pydantic import AfterValidator, BaseModel, ConfigDict, Field, model_validator

from reach_router.catalog.draft import Draft, typed_value
from reach_router.catalog.files import Document, Place, read_text
from reach_router.catalog.layout import block
from reach_router.catalog.tables import Meaning, Synonym
from reach_router.catalog.tool import Example, Tool
from reach_router.core.errors import InputError, no_such_tool
from reach_router.curation.applying import Edits, draft_after
from reach_router.curation.workspace import Workspace, with_registered
from reach_router.evaluation.folds import wording
from reach_router.language.text import fold
from reach_router.matching.retrieval.store import digest
from reach_router.routing.intake import check_request

_LONGEST_PHRASE = 200
_NOWHERE = Place(Document(""))


def _one_line(text: str) -> str:
    text = " ".join(text.split())
    if not text:
        raise ValueError("it is empty")
    if any(category(character) == "Cc" for character in text):
        raise ValueError("it holds a control character")
    return text


Line = Annotated[str, AfterValidator(_one_line)]


class _Strict(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid")


class SynonymPhrase(_Strict):
    """One phrase of a synonym. `tool` is an id or a glob."""

    tool: str
    parameter: str
    value: Any
    phrase: str


class NewPhrase(SynonymPhrase):
    """A synonym's phrase that is to be added."""

    phrase: Annotated[Line, Field(max_length=_LONGEST_PHRASE)]


class NewExample(_Strict):
    """An example that is to be added to a tool."""

    tool: str
    text: Line
    arguments: dict[str, Any] | None = None


class TableChange(_Strict):
    """A curator's edit. With both `add` and `remove`, a synonym is replaced."""

    add: NewPhrase | None = None
    remove: SynonymPhrase | None = None
    example: NewExample | None = None

    @model_validator(mode="after")
    def _one_kind(self) -> Self:
        if bool(self.example) == bool(self.add or self.remove):
            raise ValueError("a change is either an `example`, or a synonym to `add`, `remove` or both")
        return self

    @property
    def summary(self) -> str:
        """Without an example's text, which is someone's own words."""
        if self.example:
            return f"added an example of {self.example.tool}"
        phrases = {"removed": self.remove, "added": self.add}
        return " and ".join(
            f"{verb} {one.phrase!r} for {one.parameter}={one.value} of {one.tool}"
            for verb, one in phrases.items()
            if one
        )


@dataclass(frozen=True)
class Edit:
    """A change, worked out and not yet written.

    `texts` are the files to write. An example for a registered tool makes a `registration` instead.
    """

    before: Workspace
    draft: Draft
    texts: dict[str, str]
    registration: Tool | None = None

    @property
    def diffs(self) -> dict[str, list[str]]:
        if tool := self.registration:
            added = block([tool.examples[-1].model_dump(mode="json", exclude_none=True)])
            return {f"the registration of {tool.id}": [f"+{line}" for line in added]}
        return {name: self._diff(name, text) for name, text in sorted(self.texts.items())}

    @property
    def stamp(self) -> str:
        """Differs if what would be written does."""
        return digest(sorted(self.texts.items()), self.registration and self.registration.model_dump_json())

    def _diff(self, name: str, text: str) -> list[str]:
        path = Edits(self.before).folder / name
        old = read_text(path, name).splitlines() if path.exists() else []
        return list(unified_diff(old, text.splitlines(), n=1, lineterm=""))[2:]


def phrases_of(synonym: Synonym) -> list[SynonymPhrase]:
    return [
        SynonymPhrase(tool=synonym.tool, parameter=synonym.parameter, value=synonym.value, phrase=phrase)
        for phrase in synonym.phrases
    ]


def work_out(workspace: Workspace, change: TableChange) -> Edit:
    """Raises if the change is unusable, or the project would not load with it."""
    edits = Edits(workspace)
    if new := change.example:
        larger = _with_example(workspace, new)
        if new.tool not in workspace.draft.tools:
            draft = with_registered(workspace.draft, workspace.catalog)
            del draft.tools[new.tool]
            draft.add_tool(larger, workspace.tool_place(new.tool))
            return Edit(workspace, _sound(draft), {}, larger)
        edits.add_examples(
            new.tool, [new.text if new.arguments is None else new.model_dump(exclude={"tool"})]
        )
    if change.add:
        edits.add_synonym(change.add.tool, _meaning(workspace, change.add, change.remove))
    for place, index in reversed(_places_of(workspace, change.remove) if change.remove else []):
        edits.remove_phrase(place, index)
    texts = edits.texts()
    return Edit(workspace, _sound(draft_after(workspace, texts)), texts)


def _sound(draft: Draft) -> Draft:
    if problems := draft.all_problems():
        raise InputError("\n".join(dict.fromkeys(problem.cause for problem in problems)))
    return draft


def _with_example(workspace: Workspace, new: NewExample) -> Tool:
    check_request(workspace.project.settings, new.text)
    tool = workspace.catalog.by_id.get(new.tool)
    if tool is None:
        raise InputError(no_such_tool(new.tool, workspace.catalog.by_id))
    if wording(new.text) in (wording(example.text) for example in tool.examples):
        raise InputError(f"this is an example of {tool.id} already")
    example = Example(text=new.text, arguments=new.arguments)
    return tool.model_copy(update={"examples": (*tool.examples, example)})


def _meaning(workspace: Workspace, new: SynonymPhrase, replaced: SynonymPhrase | None) -> Meaning:
    alone = Draft(workspace.draft.limits, with_registered(workspace.draft, workspace.catalog).tools)
    alone.add_synonym(new.model_dump(), _NOWHERE, exact=True)
    _sound(alone)
    named = (tool for tool in workspace.catalog if fnmatchcase(tool.id, new.tool))
    leaves = [tool.leaves[new.parameter] for tool in named if new.parameter in tool.leaves]
    leaf = next(leaf for leaf in leaves if typed_value(new.value, leaf) is not None)
    value = typed_value(new.value, leaf)
    for synonym, place in workspace.draft.synonyms:
        for old in phrases_of(synonym):
            same = old.parameter == new.parameter and fold(old.phrase) == fold(new.phrase)
            covers = old.tool == new.tool or fnmatchcase(new.tool, old.tool)
            unchanged = (old.tool, old.phrase) == (new.tool, new.phrase)
            if same and covers and typed_value(old.value, leaf) == value and (old != replaced or unchanged):
                raise InputError(f"this synonym exists already, at {place}")
    return Meaning(new.parameter, value, new.phrase)


def _places_of(workspace: Workspace, doomed: SynonymPhrase) -> list[tuple[Place, int]]:
    places = [
        (place, index)
        for synonym, place in workspace.draft.synonyms
        for index, phrase in enumerate(phrases_of(synonym))
        if phrase == doomed
    ]
    if not places:
        raise InputError(f"the tables no longer hold the synonym {doomed.phrase[:_LONGEST_PHRASE]!r}")
    return places

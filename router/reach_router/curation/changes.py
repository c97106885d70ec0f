"""One curator's change to the synonyms or examples, worked out in full before anything is written."""

from collections.abc import Sequence
from dataclasses import dataclass, field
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
from reach_router.curation.lessons import LessonChange, against_example, against_synonym
from reach_router.curation.workspace import Workspace, with_registered
from reach_router.evaluation.folds import wording
from reach_router.language.text import fold
from reach_router.matching.retrieval.store import digest
from reach_router.routing.intake import check_request
from reach_router.routing.learning.store import TemplateRecord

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

    `texts` are the files to write. What concerns a registered tool makes one of `registrations` instead.
    """

    before: Workspace
    after: Workspace
    summary: str  # for the audit trail
    about: Sequence[str]  # words that the requests which it affects are likely to hold
    texts: dict[str, str] = field(default_factory=dict)
    registrations: Sequence[Tool] = ()
    lessons: LessonChange = field(default_factory=LessonChange)
    notes: Sequence[str] = ()  # what it does beyond what was asked, for the curator

    @property
    def diffs(self) -> dict[str, list[str]]:
        folder, diffs = Edits(self.before).folder, {}
        for name, text in sorted(self.texts.items()):
            old = read_text(folder / name, name) if (folder / name).exists() else ""
            diffs[name] = _diff(old.splitlines(), text.splitlines())
        for tool in self.registrations:
            both = self.before.catalog[tool.id], tool
            lines = (block(one.model_dump(mode="json", exclude_defaults=True)) for one in both)
            diffs[f"the registration of {tool.id}"] = _diff(*lines)
        return diffs

    @property
    def stamp(self) -> str:
        """Differs if what would be written or retired does."""
        return digest(
            sorted(self.texts.items()),
            [tool.model_dump_json() for tool in self.registrations],
            sorted(record.template.id for record in self.lessons.retire),
        )


def _diff(old: list[str], new: list[str]) -> list[str]:
    return [line for line in list(unified_diff(old, new, n=1, lineterm=""))[2:] if not line.startswith("@@")]


def phrases_of(synonym: Synonym) -> list[SynonymPhrase]:
    return [
        SynonymPhrase(tool=synonym.tool, parameter=synonym.parameter, value=synonym.value, phrase=phrase)
        for phrase in synonym.phrases
    ]


def work_out(workspace: Workspace, change: TableChange, learned: Sequence[TemplateRecord]) -> Edit:
    """Raises if the change is unusable, or the project would not load with it."""
    if change.example:
        return _example_edit(workspace, change.example, change.summary, learned)
    edits = Edits(workspace)
    if change.add:
        edits.add_synonym(change.add.tool, _meaning(workspace, change.add, change.remove))
    for place, index in reversed(_places_of(workspace, change.remove) if change.remove else []):
        edits.remove_phrase(place, index)
    texts = edits.texts()
    after = workspace_after(workspace, texts)
    phrases = [one for one in (change.add, change.remove) if one]
    contradicted = {
        record.template.id: record
        for one in phrases
        for record in against_synonym(
            learned,
            after.catalog,
            one.tool,
            Meaning(one.parameter, one.value, one.phrase),
            removed=one is change.remove,
        )
    }
    lessons = LessonChange(retire=list(contradicted.values()))
    return Edit(workspace, after, change.summary, [one.phrase for one in phrases], texts, lessons=lessons)


def workspace_after(
    workspace: Workspace, texts: dict[str, str], registrations: Sequence[Tool] = ()
) -> Workspace:
    """Raises if the project would not load."""
    draft = draft_after(workspace, texts)
    for tool in registrations:
        del draft.tools[tool.id]
        draft.add_tool(tool, workspace.tool_place(tool.id))
    return workspace.with_catalog(sound(draft).finish(), draft)


def sound(draft: Draft) -> Draft:
    if problems := draft.all_problems():
        raise InputError("\n".join(dict.fromkeys(problem.cause for problem in problems)))
    return draft


def _example_edit(
    workspace: Workspace, new: NewExample, summary: str, learned: Sequence[TemplateRecord]
) -> Edit:
    """A request has one label, so it leaves the examples that say otherwise."""
    check_request(workspace.project.settings, new.text)
    if new.tool not in workspace.catalog:
        raise InputError(no_such_tool(new.tool, workspace.catalog.by_id))
    example, edits = Example(text=new.text, arguments=new.arguments), Edits(workspace)
    registrations, notes = [], []
    for tool in workspace.catalog:
        if (relabelled := _relabelled(tool, new.tool, example)) is None:
            continue
        if tool.id != new.tool:
            notes.append(f"This request is an example of {tool.id} now. Saving takes it from there.")
        if tool.id not in workspace.draft.tools:
            registrations.append(relabelled)
            continue
        if any(one not in relabelled.examples for one in tool.examples):
            edits.remove_examples(tool.id, "examples", new.text)
        if relabelled.negative_examples != tool.negative_examples:
            edits.remove_examples(tool.id, "negativeExamples", new.text)
        if tool.id == new.tool and example not in tool.examples and example in relabelled.examples:
            edits.add_examples(tool.id, [new.text if new.arguments is None else example.model_dump()])
    texts = edits.texts()
    after = workspace_after(workspace, texts, registrations)
    lessons = LessonChange(retire=against_example(learned, after, new.tool, example), relabel=new.text)
    if not (texts or registrations or lessons.retire):
        raise InputError(f"this is an example of {new.tool} already")
    return Edit(workspace, after, summary, [new.text], texts, registrations, lessons, notes)


def _relabelled(tool: Tool, owner: str, example: Example) -> Tool | None:
    """The tool once the example is `owner`'s alone, or `None` if that changes nothing."""
    words = wording(example.text)
    examples = tuple(one for one in tool.examples if wording(one.text) != words)
    negatives = tool.negative_examples
    if tool.id == owner:
        negatives = tuple(text for text in negatives if wording(text) != words)
        agrees = any(
            one not in examples and example.arguments in (None, one.arguments) for one in tool.examples
        )
        examples = tool.examples if agrees else (*examples, example)
    if (examples, negatives) == (tool.examples, tool.negative_examples):
        return None
    return tool.model_copy(update={"examples": examples, "negative_examples": negatives})


def _meaning(workspace: Workspace, new: SynonymPhrase, replaced: SynonymPhrase | None) -> Meaning:
    alone = Draft(workspace.draft.limits, with_registered(workspace.draft, workspace.catalog).tools)
    alone.add_synonym(new.model_dump(), _NOWHERE, exact=True)
    sound(alone)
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

"""What waits for a curator's decision: lessons, drafted examples, lookups and changes to a schema."""

from collections import defaultdict
from collections.abc import Callable, Collection, Iterator
from dataclasses import dataclass
from typing import Any, Literal, get_args

from pydantic import BaseModel, Field

from reach_router.catalog.tool import Tool
from reach_router.curation.applying import Edits
from reach_router.curation.changes import Edit, workspace_after
from reach_router.curation.drafts import DraftedExample, after_settling, pending_drafts
from reach_router.curation.evidence import gather
from reach_router.curation.history import read_calls, read_history
from reach_router.curation.lessons import LessonChange, lessons_of
from reach_router.curation.suggest_lookups import missing_lookups
from reach_router.curation.suggest_schemas import schema_changes
from reach_router.curation.suggestion import Suggestion
from reach_router.curation.workspace import Workspace
from reach_router.language.words import split_name
from reach_router.matching.retrieval.store import digest
from reach_router.router import Router
from reach_router.routing.learning.store import TemplateRecord

PendingKind = Literal["lesson", "drafts", "lookup", "schema"]
KINDS: tuple[PendingKind, ...] = get_args(PendingKind)

_MOST_QUOTED = 3


class Quote(BaseModel):
    """A request or wording that a proposal is about. One with an `id` can be left out of it."""

    text: str
    arguments: dict[str, Any] | None = None
    id: str | None = None


class PendingChange(BaseModel):
    """A proposed change, as a curator is shown it. Its `id` follows from what it would do."""

    kind: PendingKind
    id: str
    tool: str | None
    message: str
    quotes: list[Quote] = Field(default_factory=list)
    doubts: list[str] = Field(default_factory=list)
    source: Any = Field(exclude=True)  # the template, the drafts or the suggestion


@dataclass(frozen=True)
class PendingChanges:
    """Finds one tenant's proposals, and works out what accepting one would write."""

    router: Router
    tenant: str

    def of_kind(self, kind: PendingKind) -> Iterator[PendingChange]:
        finders: dict[PendingKind, Callable[[], Iterator[PendingChange]]] = {
            "lesson": self._lessons,
            "drafts": self._drafts,
            "lookup": self._lookups,
            "schema": self._schemas,
        }
        return finders[kind]()

    def work_out(self, change: PendingChange, without: Collection[str] = ()) -> Edit:
        """The drafts whose ids are in `without` are dropped."""
        workspace, source = Workspace.for_editing(self.router), change.source
        about = [quote.text for quote in change.quotes]
        if isinstance(source, TemplateRecord):
            return Edit(
                workspace, workspace, "approved a lesson", about, lessons=LessonChange(approve=source)
            )
        registrations: list[Tool] = []
        if not isinstance(source, Suggestion):
            ids = {draft.id for draft in source}
            texts, registrations = after_settling(workspace, ids - set(without), ids & set(without))
            summary = f"accepted drafted examples of {change.tool}"
        else:
            edits = Edits(workspace)
            if source.schema and source.tool and source.tool not in workspace.draft.tools:
                registrations = [source.added_to(workspace.catalog)[source.tool]]
            else:
                edits.follow(source)
            texts, summary = edits.texts(), f"accepted a proposed {change.kind} for {source.parameter}"
            about.append(split_name(source.parameter or ""))
        after = workspace_after(workspace, texts, registrations)
        return Edit(workspace, after, summary, about, texts, registrations)

    def _lessons(self) -> Iterator[PendingChange]:
        for record in lessons_of(self.router, self.tenant).records:
            template = record.template
            if record.state == "pending" and record.proposal and template.suits(self.router.tools):
                writes = any(self.router.tools[tool].writes for tool in template.tools)
                yield PendingChange(
                    kind="lesson",
                    id=digest(template.id),
                    tool=template.tool,
                    message=f"{record.proposal.agent} taught that this wording means {template.tool}:",
                    quotes=[Quote(text=template.sentence, arguments=template.fixed or None)],
                    doubts=["It leads to a write." if writes else "It overrules one of Reach's doubts."],
                    source=record,
                )

    def _drafts(self) -> Iterator[PendingChange]:
        by_tool: dict[str, list[DraftedExample]] = defaultdict(list)
        for draft in pending_drafts(self.router.project.folder):
            by_tool[draft.tool].append(draft)
        for tool, drafts in by_tool.items():
            yield PendingChange(
                kind="drafts",
                id=digest([draft.id for draft in drafts]),
                tool=tool,
                message="An LLM wrote these example requests. They are not used until you accept them.",
                quotes=[Quote(text=one.text, arguments=one.arguments, id=one.id) for one in drafts],
                source=drafts,
            )

    def _lookups(self) -> Iterator[PendingChange]:
        for found in missing_lookups(Workspace.beside(self.router)):
            source = (found.lookup or {})["from"]
            message = (
                f"People could give a name for {found.parameter}, and Reach would find its id with {source}."
            )
            yield _suggested("lookup", found, message)

    def _schemas(self) -> Iterator[PendingChange]:
        workspace, database = Workspace.beside(self.router), self.router.project.database
        evidence = gather(
            workspace, (), read_history(database, self.tenant), read_calls(database, self.tenant)
        )
        for found in schema_changes(workspace, evidence):
            if found.schema:
                yield _suggested("schema", found, f"The parameter {found.message}. {found.remedy}")


def _suggested(kind: PendingKind, suggestion: Suggestion, message: str) -> PendingChange:
    return PendingChange(
        kind=kind,
        id=digest(suggestion.tool, suggestion.fix),
        tool=suggestion.tool,
        message=message,
        quotes=[Quote(text=one.case.text) for one in suggestion.observations[:_MOST_QUOTED]],
        doubts=suggestion.doubts,
        source=suggestion,
    )

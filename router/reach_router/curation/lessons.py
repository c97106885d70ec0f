"""What a curator's change means for the templates and examples that the tenant has learned."""

from collections import defaultdict
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from fnmatch import fnmatchcase
from typing import Any, NamedTuple

from reach_router.catalog.catalog import Catalog
from reach_router.catalog.draft import typed_value
from reach_router.catalog.tables import Meaning
from reach_router.catalog.tool import Example
from reach_router.core.decision import Caller
from reach_router.curation.workspace import Workspace
from reach_router.evaluation.folds import wording
from reach_router.language.text import Text
from reach_router.router import Router, with_snapshot
from reach_router.routing.intake import clock_at
from reach_router.routing.learning import promotion
from reach_router.routing.learning.matching import Templates
from reach_router.routing.learning.store import LearnedExample, TemplateRecord, TemplateStore, editing
from reach_router.routing.learning.template import PlanTemplate, Template, schema_digest
from reach_router.routing.learning.units import units_of
from reach_router.routing.pipeline import Pipeline
from reach_router.routing.snapshot import Snapshot


class Lessons(NamedTuple):
    """All that a tenant has learned and not retired."""

    records: list[TemplateRecord]
    examples: list[LearnedExample]


@dataclass(frozen=True)
class LessonChange:
    """The templates to retire or approve, and the request whose learned example a written one replaces."""

    retire: Sequence[TemplateRecord] = ()
    approve: TemplateRecord | None = None
    relabel: str | None = None

    def enter(self, store: TemplateStore, served: Snapshot) -> None:
        most = served.settings.templates.max_examples
        for record in self.retire:
            store.retire(record.template.id)
            store.drop_examples(template=record.template.id)
        if self.relabel:
            texts = (one.example.text for one in store.examples(most))
            for text in {self.relabel, *(text for text in texts if wording(text) == wording(self.relabel))}:
                store.drop_examples(text=text)
        if self.approve:
            promotion.approve(store, self.approve, served.catalog, most)


class _Undo(Exception):
    """Rolls a transaction back."""


def lessons_of(router: Router, tenant: str, change: LessonChange = LessonChange()) -> Lessons:
    """As they would be after the change. It is entered just as saving enters it, and then undone."""
    served, found = router.project.snapshot, Lessons([], [])
    if not served.settings.templates.enabled:
        return found
    with suppress(_Undo), editing(router.project.database, tenant, durable=False) as store:
        change.enter(store, served)
        records = [record for record in store.records() if record.state != "retired"]
        found = Lessons(records, store.examples(served.settings.templates.max_examples))
        raise _Undo
    return found


def with_lessons(router: Router, workspace: Workspace, lessons: Lessons, caller: Caller) -> Router:
    """It routes as `router` would for this caller with the workspace's tables, but asks no LLM."""
    snapshot, catalog = workspace.router.project.snapshot, workspace.catalog
    if lessons.examples:
        fitted = router.project.snapshot_for(caller)  # whose models are reused
        larger = _with_examples(catalog, lessons.examples)
        snapshot = Snapshot.build(larger, snapshot.settings, snapshot.encoder, None, fitted)
    active = [
        one.template for one in lessons.records if one.state == "active" and one.template.suits(catalog)
    ]
    templates = Templates(active).seen_by(caller.agent) if active else None
    return with_snapshot(router, replace(snapshot, templates=templates, llm=None))


def against_example(
    records: Sequence[TemplateRecord], workspace: Workspace, tool_id: str, example: Example
) -> list[TemplateRecord]:
    """The templates, whichever agent's, that make another call of the example's words."""
    snapshot = workspace.router.project.snapshot
    suited = (record.template for record in records if record.template.suits(snapshot.catalog))
    templates = Templates(template.model_copy(update={"agents": None}) for template in suited)
    pipeline = Pipeline(snapshot, example.text, clock_at(snapshot.settings, None))
    leaves = snapshot.catalog[tool_id].leaves.values()
    dated = {leaf.path[0] for leaf in leaves if leaf.format in ("date", "date-time")}

    def timeless(arguments: dict[str, Any]) -> dict[str, Any]:
        """The label of "yesterday" was given on another day."""
        return {name: value for name, value in arguments.items() if name not in dated}

    ids = {match.template.id for match in templates.plan_matches(pipeline)} | {
        match.template.id
        for match in templates.matches(pipeline)
        if match.template.tool != tool_id
        or (example.arguments is not None and timeless(example.arguments) != timeless(match.call.arguments))
    }
    return [record for record in records if record.template.id in ids]


def against_synonym(
    records: Sequence[TemplateRecord], catalog: Catalog, tools: str, meaning: Meaning, *, removed: bool
) -> list[TemplateRecord]:
    """The templates whose own words hold the phrase, and take it otherwise than the tables now do."""

    def disagrees(template: Template) -> bool:
        if isinstance(template, PlanTemplate) or not template.suits(catalog):
            return False
        leaf = catalog[template.tool].leaves.get(meaning.parameter)
        if leaf is None or not fnmatchcase(template.tool, tools) or not _holds(template, meaning.phrase):
            return False
        value, fixed = typed_value(meaning.value, leaf), template.fixed.get(leaf.name)
        # "not yet paid" is no use of "paid", and a phrase that the tables still hold was only moved.
        spoken_for = any(
            other.parameter == leaf.name
            and _holds(template, other.phrase)
            and fixed in (other.value, [other.value])
            and (removed or len(other.phrase) > len(meaning.phrase))
            for other in catalog.meanings.get(template.tool, ())
        )
        if value is None or spoken_for or any(leaf.name in gap.parameters for gap in template.gaps):
            return False
        return (value in (fixed if isinstance(fixed, list) else [fixed])) == removed

    return [record for record in records if disagrees(record.template)]


def _holds(template: Template, phrase: str) -> bool:
    keys, pattern = [unit.key for unit in units_of(Text(phrase))], template.pattern
    return bool(keys) and any(pattern[at : at + len(keys)] == keys for at in range(len(pattern)))


def _with_examples(catalog: Catalog, learned: Sequence[LearnedExample]) -> Catalog:
    added: dict[str, list[Example]] = defaultdict(list)
    for one in learned:
        if one.tool in catalog and schema_digest(catalog[one.tool]) == one.schema_digest:
            added[one.tool].append(one.example)
    tools = {
        tool: catalog[tool].model_copy(update={"examples": (*catalog[tool].examples, *examples)})
        for tool, examples in added.items()
    }
    return replace(catalog, by_id={**catalog.by_id, **tools})

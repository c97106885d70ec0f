"""Learning from what an agent does next: a yes, or a call that follows a request."""

from collections.abc import Collection
from itertools import takewhile
from typing import Any

from reach_router.catalog.tool import Tool
from reach_router.core.decision import Decision, Learned, unstated_parameters
from reach_router.core.plan import Plan
from reach_router.language.actions import action_kinds
from reach_router.language.words import split_name, stems
from reach_router.matching.arguments.binding import Binding
from reach_router.matching.arguments.guards.hedges import unknown_words
from reach_router.policy.access import Access
from reach_router.routing.cascade import decide_locally
from reach_router.routing.learning import promotion
from reach_router.routing.learning.generalize import Generalization, generalize, secrets_of, without_supplied
from reach_router.routing.learning.generalize_plan import generalize_plan
from reach_router.routing.learning.store import TemplateCase, TemplateProposal, TemplateStore
from reach_router.routing.learning.template import Gap, Template
from reach_router.routing.pipeline import Pipeline

Meant = Plan | tuple[str, dict[str, Any]]  # or a tool and its arguments

CASES_NEEDED = 3
_CONCEIVABLE = 0.1  # the binder's probability for a choice
# The guards raise these for a read that is only put in words that they do not know.
_ABOUT_THE_WORDING = frozenset({"no_action", "other_action", "question", "unexplained_words"})


def lesson_of(
    pipeline: Pipeline, request: Decision, meant: Meant, answered: Collection[str]
) -> Generalization:
    catalog = pipeline.snapshot.catalog
    if isinstance(meant, Plan):
        is_sound = not pipeline.faults(meant)
        return generalize_plan(meant, pipeline) if is_sound else Generalization(note="its tools have changed")
    tool, arguments = meant
    if tool not in catalog:
        return Generalization(note="its tool is gone")
    if catalog[tool].sensitive and answered:  # the text may hold the secret that an answer replaced
        return Generalization(note="which of this request's words are sensitive is not certain")
    secrets = (
        secrets_of(catalog[request.tool], request.arguments)
        if request.tool and request.tool in catalog
        else []
    )
    arguments = without_supplied(
        catalog[tool], request.text, arguments, request.arguments, unstated_parameters(request)
    )
    lesson = generalize(pipeline.tool_request(tool), arguments, "case", answered, secrets)
    for name, value in lesson.template.fixed.items() if lesson.template else ():
        if not _is_implied(pipeline.binding(tool), name, value):
            return Generalization(note=f"the request does not state {name}")
    return lesson


def _is_implied(binding: Binding, name: str, value: Any) -> bool:
    """An agent adds options of its own. One that it could have left out must not become the wording's."""
    view, slot = binding.view, binding.view.profile.by_name[name]
    is_named = not {*slot.name_stems, *stems(split_name(str(value)))}.isdisjoint(view.request.stems)
    is_read = any(one == value and odds >= _CONCEIVABLE for odds, one in binding.alternatives.get(slot, ()))
    spare = unknown_words(binding.reading, 0, len(view.text.lower))
    return is_named or is_read or slot.parameter.required or (bool(spare) and not view.profile.tool.writes)


class CaseCounter:
    """Counts one request's case, and makes a lesson of a wording's third that agrees."""

    def __init__(self, pipeline: Pipeline, access: Access, *, was_asked: bool) -> None:
        """`pipeline` sees every tool. Unless `was_asked`, nobody saw what Reach makes of the request."""
        self._pipeline = pipeline
        self._snapshot = pipeline.snapshot
        self._access = access
        self._agent = access.caller.agent
        self._was_asked = was_asked

    def count(self, store: TemplateStore, request_id: str, template: Template) -> list[TemplateCase]:
        """The wording's latest cases, as far back as they agree with this one."""
        own = TemplateCase(meaning=template.meaning, gaps=template.gaps)
        latest = store.add_case(self._agent, request_id, template.shape, own, CASES_NEEDED)
        return list(takewhile(lambda case: case.meaning == own.meaning, latest))

    def weigh(self, template: Template, cases: list[TemplateCase]) -> tuple[Template, bool]:
        """The template that fits all the cases, and whether it must wait for a curator."""
        template, catalog = _widened(template, cases), self._snapshot.catalog
        local = decide_locally(self._pipeline, 1).decision
        writes = any(catalog[tool].writes for tool in template.tools)
        is_contrary = local.status == "ready" and local.tool != template.tool
        turns = is_contrary and (writes or catalog[local.tool or ""].writes)
        if local.status == "ready" or self._pipeline.favourite() not in (None, template.tool):
            template = template.model_copy(update={"overrules": True})
        if self._access.is_admin:
            is_the_next_step = is_contrary and self._asks_to_see(catalog[local.tool or ""])
            return template, is_contrary and writes and (is_the_next_step or not self._was_asked)
        return template, writes or turns or any(
            code not in _ABOUT_THE_WORDING for code, _ in template.excused
        )

    def _asks_to_see(self, tool: Tool) -> bool:
        """A delete that follows "show order 12" is what the agent did next, and not what those words mean."""
        return not tool.writes and any("read" in action_kinds(one) for one in self._pipeline.request.stems)

    def enter(self, store: TemplateStore, template: Template, waits: bool) -> Learned:
        """No example comes with it: one changes how other wordings are read, which nobody has confirmed."""
        catalog = self._snapshot.catalog
        store.drop_cases(template.shape, self._agent)
        known = store.record(template.id)
        if known and known.state == "retired":
            return Learned(note="this wording's template was retired, and only feedback brings it back")
        displaced = promotion.displaced(store, template, self._pipeline, catalog)
        learned = Learned(activated=template.id)
        if waits:
            proposal = TemplateProposal(agent=self._agent, displaces=displaced)
            if promotion.propose(store, template, proposal, catalog):
                learned = Learned(pending=template.id, note=promotion.WAITS)
        elif self._access.is_admin:
            learned = Learned(activated=template.id, retired=promotion.activate(store, template, displaced))
        elif not promotion.note_success(store, template, self._agent, self._pipeline, catalog, proven=True):
            learned = Learned(note="feedback has decided this wording, or its lesson waits for a curator")
        store.trim(self._snapshot.settings.templates.max_templates, template.id)
        return learned


def _widened(template: Template, cases: list[TemplateCase]) -> Template:
    """A branch may be called main in one case and fix/12 in the next, and free words cover both."""
    seen = zip(*(case.gaps for case in cases), strict=True)
    widest = iter([max(gaps, key=lambda gap: (gap.form == "words", gap.width)) for gaps in seen])
    wording = tuple(next(widest) if isinstance(part, Gap) else part for part in template.wording)
    fields: dict[str, Any] = {name: getattr(template, name) for name in type(template).model_fields}
    return type(template)(**fields | {"wording": wording})  # a copy would keep the cached id

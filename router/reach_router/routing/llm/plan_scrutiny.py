"""An LLM's plan, held to what the request says."""

from collections.abc import Callable, Iterator

from reach_router.core.decision import Issue
from reach_router.language.spans import mask
from reach_router.matching.arguments.binding import Binding
from reach_router.matching.arguments.guards.hedges import swallows_a_demand
from reach_router.matching.arguments.guards.intent import REFUSALS, intent_findings
from reach_router.matching.arguments.issues import make_issue
from reach_router.matching.arguments.slots import CHOICES
from reach_router.plans.check.lifting import Lifted
from reach_router.routing.llm.scrutiny import NO_ORDER

# Only a condition in the plan can stand for one of these.
_BRANCHING = frozenset({"condition", "alternative", "negation", "prohibition"})


class PlanScrutiny:
    """Finds what is wrong with, or in doubt about, a proposed plan."""

    def __init__(self, lifted: Lifted, binding_of: Callable[[str], Binding]) -> None:
        self._lifted = lifted
        self._request = lifted.request
        tools = {step.tool_request.profile.tool.id: step.tool_request.profile.tool for step in lifted.steps}
        self._writes = [binding_of(name) for name, tool in tools.items() if tool.writes]
        self._findings = [(one, found) for one in self._writes for found in intent_findings(one.reading)]

    @property
    def writes(self) -> bool:
        return bool(self._writes)

    @property
    def infers(self) -> bool:
        """Whether it holds a choice, words or a write that the request does not spell out."""
        unordered = any(not binding.reading.own_verbs for binding in self._writes)
        forbids = any("prohibition" in cue.value for cue in self._request.cues)
        return self._lifted.infers or self._lifted.constants.composes or unordered or forbids

    def objections(self) -> list[Issue]:
        """What no answer can mend."""
        language = self._request.text.language
        issues = [binding.issue(found) for binding, found in self._findings if found.code in REFUSALS]
        issues += (
            make_issue("ungrounded_plan", language, words=one) for one in self._lifted.constants.unstated
        )
        issues += (self._incomplete(*span) for span in self._lost_demands())
        return list({(issue.code, issue.words): issue for issue in issues}.values())

    def doubts(self) -> list[Issue]:
        """What a person who sees the plan can settle."""
        issues = [binding.issue(found) for binding, found in self._findings if found.code in NO_ORDER]
        issues += (self._incomplete(span.start, span.end) for span in self._lifted.left_out)
        issues += (self._incomplete(*span) for span in self._lost_filters())
        for step in self._lifted.steps:
            for offer in (offer for offer in step.offers if offer.doubt):
                words = self._request.text.words(offer.start, offer.end)
                language, parameter = self._request.text.language, offer.slot.name
                issues.append(make_issue("uncertain_value", language, words=words, parameter=parameter))
        return list({(issue.code, issue.words): issue for issue in issues}.values())

    def _lost_demands(self) -> Iterator[tuple[int, int]]:
        request, bound = self._request, self._lifted.bound
        steps = self._lifted.plan.steps
        if not any(step.when or isinstance(step.for_each, str) for step in steps):
            for cue in request.cues:
                if (
                    cue.value & _BRANCHING
                    and "courtesy" not in cue.value
                    and not bound & mask(cue.start, cue.end)
                ):
                    yield cue.start, request.clause_at(cue.start).end
        for step in self._lifted.steps:
            yield from ((one.start, one.end) for one in step.offers if swallows_a_demand(request, one))

    def _lost_filters(self) -> Iterator[tuple[int, int]]:
        """A declared phrase, such as "paid", that a read could have taken and nothing did."""
        written, bound = str(self._lifted.plan.written()), self._lifted.bound
        for step in self._lifted.steps:
            for offer in (
                () if step.tool_request.profile.tool.writes else step.tool_request.span_reader.parsed
            ):
                given = offer.slot.name in step.inputs or offer.slot in step.settled
                if offer.slot.kind in CHOICES and not given and not bound & mask(offer.start, offer.end):
                    yield from [] if str(offer.values[offer.slot]) in written else [(offer.start, offer.end)]

    def _incomplete(self, start: int, end: int) -> Issue:
        text = self._request.text
        return make_issue("incomplete_plan", text.language, words=text.words(start, end).strip())

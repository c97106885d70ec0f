"""Which template a request is, and with which values."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from copy import copy
from functools import cache
from itertools import islice
from typing import NamedTuple

from reach_router.core.plan import Plan
from reach_router.language.request import Request
from reach_router.language.text import fold
from reach_router.matching.arguments.guards.intent import REFUSALS, intent_findings
from reach_router.matching.arguments.stated_call import StatedCall, ToolRequest
from reach_router.matching.arguments.validation import check
from reach_router.matching.retrieval.store import digest
from reach_router.plans.check.rewriting import inlined
from reach_router.routing.learning.gaps import GapReader
from reach_router.routing.learning.plan_matching import input_readings
from reach_router.routing.learning.splits import MOST_SPLITS, Binds, splits, words_in_order
from reach_router.routing.learning.template import LONGEST_REQUEST, PlanTemplate, Template, request_digest
from reach_router.routing.learning.units import units_of

# Outside the gaps, every verb is the template's own. How the guards take them shifts with each new example.
_ABOUT_THE_WORDING = frozenset({"no_action", "other_action", "second_action"})
# "Play {artist}" fits every album too. From this many labelled examples, the tagger can tell them apart.
_TRAINED = 16
_LEAST_ODDS = 0.5


class TemplateMatch(NamedTuple):
    """A template that fits a request, and the call that it makes."""

    template: Template
    call: StatedCall


class PlanMatch(NamedTuple):
    """A plan's template that fits a request, and the plan that it makes."""

    template: PlanTemplate
    plan: Plan


class Templates:
    """The active templates of one tenant. Immutable."""

    def __init__(self, templates: Iterable[Template]) -> None:
        self._by_key: dict[str, list[Template]] = defaultdict(list)
        self._has_plans = False
        self._agent: str | None = None
        self.agents: set[str] = set()  # those who have templates of their own
        for template in templates:
            self.agents.update(template.agents or ())
            self._has_plans |= isinstance(template, PlanTemplate)
            if template.keys:
                self._by_key[max(template.keys, key=len)].append(template)

    def seen_by(self, agent: str) -> "Templates":
        """With those that serve only this agent, which are otherwise left out."""
        seen = copy(self)
        seen._agent = agent
        return seen

    def match(self, binds: Binds, only_tool: str | None = None) -> TemplateMatch | None:
        """The one with the most words of its own. If two such disagree, neither."""
        matches = list(self.matches(binds, only_tool))
        best = [one for one in matches if len(one.template.keys) == len(matches[0].template.keys)]
        agree = all(_is_same_call(one, best[0]) for one in best)
        return best[0] if best and agree else None

    def matches(self, binds: Binds, only_tool: str | None = None) -> Iterator[TemplateMatch]:
        for template in self.within(binds.request, only_tool):
            call = None if isinstance(template, PlanTemplate) else _read(template, binds)
            if call and (only_tool or not _poaches(TemplateMatch(template, call), binds)):
                yield TemplateMatch(template, call)

    def match_plan(self, binds: Binds) -> PlanMatch | None:
        """If two disagree, neither."""
        matches = list(self.plan_matches(binds))
        return matches[0] if matches and all(_is_same_plan(one, matches[0]) for one in matches) else None

    def plan_matches(self, binds: Binds) -> Iterator[PlanMatch]:
        for template in self.within(binds.request) if self._has_plans else ():
            if not isinstance(template, PlanTemplate):
                continue
            if len(found := input_readings(template, binds)) == 1 and not refusal_of(template.tools, binds):
                yield PlanMatch(template, template.plan.with_inputs(found[0]))

    def within(self, request: Request, only_tool: str | None = None) -> list[Template]:
        """The templates whose words all occur in a request, the wordiest first."""
        if not self._by_key or len(request.text.plain) > LONGEST_REQUEST:
            return []
        keys = {unit.key for unit in units_of(request.text)}
        found = [
            template
            for key in keys
            for template in self._by_key.get(key, ())
            if template.keys <= keys and only_tool in (None, template.tool)
            if template.agents is None or self._agent in template.agents
        ]
        return sorted(found, key=lambda template: (-len(template.keys), template.id))


def readings(template: Template, tool_request: ToolRequest, *, wary: bool) -> list[StatedCall]:
    """The calls that a request could be under a template, whatever the guards say."""
    fixed = {tool_request.profile.by_name[name]: value for name, value in template.fixed.items()}
    if template.request_digest:
        is_its_own = template.request_digest == request_digest(tool_request.request.text)
        return [StatedCall(tool_request, [], fixed)] if is_its_own else []
    ways = splits(template, tool_request.request, cache(GapReader(template, tool_request, wary=wary).read))
    return [StatedCall(tool_request, offers, fixed) for offers in islice(ways, MOST_SPLITS)]


def fits(template: Template, binds: Binds) -> bool:
    if isinstance(template, PlanTemplate):
        return bool(input_readings(template, binds))
    return bool(readings(template, binds.tool_request(template.tool), wary=False))


def refusal_of(tools: Iterable[str], binds: Binds) -> str | None:
    """The code under which the request negates, or only supposes, one of a plan's writes."""
    writes = (tool for tool in tools if binds.tool_request(tool).profile.tool.writes)
    findings = (found for tool in writes for found in intent_findings(binds.binding(tool).reading))
    return next((found.code for found in findings if found.code in REFUSALS), None)


def words_digest(call: StatedCall) -> str:
    texts = (slot for slot in call.values if slot.kind in ("text", "id"))
    return digest(sorted((slot.name, fold(str(call.values[slot]))) for slot in texts))


def _read(template: Template, binds: Binds) -> StatedCall | None:
    if not words_in_order(template, units_of(binds.request.text)):
        return None
    tool_request = binds.tool_request(template.tool)
    calls = readings(template, tool_request, wary=False)
    if template.request_digest:  # the guards saw these very words when it was taught
        return next(iter(calls), None)
    if template.has_free_words:
        calls = _plausible(template, calls, binds)
    if len(calls) != 1 or check(tool_request.profile, calls[0].arguments).errors:
        return None
    findings = (found for found in calls[0].findings() if found.code not in _ABOUT_THE_WORDING)
    guarded = any(one.code in REFUSALS or (one.code, one.trigger) not in template.excused for one in findings)
    return None if guarded else calls[0]


def _plausible(template: Template, calls: list[StatedCall], binds: Binds) -> list[StatedCall]:
    """Free words fit almost any gap, so they need more than a fit."""
    if taught := [call for call in calls if words_digest(call) == template.words_digest]:
        return taught
    tool_request = binds.tool_request(template.tool)
    contested = sum(slot.kind == "text" for slot in tool_request.profile.slots) > 1
    if contested and tool_request.profile.labelled >= _TRAINED and not template.overrules:
        return [call for call in calls if binds.binding(template.tool).odds_of(call.values) >= _LEAST_ODDS]
    return readings(template, tool_request, wary=True) if calls else []


def _poaches(match: TemplateMatch, binds: Binds) -> bool:
    """ "Find {title}" fits the requests of other tools too, and what they ask for is in the gap."""
    template = match.template
    if not template.has_free_words or words_digest(match.call) == template.words_digest:
        return False
    if template.overrules and len(template.keys) > 1:
        return False
    return binds.favourite() not in (None, template.tool)


def _is_same_call(one: TemplateMatch, other: TemplateMatch) -> bool:
    return one is other or (one.template.tool, one.call.arguments) == (
        other.template.tool,
        other.call.arguments,
    )


def _is_same_plan(one: PlanMatch, other: PlanMatch) -> bool:
    return one is other or inlined(one.plan) == inlined(other.plan)

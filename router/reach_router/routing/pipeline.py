"""The way of a request: rules, then templates, then retrieval, then binding."""

from dataclasses import dataclass
from time import perf_counter
from typing import Any

from reach_router.core import stages
from reach_router.core.decision import ADMIN, Caller, Candidate, Decision, Origin, Trace
from reach_router.core.plan import Fault, Plan
from reach_router.language.clock import Clock
from reach_router.language.request import Request
from reach_router.language.tables import Language
from reach_router.language.text import Text
from reach_router.matching.arguments.binding import Binding
from reach_router.matching.arguments.guards.intent import REFUSALS
from reach_router.matching.arguments.issues import make_issue
from reach_router.matching.arguments.rule_slots import rule_arguments
from reach_router.matching.arguments.stated_call import Site
from reach_router.matching.retrieval.encoding import Encoder, Encoding
from reach_router.policy.access import Access
from reach_router.routing import plans, visibility
from reach_router.routing.dialogue.questions import ask_which_tool, conclude
from reach_router.routing.learned_doubts import with_learned_doubts
from reach_router.routing.learning.matching import Templates
from reach_router.routing.snapshot import Snapshot

# A longer text holds values for any tool, and binding it to each contender would only cost time.
_LONGEST_FITTED = 1_000
_MOST_FAULTS_SHOWN = 5


@dataclass(slots=True)
class _Encoded:
    encoder: Encoder
    text: str
    encoding: Encoding | None

    def __call__(self) -> Encoding:
        self.encoding = self.encoding or self.encoder.encode(self.text)
        return self.encoding


class Pipeline:
    """One request on its way through one snapshot."""

    def __init__(
        self,
        snapshot: Snapshot,
        text: str,
        clock: Clock,
        access: Access | None = None,
        encoding: Encoding | None = None,
    ) -> None:
        """Without `access`, every tool may be seen. `encoding` is the text's, if it was made ahead."""
        self._snapshot = snapshot
        self.access = access or snapshot.policy.access(Caller(roles=[ADMIN]))
        self.may_mean_withheld = False  # a tool that the caller may not use is among the likeliest
        self.lacks_candidates = False  # or among the best `top_n`
        self.parts: list[Decision] = []  # of each demand, where the request has several
        self.request = Request(Text(text), clock)
        self._timings: dict[str, float] = {}
        self._bindings: dict[str, Binding] = {}
        self._sites: dict[str, Site] = {}
        # No method: bindings keep it, and a cycle with them would leave each request to the collector.
        self._encode = _Encoded(snapshot.encoder, self.request.text.plain, encoding)

    def decide(self, top_n: int, tool_id: str | None = None) -> Decision:
        if self.access.withholds(tool_id) or not (self.access.is_admin or self.access.tools):
            return self.refuse()
        started = perf_counter()
        decision = self._by_rule(tool_id)
        started = self._ended("rules", started)
        if decision is None and self._snapshot.templates:
            decision = self._by_template(self._snapshot.templates, tool_id)
            self._ended("templates", started)
        if decision is None and tool_id is not None:
            decision = self._bound(tool_id, confidence=1.0, candidates=[Candidate(tool=tool_id, score=1.0)])
        if decision is not None and self.access.withholds(decision.tool):
            return self.refuse()
        decision = decision or self._by_retrieval(top_n)
        del decision.candidates[top_n:]  # a stored plan lists each of its tools
        decision.trace.timings_ms.update(self._timings)
        return decision

    def binding(self, tool_id: str) -> Binding:
        if tool_id not in self._bindings:
            self._bindings[tool_id] = self._snapshot.binder.bind(tool_id, self.request, self._encode)
        return self._bindings[tool_id]

    def site(self, tool_id: str) -> Site:
        if tool_id not in self._sites:
            self._sites[tool_id] = Site(self._snapshot.binder, tool_id, self.request, self._encode)
        return self._sites[tool_id]

    def favourite(self) -> str | None:
        ranking = self._snapshot.retriever.rank(self.request.text, self._encode(), 1, self._fit)
        return ranking.candidates[0].tool if ranking.verdict == "match" else None

    def _by_rule(self, only_tool: str | None) -> Decision | None:
        text = self.request.text
        for match in self._snapshot.rules.matches(text):
            tool_id = match.rule.tool
            if only_tool not in (None, tool_id):
                continue
            profile = self._snapshot.binder.knowledge(tool_id).profile
            arguments = rule_arguments(profile, match, self.request)
            if arguments is None:
                continue
            origins = {name: Origin(words="", start=0, end=0, source="rule") for name in match.rule.fixed}
            for name, stretch in match.slots.items():
                start, end = text.source(*stretch)
                origins[name] = Origin(words=text.original[start:end], start=start, end=end, source="rule")
            draft = self._decision(
                tool=tool_id,
                arguments=arguments,
                confidence=1.0,
                candidates=[Candidate(tool=tool_id, score=1.0)],
                stage="rule",
                trace=Trace(arguments=origins),
            )
            return self.conclude(draft)
        return None

    def _by_template(self, templates: Templates, only_tool: str | None) -> Decision | None:
        if only_tool is None and (learned := templates.match_plan(self)):
            draft = self._decision(
                arguments=learned.plan.inputs,
                confidence=1.0,
                stage="template",
                trace=Trace(template=learned.template.id),
            )
            if self.withholds(learned.plan) or not self.faults(learned.plan):
                return self.planned(draft, learned.plan)
        match = templates.match(self, only_tool)
        if match is None:
            return None
        tool_id = match.template.tool
        draft = self._decision(
            tool=tool_id,
            arguments=match.call.arguments,
            confidence=1.0,
            candidates=[Candidate(tool=tool_id, score=1.0)],
            stage="template",
            trace=Trace(arguments=match.call.origins("template"), template=match.template.id),
        )
        return self.conclude(draft)

    def _by_retrieval(self, top_n: int) -> Decision:
        text, catalog = self.request.text, self._snapshot.catalog
        started = perf_counter()
        encoding = self._encode()
        started = self._ended("encode", started)
        rankings = []

        def best(width: int) -> list[Candidate]:
            rankings.append(self._snapshot.retriever.rank(text, encoding, width, self._fit))
            return rankings[-1].candidates

        candidates = visibility.best_visible(best, self.access, top_n)
        ranking = rankings[0]
        self._ended("retrieve", started)
        self.may_mean_withheld = any(map(self.access.withholds, visibility.contenders(ranking)))
        self.lacks_candidates = candidates != ranking.candidates[:top_n]
        nearest = ranking.nearest_example if candidates[:1] == ranking.candidates[:1] else None
        found: dict[str, Any] = {
            "confidence": candidates[0].score if candidates else 0.0,
            "candidates": candidates,
        }
        if (
            ranking.verdict == "no_match"
            or ranking.confidence < self._snapshot.settings.routing.min_confidence
        ):
            return self._decision(**found, trace=Trace(nearest_example=nearest))
        offered = visibility.offerable(ranking, self.access, catalog)
        if not offered:
            return self.refuse(**found)
        decision = self._bound(offered[0], nearest, contested=self.may_mean_withheld, **found)
        # A negated request stays refused, whichever of its rivals was meant.
        if len(offered) > 1 and decision.status != "no_match":
            undecided = self._decision(**found, trace=Trace(nearest_example=nearest))
            return ask_which_tool(undecided, [catalog[rival] for rival in offered], text.language)
        return decision

    def _fit(self, tool_id: str) -> float:
        telling = self._snapshot.catalog[tool_id].leaves and len(self.request.text.plain) <= _LONGEST_FITTED
        return self.binding(tool_id).fit() if telling else 0.0

    def _bound(
        self, tool_id: str, nearest_example: str | None = None, *, contested: bool = False, **found: Any
    ) -> Decision:
        started = perf_counter()
        binding = self.binding(tool_id)
        issues = binding.issues(self._snapshot.binder.knowledge(tool_id).habits, found["confidence"])
        issues = with_learned_doubts(issues, binding, self._snapshot)
        if any(issue.code in REFUSALS for issue in issues):
            decision = self._decision(**found, issues=issues, trace=Trace(nearest_example=nearest_example))
        else:
            if contested and all(issue.code != "uncertain_tool" for issue in issues):
                issues = [*issues, make_issue("uncertain_tool", self.request.text.language, tool=tool_id)]
            trace = Trace(arguments=binding.origins, nearest_example=nearest_example)
            decision = self.conclude(
                self._decision(**found, tool=tool_id, arguments=binding.arguments, issues=issues, trace=trace)
            )
        self._ended("bind", started)
        return decision

    def conclude(self, draft: Decision, language: Language | None = None) -> Decision:
        profile = self._snapshot.binder.knowledge(draft.tool or "").profile
        language = language or self.request.text.language
        decision = conclude(draft, profile, language, self.access.pinned(profile.tool))
        named = self._snapshot.catalog.plans.get(profile.tool.id)
        if named and (decision.status == "ready" or self.withholds(named.plan)):
            return self.planned(decision, named.plan.with_inputs(decision.arguments))
        return decision

    def withholds(self, plan: Plan) -> bool:
        return any(self.access.withholds(step.tool) for step in plan.steps)

    def faults(self, plan: Plan) -> list[Fault]:
        return self.read_plan(plan)[1]

    def read_plan(self, written: Any) -> tuple[Plan | None, list[Fault]]:
        """What policy says of the arguments is left to the run, as it is for one call."""
        snapshot, clock = self._snapshot, self.request.clock
        check = plans.checker(snapshot.catalog, snapshot.binder, self.access, clock, snapshot.settings.limits)
        plan, faults = check.read(written)
        return plan, [fault for fault in faults if fault.code != "forbidden"]

    def planned(self, draft: Decision, plan: Plan) -> Decision:
        """A plan whose steps are its candidates, if the caller may use them and it passes the check."""
        if self.withholds(plan):
            return self.refuse()
        if faults := self.faults(plan):
            detail = "; ".join(map(str, faults[:_MOST_FAULTS_SHOWN]))
            issue = make_issue("invalid_plan", self.request.text.language, detail=detail)
            return self._decision(stage=draft.stage, issues=[issue])
        tools = dict.fromkeys(step.tool for step in plan.steps)
        return plans.as_plan(draft, plan, candidates=[Candidate(tool=tool, score=1.0) for tool in tools])

    def refuse(self, **found: Any) -> Decision:
        self.may_mean_withheld = True
        return self._decision(**found, issues=[make_issue("forbidden", self.request.text.language)])

    def _decision(self, **fields: Any) -> Decision:
        return Decision(
            status="no_match", text=self.request.text.original, now=self.request.clock.now, **fields
        )

    def _ended(self, stage: str, started: float) -> float:
        """Returns when the next stage starts."""
        self._timings[stage] = stages.ended(stage, started)
        return perf_counter()

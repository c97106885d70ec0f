"""One request, for one caller, against one snapshot: what every stage of the cascade is given."""

from typing import Any

from reach_router.core.decision import ADMIN, Caller, Candidate, Decision
from reach_router.core.plan import Fault, Plan
from reach_router.language.clock import Clock
from reach_router.language.request import Request
from reach_router.language.tables import Language
from reach_router.language.text import Text
from reach_router.matching.arguments.binding import Binding
from reach_router.matching.arguments.issues import make_issue
from reach_router.matching.arguments.stated_call import ToolRequest
from reach_router.matching.match import Match
from reach_router.matching.passes import Passes
from reach_router.matching.retrieval.encoding import Encoding
from reach_router.policy.access import Access
from reach_router.routing import plans
from reach_router.routing.context import plan_with_context, with_context
from reach_router.routing.dialogue.questions import ask_about_plan, conclude
from reach_router.routing.situation import ALONE, Situation
from reach_router.routing.snapshot import Snapshot

_MOST_FAULTS_SHOWN = 5


class Pipeline:
    """Keeps what has been worked out for the request, and turns a stage's draft into a decision."""

    def __init__(
        self,
        snapshot: Snapshot,
        text: str,
        clock: Clock,
        access: Access | None = None,
        encoded: dict[str, Encoding] | None = None,
        situation: Situation = ALONE,
    ) -> None:
        """Without `access`, every tool may be seen. `encoded` holds passes that were made ahead."""
        self.snapshot = snapshot
        self.situation = situation
        self.access = access or snapshot.policy.access(Caller(roles=[ADMIN]))
        self.request = Request(Text(text), clock)
        self.match = Match(
            snapshot.retriever, snapshot.binder, Passes(self.request, snapshot.encoder, encoded)
        )
        self._sites: dict[str, ToolRequest] = {}

    def about(self, text: str) -> "Pipeline":
        """For a part of the request, or another wording of it."""
        return Pipeline(self.snapshot, text, self.request.clock, self.access, situation=self.situation)

    def binding(self, tool_id: str) -> Binding:
        return self.match.binding(tool_id)

    def tool_request(self, tool_id: str) -> ToolRequest:
        if tool_id not in self._sites:
            self._sites[tool_id] = ToolRequest(self.snapshot.binder.knowledge(tool_id), self.request)
        return self._sites[tool_id]

    def favourite(self) -> str | None:
        ranking = self.match.rank(1)
        return ranking.candidates[0].tool if ranking.verdict == "match" else None

    def conclude(self, draft: Decision, language: Language | None = None) -> Decision:
        profile = self.snapshot.binder.knowledge(draft.tool or "").profile
        language = language or self.request.text.language
        draft = with_context(draft, profile, self) if self.situation.context else draft
        decision = conclude(draft, profile, language, self.access.pinned(profile.tool))
        named = self.snapshot.catalog.plans.get(profile.tool.id)
        if named and (decision.status == "ready" or self.withholds(named.plan)):
            return self.planned(decision, named.plan.with_inputs(decision.arguments))
        return decision

    def conclude_plan(self, draft: Decision, plan: Plan, language: Language | None = None) -> Decision:
        """The plan, or a question about the first of the draft's issues."""
        if not draft.issues:
            return self.planned(draft, plan)
        return ask_about_plan(draft, plan, language or self.request.text.language)

    def withholds(self, plan: Plan) -> bool:
        return any(self.access.withholds(step.tool) for step in plan.steps)

    def faults(self, plan: Plan) -> list[Fault]:
        return self.read_plan(plan)[1]

    def read_plan(self, written: Any) -> tuple[Plan | None, list[Fault]]:
        """What policy says of the arguments is left to the run, as it is for one call."""
        snapshot, clock = self.snapshot, self.request.clock
        check = plans.checker(snapshot.catalog, snapshot.binder, self.access, clock, snapshot.settings.limits)
        plan, faults = check.read(written)
        return plan, [fault for fault in faults if fault.code != "forbidden"]

    def planned(self, draft: Decision, plan: Plan) -> Decision:
        """A plan whose steps are its candidates, if the caller may use them and it passes the check."""
        if self.withholds(plan):
            return self.refuse()
        plan = plan_with_context(plan, self) if self.situation.context else plan
        if faults := self.faults(plan):
            detail = "; ".join(map(str, faults[:_MOST_FAULTS_SHOWN]))
            issue = make_issue("invalid_plan", self.request.text.language, detail=detail)
            return self.draft(stage=draft.stage, issues=[issue])
        tools = dict.fromkeys(step.tool for step in plan.steps)
        return plans.as_plan(draft, plan, candidates=[Candidate(tool=tool, score=1.0) for tool in tools])

    def refuse(self, **found: Any) -> Decision:
        return self.draft(**found, issues=[make_issue("forbidden", self.request.text.language)])

    def draft(self, **fields: Any) -> Decision:
        return Decision(
            status="no_match", text=self.request.text.original, now=self.request.clock.now, **fields
        )

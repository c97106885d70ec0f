"""The learned stages: which tool a request is for, and whether its call is ready."""

from typing import NamedTuple

from reach_router.core.decision import Candidate, Decision, Trace
from reach_router.matching.arguments.binding import Binding
from reach_router.matching.arguments.guards.intent import REFUSALS
from reach_router.matching.arguments.issues import make_issue
from reach_router.matching.judge.judge import Judge
from reach_router.routing import visibility
from reach_router.routing.dialogue.questions import ask_which_tool
from reach_router.routing.local import Local
from reach_router.routing.pipeline import Pipeline


class Contenders(NamedTuple):
    """The caller's tools that may be meant. `local` is the decision if there is none."""

    local: Local
    offered: list[str]


def given(pipeline: Pipeline, tool_id: str) -> Contenders:
    return Contenders(
        Local(pipeline.draft(confidence=1.0, candidates=[Candidate(tool=tool_id, score=1.0)])), [tool_id]
    )


def retrieve(pipeline: Pipeline, top_n: int) -> Contenders:
    snapshot, access = pipeline.snapshot, pipeline.access
    rankings = []

    def best(width: int) -> list[Candidate]:
        rankings.append(pipeline.match.rank(width))
        return rankings[-1].candidates

    candidates = visibility.best_visible(best, access, top_n)
    ranking = rankings[0]
    nearest = ranking.nearest_example if candidates[:1] == ranking.candidates[:1] else None
    confidence = candidates[0].score if candidates else 0.0
    local = Local(
        pipeline.draft(confidence=confidence, candidates=candidates, trace=Trace(nearest_example=nearest)),
        may_mean_withheld=any(map(access.withholds, visibility.contenders(ranking))),
        lacks_candidates=candidates != ranking.candidates[:top_n],
    )
    if ranking.verdict == "no_match" or ranking.confidence < snapshot.settings.routing.min_confidence:
        return Contenders(local._replace(decision=_with_refusal(pipeline, local.decision)), [])
    if offered := visibility.offerable(ranking, access, snapshot.catalog):
        return Contenders(local, offered)
    refusal = pipeline.refuse(confidence=confidence, candidates=candidates)
    return Contenders(local._replace(decision=refusal, may_mean_withheld=True), [])


def _with_refusal(pipeline: Pipeline, decision: Decision) -> Decision:
    """A negation is named even where no tool fits, lest the request be taught to one."""
    if not decision.candidates or not any("prohibition" in cue.value for cue in pipeline.request.cue_hits):
        return decision
    binding = pipeline.binding(leader := decision.candidates[0].tool)
    refusals = [
        found
        for found in Judge(binding, pipeline.match.score(leader)).broken_rules()
        if found.code in REFUSALS
    ]
    return decision.model_copy(update={"issues": list(map(binding.issue, refusals))})


def judge(pipeline: Pipeline, found: Contenders, binding: Binding) -> Local:
    draft, tool_id, language = found.local.decision, found.offered[0], pipeline.request.text.language
    rival = draft.candidates[1].score if len(draft.candidates) > 1 else 0.0
    verdict = Judge(binding, pipeline.match.score(tool_id), draft.confidence, rival).verdict(
        pipeline.snapshot.settings.routing
    )
    issues = list(map(binding.issue, verdict.findings))
    # A negated request stays refused, whichever of its rivals was meant.
    if verdict.is_refused:
        return found.local._replace(decision=draft.model_copy(update={"issues": issues}))
    if len(found.offered) > 1:
        rivals = [pipeline.snapshot.catalog[rival] for rival in found.offered]
        return found.local._replace(decision=ask_which_tool(draft, rivals, language))
    if found.local.may_mean_withheld and all(issue.code != "uncertain_tool" for issue in issues):
        issues.append(make_issue("uncertain_tool", language, tool=tool_id))
    draft.trace.arguments.update(binding.origins)
    update = {"tool": tool_id, "arguments": binding.arguments, "issues": issues, "chance": verdict.chance}
    return found.local._replace(decision=pipeline.conclude(draft.model_copy(update=update)))

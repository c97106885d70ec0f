"""When a local decision goes to the LLM, and what becomes of the answer."""

from time import perf_counter

from reach_router.core import stages
from reach_router.core.decision import Decision, Issue, Trace
from reach_router.core.plan import Plan
from reach_router.matching.arguments.guards.intent import REFUSALS
from reach_router.matching.arguments.issues import make_issue
from reach_router.matching.arguments.stated_call import FIRM
from reach_router.routing import blas, cores
from reach_router.routing.llm import plans
from reach_router.routing.llm.client import LlmFault
from reach_router.routing.llm.consultation import Claim, Consultation
from reach_router.routing.llm.scrutiny import Scrutiny
from reach_router.routing.pipeline import Pipeline
from reach_router.routing.snapshot import Snapshot
from reach_router.routing.splitting import decide_locally

_UNBOUND_OR_UNCHOSEN = frozenset(
    {"ambiguous_tool", "uncertain_tool", "unexplained_words", "unbound_value", "uncertain_value"}
    | {"several_calls"}
)
# These may mean that another tool was meant, but are no reason to ask about a call that lacks a value.
_ODD_VERB = frozenset({"no_action", "other_action"})
_BEYOND_HELP = FIRM | {"question", "reported_action", "ambiguous_date", "approximate_value", "relative_value"}


def decide(snapshot: Snapshot, pipeline: Pipeline, top_n: int, tool_id: str | None = None) -> Decision:
    """The local decision or, where that leaves a doubt that an LLM could resolve, the LLM's."""
    if snapshot.llm is None:
        with cores.turn(), blas.one_thread:
            return decide_locally(snapshot, pipeline, top_n, tool_id)
    settings = snapshot.llm.settings
    with cores.turn(), blas.one_thread:
        local = decide_locally(snapshot, pipeline, max(top_n, settings.top_n), tool_id)
    offered = [candidate.tool for candidate in local.candidates[: settings.top_n]]
    may_plan = tool_id is None and plans.may_be_a_plan(local, pipeline)
    local = local.model_copy(update={"candidates": local.candidates[:top_n]})
    # Not shown the tool that was meant, the LLM would settle for the nearest.
    if not offered or pipeline.may_mean_withheld:
        return local
    is_open = _is_open(local, settings.min_confidence)
    further = plans.tools_of_the_pieces(snapshot, pipeline) if may_plan else []
    if further is None or not (is_open or may_plan):
        return local
    offered += further
    if tool_id is None:
        offered += (tool for tool in snapshot.pinned if tool not in offered and tool in pipeline.access.tools)
    profiles = {snapshot.exported_names[tool]: snapshot.binder.knowledge(tool).profile for tool in offered}
    consultation = Consultation(snapshot.llm, pipeline, profiles, pipeline.read_plan if may_plan else None)
    started = perf_counter()
    try:
        claim = consultation.claim()
        if isinstance(claim, Plan):
            decision = plans.concluded(claim, local, pipeline, settings.confirm_writes)
        else:  # one call cannot settle what only a plan could
            decision = _concluded(claim, local, pipeline, settings.confirm_writes) if is_open else local
    except LlmFault as fault:
        why = make_issue(fault.code, pipeline.request.text.language, detail=fault.detail)
        decision = local.model_copy(update={"issues": [*local.issues, why]})
    timings = local.trace.timings_ms | {"llm": stages.ended("llm", started)}
    trace = decision.trace.model_copy(update={"llm": consultation.usage, "timings_ms": timings})
    return decision.model_copy(update={"llm_calls": consultation.calls, "trace": trace})


def _is_open(local: Decision, least_confidence: float) -> bool:
    codes = {issue.code for issue in local.issues}
    if local.stage != "retrieval" or codes & _BEYOND_HELP:
        return False
    if local.status == "no_match":
        return codes <= {"several_calls"} and local.confidence >= least_confidence
    return bool(codes & _UNBOUND_OR_UNCHOSEN or (codes & _ODD_VERB and not local.missing))


def _concluded(claim: Claim | None, local: Decision, pipeline: Pipeline, confirm_writes: bool) -> Decision:
    language = pipeline.request.text.language
    blank = Decision(
        status="no_match",
        stage="llm",
        confidence=local.confidence,
        candidates=local.candidates,
        text=local.text,
        now=local.now,
    )
    if claim is None:
        return blank.model_copy(update={"issues": [make_issue("llm_none", language)]})
    site = pipeline.site(claim.tool)
    scrutiny = Scrutiny(site, claim.arguments, pipeline.binding(claim.tool))
    issues = scrutiny.issues() or _firm_doubts(pipeline, local.candidates[0].tool)
    if refusals := [issue for issue in issues if issue.code in REFUSALS]:
        return blank.model_copy(update={"issues": refusals[:1]})
    # With fewer candidates, the tool that was meant may have been kept from the LLM.
    if site.profile.tool.writes and (confirm_writes or scrutiny.infers or pipeline.lacks_candidates):
        issues.append(make_issue("unconfirmed_call", language))
    update = {
        "tool": claim.tool,
        "arguments": scrutiny.call.arguments,
        "issues": issues,
        "trace": Trace(arguments=scrutiny.call.origins("llm")),
    }
    return pipeline.conclude(blank.model_copy(update=update))


def _firm_doubts(pipeline: Pipeline, leader: str) -> list[Issue]:
    """The guards know a tool's own verbs, so choosing another tool must not shed what they found."""
    habits = pipeline.site(leader).knowledge.habits
    found = pipeline.binding(leader).issues(habits)
    return [
        issue
        for issue in found
        if issue.code in ("negated_action", "hypothetical_action", "condition", "second_action")
    ]

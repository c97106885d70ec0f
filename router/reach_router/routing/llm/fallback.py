"""When a local decision goes to the LLM, and what becomes of the answer."""

from time import perf_counter

from reach_router.core import stages
from reach_router.core.decision import Decision, Issue, Trace
from reach_router.core.plan import Plan
from reach_router.language.tables import Language, table
from reach_router.matching.arguments.grounding import named_offers
from reach_router.matching.arguments.guards.hedges import unknown_words
from reach_router.matching.arguments.guards.intent import REFUSALS
from reach_router.matching.arguments.issues import make_issue
from reach_router.matching.arguments.stated_call import FIRM
from reach_router.matching.judge.judge import Judge
from reach_router.routing.llm import plans
from reach_router.routing.llm.client import Client, LlmFault
from reach_router.routing.llm.consultation import Claim, Consultation
from reach_router.routing.llm.scrutiny import NO_ORDER, Scrutiny
from reach_router.routing.local import Local
from reach_router.routing.pipeline import Pipeline

# Only the user can settle these, so they are no reason to ask about a call that is otherwise whole.
_FOR_THE_USER = frozenset(
    {"condition", "alternative", "second_action", "question", "reported_action"}
    | {"ambiguous_date", "approximate_value", "relative_value"}
)
_SURE = 0.9  # of the tool. Below it, a call may lack a value only because another tool was meant


def consult(llm: Client, pipeline: Pipeline, found: Local, tool_id: str | None) -> Decision:
    """The local decision or, where that leaves a doubt that an LLM could resolve, the LLM's."""
    snapshot, settings, local = pipeline.snapshot, llm.settings, found.decision
    offered = [candidate.tool for candidate in local.candidates[: settings.top_n]]
    # Not shown the tool that was meant, the LLM would settle for the nearest.
    if not offered or found.may_mean_withheld:
        return local
    may_plan = tool_id is None and plans.may_be_a_plan(found, pipeline)
    # With fewer candidates, the tool that was meant may have been kept from the LLM.
    confirm_writes = settings.confirm_writes or found.lacks_candidates
    is_open = _is_open(local, pipeline, settings.min_confidence)
    further = plans.tools_of_the_pieces(pipeline, found.parts) if may_plan else []
    if further is None or not (is_open or may_plan):
        return local
    offered += further
    if tool_id is None:
        offered += (tool for tool in snapshot.pinned if tool not in offered and tool in pipeline.access.tools)
    profiles = {snapshot.exported_names[tool]: snapshot.binder.knowledge(tool).profile for tool in offered}
    consultation = Consultation(llm, pipeline, profiles, pipeline.read_plan if may_plan else None)
    started = perf_counter()
    try:
        claim = consultation.claim()
        if isinstance(claim, Plan):
            decision = plans.concluded(claim, local, pipeline, confirm_writes)
        elif is_open or (claim and claim.tool == local.tool):
            decision = _concluded(claim, local, pipeline, confirm_writes)
        else:  # another tool cannot settle what only a plan could
            decision = local
    except LlmFault as fault:
        why = make_issue(fault.code, pipeline.request.text.language, detail=fault.detail)
        decision = local.model_copy(update={"issues": [*local.issues, why]})
    timings = local.trace.timings_ms | {"llm": stages.ended("llm", started)}
    trace = decision.trace.model_copy(update={"llm": consultation.usage, "timings_ms": timings})
    return decision.model_copy(update={"llm_calls": consultation.calls, "trace": trace})


def _is_open(local: Decision, pipeline: Pipeline, least_confidence: float) -> bool:
    codes, request = {issue.code for issue in local.issues}, pipeline.request
    if local.stage != "retrieval" or local.status in ("ready", "plan") or codes & REFUSALS:
        return False
    if local.status == "no_match":
        # Small talk holds no path, key or link, however little the rest resembles a tool.
        is_technical = any(span.kind != "quoted" and span.form != "compound" for span in request.literals)
        return codes <= {"several_calls"} and (is_technical or local.confidence >= least_confidence)
    if codes - _FOR_THE_USER or not local.tool:
        return True
    return bool(local.missing) and (
        local.confidence < _SURE or _may_state(pipeline, local.tool, local.missing)
    )


def _may_state(pipeline: Pipeline, tool_id: str, missing: list[str]) -> bool:
    """What is missing may stand in words that the binder made nothing of."""
    request, reading = pipeline.request, pipeline.binding(tool_id).reading
    if any(not reading.is_bound(span.start, span.end) for span in request.values):
        return True
    tool_request = pipeline.tool_request(tool_id)
    lacking = (slot for slot in tool_request.profile.slots if slot.name in missing)
    is_named = any(any(named_offers(tool_request.span_reader, slot)) for slot in lacking)
    return is_named or bool(unknown_words(reading, 0, len(request.text.lower)))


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
    tool_request = pipeline.tool_request(claim.tool)
    scrutiny = Scrutiny(
        tool_request, claim.arguments, pipeline.binding(claim.tool), _broken_rules(pipeline, claim.tool)
    )
    issues = scrutiny.issues()
    if FIRM.isdisjoint(issue.code for issue in issues):
        issues += _firm_doubts(pipeline, local.candidates[0].tool, tool_request.profile.tool.writes)
    if refusals := [issue for issue in issues if issue.code in REFUSALS]:
        return blank.model_copy(update={"issues": refusals[:1]})
    issues = _for_one_yes(issues, language)
    if tool_request.profile.tool.writes and (confirm_writes or scrutiny.infers or local.status == "no_match"):
        issues.append(make_issue("unconfirmed_call", language))
    update = {
        "tool": claim.tool,
        "arguments": scrutiny.call.arguments,
        "issues": issues,
        "trace": Trace(arguments=scrutiny.call.origins("llm")),
    }
    return pipeline.conclude(blank.model_copy(update=update))


def _for_one_yes(issues: list[Issue], language: Language) -> list[Issue]:
    """Each doubt about the whole call would take a yes of its own, so the gravest speaks for them all."""
    whole = sorted((one for one in issues if not one.parameter), key=lambda one: one.code not in FIRM)
    if not whole:
        return issues
    message = table("messages", language)["questions"]["space"].join(
        dict.fromkeys(one.message for one in whole)
    )
    return [whole[0].model_copy(update={"message": message}), *(one for one in issues if one.parameter)]


def _firm_doubts(pipeline: Pipeline, leader: str, writes: bool) -> list[Issue]:
    """The guards know a tool's own verbs, so choosing another tool must not shed what they found."""
    firm = {
        "negated_action",
        "hypothetical_action",
        "condition",
        "second_action",
        *(NO_ORDER if writes else ()),
    }
    return [issue for issue in _broken_rules(pipeline, leader) if issue.code in firm]


def _broken_rules(pipeline: Pipeline, tool_id: str) -> list[Issue]:
    binding = pipeline.binding(tool_id)
    return list(map(binding.issue, Judge(binding, pipeline.match.score(tool_id)).broken_rules()))

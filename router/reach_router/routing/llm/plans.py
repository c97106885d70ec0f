"""When the LLM may answer with a plan, which tools it is shown for that, and what becomes of the plan."""

import json
from functools import partial

from reach_router.core.decision import Decision, Trace
from reach_router.core.plan import Plan
from reach_router.language.lexicon import is_light
from reach_router.language.tables import table
from reach_router.language.text import Text
from reach_router.language.words import split_name, stem, stems
from reach_router.matching.arguments.guards.intent import REFUSALS
from reach_router.matching.arguments.issues import make_issue
from reach_router.matching.arguments.stated_call import ToolRequest
from reach_router.plans.check.lifting import Lifted
from reach_router.plans.check.rewriting import inlined
from reach_router.routing.demands import has_substance, pieces_of
from reach_router.routing.llm.plan_scrutiny import PlanScrutiny
from reach_router.routing.local import Local
from reach_router.routing.pipeline import Pipeline
from reach_router.routing.plans import as_plan
from reach_router.routing.visibility import best_visible

_SEVERAL = frozenset({"second_action", "several_calls"})
_OF_THE_REQUEST = {"confidence", "candidates", "text", "now"}
_MOST_PIECES = 8
_TOOLS_A_PIECE = 3  # each one's schema lengthens the prompt
_LIKELY = 0.5


def may_be_a_plan(found: Local, pipeline: Pipeline) -> bool:
    local = found.decision
    codes = {issue.code for issue in local.issues}
    if local.stage != "retrieval" or local.status in ("ready", "plan") or codes & REFUSALS:
        return False
    if local.status == "no_match" and not any(part.status != "no_match" for part in found.parts):
        return False
    if codes & _SEVERAL or found.parts:
        return True
    request = pipeline.request
    conditions = [cue for cue in request.cues if "condition" in cue.value and "narrative" not in cue.value]
    if not conditions or not codes:
        return False
    clause = request.clause_at(conditions[0].start)
    start = (
        clause.start if conditions[0].end == clause.end else conditions[0].end
    )  # 的话 closes its condition
    return any(_could_test(pipeline.tool_request(one.tool), start, clause.end) for one in local.candidates)


def _could_test(tool_request: ToolRequest, start: int, end: int) -> bool:
    """Whether a read knows the words of a condition. No plan can tell if it will rain without one."""
    tool = tool_request.profile.tool
    fields = split_name(" ".join([*(tool.result.fields or ()), json.dumps(tool.output_schema or {})]))
    known = tool_request.profile.vocabulary | set(stems(fields))
    said = (stem(word) for word in tool_request.request.words_in(start, end) if not is_light(word))
    return not tool.writes and (not known.isdisjoint(said) or bool(tool_request.view.terms_in(start, end)))


def tools_of_the_pieces(pipeline: Pipeline, parts: tuple[Decision, ...]) -> list[str] | None:
    """The whole request's candidates may all be for one of its demands. `None` if one is withheld."""
    request = pipeline.request
    pieces = [piece for piece in pieces_of(request) if has_substance(request, piece.head, piece.end)]
    tools = [part.candidates[0].tool for part in parts if part.candidates]
    for piece in pieces[:_MOST_PIECES]:
        search = partial(pipeline.snapshot.retriever.search, Text(request.text.words(piece.head, piece.end)))
        if any(pipeline.access.withholds(hit.tool) and hit.score >= _LIKELY for hit in search(1)):
            return None
        tools += (hit.tool for hit in best_visible(search, pipeline.access, _TOOLS_A_PIECE))
    return tools


def concluded(plan: Plan, local: Decision, pipeline: Pipeline, confirm_writes: bool) -> Decision:
    lifted = Lifted(plan, pipeline.request, pipeline.tool_request)
    scrutiny = PlanScrutiny(lifted, pipeline.binding)
    if objections := scrutiny.objections():
        if refusals := [issue for issue in objections if issue.code in REFUSALS]:
            return Decision(
                status="no_match",
                stage="llm",
                issues=refusals[:1],
                **local.model_dump(include=_OF_THE_REQUEST),
            )
        return local.model_copy(update={"issues": [*local.issues, *objections]})
    decision = as_plan(local, inlined(lifted.plan), stage="llm", arguments={}, trace=Trace())
    language, doubts = pipeline.request.text.language, scrutiny.doubts()
    if scrutiny.writes and (confirm_writes or scrutiny.infers):
        doubts.append(make_issue("unconfirmed_plan", language))
    if not doubts:
        return decision
    phrases = table("messages", language)["questions"]
    tools = [step.tool_request.profile.tool for step in lifted.steps]
    shown = json.dumps(inlined(lifted.plan).written()["steps"], ensure_ascii=False)
    update = {
        "status": "needs_input",
        "tool": next((tool for tool in tools if tool.writes), tools[0]).id,
        "issues": doubts,
        "question": phrases["space"].join(
            [*(one.message for one in doubts), phrases["run"].format(call=shown)]
        ),
        "options": [phrases["yes"], phrases["no"]],
    }
    return decision.model_copy(update=update)

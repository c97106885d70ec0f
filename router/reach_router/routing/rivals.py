"""A tool with neither parameters nor examples accounts for few words. The rest may ask for another tool."""

from collections.abc import Iterator

from reach_router.core.decision import Decision
from reach_router.language.words import stem
from reach_router.matching.arguments.guards.hedges import unknown_words
from reach_router.matching.arguments.issues import make_issue
from reach_router.routing.demands import Piece, demands_of
from reach_router.routing.pipeline import Pipeline
from reach_router.routing.snapshot import Snapshot

RIVALS = 5  # the candidates that are looked at, however many the caller asks for
_SURE = 0.8  # as for any other call to a tool without examples
_LIKELY = 0.5
_MANY_WORDS = 4


def with_rivals(snapshot: Snapshot, pipeline: Pipeline, decision: Decision, pieces: list[Piece]) -> Decision:
    if decision.status != "ready" or decision.stage != "retrieval" or decision.tool is None:
        return decision
    tool, request = snapshot.catalog[decision.tool], pipeline.request
    if tool.examples or tool.leaves or len(decision.candidates) < 2:
        return decision
    if decision.confidence >= _SURE and len(pieces) < 2:
        return decision
    strange = unknown_words(pipeline.binding(tool.id).reading, 0, len(request.text.lower))
    if not strange:
        return decision
    for rival, theirs in rival_words(snapshot, decision, strange) if decision.confidence < _SURE else ():
        return _doubted(pipeline, decision, " ".join(theirs), [tool.id, rival])
    if len(demands := demands_of(request, pieces)) > 1:
        return _doubted(pipeline, decision, request.text.words(demands[-1].start, demands[-1].end), [])
    if decision.confidence < _LIKELY and len(strange) >= _MANY_WORDS:
        return _doubted(pipeline, decision, " ".join(strange), [])
    return decision


def rival_words(snapshot: Snapshot, decision: Decision, words: list[str]) -> Iterator[tuple[str, list[str]]]:
    """The runners-up that describe themselves in some of these words."""
    for rival in decision.candidates[1:RIVALS] if words else ():
        own = snapshot.binder.knowledge(rival.tool).profile.own_stems
        if theirs := [word for word in words if stem(word) in own]:
            yield rival.tool, theirs


def _doubted(pipeline: Pipeline, decision: Decision, words: str, tools: list[str]) -> Decision:
    issue = make_issue("several_calls", pipeline.request.text.language, words=words, options=tools)
    return pipeline.conclude(decision.model_copy(update={"issues": [issue]}))

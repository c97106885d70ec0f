"""A request that asks for several calls: a plan if they are plain and independent, and else not `ready`."""

import math
import re
from collections import Counter
from collections.abc import Callable, Iterator
from itertools import pairwise
from time import perf_counter

from reach_router.core import stages
from reach_router.core.decision import Candidate, Decision, Trace
from reach_router.core.plan import Plan, Step
from reach_router.language.grammar import grammar_of
from reach_router.language.lexicon import is_light, words
from reach_router.language.spans import Span
from reach_router.language.words import stem
from reach_router.matching.arguments.guards.hedges import unknown_words
from reach_router.matching.arguments.guards.intent import REFUSALS
from reach_router.matching.arguments.issues import make_issue
from reach_router.matching.judge.leftovers import Leftovers
from reach_router.matching.network.roles import Role
from reach_router.plans.check.references import literal
from reach_router.routing.demands import Piece, demands_of, has_substance, is_statement, listed, pieces_of
from reach_router.routing.independence import Part, are_independent
from reach_router.routing.local import Local
from reach_router.routing.pipeline import Pipeline
from reach_router.routing.plans import as_plan

Route = Callable[[Pipeline, int], Local]

RIVALS = 5  # the candidates that are looked at, however many the caller asks for
_NO_SECOND_ACTION = 0.1  # a probability; below it, the "and" of a ready call is not worth routing the parts
_MOST_PARTS = 20  # each costs as much as a request
_MOST_WORDS_REPEATED = 1_200  # of a demand, times the values that it is routed for
_COMMAS = frozenset(",，、")
_RESERVED_IDS = ("inputs", "steps", "callback")


def split(pipeline: Pipeline, whole: Local, route: Route) -> Local:
    """`whole` is the request's decision as one call, and `route` makes that of any part of it."""
    decision = whole.decision
    if decision.stage != "retrieval" or any(issue.code in REFUSALS for issue in decision.issues):
        return whole
    if not decision.candidates or pipeline.match.request.unread:
        return whole
    pieces = pieces_of(pipeline.match.request)
    if len(pieces) < 2 or _is_surely_one_call(pipeline, decision, pieces):
        return whole
    started = perf_counter()
    local = _Splitter(pipeline, whole, pieces, route).decide(len(decision.candidates))
    return local.timed(decision.trace.timings_ms | {"split": stages.ended("split", started)})


def _is_surely_one_call(pipeline: Pipeline, decision: Decision, pieces: list[Piece]) -> bool:
    if decision.tool is None or decision.status != "ready" or not decision.arguments:
        return False
    binding = pipeline.binding(decision.tool)
    for piece in (piece for piece in pieces[1:] if piece.demands and piece.connectives):
        # "…and give me page 3" only goes on with the call.
        if piece.adds or piece.new_sentence or not binding.reading.is_bound(piece.head, piece.end):
            return False
    leftovers = Leftovers(binding)
    return (
        bool(leftovers.words)
        and leftovers.chances(Role.SECOND_ACTION, Role.CONDITION).max() < _NO_SECOND_ACTION
    )


class _Splitter:
    def __init__(self, pipeline: Pipeline, whole: Local, pieces: list[Piece], route: Route) -> None:
        self._snapshot = pipeline.snapshot
        self._pipeline = pipeline
        self._request = pipeline.match.request
        self._local = whole
        self._whole = Part(pieces[0].until(pieces[-1].end), pipeline, whole.decision, 0)
        self._pieces = pieces
        self._route_part = route
        self._routed: list[Local] = []

    def decide(self, top_n: int) -> Local:
        whole = self._whole.decision
        parts = [finer for part in self._demands() for finer in self._refined(part)]
        if len(parts) < 2 or (whole.status == "ready" and not self._unserved(parts)):
            return self._local
        decision = None
        if len(self._routed) <= _MOST_PARTS and are_independent(self._pipeline, parts):
            plan = self._plan(parts)
            decision = None if self._pipeline.faults(plan) else self._planned(plan, parts, max(top_n, RIVALS))
        return self._local._replace(
            decision=decision or self._doubted(parts),
            may_mean_withheld=any(one.may_mean_withheld for one in (self._local, *self._routed)),
            parts=tuple(part.decision for part in parts),
        )

    def _unserved(self, parts: list[Part]) -> list[Part]:
        """Those that the one call would drop."""
        whole = self._whole.decision
        if whole.status != "ready" or whole.tool is None:
            return [part for part in parts if part.is_not_for(whole.tool)]
        tool, reading = whole.tool, self._pipeline.binding(whole.tool).reading
        # After an "also", or an order and an "and", each part is a demand and not the background of another.
        pieces = [part.piece for part in parts]
        is_a_list = any(one.adds and (one.demands or one.wishes) for one in pieces[1:]) or (
            pieces[0].demands and any(one.demands and one.connectives for one in pieces[1:])
        )

        def is_foreign(part: Part) -> bool:
            return not part.leans_to(tool) and not reading.is_bound(part.piece.start, part.piece.end)

        return [
            part
            for part in parts
            if part.is_not_for(tool) or part.contradicts(whole) or (is_a_list and is_foreign(part))
        ]

    def _demands(self) -> list[Part]:
        # What a sure call takes as a value, or explains by its own words, asks for nothing more.
        pieces = [
            piece._replace(demands=False, wishes=False, connectives=frozenset())
            if index and self._is_explained(piece)
            else piece
            for index, piece in enumerate(self._pieces)
        ]
        demands = demands_of(self._request, pieces)
        return [self._whole] if len(demands) < 2 else list(map(self._route, demands[: _MOST_PARTS + 1]))

    def _is_explained(self, piece: Piece) -> bool:
        whole = self._whole.decision
        if whole.status != "ready" or whole.tool is None:
            return False
        reading = self._pipeline.binding(whole.tool).reading
        # A verb of "it" cannot be a call of its own, and the guards have judged it already.
        objects = list(self._request.words_in(piece.head, piece.end))[1:2]
        if reading.is_bound(piece.head, piece.head + 1) or (piece.demands and words("object") & {*objects}):
            return True
        # "Create a company called Hooli and open a ticket for company 7" must not lose its first half.
        first = self._pieces[0]
        is_second = first.demands and piece.demands and piece.connectives
        if is_second and unknown_words(reading, first.head, first.end):
            return False
        # "Show order 7 and list pending refunds" is two calls, though one can bind all its values.
        orders = piece.demands and reading.is_bound(0, piece.start) and not reading.strict
        return not orders and not unknown_words(reading, piece.head, piece.end)

    def _refined(self, part: Part) -> list[Part]:
        """One verb may serve several things: "track A and B", "show order 7 and the stock of PEN-12"."""
        inner = [one for one in self._pieces if part.piece.head < one.head < part.piece.end]
        if not 0 < len(inner) <= 2 * _MOST_PARTS or len(self._routed) > _MOST_PARTS:
            return [part]
        if repeated := self._repeated(part):
            return repeated
        further = [one for one in inner if self._names_another_thing(part, one)][:_MOST_PARTS]
        if not further:
            return [part]
        starts = [part.piece, *further]
        ends = [max(one.end for one in self._pieces if one.head < cut.head) for cut in further]
        return [self._route(one.until(end)) for one, end in zip(starts, [*ends, part.piece.end], strict=True)]

    def _names_another_thing(self, part: Part, piece: Piece) -> bool:
        request = self._request
        if "joining" not in piece.connectives or is_statement(request, piece):
            return False
        # "The phone and cable bill" is one thing. Another has a value or an article of its own.
        first = next(request.words_in(piece.head, piece.end))
        apart = (
            request.values_in(piece.head, piece.end)
            or first in words("determiner")
            or not grammar_of(first).has_articles
        )
        if not apart or not has_substance(request, piece.head, piece.end):
            return False
        # Routing a part costs as much as a request, so its words must first point to another tool.
        if not part.decision.candidates:
            return False
        reading = part.pipeline.binding(part.decision.candidates[0].tool).reading
        first_at, last_at = (at - part.offset for at in request.text.source(piece.head, piece.end))
        own = part.pipeline.match.request
        tokens = [one for one in own.tokens if first_at <= own.text.source(one.start, one.end)[0] < last_at]
        if not tokens:
            return False
        start, end = tokens[0].start, tokens[-1].end
        left = (one for one in own.values_in(start, end) if not reading.is_bound(one.start, one.end))
        if part.decision.status == "ready":
            strange = unknown_words(reading, start, end)
        elif any(left) and not reading.is_bound(start, start + 1):
            return True
        else:
            known = reading.view.profile.vocabulary
            strange = [one.word for one in tokens if not is_light(one.word) and stem(one.word) not in known]
        rivals = (
            self._snapshot.binder.knowledge(one.tool).profile for one in part.decision.candidates[1:RIVALS]
        )
        return bool(strange) and any(stem(word) in rival.own_stems for rival in rivals for word in strange)

    def _repeated(self, part: Part) -> list[Part]:
        """The same call for each value of a list, if the tool takes but one."""
        if part.decision.status == "ready":
            return []
        runs = [run for run in self._lists(part.piece) if len(run) > 1]
        if len(runs) != 1 or len(runs[0]) > _MOST_PARTS:
            return []
        [run] = runs
        if len(run) * len(self._request.tokens_in(part.piece.start, part.piece.end)) > _MOST_WORDS_REPEATED:
            return []
        first, last = run[0].start, run[-1].end
        parts = [self._route(part.piece, (first, one.start), (one.end, last)) for one in run]
        calls = [one.decision for one in parts]
        varying = {
            name
            for one, other in pairwise(calls)
            for name in {*one.arguments, *other.arguments}
            if one.arguments.get(name) != other.arguments.get(name)
        }
        if calls[0].tool is None or len(varying) != 1 or any(call.tool != calls[0].tool for call in calls):
            return []
        return [parts[0], *(one._replace(repeats=True) for one in parts[1:])]

    def _lists(self, piece: Piece) -> Iterator[list[Span]]:
        """Values of one kind in a row, of which the last comes after an "and"."""
        lower = self._request.text.lower
        run: list[Span] = []
        closed = False
        for span in self._request.values_in(piece.head, piece.end):
            between = lower[run[-1].end : span.start].strip(" #") if run else ""
            word = between.strip("".join(_COMMAS) + " ")
            if not (
                between and span.kind == run[-1].kind != "when" and (not word or word in listed("joining"))
            ):
                yield run if closed else []
                run = []
            run.append(span)
            closed = bool(word) or between == "、"
        yield run if closed else []

    def _route(self, piece: Piece, *left_out: tuple[int, int]) -> Part:
        """Words that are left out become spaces, so that offsets still hold."""
        text = self._request.text
        start, end = text.source(piece.start, piece.end)
        written = list(text.original[start:end])
        for first, last in (text.source(*span) for span in left_out):
            for at in range(first, last):
                written[at - start] = " "
        kept = "".join(written).rstrip(" \t\n,;，；、")
        pipeline = self._pipeline.about(kept)
        self._routed.append(self._route_part(pipeline, RIVALS))
        return Part(piece, pipeline, self._routed[-1].decision, start)

    def _plan(self, parts: list[Part]) -> Plan:
        steps: list[Step] = []
        uses = Counter(_RESERVED_IDS)
        earlier: list[str] = []  # the steps before the last "then"
        for part in parts:
            name = re.sub(r"\W", "_", part.tool.id)[-56:]
            uses[name] += 1
            if "sequencing" in part.piece.connectives and not part.repeats:
                earlier = [step.id for step in steps]
            # "Cancel order 7 and show order 7" must not race.
            touching = [step.id for step, other in zip(steps, parts, strict=False) if part.may_affect(other)]
            step = Step(
                id=name if uses[name] == 1 else f"{name}_{uses[name]}",
                tool=part.tool.id,
                arguments=literal(part.decision.arguments),
                after=tuple(dict.fromkeys([*earlier, *touching])),
            )
            steps.append(step)
        return Plan(steps=tuple(steps))

    def _planned(self, plan: Plan, parts: list[Part], top_n: int) -> Decision:
        whole = self._whole.decision
        scores = {candidate.tool: candidate.score for candidate in whole.candidates}
        origins = {}
        for step, part in zip(plan.steps, parts, strict=True):
            scores[step.tool] = max(part.decision.confidence, scores.get(step.tool, 0.0))
            for name, origin in part.decision.trace.arguments.items():
                shift = part.offset if origin.words else 0
                moved = {"start": origin.start + shift, "end": origin.end + shift}
                origins[f"{step.id}.{name}"] = origin.model_copy(update=moved)
        ranked = sorted(scores.items(), key=lambda pair: -pair[1])[:top_n]
        candidates = [Candidate(tool=tool, score=score) for tool, score in ranked]
        trace = Trace(arguments=origins)
        chance = math.prod(part.decision.chance or 0.0 for part in parts)
        return as_plan(
            whole,
            plan,
            arguments={},
            chance=chance,
            confidence=ranked[0][1],
            candidates=candidates,
            trace=trace,
        )

    def _doubted(self, parts: list[Part]) -> Decision:
        """Lest an answer about the one call complete it, and the other be forgotten."""
        whole = self._whole.decision
        others = self._unserved(parts)
        tools = list(dict.fromkeys(part.leader for part in parts if part.leader))
        if not others or (whole.status != "ready" and len(tools) < 2):
            return whole
        if any(issue.code in ("forbidden", "second_action") for issue in whole.issues):
            return whole
        language = self._request.text.language
        issue = make_issue("several_calls", language, words=others[-1].decision.text, options=tools)
        doubted = whole.model_copy(update={"issues": [*whole.issues, issue]})
        return self._pipeline.conclude(doubted) if whole.tool else doubted

"""Whether the parts of a request mean, each alone, just what they mean together."""

from collections.abc import Iterator
from itertools import combinations, permutations
from typing import Any, NamedTuple

from reach_router.catalog.schema import value_at
from reach_router.catalog.tool import Tool
from reach_router.core.decision import Decision, Origin
from reach_router.language.actions import action_kinds
from reach_router.language.grammar import grammar_of
from reach_router.language.lexicon import words
from reach_router.language.request import Cue, Request
from reach_router.language.words import stem
from reach_router.matching.arguments.guards.hedges import unknown_words
from reach_router.matching.arguments.guards.intent import REFUSALS, intent_findings
from reach_router.matching.arguments.slots import CHOICES, TEMPORAL, Slot
from reach_router.routing.demands import Piece, is_statement, listed
from reach_router.routing.pipeline import Pipeline

_HEDGES = frozenset(
    {"condition", "supposition", "alternative", "negation", "negation_after", "prohibition", "retraction"}
    | {"withdrawal", "correction", "hesitation", "mockery"}
)
_LIKELY = 0.5
_LONGEST_NAME = 4  # words
_NO_ORDER = REFUSALS | {"condition", "question", "reported_action", "doubtful_order"}


class Part(NamedTuple):
    """A span of a request, routed as if it were all."""

    piece: Piece
    pipeline: Pipeline
    decision: Decision
    offset: int  # of its text in the request as it was typed
    repeats: bool = False  # the call before, for the next value of a list

    @property
    def leader(self) -> str | None:
        return self.decision.candidates[0].tool if self.decision.status != "no_match" else None

    def is_not_for(self, tool: str | None) -> bool:
        if self.decision.status == "ambiguous":
            return tool not in self.decision.options and self.piece.demands
        return self.leader not in (None, tool) and (
            self.piece.demands or bool(self.piece.connectives or self.given)
        )

    def leans_to(self, tool: str) -> bool:
        return self.leader == tool and self.decision.confidence >= _LIKELY

    def contradicts(self, whole: Decision) -> bool:
        """Whether it is a whole call of the same tool, with another value."""
        own = self.decision
        differs = (whole.arguments.get(name, value) != value for name, value in own.arguments.items())
        return own.status == "ready" and own.tool == whole.tool and self.piece.demands and any(differs)

    @property
    def tool(self) -> Tool:
        return self.pipeline.tool_request(self.decision.tool or "").profile.tool

    @property
    def slots(self) -> list[Slot]:
        return self.pipeline.tool_request(self.tool.id).profile.slots

    @property
    def given(self) -> list[tuple[Slot, Any, Origin]]:
        origins = self.decision.trace.arguments if self.decision.tool else {}
        return [
            (slot, value_at(self.decision.arguments, slot.parameter), origins[slot.name])
            for slot in (self.slots if origins else ())
            if slot.name in origins and origins[slot.name].source != "context"
        ]

    @property
    def verb_start(self) -> int | None:
        """In its own text, of the tool's verb where that gives an order."""
        verbs = self.pipeline.binding(self.tool.id).reading.own_verbs
        starts = (self.pipeline.request.text.source(one.start, one.end)[0] for one in verbs if one.commands)
        return next(starts, None)

    @property
    def names(self) -> set[str]:
        """The things that it is about."""
        values = (
            value for slot, value, _ in self.given if slot.kind not in CHOICES and slot.kind not in TEMPORAL
        )
        return {str(item) for value in values for item in (value if isinstance(value, list) else [value])}

    def may_affect(self, other: "Part") -> bool:
        return (self.tool.writes or other.tool.writes) and not self.names.isdisjoint(other.names)


def are_independent(whole: Pipeline, parts: list[Part]) -> bool:
    if any(part.decision.status != "ready" for part in parts):
        return False
    calls = [(part.tool.id, part.decision.arguments) for part in parts]
    return not (
        any(one == other for one, other in combinations(calls, 2))
        or any(_hedges(whole.request, parts))
        or any(_leans(whole.request, part) for part in parts[1:] if not part.repeats)
        or not all(_is_plain(whole, parts, index) for index in range(len(parts)))
        or any(_may_share(parts, *pair) for pair in permutations(range(len(parts)), 2))
    )


def _hedges(request: Request, parts: list[Part]) -> Iterator[Cue]:
    """The 未 of 未付款 only names a status that is asked for."""
    statuses = [
        (part.offset + origin.start, part.offset + origin.end)
        for part in parts
        for slot, _, origin in part.given
        if slot.kind == "enum" and not part.tool.writes
    ]
    for cue in request.cues:
        if cue.value & _HEDGES and "courtesy" not in cue.value:
            first, last = request.text.source(cue.start, cue.end)
            following = next(request.words_in(cue.end, len(request.text.lower)), "")
            asks = "inquiry" in cue.value and following in words("asking") | listed("asking")
            if not asks and not any(start <= first and last <= end for start, end in statuses):
                yield cue


def _leans(request: Request, part: Part) -> bool:
    tokens = request.tokens_in(part.piece.head, part.piece.end)
    for index, token in enumerate(tokens):
        if token.word in listed("leaning") and not request.value_at(token.start):
            beside = {other.word for other in tokens[max(0, index - 1) : index + 2]}
            if token.word not in listed("empty_subject") or beside.isdisjoint(words("copula")):
                return True
    return False


def _is_plain(whole: Pipeline, parts: list[Part], index: int) -> bool:
    part, is_last = parts[index], index == len(parts) - 1
    ordered = part.verb_start is not None
    if not ordered and is_statement(whole.request, part.piece):
        return False
    if not part.given and not _is_plain_without_values(parts, index):
        return False
    if not is_last and any(_runs_on(part, parts[index + 1], slot, origin) for slot, _, origin in part.given):
        return False
    if not part.tool.writes:
        # In "cancel order 7 and order 8", the second is no read.
        follows_a_write = index > 0 and parts[index - 1].tool.writes
        return part.piece.demands or not follows_a_write
    # "Refund 50 on orders 7 and 8" may be 50 in all.
    if not ordered or (
        part.repeats and any(slot.kind == "number" and slot.sort != "identifier" for slot, _, _ in part.given)
    ):
        return False
    # What opens the request may govern all its verbs: "how do I check the stock and cancel order 7".
    first = parts[0]
    same_sentence = not any(other.piece.new_sentence for other in parts[1 : index + 1])
    if same_sentence and not _opens_with_its_verb(first):
        return False
    return all(
        finding.code not in _NO_ORDER for finding in intent_findings(whole.binding(part.tool.id).reading)
    )


def _is_plain_without_values(parts: list[Part], index: int) -> bool:
    """Almost any words are near some tool, and a second sentence may only say the first again."""
    part = parts[index]
    reading = part.pipeline.binding(part.tool.id).reading
    if part.decision.stage != "retrieval":
        return True
    request = part.pipeline.match.request
    if part.decision.confidence < _LIKELY or request.values:
        return False
    opening = request.tokens[0].word
    # In "the internet and phone bill", the phone is no verb of the tool that it would go to.
    asks = opening in listed("asking") | words("asking") or part.piece.head > part.piece.start
    demands = part.piece.demands and (asks or part.verb_start is not None)
    if not unknown_words(reading, 0, len(request.text.lower)):
        return index == 0 or demands or opening in words("determiner") or not grammar_of(opening).has_articles
    return demands and bool(parts[max(index, 1)].piece.connectives)


def _opens_with_its_verb(part: Part) -> bool:
    reading = part.pipeline.binding(part.tool.id).reading
    for verb in reading.own_verbs:
        if verb.commands:
            start = part.pipeline.match.request.clause_at(verb.start).start
            cues = reading.cues_in(start, verb.start, "courtesy")
            before = part.pipeline.match.request.tokens_in(start, verb.start)
            rest = [one for one in before if not any(cue.start <= one.start < cue.end for cue in cues)]
            said = [one.word for one in rest if one.word.isalnum()]
            return set(said) <= words("leading") or said[0] in words("commanding")
    return False


def _runs_on(part: Part, following: Part, slot: Slot, origin: Origin) -> bool:
    """Unquoted prose at the end of a part may go on in the next: "note that I came and paid order 7"."""
    if slot.kind != "text" or not (slot.sort in ("prose", "title") and part.tool.writes):
        return False
    request = part.pipeline.match.request
    quoted = any(span.kind == "quoted" and str(span.value) in origin.words for span in request.values)
    if quoted or part.decision.text[origin.end :].strip():
        return False
    # No order goes on from a name such as Onboarding or Q3 Renewal, as one may from "Call Bob".
    said = [one.word for one in request.tokens if request.text.source(one.start, one.end)[1] > origin.start]
    is_short = slot.sort == "title" and 0 < len(said) <= _LONGEST_NAME and not action_kinds(stem(said[0]))
    signs = (origin.words[:1].isupper(), "sequencing" in following.piece.connectives)
    return not ((is_short or len(said) == 1) and (any(signs) if slot.sort == "title" else all(signs)))


def _may_share(parts: list[Part], giver: int, taker: int) -> bool:
    """Whether a value of one part may be meant for another: "for user 7, list orders and list refunds"."""
    one, other = parts[giver], parts[taker]
    between = parts[min(giver, taker) + 1 : max(giver, taker) + 1]
    same_sentence = not any(part.piece.new_sentence for part in between)
    filled = [slot for slot, _, _ in other.given]
    for slot, _, origin in one.given:
        if not any(_is_alike(slot, open_one) for open_one in other.slots if open_one not in filled):
            continue
        if slot.kind in TEMPORAL and any(given.kind in TEMPORAL for given in filled):
            continue
        if giver > taker:
            # Only an optional value at the very end can reach back, and not across "then" or "also".
            trails = (
                giver == len(parts) - 1
                and not slot.parameter.required
                and one.piece.connectives <= {"joining"}
            )
            if same_sentence and trails and (slot.kind != "id" or not filled):
                return True
        else:
            # A Chinese time holds until another is named.
            lasts = slot.kind in TEMPORAL and one.pipeline.request.text.language == "zh"
            leads = origin.start < (one.verb_start or 0)
            if leads or lasts or other.verb_start is None or (slot.kind == "id" and not filled):
                return True
    return False


def _is_alike(slot: Slot, other: Slot) -> bool:
    if slot.kind in TEMPORAL:
        return other.kind in TEMPORAL
    return slot.name == other.name and slot.parameter.enum == other.parameter.enum

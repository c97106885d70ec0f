"""A bound request, split into what it demands and what it only tells."""

from bisect import bisect_left, bisect_right
from functools import cached_property
from itertools import dropwhile, pairwise
from typing import NamedTuple

from reach_router.language.grammar import grammar_of
from reach_router.language.lexicon import is_light, words
from reach_router.language.request import Cue
from reach_router.language.spans import mask
from reach_router.language.text import END, START
from reach_router.language.words import stem
from reach_router.matching.arguments.guards.verbs import Action, Verb
from reach_router.matching.arguments.tool_view import ToolView

NEAR = 30  # characters


class GuardHit(NamedTuple):
    """A doubt, and the words that raise it."""

    code: str
    start: int
    end: int
    trigger: str = ""  # the cue; one that the tool's own examples use too may be ordinary for it
    parameter: str | None = None
    options: tuple[object, ...] = ()


class Segment(NamedTuple):
    """A clause or a part of one, which demands something or is only talk."""

    start: int
    end: int
    talk: bool  # a greeting, a reason or background


class Reading:
    """The verbs, cues and segments of a request that are left once its values are bound."""

    def __init__(self, view: ToolView, action: Action, bound: int, arguments: int = 0) -> None:
        self.view = view
        self.request = view.request
        self.action = action
        self.bound = bound  # the mask of the words that became arguments
        self.arguments = arguments  # how many
        self.strict = action.changes_things
        self.verbs = action.verbs_in(view.request, bound)
        self.own_verbs = [verb for verb in self.verbs if verb.own]
        self.cues = [cue for cue in view.cues if not self.is_bound(cue.start, cue.end)]
        self._roles = frozenset().union(*[cue.value for cue in self.cues])

    def is_bound(self, start: int, end: int) -> bool:
        return bool(self.bound and self.bound & mask(start, end))

    def phrase(self, cue: Cue | Verb) -> str:
        return self.view.text.lower[cue.start : cue.end]

    def cues_in(self, start: int, end: int, *roles: str) -> list[Cue]:
        if roles and self._roles.isdisjoint(roles):
            return []
        first = bisect_left(self.cues, start, key=START)
        inside = self.cues[first : bisect_right(self.cues, end, key=END)]
        return [cue for cue in inside if not roles or not cue.value.isdisjoint(roles)]

    def verbs_in(self, start: int, end: int) -> list[Verb]:
        first = bisect_left(self.verbs, start, key=START)
        return self.verbs[first : bisect_left(self.verbs, end, key=START)]

    def weighty_words(self, start: int, end: int) -> list[str]:
        """The words of a span that are no value, no courtesy and not light."""
        skipped = sum(mask(cue.start, cue.end) for cue in self.cues_in(start, end, "courtesy")) | self.bound
        return [
            token.word
            for token in self.request.tokens_in(start, end)
            if start <= token.start and token.end <= end
            if not skipped & mask(token.start, token.end) and not is_light(token.word)
            if not self.request.value_at(token.start)
        ]

    def segment_at(self, position: int) -> Segment:
        return self.segments[max(0, bisect_right(self.segments, position, key=START) - 1)]

    @cached_property
    def segments(self) -> list[Segment]:
        segments = []
        for clause in self.request.clauses:
            cuts, reason_from = [clause.start], clause.end
            for cue in self.cues_in(clause.start, clause.end, "conjunction", "reason"):
                if "reason" in cue.value and self._opens_reason(cue):
                    reason_from = min(reason_from, cue.start)
                    cuts.append(cue.start)
                elif "conjunction" in cue.value and self._opens_clause(cue, clause.end):
                    cuts.append(cue.start)
            for start, end in pairwise([*cuts, clause.end]):
                if start < end:
                    segments.append(Segment(start, end, self._is_talk(start, end, start >= reason_from)))
        return segments or [Segment(0, len(self.view.text.lower), talk=False)]

    def _next_word(self, position: int) -> str:
        return next(self.request.words_in(position, position + 20), "")

    def _opens_reason(self, cue: Cue) -> bool:
        return self.phrase(cue) not in words("linking") | {"since"} or self._next_word(cue.end) in words(
            "subject"
        )

    def _opens_clause(self, cue: Cue, clause_end: int) -> bool:
        """The "and" of "A and B" may join two things or two clauses."""
        verbs = self.verbs_in(cue.end, min(clause_end, cue.end + 20))
        if self.phrase(cue) not in words("list_separator") or any(verb.commands for verb in verbs):
            return True
        return self._next_word(cue.end) in words("subject") - words("determiner")

    def _is_talk(self, start: int, end: int, is_reason: bool) -> bool:
        verbs = self.verbs_in(start, end)
        live = [verb for verb in verbs if verb.own and not verb.past and not verb.noun]
        if any(verb.commands or not is_reason for verb in live):
            return False
        spoken = (word for word in self.request.words_in(start, end) if word[0].isalnum())
        found = list(dropwhile(words("leading").__contains__, spoken))
        if is_reason or not found:
            return True
        opening = start + len(found[0]) + 12
        if any(verb.commands and verb.start <= opening and self._leads(verb, start) for verb in verbs):
            return False
        if not self.strict and (found[0] in words("asking") or self.cues_in(start, end, "inquiry")):
            return False
        tells = _tells(found)
        if self.strict and self._adds_to_order(start, end, tells):
            return False
        if self.is_bound(start, end) or self.request.values_in(start, end):
            # Background may hold an argument, if the order stands elsewhere.
            order_elsewhere = any(not start <= verb.start < end for verb in self.own_verbs)
            return tells and order_elsewhere and not self._wishes(found, start, end)
        limits = any(map(self._names_flag, found)) or self.cues_in(
            start, end, "restriction", "negation_after"
        )
        if (limits and not tells) or found[0] in words("narrowing"):
            return False
        return self.strict or tells or bool(self.own_verbs or self.bound)

    def _adds_to_order(self, start: int, end: int, tells: bool) -> bool:
        """A later clause that opens with "also", or is Chinese with a verb or a number and no statement."""
        if not self.is_bound(0, start) or not self.weighty_words(start, end):
            return False
        chains = grammar_of(self.view.text.lower[start:end]).chains_verbs
        if any(cue.start <= start + 1 for cue in self.cues_in(start, end, "addition")):
            return not tells or chains
        counts = any(span.kind == "number" and start <= span.start < end for span in self.request.spans)
        return chains and not tells and (counts or bool(self.verbs_in(start, end)))

    def _wishes(self, found: list[str], start: int, end: int) -> bool:
        wanting = words("wanting") - {"have", "be"}
        return not wanting.isdisjoint(found[1:3]) and not self.cues_in(start, end, "negation")

    def _names_flag(self, word: str) -> bool:
        links = self.view.profile.links.get(stem(word), {})
        return not is_light(word) and any(
            slot.kind == "boolean" and how & {"name", "concept"} for slot, how in links.items()
        )

    def _leads(self, verb: Verb, start: int) -> bool:
        return not self.weighty_words(start, verb.start) or not grammar_of(verb.key).verb_leads


def _tells(found: list[str]) -> bool:
    """Whether words have the form of a statement."""
    has_verb = any(word in words("stating") or word.endswith(("ed", "n't")) for word in found[1:])
    return has_verb or found[0] in words("subject") or found[0].endswith("'s")

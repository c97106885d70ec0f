"""A request as one tool sees it: what stands around each span that could be a value."""

from bisect import bisect_left, bisect_right
from functools import cached_property
from itertools import pairwise
from typing import Any, NamedTuple

from reach_router.language.grammar import grammar_of
from reach_router.language.lexicon import is_function, is_light, section, words
from reach_router.language.phrases import Hit
from reach_router.language.request import Cue, Request
from reach_router.language.spans import Span
from reach_router.language.text import END, START
from reach_router.language.words import stem
from reach_router.matching.arguments.profile import Links, Profile
from reach_router.matching.arguments.slots import Slot
from reach_router.matching.arguments.terms import Term, is_part_of_longer

_REACH = 40  # characters on either side of a value in which its context lies
_MOST_WORDS_BETWEEN = 2
_CORRECTION_GAP = 12  # characters, enough for the "oops" of "oops, I meant"
_POLES = ("from", "to", "min", "max")


class Surroundings(NamedTuple):
    """The words around a span that hint at its slot."""

    before: list[tuple[int, Links]]  # mentions of slots, each with the number of words between
    after: list[tuple[int, Links]]
    poles: list[str]  # such as "from0": a cue, and the number of words between
    negation: Cue | None


class ToolView:
    """A request with one tool's terms, cues and mentions of slots found in it."""

    def __init__(self, request: Request, profile: Profile) -> None:
        self.request = request
        self.profile = profile
        self.text = request.text
        self._surroundings: dict[tuple[int, int], Surroundings] = {}

    @cached_property
    def terms(self) -> list[Hit[list[Term]]]:
        return [hit for hit in self.profile.terms.find(self.text.lower) if self._is_free(hit.start, hit.end)]

    def misleads(self, slot: Slot, value: Any, start: int, end: int) -> bool:
        """Whether some words only look like a value: another currency, or a part of a longer term."""
        if any(span.kind == "currency" and span.overlaps(start, end) for span in self.request.spans):
            return slot.sort == "currency"
        hits = (
            hit for hit in self.profile.terms.find(self.text.lower) if hit.start < end and start < hit.end
        )
        own = (hit for hit in hits if any(term.slot is slot and term.value == value for term in hit.value))
        return any(is_part_of_longer(self.request, hit) for hit in own)

    def terms_in(self, start: int, end: int) -> list[Hit[list[Term]]]:
        first = bisect_right(self.terms, start, key=END)
        return self.terms[first : bisect_left(self.terms, end, key=START)]

    @cached_property
    def cues(self) -> list[Cue]:
        """A declared phrase means what its table says: the 未 of 未付款 negates nothing."""
        if not self.terms:
            return self.request.cues
        declared = bytearray(len(self.text.lower))
        for hit in self.terms:
            declared[hit.start : hit.end] = b"\1" * (hit.end - hit.start)
        return [cue for cue in self.request.cues if 0 in declared[cue.start : cue.end]]

    @cached_property
    def _roles(self) -> frozenset[str]:
        return frozenset().union(*[cue.value for cue in self.cues])

    def cues_in(self, start: int, end: int) -> list[Cue]:
        first = bisect_left(self.cues, start, key=START)
        return self.cues[first : bisect_right(self.cues, end, key=END)]

    @cached_property
    def mentions(self) -> list[Hit[Links]]:
        links = self.profile.links
        found = [
            Hit(token.start, token.end, links[word])
            for token, word in zip(self.request.tokens, self.request.stems, strict=True)
            if word in links and grammar_of(word).spaced
        ]
        if not grammar_of(self.text.lower).spaced:
            found = sorted(
                [*found, *self.profile.chinese_links.find(self.text.lower)], key=lambda hit: hit.start
            )
        return found

    def around(self, start: int, end: int) -> Surroundings:
        if (start, end) not in self._surroundings:
            self._surroundings[start, end] = self._survey(start, end)
        return self._surroundings[start, end]

    def gap(self, start: int, end: int) -> int:
        """How many words that matter stand in a span."""
        linking = words("linking")
        return sum(word not in linking and word not in "\"'“”" for word in self.request.words_in(start, end))

    def negation_before(self, start: int, reach: int) -> Cue | None:
        """A negation with at most `reach` words between that neither name a slot nor are function words."""
        if "negation" not in self._roles:
            return None
        left, _ = self._bounds(start, start)
        for cue in reversed(self.cues_in(left, start)):
            if cue.value & {"conjunction", "reason"}:
                break
            if "negation" in cue.value:
                linked = [
                    self.profile.links.get(stem(word), {}) for word in self.request.words_in(cue.end, start)
                ]
                # In "without history, order 5" the negation has found its object already.
                spent = any(
                    slot.kind == "boolean" and "name" in how
                    for links in linked
                    for slot, how in links.items()
                )
                between = [
                    word
                    for word, links in zip(self.request.words_in(cue.end, start), linked, strict=True)
                    if not links and not (is_light(word) if reach else is_function(word))
                ]
                spent = (spent and reach <= 1) or bool(self.terms_in(cue.end, start))
                return cue if len(between) <= reach and not spent else None
        return None

    def negation_after(self, end: int) -> Cue | None:
        if "negation_after" not in self._roles:
            return None
        cues = self.cues_in(end, self._bounds(end, end)[1])
        cue = next((cue for cue in cues if "negation_after" in cue.value), None)
        if cue is None or self.gap(end, cue.start) > 1:
            return None
        # 不要 after a value negates it only if nothing else follows for it to negate.
        rest = self.request.words_in(cue.end, min(self.request.clause_at(cue.start).end, cue.end + _REACH))
        return cue if "negation" not in cue.value or all(map(is_light, rest)) else None

    def _is_free(self, start: int, end: int) -> bool:
        terms = self.profile.terms.by_phrase.get(self.text.lower[start:end], [])
        if is_part_of_longer(self.request, Hit(start, end, terms)):
            return False
        for span in self.request.values_in(start, end):
            whole = start <= span.start and span.end <= end
            is_unit = (
                span.kind == "number" and span.figure and (end <= span.figure[0] or start >= span.figure[1])
            )
            is_quoted = span.kind == "quoted" and span.figure == (start, end)
            if not (whole or is_unit or is_quoted or (end == span.end and _ends_in_daypart(span))):
                return False
        return True

    def _bounds(self, start: int, end: int) -> tuple[int, int]:
        """Context ends at the clause's edge and at the next value. A colon introduces what follows it."""
        request = self.request
        clause = request.clause_at(start)
        if clause.start and self.text.lower[clause.start - 1] == ":":
            clause = request.clause_at(clause.start - 1)
        left = max(clause.start, start - _REACH)
        right = min(request.clause_at(max(start, end - 1)).end, end + _REACH)
        left = max([left, *(span.end for span in request.values_in(left, start) if span.end <= start)])
        right = min([right, *(span.start for span in request.values_in(end, right) if span.start >= end)])
        return left, max(right, end)

    def _survey(self, start: int, end: int) -> Surroundings:
        left, right = self._bounds(start, end)
        first = bisect_left(self.mentions, left, key=START)
        nearby = self.mentions[first : bisect_right(self.mentions, right, key=END)]
        before = [(self.gap(hit.end, start), hit.value) for hit in nearby if hit.end <= start]
        after = [(self.gap(end, hit.start), hit.value) for hit in nearby if hit.start >= end]
        return Surroundings(
            before=[mention for mention in before if mention[0] <= _MOST_WORDS_BETWEEN + 1],
            after=[mention for mention in after if mention[0] <= _MOST_WORDS_BETWEEN],
            poles=self._poles(start, end, left, right),
            negation=self.negation_before(start, 0) or self.negation_after(end),
        )

    def _poles(self, start: int, end: int, left: int, right: int) -> list[str]:
        poles = []
        for cue in reversed(self.cues_in(left, start)):
            if named := [pole for pole in (*_POLES, "between") if pole in cue.value]:
                if (gap := self.gap(cue.end, start)) <= _MOST_WORDS_BETWEEN + 1:
                    poles += [f"{pole}{min(gap, 2)}" for pole in named]
                break
        for cue in self.cues_in(end, right)[:2]:
            gap = self.gap(end, cue.start)
            if gap <= 1:
                # In "max 5 min 2", the second cue is not the 5's.
                opens_next = cue.value & set(_POLES) and self.request.values_in(cue.end, cue.end + 2)
                poles += [
                    f"{pole}_after" for pole in _POLES if f"{pole}_after" in cue.value and not opens_next
                ]
                poles += [f"precedes_to{gap}"] if "to" in cue.value else []
        return [*poles, self._range_ends[start]] if start in self._range_ends else poles

    @cached_property
    def _range_ends(self) -> dict[int, str]:
        """By where they start, the numbers of "50-100" and "between 50 and 100"."""
        request = self.request
        numbers = [
            span
            for span in request.spans
            if span.kind == "number"
            and ((outer := request.value_at(span.start)) is None or outer.kind != "when")
        ]
        ends: dict[int, str] = {}
        for low, high in pairwise(numbers):
            link = self.text.lower[low.end : high.start].strip()
            opened = any("between" in cue.value for cue in self.cues_in(low.start - _REACH // 2, low.start))
            if link in section("cues")["range_link"] or (opened and link in words("list_separator")):
                ends |= {low.start: "range_low", high.start: "range_high"}
        return ends

    def corrected_by(self, start: int, end: int) -> int | None:
        """Where the value ends that corrects the one in these words, if one does."""
        if "correction" not in self._roles:
            return None
        slip = self.request.value_at(start)
        if slip:
            later = self.request.values_in(end, end + _REACH)
            alike = [(one.start, one.end) for one in later if one.kind == slip.kind and one.start >= end]
        else:
            alike = [hit[:2] for hit in self.terms_in(end, end + _REACH) if self.terms_in(start, end)]
        for first, last in alike[:1]:
            cue = self.correction_before(first)
            if cue and end <= cue.start <= end + _CORRECTION_GAP:
                return last
        return None

    def correction_before(self, start: int) -> Cue | None:
        """The "sorry" in "417, sorry, 471", if this span is the first value after it."""
        if "correction" not in self._roles:
            return None
        left = max(0, start - _REACH)
        for cue in reversed(self.cues_in(left, start)):
            if "correction" not in cue.value:
                continue
            opens = all(
                map(is_function, self.request.words_in(self.request.clause_at(cue.start).start, cue.start))
            )
            closes = self.request.clause_at(cue.start).end <= cue.end
            unmistakable = "withdrawal" in cue.value or cue.end - cue.start > 5
            if ("negation" in cue.value and not closes) or not (opens or closes or unmistakable):
                continue
            between = [word for word in self.request.words_in(cue.end, start) if not is_light(word)]
            return cue if len(between) <= 3 and not self.request.values_in(cue.end, start) else None
        return None


def _ends_in_daypart(span: Span) -> bool:
    readings = span.value.readings if span.kind == "when" else ()
    return any(
        period.first_time and period.last_time and period.last_time.hour - period.first_time.hour >= 3
        for period in readings
    )

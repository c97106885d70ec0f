"""A request, read as far as it can be without knowing the tool."""

import re
from bisect import bisect_left, bisect_right
from collections.abc import Iterator
from datetime import UTC, datetime
from functools import cached_property
from typing import NamedTuple, Self

from reach_router.language.abridging import Extent, abridge
from reach_router.language.clock import Clock
from reach_router.language.dates import find_dates
from reach_router.language.lexicon import cue_phrases, is_light, words
from reach_router.language.literals import find_literals, find_tuples, hides_values
from reach_router.language.phrases import Hit, leftmost_longest
from reach_router.language.quantities import find_currencies, find_quantities
from reach_router.language.spans import Span
from reach_router.language.text import END, START, Text, Token, is_han
from reach_router.language.words import stem

Cue = Hit[frozenset[str]]

_BREAK = re.compile(r"[,;!?\n，。()—]+|\.+(?![a-z0-9])|\.\.+|:(?![0-9/])| -+ ")
_SENTENCE_ENDS = frozenset(".!?。;\n")
# The segmenter glues these single characters to their verb (调到, 不通知), so they count inside a word.
_ATTACHING = frozenset({"from", "to", "from_after", "to_after", "range_link", "past"})
_PREFIXING = frozenset({"negation", "prohibition"})
_NO_CUE = frozenset({"plain"})


class Clause(NamedTuple):
    """The words up to a comma or a stop."""

    start: int
    end: int
    closing: str  # the marks that end it

    @property
    def ends_sentence(self) -> bool:
        return not self.closing or not _SENTENCE_ENDS.isdisjoint(self.closing)


class Request:
    """A text with its tokens, values, cues and clauses, each found when first needed."""

    def __init__(self, text: Text, clock: Clock) -> None:
        self.text = text
        self.clock = clock
        self.unread: Extent | None = None  # of an abridged request: the middle that was left out

    @classmethod
    def undated(cls, written: str) -> Self:
        """For a catalogue's own texts, where it matters where dates stand but not which they are."""
        return cls(Text(written), Clock(datetime(2000, 1, 1, tzinfo=UTC)))

    def abridged(self) -> "Request":
        """Itself, unless it is too long to be read whole."""
        if (abridgement := abridge(self.text, self.literals)) is None:
            return self
        shorter = Request(abridgement.text, self.clock)
        start, end = abridgement.unread or (0, 0)
        shorter.unread = abridgement.unread
        shorter.literals = [span for span in self.literals if not span.overlaps(start, end)]
        return shorter

    @cached_property
    def tokens(self) -> list[Token]:
        return self.text.tokens

    @cached_property
    def stems(self) -> list[str]:
        return [stem(token.word) for token in self.tokens]

    @cached_property
    def literals(self) -> list[Span]:
        return find_literals(self.text)

    @cached_property
    def spans(self) -> list[Span]:
        """In order. They may overlap, as "10-20" is a code or two numbers; binding chooses."""
        text, literals = self.text, self.literals
        whens = [Span("when", when.start, when.end, when) for when in find_dates(text, self.clock)]
        numbers = find_quantities(text)
        if not literals and "(" not in text.lower:
            found = [*whens, *numbers, *find_currencies(text, numbers)]
        else:
            held = {at: literal for literal in reversed(literals) for at in range(literal.start, literal.end)}
            whens = [span for span in whens if self._may_stand(span, held)]
            numbers = [span for span in numbers if self._may_stand(span, held)]
            numbers = _outside_codes(numbers, [span for span in literals if not hides_values(span)], text)
            currencies = [
                span for span in find_currencies(text, numbers) if span.start not in held or not span.weak
            ]
            tuples = [span for span in find_tuples(text) if span.start not in held]
            found = [*literals, *tuples, *whens, *numbers, *currencies]
        return sorted(found, key=lambda span: (span.start, -span.end))

    def _may_stand(self, span: Span, held: dict[int, Span]) -> bool:
        """A date or number may hold a whole literal (3pm Europe/Berlin), and never a part of one."""
        for literal in filter(None, (held.get(span.start), held.get(span.end - 1))):
            covers = span.start <= literal.start and literal.end <= span.end
            if literal.kind == "quoted":
                if literal.figure != (span.start, span.end):
                    return False
            elif hides_values(literal):
                is_all = (span.start, span.end) == (literal.start, literal.end)
                if not covers or (is_all and literal.form not in ("timestamp", "version")):
                    return False
            elif not covers and span.kind == "when":
                return False
        return True

    @cached_property
    def values(self) -> list[Span]:
        """The spans that surely state something, without those inside another."""
        firm = [Hit(span.start, span.end, span) for span in self.spans if not span.weak]
        ranked = sorted(firm, key=lambda hit: hit.value.kind == "code")  # 5kg is a number before it is an id
        return [hit.value for hit in leftmost_longest(ranked)]

    def value_at(self, position: int) -> Span | None:
        return self._values_by_position.get(position)

    @cached_property
    def _values_by_position(self) -> dict[int, Span]:
        return {position: span for span in self.values for position in range(span.start, span.end)}

    def values_in(self, start: int, end: int) -> list[Span]:
        first = bisect_right(self.values, start, key=END)
        return self.values[first : bisect_left(self.values, end, key=START)]

    @cached_property
    def cues(self) -> list[Cue]:
        """Cue phrases outside values: a quoted title may say anything."""
        hits = list(filter(self._outside_values, self.cue_hits)) if self.values else self.cue_hits
        kept = map(self._by_segmentation, leftmost_longest(hits))
        return [cue for cue in kept if not cue.value <= _NO_CUE]

    @cached_property
    def cue_hits(self) -> list[Cue]:
        """Every cue phrase, wherever it stands. They may overlap."""
        return cue_phrases().find_all(self.text.lower)

    def is_plain(self, start: int, end: int) -> bool:
        """Whether a span surely holds no cue and no end of a clause. This needs no parsing of values."""
        cued = any(start <= hit.start < end for hit in self.cue_hits)
        return not cued and not _BREAK.search(self.text.lower, max(0, start - 2), end)

    def cues_near(self, position: int) -> list[Cue]:
        """The last few cues that start before a position."""
        last = bisect_left(self.cues, position, key=START)
        return self.cues[max(0, last - 3) : last]

    @cached_property
    def clauses(self) -> list[Clause]:
        clauses, start = [], 0
        for match in _BREAK.finditer(self.text.lower):
            if self.value_at(match.start()) is None and not self._ends_abbreviation(match):
                clauses.append(Clause(start, match.start(), match[0]))
                start = match.end()
        return [*clauses, Clause(start, len(self.text.lower), "")]

    def clause_at(self, position: int) -> Clause:
        return self.clauses[bisect_right(self.clauses, position, key=START) - 1]

    def tokens_in(self, start: int, end: int) -> list[Token]:
        if start >= end:
            return []
        tokens = self.tokens
        return tokens[bisect_right(tokens, start, key=END) : bisect_left(tokens, end, key=START)]

    def words_in(self, start: int, end: int) -> Iterator[str]:
        """The words of a span, cut where its ends fall inside a token."""
        for word, first, last in self.tokens_in(start, end):
            yield word if start <= first and last <= end else word[max(start - first, 0) : end - first]

    def _outside_values(self, hit: Cue) -> bool:
        inside = self.values_in(hit.start, hit.end)
        # "10-20" is a code until binding says otherwise, and its dash may yet link a range.
        return all(
            span.form == "id" and "range_link" in hit.value and hit.end - hit.start == 1 for span in inside
        )

    def _by_segmentation(self, cue: Cue) -> Cue:
        if cue.end - cue.start > 1 or not is_han(self.text.lower[cue.start]):
            return cue
        token = self.tokens_in(cue.start, cue.end)[0]
        if len(token.word) == 1:
            return cue
        leads = token.start == cue.start or is_light(self.text.lower[token.start : cue.start])
        return cue._replace(value=cue.value & (_ATTACHING | _PREFIXING if leads else _ATTACHING))

    def _ends_abbreviation(self, match: re.Match[str]) -> bool:
        before = self.tokens_in(max(0, match.start() - 1), match.start())
        return match[0] == "." and bool(before) and before[0].word in words("abbreviation")


def _outside_codes(numbers: list[Span], codes: list[Span], text: Text) -> list[Span]:
    """The 101 of MUG-101 is no number, while 10-20, 5kg and 3-day hold some."""
    if not (numbers and codes):
        return numbers
    numeric = bytearray(len(text.lower))
    for number in numbers:
        numeric[number.start : number.end] = b"\1" * (number.end - number.start)
    hidden = bytearray(len(text.lower))
    for code in codes:
        rest = "".join(text.lower[at] for at in range(code.start, code.end) if not numeric[at])
        counts_something = numeric[code.start] and re.fullmatch(r"(?:[-/][a-z]{3,})+", rest)
        if rest not in ("", "-", "/") and not counts_something:
            hidden[code.start : code.end] = b"\1" * (code.end - code.start)
    return [number for number in numbers if 1 not in hidden[number.start : number.end]]

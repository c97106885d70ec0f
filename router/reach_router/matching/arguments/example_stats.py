"""What a tool's examples show: its ordinary words, and the words and shapes of each value."""

import re
from collections import defaultdict
from collections.abc import Iterator
from functools import cached_property
from typing import Any

from reach_router.catalog.schema import value_at
from reach_router.catalog.tool import Example
from reach_router.language.grammar import grammar_of
from reach_router.language.lexicon import is_function, words
from reach_router.language.request import Request
from reach_router.language.spans import mask
from reach_router.language.text import Text, fold
from reach_router.language.words import stem
from reach_router.matching.arguments.slots import TEMPORAL, Slot
from reach_router.matching.arguments.terms import Terms

# Each costs a parse. The tagger learns from all of them.
_MOST_STUDIED = 60

Studied = tuple[Request, int]  # an example, and the mask of its values


class ExampleStats:
    """Counts from one tool's examples, which can be cached as JSON."""

    def __init__(self) -> None:
        self.before: dict[str, set[Slot]] = defaultdict(set)
        self.after: dict[str, set[Slot]] = defaultdict(set)
        self.values: dict[Slot, list[str]] = defaultdict(list)
        self.ignored_kinds: set[str] = set()  # of values that examples hold and bind to nothing
        self.stems: set[str] = set()  # outside values
        self.spellings: set[str] = set()

    @cached_property
    def shapes(self) -> dict[Slot, set[str]]:
        return {slot: set(map(shape_of, values)) for slot, values in self.values.items()}

    def study(self, examples: tuple[Example, ...], slots: list[Slot], terms: Terms) -> list[Studied]:
        step = max(1, len(examples) // _MOST_STUDIED)
        return [self._study(example, slots, terms) for example in examples[::step][:_MOST_STUDIED]]

    def to_json(self) -> list[Any]:
        neighbours = [
            {word: [slot.index for slot in slots] for word, slots in side.items()}
            for side in (self.before, self.after)
        ]
        values = [(slot.index, seen) for slot, seen in self.values.items()]
        return [*neighbours, values, *map(list, (self.ignored_kinds, self.stems, self.spellings))]

    def restore(self, written: list[Any], slots: list[Slot]) -> None:
        before, after, values, *sets = written
        for side, indices in ((self.before, before), (self.after, after)):
            side |= {word: {slots[index] for index in found} for word, found in indices.items()}
        self.values |= {slots[index]: seen for index, seen in values}
        self.ignored_kinds, self.stems, self.spellings = map(set, sets)

    def _study(self, example: Example, slots: list[Slot], terms: Terms) -> Studied:
        request = Request.undated(example.text)
        covered = 0
        for slot in slots:
            labelled = value_at(example.arguments or {}, slot.parameter)
            for value in labelled if isinstance(labelled, list) else [labelled]:
                if value is not None and (place := next(_places(request, slot, value, terms), None)):
                    covered |= mask(*place)
                    self._note(request, slot, *place)
        if example.arguments is not None or not slots:
            self.ignored_kinds |= {
                span.kind for span in request.values if not covered & mask(span.start, span.end)
            }
        for token, word in zip(request.tokens, request.stems, strict=True):
            if mask(token.start, token.end) & ~covered:
                self.stems.add(word)
        self.spellings.update(english_words(request.text))
        return request, covered

    def _note(self, request: Request, slot: Slot, start: int, end: int) -> None:
        self.values[slot].append(request.text.plain[start:end])
        clause = request.clause_at(start)
        sides = (
            (self.before, request.tokens_in(clause.start, start)[::-1]),
            (self.after, request.tokens_in(end, request.clause_at(end - 1).end)),
        )
        for learned, tokens in sides:
            token = next((token for token in tokens if token.word not in words("linking")), None)
            if token and not is_function(token.word) and not request.value_at(token.start):
                word = request.text.lower[
                    max(token.start, end) if token.end > end else token.start : token.end
                ]
                learned[stem(word)].add(slot)


def english_words(text: Text) -> Iterator[str]:
    return (token.word for token in text.tokens if grammar_of(token.word).spaced and token.word.isalpha())


def shape_of(value: str) -> str:
    """u_204 → a_9"""
    return re.sub(r"[0-9]+", "9", re.sub(r"[A-Z]+", "A", re.sub(r"[a-z]+", "a", value)))


def _places(request: Request, slot: Slot, value: Any, terms: Terms) -> Iterator[tuple[int, int]]:
    lower = request.text.lower
    for hit in terms.find(lower):
        if any(term.slot is slot and term.value == value for term in hit.value):
            yield hit.start, hit.end
    if slot.kind == "number":
        for span in request.spans:
            if (
                span.kind == "number"
                and span.value is not None
                and str(value) in (f"{span.value}", f"{span.value}.0")
            ):
                yield span.start, span.end
    folded = fold(value) if isinstance(value, str) else ""
    if folded and (match := re.search(rf"(?<![a-z0-9]){re.escape(folded)}(?![a-z0-9])", lower)):
        yield match.span()
    if slot.kind in TEMPORAL:
        yield from ((span.start, span.end) for span in request.spans if span.kind == "when")

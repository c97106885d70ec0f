"""Finding the words of a request behind each argument of a call that someone else worked out."""

import json
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

from reach_router.catalog.schema import value_at
from reach_router.language.lexicon import section
from reach_router.language.phrases import Phrases
from reach_router.language.text import START, fold
from reach_router.language.words import stem
from reach_router.matching.arguments.offers.offer import Offer
from reach_router.matching.arguments.slots import Slot
from reach_router.matching.arguments.span_reader import SpanReader

# The members of such an enum are names, and no paraphrase stands for one: Paris is not `berlin`.
_NAMING = frozenset({"place", "person", "organization", "currency", "name", "identifier", "language"})


class Grounding(NamedTuple):
    """The offers that account for a call's values, and the values that no words account for."""

    offers: list[Offer]  # in the order of the text; no two share a word
    assembled: dict[Slot, Any]  # structures, whose parts are among the offers
    unplaced: dict[Slot, Any]  # values that no words state; of a list, those items


def ground(span_reader: SpanReader, arguments: dict[str, Any], preferred: Sequence[Offer] = ()) -> Grounding:
    """`arguments` are normalized and valid. Where a value stands twice, `preferred` offers say which."""
    claims = {
        slot: value
        for slot in span_reader.view.profile.slots
        if (value := value_at(arguments, slot.parameter)) is not None
    }
    finder = _Finder(span_reader, claims, preferred)
    assembled: dict[Slot, Any] = {}
    unplaced: dict[Slot, Any] = {}
    # Long values choose first, since a short one may also occur inside them.
    for slot, value in sorted(claims.items(), key=lambda claim: -len(str(claim[1]))):
        if slot.kind == "structure":
            (assembled if finder.place_structure(slot, value) else unplaced)[slot] = value
        elif slot.parameter.many:
            if lacking := [item for item in value if not finder.place(slot, item)]:
                unplaced[slot] = lacking
        elif not finder.place(slot, value):
            unplaced[slot] = value
    return Grounding(sorted(finder.offers, key=START), assembled, unplaced)


def same_value(one: Any, other: Any) -> bool:
    if isinstance(one, str) and isinstance(other, str):
        return fold(one) == fold(other)
    return isinstance(one, bool) == isinstance(other, bool) and bool(one == other)


def is_default(slot: Slot, value: Any) -> bool:
    """The executor adds defaults anyway, so a request need not state one."""
    schema = slot.parameter.array or slot.parameter.schema
    return not slot.parameter.required and "default" in schema and same_value(schema["default"], value)


def lists_names(slot: Slot) -> bool:
    naming = map(stem, section("llm")["naming"])
    return slot.kind == "enum" and (slot.sort in _NAMING or not set(slot.name_stems).isdisjoint(naming))


class _Finder:
    def __init__(self, span_reader: SpanReader, claims: dict[Slot, Any], preferred: Sequence[Offer]) -> None:
        self.offers: list[Offer] = []
        self._span_reader = span_reader
        self._request = span_reader.view.request
        self._claims = claims
        self._preferred = preferred

    def place(self, slot: Slot, value: Any) -> bool:
        if not slot.parameter.many and any(slot in offer.values for offer in self.offers):
            return True  # by the other end of its range
        ranges_first = sorted(self._span_reader.parsed, key=lambda offer: -len(offer.values))
        written = (self._span_reader.written(slot, *place) for place in self._places(value))
        fitting = [
            offer
            for offer in (*self._preferred, *ranges_first, *filter(None, written))
            if self._states(offer, slot, value) and self._is_free(offer)
        ]
        # Half a range is completed only if no reading gives just what was claimed.
        fitting.sort(key=lambda offer: not offer.values.keys() <= self._claims.keys())
        self.offers += fitting[:1]
        return bool(fitting)

    def place_structure(self, slot: Slot, value: Any) -> bool:
        """Whole as JSON, or else part by part. Its offers claim the slot, and hold no value."""
        spans = self._request.spans
        whole = [(span.start, span.end) for span in spans if span.kind == "json" and span.value == value]
        declared = json.dumps(slot.parameter.root, ensure_ascii=False)
        before = len(self.offers)
        for places in [whole] if whole else map(self._places_of_part, _parts(value, declared)):
            free = filter(self._is_free, (Offer({slot: None}, *place, "json") for place in places))
            if (offer := next(free, None)) is None:
                del self.offers[before:]
                return False
            self.offers.append(offer)
        return True

    def _states(self, offer: Offer, slot: Slot, value: Any) -> bool:
        others = (other for other in offer.values if other is not slot and other in self._claims)
        return same_value(offer.values.get(slot), value) and all(
            same_value(offer.values[other], self._claims[other]) for other in others
        )

    def _is_free(self, offer: Offer) -> bool:
        return not any(offer.occupies & held.occupies for held in self.offers)

    def _places(self, value: Any) -> Iterator[tuple[int, int]]:
        if not isinstance(value, str) or not (folded := fold(value)):
            return
        for span in self._request.values:
            if span.digits == value or (span.kind == "quoted" and fold(span.value) == folded):
                yield span.start, span.end
        for hit in Phrases({folded: None}).find_all(self._request.text.lower.replace("\n", " ")):
            yield hit.start, hit.end

    def _places_of_part(self, part: Any) -> list[tuple[int, int]]:
        if isinstance(part, str):
            return [place for place in self._places(part) if not self._span_reader.cuts_a_value(*place)]
        numbers = (span for span in self._request.spans if span.kind == "number" and span.value is not None)
        return [(span.start, span.end) for span in numbers if part in (span.value, float(span.value))]


def _parts(value: Any, schema: str) -> Iterator[Any]:
    """The scalars of a structure, and those of its keys that the schema does not name."""
    if isinstance(value, dict):
        yield from (key for key in value if json.dumps(key, ensure_ascii=False) not in schema)
    if isinstance(value, dict | list):
        for item in value.values() if isinstance(value, dict) else value:
            yield from _parts(item, schema)
    elif value is not None:
        yield value

"""Finding the words of a request behind each argument of a call that someone else worked out."""

import json
import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from functools import partial
from itertools import permutations
from typing import Any, NamedTuple

from reach_router.catalog.schema import value_at
from reach_router.language.lexicon import is_light, section
from reach_router.language.phrases import Phrases
from reach_router.language.request import Request
from reach_router.language.spans import Span
from reach_router.language.text import HAN, START, fold
from reach_router.language.words import stem
from reach_router.matching.arguments.guards.hedges import unknown_words
from reach_router.matching.arguments.guards.reading import Reading
from reach_router.matching.arguments.normalizer import normalize_value
from reach_router.matching.arguments.offers.offer import Offer
from reach_router.matching.arguments.offers.written import written_offer
from reach_router.matching.arguments.slots import CHOICES, TEMPORAL, Slot
from reach_router.matching.arguments.span_reader import SpanReader

# The members of such an enum are names, and no paraphrase stands for one: Paris is not `berlin`.
_NAMING = frozenset({"place", "person", "organization", "currency", "name", "identifier", "language"})
_LONGEST_NAME = 4  # words, of a place or a language
_PAIR = re.compile(r"(?<![^/\s])(?=(([\w.-]+)/([\w.-]+))(?:/|$))")
_FIGURES = re.compile(r"[0-9][0-9:T-]+")
_DIGITS = re.compile(r"[0-9]+(?:\.[0-9]+)?")
_WORD = re.compile(rf"[{HAN}]|[^\W_{HAN}]+")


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
    for slot, value in sorted(
        claims.items(), key=lambda claim: (not claim[0].wants_zone, -len(str(claim[1])))
    ):
        if slot.kind == "structure":
            (assembled if finder.place_structure(slot, value) else unplaced)[slot] = value
        elif slot.parameter.many and finder.place_json(slot, value):
            assembled[slot] = value
        elif slot.parameter.many:
            if lacking := [item for item in value if not finder.place(slot, item)]:
                unplaced[slot] = lacking
        elif not finder.place(slot, value):
            unplaced[slot] = value
    return Grounding(sorted(finder.offers, key=START), assembled, unplaced)


def read_words(span_reader: SpanReader, slot: Slot, start: int, end: int) -> Offer | None:
    """Some words as a slot's value: as they stand, as JSON, or as the zone or code that they name."""
    view = span_reader.view
    if slot.kind in TEMPORAL and any(other.wants_zone for other in view.profile.slots):
        # Of "3pm Tokyo time", the zone has a parameter of its own.
        words = view.text.words(start, end).strip()
        value = normalize_value(view.profile, slot, words, view.request.clock)
        is_read = any(span.kind == "when" for span in view.request.values_in(start, end))
        is_read &= not slot.parameter.many and (value != words or bool(_FIGURES.fullmatch(words)))
        return Offer({slot: value}, start, end, "date") if is_read and slot.parameter.accepts(value) else None
    span = span_reader.span_at(start, end)
    if not takes_a_name(slot) and not (span and span.kind == "json"):
        return span_reader.written(slot, start, end)
    inside = view.request.values_in(start, end)
    if any(span.kind != "when" and (span.start < start or end < span.end) for span in inside):
        return None
    offer = written_offer(view, slot, start, end)
    return None if offer.doubt else offer


def pairs_in(request: Request) -> Iterator[tuple[int, int, tuple[str, str]]]:
    """Each acme/api, alone or in a link: where it stands, and its halves."""
    for span in request.values:
        found = _PAIR.finditer(request.text.plain[span.start : span.end])
        for pair in found if span.form == "pair" or span.kind == "url" else ():
            yield span.start + pair.start(1), span.start + pair.end(1), (pair[2], pair[3])


def takes_a_name(slot: Slot) -> bool:
    return slot.wants_zone or slot.wants_code is not None


def named_offers(span_reader: SpanReader, slot: Slot) -> Iterator[Offer]:
    """Each zone, country or language that the request names for such a slot, the longest first."""
    words = (
        [word.span() for word in _WORD.finditer(span_reader.view.text.lower)] if takes_a_name(slot) else []
    )
    for size in range(_LONGEST_NAME, 0, -1):
        for first, last in zip(words, words[size - 1 :], strict=False):
            if offer := read_words(span_reader, slot, first[0], last[1]):
                yield offer


def words_behind(reading: Reading, slot: Slot, value: Any) -> list[tuple[int, int]]:
    """The unbound words from which a value that the request does not state may have been worked out.

    900 may come from "15 minutes", and a query from the table that it names. An id comes from nowhere.
    """
    request = reading.request
    if slot.kind in (*CHOICES, *TEMPORAL, "number") or takes_a_name(slot):
        if slot.kind == "number" or slot.kind in TEMPORAL:
            kinds = ("number", "json") if slot.kind == "number" else ("when", "number")
            places = [(span.start, span.end) for span in request.spans if span.kind in kinds]
            figures = _DIGITS.finditer(request.text.lower)  # as in v14 or 1280x720
            places += (found.span() for found in figures if float(found[0]) == value)
        elif lists_names(slot):
            places = []
        else:
            is_choice = slot.kind in CHOICES  # which a tool's own words may make
            spare = (reading.weighty_words if is_choice else partial(unknown_words, reading))(
                0, len(request.text.lower)
            )
            places = [(token.start, token.end) for token in request.tokens if token.word in spare]
    else:
        own = set(_WORD.findall(fold(" ".join(map(str, _parts(value, ""))))))
        said = _WORD.finditer(request.text.lower)
        places = [word.span() for word in said if word[0] in own and not is_light(word[0])]
        places += ((span.start, span.end) for span in request.values if slot.kind == "structure")
    return [place for place in places if not reading.is_bound(*place)]


def has_other_figures(request: Request, structure: Any) -> bool:
    """Whether it holds a number that stands nowhere in the request."""
    stated = {float(found) for found in _DIGITS.findall(request.text.lower)}
    stated |= {
        float(span.value) for span in request.spans if span.kind == "number" and span.value is not None
    }
    return any(type(part) in (int, float) and abs(part) not in stated for part in _parts(structure, ""))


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
        places = [*self._places(value), *self._beside_a_zone()]
        written = [read_words(self._span_reader, slot, *place) for place in places]
        written += named_offers(self._span_reader, slot)
        fitting = [
            offer
            for offer in (*self._preferred, *ranges_first, *filter(None, written), *self._pairs())
            if self._states(offer, slot, value) and self._is_free(offer)
        ]
        # Half a range is completed only if no reading gives just what was claimed.
        fitting.sort(key=lambda offer: not offer.values.keys() <= self._claims.keys())
        self.offers += fitting[:1]
        return bool(fitting) or self._place_json_text(slot, value)

    def place_json(self, slot: Slot, value: Any) -> bool:
        """Its offer claims the slot, and holds no value."""
        return self._take(Offer({slot: None}, span.start, span.end, "json") for span in self._json(value))

    def _place_json_text(self, slot: Slot, value: Any) -> bool:
        """JSON for a parameter that takes it as a string."""
        with suppress(TypeError, ValueError, RecursionError):
            spans = self._json(json.loads(value))
            return self._take(Offer({slot: value}, span.start, span.end, "json") for span in spans)
        return False

    def _json(self, value: Any) -> list[Span]:
        return [span for span in self._request.spans if span.kind == "json" and span.value == value]

    def _take(self, offers: Iterator[Offer]) -> bool:
        offer = next(filter(self._is_free, offers), None)
        self.offers += [offer] if offer else []
        return offer is not None

    def _beside_a_zone(self) -> Iterator[tuple[int, int]]:
        """What is left of a moment whose zone has been placed."""
        for zone in (offer for offer in self.offers if offer.slot.wants_zone):
            for span in self._request.values_in(zone.start, zone.end):
                for start, end in ((span.start, zone.start), (zone.end, span.end)):
                    if tokens := self._request.tokens_in(start, end):
                        yield max(start, tokens[0].start), min(end, tokens[-1].end)

    def _pairs(self) -> Iterator[Offer]:
        """For any two parameters that are claimed to hold the halves."""
        for start, end, halves in pairs_in(self._request):
            claimants = [slot for slot, value in self._claims.items() if value in halves]
            for slots in permutations(claimants, 2):
                yield Offer(dict(zip(slots, halves, strict=True)), start, end, "joined")

    def place_structure(self, slot: Slot, value: Any) -> bool:
        """Whole as JSON, or else part by part. Its offers claim the slot, and hold no value."""
        if self.place_json(slot, value):
            return True
        declared = json.dumps(slot.parameter.root, ensure_ascii=False)
        before = len(self.offers)
        for places in map(self._places_of_part, _parts(value, declared)):
            if not self._take(Offer({slot: None}, *place, "json") for place in places):
                del self.offers[before:]
                return False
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

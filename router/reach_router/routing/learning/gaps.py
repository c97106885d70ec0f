"""Reading the value in a template's gap, and refusing a gap that holds more than a value."""

from collections.abc import Iterator
from typing import NamedTuple

from reach_router.language.lexicon import is_function, is_light, section, words
from reach_router.matching.arguments.grounding import pairs_in, read_words, takes_a_name
from reach_router.matching.arguments.guards.hedges import PROSE
from reach_router.matching.arguments.offers.offer import Offer
from reach_router.matching.arguments.rule_slots import says_more
from reach_router.matching.arguments.slots import TEMPORAL, Slot
from reach_router.matching.arguments.stated_call import ToolRequest
from reach_router.routing.learning.template import Template
from reach_router.routing.learning.units import MARKS

_WIDER_BY = 3  # how many more words a name may have than the one that was taught
_DEMANDING = frozenset(
    {"negation", "prohibition", "condition", "alternative", "conjunction", "retraction", "restriction"}
)


class Room(NamedTuple):
    """The words of a gap, and the bounds of what was passed over on either side of them."""

    left: int
    start: int
    end: int
    right: int


class GapReader:
    """Reads the gaps of one template in one request."""

    def __init__(self, template: Template, tool_request: ToolRequest, *, wary: bool) -> None:
        """Unless `wary`, the caller has another way to tell where a name ends."""
        self._template = template
        self._tool_request = tool_request
        self._request = tool_request.request
        self._wary = wary
        filled = {name for gap in template.gaps for name in gap.parameters}
        self._open = [slot for slot in tool_request.profile.slots if slot.name not in filled]
        self._gives_a_zone = any(
            slot.wants_zone and slot.name in filled for slot in tool_request.profile.slots
        )

    def read(self, number: int, room: Room) -> list[Offer] | None:
        slots = [self._tool_request.profile.by_name[name] for name in self._template.gaps[number].parameters]
        if offer := self._one(number, slots, room):
            return [offer]
        if not slots[0].parameter.many:
            return None
        items = [self._one(number, slots, part) for part in self._items(room)]
        return list(filter(None, items)) if all(items) else None

    def _items(self, room: Room) -> Iterator[Room]:
        separators = words("list_separator") - set(section("cues")["alternative"])
        left, start, end = room.left, room.start, room.start
        for token in self._request.tokens_in(room.start, room.end):
            if token.word in separators and not self._request.value_at(token.start):
                if start < end:
                    yield Room(left, start, end, end)
                left = start = end = token.end
            else:
                start = max(token.start, room.start) if start == end else start
                end = min(token.end, room.end)
        yield Room(left, start, end, room.right)

    def _one(self, number: int, slots: list[Slot], room: Room) -> Offer | None:
        span_reader, form = self._tool_request.span_reader, self._template.gaps[number].form
        if takes_a_name(slots[0]):  # only a known name is read, so it needs no further check
            return read_words(span_reader, slots[0], room.start, room.end)
        for start, end in self._parsed_spans(slots[0], room):
            offer = span_reader.read(slots, start, end)
            if offer and (offer.doubt is None or form == "figure"):
                return offer
            if offer := self._composite(slots, start, end):
                return offer
        if slots[0].kind in TEMPORAL and len(slots) == 1 and self._gives_a_zone:
            return read_words(span_reader, slots[0], room.start, room.end)
        if form != "words" or room.start == room.end or not self._has_clean_edges(number, room):
            return None
        start, end = self._free_span(number, room)
        offer = span_reader.written(slots[0], start, end)
        return offer if offer and self._is_one_value(number, offer) else None

    def _composite(self, slots: list[Slot], start: int, end: int) -> Offer | None:
        """JSON for a list or a string, or acme/api for two parameters that are not both required."""
        span_reader = self._tool_request.span_reader
        if len(slots) == 1:
            span = span_reader.span_at(start, end)
            return read_words(span_reader, slots[0], start, end) if span and span.kind == "json" else None
        found = (halves for *place, halves in pairs_in(self._request) if place == [start, end])
        values = dict(zip(slots, next(found, ()), strict=False))
        is_valid = values and all(slot.parameter.accepts(half) for slot, half in values.items())
        return Offer(dict(values), start, end, "joined") if is_valid else None

    def _parsed_spans(self, slot: Slot, room: Room) -> list[tuple[int, int]]:
        """A value may reach into what was passed over, as "the past week" does."""
        spans = [span for span in self._request.values if span.kind != "when" or slot.kind != "id"]
        found = [(span.start, span.end) for span in spans] + [span.figure for span in spans if span.figure]
        found += (
            (offer.start, offer.end)
            for offer in self._tool_request.span_reader.parsed
            if slot in offer.values
        )
        return [
            (start, end)
            for start, end in dict.fromkeys(found)
            if room.left <= start <= room.start and room.end <= end <= room.right
        ]

    def _has_clean_edges(self, number: int, room: Room) -> bool:
        """A word passed over beside free text may have been part of it: "say be careful"."""
        before, after = self._template.around(number)
        harmless = words("article") | set(section("templates", "words")["closing"])
        opens = self._template.pattern[0] == number
        leading = () if opens else self._request.tokens_in(room.left, room.start)
        trailing = self._request.tokens_in(room.end, min(room.right, self._request.clause_at(room.end).end))
        return all(
            not token.word[0].isalnum() or token.word in harmless or token.word in taught
            for tokens, taught in ((leading, before), (trailing, after))
            for token in tokens
            if room.left <= token.start and token.end <= room.right
            if token.end <= room.start or room.end <= token.start
        )

    def _free_span(self, number: int, room: Room) -> tuple[int, int]:
        """With its article, unless the wording has one there, and with the whole of its Chinese words."""
        own = self._request.tokens_in(room.start, room.end)
        start = own[0].start if own[0].start >= room.left else room.start
        end = own[-1].end if own[-1].end <= room.right else room.end
        taught = self._template.around(number)[0].split()[-1:]
        for token in self._request.tokens_in(room.left, start)[-1:]:
            if token.word in words("article") and not set(taught) & words("article"):
                start = token.start
        return start, end

    def _is_one_value(self, number: int, offer: Offer) -> bool:
        slot, request, start, end = offer.slot, self._request, offer.start, offer.end
        if says_more(slot, [offer.values[slot]], request, start, end):
            return False
        if slot.sort in PROSE and not self._has_rivals():
            return not self._states_another_value(offer)
        inside = list(request.words_in(start, end))
        if any(cue.value & _DEMANDING for cue in request.cues if start <= cue.start < end):
            return False
        if not self._wary:
            return True
        if not MARKS.isdisjoint(inside) or all(map(is_light, inside)) or request.values_in(start, end):
            return False
        links = any(is_function(word) and word not in words("article") for word in inside)
        if (links and self._has_rivals()) or self._states_another_value(offer):
            return False
        return len(inside) <= self._template.gaps[number].width + _WIDER_BY

    def _has_rivals(self) -> bool:
        """Whether the tool has other free text, which the request may be giving in the same words."""
        return any(slot.kind == "text" for slot in self._open)

    def _states_another_value(self, offer: Offer) -> bool:
        """ "Printer on fire, high priority" is more than a title."""
        inside = (other for other in self._tool_request.span_reader.parsed if other.occupies & offer.occupies)
        takes_an_id = any(slot.kind == "id" for slot in self._open)
        return any(other.slot in self._open for other in inside) or (
            takes_an_id and bool(self._request.values_in(offer.start, offer.end))
        )

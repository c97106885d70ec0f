"""What one span of a request says for a given slot, with no model and no guess."""

from collections.abc import Iterator, Sequence
from functools import cached_property

from reach_router.language.spans import Span, mask
from reach_router.matching.arguments.normalizer import normalize_value
from reach_router.matching.arguments.offers.offer import Offer
from reach_router.matching.arguments.offers.pairs import pair_offers
from reach_router.matching.arguments.offers.typed import typed_offers
from reach_router.matching.arguments.slots import TEMPORAL, Slot
from reach_router.matching.arguments.tool_view import ToolView


class SpanReader:
    """Reads a span that a template or an LLM chose as the value of a slot."""

    def __init__(self, view: ToolView) -> None:
        self.view = view

    @cached_property
    def parsed(self) -> list[Offer]:
        """Every reading of a declared phrase, currency, number, date or pair of names."""
        view = self.view
        # Where someone else names the values, a zone is placed apart from its time.
        typed = (
            offer
            for offer in typed_offers(view)
            if offer.source != "date" or not any(slot.wants_zone for slot in offer.values)
        )
        found = [*typed, *pair_offers(view)]
        offers = [
            offer for offer in found if offer.slot not in view.profile.list_of and offer.source != "unit"
        ]
        return [*offers, *self._lone_days(offers)]

    def read(self, slots: Sequence[Slot], start: int, end: int) -> Offer | None:
        """Several slots are filled at once by a range. `None` if the span holds anything but a value."""
        wanted = sum(slot.bit for slot in slots)
        for offer in self.parsed:
            if offer.slot_bits != wanted or None in offer.values.values():
                continue
            if (offer.start, offer.end) == (start, end):
                if offer.doubt is None:
                    return offer
            elif offer.source == "number" and offer.occupies == mask(start, end):
                return offer  # a figure, whose unit is accounted for by the caller
        return self.written(slots[0], start, end) if len(slots) == 1 else None

    def written(self, slot: Slot, start: int, end: int) -> Offer | None:
        """A string as it stands, or JSON."""
        span = self.span_at(start, end)
        if span and span.kind == "json":
            return Offer({slot: span.value}, start, end, "json") if slot.kind == "structure" else None
        if slot.kind not in ("text", "id") or self.cuts_a_value(start, end):
            return None
        text = self.view.text
        words = span.value if span and span.kind == "quoted" else text.words(start, end)
        if slot.kind == "id" and span and span.digits:
            words = span.digits
        many = slot.parameter.many
        value = normalize_value(self.view.profile, slot, [words] if many else words, self.view.request.clock)
        item = value[0] if many else value
        return Offer({slot: item}, start, end, "text") if slot.parameter.accepts(item) else None

    def span_at(self, start: int, end: int) -> Span | None:
        span = self.view.request.value_at(start)
        return span if span and (span.start, span.end) == (start, end) else None

    def cuts_a_value(self, start: int, end: int) -> bool:
        """The 7 of "past 7 days" and the MUG of MUG-101 are no values of their own."""
        return any(
            (span.start < start or end < span.end) and span.figure != (start, end)
            for span in self.view.request.values_in(start, end)
        )

    def _lone_days(self, offers: list[Offer]) -> Iterator[Offer]:
        """One day for one end of a range, which the binder takes only after a cue."""
        view = self.view
        offered = {(offer.start, offer.slot_bits) for offer in offers}
        for offer in offers:
            if len(offer.values) == 2 and offer.slot.kind in TEMPORAL and offer.doubt is None:
                days = {str(value)[:10] for value in offer.values.values()}
                for slot, value in offer.values.items() if len(days) == 1 else ():
                    if view.profile.partner(slot) and (offer.start, slot.bit) not in offered:
                        yield Offer({slot: value}, offer.start, offer.end, "date")

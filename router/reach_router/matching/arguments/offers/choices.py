"""Values by their declared words: enum members, synonyms, currencies and units."""

import re
from collections.abc import Iterator

from reach_router.language.units import units_by_word
from reach_router.matching.arguments.offers.offer import Offer
from reach_router.matching.arguments.slots import Slot, truth_values
from reach_router.matching.arguments.tool_view import ToolView


def declared_offers(view: ToolView) -> Iterator[Offer]:
    for start, end, terms in view.terms:
        for slot, value, source in terms:
            offer = Offer({slot: value}, start, end, source)
            truth = truth_values(slot.parameter)
            if truth and (negation := view.negation_before(start, reach=1)):
                offer.values[slot] = truth[value != truth[True]]
                offer.start = negation.start
            yield offer


def currency_offers(view: ToolView) -> Iterator[Offer]:
    for span in view.request.spans:
        # A project's own table decides what "$" means.
        if span.kind != "currency" or any(
            hit.value[0].source == "synonym" for hit in view.terms_in(span.start, span.end)
        ):
            continue
        for slot in view.profile.slots:
            listed = [value for value in slot.parameter.enum if str(value).upper() == span.value]
            if listed or (
                slot.sort == "currency" and _takes_a_code(slot) and slot.parameter.accepts(span.value)
            ):
                yield Offer({slot: listed[0] if listed else span.value}, span.start, span.end, "currency")


def unit_offers(view: ToolView) -> Iterator[Offer]:
    """The unit of a number, for a tool that takes it apart: as the enum spells it, or else as written."""
    slots = [slot for slot in view.profile.slots if slot.kind == "enum" or slot.sort == "unit"]
    for span in view.request.spans if slots else ():
        if span.kind != "number" or not span.figure or not span.units or span.units[0].currency:
            continue
        written = view.text.words(span.figure[1], span.end).lstrip(" -")
        start = span.end - len(written)
        for slot in slots if written and not view.terms_in(start, span.end) else ():
            listed = [
                value
                for value in slot.parameter.enum
                if set(units_by_word().get(str(value).lower(), ())) & set(span.units)
            ]
            if listed or (slot.kind == "text" and slot.parameter.accepts(written)):
                yield Offer({slot: listed[0] if listed else written}, start, span.end, "unit")


def _takes_a_code(slot: Slot) -> bool:
    """Otherwise the request's own wording stays."""
    shows_code = any(word.isupper() and len(word) == 3 for word in re.findall(r"[A-Za-z]+", slot.description))
    return bool(slot.parameter.pattern) or shows_code or "code" in (*slot.name_stems, *slot.description_stems)

"""The zone that a time is stated in, as in "3pm Tokyo time"."""

from collections.abc import Iterator
from dataclasses import replace
from datetime import UTC, datetime, time, tzinfo
from zoneinfo import ZoneInfo

from reach_router.language.spans import Span
from reach_router.language.zones import zone_named
from reach_router.matching.arguments.offers.offer import Doubt, Offer
from reach_router.matching.arguments.tool_view import ToolView


def with_its_zone(view: ToolView, span: Span, offer: Offer) -> Iterator[Offer]:
    """The offer, and again with each parameter that takes the zone. HH:MM alone would lose it."""
    period = span.value.readings[0] if span.value.readings else None
    if period is None or period.zone is None or offer.doubt:
        yield offer
        return
    name = _name_of(period.zone, view, span)
    for slot in view.profile.slots:
        if name and slot.wants_zone and slot.parameter.accepts(name):
            yield replace(offer, values=offer.values | {slot: name})
    now = view.request.clock.now
    noon = datetime.combine(period.first or now.date(), time(12))
    is_elsewhere = noon.replace(tzinfo=period.zone) != noon.replace(tzinfo=now.tzinfo)
    if is_elsewhere and any(slot.kind == "time" and slot.layout for slot in offer.values):
        offer.doubt = Doubt("unbound_value")
    yield offer


def _name_of(zone: tzinfo, view: ToolView, span: Span) -> str | None:
    """EST is read as an offset, and has its IANA name only in the table."""
    if isinstance(zone, ZoneInfo) or zone is UTC:
        return str(zone)
    return next(filter(None, map(zone_named, view.request.words_in(span.start, span.end))), None)

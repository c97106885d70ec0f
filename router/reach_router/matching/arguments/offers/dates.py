"""Days, times and ranges, in the form that each slot takes."""

from collections.abc import Iterator
from dataclasses import replace
from datetime import date, datetime, time, timedelta
from typing import Any

from reach_router.language.clock import Clock
from reach_router.language.dates import Period, When
from reach_router.language.lexicon import section, words
from reach_router.language.spans import Span, mask
from reach_router.matching.arguments.offers.offer import Doubt, Offer
from reach_router.matching.arguments.offers.zones import with_its_zone
from reach_router.matching.arguments.slots import (
    HIGH_POLES,
    ISO_UTC,
    LOW_POLES,
    TEMPORAL,
    UNIX_MILLISECONDS,
    UNIX_SECONDS,
    Slot,
)
from reach_router.matching.arguments.tool_view import ToolView

_END_OF_DAY = time(23, 59, 59)

Values = dict[Slot, Any]


def date_offers(view: ToolView) -> Iterator[Offer]:
    slots = [slot for slot in view.profile.fields if slot.kind in TEMPORAL]
    spans = [span for span in view.request.spans if span.kind == "when"]
    for span, occupies in _with_joined(spans, slots):
        for group in _groups(view, slots):
            if offer := _offer(view, span, group, alone=len(spans) == 1):
                offer.occupies = occupies & ~mask(offer.end, span.end)
                yield from with_its_zone(view, span, offer)
    for span in spans:
        yield from _calendar_numbers(view, span)


def render(slot: Slot, day: date | None, moment: time | None, period: Period, clock: Clock) -> Any:
    """A day and time as the slot writes them, or `None` if a part that it needs is absent."""
    if slot.kind == "date":
        return None if day is None else day.strftime(slot.layout) if slot.layout else day.isoformat()
    if moment is None or (slot.kind == "date-time" and day is None):
        return None
    stamp = datetime.combine(day or clock.now.date(), moment, period.zone or clock.now.tzinfo)
    if slot.layout in (UNIX_SECONDS, UNIX_MILLISECONDS):
        count = int(stamp.timestamp()) * (1000 if slot.layout == UNIX_MILLISECONDS else 1)
        return count if slot.parameter.accepts(count) else str(count)
    if slot.layout == ISO_UTC:
        return stamp.isoformat().replace("+00:00", "Z")
    if slot.layout:
        return moment.strftime(slot.layout)
    return stamp.isoformat() if slot.kind == "date-time" else stamp.isoformat().partition("T")[2]


def read_period(period: Period, slot: Slot, clock: Clock, *, paired: bool) -> tuple[Any, str | None]:
    """The end of a period that a slot takes, and the code of a doubt if that is not all of it."""
    high = slot.pole in HIGH_POLES
    day, moment = (period.last, period.last_time) if high else (period.first, period.first_time)
    one_day = period.first == period.last
    if slot.kind == "date-time" and moment is None and (paired or high or slot.pole in LOW_POLES) and day:
        moment = _END_OF_DAY if high else time.min
    if slot.kind == "date-time" and period.first is period.last is None:
        day = clock.now.date()
    value = render(slot, day, moment, period, clock)
    if value is None:
        return None, "incomplete_date"
    single = one_day if slot.kind == "date" else period.first_time == period.last_time and one_day
    whole_month = slot.layout == "%Y-%m" and period.last and day and period.last.replace(day=1) == day
    open_ended = (
        period.first is None if high else slot.pole in LOW_POLES and period.last in (None, clock.now.date())
    )
    if not (paired or single or whole_month or open_ended or (high and (one_day or slot.kind == "date"))):
        return None, "incomplete_date"
    return value, None


def _with_joined(spans: list[Span], slots: list[Slot]) -> Iterator[tuple[Span, int]]:
    """A day and a time of day that stand apart still make one moment."""
    yield from ((span, mask(span.start, span.end)) for span in spans)
    if len(spans) != 2 or not any(slot.kind in ("date-time", "time") for slot in slots):
        return
    if not all(span.value.readings for span in spans):
        return
    for day, hour in (spans, spans[::-1]):
        clock_time = hour.value.readings[0]
        corrects = day.value.readings[0].first_time is not None  # "tomorrow at 2pm, sorry, 3pm"
        if clock_time.first is clock_time.last is None and day.value.readings[0].first is not None:
            parts = [
                replace(of_time, first=of_day.first, last=of_day.last)
                for of_day in day.value.readings
                for of_time in hour.value.readings[: 1 if day.value.doubt else None]
            ]
            when = When(day.start, day.end, tuple(parts), day.value.doubt or hour.value.doubt)
            both = mask(hour.start, hour.end) | (0 if corrects else mask(day.start, day.end))
            yield replace(hour if corrects else day, value=when), both


def _groups(view: ToolView, slots: list[Slot]) -> Iterator[tuple[Slot, ...]]:
    yield from ((slot,) for slot in slots)
    ranges = [pair for pair in view.profile.pairs if pair[0].kind in TEMPORAL]
    yield from ranges
    days = [(slot,) for slot in slots if slot.kind == "date"] + [
        pair for pair in ranges if pair[0].kind == "date"
    ]
    hours = [(slot,) for slot in slots if slot.kind == "time"] + [
        pair for pair in ranges if pair[0].kind == "time"
    ]
    yield from (day + hour for day in days for hour in hours)


def _offer(view: ToolView, span: Span, group: tuple[Slot, ...], alone: bool) -> Offer | None:
    when: When = span.value
    if not when.readings or _may_be_a_rate(view, span):
        flaw = Doubt("invalid_value" if when.doubt == "invalid" else "incomplete_date")
        unreadable = Offer({group[0]: None}, span.start, span.end, "date", flaw)
        return unreadable if len(group) == 1 else None
    readings = _narrow(view, when, group[0])
    period = readings[0]
    timed = period.first_time is not None or period.last_time is not None
    dated = period.first is not None or period.last is not None
    if any((slot.kind == "time" and not timed) or (slot.kind == "date" and not dated) for slot in group):
        return None
    assumes_today = not dated and group[0].kind == "date-time"
    if assumes_today and not alone:
        return None
    partner = view.profile.partner(group[0])
    no_start = period.first is None and period.first_time is None
    open_end = no_start or (period.last is None and period.last_time is None)
    if open_end and (partner in group or (group[0].pole in HIGH_POLES) != no_start):
        return None
    is_point = timed and period.first_time == period.last_time
    if not open_end and not _fits_ends(view, span, period, group, alone):
        return None
    options = [_values(view, reading, group) for reading in readings]
    values, code = options[0]
    drops_time = timed and all(slot.kind == "date" for slot in group)
    # The "morning" of "tomorrow morning" may be a value of an enum.
    daypart = view.terms_in(span.start, span.end)[-1:] if drops_time and not is_point else []
    if code is None and drops_time and not daypart and len(_distinct(options)) == 1:
        code = "unbound_time"
    now, writes = view.request.clock.now, view.profile.tool.writes
    drops_day = dated and all(slot.kind == "time" for slot in group)
    # A time of day alone can only mean its next occurrence.
    if code is None and drops_day and writes and period.first not in (now.date(), now.date() + timedelta(1)):
        code = "incomplete_date"
    if assumes_today and writes and (period.first_time or time.max) < now.time():
        values, code = dict.fromkeys(values), "incomplete_date"  # that hour is over: is tomorrow meant?
    doubt = Doubt(code) if code else None
    if code is None and len(labels := _distinct(options)) > 1:
        doubt = Doubt("ambiguous_date", labels)
        values = dict.fromkeys(values)
    if partner in group and group[0].kind == "date-time" and not doubt and _is_now(period, now):
        # A search up to this moment needs no end.
        values = {
            slot: value for slot, value in values.items() if slot is group[0] or slot.parameter.required
        }
    end = len(view.text.lower[: daypart[0].start].rstrip()) if daypart else span.end
    end = end if end > span.start else span.end
    return Offer(values, span.start, end, "date", doubt)


def _is_now(period: Period, now: datetime) -> bool:
    if period.last is None or period.last_time is None:
        return False
    return abs(datetime.combine(period.last, period.last_time, period.zone or now.tzinfo) - now) < timedelta(
        minutes=1
    )


def _may_be_a_rate(view: ToolView, span: Span) -> bool:
    """In "1,200 a month from Monday", the month is unlikely to be part of the date."""
    before = view.request.value_at(max(0, span.start - 2))
    written = list(view.request.words_in(span.start, span.end))
    counts_on = written[0] in words("article") and not set(written).isdisjoint(section("cues")["from"])
    return counts_on and before is not None and before.kind == "number"


def _fits_ends(view: ToolView, span: Span, period: Period, group: tuple[Slot, ...], alone: bool) -> bool:
    """Whether a closed period may fill the ends of ranges that the group holds."""
    poles = view.around(span.start, span.end).poles
    one_day = period.first is not None and period.first == period.last
    is_point = period.first_time is not None and period.first_time == period.last_time
    for slot in group:
        if (partner := view.profile.partner(slot)) is None:
            continue
        if partner in group:
            # A write that starts or ends on a day, or happens at a time, does not do both then.
            one_end = is_point if slot.kind != "date" else one_day and not {"from0", "to0"}.isdisjoint(poles)
            if one_end and view.profile.tool.writes:
                return False
        elif slot.kind == "time" and len(group) > 1:
            if not is_point or (slot.pole in HIGH_POLES and alone and "to0" not in poles):
                return False
        # One day given to a start/end pair fills both, and so does a range.
        elif not (poles or is_point or (one_day and not alone) or _is_named(view, span, slot, partner)):
            return False
    return True


def _values(view: ToolView, period: Period, group: tuple[Slot, ...]) -> tuple[Values, str | None]:
    values, code = {}, None
    for slot in group:
        paired = view.profile.partner(slot) is not None
        values[slot], doubt = read_period(period, slot, view.request.clock, paired=paired)
        code = code or doubt
    return values, code


def _distinct(options: list[tuple[Values, str | None]]) -> tuple[str, ...]:
    labels = (" to ".join(dict.fromkeys(map(str, values.values()))) for values, _ in options)
    return tuple(dict.fromkeys(labels))


def _is_named(view: ToolView, span: Span, slot: Slot, partner: Slot) -> bool:
    around = view.around(span.start, span.end)
    return any(
        "name" in links.get(slot, ()) and "name" not in links.get(partner, ())
        for _, links in (*around.before, *around.after)
    )


def _narrow(view: ToolView, when: When, slot: Slot) -> tuple[Period, ...]:
    """The readings that remain. A read takes the likeliest where a write must ask."""
    if when.doubt == "direction":
        # The tense may be that of a reason ("I was promoted"), so it alone does not overrule the parameter,
        # and a write heeds it only in the date's own clause.
        clause = view.request.clause_at(when.start)
        cues = view.cues_in(clause.start, clause.end) if view.profile.tool.writes else view.cues
        tenses = {tense for cue in cues for tense in cue.value & {"past", "future"}}
        ways = {view.profile.direction[slot], tenses.pop() if len(tenses) == 1 else None} - {None}
        way = ways.pop() if len(ways) == 1 else None
        if way is not None:
            return (when.readings[way == "future"],)
        if not view.profile.tool.writes:
            return (nearest(when.readings, view.request.clock),)
    if when.doubt == "meridiem" and not view.profile.tool.writes:
        return when.readings[:1]
    return when.readings


def nearest(readings: tuple[Period, ...], clock: Clock) -> Period:
    today = clock.now.date()

    def distance(period: Period) -> int:
        ends = [day for day in (period.first, period.last) if day is not None]
        return 0 if ends[0] <= today <= ends[-1] else min(abs((day - today).days) for day in ends)

    return min(readings, key=distance)


def _calendar_numbers(view: ToolView, span: Span) -> Iterator[Offer]:
    """Some tools take a year and a month as two numbers."""
    parts = {slot.sort: slot for slot in view.profile.slots if slot.kind == "number" and not slot.unit}
    if "year" not in parts or not span.value.readings:
        return
    period = _narrow(view, span.value, parts["year"])[0]
    first, last = period.first, period.last
    if first is None or last is None or first.year != last.year or first.day != 1 or last.day < 28:
        return
    if first.month == last.month and "month" in parts:
        values = {parts["year"]: first.year, parts["month"]: first.month}
    elif (first.month, last.month) == (1, 12):
        values = {parts["year"]: first.year}
    else:
        return
    if all(slot.parameter.accepts(value) for slot, value in values.items()):
        yield Offer(dict(values), span.start, span.end, "date")

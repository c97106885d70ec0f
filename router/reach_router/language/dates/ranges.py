"""Actions for ranges, closed and open."""

from dataclasses import replace
from datetime import date, datetime, time, timedelta

from reach_router.language.dates.meanings import Context, Dates, Times, action, ends, fixed, require
from reach_router.language.dates.named import YEARS_AHEAD
from reach_router.language.dates.period import Period
from reach_router.language.dates.relative import away, away_from, day_from_now
from reach_router.language.dates.times import at_time, on_day, settle, time_of, time_range
from reach_router.language.dates.units import HOUR, ONE_DAY, Length

_CYCLES = [None, "year", "month", "week"]  # from the most definite

# An end that must wrap to the next year or month is believed if the range stays shorter than this:
# 28 December to 3 January is a range, 7 March to 3 March a slip.
_LONGEST_WRAP = {"year": timedelta(days=335), "month": timedelta(days=20), "week": timedelta(days=8)}


@action
def between(context: Context, first: Dates, last: Dates) -> Dates:
    """The more definite end decides the year, month or week of the other."""
    if first.grain == "now" and last.grain != "time":
        first = day_from_now(context, 0)

    def forward(start: Period) -> Period:
        day = ends(start)[0]
        end = last.earliest(context, day)
        if last.cycle == "week" and _reversed(start, end):  # Friday 5pm to Friday 9am
            end = last.earliest(context, day + ONE_DAY)
        return _join(context, start, end, last.cycle)

    def backward(end: Period) -> Period:
        return _join(context, first.latest(context, ends(end)[1]), end, first.cycle)

    grain = "days" if first.grain in ("day", "time") else "range"
    if _CYCLES.index(first.cycle) <= _CYCLES.index(last.cycle):
        return first.map(forward, grain)
    return last.map(backward, grain)


@action
def between_years(context: Context, first: Dates, last: Dates) -> Dates:
    """Two bare numbers are years unless they are out of order, far ahead, or round like prices."""
    start, end = (ends(year.at(0))[0].year for year in (first, last))
    require(start < end <= context.today.year + YEARS_AHEAD and bool(start % 50 or end % 50))
    return between(context, first, last)


@action
def until_time(context: Context, first: Dates, last: Times) -> Dates:
    """From 2pm tomorrow to 4pm."""

    def extend(start: Period) -> Period:
        assert start.first_time is not None
        seconds = start.first_time.hour * HOUR + start.first_time.minute * 60 + start.first_time.second
        times = time_range(context, Times(seconds, seconds, zone=start.zone), last)
        return on_day(ends(start)[0], times)

    require(first.grain in ("time", "now"))
    return first.map(extend, "range")


@action
def from_time(context: Context, first: Times, last: Dates) -> Dates:
    """From 2pm until tomorrow at 4."""
    return between(context, at_time(context, day_from_now(context, 0), first), last)


@action
def two_days(context: Context, first: int, last: int) -> Dates:
    require(last == first + 1)
    return between(context, day_from_now(context, first), day_from_now(context, last))


@action
def farther_than(context: Context, sign: int, length: Length) -> tuple[Period, ...]:
    return beyond(context, sign, away(context, sign, length))


@action
def farther_from(context: Context, sign: int, length: Length, dates: Dates) -> tuple[Period, ...]:
    """More than two weeks before Christmas."""
    return beyond(context, sign, away_from(context, sign, length, dates))


@action
def closer_to(context: Context, sign: int, length: Length, dates: Dates) -> Dates:
    """Within three days after Christmas."""
    require(not length.seconds)

    def stretch(period: Period) -> Period:
        day = ends(period)[sign > 0]
        first, last = sorted((day, length.move(day, sign)))
        return Period(first, last)

    return dates.map(stretch, "range")


@action
def since(context: Context, start: Dates | Times) -> Dates:
    if isinstance(start, Times):
        start = fixed(_last_time(context, start))
    period = start.latest(context, context.today)
    now = _now(context, period)
    end = Period(now.date(), now.date(), None, now.time() if period.first_time else None)
    return fixed(_join(context, period, end, None), "range")


@action
def beyond(context: Context, sign: int, limit: Dates | Times) -> tuple[Period, ...]:
    """Before (-1) or after (1). A day is left out, a time is the limit itself."""
    if isinstance(limit, Dates) and limit.side == -sign:  # before the end of May includes its last day
        return on_or_beyond(context, sign, limit)
    opened = []
    for period in readings(context, limit):
        day, moment = (period.last, period.last_time) if sign > 0 else (period.first, period.first_time)
        if day and moment is None:
            day += sign * ONE_DAY
        open_range = Period(day, None, moment, None) if sign > 0 else Period(None, day, None, moment)
        opened.append(replace(open_range, zone=period.zone))
    return tuple(opened)


@action
def on_or_beyond(context: Context, sign: int, limit: Dates | Times) -> tuple[Period, ...]:
    if sign > 0:
        return tuple(replace(period, last=None, last_time=None) for period in readings(context, limit))
    return tuple(replace(period, first=None, first_time=None) for period in readings(context, limit))


def readings(context: Context, meaning: Dates | Times) -> tuple[Period, ...]:
    if isinstance(meaning, Dates):
        return meaning.readings(context)
    times = settle(context, meaning)
    return (Period(None, None, time_of(times.start), time_of(times.end), times.zone),)


def _join(context: Context, start: Period, end: Period, cycle: str | None) -> Period:
    first, last = ends(start)[0], ends(end)[1]
    if _reversed(start, end):
        raise ValueError("ends before it starts")
    if cycle and _wraps(context, cycle, first, last) and ends(end)[0] - ends(start)[1] > _LONGEST_WRAP[cycle]:
        raise ValueError("ends before it starts")
    last_time = end.last_time
    if start.zone and end.zone and last_time:
        moment = datetime.combine(last, last_time, end.zone).astimezone(start.zone)
        last, last_time = moment.date(), moment.time()
    return Period(first, last, start.first_time, last_time, start.zone or end.zone)


def _wraps(context: Context, cycle: str, first: date, last: date) -> bool:
    return context.number_of(cycle, first) != context.number_of(cycle, last)


def _reversed(start: Period, end: Period) -> bool:
    first = datetime.combine(ends(start)[0], start.first_time or time.min, start.zone or end.zone)
    return first > datetime.combine(ends(end)[1], end.last_time or time.max, end.zone or start.zone)


def _now(context: Context, zoned: Period | Times) -> datetime:
    now = context.clock.now.replace(microsecond=0)
    return now.astimezone(zoned.zone) if zoned.zone else now


def _last_time(context: Context, times: Times) -> Period:
    """When the clock last showed a time."""
    times, now = settle(context, times), _now(context, times)
    return on_day(now.date() - ONE_DAY if time_of(times.start) > now.time() else now.date(), times)

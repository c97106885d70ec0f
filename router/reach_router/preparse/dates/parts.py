"""Actions for parts of a period: its end, its second week, what is left of it."""

from calendar import SATURDAY
from dataclasses import replace
from datetime import timedelta

from reach_router.preparse.dates.meanings import Context, Dates, action, ends, fixed, one_day, require
from reach_router.preparse.dates.period import Period
from reach_router.preparse.dates.relative import reach
from reach_router.preparse.dates.units import DAYS, MONTHS, ONE_DAY, Length, weekday_from

_LAST = -1  # as an ordinal


@action
def edge(_: Context, side: int, dates: Dates) -> Dates:
    """The first (-1) or last (1) day of a period."""
    return replace(dates.map(lambda period: one_day(ends(period)[side > 0])), side=side)


@action
def edge_length(_: Context, side: int, length: Length, dates: Dates) -> Dates:
    """The first (-1) or last (1) ten days of a period."""
    require(not length.seconds and dates.grain != "day")
    return dates.map(lambda period: reach(ends(period)[side > 0], -side, length), "range")


@action
def third(_: Context, which: int, dates: Dates) -> Dates:
    """Early (0), mid (1) or late (2). A month divides after its 10th and its 20th."""
    require(dates.grain not in ("day", "weekend"))

    def divide(period: Period) -> Period:
        first, last = ends(period)
        if dates.grain in MONTHS and MONTHS[dates.grain] > 1:
            step = Length(months=MONTHS[dates.grain] // 3)
        else:
            step = Length(days=10 if dates.grain == "month" else max(((last - first).days + 1) // 3, 1))
        for _ in range(which):
            first = step.move(first, 1)
        return Period(first, last if which == 2 else step.move(first, 1) - ONE_DAY)

    return dates.map(divide, "range")


@action
def nth_unit(context: Context, number: int, unit: str, dates: Dates) -> Dates:
    """The second week of May. A week belongs to the period that holds most of it."""
    require(unit != dates.grain != "day" and (number > 0 or number == _LAST))
    require(unit in DAYS or unit in MONTHS or unit == "workday")
    if unit == "half" and dates.grain == "month":
        require(number <= 2)
        return dates.map(lambda period: _half_month(period, number), "range")

    def pick(period: Period) -> Period:
        first, last = ends(period)
        if unit == "workday":
            origin, sign = (last + ONE_DAY, -1) if number == _LAST else (first - ONE_DAY, 1)
            return _inside(one_day(Length(workdays=abs(number)).move(origin, sign)), period)
        margin = timedelta(days=3 if unit == "week" else 0)
        low, high = context.number_of(unit, first + margin), context.number_of(unit, last - margin)
        return _inside(context.numbered(unit, high if number == _LAST else low + number - 1), period)

    return dates.map(pick, "day" if unit == "workday" else unit)


@action
def nth_weekday(_: Context, number: int, weekday: int, dates: Dates) -> Dates:
    require(dates.grain != "day" and (number > 0 or number == _LAST))

    def pick(period: Period) -> Period:
        first, last = ends(period)
        origin = last - timedelta(days=6) if number == _LAST else first + timedelta(weeks=number - 1)
        return _inside(one_day(weekday_from(origin, weekday)), period)

    return dates.map(pick)


@action
def nth_weekend(context: Context, number: int, dates: Dates) -> Dates:
    saturday = nth_weekday(context, number, SATURDAY, dates)
    return saturday.map(lambda day: replace(day, last=ends(day)[0] + ONE_DAY), "weekend")


@action
def until_today(context: Context, dates: Dates) -> Dates:
    """Year to date."""
    first = ends(dates.latest(context, context.today))[0]
    require(first <= context.today)
    return fixed(Period(first, context.today), "range")


@action
def from_today(context: Context, dates: Dates) -> Dates:
    """The rest of the month."""
    first, last = ends(dates.earliest(context, context.today))
    require(first <= context.today <= last)
    return fixed(Period(context.today, last), "range")


def _half_month(period: Period, number: int) -> Period:
    first, last = ends(period)
    return Period(first, first.replace(day=15)) if number == 1 else Period(first.replace(day=16), last)


def _inside(part: Period, whole: Period) -> Period:
    if ends(part)[0] > ends(whole)[1]:
        raise ValueError("the period is too short")
    return part

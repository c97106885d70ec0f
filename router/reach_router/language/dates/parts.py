"""Actions for parts of a period: its end, its second week, what is left of it."""

from calendar import SATURDAY
from dataclasses import replace
from datetime import timedelta

from reach_router.language.dates.meanings import Context, Dates, action, ends, fixed, one_day, require
from reach_router.language.dates.period import Period
from reach_router.language.dates.relative import reach, this_unit
from reach_router.language.dates.units import DAYS, MONTHS, ONE_DAY, Length, weekday_from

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
    """The first (0), middle (1) or last (2) third. A month divides after its 10th and its 20th."""
    require(dates.grain not in ("day", "weekend"))

    def divide(period: Period) -> Period:
        first, last = ends(period)
        if dates.grain in MONTHS and MONTHS[dates.grain] > 1:
            months = MONTHS[dates.grain] // 3
            step = Length(months=months - months % 12 if months > 12 else months)
        else:
            step = Length(days=10 if dates.grain == "month" else max(((last - first).days + 1) // 3, 1))
        for _ in range(which):
            first = step.move(first, 1)
        return Period(first, last if which == 2 else step.move(first, 1) - ONE_DAY)

    return dates.map(divide, "range")


@action
def early_or_late(_: Context, side: int, dates: Dates) -> Dates:
    """The first (-1) or second (1) half. A month divides after its 15th."""
    require(dates.grain not in ("day", "weekend"))

    def divide(period: Period) -> Period:
        first, last = ends(period)
        months = MONTHS.get(dates.grain, 0)
        if months:
            half = Length(months=months // 2, days=months % 2 * 15)
        else:
            half = Length(days=max(((last - first).days + 1) // 2, 1))
        middle = half.move(first, 1)
        return Period(first, middle - ONE_DAY) if side < 0 else Period(middle, last)

    return dates.map(divide, "range")


@action
def earlier_or_later(context: Context, side: int, dates: Dates) -> Dates:
    """Today divides the period that holds it; any other divides in half."""
    first, last = ends(dates.latest(context, context.today))
    if first <= context.today <= last:
        return (until_today if side < 0 else from_today)(context, dates)
    return early_or_late(context, side, dates)


@action
def nth_unit(context: Context, number: int, unit: str, dates: Dates) -> Dates:
    """The second week of May. A week belongs to the period that holds most of it."""
    require(unit != dates.grain != "day" and (number > 0 or number == _LAST))
    require(unit in DAYS or unit in MONTHS or unit == "workday")
    if unit == "half" and dates.grain == "month":
        require(number <= 2)
        return early_or_late(context, -1 if number == 1 else 1, dates)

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
def part_of_this_month(context: Context, which: int) -> Dates:
    return third(context, which, this_unit(context, "month"))


@action
def half_of_this_month(context: Context, number: int, unit: str) -> Dates:
    return nth_unit(context, number, unit, this_unit(context, "month"))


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


def _inside(part: Period, whole: Period) -> Period:
    if ends(part)[0] > ends(whole)[1]:
        raise ValueError("the period is too short")
    return part

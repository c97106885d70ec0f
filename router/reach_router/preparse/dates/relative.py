"""Actions for dates that are counted from today or from other dates, and for parts of periods."""

from calendar import SATURDAY
from dataclasses import replace
from datetime import UTC, date, datetime, timedelta

from reach_router.preparse.dates.meanings import Context, Dates, action, ends, fixed, one_day, require
from reach_router.preparse.dates.period import Period
from reach_router.preparse.dates.units import DAYS, MONTHS, ONE_DAY, Length, weekday_from

_LAST = -1  # as an ordinal


@action
def unit_from_now(context: Context, steps: int, unit: str) -> Dates:
    """A calendar period: this month, next week, the year before last."""
    require(unit in DAYS or unit in MONTHS)
    return fixed(context.numbered(unit, context.number_of(unit, context.today) + steps), unit)


@action
def this_unit(context: Context, unit: str) -> Dates:
    return unit_from_now(context, 0, unit)


@action
def day_from_now(context: Context, steps: int) -> Dates:
    return unit_from_now(context, steps, "day")


@action
def year_from_now(context: Context, steps: int) -> Dates:
    return unit_from_now(context, steps, "year")


@action
def occurrence(context: Context, steps: int, dates: Dates) -> Dates:
    """Next Friday is in the next calendar week, but next March is the first March to come."""
    if dates.cycle == "week" or (dates.cycle and steps == 0):
        return dates.pin(dates.at(context.number_of(dates.cycle, context.today) + steps))
    require(abs(steps) == 1)
    return nearest(context, steps, dates)


@action
def nearest(context: Context, sign: int, dates: Dates) -> Dates:
    """The closest occurrence wholly after (1) or before (-1) today."""
    require(dates.cycle is not None)
    if sign > 0:
        begun = dates.latest(context, context.today)
        return dates.pin(dates.earliest(context, ends(begun)[1] + ONE_DAY))
    unfinished = dates.earliest(context, context.today)
    return dates.pin(dates.latest(context, ends(unfinished)[0] - ONE_DAY))


@action
def away(context: Context, sign: int, length: Length) -> Dates:
    """Three days ago, in two hours."""
    if not length.seconds:
        return fixed(one_day(length.move(context.today, sign)))
    moment = _moment_away(context, sign, length)
    return fixed(Period(moment.date(), moment.date(), moment.time(), moment.time()), "time")


@action
def ahead(context: Context, length: Length) -> Dates:
    return away(context, 1, length)


@action
def away_from(_: Context, sign: int, length: Length, dates: Dates) -> Dates:
    """Two days before Christmas, a week from Friday."""
    require(not length.seconds)
    return dates.map(lambda period: one_day(length.move(ends(period)[sign > 0], sign)))


@action
def weekday_away(context: Context, weekday: Dates, dates: Dates) -> Dates:
    """Friday, two weeks from now."""
    require(dates.grain == "day")
    return dates.map(lambda period: weekday.at(context.number_of("week", ends(period)[0])))


@action
def weekday_beside(context: Context, weekday: Dates, sign: int, dates: Dates) -> Dates:
    """The Friday after Thanksgiving."""
    pick = weekday.earliest if sign > 0 else weekday.latest
    return dates.map(lambda period: pick(context, ends(period)[sign > 0] + sign * ONE_DAY), weekday.grain)


@action
def unit_beside(context: Context, unit: str, sign: int, dates: Dates) -> Dates:
    """The week before Christmas."""
    require(unit in DAYS or unit in MONTHS)
    return dates.map(
        lambda period: context.numbered(unit, context.number_of(unit, ends(period)[sign > 0]) + sign), unit
    )


@action
def unit_around(context: Context, unit: str, dates: Dates) -> Dates:
    """The week of March 3."""
    require(unit != "day")
    return unit_beside(context, unit, 0, dates)


@action
def unit_starting(_: Context, length: Length, sign: int, dates: Dates) -> Dates:
    """The week that starts (1) or ends (-1) on a day."""
    require(not length.seconds)
    return dates.map(lambda period: _reach(ends(period)[0], sign, length), "range")


@action
def rolling(context: Context, sign: int, length: Length) -> Dates:
    """The past or the next so many days, of which today is one."""
    if not length.seconds:
        return fixed(_reach(context.today, sign, length), "range")
    first, last = (_moment_away(context, 0, length), _moment_away(context, sign, length))[::sign]
    return fixed(Period(first.date(), last.date(), first.time(), last.time()), "range")


@action
def trailing(context: Context, length: Length) -> Dates:
    return rolling(context, -1, length)


@action
def either_way(context: Context, length: Length) -> tuple[Period, Period]:
    """Within three days: the last three, or up to three days from now."""
    limit = away(context, 1, length).at(0)
    coming = replace(rolling(context, 1, length).at(0), last=limit.last)
    return rolling(context, -1, length).at(0), coming


@action
def edge(_: Context, side: int, dates: Dates) -> Dates:
    """The first (-1) or last (1) day of a period."""
    return dates.map(lambda period: one_day(ends(period)[side > 0]))


@action
def edge_length(_: Context, side: int, length: Length, dates: Dates) -> Dates:
    """The first (-1) or last (1) ten days of a period."""
    require(not length.seconds and dates.grain != "day")
    return dates.map(lambda period: _reach(ends(period)[side > 0], -side, length), "range")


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


@action
def same_day(context: Context, dates: Dates) -> Dates:
    """This day last year."""
    require(dates.cycle is None and (dates.grain in MONTHS or dates.grain == "week"))
    steps = context.number_of(dates.grain, ends(dates.at(0))[0]) - context.number_of(
        dates.grain, context.today
    )
    unit = Length(days=7) if dates.grain == "week" else Length(months=MONTHS[dates.grain])
    return fixed(one_day(unit.move(context.today, steps)))


def _reach(origin: date, sign: int, length: Length) -> Period:
    """A length of days that starts (1) or ends (-1) with a day."""
    if length.workdays:
        other = length.move(origin - sign * ONE_DAY, sign)
    elif sign < 0:  # from the day after, so that the month ending on 30 April starts on the 1st
        other = length.move(origin + ONE_DAY, sign)
    else:
        other = length.move(origin, sign) - ONE_DAY
    return Period(min(origin, other), max(origin, other))


def _moment_away(context: Context, sign: int, length: Length) -> datetime:
    now = context.clock.now.replace(microsecond=0)
    moved = datetime.combine(length.move(now.date(), sign), now.timetz())
    # Hours pass in UTC, whatever daylight saving does to the wall clock.
    return (moved.astimezone(UTC) + timedelta(seconds=sign * length.seconds)).astimezone(now.tzinfo)


def _half_month(period: Period, number: int) -> Period:
    first, last = ends(period)
    return Period(first, first.replace(day=15)) if number == 1 else Period(first.replace(day=16), last)


def _inside(part: Period, whole: Period) -> Period:
    if ends(part)[0] > ends(whole)[1]:
        raise ValueError("the period is too short")
    return part

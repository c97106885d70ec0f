"""Actions for dates that are counted from today or from other dates."""

from calendar import SATURDAY
from dataclasses import replace
from datetime import UTC, date, datetime, timedelta

from reach_router.language.dates import amounts
from reach_router.language.dates.meanings import Context, Dates, action, ends, fixed, one_day, require
from reach_router.language.dates.period import Period
from reach_router.language.dates.units import DAYS, MONTHS, ONE_DAY, Length, weekday_from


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
def away_from(context: Context, sign: int, length: Length, dates: Dates) -> Dates:
    """Two days before Christmas, a week from Friday."""
    require(not length.seconds)
    if dates.cycle == "week":
        dates = dates.pin((dates.earliest if sign > 0 else dates.latest)(context, context.today))
    return dates.map(lambda period: one_day(length.move(ends(period)[sign > 0], sign)))


@action
def weekday_away(context: Context, weekday: Dates, dates: Dates) -> Dates:
    """Friday, two weeks from now."""
    require(dates.grain == "day")
    return dates.map(lambda period: weekday.at(context.number_of("week", ends(period)[0])))


@action
def weekdays_away(context: Context, count: int, weekday: int, sign: int) -> Dates:
    """Two Fridays ago."""
    closest = weekday_from(context.today + timedelta(days=1 if sign > 0 else -7), weekday)
    return fixed(one_day(closest + timedelta(weeks=sign * (count - 1))))


@action
def holiday_weekend(_: Context, holiday: Dates) -> Dates:
    """The closest weekend, stretched to a holiday that falls beside it."""

    def around(period: Period) -> Period:
        day = ends(period)[0]
        saturday = weekday_from(day - timedelta(days=3), SATURDAY)
        return Period(min(day, saturday), max(day, saturday + ONE_DAY))

    return holiday.map(around, "weekend")


@action
def work_week(context: Context, steps: int) -> Dates:
    monday = weekday_from(ends(unit_from_now(context, steps, "week").at(0))[0], 0)
    return fixed(Period(monday, monday + timedelta(days=4)), "range")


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
    return dates.map(lambda period: reach(ends(period)[0], sign, length), "range")


@action
def lasting(context: Context, length: Length, dates: Dates) -> Dates:
    """From Friday for three days."""
    require(dates.grain == "day")
    return unit_starting(context, length, 1, dates)


@action
def nights_from(_: Context, count: int, dates: Dates) -> Dates:
    """A stay ends on the morning after its last night."""
    require(dates.grain == "day")
    return dates.map(lambda period: replace(period, last=ends(period)[0] + timedelta(days=count)), "range")


@action
def week_on(context: Context, dates: Dates) -> Dates:
    """Tuesday week: a week after Tuesday."""
    return away_from(context, 1, Length(days=7), dates)


@action
def rolling(context: Context, sign: int, length: Length) -> Dates:
    """The past so many days end today, and the next so many start tomorrow."""
    if not length.seconds:
        return fixed(reach(context.today + ONE_DAY if sign > 0 else context.today, sign, length), "range")
    first, last = (_moment_away(context, 0, length), _moment_away(context, sign, length))[::sign]
    return fixed(Period(first.date(), last.date(), first.time(), last.time()), "range")


@action
def stretch(context: Context, sign: int, length: Length) -> Dates:
    """Within the past or the next so many days: today counts either way."""
    period = rolling(context, sign, length).at(0)
    return fixed(replace(period, first=context.today) if sign > 0 else period, "range")


@action
def whole_quarters(context: Context, sign: int, count: int = 1) -> Dates:
    """Quarters are those of the calendar, so the current one is left out."""
    require(count > 0)
    first, last = (unit_from_now(context, steps, "quarter").at(0) for steps in sorted((sign, sign * count)))
    return fixed(Period(first.first, last.last), "range")


@action
def rolling_count(context: Context, count: int, sign: int, unit: str) -> Dates:
    return rolling(context, sign, amounts.length(context, count, unit))


@action
def trailing(context: Context, length: Length) -> Dates:
    return rolling(context, -1, length)


@action
def either_way(context: Context, length: Length) -> tuple[Period, Period]:
    """Within three days: the last three, or up to three days from now."""
    return stretch(context, -1, length).at(0), stretch(context, 1, length).at(0)


@action
def same_day(context: Context, dates: Dates) -> Dates:
    """This day last year."""
    require(dates.cycle is None and (dates.grain in MONTHS or dates.grain == "week"))
    steps = context.number_of(dates.grain, ends(dates.at(0))[0]) - context.number_of(
        dates.grain, context.today
    )
    unit = Length(days=7) if dates.grain == "week" else Length(months=MONTHS[dates.grain])
    return fixed(one_day(unit.move(context.today, steps)))


def reach(origin: date, sign: int, length: Length) -> Period:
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

"""Actions for days and periods that the calendar names: March 3, Friday, Q1, 2025, Christmas."""

import re
from calendar import SATURDAY
from dataclasses import replace
from datetime import date, timedelta

from dateutil.easter import easter

from reach_router.language.dates.amounts import short_year
from reach_router.language.dates.meanings import Context, Dates, action, ends, fixed, one_day, require
from reach_router.language.dates.period import Period
from reach_router.language.dates.units import MONTHS, ONE_DAY, weekday_from

# Four digits with only a weak cue are a year when they are this close to the present.
_YEARS_BACK, YEARS_AHEAD = 25, 10
_SHORT_YEARS_AWAY = 3


@action
def year_first(_: Context, *digits: str) -> Dates:
    return fixed(one_day(date(*_fields(*digits))))


@action
def year_last(context: Context, *digits: str) -> Dates:
    first, second, year = _fields(*digits)
    month, day = _month_and_day(context, first, second)
    return fixed(one_day(date(year if year >= 100 else short_year(context, year), month, day)))


@action
def slashed(context: Context, *digits: str) -> Dates:
    first, second = _fields(*digits)
    require(1 <= min(first, second) <= 12 and max(first, second) <= 31)
    return month_day(context, *_month_and_day(context, first, second))


@action
def plain_slashed(context: Context, digits: str) -> Dates:
    """With no cue, 3/5 may as well be a fraction or a score, but 3/25 is a date."""
    require(max(_fields(digits)) > 12)
    return slashed(context, digits)


@action
def packed_day(_: Context, digits: str) -> Dates:
    return fixed(one_day(date.fromisoformat(digits)))


@action
def month_day(_: Context, month: int, day: int) -> Dates:
    require(1 <= month <= 12 and 1 <= day <= 39)  # March 32 is a slip, March 50 something else
    return Dates(lambda year: one_day(date(year, month, day)), cycle="year")


@action
def dotted_month_day(context: Context, digits: str) -> Dates:
    return month_day(context, *_fields(digits))


@action
def day_of_month(_: Context, day: int) -> Dates:
    require(1 <= day <= 31)
    return Dates(lambda month: one_day(date(month // 12, month % 12 + 1, day)), cycle="month")


@action
def late_day(context: Context, digits: str) -> Dates:
    """Too large for an hour: Friday 23."""
    require(int(digits) > 12)
    return day_of_month(context, int(digits))


@action
def weekday(context: Context, day: int) -> Dates:
    return Dates(
        lambda week: one_day(weekday_from(ends(context.numbered("week", week))[0], day)), cycle="week"
    )


@action
def weekday_number(_: Context, digits: str) -> int:
    """周1 is Monday."""
    require(1 <= int(digits) <= 7)
    return int(digits) - 1


@action
def weekend(context: Context) -> Dates:
    return weekday(context, SATURDAY).map(lambda day: replace(day, last=ends(day)[0] + ONE_DAY), "weekend")


@action
def month(context: Context, number: int) -> Dates:
    return part_of_year(context, number, "month")


@action
def quarter(context: Context, number: int) -> Dates:
    return part_of_year(context, number, "quarter")


def part_of_year(context: Context, number: int, unit: str) -> Dates:
    count = 12 // MONTHS[unit]
    require(1 <= number <= count)
    return Dates(lambda year: context.numbered(unit, year * count + number - 1), unit, "year")


@action
def half_year(context: Context, number: int) -> Dates:
    return part_of_year(context, number, "half")


@action
def week_of_year(context: Context, number: int) -> Dates:
    """Weeks are numbered as in ISO 8601."""
    require(1 <= number <= 53)
    return Dates(
        lambda year: context.numbered(
            "week", context.number_of("week", date.fromisocalendar(year, number, 4))
        ),
        "week",
        "year",
    )


@action
def year(context: Context, number: int) -> Dates:
    require(1000 <= number <= 2999)
    return fixed(context.numbered("year", number), "year")


@action
def near_year(context: Context, named: Dates) -> Dates:
    require(-_YEARS_BACK <= ends(named.at(0))[0].year - context.today.year <= YEARS_AHEAD)
    return named


@action
def recent_year(context: Context, digits: str) -> Dates:
    """08年 and 25年 name years, but 10年 is a length."""
    number = short_year(context, digits)
    require(len(digits) == 2 and (digits[0] == "0" or abs(number - context.today.year) <= _SHORT_YEARS_AWAY))
    return year(context, number)


@action
def dotted_year_month(context: Context, digits: str) -> Dates:
    """2025.12, which is an amount unless that year is near."""
    number, month_number = _fields(digits)
    return within(context, month(context, month_number), near_year(context, year(context, number)))


@action
def year_month(context: Context, named: Dates, digits: str) -> Dates:
    return within(context, month(context, int(digits)), named)


@action
def decade(context: Context, number: int) -> Dates:
    require(number % 10 == 0)
    return fixed(context.numbered("decade", number // 10), "decade")


@action
def century(context: Context, number: int) -> Dates:
    return fixed(context.numbered("century", number - 1), "century")


@action
def century_decade(context: Context, named: Dates, number: int) -> Dates:
    require(named.grain == "century")
    return decade(context, ends(named.at(0))[0].year + number)


@action
def first_quarters(context: Context, count: int) -> Dates:
    return quarter(context, count).map(
        lambda last: replace(last, first=ends(last)[0].replace(month=1)), "range"
    )


@action
def holiday(context: Context, rule: str) -> Dates:
    """`12-25`; `11-22 3` for the first weekday 3 from 22 November; `easter`. A last number adds days."""
    anchor, *numbers = rule.split()

    def at(year: int) -> Period:
        if anchor == "easter":
            return one_day(easter(year) + timedelta(days=int(numbers[0])))
        day = date(year, *_fields(anchor))
        return one_day(weekday_from(day, int(numbers[0])) if numbers else day)

    return Dates(at, cycle="year")


@action
def within(context: Context, inner: Dates, outer: Dates) -> Dates:
    """The occurrence that lies in a period: March of next year, Tuesday next week, the 5th of May."""
    require(inner.cycle == outer.grain)
    return outer.map(
        lambda period: inner.at(context.number_of(outer.grain, ends(period)[0])),
        inner.grain,
    )


@action
def with_weekday(context: Context, dates: Dates, day: int) -> Dates:
    """A weekday beside a date settles its year or month, and must not contradict it."""
    readings = [period for period in dates.readings(context) if ends(period)[0].weekday() == day]
    if not readings:
        raise ValueError("that date is another weekday")
    return dates.pin(readings[0]) if len(readings) == 1 else dates


@action
def beside_its_date(context: Context, named: Dates, dates: Dates) -> Dates:
    """Next Friday the 20th. People differ on which Friday is next, so the number decides."""
    day = ends(named.at(0))[0]
    for offset in (0, -1, 1):
        near = day + timedelta(weeks=offset)
        if dates.earliest(context, near) == one_day(near):
            return fixed(one_day(near))
    raise ValueError("that date is another weekday")


def _month_and_day(context: Context, first: int, second: int) -> tuple[int, int]:
    """The order of the attempt holds unless only the other can be a date."""
    if max(first, second) > 12:
        context.shown_day_first.add(first > second)
        return min(first, second), max(first, second)
    context.guessed.add("order")
    return (second, first) if context.day_first else (first, second)


def _fields(*digits: str) -> list[int]:
    return [int(field) for group in digits for field in re.split(r"\D", group)]

"""Actions that read numbers and lengths of time.

Numerals are part of the grammar because only it can tell where one ends, as in 周三十点.
"""

from dataclasses import astuple
from typing import TypeVar

from reach_router.language.dates.meanings import Context, action, require
from reach_router.language.dates.units import DAY, DAYS, MONTHS, SECONDS, Length

Meaning = TypeVar("Meaning")


@action
def same(_: Context, meaning: Meaning) -> Meaning:
    return meaning


@action
def integer(_: Context, digits: str) -> int:
    return int(digits.replace(",", ""))


@action
def decimal(_: Context, digits: str) -> float:
    return float(digits)


@action
def total(_: Context, *numbers: int) -> int:
    return sum(numbers)


@action
def scaled(_: Context, count: int, scale: int, *rest: int) -> int:
    return count * scale + sum(rest)


@action
def spelled(_: Context, *groups: int) -> int:
    """Digits said one group after another: twenty twenty-five, 二零二五."""
    return int("".join(map(str, groups)))


@action
def short_year(context: Context, digits: str | int) -> int:
    """Two digits name a year up to twenty ahead, or else a past one."""
    horizon = context.today.year + 20
    return horizon - (horizon - int(digits)) % 100


@action
def short_decade(context: Context, digits: str | int) -> int:
    """The thirties are the latest that have begun."""
    return context.today.year - (context.today.year - int(digits)) % 100


@action
def unpadded(_: Context, digits: str) -> int:
    """Nobody pads a count, so 07年以后 is after 2007."""
    require(digits[0] != "0")
    return int(digits)


@action
def old_year(context: Context, digits: str) -> int:
    """Two digits that cannot be a day, even by a slip: March 98."""
    require(int(digits) >= 40)
    return short_year(context, digits)


@action
def spelled_short_year(context: Context, tens: int, ones: int) -> int:
    return short_year(context, tens * 10 + ones)


@action
def length(_: Context, count: float, unit: str) -> Length:
    rounded = _rounded(count, unit)
    require(rounded != Length())
    return rounded


def _rounded(count: float, unit: str) -> Length:
    if unit in SECONDS:
        return Length(seconds=round(count * SECONDS[unit]))
    if unit in MONTHS:
        months, fraction = divmod(count * MONTHS[unit], 1)
        return Length(months=int(months), days=round(fraction * 30))
    if unit == "workday":
        return Length(workdays=round(count))
    if unit == "day":
        return Length(days=int(count), seconds=round(count % 1 * DAY))
    return Length(days=round(count * DAYS[unit]))


@action
def one_unit(context: Context, unit: str) -> Length:
    return length(context, 1, unit)


@action
def half_unit(context: Context, unit: str) -> Length:
    return length(context, 0.5, unit)


@action
def length_and_half(context: Context, count: int, unit: str) -> Length:
    return length(context, count + 0.5, unit)


@action
def quarters_of_unit(context: Context, count: int, unit: str) -> Length:
    return length(context, count / 4, unit)


@action
def length_and_fraction(context: Context, count: int, fraction: str, unit: str) -> Length:
    """1 1/2 hours."""
    above, below = map(int, fraction.split("/"))
    require(above < below)
    return length(context, count + above / below, unit)


@action
def length_and_tenths(context: Context, count: int, tenths: int, unit: str) -> Length:
    return length(context, count + tenths / 10, unit)


@action
def minutes(_: Context, digits: str) -> Length:
    """The 30 of 1h30."""
    require(len(digits) == 2 and int(digits) < 60)
    return Length(seconds=60 * int(digits))


@action
def total_length(_: Context, *lengths: Length) -> Length:
    return Length(*map(sum, zip(*map(astuple, lengths), strict=True)))

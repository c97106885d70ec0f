"""Amounts that are written in several units: 2 hours 30 minutes, 1h30, 十二元五角八分."""

import re
from dataclasses import replace
from decimal import Decimal
from functools import cache

from reach_router.language.numerals import read_chinese
from reach_router.language.spans import Span
from reach_router.language.tables import table
from reach_router.language.units import DURATIONS, MONEY, Unit, unit_named, units_by_word

_PART = re.compile(r"([0-9]{1,4})([a-z]{0,4})")
_COMPACT = re.compile(r"(?:[0-9]{1,4}[a-z]{1,4}){1,4}[0-9]{1,3}[a-z]{0,4}(?![a-z0-9_]|\.[0-9])")


def compact_duration(lower: str, start: int) -> Span | None:
    """1h30m and 2d4h. The last unit of 1h30 goes without saying."""
    match = _COMPACT.match(lower, start)
    if match is None:
        return None
    letters = table("units", "en")["letters"]
    seconds = Decimal(0)
    last: Unit | None = None
    for count, word in _PART.findall(match[0]):
        if word:
            unit = unit_named(letters[word]) if word in letters else units_by_word().get(word, (None,))[0]
        else:  # 1m80 is a height
            is_minutes = last and last.name == "hour" and len(count) == 2 and int(count) < 60
            unit = unit_named("minute") if is_minutes else None
        if unit is None or unit.dimension != "time" or (last and unit.factor >= last.factor):
            return None
        seconds, last = seconds + int(count) * unit.size, unit
    assert last is not None
    return Span("number", *match.span(), seconds / last.size, (last,), match.span())


def joined(lower: str, first: Span, second: Span) -> Span | None:
    """Two neighbours as one amount, if the second is in a smaller unit of the same kind."""
    if not first.units or first.value is None or second.value is None or second.value < 0:
        return None
    if lower[first.end : second.start] not in _links():
        return None
    if first.units[0].currency and second.units == (MONEY,) and second.value < 1:
        return replace(first, end=second.end, value=first.value + second.value.copy_sign(first.value))
    large = next((unit for unit in first.units if unit.dimension in DURATIONS), None)
    if large is None:
        return None
    small = next((unit for unit in second.units if unit.dimension == large.dimension), None)
    end = second.end
    if not second.units and large.name == "hour" and lower.startswith(table("numbers", "zh")["minute"], end):
        small, end = unit_named("minute"), end + 1
    if small is None or large.factor <= small.factor:
        return None
    value = first.value * large.size / small.size + second.value.copy_sign(first.value)
    return Span("number", first.start, end, value, (small,), (first.start, end))


def small_change(lower: str, start: int, after_tenths: bool) -> tuple[Decimal, int] | None:
    """What follows 元 (五角八分, 零五分, 五) or 角 (八), in yuan, and where it ends."""
    match = _change()[after_tenths].match(lower, start)
    if match is None:
        return None
    scales = {"tenths": 10, "lone": 10, "both": 100, "hundredths": 100}
    parts = ((read_chinese(digits), scales[name]) for name, digits in match.groupdict().items() if digits)
    return sum(((count or 0) / Decimal(scale) for count, scale in parts), Decimal(0)), match.end()


@cache
def _links() -> frozenset[str]:
    return frozenset(link for language in ("en", "zh") for link in table("numbers", language)["part_links"])


@cache
def _change() -> tuple[re.Pattern[str], re.Pattern[str]]:
    zh = table("numbers", "zh")
    digit, zero = f"[0-9{zh['digits']}]", zh["digits"][0]
    # The 3 of 5块3个 counts something else.
    alone = rf"(?![0-9a-z.%{zh['digits']}{zh['powers']}{zh['measures']}{zh['not_change']}])"
    fen = rf"(?:{zh['hundredths']}|{alone})"
    return (
        re.compile(
            rf"(?=[^{zero}]|{zero}{digit})(?:{zero}?(?P<tenths>{digit})[{zh['tenths']}]|(?P<lone>(?!{zero}){digit}){alone}"
            rf"|(?P<both>[0-9]{{2}}){alone}|{zero}|(?={digit}{zh['hundredths']}))"
            rf"(?:(?P<hundredths>{digit}){fen})?"
        ),
        re.compile(rf"(?P<hundredths>{digit}){fen}"),
    )

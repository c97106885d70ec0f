"""Numbers with what belongs to them: sign, multiplier, unit, currency."""

import re
from collections.abc import Iterator
from dataclasses import replace
from decimal import Decimal
from functools import cache
from typing import NamedTuple

from reach_router.language.numerals import Numeral, any_of, find_numerals
from reach_router.language.phrases import Phrases
from reach_router.language.spans import Span
from reach_router.language.tables import table
from reach_router.language.text import Text
from reach_router.language.units import DURATIONS, PERCENT, units_by_word

_HALF = Decimal("0.5")
_LOOK_BACK = 10  # characters: the longest sign or currency before a number


class _Patterns(NamedTuple):
    before: re.Pattern[str]
    multiplier: re.Pattern[str]
    money_multiplier: re.Pattern[str]
    ordinal: re.Pattern[str]
    half: re.Pattern[str]
    unit: re.Pattern[str]
    tenths: re.Pattern[str]
    currencies: Phrases[str]


@cache
def _patterns() -> _Patterns:
    en, zh = table("numbers", "en"), table("numbers", "zh")
    currencies = {word: units[0].name for word, units in units_by_word().items() if units[0].currency}
    signs = [word for word, code in currencies.items() if not word.isalpha() or word == code.lower()]
    end = "(?![a-z0-9])"
    return _Patterns(
        before=re.compile(
            rf"(?P<minus>(?<![0-9a-z%)-])(?<![0-9] )-|{any_of(en['minus'])} |{any_of(zh['minus'])})?"
            rf"(?:(?<![a-z])(?P<currency>{any_of(signs)}) ?|(?P<percent>{zh['percent_prefix']})"
            rf"|(?P<ordinal>{zh['ordinal_prefix']} ?))?\Z"
        ),
        multiplier=re.compile(rf"(?: (?=[a-z]{{2}}))?({any_of(en['multipliers'])}){end}"),
        money_multiplier=re.compile(rf"({any_of(en['money_multipliers'])}){end}"),
        ordinal=re.compile(rf"{any_of(en['ordinal_suffixes'])}{end}"),
        half=re.compile(rf" {any_of(en['and_a_half'])}|{zh['classifier']}?{zh['half']}"),
        unit=re.compile(
            rf"[ -]?{zh['classifier']}??(?P<word>{any_of(units_by_word())}|{zh['discount']})"
            r"(?!(?<=[a-z])[a-z'])"
        ),
        tenths=re.compile(
            rf"([1-9{zh['digits']}])(?:[{zh['tenths']}]|(?![0-9{zh['digits']}{zh['powers']}{zh['measures']}]))"
        ),
        currencies=Phrases(currencies),
    )


def find_quantities(text: Text) -> list[Span]:
    spans: list[Span] = []
    for numeral in find_numerals(text):
        if spans and numeral.start < spans[-1].end:
            continue
        span = _quantity(text.lower, numeral, spans[-1].end if spans else 0)
        if span and spans and (whole := _one_duration(text.lower, spans[-1], span)):
            spans[-1] = whole
        elif span:
            spans.append(span)
    return list(_share_units(text.lower, spans)) if len(spans) > 1 else spans


def find_currencies(text: Text, quantities: list[Span]) -> Iterator[Span]:
    """Currencies beside a number, and those named alone. A single character alone is some other word."""
    beside = set()
    for span in quantities:
        if span.figure and span.units and span.units[0].currency:
            start, end = (
                (span.figure[1], span.end) if span.start == span.figure[0] else (span.start, span.figure[0])
            )
            if start < end:
                beside |= set(range(span.start, span.end))
                yield Span("currency", start, end, span.units[0].currency)
    for hit in _patterns().currencies.find(text.lower):
        if hit.start not in beside and hit.end - hit.start > 1:
            yield Span("currency", *hit, weak=True)


def _quantity(lower: str, numeral: Numeral, earliest: int) -> Span | None:
    patterns = _patterns()
    before = patterns.before.search(lower, max(earliest, numeral.start - _LOOK_BACK), numeral.start)
    assert before is not None  # it can match nothing
    units = (
        units_by_word()[before["currency"]] if before["currency"] else (PERCENT,) if before["percent"] else ()
    )
    value, end = _scaled(lower, numeral, money=bool(before["currency"]))
    suffix = patterns.ordinal.match(lower, end) if numeral.digits else None
    end = suffix.end() if suffix else end
    ordinal = numeral.ordinal or bool(suffix or before["ordinal"])
    start = before.start()
    figure = (numeral.start if before["currency"] else start, end)
    unit = None if units or ordinal else patterns.unit.match(lower, end)
    if unit and unit["word"] == table("numbers", "zh")["discount"]:
        value, units, end = _percent_off(numeral), (PERCENT,), unit.end()
    elif unit:
        units, end = units_by_word()[unit["word"]], unit.end()
        if value is not None and (half := patterns.half.match(lower, end)):
            value, end = value + _HALF, half.end()
        elif (
            value is not None and units[0].currency == "CNY" and (tenths := patterns.tenths.match(lower, end))
        ):
            digit = table("numbers", "zh")["digit_values"].get(tenths[1]) or tenths[1]
            value, end = value + Decimal(digit if str(digit).isdigit() else 0) / 10, tenths.end()
    if numeral.needs_time_unit and not (units and units[0].dimension in DURATIONS):
        return None
    if re.match("[a-z_]", lower[end : end + 1]) and lower[end - 1].isascii() and lower[end - 1].isalnum():
        return None  # the start of a code
    if value is not None and before["minus"]:
        value = -value
    bare = (start, end) == (numeral.start, numeral.end)
    weak = numeral.weak and value == numeral.value and (numeral.needs_time_unit or not units)
    return Span("number", start, end, value, units, figure, numeral.digits if bare else None, ordinal, weak)


def _scaled(lower: str, numeral: Numeral, money: bool) -> tuple[Decimal | None, int]:
    patterns, words = _patterns(), table("numbers", "en")
    value, end = numeral.value, numeral.end
    if value is None or numeral.needs_time_unit:
        return value, end
    if half := patterns.half.match(lower, end):
        value, end = value + _HALF, half.end()
    if multiplier := patterns.multiplier.match(lower, end):
        return value * words["multipliers"][multiplier[1]], multiplier.end()
    if money and (multiplier := patterns.money_multiplier.match(lower, end)):
        return value * words["money_multipliers"][multiplier[1]], multiplier.end()
    return value, end


def _percent_off(numeral: Numeral) -> Decimal | None:
    """八折 and 八五折 name the share that is paid."""
    paid = Decimal(numeral.digits) if numeral.digits and len(numeral.digits) <= 2 else numeral.value
    if paid is None or not 0 < paid < 100:
        return None
    return 100 - (paid * 10 if paid < 10 else paid)


def _one_duration(lower: str, first: Span, second: Span) -> Span | None:
    """2 hours 30 minutes is one length of time."""
    if not (first.units and second.units) or first.value is None or second.value is None:
        return None
    large, small = first.units[0], second.units[0]
    if large.dimension != small.dimension or large.dimension not in DURATIONS or large.factor <= small.factor:
        return None
    if lower[first.end : second.start] not in ("", " ", table("numbers", "en")["power_joiner"]):
        return None
    value = first.value * Decimal(str(large.factor / small.factor)) + second.value
    return Span("number", first.start, second.end, value, second.units, (first.start, second.end))


def _share_units(lower: str, spans: list[Span]) -> Iterator[Span]:
    """In "2 to 3 hours" the unit belongs to both numbers."""
    links = {*table("cues", "en")["range_link"], *table("cues", "zh")["range_link"]}
    for span, following in zip(spans, [*spans[1:], None], strict=False):
        shares = (
            following
            and following.units
            and not span.units
            and lower[span.end : following.start].strip() in links
        )
        close = following and span.value and following.value and span.value < following.value
        yield replace(span, units=following.units) if following and shares and close else span

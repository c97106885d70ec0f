"""Numbers with what belongs to them: sign, multiplier, unit, currency."""

import re
from collections.abc import Iterator
from dataclasses import replace
from decimal import Decimal
from functools import cache
from typing import NamedTuple

from reach_router.language.compounds import compact_duration, joined, small_change
from reach_router.language.digits import Numeral, each_run, opens_a_list
from reach_router.language.numerals import any_of, find_numerals
from reach_router.language.spans import Span
from reach_router.language.tables import table
from reach_router.language.text import Text
from reach_router.language.unit_words import currency_before, unit_after
from reach_router.language.units import DURATIONS, MONEY, PERCENT, Unit, unit_named, unit_phrases

_LOOK_BACK = 10  # characters: the longest sign before a number
_TELEPHONE = re.compile("[0-9]{6}|[0-9]+[ -][0-9(]")  # after a plus
_CODE_GOES_ON = re.compile("(?<=[a-z0-9])[a-z_]")


class _Patterns(NamedTuple):
    before: re.Pattern[str]
    multiplier: re.Pattern[str]
    money_multiplier: re.Pattern[str]
    ordinal: re.Pattern[str]
    part: re.Pattern[str]
    below_zero: re.Pattern[str]
    vague: re.Pattern[str]
    vague_if_round: re.Pattern[str]
    vague_unit: re.Pattern[str]
    minutes: re.Pattern[str]


@cache
def _patterns() -> _Patterns:
    en, zh = table("numbers", "en"), table("numbers", "zh")
    end = "(?![a-z0-9])"
    more = f"(?!{any_of(zh['not_vague'])}){any_of(zh['vague_endings'])}"
    return _Patterns(
        before=re.compile(
            rf"(?:(?P<minus>(?<![0-9a-z%)–—-])(?<![0-9] )[-–‒]|(?<![^ ])(?<![0-9] )—"
            rf"|{any_of(en['minus'])} |{any_of(zh['minus'])} ?)"
            r"|(?<![0-9a-z%)+])(?<![0-9] )(?P<plus>\+))?"
            rf"(?:(?P<percent>{zh['percent_prefix']})|(?P<ordinal>{zh['ordinal_prefix']} ?))?\Z"
        ),
        multiplier=re.compile(rf"(?: (?=[a-z]{{2}}))?({any_of(en['multipliers'])}){end}"),
        money_multiplier=re.compile(rf"({any_of(en['money_multipliers'])}){end}"),
        ordinal=re.compile(rf"{any_of(en['ordinal_suffixes'])}{end}"),
        part=re.compile(rf" ({any_of(en['and_a_part'])}){end}|{zh['classifier']}?{zh['half']}"),
        below_zero=re.compile(rf" {any_of(en['below_zero'])}{end}"),
        vague=re.compile(
            rf"{any_of(en['vague_endings'])}{end}|{zh['classifier']}{more}(?={any_of(zh['after_classifier'])})"
        ),
        vague_if_round=re.compile(
            rf"(?:{more}|{zh['vague_before_measure']}(?=[{zh['measures']}{zh['not_change']}]))[{zh['powers']}]*"
        ),
        # 分 is also a score or a coin, so it takes seconds or a half to make it minutes.
        minutes=re.compile(
            rf"{zh['minute']}(?:{zh['half']}|[0-9{zh['digits']}{zh['powers']}]{{1,3}}{zh['second']})"
        ),
        vague_unit=re.compile(rf"{more}(?![^\W{zh['after_vague']}])"),
    )


def find_quantities(text: Text) -> list[Span]:
    spans: list[Span] = []
    for numeral in find_numerals(text):
        if spans and numeral.start < spans[-1].end:
            continue
        for span in _readings_of(text, numeral, spans[-1].end if spans else 0):
            if spans and (whole := joined(text.lower, spans[-1], span)):
                spans[-1] = whole
            else:
                spans.append(span)
    return list(_share_units(text.lower, spans)) if len(spans) > 1 else spans


def find_currencies(text: Text, quantities: list[Span]) -> Iterator[Span]:
    """Currencies beside a number, and those named alone. A single character alone is some other word."""
    beside = set()
    for span in quantities:
        if span.figure and span.units and span.units[0].currency:
            leads = text.lower[span.start : span.figure[0]].strip("-–‒— ")
            start, end = (span.start, span.figure[0]) if leads else (span.figure[1], span.end)
            if start < end:
                beside |= set(range(span.start, span.end))
                yield Span("currency", start, end, span.units[0].currency)
    for start, end, units in unit_phrases().find(text.lower):
        if units[0].currency and start not in beside and end - start > 1:
            yield Span("currency", start, end, units[0].currency, weak=True)


def _readings_of(text: Text, numeral: Numeral, earliest: int) -> list[Span]:
    """One span, or two where a comma or a slash only separates numbers."""
    span = (numeral.digits and compact_duration(text.lower, numeral.start)) or _quantity(
        text, numeral, earliest
    )
    if span and numeral.or_two and not span.units:
        written = text.lower[numeral.start : numeral.end]
        if "," not in written or opens_a_list(text.lower, numeral.start):
            runs = each_run(text, numeral.start, numeral.end)
            return [part for run in runs if (part := _quantity(text, run, earliest))]
        if written[-2] == "," and span.value is not None:  # 12,50 is a price, but 3,4 may be anything
            return [replace(span, value=None, readings=(span.value,))]
    return [span] if span else []


def _quantity(text: Text, numeral: Numeral, earliest: int) -> Span | None:
    patterns, lower = _patterns(), text.lower
    inner = _sign_before(lower, numeral.start, earliest)
    start, currency = currency_before(text, inner.start(), earliest)
    outer = _sign_before(lower, start, earliest) if currency else inner
    units: tuple[Unit, ...] = (currency,) if currency else (PERCENT,) if inner["percent"] else ()
    value, end = _scaled(lower, numeral, money=bool(currency))
    unscaled = end == numeral.end
    if vague := patterns.vague.match(lower, end) or (
        _is_round(value) and patterns.vague_if_round.match(lower, end)
    ):
        value, end = None, vague.end()
    suffix = patterns.ordinal.match(lower, end) if numeral.digits else None
    end = suffix.end() if suffix else end
    ordinal = numeral.ordinal or bool(suffix or inner["ordinal"])
    start, figure = outer.start(), (inner.start(), end)
    if currency:
        named, named_end = unit_after(text, end, value)
        # In "$40 CAD" the code says which dollar.
        if named and named[0].currency and not lower[named_end:].lstrip()[:1].isdigit():
            units, end = named[:1], named_end
    elif not (units or ordinal):
        value, units, end = _with_unit(text, numeral, value, end)
    if numeral.needs_time_unit and not (units and units[0].dimension in DURATIONS):
        return None
    if _CODE_GOES_ON.match(lower, end):
        return None
    below = patterns.below_zero.match(lower, end)
    end = below.end() if below else end
    negative = inner["minus"] or outer["minus"] or below
    readings: tuple[Decimal, ...] = ()
    # Nobody writes a third decimal of money, or pads one with a zero, unless the point groups thousands.
    is_money = bool(units and units[0].currency)
    if numeral.grouped and unscaled and value == numeral.value and (is_money or numeral.grouped % 10 == 0):
        assert value is not None
        readings = tuple(-one if negative else one for one in (numeral.grouped, value))
        value = None
    if value is not None and negative:
        value = value.copy_negate()
    digits = numeral.digits if (start, end) == (numeral.start, numeral.end) else None
    weak = numeral.weak and value == numeral.value and (numeral.needs_time_unit or not (units or negative))
    return Span("number", start, end, value, units, figure, digits, ordinal, weak, readings)


def _sign_before(lower: str, start: int, earliest: int) -> re.Match[str]:
    match = _patterns().before.search(lower, max(earliest, start - _LOOK_BACK), start)
    if match and match["plus"] and _TELEPHONE.match(lower, start):
        match = _patterns().before.match(lower, start, start)
    assert match is not None  # it can match nothing
    return match


def _with_unit(
    text: Text, numeral: Numeral, value: Decimal | None, end: int
) -> tuple[Decimal | None, tuple[Unit, ...], int]:
    lower, zh = text.lower, table("numbers", "zh")
    if lower.startswith((zh["discount"], f" {zh['discount']}"), end):
        return _percent_off(numeral), (PERCENT,), lower.index(zh["discount"], end) + 1
    units, end = unit_after(text, end, value)
    if not units and _patterns().minutes.match(lower, end):
        units, end = (unit_named("minute"),), end + 1
    if not units:
        return value, units, end
    name = units[0].name
    if vague := _patterns().vague_unit.match(lower, end):
        value, end = None, vague.end()
    value, end = _and_a_part(lower, value, end)
    if name in ("cent", "jiao"):
        value = None if value is None else value * units[0].size
        units = (MONEY,) if name == "cent" else (unit_named("CNY"),)
    if value is not None and name in ("CNY", "jiao") and not lower[end - 1].isascii():
        if change := small_change(lower, end, after_tenths=name == "jiao"):
            value, end = value + change[0], change[1]
        named, named_end = unit_after(text, end, value)
        if named and named[0].currency:  # 40块港币
            units, end = named[:1], named_end
    return value, units, end


def _scaled(lower: str, numeral: Numeral, money: bool) -> tuple[Decimal | None, int]:
    patterns, words = _patterns(), table("numbers", "en")
    if numeral.value is None or numeral.needs_time_unit:
        return numeral.value, numeral.end
    value, end = _and_a_part(lower, numeral.value, numeral.end)
    assert value is not None
    if multiplier := patterns.multiplier.match(lower, end):
        return value * words["multipliers"][multiplier[1]], multiplier.end()
    if money and (multiplier := patterns.money_multiplier.match(lower, end)):
        return value * words["money_multipliers"][multiplier[1]], multiplier.end()
    return value, end


def _and_a_part(lower: str, value: Decimal | None, end: int) -> tuple[Decimal | None, int]:
    if value is None or not (part := _patterns().part.match(lower, end)):
        return value, end
    return value + Decimal(str(table("numbers", "en")["and_a_part"].get(part[1], 0.5))), part.end()


def _is_round(value: Decimal | None) -> bool:
    """一百多 is vague, but in 订单5521多付了 the number is an id."""
    written = str(int(value)) if value else ""
    return written.endswith("0") and len(written.rstrip("0")) <= 2


def _percent_off(numeral: Numeral) -> Decimal | None:
    """八折 and 八五折 name the share that is paid."""
    paid = Decimal(numeral.digits) if numeral.digits and len(numeral.digits) <= 2 else numeral.value
    if paid is None or not 0 < paid < 100:
        return None
    return 100 - (paid * 10 if paid < 10 else paid)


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

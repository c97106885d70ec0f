"""The unit or currency that stands beside a number. The longest name wins."""

import re
from decimal import Decimal
from functools import cache

from reach_router.language.lexicon import is_function
from reach_router.language.numerals import any_of
from reach_router.language.tables import table
from reach_router.language.text import Text
from reach_router.language.units import Unit, all_units_by_word, currency_coded, unit_named, unit_word_at

_LOOK_BACK = 8  # characters: the longest currency before a number
_CODE = re.compile(r"[a-z]{3}(?![a-z0-9'_-])")
_NEXT_WORD = re.compile(r"[ -]?([^\W\d]+)")
_LEADING = re.compile(r"[^\s\d]{1,4}(?P<space> )?(?P<number>[0-9][0-9.,]{0,40})")
_PER_UNIT = re.compile(r"/(?!day)[a-z]{1,3}(?:\^?[23]|[²³])?(?![a-z0-9/])")
_FEWEST_BYTES = 256  # below this, 12B is a seat or a flat


def currency_before(text: Text, end: int, earliest: int) -> tuple[int, Unit | None]:
    """The currency that ends at a place (HK$, EUR, CAD $), and where it starts."""
    position = max(earliest, end - _LOOK_BACK)
    while match := _before().search(text.lower, position, end):
        word = match[1]
        units = all_units_by_word().get(word)
        if units and units[0].currency and (not (word.isascii() and word.isalpha()) or currency_coded(word)):
            return match.start(), units[0]
        in_capitals = text.plain[match.start() : match.end(1)].isupper()
        if in_capitals and word not in table("units", "en")["ordinary_codes"] and currency_coded(word):
            return match.start(), currency_coded(word)
        position = match.start() + 1
    return end, None


def unit_after(text: Text, end: int, value: Decimal | None) -> tuple[tuple[Unit, ...], int]:
    """The units that the word after a number may name, and where that word ends."""
    lower = text.lower
    start = end + (lower[end : end + 1] in (" ", "-"))
    if start > end and _leads_a_number(text, start):
        return (), end
    word = unit_word_at(lower, start)
    if word is None and lower.startswith(table("numbers", "zh")["classifier"], start):
        start += 1
        word = unit_word_at(lower, start)
    if word is None and (code := _CODE.match(lower, start)):
        meant = code[0] not in table("units", "en")["ordinary_codes"] or (
            text.plain[start : code.end()].isupper() and not text.plain.isupper()
        )
        currency = currency_coded(code[0]) if meant else None
        return ((currency,), code.end()) if currency else ((), end)
    if lower.startswith(tuple(table("units", "zh")["not_units"]), start):
        return (), end
    if word == "b" and (text.plain[start] != "B" or (start == end and (value or 0) < _FEWEST_BYTES)):
        return (), end
    units = all_units_by_word()[word] if word else ()
    if units and not units[0].currency and (below := _PER_UNIT.match(lower, start + len(word or ""))):
        rate = lower[start : below.end()]
        return (Unit(rate, rate, 1),), below.end()  # kg/m³ is no mass, and converts to nothing
    if start == end and len(word or "") < 2 and (timed := _time_letter(text, start, value)):
        return (*units, timed), start + 1
    return (units, start + len(word)) if word else ((), end)


def _leads_a_number(text: Text, start: int) -> bool:
    """In "order 5521 $40" and "order 5521 EUR 40", the currency is not the 5521's."""
    ahead = _LEADING.match(text.lower, start)
    if ahead is None or currency_before(text, ahead.start("number"), start)[0] != start:
        return False
    noun = _NEXT_WORD.match(text.lower, ahead.end())
    return not ahead["space"] or noun is None or is_function(noun[1])  # but "40 EUR 3 times"


def _time_letter(text: Text, at: int, value: Decimal | None) -> Unit | None:
    name = table("units", "en")["letters"].get(text.plain[at : at + 1])
    following = text.lower[at + 1 : at + 2]
    if name is None or not text.lower[at - 1].isdigit() or (following.isascii() and following.isalnum()):
        return None
    noun = _NEXT_WORD.match(text.lower, at + 1)
    if name == "day" and value in (2, 3) and noun and not is_function(noun[1]):
        return None  # a 3d model
    return unit_named(name)


@cache
def _before() -> re.Pattern[str]:
    money = [word for word, units in all_units_by_word().items() if units[0].currency]
    signs = [word for word in money if not word.isalpha() and " " not in word and len(word) < 5]
    return re.compile(rf"(?<![a-z])({any_of(signs)}|[a-z]{{3}})(?: ?[$¥£])? ?\Z")

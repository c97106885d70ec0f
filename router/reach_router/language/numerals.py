"""Where numbers stand in a text, in digits or words, and what they are worth."""

import re
from collections.abc import Iterable, Iterator
from decimal import Decimal, InvalidOperation
from functools import cache
from typing import NamedTuple

from text_to_num import alpha2digit

from reach_router.language.tables import table
from reach_router.language.text import Text

_DIGITS = re.compile(
    r"(?<![0-9a-z_])(?<![0-9][.])(?:[0-9]{1,3}(?:,[0-9]{3})+(?![0-9]|,[0-9])|[0-9]+|(?<![.])(?=\.[0-9]))"
    r"(?:\.[0-9]+)?(?:e[-+]?[0-9]{1,2}(?![0-9a-z]))?"
)
_LONGEST = 40  # characters; anything longer is an id or noise


class Numeral(NamedTuple):
    start: int
    end: int
    value: Decimal | None
    digits: str | None = None
    ordinal: bool = False
    weak: bool = False
    needs_time_unit: bool = False


def any_of(phrases: Iterable[str]) -> str:
    return "(?:" + "|".join(map(re.escape, sorted(phrases, key=len, reverse=True))) + ")"


def find_numerals(text: Text) -> list[Numeral]:
    found = [*_in_digits(text.lower), *_in_english(text.lower)]
    if not text.lower.isascii():
        found += _in_chinese(text)
    return sorted(found, key=lambda numeral: (numeral.start, -numeral.end))


def _in_digits(lower: str) -> Iterator[Numeral]:
    for match in _DIGITS.finditer(lower):
        written = match[0]
        value = Decimal(written.replace(",", "")) if len(written) <= _LONGEST else None
        yield Numeral(*match.span(), value, written if written.isdigit() else None)


@cache
def _english() -> re.Pattern[str]:
    words = table("numbers", "en")
    cardinal, ordinal = any_of(words["cardinals"]), any_of(words["ordinals"])
    after_power = "|".join(f"(?<={power}){words['power_joiner']}" for power in words["powers"])
    joined = rf"(?:{after_power}|{any_of(words['joiners'])}){cardinal}\b"
    return re.compile(
        rf"\b(?:(?P<amount>{any_of(words['amounts'])})\b"
        rf"|(?P<ordinal>(?:{cardinal}-)?{ordinal})\b"
        rf"|(?:a (?={any_of(words['powers'])}))?(?P<cardinal>{cardinal}\b(?:{joined}){{0,16}})"
        rf"|(?P<before_time>{any_of(words['before_time'])})\b)",
        re.ASCII,
    )


def _in_english(lower: str) -> Iterator[Numeral]:
    words = table("numbers", "en")
    for match in _english().finditer(lower):
        weak = match[0] in words["weak"]
        if match["amount"]:
            yield Numeral(*match.span(), Decimal(words["amounts"][match[0]]), weak=weak)
        elif match["before_time"]:
            value = Decimal(str(words["before_time"][match[0]]))
            yield Numeral(*match.span(), value, weak=value == 1, needs_time_unit=True)
        else:
            spoken = match["ordinal"] or match["cardinal"]
            parts = alpha2digit(spoken, "en", threshold=0).rstrip("stndrh").split()
            if len(parts) > 2 and all(len(part) <= 2 and part.isdigit() for part in parts):
                yield Numeral(*match.span(), None, "".join(parts))  # an id read out digit by digit
            else:
                value_read = _decimal(parts[0]) if len(parts) == 1 else None
                yield Numeral(*match.span(), value_read, ordinal=bool(match["ordinal"]), weak=weak)


@cache
def _chinese() -> re.Pattern[str]:
    words = table("numbers", "zh")
    digits, powers = words["digits"], words["powers"]
    return re.compile(
        rf"(?P<amount>{any_of(words['amounts'])})|(?P<other>{any_of(words['not_numbers'])}|{words['percent_prefix']})"
        rf"|(?P<half>{words['half']})"
        rf"|(?<![0-9a-z_.])(?:[0-9]{{1,12}}(?:\.[0-9]{{1,6}})? ?[{powers}]{{1,2}}){{1,4}}"
        r"(?:[0-9]{1,4}(?![0-9]))?"
        rf"|[{digits}{powers}]+(?:{words['point']}[{digits}]+[{powers}]?)?"
    )


def _in_chinese(text: Text) -> Iterator[Numeral]:
    words = table("numbers", "zh")
    for match in _chinese().finditer(text.lower):
        written = match[0].replace(" ", "")
        if match["other"] or (written[0] in words["powers"][1:]):
            continue
        if match["amount"]:
            yield Numeral(*match.span(), Decimal(words["amounts"][written]))
        elif match["half"]:
            yield Numeral(*match.span(), Decimal("0.5"), needs_time_unit=True)
        elif len(written) == 1:
            counted = text.lower[match.end() : match.end() + 1] in tuple(words["measures"])
            yield Numeral(
                *match.span(), _read_chinese(written), weak=not counted or _read_chinese(written) == 1
            )
        elif all(char in words["digits"] for char in written):
            # 两三 is "two or three"; a longer run is an id read out.
            spelled = "".join(str(_read_chinese(char)) for char in written)
            yield Numeral(*match.span(), None, spelled, weak=False)
        else:
            vague = re.search(rf"[{words['digits'][2:]}]{{2}}[{words['powers']}]", written)
            yield Numeral(*match.span(), None if vague else _read_chinese(written))


def _read_chinese(written: str) -> Decimal | None:
    words = table("numbers", "zh")
    if written in words["digit_values"]:
        return Decimal(words["digit_values"][written])
    import cn2an  # slow to import, and most requests write their numbers in digits

    if len(written) > _LONGEST:
        return None
    scale = 1
    if words["point"] in written and written[-1] in words["powers"]:
        written, scale = written[:-1], 10 ** words["exponents"][written[-1]]
    try:
        return Decimal(str(cn2an.cn2an(written, "smart"))) * scale
    except (ValueError, KeyError, IndexError):
        return None


def _decimal(written: str) -> Decimal | None:
    try:
        return Decimal(written)
    except InvalidOperation:
        return None

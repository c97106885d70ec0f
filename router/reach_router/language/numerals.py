"""Where numbers stand in a text, in digits or words, and what they are worth."""

import re
from collections.abc import Iterable, Iterator
from decimal import Decimal, InvalidOperation
from functools import cache

from text_to_num import alpha2digit

from reach_router.language.digits import LONGEST, Numeral, in_digits
from reach_router.language.tables import table
from reach_router.language.text import Text


def any_of(phrases: Iterable[str]) -> str:
    return "(?:" + "|".join(map(re.escape, sorted(phrases, key=len, reverse=True))) + ")"


def find_numerals(text: Text) -> list[Numeral]:
    found = [*in_digits(text), *_in_english(text.lower)]
    if not text.lower.isascii():
        found += _in_chinese(text)
    return sorted(found, key=lambda numeral: (numeral.start, -numeral.end))


@cache
def _english() -> re.Pattern[str]:
    words = table("numbers", "en")
    cardinal, ordinal = any_of(words["cardinals"]), any_of(words["ordinals"])
    after_power = "|".join(f"(?<={power}){words['power_joiner']}" for power in words["powers"])
    joined = rf"(?:{after_power}|{any_of(words['joiners'])}){cardinal}\b"
    kinds = ("cardinals", "ordinals", "amounts", "before_time", "vague_counts", "vague_amounts")
    # Most words start no number, and two letters show that sooner than every form can fail.
    openings = any_of({phrase[:2] for kind in kinds for phrase in words[kind]})
    return re.compile(
        rf"\b(?=[1-9]|{openings})(?:"
        rf"(?P<vague>{any_of(words['vague_counts'])} {any_of([*words['powers'], 'dozen', 'grand'])}"
        rf"|{any_of(words['vague_amounts'])})\b"
        rf"|(?P<above>a|[1-9]|{cardinal})[ -](?P<below>{any_of(words['denominators'])}) of an?\b"
        rf"|(?P<amount>{any_of(words['amounts'])})\b"
        rf"|(?P<ordinal>(?:{cardinal}-)?{ordinal})\b"
        rf"|(?:a (?={any_of(words['powers'])}))?(?P<cardinal>{cardinal}\b(?:{joined}){{0,16}})"
        rf"|(?P<before_time>{any_of(words['before_time'])})\b)",
        re.ASCII,
    )


def _in_english(lower: str) -> Iterator[Numeral]:
    words = table("numbers", "en")
    for match in _english().finditer(lower):
        weak = match[0] in words["weak"]
        if match["vague"]:
            yield Numeral(*match.span(), None)
        elif match["above"]:
            above = "1" if match["above"] == "a" else alpha2digit(match["above"], "en", threshold=0)
            count = _decimal(above)
            yield Numeral(*match.span(), count and count / words["denominators"][match["below"]])
        elif match["amount"]:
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
    whole = f"(?:[0-9]{{1,4}}|[{digits}{powers}]{{1,8}})"
    # 数 and 上 also end words (人数十个, 加上百分之五), so they are vague only before the larger powers.
    counts = words["vague_counts"]
    phrases = (*words["amounts"], *words["not_numbers"], *counts, words["half"], *digits, *powers)
    openings = "".join(sorted({phrase[0] for phrase in phrases}))
    return re.compile(
        rf"(?=[0-9{openings}])(?:(?P<amount>{any_of(words['amounts'])})"
        rf"|(?!{words['percent_prefix']})(?<![0-9.])(?P<below>{whole}){words['fraction']}(?P<above>{whole})"
        rf"|(?P<vague>{any_of(counts[:2])}[{powers}]+|{any_of(counts)}"
        rf"(?![{powers}]{words['fraction']})[{powers[1:]}]+)"
        rf"|(?P<other>(?!.{words['point']}[{digits}](?!{words['point']})){any_of(words['not_numbers'])}"
        rf"|{words['percent_prefix']})"
        rf"|(?P<half>{words['half']})"
        rf"|(?<![0-9a-z_.])(?:[0-9]{{1,12}}(?:\.[0-9]{{1,6}})? ?[{powers}]{{1,2}}){{1,4}}"
        r"(?:[0-9]{1,4}(?![0-9]))?"
        rf"|[{digits}{powers}]+(?:{words['point']}[{digits}]+[{powers}]{{0,2}})?)"
    )


def _in_chinese(text: Text) -> Iterator[Numeral]:
    words = table("numbers", "zh")
    for match in _chinese().finditer(text.lower):
        written = match[0].replace(" ", "")
        if match["other"] or (written[0] in words["powers"][1:] and not match["below"]):
            continue
        if match["vague"]:
            yield Numeral(*match.span(), None)
        elif match["below"]:
            above, below = read_chinese(match["above"]), read_chinese(match["below"])
            yield Numeral(*match.span(), above / below if above and below else None)
        elif match["amount"]:
            yield Numeral(*match.span(), Decimal(words["amounts"][written]))
        elif match["half"]:
            yield Numeral(*match.span(), Decimal("0.5"), needs_time_unit=True)
        elif len(written) == 1:
            counted = text.lower[match.end() : match.end() + 1] in tuple(words["measures"])
            yield Numeral(
                *match.span(), read_chinese(written), weak=not counted or read_chinese(written) == 1
            )
        elif all(char in words["digits"] for char in written):
            # 两三 is "two or three"; a longer run is an id read out.
            spelled = "".join(str(read_chinese(char)) for char in written)
            yield Numeral(*match.span(), None, spelled, weak=False)
        else:
            vague = re.search(rf"[{words['digits'][2:]}]{{2}}[{words['powers']}]", written)
            yield Numeral(*match.span(), None if vague else read_chinese(written))


def read_chinese(written: str) -> Decimal | None:
    words = table("numbers", "zh")
    if written.isascii():
        return _decimal(written)
    if written in words["digit_values"]:
        return Decimal(words["digit_values"][written])
    if written in words["exponents"]:
        return Decimal(10 ** words["exponents"][written])
    if len(written) > LONGEST:
        return None
    # cn2an computes in floats, so it is given whole numbers only.
    figure = written.rstrip(words["powers"])
    scale = 10 ** sum(words["exponents"][power] for power in written[len(figure) :])
    whole, point, decimals = figure.partition(words["point"])
    if point:
        value = read_chinese(whole)
        part = Decimal("0." + "".join(str(words["digit_values"][digit]) for digit in decimals))
        return None if value is None else (value + part) * scale
    if figure.isascii() and figure:
        return Decimal(figure) * scale
    import cn2an  # slow to import, and most requests write their numbers in digits

    try:
        return Decimal(str(cn2an.cn2an(written, "smart")))
    except (ValueError, KeyError, IndexError):
        return None


def _decimal(written: str) -> Decimal | None:
    try:
        return Decimal(written)
    except InvalidOperation:
        return None

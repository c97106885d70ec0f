"""Numbers in digits, with the separators of any country."""

import re
import unicodedata
from collections.abc import Iterator
from decimal import Decimal
from typing import NamedTuple

from reach_router.language.tables import table
from reach_router.language.text import Text

LONGEST = 40  # characters; anything longer is an id or noise
_VULGAR = "¼½¾⅓⅔⅕⅖⅗⅘⅙⅚⅛⅜⅝⅞"
_AFTER_SIGN = "(?<=[$€£¥₹])"
# The first form that fits wins.
_NUMBER = re.compile(
    rf"""
    (?=[0-9.{_VULGAR}]) (?<![0-9a-z_]) (?<![0-9][.]) (?:
        (?:(?P<whole>[0-9]{{1,3}}) (?:[ -]|[ ]and[ ])?)? (?P<vulgar>[{_VULGAR}])
      | (?<!/) (?:(?P<units>[0-9]{{1,3}}) (?:[ -]|[ ]and[ ]))?
        (?P<above>[1-9][0-9]?) [/⁄] (?P<below>16|32|10|[234568]) (?![0-9/]) (?P<of>[ ]of[ ]an?\b)?
      | (?P<continental> [1-9][0-9]{{0,2}} (?: (?:[. ][0-9]{{3}})+ ,[0-9]{{1,2}} | (?:\.[0-9]{{3}}){{2}} )
                       | (?<![0-9],) 0,[0-9]{{3}} ) (?![0-9]|[.,][0-9])
      | (?P<grouped>
          (?: [1-9][0-9]{{0,2}} (?: (?:,[0-9]{{3}})+ | (?:'[0-9]{{3}})+ | (?:[ ][0-9]{{3}}){{0,3}}[ ]000 )
            | {_AFTER_SIGN} [1-9][0-9]{{0,2}} (?: (?:[ ][0-9]{{3}})+ | (?:,[0-9]{{2}})+,[0-9]{{3}} )
            | [1-9][0-9]? (?:,[0-9]{{2}})+ ,0[0-9]{{2}} )
          (?![0-9]|,[0-9]) (?:\.[0-9]+)? )
      | (?<![0-9],) (?P<comma> (?:0|[1-9][0-9]{{0,8}}),[0-9]{{1,2}} ) (?![0-9]|[.,:/-][0-9])
      | (?:[0-9]+|(?<![.])(?=\.[0-9])) (?:\.[0-9]+)? (?:e[-+]?[0-9]{{1,2}}(?![0-9a-z]))?
    )""",
    re.VERBOSE,
)
_POINT_OR_GROUP = re.compile(r"[1-9][0-9]{0,2}\.[0-9]{3}")
_LAST_WORD = re.compile(r"([a-z]+):? \Z")


class Numeral(NamedTuple):
    """A number without its sign and unit. `value` is None where it is no single number."""

    start: int
    end: int
    value: Decimal | None
    digits: str | None = None
    ordinal: bool = False
    weak: bool = False
    needs_time_unit: bool = False
    grouped: Decimal | None = None  # what 1.250 is worth if its point groups thousands
    or_two: bool = False  # unless a unit follows, it may be two numbers: 3,4 and 3/4


def in_digits(text: Text) -> Iterator[Numeral]:
    for match in _NUMBER.finditer(text.lower):
        written, (start, end) = match[0], match.span()
        if len(written) > LONGEST:
            yield Numeral(start, end, None, written if written.isdigit() else None)
        elif match.lastgroup is None:
            grouped = Decimal(written.replace(".", "")) if _POINT_OR_GROUP.fullmatch(written) else None
            yield Numeral(
                start, end, Decimal(written), written if written.isdigit() else None, grouped=grouped
            )
        elif match["vulgar"]:
            above, below = unicodedata.normalize("NFKC", match["vulgar"]).split("⁄")
            yield Numeral(start, end, int(match["whole"] or 0) + Decimal(above) / Decimal(below))
        elif match["above"]:
            part = Decimal(match["above"]) / Decimal(match["below"])
            if part < 1:
                yield Numeral(
                    start, end, int(match["units"] or 0) + part, or_two=not (match["units"] or match["of"])
                )
            else:
                yield from each_run(text, start, end)
        elif match["grouped"]:
            yield Numeral(start, end, Decimal(re.sub("[,' ]", "", written)))
        elif match["comma"] and text.language == "zh":  # Chinese has no decimal comma
            yield from each_run(text, start, end)
        else:
            value = Decimal(re.sub("[. ]", "", written).replace(",", "."))
            yield Numeral(start, end, value, or_two=bool(match["comma"]))


def each_run(text: Text, start: int, end: int) -> Iterator[Numeral]:
    """The runs of digits in a span, each as a number of its own."""
    for run in re.compile("[0-9]+").finditer(text.lower, start, end):
        yield Numeral(*run.span(), Decimal(run[0]), run[0])


def opens_a_list(lower: str, start: int) -> bool:
    """Whether several numbers are expected here: after a bracket, or a plural as in "seats 3,4"."""
    if lower[start - 1 : start] in ("(", "[", "{"):
        return True
    word = _LAST_WORD.search(lower, max(0, start - 24), start)
    return word is not None and word[1].endswith("s") and word[1] not in table("numbers", "en")["not_plural"]

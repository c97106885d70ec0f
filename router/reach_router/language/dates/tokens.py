"""A request cut into the pieces that the date grammar reads."""

import re
from functools import cache

from reach_router.language.tables import table

_AREAS = "africa|america|antarctica|asia|atlantic|australia|europe|indian|pacific"

# A named group is a shape, which the tables refer to by that name. The first that fits wins.
_TOKEN = re.compile(
    rf"""
      (?P<ADDRESS> https?://[!-~]+ | @[\w.-]+ )
    | (?P<ZONE_NAME> (?:{_AREAS}) (?:/[a-z_]+(?:-[a-z_]+)*){{1,2}} )
    | (?<=\d)[a-z]+ | (?<=\d{{4}}-)w(?=\d\d) | (?P<GLUED_WORD> [a-z]{{3,9}}+ (?=\d\d?\b) ) | [a-z][a-z0-9_]*
    | (?=\d) (?:
          (?P<TIMESTAMP> \d{{4}}-\d\d-\d\d (?: t\d\d:\d\d (?::\d\d(?:\.\d+)?)? | [ ]\d\d:\d\d:\d\d(?:\.\d+)? )
                         (?: z | [+-]\d\d:?\d\d(?![\d:]) | \+\d\d(?![\d:]) )? )
        | (?P<YEAR_FIRST> [12]\d{{3}} (?: -\d\d?- | /\d\d?/ | \.\d\d?\. ) \d\d? (?!\d) )
        | (?P<YEAR_LAST> \d\d? (?: -\d\d?- | /\d\d?/ | \.\d\d?\. ) (?:19|2[01])\d\d (?!\d)
                       | \d\d?/\d\d?/\d\d (?!\d) )
        | (?P<SHORT_YEAR_LAST> \d\d? (?: -\d\d?- | \.\d\d\. ) \d\d (?!\d) )
        | (?P<PACKED_DAY> (?:19|20)\d\d [01]\d [0-3]\d (?!\d) )
        | (?P<CLOCK> \d\d?:\d\d (?::\d\d)? (?!\d) )
        | (?P<SLASHED> \d\d?/\d\d? (?!\d) )
        | (?P<DECIMAL> \d{{1,4}}\.\d{{1,2}} (?!\d) )
        | (?P<THOUSANDS> \d{{1,3}} (?:,\d{{3}}){{1,2}} (?!\d) )
        | (?P<SMALL> \d\d? (?!\d) )
        | (?P<YEAR_DIGITS> (?:1[789]|2[01])\d\d (?!\d) )
        | (?P<DIGITS> \d{{1,9}} (?!\d) )
        | \d+
      )
    | \S
    """,
    re.ASCII | re.VERBOSE,
)

# What would make a date part of an id, an address, a file name or an amount.
_JOINED_BEFORE = re.compile(
    r"""
      (?<=[a-z0-9_])[a-z0-9] | (?<=[_#$¥€£]). | (?<=[a-z0-9][-/])\d | (?<=\d[.:])\d | (?<=\d-)[a-z]
    | (?<=[a-z]/)[a-z]+[-/.]\w
    """,
    re.ASCII | re.VERBOSE,
)
_JOINED_AFTER = re.compile(
    r"""
      (?<=[a-z0-9])(?: [a-z0-9_%] | [\w.+-]{0,64}@\w ) | (?<=\d)(?: [-/][a-z0-9] | [.:]\d )
    | (?<=[a-z])-\d | (?<=[a-z0-9])[\w-]{0,64}\.[a-z]{2,4}\b
    """,
    re.ASCII | re.VERBOSE,
)


def scan(lower: str) -> list[re.Match[str]]:
    """Chinese is read by the character. MAY2026 is one word, while Dec31 is two and 5MAY2026 three."""
    return list(_TOKEN.finditer(lower))


def simplified(lower: str) -> str:
    """The Chinese table is written in simplified characters only."""
    return lower.translate(_simplifications())


def stands_alone(plain: str, start: int, end: int) -> bool:
    """Whether a stretch is free of the characters around it.

    Case matters only after a full stop: `today.pdf` is a file and `today.Then` a missing space.
    """
    before = plain[max(start - 2, 0) : start]
    if _JOINED_BEFORE.match((before + plain[start : start + 16]).lower(), len(before)):
        return False
    after = plain[end - 1 : end + 72]
    return (after[1:2] == "." and after[2:3].isupper()) or not _JOINED_AFTER.match(after.lower(), 1)


@cache
def _simplifications() -> dict[int, int]:
    script = table("dates", "zh")["script"]
    return str.maketrans(script["traditional"], script["simplified"])

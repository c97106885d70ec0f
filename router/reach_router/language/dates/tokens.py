"""A request cut into the pieces that the date grammar reads."""

import re
from functools import cache

from reach_router.language.tables import table

_AREAS = "africa|america|antarctica|asia|atlantic|australia|europe|indian|pacific|us|canada|etc"
_FRACTION = r"(?:\.\d+|,\d{3}(?!\d))?"
_MONTH = r"(?:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]{0,6}"
# A minus straight after minutes, or before a clock, is likelier a range: 10:00-1200, 08:00 -09:00.
_OFFSET = r"""(?: (?: [ ]?\+ | (?:[ ]|(?<=:\d\d:\d\d))- | [ ](?:gmt|utc)[+-] ) (?:0\d|1[0-4])[0134][05]
                | (?<=:\d\d:\d\d)[ ]-(?:0\d|1[0-2]):[03]0 (?!:) )"""

# The stamps of mail, logs and `date`, which have an offset or end in their year.
_STAMP = rf"""
    (?P<STAMP> (?:(?:mon|tue|wed|thu|fri|sat|sun)[a-z]{{0,6}},?[ ])? (?:
        (?: \d\d?[ /-]{_MONTH}[ /-]\d{{4}} | {_MONTH}[ ]\d\d?,?[ ]\d{{4}}
          | \d{{4}}[-/.](?:0?[1-9]|1[0-2])[-/.]\d\d? )
        (?:,?[ ]|:) \d\d?:\d\d (?::\d\d{_FRACTION})? (?:[ ]?[ap]m)? {_OFFSET}
      | \d\d?/{_MONTH}/\d{{4}} :\d\d:\d\d:\d\d
      | {_MONTH}[ ]\d\d?[ ]\d\d:\d\d:\d\d (?:[ ](?:utc|msk|[a-z]{{1,3}}[sdemk]t))? [ ](?:19|20)\d\d {_OFFSET}?
    ) (?!\d) )
"""
_CLOCK = re.compile(r":\d\d")

# A named group is a shape, which the tables refer to by that name. The first that fits wins.
_TOKEN = re.compile(
    rf"""
      (?P<ADDRESS> https?://[!-~]+ | @[\w.-]+ )
    | (?P<ZONE_NAME> etc/gmt[+-]\d\d? | (?:{_AREAS}) (?:/[a-z_]+(?:-[a-z_]+)*){{1,2}} )
    | (?<=\d)[a-z]+ | (?<=\d{{4}}-)w(?=\d\d) | (?P<GLUED_WORD> [a-z]{{3,9}}+ (?=\d\d?\b) ) | [a-z][a-z0-9_]*
    | (?=\d) (?:
          (?P<TIMESTAMP> (?: \d{{4}}-\d\d-\d\d
                             (?: t\d\d:\d\d (?::\d\d{_FRACTION})? | [ ]\d\d:\d\d:\d\d{_FRACTION} )
                           | (?:19|20)\d{{6}} t \d{{6}} (?!\d) )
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
_MONTHS_OR_MILLIONS = re.compile(r"\d ?M\b")  # unlike 5m, never minutes


def scan(lower: str) -> list[re.Match[str]]:
    """Chinese is read by the character. MAY2026 is one word, while Dec31 is two and 5MAY2026 three."""
    return list((_with_stamps() if _CLOCK.search(lower) else _TOKEN).finditer(lower))


def simplified(lower: str) -> str:
    """The Chinese table is written in simplified characters only."""
    return lower.translate(_simplifications())


def stands_alone(plain: str, start: int, end: int) -> bool:
    """Whether a span is free of the characters around it.

    Case matters after a full stop: `today.pdf` is a file and `today.Then` a missing space.
    """
    if _MONTHS_OR_MILLIONS.search(plain, start, end):
        return False
    before = plain[max(start - 2, 0) : start]
    if _JOINED_BEFORE.match((before + plain[start : start + 16]).lower(), len(before)):
        return False
    after = plain[end - 1 : end + 72]
    return (after[1:2] == "." and after[2:3].isupper()) or not _JOINED_AFTER.match(after.lower(), 1)


@cache
def _with_stamps() -> re.Pattern[str]:
    return re.compile(f"{_STAMP} | {_TOKEN.pattern}", _TOKEN.flags)


@cache
def _simplifications() -> dict[int, int]:
    script = table("dates", "zh")["script"]
    return str.maketrans(script["traditional"], script["simplified"])

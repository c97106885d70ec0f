"""The actions that a text names, as bits, and how a request's compare with a tool's."""

import re
from collections.abc import Iterator
from functools import cache
from typing import NamedTuple

from reach_router.language.tables import LANGUAGES, table
from reach_router.language.text import HAN

# Chinese goes by characters, which needs no dictionary and no spaces.
UNIT = re.compile(rf"[{HAN}]|[^\W_{HAN}]+(?:(?:'|[-_.:/,](?=\d))[^\W_{HAN}]+)*|[%$€£¥@#]")

_TABLES = [table("retrieval", language) for language in LANGUAGES]
_BITS = {name: 1 << place for place, name in enumerate(_TABLES[0]["actions"])}
_MODIFIER_MARKS = frozenset(mark for words in _TABLES for mark in words["modifier_marks"])


def _bits(*names: str) -> int:
    return sum(_BITS[name] for name in names)


FILLER = 0
READ = _bits("read")
# "Make a list", "send me" and "I want to buy" are also ways to ask for a look.
_ALTERING = sum(_BITS.values()) - _bits("read", "create", "acquire", "send", "export", "copy")
_OPPOSITES = [
    (_bits("remove"), _bits("create", "acquire", "update", "approve", "enable", "send", "move")),
    (_bits("disable"), _bits("enable", "create")),
    (_bits("reject"), _bits("approve")),
]


class ToolActions(NamedTuple):
    """The actions that a tool names itself, and those that its examples show."""

    own: int  # those of its name and description
    shown: int  # those of any of its texts
    changes: bool


class Agreement(NamedTuple):
    """How a request's action compares with each contender's."""

    same_action: bool
    other_action: bool  # the request orders what none of the tool's texts mention, and the tool has its own
    opposite_action: bool
    alters_a_read: bool
    only_asks: bool  # the request is a question, and the tool changes something


def compare(named: int, commands: int, tool: ToolActions) -> Agreement:
    asked = commands or named
    foreign = 0 if commands & ~READ & tool.shown else commands & ~READ
    return Agreement(
        bool((asked & ~READ or asked) & tool.own),
        bool(foreign and (tool.changes or tool.own)),
        bool(foreign and foreign & _opposites(tool.own, tool.changes)),
        bool(foreign & _ALTERING) and tool.own == READ and not commands & READ,
        asked == READ and tool.changes,
    )


@cache
def _opposites(own: int, changes: bool) -> int:
    if changes and not own:  # whatever it does, a tool that never speaks of removing does not remove
        return _bits("remove")
    found = 0
    for first, second in _OPPOSITES:
        found |= (second if own & first else 0) | (first if own & second else 0)
    return found


def find_phrases(units: list[str]) -> Iterator[tuple[int, int, int]]:
    """The start, end and action (or `FILLER`) of each phrase of the tables: the longest, without overlaps."""
    known = _phrases_by_first_unit()
    end = 0
    for start, unit in enumerate(units):
        for phrase, action in known.get(unit, ()) if start >= end else ():
            if units[start : start + len(phrase)] == phrase:
                end = start + len(phrase)
                if action == FILLER or not _MODIFIER_MARKS.intersection(units[end : end + 1]):
                    yield start, end, action
                break


@cache
def _phrases_by_first_unit() -> dict[str, list[tuple[list[str], int]]]:
    by_first: dict[str, list[tuple[list[str], int]]] = {}
    for words in _TABLES:
        kinds = {FILLER: words["filler"]} | {_BITS[name]: ways for name, ways in words["actions"].items()}
        for action, phrases in kinds.items():
            for phrase in phrases:
                first, *rest = UNIT.findall(phrase)
                for form in (first,) if action == FILLER else (first, f"{first}s", f"{first}es"):
                    by_first.setdefault(form, []).append(([form, *rest], action))
    return {first: sorted(found, key=lambda entry: -len(entry[0])) for first, found in by_first.items()}

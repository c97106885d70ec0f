"""Matching a request against the sentence rules."""

from collections.abc import Iterator, Sequence
from functools import lru_cache
from typing import NamedTuple

import re2

from reach_router.catalog.sentences import patterns_of, regex_options
from reach_router.catalog.tables import Rule
from reach_router.language.lexicon import cue_phrases
from reach_router.language.text import Text

_MARKS = " \n.,!?;:~，。、"
_SET_MEMORY = 256 << 20  # RE2's default holds a few hundred sentences


class RuleMatch(NamedTuple):
    """A rule that fits a whole request, and the words in each of its slots."""

    rule: Rule
    slots: dict[str, tuple[int, int]]
    source: str  # the sentence or regex


class Rules:
    """A project's sentence rules, indexed so that few are tried on a request."""

    def __init__(self, rules: Sequence[Rule]) -> None:
        self._patterns = [(rule, pattern) for rule in rules for pattern in patterns_of(rule)]
        options = regex_options()
        options.max_mem = _SET_MEMORY
        self._set = re2.Set.FullMatchSet(options)
        for _, pattern in self._patterns:
            self._set.Add(pattern.regex.pattern)
        self._set.Compile()

    def matches(self, text: Text) -> Iterator[RuleMatch]:
        """Rules that cover the whole request, courtesies at its ends aside, in their written order."""
        for start, end in extents(text) if self._patterns else ():
            core = text.plain[start:end]
            for index in sorted(self._set.Match(core) or ()):
                rule, pattern = self._patterns[index]
                match = pattern.regex.fullmatch(core)
                spans = ((name, *match.span(group)) for group, name in pattern.slots.items())
                slots = {name: (start + first, start + last) for name, first, last in spans if first < last}
                yield RuleMatch(rule, slots, pattern.source)


@lru_cache(maxsize=16)  # rules and templates both ask
def extents(text: Text) -> list[tuple[int, int]]:
    """The barest form first, or a trailing slot would take the "please"."""
    lower = text.lower
    whole = _trim(lower, 0, len(lower))
    start, end = whole
    courtesies = [cue for cue in cue_phrases().find(lower) if "courtesy" in cue.value]
    for cue in courtesies:
        if cue.start == start:
            start = _trim(lower, cue.end, end)[0]
    for cue in reversed(courtesies):
        if cue.end == end and cue.start >= start:
            end = _trim(lower, start, cue.start)[1]
    return list(dict.fromkeys([(start, end), (whole[0], end), (start, whole[1]), whole, (0, len(lower))]))


def _trim(lower: str, start: int, end: int) -> tuple[int, int]:
    while start < end and lower[start] in _MARKS:
        start += 1
    while start < end and lower[end - 1] in _MARKS:
        end -= 1
    return start, end

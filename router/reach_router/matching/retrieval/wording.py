"""The words of a text as hashed, weighted terms, and the actions that it names."""

import re
from collections.abc import Iterable
from dataclasses import dataclass
from functools import lru_cache
from itertools import pairwise
from typing import NamedTuple
from zlib import crc32

import numpy as np

from reach_router.language.text import is_han
from reach_router.language.words import WORDS_KEPT, stem
from reach_router.matching.retrieval.actions import FILLER, READ, UNIT, find_phrases
from reach_router.matching.retrieval.encoding import Vectors

Terms = dict[int, float]

_QUOTED = re.compile(r'"[^"]{1,200}"|“[^“”]{1,200}”|「[^「」]{1,200}」')
_CLAUSE_BREAK = re.compile(r"[,.;:!?](?!\d)|[，。\n—]| - ")
_DIGITS = re.compile(r"\d+")
_LETTERS = re.compile(r"[^\W\d]+")
_LONGEST_SPELLING = 30

_FILLER_WEIGHT = 0.7
_VALUE_WEIGHT = 0.55
_QUOTED_WEIGHT = 0.2
_MARK_WEIGHT = 0.3
_PAIR_WEIGHT = 0.8
_EDGE = 3  # the term for either end of a text. Those of actions have a single bit.


@dataclass(frozen=True)
class Wording:
    """The terms and actions of one text."""

    words: Terms  # stems, Chinese characters and their pairs, and actions
    terms: Terms  # the same, and pairs of words
    spellings: Terms  # runs of letters, which survive typos and compounds
    actions: int  # a bit for each action that it names
    commands: int  # those that it asks for outright
    emphasis: Vectors  # the weight of each character of the text


class _Unit(NamedTuple):
    term: int
    weight: float
    han: bool
    spellings: tuple[int, ...]


def read_wording(lower: str, values: Iterable[tuple[int, int]] = ()) -> Wording:
    """`values` are spans known to be arguments. Like quotations, they say little about the action."""
    matches = list(UNIT.finditer(lower))
    surfaces = [match[0] for match in matches]
    units = [_unit(surface) for surface in surfaces]
    weights = [unit.weight for unit in units]
    muted = {place: _VALUE_WEIGHT for span in values for place in range(*span)}
    muted |= {place: _QUOTED_WEIGHT for quote in _QUOTED.finditer(lower) for place in range(*quote.span())}
    for index, match in enumerate(matches if muted else ()):
        if match.start() in muted:
            surfaces[index], weights[index] = "", muted[match.start()]

    words: Terms = {}
    actions = commands = 0
    opening = 0  # the unit before which its clause has had only filler
    for start, end, action in find_phrases(surfaces):
        opens = start == opening or _CLAUSE_BREAK.search(
            lower, matches[start - 1].start(), matches[start].start()
        )
        if action in (FILLER, READ):
            weights[start:end] = [_FILLER_WEIGHT] * (end - start)
        if action == FILLER:
            opening = end if opens else opening
            continue
        actions |= action
        # A Chinese verb may stand anywhere, but a lone character may be part of any word.
        if opens or (units[start].han and end - start > 1):
            commands |= action
        words[action] = _FILLER_WEIGHT if action == READ else 1.0

    spellings: Terms = {}
    emphasis = [_MARK_WEIGHT] * len(lower)
    for match, unit, weight in zip(matches, units, weights, strict=True):
        words[unit.term] = max(weight, words.get(unit.term, 0))
        emphasis[match.start() : match.end()] = [weight] * len(match[0])
        if weight == 1 or (unit.weight < 1 and weight > _QUOTED_WEIGHT):
            spellings.update(dict.fromkeys(unit.spellings, 1.0))

    pairs: Terms = {}
    edge = (_Unit(_EDGE, 1.0, False, ()), _FILLER_WEIGHT)
    for (first, first_weight), (second, second_weight) in pairwise(
        [edge, *zip(units, weights, strict=True), edge]
    ):
        pair = first.term * 0x7FFF_FFED + second.term  # within 63 bits
        weight = _PAIR_WEIGHT * (first_weight * second_weight) ** 0.5
        (words if first.han and second.han else pairs)[pair] = weight
    # Small words tell one phrasing from another, but say nothing about what a tool is for.
    subject = {term: weight**2.5 for term, weight in words.items()}
    return Wording(subject, words | pairs, spellings, actions, commands, np.array(emphasis, dtype=np.float32))


@lru_cache(maxsize=WORDS_KEPT)
def _unit(surface: str) -> _Unit:
    if is_han(surface):
        term = crc32(surface.encode())
        return _Unit(term, 1.0, True, (term,))
    if _DIGITS.search(surface):
        # Of an id, a number or a date, only the shape carries over to another request.
        lettered = _DIGITS.sub("0", surface)
        shape = _DIGITS.sub("0", _LETTERS.sub("a", surface))
        return _Unit(
            crc32(shape.encode()), _VALUE_WEIGHT, False, (crc32(lettered.encode()),) * (lettered != shape)
        )
    padded = f" {surface[:_LONGEST_SPELLING]} "
    runs = (padded[start : start + size] for size in (3, 4) for start in range(len(padded) - size + 1))
    return _Unit(crc32(stem(surface).encode()), 1.0, False, tuple(crc32(run.encode()) for run in runs))

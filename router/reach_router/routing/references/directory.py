"""The names of one lookup's rows, and where a text says one."""

import re
import unicodedata
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from enum import IntEnum
from functools import cache, cached_property
from heapq import nsmallest
from itertools import chain, islice, permutations
from typing import Any, NamedTuple

from rapidfuzz import fuzz, process

from reach_router.catalog.kinds import reference_words
from reach_router.catalog.tables import LookupEntry
from reach_router.language.text import HAN, fold, is_han
from reach_router.language.words import split_name
from reach_router.policy.screening import MASKED

MOST_OPTIONS = 12
_HEAD, _TAIL = 300, 100  # characters; the middle of a longer request is some text, and names no thing
_LONGEST_NAME = 200  # characters
_MOST_WORDS = 40  # of a name that is found
_MOST_REPEATS = 3  # of one word in it
_MOST_PERMUTED = 3  # fields
_MOST_CHECKED = 200  # rows that have every character of a Chinese name, in whatever order
_ALIKE = 80  # of 100, from which a name is offered as what a typo may have meant


class Grade(IntEnum):
    """How well words fit a name. From `SHORT` up, a write may run on them."""

    NEAR = 0  # a typo, or a name with another word in it
    PART = 1  # some of its words: "Omar" for Omar Haddad
    SHORT = 2  # all but its legal form
    FIELD = 3  # one of several fields
    WHOLE = 4


class Thing(NamedTuple):
    """An id, with its name and its row where those are known."""

    value: Any
    name: str | None = None
    row: dict[str, Any] | None = None


class NameWord(NamedTuple):
    """A word or a Chinese character, without case and accents, and its place in the text."""

    key: str
    start: int
    end: int


class NameHit(NamedTuple):
    """A span of a text, and the things whose name it may be."""

    start: int
    end: int
    grade: Grade
    things: tuple[Thing, ...]


@cache
def _legal_forms() -> dict[str, str]:
    lines = map(str.split, reference_words("legal_forms"))
    return {spelling: f"<{line[0]}>" for line in lines for spelling in line}


@cache
def _word_pattern() -> re.Pattern[str]:
    chinese = (word for word in (*_legal_forms(), *reference_words("joining")) if is_han(word[0]))
    phrases = "|".join(sorted(chinese, key=len, reverse=True))
    return re.compile(rf"'s\b|{phrases}|[{HAN}]|[^\W_{HAN}]+[+#]*")


def is_in_reach(position: int, lower: str) -> bool:
    return position < _HEAD or position >= len(lower) - _TAIL


def name_words(lower: str) -> list[NameWord]:
    """Without what only joins them, so that "Stark & Sons, Ltd." reads as "stark and sons limited" does."""
    forms, joining = _legal_forms(), reference_words("joining")
    return [
        NameWord(forms.get(found[0]) or _unaccented(found[0]), *found.span())
        for found in _word_pattern().finditer(lower)
        if found[0] not in joining and is_in_reach(found.start(), lower)
    ]


def _unaccented(word: str) -> str:
    if word.isascii() or is_han(word[0]):
        return word
    return "".join(char for char in unicodedata.normalize("NFD", word) if not unicodedata.combining(char))


def _keys(name: str) -> tuple[str, ...]:
    return tuple(word.key for word in name_words(name.lower() if name.isascii() else fold(name)))


def field_of(row: Any, name: str) -> Any:
    """A dotted name reaches into objects. What is masked is not there."""
    for key in [name] if isinstance(row, dict) and name in row else name.split("."):
        row = row.get(key) if isinstance(row, dict) else None
    return None if row == MASKED else row


def names_of(row: Any, fields: Iterable[str]) -> list[str]:
    """A field may hold a list of aliases."""
    values = (field_of(row, name) for name in fields)
    items = (item for value in values for item in (value if isinstance(value, list) else [value]))
    return [item for item in items if isinstance(item, str) and 0 < len(item.strip()) <= _LONGEST_NAME]


class Directory:
    """Things by their names. It is `complete` if no row of the caller's is missing from it."""

    def __init__(self, lookup: LookupEntry, rows: Iterable[Any], *, complete: bool = True) -> None:
        self.complete = complete
        self.things: list[Thing] = []
        self._fields: list[list[tuple[str, ...]]] = []
        self._exact: dict[tuple[str, ...], list[tuple[Grade, int]]] = defaultdict(list)
        self._having: dict[str, set[int]] = defaultdict(set)
        in_parts = all(split_name(name) in reference_words("name_parts") for name in lookup.match)
        main = [name for name in lookup.match if split_name(name) in reference_words("name_fields")]
        lesser = Grade.SHORT if in_parts else Grade.FIELD
        for row in rows:
            value, names = field_of(row, lookup.value), names_of(row, lookup.match)
            if names and isinstance(value, str | int) and not isinstance(value, bool):
                plain = [name for name in names if "@" not in name] or names
                own = names_of(row, main) if len(names) > 1 else names
                thing = Thing(value, _full_name(names) if in_parts else ", ".join(plain), row)
                self._add(thing, {name: Grade.WHOLE if name in own else lesser for name in names})

    def _add(self, thing: Thing, names: dict[str, Grade]) -> None:
        number, wordings = len(self.things), {_keys(name): grade for name, grade in names.items()}
        # No part of an address is a name.
        fields = [keys for name, keys in zip(names, wordings, strict=False) if keys and "@" not in name]
        self.things.append(thing)
        self._fields.append(fields)
        for size in range(2, min(len(fields), _MOST_PERMUTED) + 1):
            joined = (sum(order, ()) for order in permutations(fields[:_MOST_PERMUTED], size))
            wordings |= dict.fromkeys(joined, Grade.WHOLE)
        for keys in list(wordings):
            wordings.setdefault(tuple(key for key in keys if key[0] != "<"), Grade.SHORT)
        if isinstance(thing.value, str) and not any(
            map(str.isdigit, thing.value)
        ):  # a slug is typed as it is
            wordings.setdefault(_keys(thing.value), Grade.SHORT)
        for keys, grade in wordings.items():
            self._exact[keys].append((grade, number))
        for key in {key for keys in wordings for key in keys}:
            self._having[key].add(number)

    def hits(self, words: Sequence[NameWord]) -> Iterator[NameHit]:
        """Every run of words that some name has all of. They overlap."""
        for first in range(len(words)):
            rows: set[int] | None = None
            keys: tuple[str, ...] = ()
            for word in words[first : first + _MOST_WORDS]:
                if word.end - words[first].start > _LONGEST_NAME:
                    break
                having = self._having.get(word.key, set())
                rows, keys = having if rows is None else rows & having, (*keys, word.key)
                if not rows or keys.count(word.key) > _MOST_REPEATS:
                    break
                grade, found = self._graded(keys, rows)
                if found and not all(key[0] == "<" for key in keys):
                    yield NameHit(words[first].start, word.end, grade, self._distinct(found))

    def has_a_name_in(self, words: Sequence[NameWord]) -> bool:
        keys = tuple(word.key for word in words)
        starts = (at for at, key in enumerate(keys) if key in self._having)
        return any(
            keys[at:end] in self._exact
            for at in starts
            for end in range(at + 1, min(at + _MOST_WORDS, len(keys)) + 1)
        )

    def _graded(self, keys: tuple[str, ...], rows: set[int]) -> tuple[Grade, list[int]]:
        """Only a whole name rules out the longer ones: "Acme" may be Acme Corp or Acme Labs."""
        exact = self._exact.get(keys, ())
        if whole := [(grade, number) for grade, number in exact if grade >= Grade.FIELD]:
            return max(whole)[0], [number for _, number in whole]
        short = [number for _, number in exact]
        if len(keys) == 1 and is_han(keys[0][0]):
            return Grade.SHORT, short
        fitting = (one for one in nsmallest(_MOST_CHECKED, rows) if self._has_in_order(one, keys))
        others = islice(fitting, MOST_OPTIONS + 2)
        return Grade.SHORT if short else Grade.PART, [*short, *others]

    def _has_in_order(self, number: int, keys: tuple[str, ...]) -> bool:
        """Chinese characters are a part of a name only as they stand there, in one piece or two."""
        said = "".join(key for key in keys if is_han(key[0]))
        written = " ".join(map("".join, self._fields[number])) if said else ""
        cuts = range(2, len(said) - 1)
        if any(key not in chain.from_iterable(self._fields[number]) for key in keys):
            return False
        return said in written or any(said[:at] in written and said[at:] in written for at in cuts)

    def resembling(self, words: Sequence[NameWord]) -> tuple[Thing, ...]:
        said = " ".join(word.key for word in words)
        alike = process.extract(said, self._spellings, scorer=fuzz.ratio, score_cutoff=_ALIKE, limit=3)
        return self._distinct([one for name, _, _ in alike for _, one in self._exact[tuple(name.split())]])

    @cached_property
    def _spellings(self) -> list[str]:
        return [" ".join(keys) for keys in self._exact if keys]

    def _distinct(self, numbers: list[int]) -> tuple[Thing, ...]:
        """One more than can be offered, so that a longer list shows as such."""
        by_value: dict[Any, Thing] = {}
        for number in numbers:
            by_value.setdefault(self.things[number].value, self.things[number])
            if len(by_value) > MOST_OPTIONS:
                break
        return tuple(by_value.values())


def _full_name(parts: list[str]) -> str:
    return "".join(reversed(parts)) if is_han(parts[0][0]) else " ".join(parts)

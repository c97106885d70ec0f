"""Finding many phrases in a text at once."""

from collections.abc import Mapping
from typing import Generic, NamedTuple, TypeVar

from ahocorasick_rs import AhoCorasick

from reach_router.language.text import is_han

T = TypeVar("T")


class Hit(NamedTuple, Generic[T]):
    """Where a phrase was found, and what it stands for."""

    start: int
    end: int
    value: T


class Phrases(Generic[T]):
    """A table of phrases, and what each stands for."""

    def __init__(self, values: Mapping[str, T]) -> None:
        self._values = list(values.values())
        self._automaton = AhoCorasick(list(values))

    def find_all(self, lower: str) -> list[Hit[T]]:
        """Whole words only: "paid" is not in "unpaid". Chinese has no such bounds."""
        return [
            Hit(start, end, self._values[index])
            for index, start, end in self._automaton.find_matches_as_indexes(lower, overlapping=True)
            if not _joined(lower, start) and not _joined(lower, end)
        ]

    def find(self, lower: str) -> list[Hit[T]]:
        return leftmost_longest(self.find_all(lower))


def leftmost_longest(hits: list[Hit[T]]) -> list[Hit[T]]:
    if len(hits) < 2:
        return hits
    kept: list[Hit[T]] = []
    for hit in sorted(hits, key=lambda hit: (hit.start, -hit.end)):
        if not kept or hit.start >= kept[-1].end:
            kept.append(hit)
    return kept


def _joined(lower: str, index: int) -> bool:
    if not 0 < index < len(lower):
        return False
    pair = lower[index - 1 : index + 1]
    if pair.isascii() and pair.isalnum():  # most hits are parts of words
        return True
    if " " in pair and "'" not in pair:
        return False
    return pair[1] == "'" and lower[index + 1 : index + 2] == "t" if "'" in pair else all(map(_in_word, pair))


def _in_word(char: str) -> bool:
    return (char.isalnum() or char == "_") and not is_han(char)

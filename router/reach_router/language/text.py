"""A request in normal form, with the way back to what was typed."""

import re
import unicodedata
from collections.abc import Iterator
from copy import copy
from functools import cached_property
from operator import attrgetter
from typing import NamedTuple

from reach_router.language.tables import Language

HAN = "\u3400-\u4dbf\u4e00-\u9fff\uf900-\ufaff"
_HAN = re.compile(f"[{HAN}]")
_LETTER = rf"[^\W_{HAN}]"
_TOKEN = re.compile(rf"[{HAN}]+|{_LETTER}+(?:(?:[_']|(?<=\d)[.,](?=\d)){_LETTER}+)*|\S")
_ODD_SPACE = re.compile(r"\s\s|[^\S \n]")
_SURROGATE = re.compile("[\ud800-\udfff]")
# The Chinese comma stays as it is: as "," it would join 100，200 into one number.
_REPLACEMENTS = {"’": "'", "‐": "-", "‑": "-", "−": "-", "，": "，"}
# Most Chinese requests hold only these, each of which has one character as its normal form.
_FULL_WIDTH = "？！：；（）"
_ORDINARY = re.compile(f"[ -~\n\u4e00-\u9fff，。、“”《》{_FULL_WIDTH}]*")
_NARROWED = str.maketrans(_FULL_WIDTH, unicodedata.normalize("NFKC", _FULL_WIDTH))
_MOST_GROWTH = 4  # one ligature is 18 letters, which would take a request far past the limit on its length
_LEFT_OUT = " text"

# Keys by which to sort and bisect anything that has a place in a text.
START, END = attrgetter("start"), attrgetter("end")


class Token(NamedTuple):
    """A word or a mark, in lower case. Chinese is segmented into words."""

    word: str
    start: int
    end: int


class Text:
    """Every offset inside Reach indexes `plain` and `lower`, which have the same length."""

    def __init__(self, original: str) -> None:
        self._starts: list[int] | None = None
        self._ends: list[int] = []
        if (original.isascii() or _ORDINARY.fullmatch(original)) and not _ODD_SPACE.search(original):
            self.original = original
            self.plain = original if original.isascii() else original.translate(_NARROWED)
            self.lower = self.plain.lower()
            return
        # Lone surrogates cannot be encoded, stored or printed.
        self.original = _SURROGATE.sub("\ufffd", original)
        self._starts = []
        pieces = []
        for start, end in _clusters(self.original):
            piece = _normalize(self.original[start:end])
            pieces.append(piece)
            self._starts += [start] * len(piece)
            self._ends += [end] * len(piece)
        self.plain = "".join(pieces)
        self.lower = "".join(char.lower()[0] for char in self.plain)

    def source(self, start: int, end: int) -> tuple[int, int]:
        """The offsets in the original of a span of the normal form."""
        if self._starts is None:
            return start, end
        if start >= end:
            return 0, 0
        return self._starts[start], self._ends[end - 1]

    def words(self, start: int, end: int) -> str:
        """A span as it was typed."""
        first, last = self.source(start, end)
        return self.original[first:last]

    def without(self, extents: list[tuple[int, int]]) -> "Text":
        """With one word and spaces in place of each extent, so that offsets and `words` still hold."""
        plain, lower = list(self.plain), list(self.lower)
        for start, end in extents:
            plain[start:end] = lower[start:end] = _LEFT_OUT.ljust(end - start)[: end - start]
        shorter = copy(self)
        shorter.plain, shorter.lower = "".join(plain), "".join(lower)
        vars(shorter).pop("tokens", None)
        shorter.language = self.language
        return shorter

    @cached_property
    def language(self) -> Language:
        """Chinese requests are full of Latin ids, so Han characters are weighed against whole words."""
        if self.plain.isascii():
            return "en"
        han = len(_HAN.findall(self.plain))
        return "zh" if han and han >= len(re.findall(r"\b[a-z]{2,}\b", self.plain, re.ASCII)) else "en"

    @cached_property
    def tokens(self) -> list[Token]:
        if self.lower.isascii():
            return [Token(match[0], *match.span()) for match in _TOKEN.finditer(self.lower)]
        tokens = []
        for match in _TOKEN.finditer(self.lower):
            if not is_han(match[0][0]):
                tokens.append(Token(match[0], *match.span()))
                continue
            import rjieba  # its dictionary is slow to load, and English never needs it

            start = match.start()
            for word in rjieba.cut(match[0]):
                tokens.append(Token(word, start, start + len(word)))
                start += len(word)
        return tokens


def is_han(char: str) -> bool:
    return not char.isascii() and _HAN.match(char) is not None


def fold(phrase: str) -> str:
    """A phrase as it would stand in `Text.lower`, with single spaces."""
    return " ".join(Text(phrase).lower.split())


def _clusters(original: str) -> Iterator[tuple[int, int]]:
    """A character with its accents, or a run of white space."""
    start = 0
    for index in range(1, len(original)):
        if not unicodedata.combining(original[index]) and not original[index - 1 : index + 1].isspace():
            yield start, index
            start = index
    yield start, len(original)


def _normalize(cluster: str) -> str:
    if cluster in _REPLACEMENTS:
        return _REPLACEMENTS[cluster]
    if cluster.isspace():
        return "\n" if "\n" in cluster else " "
    category = unicodedata.category(cluster[0])
    if category == "Cf":  # invisible: zero-width spaces, direction marks
        return cluster[1:]
    if category == "No":  # NFKC would turn 10² into 102
        return cluster
    normal = unicodedata.normalize("NFKC", cluster)
    return normal if len(normal) <= _MOST_GROWTH * len(cluster) else cluster

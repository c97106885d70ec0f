"""A text as the tagger sees it: words, marks and single Han characters, each with its features."""

import re
from bisect import bisect_left, bisect_right
from functools import lru_cache

import numpy as np

from reach_router.language.lexicon import words
from reach_router.language.literals import find_literals
from reach_router.language.spans import Span
from reach_router.language.text import HAN, Text, is_han
from reach_router.language.words import WORDS_KEPT, stem
from reach_router.matching.retrieval.encoding import Encoding, Vectors

Phrase = tuple[str, ...]

# Chinese is tagged by character, since the segmenter often cuts names wrongly. Its cuts are features.
_UNIT = re.compile(rf"[{HAN}]|[^\W{HAN}]+|\S")
_COMPOUND = re.compile(rf"(?<![^\W{HAN}])[^\W{HAN}]++(?:(?:[-./:@+]|'(?!s\b))[^\W{HAN}]++)+")
_HAN_RUN = re.compile(f"[{HAN}]+")
_BREAKS = frozenset(",.;:!?，。、")
_MARK_FEATURES = ("mark", "break")

_HAN_SCALE = 0.5  # the vector of a character says less than that of a word

MARGIN = 2  # places on either side of a framed text
# The units that stand for the two ends of a text.
_OPENING, _CLOSING = "<s>", "</s>"


def phrase_of(wording: str) -> Phrase:
    text = Text(wording)
    return tuple(
        text.lower[start:end]
        for start, end in _unit_spans(text, [span for span in find_literals(text) if span.kind == "quoted"])
    )


def _unit_spans(text: Text, quotes: list[Span]) -> list[tuple[int, int]]:
    """Quotation marks are no units, so that a value has the same neighbours with and without them."""
    marks = {place for quoted in quotes for place in (quoted.start, quoted.end - 1)}
    return [match.span() for match in _UNIT.finditer(text.plain) if match.start() not in marks]


class Sentence:
    """The units of one text, and their features."""

    def __init__(self, text: Text) -> None:
        self.text = text
        self._quotes = [span for span in find_literals(text) if span.kind == "quoted"]
        spans = _unit_spans(text, self._quotes)
        self.starts = [start for start, _ in spans]
        self.ends = [end for _, end in spans]
        self.units = tuple(text.lower[start:end] for start, end in spans)
        self.features = [list(_own_features(text.plain[start:end])) for start, end in spans]
        self._add_capitals()
        if runs := list(_HAN_RUN.finditer(text.plain)):
            self._add_chinese(runs)
        for match in _COMPOUND.finditer(text.lower):
            self._join(*match.span())
        for quoted in self._quotes:
            if inner := self._join(quoted.start, quoted.end):
                self.features[inner[0]].append("opens quote")
                self.features[inner[-1]].append("closes quote")

    def __len__(self) -> int:
        return len(self.units)

    def within(self, start: int, end: int) -> range:
        """The units that start in a span of the text."""
        return range(bisect_left(self.starts, start), bisect_left(self.starts, end))

    def extent(self, first: int, last: int) -> tuple[int, int]:
        """The offsets of a span of units. Where it holds one quotation mark, it takes the other too."""
        start, end = self.starts[first], self.ends[last]
        for quoted in self._quotes:
            if start <= quoted.start and self.within(quoted.start, quoted.end).stop == last + 1:
                end = quoted.end
            elif quoted.end <= end and self.within(quoted.start, quoted.end).start == first:
                start = quoted.start
        return start, end

    def shape(self, index: int) -> str:
        return next(feature for feature in self.features[index] if feature.startswith("shape:"))

    def framed_units(self) -> list[str]:
        """The features that name each unit, and the two ends of the text."""
        return [f"unit:{unit}" for unit in (_OPENING, *self.units, _CLOSING)]

    def framed_features(self) -> list[list[str]]:
        """With two more places on either side, so that every span has its neighbours."""
        return [[], [f"unit:{_OPENING}", "edge"], *self.features, [f"unit:{_CLOSING}", "edge"], []]

    def vectors(self, encoding: Encoding) -> Vectors:
        """For each unit, the direction of the word pieces that it overlaps."""
        starts, ends = zip(*encoding.offsets, strict=True) if encoding.offsets else ((), ())
        covered = [
            (bisect_right(ends, start), bisect_left(starts, end))
            for start, end in zip(self.starts, self.ends, strict=True)
        ]
        if covered == [(index, index + 1) for index in range(len(starts))]:
            vectors = encoding.token_vectors
        else:
            vectors = np.zeros((len(self), encoding.token_vectors.shape[1]), np.float32)
            for index, (first, stop) in enumerate(covered):
                pieces = encoding.token_vectors[first:stop]
                vectors[index] = pieces if len(pieces) == 1 else np.add.reduce(pieces)
        scales = np.array([_HAN_SCALE if "shape:H" in own else 1 for own in self.features], np.float32)
        scaled: Vectors = vectors * (scales / np.sqrt(np.vecdot(vectors, vectors) + 1e-6))[:, None]
        return scaled

    def _add_capitals(self) -> None:
        """A capital says nothing where a sentence starts."""
        for index in range(1, len(self)):
            capital = self.text.plain[self.starts[index]].isupper()
            if capital and self.units[index] != "i" and self.units[index - 1] not in ".!?":
                self.features[index].append("capital")

    def _add_chinese(self, runs: list[re.Match[str]]) -> None:
        for run in runs:
            self._add_chinese_words(run.start(), run[0])
        for unit, features in zip(self.units, self.features, strict=True):
            if unit.isascii() and unit.isalpha():
                features.append("latin among han")

    def _add_chinese_words(self, start: int, run: str) -> None:
        import rjieba  # its dictionary is slow to load, and English never needs it

        for word, part in rjieba.tag(run):
            shared = [f"stem:{word}", f"part:{part}", f"part of speech:{part[:1]}", *_word_classes(word)]
            joined = self._join(start, start + len(word))
            for index in joined:
                unit = self.units[index]
                self.features[index] += [
                    *shared,
                    f"place:{part} {index == joined[0]} {index == joined[-1]}",
                    f"after:{self.units[index - 1] if index else _OPENING}{unit}",
                    f"before:{unit}{self.units[index + 1] if index + 1 < len(self) else _CLOSING}",
                ]
            start += len(word)

    def _join(self, start: int, end: int) -> range:
        """Note that a span is one thing, which a value seldom cuts and whose marks part nothing."""
        joined = self.within(start, end)
        for index in joined:
            features = [feature for feature in self.features[index] if feature not in _MARK_FEATURES]
            if index > joined.start and "continues" not in features:
                features.append("continues")
            if index < joined.stop - 1 and "is continued" not in features:
                features.append("is continued")
            self.features[index] = features
        return joined


@lru_cache(maxsize=WORDS_KEPT)
def _own_features(written: str) -> tuple[str, ...]:
    unit = "".join(char.lower()[0] for char in written)
    if is_han(unit):
        return "any", f"unit:{unit}", "shape:H"
    if not unit[0].isalnum():
        return "any", f"unit:{unit}", f"shape:{unit[0]}", *_MARK_FEATURES[: 1 + (unit in _BREAKS)]
    classes = ("X" if char.isupper() else "9" if char.isdigit() else "x" for char in written)
    shape = re.sub(r"(.)\1+", r"\1", "".join(classes))
    return (
        "any",
        f"unit:{unit}",
        f"shape:{shape}",
        f"stem:{stem(unit)}",
        f"suffix:{unit[-3:]}",
        f"length:{shape}{min(len(unit), 6)}",
        *(["digit"] if "9" in shape else _word_classes(unit)),
    )


def _word_classes(word: str) -> list[str]:
    return [name for name in ("function", "light") if word in words(name)]

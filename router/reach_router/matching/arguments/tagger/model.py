"""A fitted tagger: a score for every span of a text as the value of every parameter."""

import json
from dataclasses import dataclass
from functools import cached_property, lru_cache
from itertools import accumulate, chain
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from reach_router.matching.arguments.tagger.evidence import ROLES
from reach_router.matching.arguments.tagger.samples import WIDEST
from reach_router.matching.arguments.tagger.sentence import MARGIN, Phrase, Sentence
from reach_router.matching.retrieval.encoding import Encoding, Vectors
from reach_router.matching.retrieval.store import Arrays

Indices = NDArray[np.intp]

# By width less one. Evidence inside a span counts for less as it grows, or long ones would be too sure.
INSIDE_SCALE = np.arange(1, WIDEST + 1, dtype=np.float32) ** -0.3


@lru_cache(maxsize=64)
def all_spans(length: int) -> tuple[Indices, Indices]:
    """The first and the last unit of every span, in order of the first, then of the last."""
    firsts, extra = np.nonzero(np.add.outer(np.arange(length), np.arange(WIDEST)) < length)
    return firsts, firsts + extra


@dataclass(frozen=True)
class Model:
    """The last axis of every array runs over `parameters`; that of the first two, over roles too."""

    parameters: list[str]
    support: dict[str, int]
    values: dict[tuple[str, Phrase], Any]  # where a wording is not the value itself
    features: list[str]
    phrases: list[Phrase]
    feature_weights: Vectors  # its first row is of zeros, for unknown features
    vector_weights: Vectors
    phrase_weights: Vectors
    width_weights: Vectors

    def scores(self, sentence: Sentence, encoding: Encoding) -> Vectors:
        """A row for each of `all_spans`: its log odds, as each parameter's value, against being no value."""
        length, rows = len(sentence), self._feature_rows
        known = [[0, *filter(None, map(rows.get, place))] for place in sentence.framed_features()]
        cuts = [0, *accumulate(map(len, known[:-1]))]
        places = np.add.reduceat(self.feature_weights.take(list(chain(*known)), 0), cuts)
        places[MARGIN:-MARGIN] += sentence.vectors(encoding) @ self.vector_weights
        second_before, before, first, inside, last, after, second_after = places.reshape(
            len(places), len(ROLES), -1
        ).transpose(1, 0, 2)
        heads = second_before[:-4] + before[1:-3] + first[2:-2]
        tails = last[2:-2] + after[3:-1] + second_after[4:]
        sums = inside[1:-2].cumsum(axis=0)
        firsts, lasts = all_spans(length)
        extra = lasts - firsts
        scores = (sums[1:].take(lasts, 0) - sums.take(firsts, 0)) * INSIDE_SCALE.take(extra)[:, None]
        scores += heads.take(firsts, 0) + tails.take(lasts, 0) + self.width_weights.take(extra, 0)
        span = 0
        for start, unit in enumerate(sentence.units):
            for width in self._phrase_widths.get(unit, ()):
                row = self._phrase_rows.get(sentence.units[start : start + width])
                if row is not None and start + width <= length:
                    scores[span + width - 1] += self.phrase_weights[row]
            span += min(WIDEST, length - start)
        return np.asarray(scores, np.float32)

    @cached_property
    def _feature_rows(self) -> dict[str, int]:
        return {name: row for row, name in enumerate(self.features, 1)}

    @cached_property
    def _phrase_rows(self) -> dict[Phrase, int]:
        return {phrase: row for row, phrase in enumerate(self.phrases)}

    @cached_property
    def _phrase_widths(self) -> dict[str, set[int]]:
        """By first unit."""
        widths: dict[str, set[int]] = {}
        for phrase in self.phrases:
            widths.setdefault(phrase[0], set()).add(len(phrase))
        return widths

    def to_arrays(self) -> Arrays:
        values = [[parameter, phrase, value] for (parameter, phrase), value in self.values.items()]
        names = json.dumps([self.parameters, self.support, values, self.features, self.phrases])
        return {
            "names": np.frombuffer(names.encode(), np.uint8),
            "features": self.feature_weights,
            "vectors": self.vector_weights,
            "phrases": self.phrase_weights,
            "widths": self.width_weights,
        }

    @classmethod
    def from_arrays(cls, arrays: Arrays) -> Self:
        parameters, support, values, features, phrases = json.loads(arrays["names"].tobytes())
        return cls(
            parameters,
            support,
            {(parameter, tuple(phrase)): value for parameter, phrase, value in values},
            features,
            [tuple(phrase) for phrase in phrases],
            *(arrays[name] for name in ("features", "vectors", "phrases", "widths")),
        )

"""Linear heads over the sentence vector. Unlike the kernel heads, they always see the whole catalogue."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

from reach_router.matching.retrieval.encoding import Vectors
from reach_router.matching.retrieval.postings import Indices
from reach_router.matching.retrieval.windows import unit

_DIRECTIONS = 128
_PRIOR_TEXTS = 200

_START_SCALE = 8.0
# A fit about doubles the scores, on the development rows of three suites. The ranker expects that scale.
_GROWTH = 2.0
_STEPS, _STEP_SIZE, _MOMENTUM = 15, 3.0, 0.8
_MOST_TEXTS_TIMES_TOOLS = 16_000_000

# In a catalogue of more, nothing is fitted on all texts, so that a change stays quick.
MOST_TOOLS_FITTED = 800
_SAMPLED_TOOLS = 300


@dataclass(frozen=True)
class Discriminants:
    """The directions in which the examples of a catalogue's tools differ."""

    directions: Vectors  # in which the texts of one tool differ anyway, scaled by how much to discount each
    weights: Vectors  # for each tool: its softmax weights, and its mean with those directions discounted
    squares: Vectors  # the discounted square of each mean

    @classmethod
    def fit(cls, groups: Sequence[Vectors]) -> Self:
        """`groups` has the vectors of each tool's texts."""
        sizes = np.array(list(map(len, groups)))
        means = np.array([group.sum(axis=0, dtype=np.float32) / len(group) for group in groups])
        some = slice(None, None, 1 if len(sizes) <= MOST_TOOLS_FITTED else len(sizes) // _SAMPLED_TOOLS)
        directions = _common_variation(
            np.concatenate(groups[some], dtype=np.float32), sizes[some], means[some]
        )
        discounted = means - means @ directions.T @ directions
        weights = np.stack([_softmax_weights(groups, sizes, means) / _START_SCALE, discounted], axis=1)
        return cls(directions, weights, np.vecdot(discounted, means))

    def compare(self, vector: Vectors, tools: Indices) -> tuple[Vectors, Vectors, Vectors]:
        """For each tool: the softmax head's score, and the discounted cosine and distance to its mean."""
        projected = self.directions @ vector
        square = 1 - float(projected @ projected)
        scores, products = np.vecdot(self.weights[tools], vector).T
        squares = self.squares[tools]
        return scores, products / np.sqrt(square * squares + 1e-6), square + squares - 2 * products


def _common_variation(vectors: Vectors, sizes: Indices, means: Vectors) -> Vectors:
    """Linear discriminant analysis: the shared covariance, shrunk toward a sphere and kept in low rank."""
    count, width = vectors.shape
    if count < width:
        _, singular, directions = np.linalg.svd(vectors - means.repeat(sizes, axis=0), full_matrices=False)
        variances = singular**2
    else:
        variances, columns = np.linalg.eigh(
            vectors.T @ vectors - (means.T * sizes.astype(np.float32)) @ means
        )
        variances, directions = variances[::-1].clip(0), columns.T[::-1]
    sphere = (1 + _PRIOR_TEXTS / count) * variances.sum() / width + 1e-6
    discounts = np.sqrt(variances / (variances + sphere))
    return np.array(discounts[:_DIRECTIONS, None] * directions[:_DIRECTIONS], dtype=np.float32)


def _softmax_weights(groups: Sequence[Vectors], sizes: Indices, means: Vectors) -> Vectors:
    """Logistic regression in which every tool counts equally, regularized by stopping early."""
    weights = _START_SCALE * unit(means)
    if len(sizes) > MOST_TOOLS_FITTED or sizes.sum() * len(sizes) > _MOST_TEXTS_TIMES_TOOLS:
        return _GROWTH * weights
    vectors, owners = np.concatenate(groups, dtype=np.float32), np.arange(len(sizes)).repeat(sizes)
    shares = (1 / sizes[owners, None]).astype(np.float32)
    velocity = np.zeros_like(weights)
    for _ in range(_STEPS):
        errors = vectors @ (weights + _MOMENTUM * velocity).T
        errors = np.exp(errors - errors.max(axis=1, keepdims=True))
        errors /= errors.sum(axis=1, keepdims=True)
        errors[np.arange(len(owners)), owners] -= 1
        velocity = _MOMENTUM * velocity - _STEP_SIZE * ((errors * shares).T @ vectors)
        weights += velocity
    return weights

"""The small fitted models of the ranker and the judge."""

from functools import cache
from importlib.resources import files
from typing import NamedTuple

import numpy as np

from reach_router.matching.retrieval.encoding import Vectors

# Standard deviations. A feature far outside what was fitted on says no more than one at the edge.
FURTHEST = 6.0


class Dense(NamedTuple):
    """A linear score plus one hidden layer."""

    centre: Vectors
    scale: Vectors
    linear: Vectors
    hidden: Vectors
    bias: Vectors
    out: Vectors
    constant: Vectors

    def __call__(self, features: Vectors) -> Vectors:
        scaled = np.minimum(np.maximum((features - self.centre) * self.scale, -FURTHEST), FURTHEST)
        logits: Vectors = (
            scaled @ self.linear + np.tanh(scaled @ self.hidden + self.bias) @ self.out + self.constant
        )
        return logits


@cache
def fitted(package: str, name: str) -> Dense:
    with (files(package) / f"{name}.npz").open("rb") as file, np.load(file) as stored:
        return Dense(*(stored[field] for field in Dense._fields))

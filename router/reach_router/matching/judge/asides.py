"""Whether a clause outside the call takes the order back.

The network reads the clause beside the order. A bag of n-grams, which errs elsewhere, reads it alone.
"""

import json
import math
import re
from collections.abc import Iterator
from functools import cache
from importlib.resources import files
from typing import NamedTuple

from reach_router.language.words import stem
from reach_router.matching.judge.leftovers import Leftovers
from reach_router.matching.network.roles import Role

_WORD = re.compile(r"[a-z']+|\d|[\u4e00-\u9fff]")
_LONGEST = 3
_SMOOTHING = 1e-4


class Aside(NamedTuple):
    """A run of words that is no part of the call, and the summed log odds that it should stop it."""

    start: int
    end: int
    odds: float


def ngrams(text: str) -> set[str]:
    words = ["^", *map(stem, _WORD.findall(text.lower().replace("’", "'"))), "$"]
    sizes = range(1, _LONGEST + 1)
    return {" ".join(words[at : at + size]) for size in sizes for at in range(len(words) - size + 1)}


def asides(leftovers: Leftovers, text: str) -> Iterator[Aside]:
    outside = leftovers.roles[:, [Role.ASIDE, Role.RETRACTION]].sum(axis=1)
    for clause in leftovers.free_by_clause():
        own = clause if outside[clause].mean() >= 0.5 else clause[outside[clause] >= 0.5]
        if len(own):
            start, end = leftovers.words[own[0]].start, leftovers.words[own[-1]].end
            stops = float(leftovers.roles[own, Role.ASIDE + 1 :].sum(axis=1).mean())
            by_network = math.log((stops + _SMOOTHING) / (max(1 - stops, 0) + _SMOOTHING))
            by_wording = math.fsum(_weights().get(gram, 0.0) for gram in ngrams(text[start:end]))
            yield Aside(start, end, by_network + by_wording)


@cache
def _weights() -> dict[str, float]:
    weights: dict[str, float] = json.loads((files(__package__) / "asides.json").read_bytes())
    return weights

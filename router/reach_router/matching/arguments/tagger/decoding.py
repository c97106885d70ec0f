"""From the scores of spans to probabilities, given that values do not overlap and are stated once."""

import math
from collections import defaultdict
from collections.abc import Sequence
from operator import itemgetter
from typing import NamedTuple

import numpy as np

from reach_router.matching.arguments.tagger.model import all_spans
from reach_router.matching.retrieval.encoding import Vectors

_NEGLIGIBLE = -5.5  # in log odds
_RIVALS = 8  # spans kept for a parameter
_ITEMS = 200  # and for an array
_BEAM = 32


class Choice(NamedTuple):
    """A span, by its first and last unit, taken as one parameter's value."""

    first: int
    last: int
    label: int


def probabilities(scores: Vectors, length: int, arrays: Sequence[bool]) -> dict[Choice, float]:
    """The share of the likely taggings, by weight, that hold each choice."""
    # A tagging is its score, the units that it covers as bits, and its choices.
    beam: list[tuple[float, int, tuple[Choice, ...]]] = [(0.0, 0, ())]
    for rivals in _rivalries(_contenders(scores, length), arrays):
        options = [(score, (2 << choice.last) - (1 << choice.first), choice) for score, choice in rivals]
        beam += [
            (total + score, covered | bits, (*chosen, choice))
            for total, covered, chosen in beam
            for score, bits, choice in options
            if not covered & bits
        ]
        beam.sort(reverse=True)
        del beam[_BEAM:]
    weights = [math.exp(total - beam[0][0]) for total, _, _ in beam]
    whole = sum(weights)
    shares: dict[Choice, float] = defaultdict(float)
    for weight, (_, _, chosen) in zip(weights, beam, strict=True):
        for choice in chosen:
            shares[choice] += weight / whole
    return shares


def _contenders(scores: Vectors, length: int) -> list[tuple[float, Choice]]:
    """The choices that have a chance when only overlap is ruled out, the likeliest first.

    A score alone does not tell: a span that swallows two values scores high, and loses to them.
    """
    kept = (np.maximum.reduce(scores, axis=1) > _NEGLIGIBLE).nonzero()[0]
    scores = scores.take(kept, 0)
    firsts, lasts = (units.take(kept).tolist() for units in all_spans(length))
    totals = np.logaddexp.reduce(scores, axis=1).tolist()
    edges = [(first, last + 1, total) for first, last, total in zip(firsts, lasts, totals, strict=True)]
    forward = _paths(edges, length)
    backward = _paths(
        sorted([(length - stop, length - first, total) for first, stop, total in edges]), length
    )
    chances = []
    for (first, stop, total), row in zip(edges, scores.tolist(), strict=True):
        around = forward[first] + backward[length - stop] - forward[-1]
        if total + around > _NEGLIGIBLE:
            chances += [
                (score + around, score, Choice(first, stop - 1, label))
                for label, score in enumerate(row)
                if score + around > _NEGLIGIBLE
            ]
    return [chance[1:] for chance in sorted(chances, key=itemgetter(0), reverse=True)]


def _paths(edges: list[tuple[int, int, float]], length: int) -> list[float]:
    """For each position, the log weight of all taggings up to it. `edges` come in order of their starts."""
    weights = [0.0] + [-math.inf] * length
    reached = 0
    for first, stop, score in [*edges, (length, length, -math.inf)]:
        while reached < first:  # a unit may be no value
            reached += 1
            weights[reached] = _log_sum(weights[reached - 1], weights[reached])
        weights[stop] = _log_sum(weights[first] + score, weights[stop])
    return weights


def _log_sum(one: float, other: float) -> float:
    if one > other:
        return one + math.log1p(math.exp(other - one))
    return other + math.log1p(math.exp(one - other))


def _rivalries(
    contenders: list[tuple[float, Choice]], arrays: Sequence[bool]
) -> list[list[tuple[float, Choice]]]:
    """Groups of which a tagging holds one choice at most."""
    by_label = defaultdict(list)
    for contender in contenders:
        by_label[contender[1].label].append(contender)
    groups = []
    for label, rivals in by_label.items():
        groups += [[rival] for rival in rivals[:_ITEMS]] if arrays[label] else [rivals[:_RIVALS]]
    return groups

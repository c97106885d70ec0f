"""Precision at each cut of the judge's chance, the cuts for a wanted precision, and calibration."""

import math
from collections import defaultdict
from collections.abc import Sequence
from itertools import groupby
from typing import Any, NamedTuple

from reach_router.evaluation.metrics import Outcome, Share, calibration_bin

_CUT_STEPS = 10_000
_CHECKS = 10
CUTS = ("min_read_chance", "min_write_chance")  # the settings, by whether a tool writes


class Point(NamedTuple):
    """What is still `ready` if a call needs a chance of `cut`. Coverage is of all the requests."""

    cut: float
    ready: int
    precision: float
    coverage: float


class Bin(NamedTuple):
    """The requests of one range of confidence, with their mean confidence and accuracy."""

    requests: int
    confidence: float
    accuracy: float


def precision_curve(outcomes: Sequence[Outcome]) -> list[Point]:
    """From the highest cut to the lowest."""
    answers = sorted((outcome for outcome in outcomes if outcome.ready), key=_highest_cut, reverse=True)
    points = []
    ready = right = 0
    for cut, tied in groupby(answers, key=_highest_cut):
        for outcome in tied:
            ready += 1
            right += outcome.resolved
        points.append(Point(cut, ready, 100 * right / ready, 100 * ready / len(outcomes)))
    return points


def calibration(outcomes: Sequence[Outcome]) -> list[Bin]:
    bins = defaultdict(list)
    for outcome in outcomes:
        bins[calibration_bin(outcome.decision.confidence)].append(outcome)
    return [
        Bin(
            len(rows),
            100 * sum(row.decision.confidence for row in rows) / len(rows),
            100 * sum(row.rank == 1 for row in rows) / len(rows),
        )
        for _, rows in sorted(bins.items())
    ]


def fit_cuts(outcomes: Sequence[Outcome], precision: float) -> dict[str, Any]:
    """The lowest cuts that keep `precision`, or none. The outcomes must have been routed with cuts of 0."""
    # Cuts flatter the rows that chose them, so each row is also judged by cuts that others chose.
    kept: list[Outcome] = []
    for part in range(_CHECKS):
        others = [outcome for row, outcome in enumerate(outcomes) if row % _CHECKS != part]
        cuts = _lowest_cuts(others, precision) or {}
        own = outcomes[part::_CHECKS]
        kept += [
            row for row in own if row.ready and _highest_cut(row) >= cuts.get(CUTS[row.writes], math.inf)
        ]
    share = Share.of(outcome.resolved for outcome in kept)
    return {
        "cuts": _lowest_cuts(outcomes, precision),
        "wanted_precision": precision,
        "best_precision": max((point.precision for point in precision_curve(outcomes)), default=None),
        "requests": len(outcomes),
        "expected": {
            "precision": share.percent,
            "interval": share.interval,
            "coverage": 100 * len(kept) / len(outcomes),
        },
    }


def _lowest_cuts(outcomes: Sequence[Outcome], precision: float) -> dict[str, float] | None:
    """Reads and writes must each keep the precision. A kind with no judged call gets no cut."""
    cuts: dict[str, float] = {}
    for writes, name in enumerate(CUTS):
        curve = precision_curve([outcome for outcome in outcomes if outcome.writes == writes])
        # A cut of 1 would leave only the rules.
        keeping = [point.cut for point in curve if point.precision >= precision and point.cut < 1]
        if keeping:
            cuts[name] = max([min(keeping), *cuts.values()])  # a write never needs less than a read
        elif curve and curve[-1].precision < precision:
            return None
    return cuts or None


def _highest_cut(outcome: Outcome) -> float:
    """The highest setting, of four decimals, that leaves this decision alone. It only governs retrieval."""
    if outcome.decision.stage != "retrieval":
        return 1.0
    return min(math.floor((outcome.decision.chance or 0) * _CUT_STEPS), _CUT_STEPS - 1) / _CUT_STEPS

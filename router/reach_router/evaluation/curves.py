"""What confidence is worth: precision at each cut, the cut for a wanted precision, and calibration."""

import math
from collections import defaultdict
from collections.abc import Sequence
from itertools import groupby
from typing import Any, NamedTuple

from reach_router.evaluation.metrics import Outcome, Share, calibration_bin

_CUT_STEPS = 10_000
_CHECKS = 10


class Point(NamedTuple):
    """What is still `ready` with `routing.min_confidence` at `cut`. Coverage is of all the requests."""

    cut: float
    ready: int
    precision: float
    coverage: float


class Bin(NamedTuple):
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


def fit_cut(outcomes: Sequence[Outcome], precision: float) -> dict[str, Any]:
    """The lowest cut that keeps `precision`, or none. The outcomes must have been routed with no cut."""
    # A cut flatters the rows that chose it, so each row is also judged by a cut that others chose.
    kept: list[Outcome] = []
    for part in range(_CHECKS):
        others = [outcome for row, outcome in enumerate(outcomes) if row % _CHECKS != part]
        if (cut := _lowest_cut(others, precision)) is not None:
            kept += [row for row in outcomes[part::_CHECKS] if row.ready and _highest_cut(row) >= cut]
    share = Share.of(outcome.resolved for outcome in kept)
    return {
        "min_confidence": _lowest_cut(outcomes, precision),
        "wanted_precision": precision,
        "best_precision": max((point.precision for point in precision_curve(outcomes)), default=None),
        "requests": len(outcomes),
        "expected": {
            "precision": share.percent,
            "interval": share.interval,
            "coverage": 100 * len(kept) / len(outcomes),
        },
    }


def _lowest_cut(outcomes: Sequence[Outcome], precision: float) -> float | None:
    curve = precision_curve(outcomes)
    if curve and curve[-1].precision >= precision:
        return 0.0
    # A cut of 1 would leave only the rules.
    return min((point.cut for point in curve if point.precision >= precision and point.cut < 1), default=None)


def _highest_cut(outcome: Outcome) -> float:
    """The highest setting, of four decimals, that leaves this decision alone. It only governs retrieval."""
    if outcome.decision.stage != "retrieval":
        return 1.0
    return min(math.floor(outcome.decision.confidence * _CUT_STEPS), _CUT_STEPS - 1) / _CUT_STEPS

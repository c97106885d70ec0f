"""The figures of a run: percentages but for the counts of wrong calls, and `None` where nothing counts."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from reach_router.core.decision import Decision
from reach_router.evaluation.dataset import Case, Tally

Interval = tuple[float, float]

METRICS = (
    "top1", "ndcg5", "accuracy", "oos_recall", "served95", "ece", "arg_f1", "exact", "resolved", "precision",
    "wrong", "wrong_writes",
)  # fmt: skip
RANKS = 5
BINS = 10
_SERVED_PERCENT = 95
_Z = 1.959964  # standard deviations that hold 95%
_RESAMPLES = 1_000
_PARTS = 4  # of the resamples, to bound the memory


@dataclass(frozen=True)
class Outcome:
    """A labelled request and what was decided. `writes` is whether the decided tool does."""

    case: Case
    decision: Decision
    writes: bool = False
    milliseconds: float = 0.0

    @cached_property
    def rank(self) -> int | None:
        """The place of the right tool among the candidates, from 1."""
        tools = [candidate.tool for candidate in self.decision.candidates]
        return tools.index(self.case.tool) + 1 if self.case.tool in tools else None

    @property
    def ready(self) -> bool:
        return self.decision.status == "ready"

    @property
    def answered(self) -> bool:
        """A label names one tool or none, so a plan agrees with the latter."""
        return bool(self.decision.candidates) and not (self.decision.plan and self.case.tool is None)

    @property
    def right_tool(self) -> bool:
        return self.decision.tool == self.case.tool

    @cached_property
    def tally(self) -> Tally:
        """An argument of the wrong tool is never right."""
        tally = self.case.tally(self.decision.arguments)
        return tally if self.right_tool else tally._replace(right=0)

    @property
    def exact(self) -> bool:
        """Whether the tool and the arguments are right, as far as they are labelled."""
        unlabelled = self.case.tool is None or self.case.arguments is None
        return self.right_tool and (unlabelled or self.tally.exact)

    @property
    def resolved(self) -> bool:
        return self.ready and self.exact and not self.case.missing

    @property
    def wrong_write(self) -> bool:
        return self.ready and self.writes and not self.resolved

    @property
    def as_labelled(self) -> bool:
        """Whether nothing differs from the label, down to being `ready` or not."""
        return self.exact and self.ready == (self.case.tool is not None and not self.case.missing)


class Share(NamedTuple):
    """`part` of `whole`, counted over `rows` requests."""

    part: float
    whole: int
    rows: int

    @classmethod
    def of(cls, values: Iterable[float]) -> Self:
        listed = list(values)
        return cls(sum(listed), len(listed), len(listed))

    @property
    def percent(self) -> float | None:
        return 100 * self.part / self.whole if self.whole else None

    @property
    def interval(self) -> Interval | None:
        """Wilson's, which unlike a bootstrap still doubts a few rows that are all right."""
        if not self.whole:
            return None
        share, pull = self.part / self.whole, _Z**2 / self.rows
        centre = (share + pull / 2) / (1 + pull)
        reach = math.sqrt(pull * share * (1 - share) + pull**2 / 4) / (1 + pull)
        return 100 * max(min(centre - reach, share), 0.0), 100 * min(max(centre + reach, share), 1.0)


def measure(outcomes: Sequence[Outcome]) -> dict[str, float | None]:
    figures = {name: share.percent for name, share in _shares(outcomes).items()}
    for name, values in _by_confidence(outcomes, np.ones((1, len(outcomes)))).items():
        figures[name] = float(values[0])
    figures["wrong"] = sum(outcome.ready and not outcome.resolved for outcome in outcomes)
    figures["wrong_writes"] = sum(outcome.wrong_write for outcome in outcomes)
    return {name: figures.get(name) for name in METRICS}


def intervals(outcomes: Sequence[Outcome]) -> dict[str, Interval | None]:
    """Where each metric would lie, with 95% confidence, on endless requests like these."""
    shares = _shares(outcomes)
    found = {name: share.interval for name, share in shares.items()}
    figures = _by_confidence(outcomes, np.ones((1, len(outcomes))))
    for name, draws in _resampled(outcomes).items():
        # Resampling inflates a calibration error, at times past the one measured.
        ends = [*np.percentile(draws, [2.5, 97.5]), figures[name][0]]
        if name == "served95":  # and it has no doubt about rows that are all right
            in_scope = shares["top1"].rows
            ends += Share(figures[name][0] * in_scope / 100, in_scope, in_scope).interval or ()
        found[name] = float(min(ends)), float(max(ends))
    ready = [outcome for outcome in outcomes if outcome.ready]
    for name, counted in (("wrong", ready), ("wrong_writes", [one for one in ready if one.writes])):
        if rate := Share.of(not outcome.resolved for outcome in counted).interval:
            found[name] = rate[0] * len(counted) / 100, rate[1] * len(counted) / 100
    return {name: found.get(name) for name in METRICS}


def calibration_bin(confidence: float) -> int:
    return min(int(confidence * BINS), BINS - 1)


def _shares(outcomes: Sequence[Outcome]) -> dict[str, Share]:
    in_scope = [outcome for outcome in outcomes if outcome.case.tool is not None]
    labelled = [outcome for outcome in in_scope if outcome.case.arguments is not None]
    return {
        "top1": Share.of(outcome.rank == 1 for outcome in in_scope),
        "ndcg5": Share.of(_gain(outcome.rank) for outcome in in_scope),
        "accuracy": Share.of(outcome.right_tool for outcome in in_scope),
        "oos_recall": Share.of(outcome.right_tool for outcome in outcomes if outcome.case.tool is None),
        "arg_f1": Share(
            2 * sum(outcome.tally.right for outcome in labelled),
            sum(outcome.tally.given + outcome.tally.wanted for outcome in labelled),
            sum(outcome.tally.given + outcome.tally.wanted > 0 for outcome in labelled),
        ),
        "exact": Share.of(outcome.exact for outcome in labelled),
        "resolved": Share.of(outcome.resolved for outcome in in_scope if not outcome.case.missing),
        "precision": Share.of(outcome.resolved for outcome in outcomes if outcome.ready),
    }


def _gain(rank: int | None) -> float:
    return 1 / math.log2(rank + 1) if rank is not None and rank <= RANKS else 0.0


def _resampled(outcomes: Sequence[Outcome]) -> dict[str, NDArray[np.float64]]:
    if not (count := len(outcomes)):
        return {}
    chance = np.random.default_rng(0)
    parts = [
        _by_confidence(outcomes, chance.multinomial(count, np.full(count, 1 / count), _RESAMPLES // _PARTS))
        for _ in range(_PARTS)
    ]
    return {name: np.concatenate([part[name] for part in parts]) for name in parts[0]}


def _by_confidence(outcomes: Sequence[Outcome], weights: NDArray[Any]) -> dict[str, NDArray[np.float64]]:
    """`served95` and `ece` for each row of `weights`, which says how often each outcome counts."""
    if not outcomes:
        return {}
    ranked = sorted(outcomes, key=lambda outcome: -outcome.decision.confidence)
    confidence = np.array([outcome.decision.confidence for outcome in ranked])
    first = np.array([outcome.rank == 1 and not outcome.decision.plan for outcome in ranked])
    gaps = np.eye(BINS)[[calibration_bin(value) for value in confidence]] * (confidence - first)[:, None]
    figures = {"ece": 100 * np.abs(weights @ gaps).sum(axis=1) / len(ranked)}
    in_scope = np.array([outcome.case.tool is not None for outcome in ranked])
    if in_scope.any():
        answered = np.array([outcome.answered for outcome in ranked])
        # No cut can part answers of equal confidence.
        cuts = np.append(confidence[1:] != confidence[:-1], True)
        right, answers = (np.cumsum(weights * counted, axis=1)[:, cuts] for counted in (first, answered))
        served = (right * (100 * right >= _SERVED_PERCENT * answers)).max(axis=1)
        figures["served95"] = 100 * served / np.maximum(weights @ in_scope, 1)
    return figures

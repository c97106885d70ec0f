"""The figures of a run. All are percentages but `wrong_writes`, and `None` where nothing counts."""

import math
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import groupby

from reach_router.decision import Decision
from reach_router.evaluation.dataset import Case, Tally

RANKS = 5
_SERVED_PERCENT = 95
_BINS = 10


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
    def as_labelled(self) -> bool:
        """Whether nothing differs from the label, down to being `ready` or not."""
        return self.exact and self.ready == (self.case.tool is not None and not self.case.missing)


def measure(outcomes: Sequence[Outcome]) -> dict[str, float | None]:
    in_scope = [outcome for outcome in outcomes if outcome.case.tool is not None]
    labelled = [outcome for outcome in in_scope if outcome.case.arguments is not None]
    ready = [outcome for outcome in outcomes if outcome.ready]
    return {
        "top1": _mean(outcome.rank == 1 for outcome in in_scope),
        "ndcg5": _mean(_gain(outcome.rank) for outcome in in_scope),
        "accuracy": _mean(outcome.right_tool for outcome in in_scope),
        "oos_recall": _mean(outcome.right_tool for outcome in outcomes if outcome.case.tool is None),
        "served95": _percent(_served(outcomes), len(in_scope)),
        "ece": _calibration_error(outcomes),
        "arg_f1": _percent(
            2 * sum(outcome.tally.right for outcome in labelled),
            sum(outcome.tally.given + outcome.tally.wanted for outcome in labelled),
        ),
        "exact": _mean(outcome.exact for outcome in labelled),
        "resolved": _mean(outcome.resolved for outcome in in_scope if not outcome.case.missing),
        "precision": _mean(outcome.resolved for outcome in ready),
        "wrong_writes": sum(outcome.writes and not outcome.resolved for outcome in ready),
    }


def _percent(part: float, whole: int) -> float | None:
    return 100 * part / whole if whole else None


def _mean(values: Iterable[float]) -> float | None:
    listed = list(values)
    return _percent(sum(listed), len(listed))


def _gain(rank: int | None) -> float:
    return 1 / math.log2(rank + 1) if rank is not None and rank <= RANKS else 0.0


def _served(outcomes: Sequence[Outcome]) -> int:
    answers = sorted(
        (
            (outcome.decision.confidence, outcome.rank == 1)
            for outcome in outcomes
            if outcome.decision.candidates
        ),
        reverse=True,
    )
    served = right = answered = 0
    # No cut can part answers of equal confidence.
    for _, tied in groupby(answers, key=lambda answer: answer[0]):
        for _, is_right in tied:
            answered += 1
            right += is_right
        if 100 * right >= _SERVED_PERCENT * answered:
            served = right
    return served


def _calibration_error(outcomes: Sequence[Outcome]) -> float | None:
    gaps: dict[int, float] = defaultdict(float)
    for outcome in outcomes:
        confidence = outcome.decision.confidence
        gaps[min(int(confidence * _BINS), _BINS - 1)] += confidence - (outcome.rank == 1)
    return _percent(sum(map(abs, gaps.values())), len(outcomes))

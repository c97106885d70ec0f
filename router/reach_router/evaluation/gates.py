"""Bounds on a run's figures, for CI."""

import math
from collections.abc import Mapping
from typing import Any, Literal, NamedTuple, Self

from reach_router.core.errors import InputError, suggestion
from reach_router.evaluation.metrics import METRICS

Side = Literal["min", "max"]

_LOWER_IS_BETTER = ("ece", "wrong", "wrong_writes", "llm_share", "broken")
_FIGURES = (*METRICS, "llm_share", "broken")


class Gate(NamedTuple):
    """A `--min` or `--max` bound on one figure."""

    side: Side
    metric: str
    bound: float

    @classmethod
    def parse(cls, side: Side, written: str) -> Self:
        name, _, number = (part.strip() for part in written.lower().partition("="))
        option = f"--{side} {written}"
        try:
            bound = float(number.removesuffix("%"))
        except ValueError:
            raise InputError(f"{option}: write a metric and a number, such as top1=90") from None
        if name not in _FIGURES:
            hint = suggestion(name, _FIGURES) or f"; there are {', '.join(_FIGURES)}"
            raise InputError(f"{option}: there is no metric {name!r}{hint}")
        # Turned round, a gate would pass whatever happens.
        if side == "min" and name in _LOWER_IS_BETTER:
            raise InputError(f"{option}: lower is better for {name}; use --max")
        if side == "max" and name not in _LOWER_IS_BETTER:
            raise InputError(f"{option}: higher is better for {name}; use --min")
        if not math.isfinite(bound) or bound < 0:
            raise InputError(f"{option}: the bound must be a number from 0 up")
        if side == "min" and 0 < bound < 1:
            raise InputError(f"{option}: metrics are percentages; did you mean {name}={100 * bound:g}?")
        return cls(side, name, bound)

    def check(self, result: Mapping[str, Any]) -> dict[str, Any]:
        return {
            "metric": self.metric,
            self.side: self.bound,
            "value": self._value(result),
            "met": self.failure(result) is None,
        }

    def failure(self, result: Mapping[str, Any]) -> str | None:
        value = self._value(result)
        if value is None:
            return f"{self.metric} has no request to count"
        if self.side == "min" and value < self.bound:
            return f"{self.metric} is {value:g}, below {self.bound:g}"
        if self.side == "max" and value > self.bound:
            return f"{self.metric} is {value:g}, above {self.bound:g}"
        return None

    def _value(self, result: Mapping[str, Any]) -> float | None:
        if self.metric == "broken":
            changes = result["baseline"]
            return len(changes["broken"]) if changes["added"] < result["requests"] else None
        value: float | None = (result if self.metric == "llm_share" else result["metrics"])[self.metric]
        return value

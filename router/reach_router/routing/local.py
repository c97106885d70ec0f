"""What the local stages hand on."""

from collections.abc import Mapping
from typing import NamedTuple, Self

from reach_router.core.decision import Decision


class Local(NamedTuple):
    """A decision made without an LLM, and what an LLM must not be trusted with after it."""

    decision: Decision
    may_mean_withheld: bool = False  # a tool that the caller may not use is among the likeliest
    lacks_candidates: bool = False  # or among the best `top_n`
    parts: tuple[Decision, ...] = ()  # of each demand, where the request has several

    def timed(self, timings: Mapping[str, float]) -> Self:
        self.decision.trace.timings_ms.update(timings)
        return self

"""Routing a dataset. No tool is ever run."""

import math
import time
from collections import defaultdict
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

from reach_router.decision import Caller
from reach_router.errors import InputError
from reach_router.evaluation.dataset import Case
from reach_router.evaluation.metrics import RANKS, Outcome, measure
from reach_router.progress import track

if TYPE_CHECKING:
    from reach_router.router import Router


def route_cases(
    router: "Router", cases: Sequence[Case], *, caller: Caller | None = None, tool_given: bool = False
) -> list[Outcome]:
    """With `tool_given`, the router is told each case's tool and only binds its arguments."""
    outcomes = []
    for case in track(cases, "Routing"):
        tool = case.tool if tool_given else None
        started = time.perf_counter()
        try:
            decision = router.route(case.text, now=case.now, top_n=RANKS, tool=tool, caller=caller)
        except InputError as error:
            raise InputError(f"the request that starts {case.text[:40]!r}: {error}") from None
        milliseconds = 1000 * (time.perf_counter() - started)
        writes = decision.tool is not None and router.tools[decision.tool].writes
        outcomes.append(Outcome(case, decision, writes, milliseconds))
    return outcomes


def report(outcomes: Sequence[Outcome]) -> dict[str, Any]:
    """The figures of a run and the rows that went wrong, as JSON values."""
    times = sorted(outcome.milliseconds for outcome in outcomes)
    kinds = defaultdict(list)
    for outcome in outcomes:
        if outcome.case.kind is not None:
            kinds[outcome.case.kind].append(outcome)
    return {
        "requests": len(outcomes),
        "metrics": measure(outcomes),
        "latency_ms": {f"p{share}": times[math.ceil(len(times) * share / 100) - 1] for share in (50, 95)},
        "kinds": {kind: {"requests": len(rows), "metrics": measure(rows)} for kind, rows in kinds.items()},
        "wrong": [_wrong_row(outcome) for outcome in outcomes if not outcome.as_labelled],
    }


def _wrong_row(outcome: Outcome) -> dict[str, Any]:
    decision = outcome.decision.model_dump(mode="json", exclude={"text", "now", "request_id"})
    del decision["trace"]["timings_ms"]
    return outcome.case.model_dump(mode="json", exclude_defaults=True) | {"decision": decision}

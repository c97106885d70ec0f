"""Routing a dataset, and summing it up. No tool is ever run."""

import math
import time
from collections import Counter, defaultdict
from collections.abc import Callable, Sequence
from itertools import zip_longest
from typing import TYPE_CHECKING, Any

from reach_router.core.decision import Caller
from reach_router.core.errors import InputError
from reach_router.core.progress import track
from reach_router.evaluation.comparison import verdict
from reach_router.evaluation.curves import calibration, precision_curve
from reach_router.evaluation.dataset import Case
from reach_router.evaluation.metrics import RANKS, Outcome, Share, intervals, measure

if TYPE_CHECKING:
    from reach_router.router import Router

_MOST_CONFUSIONS = 20
_MOST_POINTS = 400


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


def report(outcomes: Sequence[Outcome], lines: Sequence[int] = ()) -> dict[str, Any]:
    """The figures of a run and its rows, as JSON values. `lines` are where a dataset has each."""
    times = sorted(outcome.milliseconds for outcome in outcomes)
    curve = precision_curve(outcomes)[::-1]
    return _figures(outcomes) | {
        "latency_ms": {f"p{share}": times[math.ceil(len(times) * share / 100) - 1] for share in (50, 95, 99)},
        "llm_share": Share.of(outcome.decision.llm_calls > 0 for outcome in outcomes).percent,
        "llm_calls": sum(outcome.decision.llm_calls for outcome in outcomes),
        "tools": _by_tool(outcomes),
        "kinds": _breakdown(outcomes, lambda outcome: outcome.case.kind),
        "stages": _breakdown(outcomes, lambda outcome: outcome.decision.stage),
        "confusions": _confusions(outcomes),
        "curve": [point._asdict() for point in curve[:: len(curve) // _MOST_POINTS + 1]],
        "calibration": [part._asdict() for part in calibration(outcomes)],
        "wrong": [_wrong_row(one, line) for one, line in zip_longest(outcomes, lines) if not one.as_labelled],
        "rows": [verdict(outcome).model_dump(mode="json", exclude_defaults=True) for outcome in outcomes],
    }


def _figures(outcomes: Sequence[Outcome]) -> dict[str, Any]:
    return {"requests": len(outcomes), "metrics": measure(outcomes), "intervals": intervals(outcomes)}


def _grouped(outcomes: Sequence[Outcome], key: Callable[[Outcome], str | None]) -> dict[str, list[Outcome]]:
    groups = defaultdict(list)
    for outcome in outcomes:
        if (name := key(outcome)) is not None:
            groups[name].append(outcome)
    return dict(sorted(groups.items()))


def _breakdown(outcomes: Sequence[Outcome], key: Callable[[Outcome], str | None]) -> dict[str, Any]:
    return {name: _figures(rows) for name, rows in _grouped(outcomes, key).items()}


def _by_tool(outcomes: Sequence[Outcome]) -> dict[str, Any]:
    """Over the requests labelled with a tool. Its precision and wrong writes are of those sent to it."""
    labelled = _grouped(outcomes, lambda outcome: outcome.case.tool)
    decided = _grouped(outcomes, lambda outcome: outcome.decision.tool)
    tools = {}
    for tool in sorted({*labelled, *decided}):
        tools[tool], sent = _figures(labelled.get(tool, [])), _figures(decided.get(tool, []))
        for part in ("metrics", "intervals"):
            tools[tool][part] |= {name: sent[part][name] for name in ("precision", "wrong", "wrong_writes")}
    return tools


def _confusions(outcomes: Sequence[Outcome]) -> list[dict[str, Any]]:
    """Pairs of two tools come first, or a high cut's rejections would crowd them out."""
    counts = Counter(
        (outcome.case.tool, outcome.decision.tool) for outcome in outcomes if not outcome.right_tool
    )
    pairs = sorted(counts, key=lambda pair: (None in pair, -counts[pair]))
    return [
        {"labelled": labelled, "decided": decided, "requests": counts[labelled, decided]}
        for labelled, decided in pairs[:_MOST_CONFUSIONS]
    ]


def _wrong_row(outcome: Outcome, line: int | None) -> dict[str, Any]:
    decision = outcome.decision.model_dump(mode="json", exclude={"text", "now", "request_id"})
    del decision["trace"]["timings_ms"]
    labels = outcome.case.model_dump(mode="json", exclude_defaults=True)
    differing = outcome.case.differing(outcome.decision.arguments) if outcome.right_tool else []
    return labels | {"line": line, "fault": _fault(outcome), "differing": differing, "decision": decision}


def _fault(outcome: Outcome) -> str:
    if outcome.case.tool is None:
        return "out_of_scope"
    if not outcome.right_tool:
        return "no_tool" if outcome.decision.tool is None else "wrong_tool"
    if not outcome.exact:
        return "wrong_arguments"
    return "did_not_ask" if outcome.ready else "asked"

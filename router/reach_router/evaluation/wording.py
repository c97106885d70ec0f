"""How figures and calls are written, on a terminal and on the page."""

import json
from collections.abc import Mapping, Sequence
from typing import Any

MEANINGS = {
    "top1": "right tool ranked first",
    "ndcg5": "right tool ranked high",
    "accuracy": "right tool chosen",
    "oos_recall": "out of scope, and rejected",
    "served95": "served at 95% right answers",
    "ece": "calibration error",
    "arg_f1": "F1 of the arguments",
    "exact": "tool and all arguments right",
    "resolved": "ready and wholly right",
    "precision": "right, of all that were ready",
    "wrong": "ready calls that are wrong",
    "wrong_writes": "wrong calls that would write",
}
FAULTS = {
    "wrong_tool": "wrong tool",
    "no_tool": "no tool chosen",
    "out_of_scope": "out of scope, yet routed",
    "wrong_arguments": "wrong arguments",
    "asked": "asked a question",
    "did_not_ask": "should have asked",
}


def figure(value: float | None) -> str:
    if value is None:
        return "-"
    return f"{value:.1f}" if isinstance(value, float) else f"{value:,}"


def span(interval: Sequence[float] | None) -> str:
    return f"{interval[0]:.1f}–{interval[1]:.1f}" if interval else ""


def target(row: Mapping[str, Any]) -> str | None:
    """The tool of a label or a decision, or else its plan: by name, and by the tools of its steps."""
    if not (plan := row.get("plan")):
        return row["tool"] and str(row["tool"])
    name = f"plan {plan['name']}" if plan.get("name") else "a plan"
    return f"{name} ({', then '.join(step['tool'] for step in plan['steps'])})"


def call(row: Mapping[str, Any]) -> str:
    """A label or a decision."""
    parts = [target(row) or "no tool"]
    if row.get("arguments"):
        parts.append(json.dumps(row["arguments"], ensure_ascii=False))
    if row.get("missing"):
        parts.append(f"missing {', '.join(row['missing'])}")
    return " ".join(parts)

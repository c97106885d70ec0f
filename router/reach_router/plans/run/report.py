"""From a ledger's records to what the caller is told."""

from collections import defaultdict
from collections.abc import Mapping
from typing import Any

from reach_router.core.decision import Failure
from reach_router.core.plan import Plan
from reach_router.core.runs import CallResult, StepResult
from reach_router.plans.run.ledger import STEP, CallRecord, Slot


def step_results(plan: Plan, records: Mapping[Slot, CallRecord]) -> dict[str, StepResult]:
    calls: defaultdict[str, list[dict[str, Any]]] = defaultdict(list)
    for (name, place), record in sorted(records.items()):
        if place != STEP:
            calls[name].append({field: getattr(record, field) for field in CallResult.model_fields})
    results = {}
    for step in plan.steps:
        mark, own = records.get((step.id, STEP)) or CallRecord(), calls[step.id]
        fields: dict[str, Any] = own[0] if own else {}
        if step.for_each is not None:
            done = [call["data"] for call in own if call["state"] == "done"]
            fields = {
                "calls": own,
                "data": None if mark.total is None else done,
                "total": mark.total,
                "truncated": any(call["truncated"] for call in own),
                "partial": any(call["partial"] for call in own),
                "attempts": sum(call["attempts"] for call in own),
            }
        fields |= {"state": mark.state, "error": mark.error, "note": mark.note or fields.get("note")}
        results[step.id] = StepResult(tool=step.tool, **fields)
    return results


def data_of(steps: Mapping[str, StepResult]) -> dict[str, Any]:
    return {name: step.data for name, step in steps.items() if step.state == "done"}


def gravest_error(steps: Mapping[str, StepResult]) -> Failure | None:
    """A write in doubt comes first, so that nobody takes the plan for one that is safe to run again."""
    for state in ("outcome_unknown", "failed", "waiting"):
        for name, step in steps.items():
            if step.state == state and step.error:
                return step.error.model_copy(update={"message": f"{name}: {step.error.message}"})
    return None

"""Plans, their results and jobs on a terminal."""

import json
from collections.abc import Mapping
from contextlib import suppress
from typing import Any

from rich.table import Table
from rich.text import Text
from rich.tree import Tree

from reach_router.catalog.tool import Tool
from reach_router.core.decision import Decision, Result
from reach_router.core.plan import Fault, Plan
from reach_router.core.runs import Job, JobEvent, PlanResult, StepResult
from reach_router.interfaces.cli.view import _console, _text, show_decision, show_result
from reach_router.plans.check.node import StepNode

_COLOURS = {"done": "green", "failed": "red", "outcome_unknown": "red", "skipped": "dim", "pending": "dim"}
_DEEPEST = 12


def outline(plan: Plan, tools: Mapping[str, Tool]) -> list[dict[str, Any]]:
    steps = []
    for step in plan.steps:
        needs, tool = step.after, tools.get(step.tool)
        with suppress(ValueError):  # which is among the faults
            needs = StepNode(step, plan).needs
        facts = step.model_dump(include={"id", "tool", "when", "for_each", "callback"})
        steps.append(facts | {"needs": list(needs), "writes": tool and tool.writes})
    return steps


def draw(title: str, steps: list[dict[str, Any]]) -> None:
    """Each step hangs from the last that it needs, and names the others."""
    root = Tree(_text(title, "bold"))
    placed: dict[str, tuple[Tree, int]] = {}
    left = list(steps)
    while left:
        step = next((one for one in left if placed.keys() >= set(one["needs"])), left[0])
        left.remove(step)
        above = [name for name in step["needs"] if name in placed and placed[name][1] < _DEEPEST]
        parent = max(above, key=lambda name: placed[name][1], default=None)
        branch, depth = placed[parent] if parent else (root, 0)
        placed[step["id"]] = branch.add(_label(step, parent)), depth + 1
    _console().print(root)


def _label(step: dict[str, Any], parent: str | None) -> Text:
    label = Text.assemble(_text(step["id"], "bold"), _text(f"  {step['tool']}"))
    if step["writes"]:
        label.append("  WRITE", "bold red")
    over, others = step["forEach"], [name for name in step["needs"] if name != parent]
    notes = [
        over is not None and f"for each of {over if isinstance(over, str) else f'{len(over)} items'}",
        step["when"] and f"when {step['when']}",
        others and f"after {', '.join(others)}",
        step["callback"] and "waits for a callback",
    ]
    return label + _text("".join(f"  {note}" for note in notes if note), "dim")


def show_planned(decision: Decision, plan: Plan, tools: Mapping[str, Tool]) -> None:
    """A decision that holds a plan, with the arguments of each step."""
    steps = outline(plan, tools)
    for facts, step in zip(steps, plan.steps, strict=True):
        facts["tool"] += f" {json.dumps(step.arguments, ensure_ascii=False)}"
    inputs = decision.trace.arguments if decision.arguments else {}
    shown: dict[str, Any] = {
        "candidates": [],
        "question": None,
        "trace": decision.trace.model_copy(update={"arguments": inputs}),
    }
    show_decision(decision.model_copy(update=shown))
    draw(plan.name or "steps", steps)
    if decision.question:
        _console().print(_text(decision.question, "bold"))


def show_faults(faults: list[Fault]) -> None:
    for fault in faults:
        _console().print(_text(f"{fault.code}: {fault}", "red"))


def show_plan_result(result: PlanResult) -> None:
    show_faults(result.faults)
    _show_steps(result.steps)


def show_job(job: Job) -> None:
    console = _console()
    console.print(_text(f"job {job.id}  ") + _text(job.state, f"bold {_COLOURS.get(job.state, 'yellow')}"))
    _show_steps(job.steps)
    for wait in job.waits:
        where = wait.step if wait.item is None else f"{wait.step} --item {wait.item}"
        remedy = {
            "approval": f"reach approvals approve|reject {wait.request_id}",
            "callback": "its downstream is to call back",
            "outcome": f"reach jobs resolve {job.id} {where} --applied|--not-applied",
        }
        console.print(_text(f"{wait.tool} {wait.arguments}: {remedy[wait.awaits]}", "yellow"))
    if job.error and not any(step.error for step in job.steps.values()):
        console.print(_text(f"{job.error.code}: {job.error.message}", "red"))


def event_line(event: JobEvent) -> str:
    about = (event.step or "job") + ("" if event.item is None else f"[{event.item}]")
    detail = f"{event.reference} at {event.expires_at:%H:%M:%S}" if event.expires_at else event.code or ""
    return f"{event.number:>4}  {event.at:%H:%M:%S}  {about}  {event.state}  {detail}".rstrip()


def _show_steps(steps: Mapping[str, StepResult]) -> None:
    console, grid = _console(), Table.grid(padding=(0, 2))
    for name, step in steps.items():
        notes = [f"{step.error.code}: {step.error.message}" if step.error else None, step.note]
        if step.calls is not None and step.total is not None:
            notes.insert(0, f"{sum(call.state == 'done' for call in step.calls)} of {step.total} calls done")
        notes += [f"reference {one.reference}" for one in (step, *(step.calls or ())) if one.reference]
        state = _text(step.state, _COLOURS.get(step.state, "yellow"))
        grid.add_row(_text(name, "bold"), _text(step.tool), state, _text("; ".join(filter(None, notes))))
    if steps:
        console.print(grid)
    for name, step in steps.items():
        if step.data not in (None, []):
            console.print(_text(f"\n{name}", "bold"))
            show_result(Result(request_id="", ok=True, data=step.data))

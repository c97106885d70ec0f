"""Starts each step as soon as those that it needs are done."""

from collections import deque
from collections.abc import Callable
from concurrent.futures import FIRST_COMPLETED, Future, ThreadPoolExecutor, wait
from contextvars import copy_context
from dataclasses import dataclass, field
from functools import partial
from graphlib import TopologicalSorter
from time import monotonic

from reach_router.core.decision import Failure
from reach_router.core.runs import StepState
from reach_router.execution.failure import CallFailed
from reach_router.plans.check.node import StepNode
from reach_router.plans.run.calls import Calls
from reach_router.plans.run.expansion import Expanded, expand
from reach_router.plans.run.ledger import STEP, TIMED_OUT, CallRecord

LOOP_CONCURRENCY = 8
_TICK_SECONDS = 0.25
_UNMARKED = CallRecord()
_GRAVEST_FIRST: tuple[StepState, ...] = ("outcome_unknown", "waiting", "failed", "cancelled", "pending")
_FATE = {
    "failed": "failed",
    "skipped": "was skipped",
    "waiting": "waits for approval",
    "outcome_unknown": "has an unknown outcome",
}


@dataclass
class _Open:
    """A step whose calls are known."""

    node: StepNode
    arguments: Expanded
    queue: deque[int] = field(default_factory=deque)
    flying: int = 0


class Scheduler:
    """Starts each step once those that it needs are done.

    Runs until no call is under way and none can start. `settle` looks after the calls that wait.
    """

    def __init__(self, calls: Calls, settle: Callable[[], None] = lambda: None) -> None:
        self._calls = calls
        self._ledger = calls.ledger
        self._settle = settle
        self._limits = calls.executor().settings.limits
        needs = {name: node.needs for name, node in calls.nodes.items()}
        self._order = [calls.nodes[name] for name in TopologicalSorter(needs).static_order()]
        self._states: dict[str, StepState] = dict.fromkeys(needs, "pending")
        self._open: dict[str, _Open] = {}
        self._done: dict[str, list[CallRecord]] = {}
        self._flying: dict[Future[None], _Open] = {}
        self._count = 0

    def run(self) -> None:
        with ThreadPoolExecutor(self._limits.plan_concurrency, "reach-step") as pool:
            try:
                self._drive(pool)
            except BaseException:
                self._ledger.halt("paused")
                raise

    def _drive(self, pool: ThreadPoolExecutor) -> None:
        ticked = float("-inf")
        while True:
            if monotonic() - ticked >= _TICK_SECONDS or (self._ledger.halted and not self._flying):
                self._settle()
                ticked = monotonic()
            for node in self._order:
                self._advance(node, pool)
            if not self._flying:
                return
            for future in wait(self._flying, _TICK_SECONDS, FIRST_COMPLETED).done:
                self._flying.pop(future).flying -= 1
                future.result()

    def _advance(self, node: StepNode, pool: ThreadPoolExecutor) -> None:
        name = node.step.id
        if name not in self._open and self._states[name] == "pending":
            self._try_to_open(node)
        if not (step := self._open.get(name)):
            return
        if self._ledger.halted:
            step.queue.clear()
        elif not (step.queue or step.flying):
            step.queue += [place for place in step.arguments if self._calls.is_due((name, place))]
        most = node.step.concurrency or LOOP_CONCURRENCY
        while step.queue and step.flying < most and len(self._flying) < self._limits.plan_concurrency:
            place = step.queue.popleft()
            self._mark(name, "running", total=len(step.arguments) if node.loops else None)
            call = partial(self._calls.make, (name, place), step.arguments[place])
            self._flying[pool.submit(copy_context().run, call)] = step
            step.flying += 1
        if not (step.queue or step.flying):
            self._sum_up(step)

    def _try_to_open(self, node: StepNode) -> None:
        name = node.step.id
        undone = {other: self._states[other] for other in node.needs if self._states[other] != "done"}
        ends = ("failed", "skipped") if self._ledger.parks else _FATE
        if blocker := next((other for other, state in undone.items() if state in ends), None):
            self._mark(name, "skipped", note=f"{blocker} {_FATE[undone[blocker]]}")
        elif undone:
            self._mark(name, "cancelled" if self._ledger.halted == "cancelled" else "pending")
        else:
            try:
                self._expand(node)
            except CallFailed as failure:
                self._mark(name, "failed", error=Failure(code=failure.code, message=str(failure)))

    def _expand(self, node: StepNode) -> None:
        name, records = node.step.id, self._ledger.records
        if records.get((name, STEP), _UNMARKED).state == "done":  # in an earlier run of the job
            self._done[name] = [records[slot] for slot in sorted(records) if slot[0] == name][1:]
            self._states[name] = "done"
            self._count += len(self._done[name])
            return
        arguments = expand(node, self._calls, self._done)
        if arguments is None:
            self._mark(name, "skipped", note="its condition is false")
        elif self._count + len(arguments) > self._limits.plan_calls:
            limit = f"{self._limits.plan_calls:,} calls (limits.plan_calls)"
            raise CallFailed("invalid_arguments", f"the step would take the plan past the limit of {limit}")
        else:
            self._count += len(arguments)
            self._open[name] = _Open(node, arguments)

    def _sum_up(self, step: _Open) -> None:
        name, halted = step.node.step.id, self._ledger.halted
        records = [self._ledger.records.get((name, place)) or CallRecord() for place in step.arguments]
        state: StepState = next(
            (one for one in _GRAVEST_FIRST if any(r.state == one for r in records)), "done"
        )
        alike = [record for record in records if record.state == state]
        error = alike[0].error if alike else None
        if error and step.node.loops:
            message = f"item {alike[0].item}: {error.message} ({len(alike)} of {len(records)} calls)"
            error = error.model_copy(update={"message": message})
        if state == "pending" and halted == "timeout":
            state, error = "failed", TIMED_OUT
        elif state == "pending" and halted == "cancelled":
            state = "cancelled"
        self._mark(name, state, error=error, total=len(records) if step.node.loops else None)
        if state == "done":
            self._done[name] = records
        if state in ("done", "failed"):
            del self._open[name]

    def _mark(
        self,
        name: str,
        state: StepState,
        *,
        error: Failure | None = None,
        note: str | None = None,
        total: int | None = None,
    ) -> None:
        self._states[name] = state
        old = self._ledger.records.get((name, STEP)) or _UNMARKED
        if (old.state, old.error, old.note, old.total) != (state, error, note, total):
            self._ledger.save((name, STEP), CallRecord(state=state, error=error, note=note, total=total))

"""Checking a plan for a caller, and running it while the caller waits."""

from collections import Counter
from collections.abc import Callable, Mapping
from typing import Any

from reach_router.core.decision import Caller, ErrorCode, Failure
from reach_router.core.errors import QUOTED_TEXT, suggestion
from reach_router.core.plan import Fault, Plan
from reach_router.core.runs import PlanResult
from reach_router.execution.audit.writing import AuditEntry
from reach_router.execution.envelope import Envelope
from reach_router.execution.executor import Executor
from reach_router.language.clock import Clock
from reach_router.plans.check.check import Checker
from reach_router.plans.check.reading import MOST_FAULTS, read_plan
from reach_router.plans.run.calls import Calls
from reach_router.plans.run.ledger import Ledger
from reach_router.plans.run.report import data_of, gravest_error, step_results
from reach_router.plans.run.scheduler import Scheduler

_OWN_CODES: tuple[ErrorCode, ...] = ("forbidden", "unknown_tool")
_MOST_FAULTS_IN_A_MESSAGE = 20


def checked(
    written: Any, inputs: Any, executor: Executor, caller: Caller, clock: Clock, *, unbound: bool = False
) -> tuple[Plan | None, list[Fault]]:
    """The plan with its inputs, and all its faults."""
    limits = executor.settings.limits
    plan, faults = read_plan(written, limits)
    if not isinstance(inputs, Mapping | None):
        return None, [*faults, Fault(code="format", message="the inputs must be an object")]
    if plan is None:
        return None, faults
    known = [*plan.inputs, *plan.optional_inputs]
    for name in [str(name)[:QUOTED_TEXT] for name in inputs or () if name not in known][:MOST_FAULTS]:
        message = f"the plan has no input {name!r}{suggestion(name, known)}"
        faults.append(Fault(code="unknown_input", message=message, parameter=name))
    if inputs:  # read again, which holds the values to the same limits
        given = {name: value for name, value in inputs.items() if name in known}
        plan, unreadable = read_plan(plan.written() | {"inputs": plan.inputs | given}, limits)
        if plan is None:
            return None, faults + unreadable
    checker = Checker(executor.catalog, executor.profile_of, executor.policy.access(caller), clock, limits)
    return plan, faults + checker.faults(plan, unbound=unbound)


def listed(faults: list[Fault]) -> str:
    more = len(faults) - _MOST_FAULTS_IN_A_MESSAGE
    return "; ".join([*map(str, faults[:_MOST_FAULTS_IN_A_MESSAGE]), *([f"and {more} more"] * (more > 0))])


def run(
    written: Any,
    inputs: Any,
    executor: Callable[[], Executor],
    clock: Clock,
    entry: AuditEntry,
    envelope: Envelope,
) -> PlanResult:
    """`entry` is the plan's own row of the audit trail. Each call has another."""
    plan, faults = checked(written, inputs, executor(), entry.caller, clock)
    for step in plan.steps if plan else ():
        if step.callback:
            faults.append(Fault(code="format", message="only a job can wait for a callback", step=step.id))
    if plan is None or faults:
        code = next((one for one in _OWN_CODES if any(f.code == one for f in faults)), "invalid_arguments")
        error = Failure(code=code, message=listed(faults))
        result = PlanResult(request_id=entry.request_id, ok=False, error=error, faults=faults)
        counts = Counter(fault.code for fault in faults)
    else:
        longest = executor().settings.limits.plan_timeout_ms
        seconds = min(plan.timeout_ms or longest, longest) / 1000
        ledger = Ledger(entry.request_id, seconds, envelope.idempotency_key)
        Scheduler(Calls(plan, ledger, executor, entry.caller, clock, envelope)).run()
        steps = step_results(plan, ledger.records)
        failure = gravest_error(steps)
        result = PlanResult(
            request_id=entry.request_id, ok=failure is None, data=data_of(steps), error=failure, steps=steps
        )
        counts = Counter(step.state for step in steps.values())
    # Only counts, since a message may quote a sensitive value.
    entry.note(plan=entry.request_id, message=", ".join(f"{n} {what}" for what, n in counts.items()))
    return result.model_copy(update={"decision": entry.finish(result).decision})

"""A stored job as a caller may see it now."""

from collections.abc import Mapping

from reach_router.core.decision import ADMIN, Caller, Failure
from reach_router.core.runs import Job, Wait
from reach_router.execution.audit.writing import redacted
from reach_router.execution.executor import TOOL_SPOKE, Executor
from reach_router.plans.jobs.store import StoredJob
from reach_router.plans.run.ledger import STEP, CallRecord, Slot
from reach_router.plans.run.report import data_of, step_results

_WITHHELD = "the caller's grants have changed since the call, so its reply is withheld"


def summary(job: StoredJob) -> Job:
    """Without the steps, and of an error only the code, since its message may quote their data."""
    return Job(
        id=job.id,
        state=job.state,
        settled=not job.due,
        name=job.plan.name,
        agent=job.caller.agent,
        created_at=job.created_at,
        updated_at=job.updated_at,
        deadline=job.deadline,
        error=job.error and Failure(code=job.error.code, message=""),
    )


def shown(job: StoredJob, records: Mapping[Slot, CallRecord], executor: Executor, reader: Caller) -> Job:
    access, tools = executor.policy.access(reader), {step.id: step.tool for step in job.plan.steps}
    known = {name: executor.catalog.by_id.get(tool) for name, tool in tools.items()}
    views = {name: tool and access.view(tool) for name, tool in known.items()}
    changed = {
        name
        for (name, place), record in records.items()
        if place != STEP and record.view != views[name] and ADMIN not in reader.roles
    }
    seen = {slot: _withheld(one) if slot[0] in changed else one for slot, one in records.items()}
    steps = step_results(job.plan, seen)
    waits = [
        Wait(
            step=name,
            item=record.item,
            awaits=record.awaits,
            request_id=record.request_id,
            tool=tools[name],
            # They may come from the replies of other steps.
            arguments=redacted(tool, record.arguments or {}) if (tool := known[name]) and not changed else {},
        )
        for (name, _), record in sorted(records.items())
        if record.awaits
    ]
    error = _quiet(job.error) if changed else job.error
    return summary(job).model_copy(
        update={"error": error, "steps": steps, "data": data_of(steps), "waits": waits}
    )


def _withheld(record: CallRecord) -> CallRecord:
    note = _WITHHELD if record.state == "done" else record.note
    return record.changed(
        data=None, total=None, reference=None, expires_at=None, note=note, error=_quiet(record.error)
    )


def _quiet(error: Failure | None) -> Failure | None:
    return Failure(code=error.code, message=_WITHHELD) if error and error.code in TOOL_SPOKE else error

"""A result as a model should read it: what ran, what came back, and what to do next. No trace, no blanks."""

import json
from typing import Any, NamedTuple

from reach_router.core.decision import Result
from reach_router.core.runs import CallResult, PlanResult, StepResult

_NEXT = {
    "question": "Nothing has run. Call {prefix}ask with the answer as `text` and this `request_id` as "
    "`after`. If the user has not given the answer, ask them.",
    "plan": "Nothing has run. If this `plan` is what the user wants, ask again with `run_plans`, "
    "and pass it with any answer too.",
    "part_done": "Calls that are done stay done, so do not ask for the whole again. See `steps`.",
    "not_routed": "Nothing has run. If a tool should run, find it with {prefix}search and use {prefix}call.",
    "approval_required": "Do not send it again. Later, {prefix}fetch this `reference` for the outcome.",
    "outcome_unknown": "It may have taken effect. Do not send it again; tell the user.",
    "truncated": "For more rows, {prefix}fetch this `reference` with an `offset`.",
}
# Agents retry what is marked as an error, and these want an answer or patience.
_NO_FAILURE = ("question", "plan", "approval_required")


class AgentReply(NamedTuple):
    """What an agent is told of one use of a tool."""

    content: dict[str, Any]
    failed: bool = False
    result: Result | None = None  # for logs and metrics

    @property
    def text(self) -> str:
        return json.dumps(self.content, ensure_ascii=False, separators=(",", ":"))


def refusal(code: str, message: str) -> AgentReply:
    return AgentReply({"ok": False, "error": {"code": code, "message": message}}, failed=True)


def asks(result: Result) -> bool:
    return bool(
        result.decision and result.decision.question and result.error and result.error.code == "not_routed"
    )


def reply_to(result: Result, prefix: str) -> AgentReply:
    shown = result.model_dump(mode="json", exclude={"decision", "steps", "learned"}, exclude_defaults=True)
    steps = result.steps if isinstance(result, PlanResult) else {}
    if steps:
        shown["steps"] = {name: _progress(step) for name, step in steps.items()}
    if result.decision:
        told = {"status", "tool", "arguments", "question", "options", "missing"}
        shown |= result.decision.model_dump(mode="json", include=told, exclude_defaults=True)
    plan = result.decision.plan if result.decision else None
    if asks(result):
        del shown["error"]  # its message is the question
        case = "question"
    elif plan and result.error and result.error.code == "not_routed":
        shown["plan"], case = plan.written(), "plan"
    elif steps and result.error:
        case = "part_done"
    elif result.error:
        case = result.error.code
    else:
        case = "truncated" if result.truncated and result.reference else "done"
    if case in _NEXT:
        shown["next"] = _NEXT[case].format(prefix=prefix)
    return AgentReply(shown, failed=not result.ok and case not in _NO_FAILURE, result=result)


def _progress(call: CallResult) -> dict[str, Any]:
    """The reply's `data` already holds what is done. Of a loop, only the calls that need a look."""
    repeated = {"calls", "attempts", "request_id", *(["data"] if call.state == "done" else [])}
    shown = {"state": call.state} | call.model_dump(mode="json", exclude=repeated, exclude_defaults=True)
    calls = call.calls if isinstance(call, StepResult) else None
    notable = [_progress(one) for one in calls or () if one.state != "done" or one.truncated]
    return shown | {"calls": notable} if notable else shown

"""A result as a model should read it: what ran, what came back, and what to do next. No trace, no blanks."""

import json
from typing import Any, NamedTuple

from reach_router.decision import Result

_NEXT = {
    "question": "Nothing has run. Call {prefix}ask with the answer as `text` and this `request_id` as "
    "`after`. If the user has not given the answer, ask them.",
    "plan": "Nothing has run. If this `plan` is what the user wants, ask again with `run_plans`.",
    "not_routed": "Nothing has run. If a tool should run, find it with {prefix}search and use {prefix}call.",
    "approval_required": "Do not send it again. Later, {prefix}fetch this `reference` for the outcome.",
    "outcome_unknown": "It may have taken effect. Do not send it again; tell the user.",
    "truncated": "For more rows, {prefix}fetch this `reference` with an `offset`.",
}
# Agents retry what is marked as an error, and these want an answer or patience.
_NO_FAILURE = ("question", "plan", "approval_required")


class Reply(NamedTuple):
    content: dict[str, Any]
    failed: bool = False
    result: Result | None = None  # for logs and metrics

    @property
    def text(self) -> str:
        return json.dumps(self.content, ensure_ascii=False, separators=(",", ":"))


def refusal(code: str, message: str) -> Reply:
    return Reply({"ok": False, "error": {"code": code, "message": message}}, failed=True)


def asks(result: Result) -> bool:
    return bool(
        result.decision and result.decision.question and result.error and result.error.code == "not_routed"
    )


def reply_to(result: Result, prefix: str) -> Reply:
    shown = result.model_dump(mode="json", exclude={"decision"}, exclude_defaults=True)
    if result.decision:
        told = {"status", "tool", "arguments", "question", "options", "missing"}
        shown |= result.decision.model_dump(mode="json", include=told, exclude_defaults=True)
    plan = result.decision.plan if result.decision else None
    if asks(result):
        del shown["error"]  # its message is the question
        case = "question"
    elif plan and result.error and result.error.code == "not_routed":
        shown["plan"], case = plan.written(), "plan"
    elif result.error:
        case = result.error.code
    else:
        case = "truncated" if result.truncated and result.reference else "done"
    if case in _NEXT:
        shown["next"] = _NEXT[case].format(prefix=prefix)
    return Reply(shown, failed=not result.ok and case not in _NO_FAILURE, result=result)

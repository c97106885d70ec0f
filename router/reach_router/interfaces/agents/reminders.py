"""Telling an agent that a reference which it was given is about to expire."""

from dataclasses import dataclass
from datetime import UTC, datetime
from typing import Any

from cachetools import LRUCache

from reach_router.core.decision import Caller, Result
from reach_router.core.runs import REMINDER_SHARE, CallResult, PlanResult
from reach_router.interfaces.agents.replies import AgentReply

_MOST_CALLERS = 10_000
_MOST_EACH = 100
_ADVICE = "To keep one, fetch it before then."


@dataclass
class _Given:
    expires_at: datetime
    remind_at: datetime
    pushed: bool = False


class Reminders:
    """The references that this process gave each caller, with their last known expiry. For one event loop."""

    def __init__(self) -> None:
        self._given: LRUCache[Caller, LRUCache[str, _Given]] = LRUCache(_MOST_CALLERS)

    def added_to(self, reply: AgentReply, caller: Caller) -> AgentReply:
        """Takes note of the reply's references, and names in it, once, the others that will soon expire."""
        now = datetime.now(UTC)
        for part in _parts(reply.result):
            if part.reference and part.expires_at and not part.error:
                remind_at = part.expires_at - (part.expires_at - now) * REMINDER_SHARE
                own = self._given.setdefault(caller, LRUCache(_MOST_EACH))
                own[part.reference] = _Given(part.expires_at, remind_at)
        due = self._due(caller)
        for reference in due:
            del self._given[caller][reference]
        return reply._replace(content=reply.content | _reminder(due)) if due else reply

    def to_push(self, caller: Caller) -> dict[str, Any] | None:
        """A client may keep a notification from its model, so the next reply still says the same."""
        due = {reference: one for reference, one in self._due(caller).items() if not one.pushed}
        for one in due.values():
            one.pushed = True
        return _reminder(due) if due else None

    def _due(self, caller: Caller) -> dict[str, _Given]:
        if caller not in self._given:
            return {}
        now, own = datetime.now(UTC), self._given[caller]
        return {reference: one for reference, one in own.items() if one.remind_at <= now < one.expires_at}


def _reminder(due: dict[str, _Given]) -> dict[str, Any]:
    listed = [
        {"reference": reference, "expires_at": one.expires_at.isoformat().replace("+00:00", "Z")}
        for reference, one in due.items()
    ]
    return {"expiring": listed, "reminder": _ADVICE}


def _parts(result: Result | None) -> list[Result | CallResult]:
    steps = result.steps.values() if isinstance(result, PlanResult) else ()
    return [*filter(None, [result]), *(call for step in steps for call in step.calls or [step])]

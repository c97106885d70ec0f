"""Past requests, routed again."""

from collections.abc import Callable, Iterable
from datetime import datetime
from typing import Any

from pydantic import BaseModel

from reach_router.core.decision import Caller, Decision
from reach_router.core.errors import InputError
from reach_router.execution.audit.record import AuditRecord

Route = Callable[[str, datetime, Caller], Decision]


class Routed(BaseModel):
    """The part of a decision that a replay compares."""

    status: str
    tool: str | None
    arguments: dict[str, Any]
    plan: dict[str, Any] | None = None


class ReplayChange(BaseModel):
    """A past request that is routed differently now."""

    request_id: str
    text: str
    before: Routed
    after: Routed


class Replay(BaseModel):
    """How many past requests were routed again, and which changed."""

    replayed: int = 0
    skipped: int = 0
    changes: list[ReplayChange] = []


def replay(records: Iterable[AuditRecord], route: Route) -> Replay:
    report = Replay()
    for record in records:
        if record.action != "ask":
            continue
        change = _again(record, route)
        if change is None:
            report.skipped += 1
            continue
        report.replayed += 1
        if change.before != change.after:
            report.changes.append(change)
    return report


def _again(record: AuditRecord, route: Route) -> ReplayChange | None:
    """`None` where the decision rested on more than its text: a secret, an answer, a lookup or the LLM."""
    then = record.decision
    if (
        then is None
        or record.text is None
        or any(map(then.get, ("redacted", "answered", "resumed", "unstated")))
    ):
        return None
    moment = datetime.fromisoformat(then["now"]) if "now" in then else record.created_at
    try:
        now = route(
            record.text, moment, Caller(record.agent, record.tenant, record.roles, record.conversation)
        )
    except InputError:  # past a limit that has been lowered since
        return None
    if then["stage"] == "llm" and now.status not in ("ready", "plan"):
        return None
    arguments = then.get("arguments", record.arguments) or {}
    return ReplayChange(
        request_id=record.request_id,
        text=record.text,
        before=Routed(status=then["status"], tool=record.tool, arguments=arguments, plan=then.get("plan")),
        after=Routed(
            status=now.status,
            tool=now.tool,
            arguments={} if now.plan else now.arguments,
            plan=now.plan.written() if now.plan else None,
        ),
    )

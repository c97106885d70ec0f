"""All that curation reads from the audit trail and from feedback."""

import json
from collections import Counter
from collections.abc import Iterable, Iterator
from datetime import datetime
from typing import Any, Literal, NamedTuple

from sqlalchemy import Row, select

from reach_router.storage.database import Database
from reach_router.storage.tables import audit, feedback

Trouble = Literal["unrouted", "llm", "corrected", "rejected"]

_MOST_ROWS = 20_000  # the newest without feedback, since all are held in memory
_MOST_CALLS = 5_000  # of those that failed, and as many that did not


class Past(NamedTuple):
    """A request that was asked. `tool` and `arguments` are what it meant, where somebody said so."""

    source: Literal["feedback", "audit"]
    text: str | None
    now: datetime | None
    routed_tool: str | None
    tool: str | None = None
    arguments: dict[str, Any] | None = None
    corrected: tuple[str, ...] = ()  # the parameters that feedback changed, on the right tool
    trouble: Trouble | None = None


class PastCall(NamedTuple):
    """A call that succeeded, that its schema found invalid, or that its downstream refused."""

    tool: str
    arguments: dict[str, Any]
    outcome: Literal["ok", "invalid", "refused"]
    message: str
    times: int


def read_calls(database: Database, tenant: str) -> list[PastCall]:
    """The newest, without those whose request was then judged wrong. Equal ones are counted as one."""
    wrong = select(feedback.c.request_id).where(
        feedback.c.tenant == tenant, feedback.c.verdict != "confirmed"
    )
    calls = (
        select(*audit.c["tool", "arguments", "outcome", "message", "timings_ms"])
        .where(
            audit.c.tenant == tenant, audit.c.action.in_(("ask", "call")), audit.c.request_id.not_in(wrong)
        )
        .order_by(audit.c.id.desc())
        .limit(_MOST_CALLS)
    )
    rejected = audit.c.error_code.in_(("invalid_arguments", "business"))
    with database.transaction() as connection:
        rows = [
            row
            for kind in (rejected, audit.c.outcome == "ok")
            for row in connection.execute(calls.where(kind))
        ]
    counted = Counter(
        (row.tool, json.dumps(row.arguments, sort_keys=True), _outcome(row), row.message or "")
        for row in rows
        if row.arguments is not None
    )
    return [
        PastCall(tool, json.loads(arguments), outcome, message, times)
        for (tool, arguments, outcome, message), times in counted.items()
    ]


def _outcome(call: Row[Any]) -> Literal["ok", "invalid", "refused"]:
    return "ok" if call.outcome == "ok" else "refused" if "run" in (call.timings_ms or ()) else "invalid"


def read_history(database: Database, tenant: str) -> Iterator[Past]:
    """Feedback first, and of each the newest first."""
    asks = (
        select(
            *audit.c["request_id", "agent", "text", "decision", "tool", "arguments", "outcome", "error_code"]
        )
        .where(audit.c.tenant == tenant, audit.c.decision.is_not(None))
        .order_by(audit.c.id.desc())
    )
    verdicts = (
        select(*feedback.c["request_id", "verdict", "text", "routed_tool", "tool", "changes"])
        .where(feedback.c.tenant == tenant)
        .order_by(feedback.c.id.desc())
    )
    judged_ids = select(feedback.c.request_id).where(feedback.c.tenant == tenant)
    with database.transaction() as connection:
        judged = connection.execute(asks.where(audit.c.request_id.in_(judged_ids))).all()
        others = connection.execute(asks.where(audit.c.request_id.not_in(judged_ids)).limit(_MOST_ROWS)).all()
        latest: dict[str, Row[Any]] = {}
        for verdict in connection.execute(verdicts):
            latest.setdefault(verdict.request_id, verdict)
    by_id = {ask.request_id: ask for ask in judged}
    # No example or synonym follows from a plan, which has no one tool.
    for request_id, verdict in latest.items():
        if verdict.verdict != "planned" and (verdict.tool or not _is_a_plan(by_id.get(request_id))):
            yield _judged(verdict, by_id.get(request_id))
    yield from (_unjudged(ask) for ask in _last_turns(others) if not _is_a_plan(ask))


def _last_turns(asks: Iterable[Row[Any]]) -> Iterator[Row[Any]]:
    """Takes the newest first. A request and the answers to its questions were asked once."""
    answered = set()
    for ask in asks:
        request = ask.agent, ask.text
        if request not in answered:
            yield ask
        answered.discard(request)
        if ask.decision.get("resumed"):
            answered.add(request)


def _is_a_plan(ask: Row[Any] | None) -> bool:
    return ask is not None and (ask.decision.get("status") == "plan" or "plan" in ask.decision)


def _judged(verdict: Row[Any], ask: Row[Any] | None) -> Past:
    text = None if ask and ask.text and ask.decision.get("redacted") else verdict.text
    past = Past("feedback", text, _moment(ask) if ask else None, verdict.routed_tool, verdict.tool)
    if verdict.verdict != "confirmed":
        past = past._replace(trouble=verdict.verdict)
    if verdict.verdict == "corrected" and verdict.tool == verdict.routed_tool:
        past = past._replace(corrected=tuple(change["parameter"] for change in verdict.changes))
    routed = {} if verdict.routed_tool is None else ask.arguments if ask else None
    if routed is None or (ask and ask.decision.get("answered")):  # an answer's values are not in the text
        return past
    return past._replace(arguments=_changed(routed, verdict.changes))


def _unjudged(ask: Row[Any]) -> Past:
    past = Past("audit", None if ask.decision.get("redacted") else ask.text, _moment(ask), ask.tool)
    if ask.error_code == "not_routed":
        past = past._replace(trouble="unrouted")
    elif ask.decision.get("stage") == "llm":
        past = past._replace(trouble="llm")
    was_helped = ask.decision.get("stage") in ("llm", "template") or ask.decision.get("answered")
    if was_helped and ask.outcome == "ok":
        return past._replace(tool=ask.tool, arguments=ask.arguments)
    return past


def _moment(ask: Row[Any]) -> datetime | None:
    return datetime.fromisoformat(ask.decision["now"]) if ask.decision.get("now") else None


def _changed(arguments: dict[str, Any], changes: list[dict[str, Any]]) -> dict[str, Any]:
    for change in changes:
        arguments = _with(arguments, change["parameter"].split("."), change.get("to"))
    return arguments


def _with(arguments: Any, path: list[str], value: Any) -> dict[str, Any]:
    changed = dict(arguments) if isinstance(arguments, dict) else {}
    changed[path[0]] = (_with(changed.get(path[0]), path[1:], value) or None) if path[1:] else value
    return {key: inner for key, inner in changed.items() if inner is not None}

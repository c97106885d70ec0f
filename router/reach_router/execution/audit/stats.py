"""Latency and success rate, by tool."""

from collections import Counter, defaultdict
from collections.abc import Hashable, Iterable, Iterator
from math import ceil

from pydantic import BaseModel

from reach_router.execution.audit.record import HELD, AuditRecord

# These say nothing of the tool's health, and are so quick that they would flatter its latency.
REFUSALS = ("not_routed", "forbidden", "invalid_arguments", "approval_required", "rate_limited")
_MOST_OPEN = 10_000  # requests that a later record may yet complete, which are held in memory


class ToolStats(BaseModel):
    """One tool's calls, success rate and latency."""

    tool: str
    calls: int
    refused: int
    ok: int
    failed: int
    success_rate: float | None  # this and the latencies are of the calls that were not refused
    p50_ms: float | None
    p95_ms: float | None


def by_tool(records: Iterable[AuditRecord]) -> list[ToolStats]:
    counts: dict[str, Counter[str]] = defaultdict(Counter)
    durations: dict[str, list[float]] = defaultdict(list)
    for record in _once_each(one for one in records if one.action in ("ask", "call")):
        if record.tool is None or record.error_code == "unknown_tool":
            continue
        kind = "ok" if record.outcome == "ok" else "refused" if record.error_code in REFUSALS else "failed"
        counts[record.tool][kind] += 1
        if kind != "refused" and record.duration_ms is not None:
            durations[record.tool].append(record.duration_ms)
    return [_stats(tool, counts[tool], sorted(durations[tool])) for tool in sorted(counts)]


def _once_each(records: Iterable[AuditRecord]) -> Iterator[AuditRecord]:
    """Takes the oldest first. A request that waited, for an answer or an approver, counts as it ended."""
    unfinished: dict[Hashable, AuditRecord] = {}
    for record in records:
        question = record.tenant, record.agent, record.conversation, record.text
        if record.decision and record.decision.get("resumed"):
            unfinished.pop(question, None)
        if record.reference and (record.approved_by or record.error_code == HELD):
            unfinished[record.reference] = record
        elif record.error_code == "not_routed":
            if question in unfinished:
                yield unfinished.pop(question)
            unfinished[question] = record
        else:
            yield record
        if len(unfinished) > _MOST_OPEN:
            yield unfinished.pop(next(iter(unfinished)))
    yield from unfinished.values()


def _stats(tool: str, count: Counter[str], durations: list[float]) -> ToolStats:
    tried = count["ok"] + count["failed"]
    return ToolStats(
        tool=tool,
        calls=count.total(),
        refused=count["refused"],
        ok=count["ok"],
        failed=count["failed"],
        success_rate=round(count["ok"] / tried, 4) if tried else None,
        p50_ms=_nearest_rank(durations, 50),
        p95_ms=_nearest_rank(durations, 95),
    )


def _nearest_rank(ordered: list[float], percent: int) -> float | None:
    return ordered[ceil(len(ordered) * percent / 100) - 1] if ordered else None

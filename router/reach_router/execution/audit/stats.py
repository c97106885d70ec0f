"""Latency and success rate, by tool."""

from collections import Counter, defaultdict
from collections.abc import Iterable
from math import ceil

from pydantic import BaseModel

from reach_router.execution.audit.record import AuditRecord

# These say nothing of the tool's health, and are so quick that they would flatter its latency.
REFUSALS = ("not_routed", "forbidden", "invalid_arguments", "approval_required", "rate_limited")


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
    for record in records:
        if record.tool is None or record.action not in ("ask", "call") or record.error_code == "unknown_tool":
            continue
        kind = "ok" if record.outcome == "ok" else "refused" if record.error_code in REFUSALS else "failed"
        counts[record.tool][kind] += 1
        if kind != "refused" and record.duration_ms is not None:
            durations[record.tool].append(record.duration_ms)
    return [_stats(tool, counts[tool], sorted(durations[tool])) for tool in sorted(counts)]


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

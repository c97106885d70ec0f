"""A record in Elastic Common Schema."""

import json
from typing import Any

from reach_router.execution.audit.record import AuditRecord

_ECS_VERSION = "8.11.0"
_OUTCOMES = {"ok": "success", "failed": "failure", "outcome_unknown": "unknown"}
_DECISION_KEYS = ("status", "stage", "confidence", "missing", "issues", "llm_calls", "template")


def as_ecs(record: AuditRecord) -> dict[str, Any]:
    decision = record.decision or {}
    # As text: Elasticsearch fixes a field's type on first sight, and would reject the next tool's `id`.
    arguments = None if record.arguments is None else json.dumps(record.arguments, ensure_ascii=False)
    document = {
        "@timestamp": record.created_at.isoformat(timespec="milliseconds").replace("+00:00", "Z"),
        "ecs": {"version": _ECS_VERSION},
        "message": " ".join(filter(None, [record.action, record.tool, record.error_code or "ok"])),
        "log": {"level": "info" if record.outcome == "ok" else "warning"},
        "service": {"name": "reach"},
        "event": {
            "id": record.request_id,
            "kind": "event",
            "category": ["api"],
            "type": ["access", "denied"] if record.error_code == "forbidden" else ["access"],
            "action": record.action,
            "outcome": _OUTCOMES[record.outcome],
            "dataset": "reach.audit",
            "duration": None if record.duration_ms is None else round(record.duration_ms * 1_000_000),
        },
        "user": {"name": record.agent, "roles": record.roles},
        "organization": {"id": record.tenant},
        "error": {"code": record.error_code, "message": record.message},
        "rule": {"name": record.policy},
        "reach": {
            **record.model_dump(
                include={
                    "conversation",
                    "text",
                    "reference",
                    "approved_by",
                    "resolved_by",
                    "plan",
                    "step",
                    "timings_ms",
                }
            ),
            "tool": {"id": record.tool, "version": record.version},
            "arguments": arguments,
            "decision": {key: decision.get(key) for key in _DECISION_KEYS},
            "result": record.summary,
        },
    }
    return _without_empty(document)


def _without_empty(fields: dict[str, Any]) -> dict[str, Any]:
    inner = {
        key: _without_empty(value) if isinstance(value, dict) else value for key, value in fields.items()
    }
    return {key: value for key, value in inner.items() if value not in (None, {})}

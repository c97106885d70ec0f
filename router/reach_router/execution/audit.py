"""The audit trail: a row for every `ask` and `call`, refusals included."""

import re
from datetime import UTC, datetime
from time import perf_counter
from typing import Any

from sqlalchemy import delete, func, insert, select, update

from reach_router.catalog.catalog import Catalog
from reach_router.catalog.tool import Tool
from reach_router.decision import Caller, Decision, Result, answered_parameters
from reach_router.storage.database import Database
from reach_router.storage.tables import audit

REDACTED = "[redacted]"
ROWS_KEPT_IN_MEMORY = 10_000


class AuditEntry:
    def __init__(
        self,
        database: Database,
        catalog: Catalog,
        request_id: str,
        caller: Caller,
        decision: Decision | None,
        lesson: dict[str, Any] | None = None,
    ) -> None:
        self._database = database
        self._started = perf_counter()
        self._row_id: int | None = None
        self._row: dict[str, Any] = {
            "request_id": request_id,
            "created_at": datetime.now(UTC),
            **caller.model_dump(),
        }
        if decision is not None:
            self._row |= _request_columns(catalog, decision) | {"lesson": lesson}

    @property
    def is_recorded(self) -> bool:
        return self._row_id is not None

    def note_call(self, name: str, tool: Tool | None = None, arguments: dict[str, Any] | None = None) -> None:
        self._row["tool"] = name[:200].encode(errors="replace").decode()
        if tool is not None and arguments is not None:
            self._row |= {"version": tool.version, "arguments": _redacted(tool, arguments)}

    def begin_write(self) -> None:
        """A write is on record before it is sent. A row that stays `started` has an unknown outcome."""
        with self._database.transaction(durable=True) as connection:
            inserted = connection.execute(
                insert(audit).returning(audit.c.id), self._row | {"outcome": "started"}
            )
            self._row_id = inserted.scalar_one()

    def finish(self, result: Result) -> None:
        outcome = {
            "outcome": "ok" if result.ok else "failed",
            "error_code": result.error.code if result.error else None,
            "duration_ms": round(1000 * (perf_counter() - self._started), 3),
            "total": result.total,
        }
        with self._database.transaction() as connection:
            if self._row_id is None:
                connection.execute(insert(audit), self._row | outcome)
            else:
                connection.execute(update(audit).where(audit.c.id == self._row_id), outcome)
            if self._database.in_memory:
                newest = select(func.max(audit.c.id)).scalar_subquery()
                connection.execute(delete(audit).where(audit.c.id <= newest - ROWS_KEPT_IN_MEMORY))


def _request_columns(catalog: Catalog, decision: Decision) -> dict[str, Any]:
    text = _storable_text(catalog, decision)
    summary = decision.model_dump(
        mode="json", include={"status", "stage", "confidence", "candidates", "missing", "llm_calls", "now"}
    )
    summary |= {
        "issues": [issue.code for issue in decision.issues],
        "template": decision.trace.template,
        "answered": answered_parameters(decision),
        "redacted": text != decision.text,
    }
    columns = {"text": text, "tool": decision.tool, "decision": summary}
    if text is not None and decision.tool and decision.tool in catalog:
        columns["arguments"] = _redacted(catalog[decision.tool], decision.arguments)
    return columns


def _redacted(tool: Tool, value: Any, name: str = "") -> Any:
    """Only declared parameters are kept, since a secret may come under a misspelt or misplaced key."""
    if not tool.sensitive:
        return value
    if name in tool.sensitive:
        return REDACTED
    if name in tool.leaves:
        return value
    if not isinstance(value, dict):
        return REDACTED
    return {key: _redacted(tool, inner, f"{name}.{key}" if name else key) for key, inner in value.items()}


def _storable_text(catalog: Catalog, decision: Decision) -> str | None:
    if not catalog.has_sensitive:
        return decision.text
    if decision.status != "ready" or decision.tool is None:
        return None  # which of its words are secret is not known
    text, secrets = decision.text, catalog[decision.tool].sensitive
    for name, origin in decision.trace.arguments.items():
        if origin.words and any(f"{name}.".startswith(f"{secret}.") for secret in secrets):
            if decision.text[origin.start : origin.end] != origin.words:
                return None  # it came in a later answer, and the text may hold the secret that it replaced
            text = re.sub(re.escape(origin.words), REDACTED, text, flags=re.IGNORECASE)
    return text

"""The audit trail, as far as the key may read it."""

import builtins
from datetime import datetime
from typing import Any, Unpack

from reach_router.core.decision import Caller
from reach_router.core.errors import InputError, suggestion
from reach_router.execution.audit.record import AuditRecord
from reach_router.execution.audit.stats import ToolStats
from reach_router.execution.audit.trail import Filters
from reach_router.interfaces.remote.connection import Connection, segment


class RemoteTrail:
    """A server's audit trail. `admin` reads its tenant's records, and any other key its own agent's."""

    def __init__(self, connection: Connection) -> None:
        self._connection = connection

    def list(self, limit: int = 50, **filters: Unpack[Filters]) -> builtins.list[AuditRecord]:
        query = self._query(filters) | {"limit": limit}
        return self._connection.value(list[AuditRecord], "GET", "/audit", query, under="records")

    def show(self, request_id: str) -> builtins.list[AuditRecord]:
        return self._connection.value(
            list[AuditRecord], "GET", f"/audit/{segment(request_id)}", under="records"
        )

    def stats(self, **filters: Unpack[Filters]) -> builtins.list[ToolStats]:
        query = self._query(filters)
        return self._connection.value(list[ToolStats], "GET", "/audit/stats", query, under="tools")

    def resolve(
        self, request_id: str, *, applied: bool, note: str = "", caller: Caller | None = None
    ) -> AuditRecord:
        path = f"/audit/{segment(request_id)}/resolve"
        return self._connection.value(AuditRecord, "POST", path, {"applied": applied, "note": note}, caller)

    def _query(self, filters: Filters) -> dict[str, Any]:
        for name in filters.keys() - Filters.__optional_keys__:
            raise InputError(f"there is no filter {name!r}{suggestion(name, Filters.__optional_keys__)}")
        if filters.get("tenant") and filters["tenant"] != self._connection.holder.tenant:
            raise InputError(f"the key reads only the tenant {self._connection.holder.tenant!r}")
        return {
            name: value.isoformat() if isinstance(value, datetime) else value
            for name, value in filters.items()
            if name != "tenant"
        }

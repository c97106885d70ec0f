"""One call of a gateway: what is sent for it, and what its caller may be told."""

from dataclasses import dataclass
from typing import Any

from reach_router.catalog.gateway import LISTING_QUERY, GatewayOptions
from reach_router.execution.connectors.base import Call, bad_argument
from reach_router.execution.failure import CallFailed
from reach_router.execution.gateway.dialects import POSTGRESQL, SQLITE
from reach_router.execution.gateway.rewriting import rewrite
from reach_router.execution.gateway.tables import FilteredTable

_MAX_ROWS = 1_000


@dataclass(frozen=True)
class GatewayQuery:
    """A caller's query, ready to send after its `probes`, which show that the tool fits the database."""

    sql: str
    probes: list[str]
    max_rows: int


def prepare(call: Call) -> GatewayQuery | list[dict[str, Any]]:
    """The query to send or, where the caller asks what there is to query, the answer."""
    options, viewer, query = call.options(GatewayOptions), call.viewer, call.arguments.get("query")
    if viewer is None:
        raise call.misconfigured("a batch form cannot have `tables`")
    if viewer.filters_rows:
        cause = "policy's `rows` cannot hold for rows that the caller shapes; use the table's `where`"
        raise CallFailed("forbidden", cause, refused=True)
    if "\0" in viewer.tenant + viewer.agent:
        raise CallFailed("forbidden", "the caller's name holds a NUL", refused=True)
    if not isinstance(query, str) or "\0" in query:
        raise bad_argument("query", "it must be the text of one SELECT")
    if len(query) > (longest := call.settings.limits.request_chars):
        raise bad_argument("query", f"it is longer than the limit of {longest:,} (limits.request_chars)")
    query = query.removeprefix("\ufeff")  # as read from a file
    if query.upper().replace(";", " ").split() == LISTING_QUERY.split():
        return [{"table": name, "columns": list(table.columns)} for name, table in options.tables.items()]
    dialect = POSTGRESQL if options.dialect == POSTGRESQL.name else SQLITE
    tables = [FilteredTable(name, table, dialect, viewer) for name, table in options.tables.items()]
    sql, read = rewrite(query, tables, dialect)
    max_rows = options.max_rows or max(_MAX_ROWS, call.tool.result.max_items or 0)
    return GatewayQuery(sql, [table.probe for table in read], max_rows)

"""The filtered form of a table: the subquery that holds what one caller may see of it."""

from collections.abc import Callable, Sequence

from reach_router.catalog.gateway import GatewayTable, condition_parts, name_parts
from reach_router.execution.connectors.base import Viewer
from reach_router.execution.gateway.dialects import SqlDialect
from reach_router.policy.screening import MASKED


class FilteredTable:
    """One of a tool's `tables`, for one caller."""

    def __init__(self, name: str, listed: GatewayTable, dialect: SqlDialect, viewer: Viewer) -> None:
        self.name = name
        self._dialect = dialect
        parts = name_parts(name)
        *schema, table = (dialect.key(part, quoted=quoted) for part, quoted in parts)
        self.key = (schema or [dialect.default_schema])[0], table
        self._written = ".".join(dialect.identifier(part, quoted=quoted) for part, quoted in parts)
        self._condition = listed.where and self._bound(listed.where, viewer)
        # A mask on the reply goes by the column's name, which the caller could change.
        masks = {mask.casefold().removeprefix(f"{table.casefold()}.").split(".")[0] for mask in viewer.mask}
        masks |= {mask.casefold().split(".")[0] for mask in viewer.mask}
        self.columns: dict[str, str] = {}  # what is selected for each, by its key
        self.masked: set[str] = set()
        for [(column, quoted)] in map(name_parts, listed.columns):
            key, written = dialect.key(column, quoted=quoted), dialect.identifier(column, quoted=quoted)
            if column.casefold() in masks:
                self.masked.add(key)
                written = f"CAST({dialect.string(MASKED)} AS TEXT) AS {written}"
            self.columns[key] = written

    @property
    def probe(self) -> str:
        """Fails if the tool names a column that the table lacks, which a query could otherwise supply."""
        return f"{self._select(())} LIMIT 0"

    def form(self, comparisons: Sequence[str]) -> str:
        """Nothing else of the caller's gets past the barrier, so nothing can fail on a hidden row."""
        return f"({self._select(comparisons)} {self._dialect.barrier})"

    def _select(self, comparisons: Sequence[str]) -> str:
        # The condition may end in a comment.
        conditions = " AND ".join(f"({one}\n)" for one in (self._condition, *comparisons) if one)
        select = f"SELECT {', '.join(self.columns.values())} FROM {self._written}"
        return f"{select} WHERE {conditions}" if conditions else select

    def _bound(self, condition: str, viewer: Viewer) -> str:
        values = {"tenant": viewer.tenant, "agent": viewer.agent}
        spell: dict[str, Callable[[str], str]] = {
            "text": str,
            "name": lambda name: self._dialect.identifier(name, quoted=True),
            "placeholder": lambda name: f" {self._dialect.string(values[name])} ",
        }
        return "".join(spell[kind](text) for kind, text in condition_parts(condition, self._dialect.name))

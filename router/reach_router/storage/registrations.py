"""Tools that were registered, not written in `index/`."""

from datetime import UTC, datetime
from typing import Any

from sqlalchemy import delete, insert, select, update

from reach_router.catalog.tool import Tool
from reach_router.storage.database import Database
from reach_router.storage.tables import registrations, registry


def registered(database: Database) -> dict[str, dict[str, Any]]:
    """In the order that they were added, so that a restart gives the same catalogue."""
    with database.transaction() as connection:
        rows = connection.execute(select(registrations).order_by(registrations.c.registered_at))
        return {row.tool: row.definition for row in rows}


def revision(database: Database) -> int:
    """Grows by one with each change, by any process."""
    with database.transaction() as connection:
        return connection.execute(select(registry.c.revision)).scalar() or 0


def store(database: Database, tool_id: str, tool: Tool | None) -> int:
    """Add or replace a tool, or with `None` remove it. Returns the new revision."""
    with database.transaction(durable=True) as connection:
        # First, since its row lock makes other processes' changes wait.
        counting = update(registry).values(revision=registry.c.revision + 1).returning(registry.c.revision)
        counted: int = connection.execute(counting).scalar_one()
        connection.execute(delete(registrations).where(registrations.c.tool == tool_id))
        if tool:
            row = {"tool": tool_id, "definition": tool.model_dump(mode="json", exclude_defaults=True)}
            connection.execute(insert(registrations), row | {"registered_at": datetime.now(UTC)})
        return counted

"""Tools that were registered, not written in `index/`."""

from datetime import UTC, datetime
from typing import Any

from sqlalchemy import delete, insert, select

from reach_router.catalog.tool import Tool
from reach_router.storage.database import Database
from reach_router.storage.tables import registrations


def registered(database: Database) -> dict[str, dict[str, Any]]:
    """In the order that they were added, so that a restart gives the same catalogue."""
    with database.transaction() as connection:
        rows = connection.execute(select(registrations).order_by(registrations.c.registered_at))
        return {row.tool: row.definition for row in rows}


def save(database: Database, tool: Tool) -> None:
    definition = tool.model_dump(mode="json", exclude_defaults=True)
    with database.transaction(durable=True) as connection:
        connection.execute(delete(registrations).where(registrations.c.tool == tool.id))
        connection.execute(
            insert(registrations).values(tool=tool.id, definition=definition, registered_at=datetime.now(UTC))
        )


def remove(database: Database, tool_id: str) -> None:
    with database.transaction(durable=True) as connection:
        connection.execute(delete(registrations).where(registrations.c.tool == tool_id))

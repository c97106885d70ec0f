"""Copying a project's local database to its PostgreSQL server, and starting afresh after a key is lost."""

from datetime import datetime
from typing import Any

from sqlalchemy import Connection, RowMapping, Table, delete, insert, select, update

from reach_router.core.errors import InputError
from reach_router.storage import tables
from reach_router.storage.database import IDENTITY, KEY_FINGERPRINT, Database, insert_if_absent
from reach_router.storage.tables import as_utc, facts, registry, tenants

# Their ids only count, so a row is known by its request and its moment.
_NUMBERED = (tables.audit, tables.feedback)
_OF_ONE_DATABASE = ("id", "position")
_ROWS_AT_A_TIME = 500


def copy(source: Database, target: Database) -> dict[str, int]:
    """In one transaction, beside what the target holds, which wins. Counts the rows of each table."""
    for database in (source, target):
        database.require_key()
    with source.transaction() as reading, target.transaction(durable=True, exclusive="copy") as writing:
        identity = reading.scalar(select(facts.c.value).where(facts.c.name == IDENTITY))
        # A second copy would bring back what was since removed, and jobs that have since run.
        if not insert_if_absent(writing, facts, {"name": f"copied {identity}", "value": source.name}):
            raise InputError(f"{source.name} has already been copied to {target.name}")
        counts = {
            table.name: _copy_table(table, reading, writing)
            for table in tables.metadata.sorted_tables
            if not any(table is own for own in (facts, registry, tables.audit_cursors))
        }
        for counter in (registry, tenants):  # so that running servers read them again
            writing.execute(update(counter).values(revision=counter.c.revision + 1))
    return counts


def _copy_table(table: Table, reading: Connection, writing: Connection) -> int:
    rows = reading.execute(select(table).order_by(*table.primary_key)).mappings()
    if not any(table is one for one in _NUMBERED):
        return sum(insert_if_absent(writing, table, _portable(row)) for row in rows)
    count = 0
    for part in rows.partitions(_ROWS_AT_A_TIME):
        named = table.c.request_id.in_([row["request_id"] for row in part])
        there = writing.execute(select(table.c.request_id, table.c.created_at).where(named))
        known = {(row.request_id, as_utc(row.created_at)) for row in there}
        new = [row for row in map(_portable, part) if (row["request_id"], row["created_at"]) not in known]
        if new:
            kept = [key for key in new[0] if key not in _OF_ONE_DATABASE]
            writing.execute(insert(table), [{key: row[key] for key in kept} for row in new])
        count += len(new)
    return count


def _portable(row: RowMapping) -> dict[str, Any]:
    """PostgreSQL would take a moment without a zone to be in its own."""
    return {name: as_utc(value) if isinstance(value, datetime) else value for name, value in row.items()}


def forget_key(database: Database) -> dict[str, int]:
    """Deletes all that only the lost key could read, and counts it. The next use makes or takes a new key."""
    if database.seal.has_key:
        raise InputError(f"the key of {database.name} is not lost, so nothing was deleted")
    sealed = (tables.approvals, tables.replies, tables.questions, tables.idempotency, tables.jobs)
    with database.transaction(durable=True) as connection:
        counts = {table.name: connection.execute(delete(table)).rowcount for table in sealed}
        for table in (tables.job_calls, tables.job_events):
            connection.execute(delete(table))
        connection.execute(delete(facts).where(facts.c.name == KEY_FINGERPRINT))
    database.close()
    return counts

"""The arguments and replies that are kept, encrypted; and the facts that say with which key."""

import sqlalchemy as sa
from alembic import op

from reach_router.storage.sealing import Sealed

revision = "0010"
down_revision = "0009"

# Each table's primary key, and its columns to encrypt.
_IN_CLEAR = {
    "approvals": (["reference"], ["arguments"]),
    "replies": (["reference"], ["reply"]),
    "questions": (["request_id"], ["decision"]),
    "idempotency": (["id"], ["result"]),
    "jobs": (["id"], ["plan", "error"]),
    "job_calls": (["job", "step", "place"], ["record", "delivery"]),
}


def upgrade() -> None:
    op.create_table(
        "facts",
        sa.Column("name", sa.String(64), primary_key=True),
        sa.Column("value", sa.Text, nullable=False),
    )
    for table, (key, columns) in _IN_CLEAR.items():
        for name in columns:
            _encrypt(table, key, sa.column(name, sa.JSON), name)
    # A short secret could be guessed from its digest.
    op.add_column("idempotency", sa.Column("call", sa.JSON))
    _encrypt("idempotency", ["id"], sa.column("fingerprint", sa.String), "call")
    op.drop_column("idempotency", "fingerprint")
    op.add_column("jobs", sa.Column("plan_digest", sa.JSON))


def _encrypt(name: str, key: list[str], source: sa.ColumnClause, target: str) -> None:  # type: ignore[type-arg]
    """A row at a time, since each may hold megabytes."""
    connection = op.get_bind()
    clear = sa.table(name, *map(sa.column, key), source)
    sealed = sa.table(name, *map(sa.column, key), sa.column(target, Sealed))
    rows = sa.select(*(clear.c[part] for part in key)).where(source.is_not(None))
    for row in connection.execute(rows).mappings().all():
        value = connection.scalar(sa.select(source).filter_by(**row))
        connection.execute(sa.update(sealed).filter_by(**row).values({target: value}))

"""The key behind a job or a waiting call, and the process that runs an approved one."""

import sqlalchemy as sa
from alembic import op

revision = "0011"
down_revision = "0010"


def upgrade() -> None:
    op.add_column("approvals", sa.Column("approved_by", sa.Text))
    op.add_column("approvals", sa.Column("runner", sa.String(32)))
    op.add_column("approvals", sa.Column("alive_until", sa.DateTime(timezone=True)))
    for table in ("approvals", "jobs"):
        op.add_column(table, sa.Column("key_id", sa.String(12)))
        # Which key it was is not on record: take the newest that this caller could have used then.
        op.execute(
            f"""UPDATE {table} SET key_id = (
                SELECT k.id FROM keys k
                WHERE k.agent = {table}.agent AND k.tenant = {table}.tenant
                    AND CAST(k.roles AS TEXT) = CAST({table}.roles AS TEXT)
                    AND k.created_at <= {table}.created_at
                    AND (k.revoked_at IS NULL OR k.revoked_at > {table}.created_at)
                    AND (k.expires_at IS NULL OR k.expires_at > {table}.created_at)
                ORDER BY k.created_at DESC LIMIT 1
            )"""
        )

"""The order in which audit records are shipped, and how far each destination has come."""

import sqlalchemy as sa
from alembic import op

revision = "0014"
down_revision = "0013"


def upgrade() -> None:
    op.add_column("audit", sa.Column("position", sa.BigInteger))
    op.create_index("ix_audit_position", "audit", ["position", "id"])
    op.create_table(
        "audit_cursors",
        sa.Column("destination", sa.Text, primary_key=True),
        sa.Column("position", sa.BigInteger, nullable=False),
        sa.Column("held_until", sa.DateTime(timezone=True)),
    )

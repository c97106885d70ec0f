"""Calls that wait for approval, stored replies, and what the audit trail says of them."""

from typing import Any

import sqlalchemy as sa
from alembic import op

revision = "0003"
down_revision = "0002"


def upgrade() -> None:
    op.add_column("audit", sa.Column("action", sa.String(16), nullable=False, server_default="call"))
    op.execute("UPDATE audit SET action = 'ask' WHERE decision IS NOT NULL")
    op.add_column("audit", sa.Column("reference", sa.String(32)))
    op.create_index("ix_audit_reference", "audit", ["reference"])
    for name in ("policy", "approved_by", "message"):
        op.add_column("audit", sa.Column(name, sa.Text))
    for name in ("timings_ms", "summary"):
        op.add_column("audit", sa.Column(name, sa.JSON))
    op.create_table(
        "approvals",
        *_owned(),
        sa.Column("roles", sa.JSON, nullable=False),
        sa.Column("created_at", sa.DateTime(timezone=True), nullable=False),
        sa.Column("tool_digest", sa.String(32), nullable=False),
        sa.Column("arguments", sa.JSON),
        sa.Column("approvers", sa.JSON, nullable=False),
        sa.Column("state", sa.String(16), nullable=False),
        sa.Column("failure", sa.JSON),
    )
    op.create_table(
        "replies",
        *_owned(),
        sa.Column("view", sa.String(32), nullable=False),
        sa.Column("ttl_seconds", sa.Float, nullable=False),
        sa.Column("erased", sa.Boolean, nullable=False),
        sa.Column("reply", sa.JSON),
    )
    op.create_index("ix_approvals_state", "approvals", ["state", "tenant", "agent"])
    op.create_index("ix_replies_erased", "replies", ["erased", "tenant", "agent"])


def _owned() -> list[sa.Column[Any]]:
    return [
        sa.Column("reference", sa.String(32), primary_key=True),
        sa.Column("agent", sa.Text, nullable=False),
        sa.Column("tenant", sa.Text, nullable=False),
        sa.Column("conversation", sa.Text),
        sa.Column("tool", sa.String(200), nullable=False),
        sa.Column("expires_at", sa.DateTime(timezone=True), nullable=False, index=True),
    ]

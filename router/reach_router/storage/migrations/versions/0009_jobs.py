"""Jobs, and the plan and step to which a row of the audit trail belongs."""

import sqlalchemy as sa
from alembic import op

revision = "0009"
down_revision = "0008"


def upgrade() -> None:
    op.add_column("audit", sa.Column("plan", sa.String(32)))
    op.create_index("ix_audit_plan", "audit", ["plan"])
    op.add_column("audit", sa.Column("step", sa.Text))
    op.create_table(
        "jobs",
        sa.Column("id", sa.String(32), primary_key=True),
        sa.Column("agent", sa.Text, nullable=False),
        sa.Column("tenant", sa.Text, nullable=False),
        sa.Column("roles", sa.JSON, nullable=False),
        sa.Column("conversation", sa.Text),
        sa.Column("plan", sa.JSON, nullable=False),
        sa.Column("now", sa.Text, nullable=False),
        sa.Column("secret", sa.String(64), nullable=False),
        sa.Column("traceparent", sa.Text),
        sa.Column("hops", sa.Integer, nullable=False),
        sa.Column("state", sa.String(16), nullable=False, index=True),
        sa.Column("error", sa.JSON(none_as_null=True)),
        sa.Column("turn", sa.Integer, nullable=False),
        sa.Column("round", sa.Integer, nullable=False),
        sa.Column("events", sa.Integer, nullable=False),
        sa.Column("due", sa.Boolean, nullable=False, index=True),
        sa.Column("holder", sa.String(32)),
        sa.Column("held_until", sa.DateTime(timezone=True)),
        sa.Column("created_at", sa.DateTime(timezone=True), nullable=False, index=True),
        sa.Column("updated_at", sa.DateTime(timezone=True), nullable=False),
        sa.Column("deadline", sa.DateTime(timezone=True)),
    )
    op.create_table(
        "job_calls",
        sa.Column("job", sa.String(32), primary_key=True),
        sa.Column("step", sa.String(64), primary_key=True),
        sa.Column("place", sa.Integer, primary_key=True, autoincrement=False),
        sa.Column("record", sa.JSON, nullable=False),
        sa.Column("request_id", sa.String(32)),
        sa.Column("awaits", sa.String(16), index=True),
        sa.Column("token", sa.String(64), index=True),
        sa.Column("delivery", sa.JSON(none_as_null=True)),
    )
    op.create_table(
        "job_events",
        sa.Column("job", sa.String(32), primary_key=True),
        sa.Column("number", sa.Integer, primary_key=True, autoincrement=False),
        sa.Column("at", sa.DateTime(timezone=True), nullable=False),
        sa.Column("state", sa.String(16), nullable=False),
        sa.Column("step", sa.String(64)),
        sa.Column("item", sa.Integer),
        sa.Column("code", sa.String(32)),
    )

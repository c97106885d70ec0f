"""References that a job holds, and the events that warn of their end."""

import sqlalchemy as sa
from alembic import op

revision = "0016"
down_revision = "0015"


def upgrade() -> None:
    op.add_column("replies", sa.Column("remind_at", sa.DateTime(timezone=True)))
    op.add_column("job_events", sa.Column("reference", sa.String(32)))
    op.add_column("job_events", sa.Column("expires_at", sa.DateTime(timezone=True)))
    op.create_index("ix_job_calls_request_id", "job_calls", ["request_id"])

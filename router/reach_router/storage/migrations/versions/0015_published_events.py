"""How many of a job's events have been published to Kafka."""

import sqlalchemy as sa
from alembic import op

revision = "0015"
down_revision = "0014"


def upgrade() -> None:
    op.add_column("jobs", sa.Column("published", sa.Integer, nullable=False, server_default="0"))
    op.add_column("jobs", sa.Column("publishing_until", sa.DateTime(timezone=True)))

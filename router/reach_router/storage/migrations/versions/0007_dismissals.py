"""The requests that a curator has put aside."""

import sqlalchemy as sa
from alembic import op

revision = "0007"
down_revision = "0006"


def upgrade() -> None:
    op.create_table(
        "dismissals",
        sa.Column("tenant", sa.Text, primary_key=True),
        sa.Column("wording", sa.String(32), primary_key=True),
    )

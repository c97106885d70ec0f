"""A count of the changes to registrations, by which servers notice each other's."""

import sqlalchemy as sa
from alembic import op

revision = "0008"
down_revision = "0007"


def upgrade() -> None:
    op.create_table("registry", sa.Column("revision", sa.Integer, nullable=False))
    op.execute("INSERT INTO registry (revision) VALUES (0)")

"""The tables as the code uses them. Alembic's migrations create them, and a test compares the two."""

from sqlalchemy import JSON, Column, DateTime, Float, Integer, MetaData, String, Table, Text

REVISION = "0001"

metadata = MetaData()

audit = Table(
    "audit",
    metadata,
    Column("id", Integer, primary_key=True),
    Column("request_id", String(32), nullable=False, index=True),
    Column("created_at", DateTime(timezone=True), nullable=False, index=True),
    Column("agent", Text, nullable=False),
    Column("tenant", Text, nullable=False),
    Column("roles", JSON, nullable=False),
    Column("conversation", Text),
    Column("text", Text),
    Column("decision", JSON(none_as_null=True)),
    Column("tool", Text),
    Column("version", Text),
    Column("arguments", JSON(none_as_null=True)),
    Column("outcome", String(16), nullable=False),
    Column("error_code", String(32)),
    Column("duration_ms", Float),
    Column("total", Integer),
)

registrations = Table(
    "registrations",
    metadata,
    Column("tool", String(200), primary_key=True),
    Column("definition", JSON, nullable=False),
    Column("registered_at", DateTime(timezone=True), nullable=False),
)

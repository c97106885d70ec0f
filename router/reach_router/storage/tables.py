"""The tables as the code uses them. Alembic's migrations create them, and a test compares the two."""

from datetime import UTC, datetime, timedelta
from typing import Any

from sqlalchemy import (
    JSON,
    BigInteger,
    Boolean,
    Column,
    DateTime,
    Float,
    Index,
    Integer,
    MetaData,
    String,
    Table,
    Text,
    null,
)

from reach_router.storage.sealing import Sealed

REVISION = "0017"
LEASE = timedelta(seconds=5)  # a process that gives no sign of life for this long is taken to have died
REMEMBERED = timedelta(days=7)  # how long an expired reference can still say so

metadata = MetaData()


def as_utc(moment: datetime) -> datetime:
    """SQLite keeps no zone."""
    return moment.astimezone(UTC) if moment.tzinfo else moment.replace(tzinfo=UTC)


def _owned() -> list[Column[Any]]:
    return [
        Column("reference", String(32), primary_key=True),
        Column("agent", Text, nullable=False),
        Column("tenant", Text, nullable=False),
        Column("conversation", Text),
        Column("tool", String(200), nullable=False),
        Column("expires_at", DateTime(timezone=True), nullable=False, index=True),
    ]


audit = Table(
    "audit",
    metadata,
    Column("id", BigInteger().with_variant(Integer, "sqlite"), primary_key=True),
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
    Column("lesson", JSON(none_as_null=True)),
    Column("action", String(16), nullable=False, server_default="call"),
    Column("reference", String(32), index=True),
    Column("policy", Text),
    Column("approved_by", Text),
    Column("message", Text),
    Column("timings_ms", JSON(none_as_null=True)),
    Column("summary", JSON(none_as_null=True)),
    Column("resolved_by", Text),
    Column("plan", String(32), index=True),
    Column("step", Text),
    # Its place in the order of shipping. Any change clears it, so that the row is shipped again.
    Column("position", BigInteger, onupdate=null()),
    Index("ix_audit_position", "position", "id"),
)

audit_cursors = Table(
    "audit_cursors",
    metadata,
    Column("destination", Text, primary_key=True),
    Column("position", BigInteger, nullable=False),
    Column("held_until", DateTime(timezone=True)),
)

idempotency = Table(
    "idempotency",
    metadata,
    Column("id", String(64), primary_key=True),
    Column("call", Sealed),  # a digest of its tool and arguments
    Column("request_id", String(32), nullable=False, index=True),
    Column("view", String(32), nullable=False),
    Column("alive_until", DateTime(timezone=True), nullable=False),
    Column("expires_at", DateTime(timezone=True), nullable=False, index=True),
    Column("state", String(16), nullable=False),
    Column("result", Sealed),
)

approvals = Table(
    "approvals",
    metadata,
    *_owned(),
    Column("roles", JSON, nullable=False),
    Column("created_at", DateTime(timezone=True), nullable=False),
    Column("tool_digest", String(32), nullable=False),
    Column("arguments", Sealed),
    Column("approvers", JSON, nullable=False),
    Column("state", String(16), nullable=False),
    Column("failure", JSON(none_as_null=True)),
    Column("key_id", String(12)),
    Column("approved_by", Text),
    Column("runner", String(32)),
    Column("alive_until", DateTime(timezone=True)),
    Index("ix_approvals_state", "state", "tenant", "agent"),
)

replies = Table(
    "replies",
    metadata,
    *_owned(),
    Column("view", String(32), nullable=False),
    Column("ttl_seconds", Float, nullable=False),
    Column("erased", Boolean, nullable=False),
    Column("reply", Sealed),
    Column("remind_at", DateTime(timezone=True)),  # none once its job's events have warned
    Index("ix_replies_erased", "erased", "tenant", "agent"),
)

registrations = Table(
    "registrations",
    metadata,
    Column("tool", String(200), primary_key=True),
    Column("definition", JSON, nullable=False),
    Column("registered_at", DateTime(timezone=True), nullable=False),
)

registry = Table("registry", metadata, Column("revision", Integer, nullable=False))  # one row

facts = Table(
    "facts", metadata, Column("name", String(64), primary_key=True), Column("value", Text, nullable=False)
)

keys = Table(
    "keys",
    metadata,
    Column("id", String(12), primary_key=True),
    Column("digest", String(64), nullable=False, unique=True),
    Column("agent", Text, nullable=False),
    Column("tenant", Text, nullable=False),
    Column("roles", JSON, nullable=False),
    Column("created_at", DateTime(timezone=True), nullable=False),
    Column("expires_at", DateTime(timezone=True)),
    Column("revoked_at", DateTime(timezone=True)),
)

tenants = Table(
    "tenants",
    metadata,
    Column("tenant", Text, primary_key=True),
    Column("revision", Integer, nullable=False),
)

templates = Table(
    "templates",
    metadata,
    Column("tenant", Text, primary_key=True),
    Column("id", String(32), primary_key=True),
    Column("shape", String(32), nullable=False, index=True),
    Column("definition", JSON, nullable=False),
    Column("state", String(16), nullable=False),
    Column("taught", Boolean, nullable=False),
    Column("successes", Integer, nullable=False),
    Column("used_at", DateTime(timezone=True), nullable=False),
    Column("agents", JSON(none_as_null=True)),
    Column("proposal", JSON(none_as_null=True)),
)

examples = Table(
    "examples",
    metadata,
    Column("tenant", Text, primary_key=True),
    Column("tool", String(200), primary_key=True),
    Column("ordinal", Integer, primary_key=True, autoincrement=False),
    Column("schema_digest", String(32), nullable=False),
    Column("agent", Text, nullable=False),
    Column("template", String(32)),
    Column("text", Text, nullable=False),
    Column("arguments", JSON(none_as_null=True)),
)

cases = Table(
    "cases",
    metadata,
    Column("tenant", Text, primary_key=True),
    Column("agent", Text, primary_key=True),
    Column("request_id", String(32), primary_key=True),
    Column("shape", String(32), nullable=False, index=True),
    Column("created_at", DateTime(timezone=True), nullable=False),
    Column("definition", JSON, nullable=False),
)

dismissals = Table(
    "dismissals",
    metadata,
    Column("tenant", Text, primary_key=True),
    Column("wording", String(32), primary_key=True),
)

feedback = Table(
    "feedback",
    metadata,
    Column("id", Integer, primary_key=True),
    Column("request_id", String(32), nullable=False, index=True),
    Column("created_at", DateTime(timezone=True), nullable=False),
    Column("tenant", Text, nullable=False),
    Column("agent", Text, nullable=False),
    Column("verdict", String(16), nullable=False),
    Column("text", Text),
    Column("routed_tool", Text),
    Column("tool", Text),
    Column("changes", JSON, nullable=False),
)

questions = Table(
    "questions",
    metadata,
    Column("request_id", String(32), primary_key=True),
    Column("agent", Text, nullable=False),
    Column("tenant", Text, nullable=False),
    Column("conversation", Text),
    Column("decision", Sealed, nullable=False),
    Column("expires_at", DateTime(timezone=True), nullable=False, index=True),
    Index("ix_questions_owner", "tenant", "agent"),
)

jobs = Table(
    "jobs",
    metadata,
    Column("id", String(32), primary_key=True),
    Column("agent", Text, nullable=False),
    Column("tenant", Text, nullable=False),
    Column("roles", JSON, nullable=False),
    Column("conversation", Text),
    Column("key_id", String(12)),
    Column("plan", Sealed, nullable=False),
    Column("plan_digest", Sealed),  # of the plan as it was, once its secrets are erased
    Column("now", Text, nullable=False),
    Column("secret", String(64), nullable=False),
    Column("traceparent", Text),
    Column("hops", Integer, nullable=False),
    Column("state", String(16), nullable=False, index=True),
    Column("error", Sealed),
    Column("turn", Integer, nullable=False),
    Column("round", Integer, nullable=False),
    Column("events", Integer, nullable=False),
    Column("published", Integer, nullable=False, server_default="0"),  # how many of them, to Kafka
    Column("publishing_until", DateTime(timezone=True)),
    Column("due", Boolean, nullable=False, index=True),
    Column("holder", String(32)),
    Column("held_until", DateTime(timezone=True)),
    Column("created_at", DateTime(timezone=True), nullable=False, index=True),
    Column("updated_at", DateTime(timezone=True), nullable=False),
    Column("deadline", DateTime(timezone=True)),
)

job_calls = Table(
    "job_calls",
    metadata,
    Column("job", String(32), primary_key=True),
    Column("step", String(64), primary_key=True),
    Column("place", Integer, primary_key=True, autoincrement=False),
    Column("record", Sealed, nullable=False),
    Column("request_id", String(32), index=True),
    Column("awaits", String(16), index=True),
    Column("token", String(64), index=True),
    Column("delivery", Sealed),
)

job_events = Table(
    "job_events",
    metadata,
    Column("job", String(32), primary_key=True),
    Column("number", Integer, primary_key=True, autoincrement=False),
    Column("at", DateTime(timezone=True), nullable=False),
    Column("state", String(16), nullable=False),
    Column("step", String(64)),
    Column("item", Integer),
    Column("code", String(32)),
    Column("reference", String(32)),
    Column("expires_at", DateTime(timezone=True)),
)

"""API keys. Only their digests are stored."""

import re
import secrets
from dataclasses import dataclass
from datetime import UTC, datetime
from functools import cached_property
from hashlib import sha256
from typing import Any, Literal

from pydantic import BaseModel, Field
from sqlalchemy import Connection, Row, insert, select, update

from reach_router.core.decision import Caller
from reach_router.core.errors import InputError
from reach_router.storage.database import Database
from reach_router.storage.tables import as_utc, keys

_ID_BYTES = 6
_SECRET_BYTES = 24
_PUBLIC_PART = len("reach_") + 2 * _ID_BYTES  # characters of a key that hold nothing of its secret
_KEY = re.compile(r"reach_([0-9a-f]{12})_[0-9a-f]{48}")


class KeyHolder(Caller):
    """A caller whose rights last only as long as a key does."""

    key_id: str = Field(exclude=True)

    def __init__(self, **fields: Any) -> None:
        BaseModel.__init__(self, **fields)


@dataclass(frozen=True)
class Key:
    """What is kept of an API key: its holder and its lifetime, never its secret."""

    id: str
    caller: Caller
    created_at: datetime
    expires_at: datetime | None
    revoked_at: datetime | None

    @property
    def state(self) -> Literal["active", "expired", "revoked"]:
        if self.revoked_at:
            return "revoked"
        return "expired" if self.expires_at and self.expires_at <= datetime.now(UTC) else "active"

    @cached_property
    def holder(self) -> KeyHolder:
        return KeyHolder(**self.caller.model_dump(), key_id=self.id)


def columns_of(caller: Caller) -> dict[str, Any]:
    """For a row of work that is done later, and must stop when its key does."""
    return caller.model_dump() | {"key_id": caller.key_id if isinstance(caller, KeyHolder) else None}


def caller_in(row: Row[Any]) -> Caller:
    caller = Caller(row.agent, row.tenant, row.roles, row.conversation)
    return KeyHolder(**caller.model_dump(), key_id=row.key_id) if row.key_id else caller


def has_ended(connection: Connection, caller: Caller) -> bool:
    """Whether the caller came with a key that has since been revoked, or has expired."""
    if not isinstance(caller, KeyHolder):
        return False
    row = connection.execute(select(keys).where(keys.c.id == caller.key_id)).first()
    return row is None or _key(row).state != "active"


def digest_of(secret: str) -> str | None:
    """None for what cannot be a key. A key has 192 random bits, so a fast hash is enough."""
    return sha256(secret.encode()).hexdigest() if _KEY.fullmatch(secret) else None


def create(database: Database, caller: Caller, expires_at: datetime | None = None) -> tuple[str, Key]:
    """The secret, which cannot be had again, and what is kept of it."""
    key = Key(
        secrets.token_hex(_ID_BYTES), caller, datetime.now(UTC), expires_at and as_utc(expires_at), None
    )
    secret = f"reach_{key.id}_{secrets.token_hex(_SECRET_BYTES)}"
    row = caller.model_dump(include={"agent", "tenant", "roles"})
    row |= {"id": key.id, "created_at": key.created_at, "expires_at": key.expires_at}
    with database.transaction(durable=True) as connection:
        connection.execute(insert(keys), row | {"digest": digest_of(secret)})
    return secret, key


def find(database: Database, digest: str) -> Key | None:
    with database.transaction() as connection:
        row = connection.execute(select(keys).where(keys.c.digest == digest)).first()
    return _key(row) if row else None


def listed(database: Database) -> list[Key]:
    with database.transaction() as connection:
        return [_key(row) for row in connection.execute(select(keys).order_by(keys.c.created_at))]


def revoke(database: Database, name: str) -> Key:
    """`name` is the key's id, or the key itself."""
    whole = _KEY.fullmatch(name)
    key_id = whole[1] if whole else name[:_PUBLIC_PART].encode(errors="replace").decode()
    named = keys.c.id == key_id
    with database.transaction(durable=True) as connection:
        connection.execute(
            update(keys).where(named, keys.c.revoked_at.is_(None)).values(revoked_at=datetime.now(UTC))
        )
        row = connection.execute(select(keys).where(named)).first()
    if row is None:
        raise InputError(f"there is no key {key_id!r}; `reach keys list` shows their ids")
    database.erase_expired()  # which withdraws its waiting calls
    return _key(row)


def _key(row: Row[Any]) -> Key:
    expires_at, revoked_at = (moment and as_utc(moment) for moment in (row.expires_at, row.revoked_at))
    caller = Caller(row.agent, row.tenant, row.roles)
    return Key(row.id, caller, as_utc(row.created_at), expires_at, revoked_at)

"""Encrypting the arguments and replies that must be kept, with a key that is not in the database."""

import json
import os
import secrets
from base64 import urlsafe_b64encode
from functools import cached_property
from hashlib import sha256
from pathlib import Path
from typing import TYPE_CHECKING, Any
from weakref import WeakKeyDictionary

from sqlalchemy import JSON, Dialect, TypeDecorator

from reach_router.catalog.state import private_file
from reach_router.core.errors import StorageError

if TYPE_CHECKING:
    from cryptography.fernet import Fernet

KEY_FILE = "storage.key"
_WRONG_KEY = (
    "the database is encrypted with a key that this process lacks. "
    "Set REACH_STORAGE__KEY as the other servers do, "
    f"or to the text of .reach/{KEY_FILE} where the database was first used. "
    "If the key is lost, run `reach storage new-key`"
)


class Seal:
    """Encrypts and decrypts stored values.

    Without the key it raises, and only when it is used: keys can be revoked and the trail read.
    """

    def __init__(self, key: str | None) -> None:
        self._key = key

    @property
    def has_key(self) -> bool:
        return self._key is not None

    @property
    def fingerprint(self) -> str:
        return self._derived("fingerprint").hex()

    def require_key(self) -> None:
        if not self.has_key:
            raise StorageError(_WRONG_KEY)

    def close(self, value: Any) -> str:
        return self._cipher.encrypt(json.dumps(value).encode()).decode()

    def open(self, token: str | bytes) -> Any:
        from cryptography.fernet import InvalidToken

        try:
            return json.loads(self._cipher.decrypt(token))
        except InvalidToken:
            raise StorageError("a stored value is damaged, or was encrypted with another key") from None

    @cached_property
    def _cipher(self) -> "Fernet":
        from cryptography.fernet import Fernet  # most calls store nothing that is sealed

        return Fernet(urlsafe_b64encode(self._derived("cipher")))

    def _derived(self, purpose: str) -> bytes:
        self.require_key()
        return sha256(f"reach {purpose} {self._key}".encode(errors="replace")).digest()


def find_seal(fingerprint: str | None, named: str | None, file: Path | None) -> Seal:
    """With the key that has this fingerprint. For a database that has none yet, one is made if need be."""
    if named and fingerprint in (None, Seal(named).fingerprint):
        return Seal(named)
    kept = file.read_text(encoding="utf-8", errors="replace").strip() if file and file.exists() else None
    if kept and fingerprint in (None, Seal(kept).fingerprint):
        return Seal(kept)
    if fingerprint:
        return Seal(None)
    key = secrets.token_hex(32)
    if file:
        with private_file(file).open("w", encoding="utf-8") as written:
            print(key, file=written, flush=True)
            os.fsync(written.fileno())  # before the database comes to depend on it
    return Seal(key)


# An engine has a dialect of its own, and that is all that a column's type is told.
SEALS: WeakKeyDictionary[Dialect, Seal] = WeakKeyDictionary()


class Sealed(TypeDecorator[Any]):
    """A JSON value, stored as one encrypted JSON string."""

    impl = JSON(none_as_null=True)
    cache_ok = True

    def process_bind_param(self, value: Any, dialect: Dialect) -> str | None:
        return None if value is None else SEALS[dialect].close(value)

    def process_result_value(self, value: Any, dialect: Dialect) -> Any:
        # An object is in clear: an older server, still running during the upgrade, has stored it.
        return SEALS[dialect].open(value) if isinstance(value, str) else value

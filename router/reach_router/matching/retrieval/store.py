"""The cache: arrays by key, in an SQLite file for each encoder. No trouble with it fails a build."""

import json
import sqlite3
from collections.abc import Iterable, Mapping
from contextlib import suppress
from functools import cache
from hashlib import blake2b
from math import prod
from pathlib import Path
from typing import Any
from zlib import crc32

import numpy as np
from numpy.typing import NDArray

from reach_router.catalog.state import private_database

Arrays = Mapping[str, NDArray[Any]]

_SCHEMA = "CREATE TABLE IF NOT EXISTS entries (key TEXT PRIMARY KEY, checksum INTEGER, data BLOB)"
_DAMAGE = (sqlite3.SQLITE_CORRUPT, sqlite3.SQLITE_NOTADB, sqlite3.SQLITE_ERROR)
_BATCH_BYTES = 4_000_000
_MOST_UNSAVED_BYTES = 100_000_000  # past this, a change encodes a tool's old texts again
_LOCK_WAIT_SECONDS = 5.0


def digest(*parts: object) -> str:
    return blake2b(ascii(parts).encode(), digest_size=16).hexdigest()


@cache
def recipe(*packages: str) -> str:
    """Changes with the code and the tables of these packages, so that no cache outlives what made it."""
    root = Path(__file__).parents[2]
    paths = sorted(path for package in packages for path in (root / package).rglob("*"))
    sources = [path.read_bytes() for path in paths if path.suffix in (".py", ".toml")]
    return blake2b(b"".join(sources), digest_size=16).hexdigest()


class ArrayCache:
    """Serves one build. `unsaved` holds what no file took, so that the next build can still use it."""

    def __init__(self, path: Path | None, inherited: Mapping[str, bytes]) -> None:
        self.unsaved = dict(inherited)
        self._path = path
        self._pending: dict[str, bytes] = {}
        self._pending_bytes = 0
        self._replaced = False
        self._database: sqlite3.Connection | None = None
        self._open()

    @property
    def persists(self) -> bool:
        return self._database is not None

    def get(self, key: str) -> Arrays | None:
        data = self.unsaved.get(key) or self._pending.get(key) or self._read(key)
        return _unpack(data) if data else None

    def has(self, key: str) -> bool:
        """Whether there is an entry, sound or not."""
        if key in self.unsaved or key in self._pending:
            return True
        with suppress(sqlite3.Error):
            found = self._database and self._database.execute("SELECT 1 FROM entries WHERE key = ?", (key,))
            return bool(found and found.fetchone())
        return False

    def put(self, key: str, arrays: Arrays) -> None:
        self._pending[key] = _pack(arrays)
        self._pending_bytes += len(self._pending[key])
        if self._pending_bytes > _BATCH_BYTES:  # an interrupted build keeps most of its work
            self._flush()

    def keep_only(self, prefix: str, keys: Iterable[str]) -> None:
        """Drop the other entries whose keys start with `prefix`."""
        if self._database is None:
            return
        try:
            found = self._database.execute("SELECT key FROM entries WHERE key GLOB ?", (f"{prefix}*",))
            if stale := set(found) - {(key,) for key in keys}:
                with self._database:
                    self._database.executemany("DELETE FROM entries WHERE key = ?", stale)
        except sqlite3.Error as error:
            self._recover(error)

    def close(self) -> None:
        self._flush()
        if self._database is not None:
            self._database.close()

    def _open(self) -> None:
        if self._path is None:
            return
        try:
            private_database(self._path)
            self._database = sqlite3.connect(self._path, timeout=_LOCK_WAIT_SECONDS)
            self._database.execute(
                "PRAGMA synchronous = OFF"
            )  # entries have checksums, and can be made again
            self._database.execute(_SCHEMA)
        except (sqlite3.Error, OSError) as error:
            self._recover(error)

    def _recover(self, error: Exception) -> None:
        """Replace a damaged file, once. Do without one that is locked, full or read-only."""
        if self._database is not None:
            self._database.close()
            self._database = None
        if self._path and not self._replaced and getattr(error, "sqlite_errorcode", 0) & 0xFF in _DAMAGE:
            self._replaced = True
            with suppress(OSError):
                self._path.unlink(missing_ok=True)
                self._open()

    def _read(self, key: str) -> bytes | None:
        if self._database is None:
            return None
        try:
            rows = self._database.execute(
                "SELECT checksum, data FROM entries WHERE key = ?", (key,)
            ).fetchall()
        except sqlite3.Error as error:
            self._recover(error)
            return None
        return next(
            (data for check, data in rows if isinstance(data, bytes) and check == _check(key, data)), None
        )

    def _flush(self) -> None:
        pending, self._pending, self._pending_bytes = self._pending, {}, 0
        while pending and self._database is not None:
            try:
                with self._database:
                    rows = ((key, _check(key, data), data) for key, data in pending.items())
                    self._database.executemany("INSERT OR REPLACE INTO entries VALUES (?, ?, ?)", rows)
                return
            except sqlite3.Error as error:
                # A read-only file still has much to give.
                if error.sqlite_errorcode & 0xFF == sqlite3.SQLITE_READONLY:
                    break
                self._recover(error)
        if sum(map(len, self.unsaved.values())) < _MOST_UNSAVED_BYTES:
            self.unsaved |= pending


def _check(key: str, data: bytes) -> int:
    return crc32(data, crc32(key.encode()))


def _pack(arrays: Arrays) -> bytes:
    # An .npz takes longer to open than the encoder takes to read a text.
    header = json.dumps([(name, array.dtype.str, array.shape) for name, array in arrays.items()]).encode()
    return b"".join([header, b"\n", *(array.tobytes() for array in arrays.values())])


def _unpack(data: bytes) -> Arrays:
    start = data.index(b"\n") + 1
    arrays = {}
    for name, dtype, shape in json.loads(data[:start]):
        arrays[name] = np.frombuffer(data, dtype, prod(shape), start).reshape(shape).copy()
        start += arrays[name].nbytes
    return arrays

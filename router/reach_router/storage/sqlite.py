"""A SQLite file, or a database in memory."""

import sqlite3
from collections.abc import Iterable, Iterator
from contextlib import closing, contextmanager, nullcontext, suppress
from pathlib import Path
from threading import RLock

from filelock import FileLock
from sqlalchemy import URL, Connection, StaticPool, create_engine

from reach_router.catalog.state import private_database


class Sqlite:
    """A project's SQLite database. One connection, used by one thread at a time."""

    def __init__(self, path: Path | None) -> None:
        self.name = str(path or "in memory")
        self._path = path
        self._lock = RLock()
        self.engine = create_engine(
            URL.create("sqlite", database=str(path) if path else None),
            poolclass=StaticPool,
            connect_args={"check_same_thread": False, "timeout": 30},
            hide_parameters=True,
        )

    @contextmanager
    def begin(self, *, durable: bool, exclusive: str | None) -> Iterator[Connection]:
        with self._lock, self.engine.begin() as connection:
            if connection.info.get("durable") != durable:
                connection.exec_driver_sql(f"PRAGMA synchronous = {'FULL' if durable else 'NORMAL'}")
                connection.info["durable"] = durable
            if exclusive:
                connection.exec_driver_sql("BEGIN IMMEDIATE")
            yield connection

    @contextmanager
    def opening(self) -> Iterator[Connection]:
        if self._path:
            private_database(self._path)
        creating = FileLock(f"{self._path}.lock", mode=0o600) if self._path else nullcontext()
        with self._lock, creating, self.engine.begin() as connection:
            connection.exec_driver_sql("PRAGMA journal_mode = WAL")
            connection.exec_driver_sql("PRAGMA secure_delete = ON")  # what is erased leaves the file too
            yield connection

    def compact(self) -> None:
        with self._lock, self.engine.connect() as connection:
            connection.exec_driver_sql("PRAGMA wal_checkpoint(TRUNCATE)")

    def close(self) -> None:
        with self._lock:
            self.engine.dispose()


def has_rows(path: Path, tables: Iterable[str]) -> bool:
    """Without creating or migrating the file."""
    with suppress(sqlite3.Error), closing(sqlite3.connect(f"{path.as_uri()}?mode=ro", uri=True)) as file:
        return any(file.execute(f"SELECT 1 FROM {name} LIMIT 1").fetchone() for name in tables)
    return False

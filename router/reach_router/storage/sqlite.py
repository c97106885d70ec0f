"""A SQLite file, or a database in memory."""

from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from pathlib import Path
from threading import RLock

from filelock import FileLock
from sqlalchemy import URL, Connection, StaticPool, create_engine


class Sqlite:
    """One connection, used by one thread at a time."""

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
            self._path.parent.mkdir(parents=True, exist_ok=True)
        creating = FileLock(f"{self._path}.lock") if self._path else nullcontext()
        with self._lock, creating, self.engine.begin() as connection:
            connection.exec_driver_sql("PRAGMA journal_mode = WAL")
            connection.exec_driver_sql("PRAGMA secure_delete = ON")  # what is erased leaves the file too
            yield connection

    def close(self) -> None:
        with self._lock:
            self.engine.dispose()

"""Opening the database, and bringing its schema up to date."""

from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from pathlib import Path
from threading import Lock
from typing import Any
from weakref import finalize

from filelock import FileLock
from sqlalchemy import URL, Connection, StaticPool, Table, create_engine, inspect
from sqlalchemy.dialects import sqlite
from sqlalchemy.exc import SQLAlchemyError

from reach_router.errors import StorageError
from reach_router.storage.tables import REVISION

# Alembic keeps its context in module globals.
_MIGRATING = Lock()


class Database:
    """One SQLite connection, used by one thread at a time. With no path, it lives in memory."""

    def __init__(self, path: Path | None) -> None:
        self._path = path
        self._lock = Lock()
        self._ready = False
        self._engine = create_engine(
            URL.create("sqlite", database=str(path) if path else None),
            poolclass=StaticPool,
            connect_args={"check_same_thread": False, "timeout": 30},
        )
        finalize(self, self._engine.dispose)

    @property
    def in_memory(self) -> bool:
        return self._path is None

    @property
    def url(self) -> URL | None:
        """For a library that opens connections of its own. None in memory."""
        return None if self.in_memory else self._engine.url

    def close(self) -> None:
        """The next transaction opens it again."""
        with self._lock:
            if not self.in_memory:
                self._engine.dispose()
                self._ready = False

    @contextmanager
    def transaction(self, *, durable: bool = False) -> Iterator[Connection]:
        """A `durable` commit survives a power cut, and costs more than twice as much."""
        try:
            with self._lock:
                if not self._ready:
                    self._prepare()
                with self._engine.begin() as connection:
                    connection.exec_driver_sql(f"PRAGMA synchronous = {'FULL' if durable else 'NORMAL'}")
                    yield connection
        except (SQLAlchemyError, OSError) as error:
            cause = getattr(error, "orig", None) or error
            raise StorageError(f"the database {self._path} cannot be used: {cause}") from error

    def _prepare(self) -> None:
        if self._path:
            self._path.parent.mkdir(parents=True, exist_ok=True)
        # Another process may be creating the same file.
        with (
            FileLock(f"{self._path}.lock") if self._path else nullcontext(),
            self._engine.begin() as connection,
        ):
            connection.exec_driver_sql("PRAGMA journal_mode = WAL")
            connection.exec_driver_sql("PRAGMA secure_delete = ON")  # what is erased leaves the file too
            if _revision(connection) != REVISION:
                self._migrate(connection)
        self._ready = True

    def _migrate(self, connection: Connection) -> None:
        from alembic import command, config, util  # slow to import, and seldom needed

        settings = config.Config(attributes={"connection": connection})
        settings.set_main_option("script_location", "reach_router.storage:migrations")
        # Python's sqlite3 opens no transaction for DDL, and half a migration must not stay.
        connection.exec_driver_sql("BEGIN IMMEDIATE")
        try:
            with _MIGRATING:
                command.upgrade(settings, "head")
        except util.CommandError:
            raise StorageError(
                f"the database {self._path} was written by a newer Reach; upgrade Reach"
            ) from None


def insert_if_absent(connection: Connection, table: Table, row: dict[str, Any]) -> bool:
    return bool(connection.execute(sqlite.insert(table).on_conflict_do_nothing(), row).rowcount)


def _revision(connection: Connection) -> str | None:
    if not inspect(connection).has_table("alembic_version"):
        return None
    return connection.exec_driver_sql("SELECT version_num FROM alembic_version").scalar()

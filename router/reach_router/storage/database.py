"""The project's database, SQLite or PostgreSQL, and bringing its schema up to date."""

import os
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager
from importlib import import_module
from pathlib import Path
from threading import Lock
from typing import Any, Protocol, Self
from weakref import finalize

from pydantic import SecretStr
from sqlalchemy import URL, Connection, Engine, Table, inspect
from sqlalchemy.exc import SQLAlchemyError

from reach_router.catalog.project import DATABASE_FILE, STATE_FOLDER, project_folder, read_storage
from reach_router.core.errors import StorageError
from reach_router.storage.grouping import Grouping
from reach_router.storage.journal import Journal
from reach_router.storage.sqlite import Sqlite
from reach_router.storage.tables import REVISION

_SPOOL_FOLDER = "unrecorded"
# Alembic keeps its context in module globals.
_MIGRATING = Lock()


class _Backend(Protocol):
    name: str  # for messages, so without a password
    engine: Engine

    def begin(self, *, durable: bool, exclusive: str | None) -> AbstractContextManager[Connection]: ...

    def opening(self) -> AbstractContextManager[Connection]:
        """A transaction for the schema, which no other process has at the same time."""

    def close(self) -> None: ...


class Database:
    """The SQLite file at `path`, unless a PostgreSQL `server` is named. With neither, it lives in memory."""

    def __init__(self, path: Path | None, server: SecretStr | None = None) -> None:
        self.in_memory = path is None and server is None
        self._backend: _Backend
        if server:
            from reach_router.storage.postgresql import PostgreSql

            self._backend = PostgreSql(server.get_secret_value())
        else:
            self._backend = Sqlite(path)
        self._ready = False
        self.journal = Journal(self, path.with_name(_SPOOL_FOLDER) if path and server else None)
        self.durably = Grouping(self).commit
        finalize(self, self._backend.close)

    @classmethod
    def of_project(cls, path: str | os.PathLike[str], *, create: bool = True) -> Self:
        """Without loading the project, whose files may be broken."""
        folder = project_folder(path)
        file, server = folder / STATE_FOLDER / DATABASE_FILE, read_storage(folder).database
        return cls(file if create or server or file.exists() else None, server)

    @property
    def url(self) -> URL | None:
        """For a library that opens connections of its own. None in memory."""
        return None if self.in_memory else self._backend.engine.url

    def close(self) -> None:
        """The next transaction opens it again."""
        if not self.in_memory:
            self.journal.close()
            self._backend.close()
            self._ready = False

    @contextmanager
    def transaction(self, *, durable: bool = False, exclusive: str | None = None) -> Iterator[Connection]:
        """A `durable` commit survives a power cut, and costs more than twice as much.

        Transactions that give the same name as `exclusive` run one after another, in whichever process.
        """
        try:
            if not self._ready:
                self._prepare()
            with self._backend.begin(durable=durable, exclusive=exclusive) as connection:
                yield connection
        except (SQLAlchemyError, OSError) as error:
            # PostgreSQL's further lines quote rows.
            cause = str(getattr(error, "orig", None) or error).partition("\n")[0]
            raise StorageError(f"the database {self._backend.name} cannot be used: {cause}") from error

    def _prepare(self) -> None:
        with self._backend.opening() as connection:
            if _revision(connection) != REVISION:
                self._migrate(connection)
        self._ready = True

    def _migrate(self, connection: Connection) -> None:
        from alembic import command, config, util  # slow to import, and seldom needed

        settings = config.Config(attributes={"connection": connection})
        settings.set_main_option("script_location", "reach_router.storage:migrations")
        if connection.dialect.name == "sqlite":
            # Python's sqlite3 opens no transaction for DDL, and half a migration must not stay.
            connection.exec_driver_sql("BEGIN IMMEDIATE")
        try:
            with _MIGRATING:
                command.upgrade(settings, "head")
        except util.CommandError:
            cause = "was written by a newer Reach, or by another program; upgrade Reach"
            raise StorageError(f"the database {self._backend.name} {cause}") from None


def insert_if_absent(connection: Connection, table: Table, row: dict[str, Any]) -> bool:
    insert = import_module(f"sqlalchemy.dialects.{connection.dialect.name}").insert
    statement = insert(table).on_conflict_do_nothing().execution_options(preserve_rowcount=True)
    return bool(connection.execute(statement, row).rowcount)


def _revision(connection: Connection) -> str | None:
    if not inspect(connection).has_table("alembic_version"):
        return None
    return connection.exec_driver_sql("SELECT version_num FROM alembic_version").scalar()

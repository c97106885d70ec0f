"""The project's database, SQLite or PostgreSQL, and bringing its schema up to date."""

import logging
import os
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager
from importlib import import_module
from pathlib import Path
from threading import Lock
from typing import Any, Protocol, Self
from uuid import uuid4
from weakref import finalize

from sqlalchemy import URL, Connection, Engine, Table, insert, inspect, select
from sqlalchemy.exc import SQLAlchemyError

from reach_router.catalog.project import DATABASE_FILE, STATE_FOLDER, project_folder, read_storage
from reach_router.core.errors import StorageError
from reach_router.core.settings import StorageSettings
from reach_router.storage.erasing import ERASERS
from reach_router.storage.grouping import Grouping
from reach_router.storage.journal import Journal
from reach_router.storage.sealing import KEY_FILE, SEALS, Seal, find_seal
from reach_router.storage.sqlite import Sqlite, has_rows
from reach_router.storage.tables import REVISION, facts

KEY_FINGERPRINT, IDENTITY = "key", "identity"  # names in `facts`

_SPOOL_FOLDER = "unrecorded"
_LOCAL = StorageSettings()
_TELLING = ("audit", "keys", "templates", "registrations", "jobs")  # tables that show a database was used
# Alembic keeps its context in module globals.
_MIGRATING = Lock()

logger = logging.getLogger("reach_router")


class _Backend(Protocol):
    name: str  # for messages, so without a password
    engine: Engine

    def begin(self, *, durable: bool, exclusive: str | None) -> AbstractContextManager[Connection]: ...

    def opening(self) -> AbstractContextManager[Connection]:
        """A transaction for the schema, which no other process has at the same time."""

    def compact(self) -> None:
        """Have what a migration overwrote leave the disk, as far as that is a client's to ask."""

    def close(self) -> None: ...


class Database:
    """The SQLite file at `path`, unless `storage` names a PostgreSQL server. With neither, in memory."""

    def __init__(self, path: Path | None, storage: StorageSettings = _LOCAL) -> None:
        server = storage.database
        self.in_memory = path is None and server is None
        self._backend: _Backend
        if server:
            from reach_router.storage.postgresql import PostgreSql

            self._backend = PostgreSql(server.get_secret_value())
        else:
            self._backend = Sqlite(path)
        self.name = self._backend.name
        self._path, self._storage = path, storage
        self._ready = False
        self.journal = Journal(self, path.with_name(_SPOOL_FOLDER) if path and server else None)
        self.durably = Grouping(self).commit
        finalize(self, self._backend.close)

    @classmethod
    def of_project(cls, path: str | os.PathLike[str], *, create: bool = True) -> Self:
        """Without loading the project, whose files may be broken."""
        folder = project_folder(path)
        file, storage = folder / STATE_FOLDER / DATABASE_FILE, read_storage(folder)
        return cls(file if create or storage.database or file.exists() else None, storage)

    def left_behind(self) -> "Database | None":
        """The local file, where a server has taken its place."""
        if self._storage.database and self._path and self._path.exists():
            return Database(self._path, self._storage.model_copy(update={"database": None}))
        return None

    @property
    def seal(self) -> Seal:
        if self._backend.engine.dialect not in SEALS:
            with self.transaction():
                pass
        return SEALS[self._backend.engine.dialect]

    def require_key(self) -> None:
        with self.transaction():
            self.seal.require_key()

    def erase_expired(self) -> None:
        for table, erase in ERASERS.items():
            with self.transaction(exclusive=table) as connection:
                erase(connection)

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
            if self.in_memory and _revision(connection) == REVISION:
                return  # another thread came first, and only its seal has the key
            is_current = _revision(connection) == REVISION
            known = _fingerprint(connection)
            named = self._storage.key.get_secret_value() if self._storage.key else None
            seal = find_seal(known, named, self._path and self._path.with_name(KEY_FILE))
            SEALS[connection.dialect] = seal
            if not is_current:
                self._migrate(connection)
            if known is None:
                connection.execute(insert(facts), {"name": KEY_FINGERPRINT, "value": seal.fingerprint})
                insert_if_absent(connection, facts, {"name": IDENTITY, "value": uuid4().hex})
            if self._storage.database:
                self._advise(connection, made_key=known is None and named is None)
        if not is_current:
            self._backend.compact()
        self._ready = True
        self.erase_expired()

    def _advise(self, connection: Connection, *, made_key: bool) -> None:
        if made_key:
            advice = "keep it, and give its text to any other server as REACH_STORAGE__KEY"
            logger.warning("the key of the database %s is in .reach/%s: %s", self.name, KEY_FILE, advice)
        if self._path and has_rows(self._path, _TELLING):
            found = (connection.exec_driver_sql(f"SELECT 1 FROM {name} LIMIT 1").first() for name in _TELLING)
            if not any(found):
                advice = "`reach storage copy` brings its keys, templates, jobs and audit trail over"
                logger.warning("the database %s is empty, and .reach/reach.db is not: %s", self.name, advice)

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
    dialect = import_module(f"sqlalchemy.dialects.{connection.dialect.name}")
    statement = dialect.insert(table).on_conflict_do_nothing().execution_options(preserve_rowcount=True)
    return bool(connection.execute(statement, row).rowcount)


def _fingerprint(connection: Connection) -> str | None:
    if not inspect(connection).has_table(facts.name):
        return None
    return connection.execute(select(facts.c.value).where(facts.c.name == KEY_FINGERPRINT)).scalar()


def _revision(connection: Connection) -> str | None:
    if not inspect(connection).has_table("alembic_version"):
        return None
    return connection.exec_driver_sql("SELECT version_num FROM alembic_version").scalar()

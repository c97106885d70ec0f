"""SQLite files, for the `sql` connector."""

import re
import sqlite3
from contextlib import closing
from functools import lru_cache
from pathlib import Path
from typing import Any

from filelock import FileLock
from sqlalchemy import URL, Connection, Engine, NullPool, create_engine
from sqlalchemy.exc import DBAPIError

from reach_router.core.decision import ErrorCode
from reach_router.execution.connectors.base import Call
from reach_router.execution.failure import CallFailed
from reach_router.execution.threads import in_thread

_STEPS_BETWEEN_CHECKS = 100_000
_LONGEST_VALUE = 1_000_000_000  # bytes; SQLite's own limit


class SqliteDriver:
    """What the `sql` connector does differently for SQLite."""

    async def connect(self, call: Call, url: URL) -> Connection:
        if call.execution.auth:
            raise call.misconfigured(f"a SQLite file has no use for the credential {call.execution.auth!r}")
        path, seed = call.folder / (url.database or ""), call.execution.options.get("seed")
        with call.connecting(slow=True):
            if seed and not path.exists():
                await in_thread(lambda: _seed(path, call.folder / str(seed)))
            try:
                return _engine(path, read_only=not call.tool.writes).connect()
            except DBAPIError as error:
                cause = f"cannot be opened: {error.orig}" if path.exists() else "does not exist"
                raise CallFailed("network", f"the database {url.database} {cause}") from error

    def with_empty_list(self, query: str, name: str) -> str:
        return re.sub(rf":{name}\b", "()", query)

    def bindable(self, value: Any) -> Any:
        return value

    def prepare(self, connection: Connection, call: Call) -> None:
        driver: Any = connection.connection.driver_connection
        driver.set_progress_handler(call.attempt.abandoned.is_set, _STEPS_BETWEEN_CHECKS)
        if call.tool.writes:
            driver.execute(
                "PRAGMA foreign_keys = ON"
            )  # off in each new connection, and fixed in a transaction
            driver.execute("BEGIN")  # the driver opens no transaction for a statement that starts with WITH
        else:
            driver.setlimit(sqlite3.SQLITE_LIMIT_ATTACHED, 0)  # ATTACH and VACUUM INTO write other files
        if call.execution.is_gateway:  # a short query can build a value of a gigabyte
            driver.setlimit(sqlite3.SQLITE_LIMIT_LENGTH, min(call.max_bytes, _LONGEST_VALUE))

    def explain(self, error: BaseException) -> tuple[ErrorCode, str]:
        if isinstance(error, sqlite3.IntegrityError):
            return "business", str(error)
        locked = getattr(error, "sqlite_errorname", "").startswith("SQLITE_BUSY")
        return "overloaded" if locked else "protocol", str(error)

    def without_data(self, error: BaseException) -> str:
        """What is wrong with a query, in words that quote no row."""
        return re.split(r"(?<=JSON path)|(?<=decode to UTF-8)", str(error))[0]


class _FileConnection(sqlite3.Connection):
    """Keeps SQLite's own `floor`. SQLAlchemy would put Python's in its place, which fails on NULL."""

    def create_function(self, name: str, *args: Any, **keywords: Any) -> None:
        if name != "floor":
            super().create_function(name, *args, **keywords)


@lru_cache(maxsize=64)
def _engine(path: Path, *, read_only: bool) -> Engine:
    location = f"{path.as_uri()}?mode={'ro' if read_only else 'rw'}"
    return create_engine(
        URL.create("sqlite"),
        creator=lambda: sqlite3.connect(location, uri=True, check_same_thread=False, factory=_FileConnection),
        poolclass=NullPool,
    )


def _seed(path: Path, script: Path) -> None:
    """Built aside and then moved, so that nobody sees half a database."""
    draft = path.with_name(f"{path.name}.seeding")
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        with FileLock(f"{path}.lock"):
            if not path.exists():
                draft.unlink(missing_ok=True)
                with closing(sqlite3.connect(draft)) as connection:
                    connection.executescript(script.read_text(encoding="utf-8-sig"))
                draft.replace(path)
    except (OSError, UnicodeDecodeError, sqlite3.Error) as error:
        raise CallFailed("protocol", f"cannot seed {path.name} from {script.name}: {error}") from error

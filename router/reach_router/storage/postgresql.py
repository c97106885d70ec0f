"""A PostgreSQL database, which any number of processes share."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from hashlib import sha256
from time import monotonic
from typing import Any

from sqlalchemy import BigInteger, Connection, create_engine, event, func, literal, make_url, select
from sqlalchemy.exc import DBAPIError, InvalidatePoolError

from reach_router.core.errors import StorageError, how_to_install
from reach_router.storage.outage import Outage

_CONNECTIONS = 10  # a process; PostgreSQL allows 100 in all by default
_CONNECTION_WAIT_SECONDS = 10

try:
    import psycopg
    from psycopg.types.string import StrDumperUnknown
except ImportError:
    raise StorageError(f"storage.database needs a driver: {how_to_install('postgres')}") from None

# A network that falls silent must not hold a call for long. The URL's query may set others.
_PATIENCE = {
    "connect_timeout": "3",
    "tcp_user_timeout": "5000",
    "keepalives_idle": "2",
    "keepalives_interval": "1",
    "keepalives_count": "3",
}
# Nor may a process that froze hold a lock against the others.
_SESSION = "SET lock_timeout = '30s'; SET idle_in_transaction_session_timeout = '30s'"
_PING_SECONDS = 2.0
_ANSWER_SECONDS = 40.0


class _Connection(psycopg.Connection[Any]):
    """A server that froze keeps its connections open, so only a clock on this side notices."""

    patience: float | None = _ANSWER_SECONDS

    def wait(self, gen: Any, interval: float = 0.1, timeout: float | None = None) -> Any:
        started = monotonic()
        try:
            return super().wait(gen, interval, timeout or self.patience)
        except Exception:
            if self.patience is None or monotonic() - started < self.patience:
                raise
            self.pgconn.finish()
            raise psycopg.OperationalError(f"no answer within {self.patience:g} s") from None


class _Text(StrDumperUnknown):
    """PostgreSQL's text cannot hold NUL, which a request can."""

    def dump(self, obj: str) -> Any:
        return super().dump(obj.replace("\0", "\ufffd"))


class PostgreSql:
    """The connection pool and transactions of a project's PostgreSQL database."""

    def __init__(self, written: str) -> None:
        url = make_url(written).set(drivername="postgresql+psycopg")
        self.name = f"{url.host or 'localhost'}:{url.port or 5432}/{url.database or ''}"
        self.engine = create_engine(
            url.set(query=_PATIENCE | dict(url.query)),
            pool_size=_CONNECTIONS,
            max_overflow=0,
            pool_timeout=_CONNECTION_WAIT_SECONDS,
            hide_parameters=True,
        )
        event.listen(self.engine, "do_connect", _open)
        event.listen(self.engine, "checkout", _ping)
        self._outage = Outage(f"the database {self.name}")
        self._pid = os.getpid()

    @contextmanager
    def begin(self, *, durable: bool, exclusive: str | None) -> Iterator[Connection]:
        """Every commit is as durable as the server is set to make it."""
        with self._connect() as connection, connection.begin():
            if exclusive:
                number = int.from_bytes(sha256(f"reach {exclusive}".encode()).digest()[:8], signed=True)
                connection.execute(select(func.pg_advisory_xact_lock(literal(number, BigInteger))))
            yield connection

    @contextmanager
    def opening(self) -> Iterator[Connection]:
        with self.begin(durable=True, exclusive="schema") as connection:
            driver: Any = connection.connection.driver_connection
            driver.patience = None  # a migration may take long; the next ping sets it again
            yield connection

    def compact(self) -> None:
        """The server's own vacuum does it."""

    def close(self) -> None:
        # A forked child must neither use nor close its parent's connections.
        self.engine.dispose(close=self._pid == os.getpid())
        self._pid = os.getpid()

    def _connect(self) -> Connection:
        if self._pid != os.getpid():
            self.close()
        if not self._outage.admits():
            raise ConnectionError(self._outage.cause)
        try:
            connection = self.engine.connect()
        except DBAPIError as error:
            self._outage.begin(error.orig or error)
            raise
        self._outage.end()
        return connection


def _ping(connection: _Connection, *_: object) -> None:
    connection.patience = _PING_SECONDS
    try:
        connection.autocommit = True
        connection.execute(";")
        connection.autocommit = False
    except psycopg.Error as error:
        raise InvalidatePoolError from error  # which has the pool connect anew
    connection.patience = _ANSWER_SECONDS


def _open(_dialect: object, _record: object, words: Any, options: Any) -> _Connection:
    connection = _Connection.connect(*words, **options)
    connection.adapters.register_dumper(str, _Text)
    connection.execute(_SESSION)
    connection.commit()
    return connection

"""A PostgreSQL database, which any number of processes share."""

import os
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager
from hashlib import sha256
from typing import Any

from sqlalchemy import BigInteger, Connection, create_engine, event, func, literal, make_url, select
from sqlalchemy.exc import DBAPIError

from reach_router.errors import StorageError
from reach_router.storage.outage import Outage

try:
    from psycopg.types.string import StrDumperUnknown
except ImportError:
    raise StorageError("storage.database needs a driver: pip install 'reach-router[postgres]'") from None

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


class _Text(StrDumperUnknown):
    """PostgreSQL's text cannot hold NUL, which a request can."""

    def dump(self, obj: str) -> Any:
        return super().dump(obj.replace("\0", "\ufffd"))


class PostgreSql:
    def __init__(self, written: str) -> None:
        url = make_url(written).set(drivername="postgresql+psycopg")
        self.name = f"{url.host or 'localhost'}:{url.port or 5432}/{url.database or ''}"
        self.engine = create_engine(
            url.set(query=_PATIENCE | dict(url.query)),
            pool_size=10,
            max_overflow=0,
            pool_timeout=10,
            pool_pre_ping=True,
            hide_parameters=True,
        )
        event.listen(self.engine, "connect", _configure)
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

    def opening(self) -> AbstractContextManager[Connection]:
        return self.begin(durable=True, exclusive="schema")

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


def _configure(connection: Any, _record: object) -> None:
    connection.adapters.register_dumper(str, _Text)
    connection.execute(_SESSION)
    connection.commit()

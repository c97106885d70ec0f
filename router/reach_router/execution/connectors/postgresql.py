"""PostgreSQL servers, for the `sql` connector."""

import os
import re
from decimal import Decimal
from importlib.util import find_spec
from math import ceil
from typing import Any

from sqlalchemy import URL, Connection, Engine, create_engine, func, select
from sqlalchemy.exc import DBAPIError

from reach_router.core.decision import ErrorCode
from reach_router.execution.connectors.base import Call, missing_extra
from reach_router.execution.failure import CallFailed
from reach_router.execution.threads import in_thread

# By the start of the SQLSTATE. The first that fits decides.
_CODES: dict[str, ErrorCode] = {
    "22": "business",  # a value that the column cannot take
    "23": "business",  # a constraint
    "P0": "business",  # RAISE
    "57014": "timeout",
    "08": "network",
    "57": "network",  # the server is stopping
    "40": "overloaded",  # a deadlock or a serialization failure
    "53": "overloaded",
    "55P03": "overloaded",
}
_BEFORE_ANY_ROW = ("42", "0A")  # faults of syntax, names and types
_OTHER_ADDRESSES = {"host", "hostaddr", "port", "service"}
# Left unsaid, libpq takes each from PGPASSWORD, ~/.pgpass and the like, which are Reach's own.
_NO_FILE = f"{os.devnull}/none"
_NO_CREDENTIALS = {"password": "", "passfile": _NO_FILE, "sslcert": _NO_FILE}


class PostgreSqlDriver:
    """What the `sql` connector does differently for PostgreSQL."""

    def __init__(self) -> None:
        self._engines: dict[tuple[URL, bool], Engine] = {}

    async def connect(self, call: Call, url: URL) -> Connection:
        with call.connecting(slow=not self._engines):  # the first engine imports the driver
            url = await _with_password(call, url)
            key = url, call.tool.writes
            if key not in self._engines:
                self._engines.setdefault(key, await in_thread(lambda: _engine(url, call)))
        with call.connecting():
            try:
                return await in_thread(self._engines[key].connect)
            except DBAPIError as error:
                detail = str(error.orig).partition("\n")[0]
                # The driver gives no SQLSTATE for a connection that was refused.
                rejected = any(words in detail for words in ("password", "does not exist", "pg_hba.conf"))
                code: ErrorCode = "protocol" if rejected else "network"
                raise CallFailed(code, f"cannot connect for {call.tool.id}", detail=detail) from None

    def with_empty_list(self, query: str, name: str) -> str:
        """There is no `IN ()`, and an empty subquery would need the column's type."""
        query = re.sub(rf"\b(?i:NOT\s+IN)\s*:{name}\b", "<> ALL('{}')", query)
        return re.sub(rf"\b(?i:IN)\s*:{name}\b", "= ANY('{}')", query)

    def bindable(self, value: Any) -> Any:
        """A number has the type that it would have as a literal. The driver's own are float8 and smallint."""
        if isinstance(value, float):
            return Decimal(repr(value))
        if type(value) is int and abs(value) < 2**31 and find_spec("psycopg"):
            from psycopg.types.numeric import Int4

            return Int4(value)
        return value

    def prepare(self, connection: Connection, call: Call) -> None:
        # The server stops a late statement by itself, even if this process has died.
        connection.execute(select(func.set_config("statement_timeout", str(call.timeout_ms), True)))

    def explain(self, error: BaseException) -> tuple[ErrorCode, str]:
        from psycopg import Error, OperationalError

        if not isinstance(error, Error) or not error.sqlstate:
            return "network" if isinstance(error, OperationalError) else "protocol", str(error)
        code = next((code for start, code in _CODES.items() if error.sqlstate.startswith(start)), None)
        return code or "protocol", error.diag.message_primary or ""  # the rest quotes rows

    def without_data(self, error: BaseException) -> str:
        """What is wrong with a query, in words that quote no row. A row condition may fail on any row."""
        if (getattr(error, "sqlstate", None) or "").startswith(_BEFORE_ANY_ROW):
            return self.explain(error)[1]
        return re.sub(r"\B(?=[A-Z])", " ", type(error).__name__).lower()  # the driver has a class for each

    def close(self) -> None:
        for engine in self._engines.values():
            engine.dispose()


async def _with_password(call: Call, url: URL) -> URL:
    if url.password:
        call.vault.hide(url.password)
    if call.execution.auth and (url.query.keys() & _OTHER_ADDRESSES or "," in (url.host or "")):
        raise call.misconfigured("with `auth`, its url must name one host, and not in the query")
    secret = await call.secret(URL.create("postgresql", host=url.host, port=url.port).render_as_string())
    if secret is None:
        return url
    return url.set(username=secret.credential.username or url.username, password=secret.value)


def _engine(url: URL, call: Call) -> Engine:
    if not find_spec("psycopg"):
        raise missing_extra("PostgreSQL", "postgres")
    named = {*url.query, *(["password"] if url.password else [])}
    return create_engine(
        url.set(drivername="postgresql+psycopg"),
        max_overflow=-1,  # the downstream's concurrency limit is the bound
        pool_pre_ping=True,
        connect_args={"connect_timeout": ceil(call.settings.execution.connect_timeout_ms / 1000)}
        | {key: value for key, value in _NO_CREDENTIALS.items() if key not in named},
        execution_options={"postgresql_readonly": not call.tool.writes},
    )

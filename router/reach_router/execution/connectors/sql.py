"""One SQL statement: the tool's, with the arguments as bound parameters, or a gateway's caller's."""

import json
import re
from dataclasses import replace
from decimal import Decimal
from itertools import count
from typing import TYPE_CHECKING, Any

from sqlalchemy import URL, Connection, CursorResult, TextClause, bindparam, make_url, text
from sqlalchemy.exc import ArgumentError, DBAPIError, SQLAlchemyError
from sqlalchemy.types import UserDefinedType

from reach_router.execution.connectors.base import Call, Connector, Options, Partial, bad_argument
from reach_router.execution.connectors.placeholders import argument
from reach_router.execution.connectors.postgresql import PostgreSqlDriver
from reach_router.execution.connectors.sqlite import SqliteDriver
from reach_router.execution.failure import CallFailed
from reach_router.execution.threads import in_thread

if TYPE_CHECKING:
    from reach_router.execution.gateway.query import GatewayQuery

Driver = SqliteDriver | PostgreSqlDriver

_NULL_TEST = re.compile(
    r"((?:\(|\b(?:WHERE|AND|OR|WHEN)\s)\s*):(\w+)(?=\s+IS\s+(?:NOT\s+)?NULL\b)", re.IGNORECASE
)
_GIVEN = "__given"


class _Location(Options):
    url: str


class _SqlOptions(_Location):
    query: str


class _AsGiven(UserDefinedType[Any]):
    """With a type, a string would be cast to VARCHAR, and not compare with a date, UUID or enum."""

    cache_ok = True


class SqlConnector(Connector):
    """`type: sql`: runs one statement."""

    def __init__(self) -> None:
        self._sqlite = SqliteDriver()
        self._postgresql = PostgreSqlDriver()

    def downstream(self, call: Call) -> str:
        url = _url(call)
        if url.drivername == "sqlite":
            return url.database or ""
        return f"{url.host or 'localhost'}:{url.port or 5432}/{url.database or ''}"

    async def send(self, call: Call) -> Any:
        url = _url(call)
        database = self._sqlite if url.drivername == "sqlite" else self._postgresql
        if call.execution.is_gateway:
            return await _send_callers_query(database, url, call)
        statement = _bound(call.options(_SqlOptions).query, call, database)
        connection = await database.connect(call, url)
        return await in_thread(lambda: _run(database, connection, statement, call))

    async def close(self) -> None:
        self._postgresql.close()


def _url(call: Call) -> URL:
    try:
        url = make_url(call.options(_Location).url)
    except (ArgumentError, ValueError):
        raise call.misconfigured("its url is not a database URL") from None
    if url.get_backend_name() in ("postgresql", "postgres"):
        return url.set(drivername="postgresql")
    if url.get_backend_name() == "sqlite" and url.database:
        return url.set(drivername="sqlite")
    raise call.misconfigured("its url must be like sqlite:///shop.db or postgresql://host/shop")


def _bound(query: str, call: Call, database: Driver) -> TextClause:
    """A nested parameter is bound as `:address_city`. One that was not given has its default, or NULL."""
    # In `:status IS NULL`, PostgreSQL cannot tell a parameter's type, and no database takes a list.
    query = _NULL_TEST.sub(rf"\1CAST(:\2{_GIVEN} AS boolean)", query)
    leaves = {"_".join(leaf.path): leaf for leaf in call.tool.leaves.values()}
    values: dict[str, Any] = {}
    for key in text(query).compile().params:
        name = key.removesuffix(_GIVEN)
        if name not in leaves and name not in call.arguments:
            raise call.misconfigured(f"its query uses :{name}, which is no parameter")
        value = argument(call, leaves[name].name if name in leaves else name)
        if key != name:
            values[key] = None if value is None else True
        elif isinstance(value, list) and value:
            values[key] = [database.bindable(_scalar(item)) for item in value]
        elif value == [] or (name in leaves and leaves[name].many):
            query = database.with_empty_list(query, name)
        else:
            values[key] = database.bindable(_scalar(value))
    return text(query).bindparams(
        *(
            bindparam(key, value, _AsGiven(), expanding=isinstance(value, list))
            for key, value in values.items()
        )
    )


def _scalar(value: Any) -> Any:
    return json.dumps(value, ensure_ascii=False) if isinstance(value, dict | list) else value


def _run(database: Driver, connection: Connection, statement: TextClause, call: Call) -> Any:
    committing = False
    try:
        with connection:
            database.prepare(connection, call)
            streamed = {"stream_results": not call.tool.writes}
            reply = _rows(connection.execute(statement, execution_options=streamed), call)
            if call.tool.writes and not call.attempt.abandoned.is_set():
                committing = True
                connection.commit()
            return reply
    except (SQLAlchemyError, OverflowError) as error:
        # SQLAlchemy's own message would quote the parameters.
        cause = getattr(error, "orig", None) or error
        code, detail = database.explain(cause)
        message = "" if code == "business" else f"the query of {call.tool.id} failed"
        # Short of a commit whose answer was lost, the transaction is rolled back.
        refused = code != "business" and not (committing and code == "network")
        raise CallFailed(code, message, detail=detail, refused=refused) from error


async def _send_callers_query(database: Driver, url: URL, call: Call) -> Any:
    def prepared() -> "GatewayQuery | list[dict[str, Any]]":
        from reach_router.execution.gateway.query import prepare  # imports sqlglot, which is slow

        return prepare(call)

    with call.connecting(slow=True):
        query = await in_thread(prepared)
    if isinstance(query, list):
        return query
    reading = replace(call, tool=call.tool.model_copy(update={"effect": "read"}))  # whatever the tool says
    connection = await database.connect(reading, url)
    return await in_thread(lambda: _run_callers_query(database, connection, query, reading))


def _run_callers_query(database: Driver, connection: Connection, query: "GatewayQuery", call: Call) -> Any:
    probed = False
    try:
        with connection:
            database.prepare(connection, call)
            for probe in query.probes:
                connection.exec_driver_sql(probe, execution_options={"no_parameters": True}).close()
            probed = True
            options = {"no_parameters": True, "stream_results": True}
            return _rows(
                connection.exec_driver_sql(query.sql, execution_options=options), call, query.max_rows
            )
    except DBAPIError as error:
        cause = error.orig or error
        code, detail = database.explain(cause)
        if code in ("timeout", "network", "overloaded"):
            raise CallFailed(
                code, f"the query of {call.tool.id} failed", detail=detail, refused=True
            ) from error
        if not probed:
            raise call.misconfigured(f"its `tables` do not fit the database: {detail}") from error
        raise bad_argument("query", database.without_data(cause)) from error


def _rows(result: CursorResult[Any], call: Call, most: int | None = None) -> Any:
    if not result.returns_rows:
        return {"rowcount": result.rowcount}
    rows: list[dict[str, Any]] = []
    size, columns = 0, _distinct(list(result.keys()))
    with result:
        for row in result:
            if len(rows) == most:
                return Partial(rows)
            rows.append(dict(zip(columns, map(_plain, row), strict=True)))
            size += sum(map(len, columns)) + sum(len(str(value)) for value in row)
            if size > call.max_bytes:
                raise call.too_large()
            if call.attempt.abandoned.is_set():
                break
    return rows


def _distinct(columns: list[str]) -> list[str]:
    """A second `phone` is `phone.2`, which a mask on `phone` covers too."""
    names: list[str] = []
    for column in columns:
        numbered = (name for n in count(2) if (name := f"{column}.{n}") not in (*names, *columns))
        names.append(next(numbered) if column in names else column)
    return names


def _plain(value: Any) -> Any:
    """A decimal is a number where that loses nothing, and else a string."""
    if not isinstance(value, Decimal) or not value.is_finite():
        return value
    if value == value.to_integral_value():
        return int(value)
    return float(value) if Decimal(str(float(value))) == value else value

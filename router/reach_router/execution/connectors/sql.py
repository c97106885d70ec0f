"""One SQL statement, with the arguments as bound parameters."""

import json
import sqlite3
from contextlib import closing
from functools import lru_cache
from pathlib import Path
from typing import Any

from filelock import FileLock
from sqlalchemy import URL, CursorResult, Engine, NullPool, bindparam, create_engine, make_url, text
from sqlalchemy.exc import ArgumentError, IntegrityError, SQLAlchemyError

from reach_router.catalog.schema import value_at
from reach_router.execution.connectors.base import Call, CallFailed

_STEPS_BETWEEN_CHECKS = 100_000


def run_sql(call: Call) -> Any:
    statement = text(call.option("query"))
    # A nested parameter is bound as `:address_city`. One that was not given is NULL.
    leaves = {"_".join(leaf.path): leaf for leaf in call.tool.leaves.values()}
    values = {}
    for name in statement.compile().params:
        if name not in leaves and name not in call.arguments:
            raise CallFailed("protocol", f"the query of {call.tool.id} uses :{name}, which is no parameter")
        value = value_at(call.arguments, leaves[name]) if name in leaves else call.arguments[name]
        if isinstance(value, list) or (name in leaves and leaves[name].many):
            statement = statement.bindparams(bindparam(name, expanding=True))
            values[name] = [_scalar(item) for item in value or ()]
        else:
            values[name] = _scalar(value)
    try:
        with _engine(_database_file(call), read_only=not call.tool.writes).begin() as connection:
            driver: Any = connection.connection.driver_connection
            driver.set_progress_handler(call.abandoned.is_set, _STEPS_BETWEEN_CHECKS)
            return _rows(connection.execute(statement, values), call)
    except IntegrityError as error:
        raise CallFailed("business", str(error.orig)) from error
    except (SQLAlchemyError, OverflowError) as error:
        # SQLAlchemy's own message would quote the parameters.
        raise CallFailed(
            "protocol", f"the query of {call.tool.id} failed: {getattr(error, 'orig', error)}"
        ) from error


def _scalar(value: Any) -> Any:
    return json.dumps(value, ensure_ascii=False) if isinstance(value, dict | list) else value


def _rows(result: CursorResult[Any], call: Call) -> Any:
    if not result.returns_rows:
        return {"rowcount": result.rowcount}
    rows, size = [], 0
    with result:
        for row in result.mappings():
            rows.append(dict(row))
            size += sum(len(str(value)) for value in row.values())
            if size > call.limits.response_bytes:
                raise call.too_large()
    return rows


@lru_cache(maxsize=64)
def _engine(path: Path, *, read_only: bool) -> Engine:
    location = f"{path.as_uri()}?mode={'ro' if read_only else 'rw'}"
    return create_engine(
        URL.create("sqlite"), creator=lambda: sqlite3.connect(location, uri=True), poolclass=NullPool
    )


def _database_file(call: Call) -> Path:
    try:
        url = make_url(call.option("url"))
    except (ArgumentError, ValueError):
        raise CallFailed("protocol", f"the execution.url of {call.tool.id} is not a database URL") from None
    if url.get_backend_name() != "sqlite" or not url.database:
        raise CallFailed("protocol", "the sql connector takes a SQLite file, such as sqlite:///shop.db")
    path = call.folder / url.database
    if not path.exists() and call.tool.execution and "seed" in call.tool.execution.options:
        _seed(path, call.folder / call.option("seed"))
    if not path.exists():
        raise CallFailed("network", f"the database {url.database} does not exist")
    return path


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

import sqlite3
from contextlib import closing

import pytest

from reach_router.catalog.checks import why_not_a_read
from reach_router.execution.connectors import postgresql
from reach_router.execution.connectors import redis as redis_connector

TEXTS = ["O'Brien", "please update my address", "'); DROP TABLE t; -- :name %s 100% {name}\r\nFLUSHALL"]


@pytest.mark.parametrize(
    ("statement", "cause"),
    [
        ("SELECT * FROM t WHERE title = 'please update; delete it' AND id IN :ids;", None),
        (
            "-- insert\nWITH a AS (SELECT replace(x, 'a', 'b')) SELECT * FROM a UNION SELECT :b; -- c",
            None,
        ),
        ("DELETE FROM t", "DELETE"),
        ("WITH gone AS (DELETE FROM t RETURNING *) SELECT * FROM gone", "DELETE"),
        ("WITH a AS (SELECT 1) UPDATE t SET x = 1", "UPDATE"),
        ("SELECT 1; DROP TABLE t", "2 statements"),
        ("SELECT * INTO copy FROM t", "INTO"),
        ("SELECT * FROM t FOR UPDATE", "row lock"),
        ("VACUUM INTO 'copy.db'", "not a SELECT"),
        ("DROP TABLE t", "not a SELECT"),
        ("DELETE FROM (", "cannot be parsed"),
    ],
)
@pytest.mark.parametrize("url", ["sqlite:///a.db", "postgresql://a/b"])
def test_what_counts_as_a_read(statement, cause, url):
    found = why_not_a_read(statement, url)
    assert found is None if cause is None else cause in found


@pytest.mark.parametrize("query", ["DELETE FROM t", "VACUUM INTO :file", "ATTACH :file AS other"])
def test_a_sqlite_read_cannot_write_even_unchecked(bench, tmp_path, query):
    with closing(sqlite3.connect(tmp_path / "a.db")) as database:
        database.executescript("CREATE TABLE t (x); INSERT INTO t VALUES (1)")
        tool = bench.tool({"type": "sql", "url": "sqlite:///a.db", "query": query}, "file")
        assert bench.failure(tool, {"file": str(tmp_path / "copy.db")}).code == "protocol"
        assert database.execute("SELECT x FROM t").fetchall() == [(1,)]
    assert not (tmp_path / "copy.db").exists()


def test_sqlite_keeps_foreign_keys_like_named_columns_and_defaults(bench, tmp_path):
    def tool(query, effect="read"):
        parameters = {"properties": {"n": {"default": 1}}}
        execution = {"type": "sql", "url": "sqlite:///a.db", "seed": "a.sql", "query": query}
        return bench.tool(execution, effect=effect, parameters=parameters)

    tables = "CREATE TABLE a (id INTEGER PRIMARY KEY); CREATE TABLE b (id, a REFERENCES a)"
    (tmp_path / "a.sql").write_text(f"{tables}; INSERT INTO a VALUES (1)")
    insert = tool("INSERT INTO b VALUES (7, :n)", "write")
    assert bench.failure(insert, {"n": 2}).code == "business"
    bench.send(insert)
    assert bench.send(tool("SELECT * FROM b JOIN a ON b.a = a.id")) == [{"id": 7, "a": 1, "id.2": 1}]


@pytest.fixture
def pg(bench, postgres, monkeypatch):
    monkeypatch.setenv("PG_SECRET", "pg-s3cret")
    credentials = {"db": {"type": "basic", "username": "reach", "env": "PG_SECRET", "hosts": postgres}}
    bench.configure(credentials, {"response_bytes": 100_000})

    def run(query, arguments=None, effect="read", send=bench.send, **keys):
        execution = {"type": "sql", "url": f"postgresql://{postgres}/postgres", "auth": "db", "query": query}
        return send(bench.tool(execution | keys, *(arguments or ()), effect=effect), arguments)

    run("DROP TABLE IF EXISTS t", effect="write")
    run("CREATE TABLE t (id serial, name text UNIQUE, day date, price numeric, doc jsonb)", effect="write")
    return run


def test_postgresql_values_are_bound_and_typed_by_their_columns(pg, bench):
    insert = "INSERT INTO t (name, day, price, doc) VALUES (:name, :day, :price, :doc)"
    for name in TEXTS:
        row = {"name": name, "day": "2026-03-01", "price": 12.5, "doc": {"a": [1]}}
        assert pg(insert, row, "write") == {"rowcount": 1}
    query = "SELECT name, day, price, doc FROM t WHERE (:day IS NULL OR day = :day) AND name IN :names"
    assert pg(query, {"day": "2026-03-01", "names": [name]}) == [row]
    assert [found["name"] for found in pg(query, {"day": None, "names": TEXTS})] == TEXTS
    assert pg(query, {"day": None, "names": []}) == []
    assert len(pg("SELECT * FROM t WHERE :names IS NULL OR name not in :names", {"names": []})) == 3
    failure = pg(insert, row, "write", bench.failure)
    assert (failure.code, "DROP" in str(failure)) == ("business", False)


def test_a_postgresql_tool_gets_only_the_credential_that_it_names(bench, postgres, monkeypatch, tmp_path):
    (tmp_path / "pgpass").write_text("*:*:*:*:pg-s3cret")
    (tmp_path / "pgpass").chmod(0o600)
    monkeypatch.setenv("PGPASSFILE", str(tmp_path / "pgpass"))
    monkeypatch.setenv("PGPASSWORD", "pg-s3cret")
    execution = {"type": "sql", "url": f"postgresql://reach@{postgres}/postgres", "query": "SELECT 1 AS n"}
    assert "no password supplied" in str(bench.failure(bench.tool(execution)))
    named = execution | {"url": f"{execution['url']}?passfile={tmp_path / 'pgpass'}"}
    assert bench.send(bench.tool(named)) == [{"n": 1}]


def test_postgresql_numbers_are_exact(pg):
    query = "SELECT :a + :b AS x, round(:a, 2) AS x, :n * :n AS square, 10000000000000000.1 + :a AS large"
    assert pg(query, {"a": 0.1, "b": 0.2, "n": 200}) == [
        {"x": 0.3, "x.2": 0.1, "square": 40_000, "large": "10000000000000000.2"}
    ]


def test_a_postgresql_read_cannot_write_through_a_function(pg, bench):
    failure = pg("SELECT nextval('t_id_seq')", send=bench.failure)
    assert (failure.code, "read-only" in str(failure)) == ("protocol", True)


def test_postgresql_replies_are_streamed_and_late_statements_stopped(pg, bench, until):
    assert "response_bytes" in str(pg("SELECT generate_series(1, 10000000000)", send=bench.failure))
    late = "INSERT INTO t (name) SELECT 'late' FROM pg_sleep(600)"
    assert pg(late, {}, "write", bench.failure, timeoutMs=300).code in ("outcome_unknown", "timeout")
    until(lambda: not pg("SELECT 1 FROM pg_stat_activity WHERE wait_event = 'PgSleep'"))
    assert pg("SELECT * FROM t") == []


def test_postgresql_connections_that_died_are_replaced(pg, bench, monkeypatch):
    others = "pid <> pg_backend_pid() AND usename = 'reach' AND backend_type = 'client backend'"
    assert pg(f"SELECT pg_terminate_backend(pid, 5000) FROM pg_stat_activity WHERE {others}")
    assert pg("INSERT INTO t (name) VALUES ('a')", effect="write") == {"rowcount": 1}
    lost = pg("SELECT pg_terminate_backend(pg_backend_pid())", {}, "write", bench.failure)
    assert (lost.code, lost.refused) == ("network", True)  # it never came to a commit
    monkeypatch.setenv("PG_SECRET", "wrong-password")
    assert pg("SELECT 1", send=bench.failure).code == "protocol"


@pytest.fixture
def redis(bench, redis_server, monkeypatch):
    monkeypatch.setenv("REDIS_SECRET", "redis-s3cret")
    bench.configure(
        {"kv": {"env": "REDIS_SECRET", "hosts": redis_server.address}}, {"response_bytes": 100_000}
    )

    def run(command, arguments=None, effect="write", send=bench.send, **keys):
        execution = {
            "type": "redis",
            "url": f"redis://{redis_server.address}/0",
            "auth": "kv",
            "command": command,
        }
        return send(bench.tool(execution | keys, *(arguments or ()), effect=effect), arguments)

    return run


def test_redis_commands_and_streams(redis):
    for name in TEXTS:
        redis(["HSET", "user:{id}", "name", "{name}", ["age", "{age}"]], {"id": 7, "name": name, "age": None})
        assert redis("hgetall user:{id}", {"id": 7}, "read") == {"name": name}
    assert redis("RPUSH list {items}", {"items": ["a b", {"c": 1}]}) == 2
    assert redis("LRANGE list 0 -1", effect="read") == ["a b", {"c": 1}]
    entry = redis("", {"order": 7, "lines": [1]}, stream="events", maxLength=100)
    assert redis("XRANGE events - +", effect="read") == [
        {"id": entry, "fields": {"order": "7", "lines": [1]}}
    ]


@pytest.mark.parametrize(
    ("command", "arguments", "effect", "code"),
    [
        ("FLUSHALL", {}, "write", "protocol"),
        ("{verb} k", {"verb": "GET"}, "write", "protocol"),
        ("DEL k", {}, "read", "protocol"),
        ("DEL {a} k", {"a": None}, "write", "invalid_arguments"),
        ("INCRBY k {n}", {"n": "x"}, "write", "business"),
    ],
)
def test_redis_refusals(redis, bench, command, arguments, effect, code):
    redis("SET k 1")
    assert redis(command, arguments, effect, bench.failure).code == code
    assert redis("GET k") == "1"


def test_a_large_redis_reply_is_cut_off_and_the_next_is_its_own(redis, bench):
    redis("SET big {text}", {"text": "x" * 5_000_000})
    assert "response_bytes" in str(redis("GET big", {}, "read", bench.failure))
    assert redis("STRLEN big") == 5_000_000


def test_a_redis_write_after_the_server_closed_the_connection(redis, redis_server):
    from redis import Redis

    redis("DEL counter")
    with Redis.from_url(f"redis://:redis-s3cret@{redis_server.address}") as client:
        assert client.client_kill_filter(_type="normal", skipme=True)
        client.ping()
    assert redis("INCR counter") == 1


@pytest.mark.parametrize(
    ("module", "driver", "execution", "extra"),
    [
        (
            postgresql,
            "psycopg",
            {"type": "sql", "url": "postgresql://HOST/a", "query": "SELECT 1"},
            "postgres",
        ),
        (redis_connector, "redis", {"type": "redis", "url": "redis://HOST", "command": "GET a"}, "redis"),
    ],
)
def test_a_server_that_is_down_and_a_driver_that_is_missing(
    bench, services, need, monkeypatch, module, driver, execution, extra
):
    tool = bench.tool(execution | {"url": execution["url"].replace("HOST", services().host)}, effect="write")
    with monkeypatch.context() as patched:
        patched.setattr(module, "find_spec", lambda _: None)
        assert f"pip install '.[{extra}]'" in str(bench.failure(tool))
    need(driver)
    failure = bench.failure(tool)
    assert (failure.code, failure.refused) == ("network", True)

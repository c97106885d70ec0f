import sqlite3
from contextlib import closing

import pytest

from reach_router import ProjectError, Router

TEXT = {"type": "string"}
FOREVER = "WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n) SELECT max(i) FROM n"


@pytest.fixture
def sql(project, tmp_path):
    def load(query, properties=None, effect="read", **keys):
        (tmp_path / "seed.sql").write_text(
            "CREATE TABLE t (name TEXT UNIQUE); INSERT INTO t VALUES ('a'), ('b'), ('c');"
        )
        execution = {"type": "sql", "url": "sqlite:///data.db", "seed": "seed.sql", "query": query}
        return project(properties=properties, effect=effect, execution=execution | keys)

    return load


def test_sql_values_are_bound(sql):
    router = sql("INSERT INTO t VALUES (:name) RETURNING name", {"name": TEXT}, "write")
    name = "O'Brien'); -- :name 100%"
    assert router.call("job", {"name": name}).data == [{"name": name}]
    assert router.call("job", {"name": name}).error.code == "business"


def test_sql_takes_lists_nested_values_and_nulls(sql):
    properties = {
        "names": {"type": "array", "items": TEXT},
        "to": {"properties": {"city": TEXT}},
        "note": TEXT,
    }
    router = sql("SELECT name, :to_city AS city, :note AS note FROM t WHERE name IN :names", properties)
    result = router.call("job", {"names": ["c", "z"], "to": {"city": "Oslo"}})
    assert result.data == [{"name": "c", "city": "Oslo", "note": None}]


def test_only_a_write_can_change_the_database(sql, tmp_path):
    with pytest.raises(ProjectError, match="must only read"):
        sql("DELETE FROM t", effect="read")
    assert sql("DELETE FROM t", effect="write").call("job").data == {"rowcount": 3}
    with closing(sqlite3.connect(tmp_path / "data.db")) as database:
        assert database.execute("SELECT count(*) FROM t").fetchone() == (0,)


@pytest.mark.parametrize(
    ("query", "keys", "cause"),
    [
        ("SELECT * FROM absent", {}, "no such table"),
        ("SELECT :absent", {}, ":absent, which is no parameter"),
        ("SELECT 1", {"url": "data.db"}, "not a database URL"),
        ("SELECT 1", {"seed": "absent.sql"}, "cannot seed"),
    ],
)
def test_a_broken_sql_tool(sql, query, keys, cause):
    error = sql(query, **keys).call("job").error
    assert error.code == "protocol"
    assert cause in error.message


def test_a_query_that_timed_out_lets_go_of_the_database(sql, tmp_path):
    router = sql(f"INSERT INTO t {FOREVER}", effect="write", timeoutMs=300)
    assert router.call("job").error.code == "outcome_unknown"
    with closing(sqlite3.connect(tmp_path / "data.db", timeout=30)) as database:
        database.execute("BEGIN EXCLUSIVE")


@pytest.mark.parametrize(("effect", "code"), [("read", "timeout"), ("idempotent", "outcome_unknown")])
def test_a_function_that_is_late(project, effect, code):
    execution = {"type": "python", "function": "jobs:run", "timeoutMs": 20}
    router = project("import time\ndef run(): time.sleep(30)", effect=effect, execution=execution)
    assert router.call("job").error.code == code


@pytest.mark.parametrize(
    ("code", "data"),
    [
        ("def run(n): return n + 1", 3),
        ("def run(n=7): return n", 7),
        ("def run(**given): return given", {}),
        ("async def run(n): return n + 2", 4),
        ("async def inner(n): return n + 3\ndef run(n): return inner(n)", 5),
        ("def run(n): yield from range(n)", [0, 1]),
        ("import datetime\ndef run(n): return {'on': datetime.date(2026, 1, n)}", {"on": "2026-01-02"}),
    ],
)
def test_each_project_runs_its_own_function_with_defaults(project, code, data):
    assert project(code, {"n": {"type": "integer", "default": 2}}).call("job").data == data


@pytest.mark.parametrize(
    ("code", "keys", "expected", "cause"),
    [
        ("def run(): raise ValueError('sold out')", {}, "business", "sold out"),
        ("def run(): raise SystemExit(3)", {}, "business", "SystemExit"),
        ("def walk(): pass", {}, "protocol", "cannot load jobs:run"),
        ("def run(): return 'x' * 10_000_001", {}, "protocol", "limits.response_bytes"),
        ("", {"execution": None}, "protocol", "no `execution`"),
        ("", {"execution": {"type": "redis"}}, "protocol", "'url' is required"),
        ("", {"execution": {"type": "python", "auth": "key"}}, "protocol", "credential 'key'"),
    ],
)
def test_a_failure_is_a_result(project, code, keys, expected, cause):
    result = project(code, **keys).call("job")
    assert (result.ok, result.error.code) == (False, expected)
    assert cause in result.error.message


ROWS = [{"id": n, "phone": "555"} for n in range(3)]


@pytest.mark.parametrize(
    ("reply", "fields", "data", "total"),
    [
        (ROWS, ["id"], [{"id": 0}, {"id": 1}], 3),
        (ROWS[:2], None, ROWS[:2], 2),
        ({"items": ROWS, "page": 1}, ["id"], {"items": [{"id": 0}, {"id": 1}], "page": 1}, 3),
        ({"items": ROWS, "page": 1}, ["items.id"], {"items": [{"id": 0}, {"id": 1}]}, 3),
        ({"id": 1, "phone": "555", "lines": ROWS}, ["id"], {"id": 1}, None),
        ({"user": ROWS[0]}, ["user.id"], {"user": {"id": 0}}, None),
        ({"phone": "555"}, ["id"], {}, None),
        ("done", ["id"], "done", None),
    ],
)
def test_projection(reply, fields, data, total):
    execution = {"type": "python", "function": "copy:copy"}
    shape = {"fields": fields, "maxItems": 2}
    tool = {"tool": "echo", "description": "Echo", "parameters": {"properties": {"x": {}}}}
    router = Router([tool | {"execution": execution, "result": shape}])
    result = router.call("echo", {"x": reply})
    assert (result.data, result.total, result.truncated) == (data, total, total == 3)

import json
from collections import Counter
from random import Random

import pytest
from pydantic_core import to_jsonable_python

from reach_router import Caller, ProjectError, Router

BOTH = [
    "SELECT * FROM orders;",
    "select O.*, C.Name from ORDERS o, Customers C where O.CUSTOMER = c.id -- a comment",
    'SELECT "orders"."id", (amount), count(*) over (), amount+1, \'a\' FROM "orders"',
    "SELECT * FROM customers NATURAL JOIN products",
    "SELECT * FROM orders FULL JOIN products USING (id) WHERE id > 3",
    "SELECT * FROM orders o LEFT JOIN customers c ON c.id = o.customer WHERE c.id IN (1, 5) AND o.id < 16",
    "SELECT * FROM products p CROSS JOIN (orders o JOIN customers c ON c.id = o.customer)",
    "WITH orders AS (SELECT 1 AS secret) SELECT secret FROM orders",
    "WITH owners(customer, agent) AS (VALUES (5, 'ann'), (6, 'ann')) SELECT * FROM customers",
    "SELECT (WITH orders AS (SELECT 1) SELECT count(*) FROM orders), (SELECT count(*) FROM orders) AS n",
    "WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n WHERE i < 9) "
    "SELECT i, amount FROM n LEFT JOIN orders ON id = i",
    "WITH a AS MATERIALIZED (SELECT * FROM orders), b AS (SELECT a.id FROM a) SELECT b.* FROM b",
    "SELECT id FROM orders UNION ALL SELECT id FROM customers INTERSECT SELECT id FROM products ORDER BY id",
    "SELECT v.column2 FROM (VALUES (1, 'x'), (3, 'y')) AS v JOIN orders ON id = v.column1",
    "SELECT customer, sum(amount) AS total FROM orders GROUP BY 1 HAVING count(*) > 0 ORDER BY total, "
    "1 LIMIT 3",
    "SELECT id FROM orders ORDER BY amount DESC NULLS FIRST, id LIMIT 2 OFFSET 1",
    "SELECT sum(amount) FILTER (WHERE id > 3) OVER w, rank() OVER (PARTITION BY note ORDER BY id) "
    "FROM orders "
    "WINDOW w AS (ORDER BY id ROWS BETWEEN 1 PRECEDING AND CURRENT ROW)",
    "SELECT sum(id) OVER (ORDER BY id ROWS UNBOUNDED PRECEDING) FROM orders",
    "SELECT CASE note WHEN '1' THEN 'a' ELSE 'b' END, - -id, id / 2, id % 4, CAST(note AS int) FROM orders",
    "SELECT id NOT IN (3) AS a, (amount IS NOT NULL) = (id NOT BETWEEN 4 AND 9) AS b FROM orders",
    "SELECT trim(name), substr(phone, 2, 3), name || '%' "
    "FROM customers WHERE phone NOT LIKE '%!_1' ESCAPE '!'",
    r"""SELECT ':tenant %s {0} \'' FROM owners --' AS "a ""`b", 'it''s 中文' AS 名称""",
    "SELECT count(DISTINCT note) FROM orders WHERE amount IS DISTINCT FROM 5",
]
OWN = {
    "sqlite": [
        'SELECT main.orders.id, [amount], `note` FROM MAIN."ORDERS" LIMIT -1 OFFSET 1',
        "WITH n(i) AS (SELECT 1 UNION SELECT i + 1 FROM n WHERE i < 3) SELECT * FROM n",
        "SELECT strftime('%Y', '2026-01-02'), date('2026-01-02', '+1 day'), iif(id > 6, 1, 0), max(id, 7), "
        "CAST('1' AS numeric), '{\"a\": [4]}' -> 'a' ->> 0, note GLOB '1*', amount IS 5 FROM orders",
        "SELECT amount * 2 AS twice, group_concat(id, '-') FROM orders WHERE twice > 9 GROUP BY twice",
        "SELECT * FROM customers WHERE name = 'A' COLLATE NOCASE",
        "SELECT floor(amount / 2.0) / 4, floor(NULL) FROM orders",
        "SELECT CAST(id AS tinyint), CAST(id AS string), CAST(id AS nvarchar(9)), hex(CAST(note AS blob)), "
        "CAST('2026-01-02' AS datetime), CAST(CAST(id AS text) AS double precision) FROM orders",
        "SELECT count(*) FROM orders WHERE note > '' AND json(note) IS NOT NULL",
    ],
    "postgresql": [
        "SELECT public.orders.id FROM PUBLIC.orders ORDER BY 1 OFFSET 1 FETCH FIRST 2 ROWS ONLY",
        "WITH orders AS (SELECT * FROM orders WHERE id > 3) SELECT * FROM orders",
        "SELECT DISTINCT ON (note) note, id::text, id = ANY(ARRAY[3, 6]) AS a FROM orders ORDER BY note, id",
        "SELECT c.id, s.count FROM customers c, LATERAL (SELECT count(*) "
        "FROM orders WHERE customer = c.id) s",
        "SELECT note, string_agg(id::text, ',' ORDER BY id) FROM orders GROUP BY ROLLUP (note)",
        "SELECT date_trunc('month', date '2026-01-31' + interval '1 day'), extract(dow "
        "FROM date '2026-01-31')::int, "
        "'{\"a\": [4]}'::jsonb -> 'a' ->> 0, position('b' IN name), trim(LEADING '5' FROM phone), "
        "substring(phone FROM 2 FOR 2), name ILIKE 'A' AS a, name !~ 'b' AS b FROM customers",
        "(SELECT id FROM orders ORDER BY id LIMIT 1) UNION (SELECT 7 WHERE 7 > ALL (SELECT id "
        "FROM customers))",
        "SELECT percentile_cont(0.5) WITHIN GROUP (ORDER BY amount), (array_agg(id "
        "ORDER BY id))[1] FROM orders",
        "SELECT count(*) FROM orders WHERE note::int > 0",
        "SELECT count(*) FROM customers WHERE 1 / (id - 5) < 1",
    ],
}


def assert_as_if_alone(gateway, query, *, ordered=False):
    cursor = gateway.permitted.execute(query)
    names = [column[0] for column in cursor.description]
    expected = [json.dumps(to_jsonable_python(row)) for row in cursor.fetchall()]
    result = gateway.call(query)
    assert result.ok, (query, result.error)
    collect = list if ordered else Counter
    assert collect(json.dumps(list(row.values())) for row in result.data) == collect(expected), query
    if result.data and len(set(names)) == len(names):
        assert list(result.data[0]) == names, query
    return len(expected)


def test_a_query_sees_the_permitted_data_and_keeps_its_meaning(gateway):
    for query in BOTH + OWN[gateway.kind]:
        assert assert_as_if_alone(gateway, query), query


class Queries:
    """Random SELECTs of whole numbers, whose CTEs and aliases take the names of tables."""

    def __init__(self, seed):
        self.random, self.count = Random(seed), 0
        self.pick = self.random.choice

    def spelt(self, name):
        return self.pick([name, name, name.upper(), name.title(), f'"{name}"'])

    def query(self, tables, depth, outer=()):
        if depth and self.random.random() < 0.3:
            name = self.pick(["orders", "customers", "owners", "recent"])
            body = self.query({key: one for key, one in tables.items() if key != name}, depth - 1)
            rest = self.select(tables | {name: ["id", "n"]}, depth, outer)
            return f"WITH {self.spelt(name)} AS ({body}) {rest}"
        if depth and self.random.random() < 0.25:
            operator = self.pick(["UNION", "UNION ALL", "EXCEPT", "INTERSECT"])
            return (
                f"{self.select(tables, depth - 1, outer)} {operator} {self.select(tables, depth - 1, outer)}"
            )
        return self.select(tables, depth, outer)

    def source(self, tables, depth):
        self.count += 1
        alias, name = f"t{self.count}", self.pick(list(tables))
        if depth and self.random.random() < 0.3:
            return f"({self.query(tables, depth - 1)}) {alias}", [f"{alias}.id", f"{alias}.n"]
        return f"{self.spelt(name)} {alias}", [f"{alias}.{self.spelt(column)}" for column in tables[name]]

    def select(self, tables, depth, outer):
        source, own = self.source(tables, depth)
        for _ in range(self.pick([0, 0, 1, 1, 2])):
            other, columns = self.source(tables, 0)
            kind = self.pick(["", "LEFT", "RIGHT", "FULL"])
            source += f" {kind} JOIN {other} ON {self.pick(own)} = {self.pick(columns)}"
            own += columns
        conditions = [self.condition(tables, depth, [*own, *outer]) for _ in range(self.pick([0, 1, 1, 2]))]
        where = f" WHERE {self.pick([' AND ', ' OR ']).join(conditions)}" if conditions else ""
        key, value = self.pick(own), self.pick(own)
        if self.random.random() < 0.3:
            aggregate = self.pick(["count(*)", f"max({value})", f"count(DISTINCT {value})"])
            return f"SELECT {key} AS id, {aggregate} AS n FROM {source}{where} GROUP BY {key}"
        value = self.pick(
            [value, f"coalesce({value}, 0) - {key} * 2", f"CASE WHEN {key} > 3 THEN {value} END"]
        )
        return f"SELECT {self.pick(['', 'DISTINCT'])} {key} AS id, {value} AS n FROM {source}{where}"

    def condition(self, tables, depth, columns):
        column, number, no = self.pick(columns), self.random.randint(1, 12), self.pick(["", "", "NOT"])
        if depth and self.random.random() < 0.4:
            if self.random.random() < 0.5:
                return f"{no} EXISTS ({self.query(tables, depth - 1, columns)})"
            return f"{column} {no} IN (SELECT id FROM ({self.query(tables, depth - 1)}) s)"
        operator = self.pick(["=", "<>", "<", ">="])
        return self.pick(
            [
                f"{no} {column} {operator} {self.pick([number, self.pick(columns)])}",
                f"{column} IS {no} NULL",
                f"{column} {no} IN ({number}, 3, 5)",
                f"{column} {no} BETWEEN 2 AND {number}",
            ]
        )


def test_a_generated_query_gives_the_rows_of_a_database_with_only_the_permitted_data(gateway):
    tables = {"orders": ["id", "customer", "amount"], "customers": ["id"], "products": ["id"]}
    with_rows = 0
    for seed in range(150):
        query = Queries(seed).query(tables, 2)
        ordered = seed % 2
        with_rows += bool(
            assert_as_if_alone(gateway, query + " ORDER BY 1, 2 DESC" * ordered, ordered=ordered)
        )
    assert with_rows > 75


FORBIDDEN = [
    *("SELECT * FROM owners", "SELECT * FROM sqlite_master", "SELECT * FROM pg_catalog.pg_class"),
    *(
        "SELECT * FROM information_schema.tables",
        "SELECT * FROM temp.orders",
        "SELECT * FROM a.public.orders",
    ),
    "SELECT 1 FROM orders WHERE id IN owners",
    "SELECT (WITH owners AS (SELECT 1) SELECT 1), (SELECT count(*) FROM owners)",
    "WITH owners AS (SELECT * FROM owners) SELECT * FROM owners",
    "WITH owners AS (SELECT 1) SELECT * FROM main.owners",
    "SELECT * FROM (orders JOIN owners ON 1 = 1)",
    "SELECT 1 LIMIT (SELECT count(*) FROM owners)",
    *("SELECT secret FROM orders", 'SELECT "secret" FROM orders', "SELECT o.SECRET FROM orders o"),
    *("SELECT secret AS secret FROM orders", "SELECT id FROM orders WHERE tenant = 'globex'"),
    *("SELECT id FROM orders ORDER BY secret", "SELECT count(*) FROM orders GROUP BY secret"),
    "SELECT max(id) FROM orders HAVING max(secret) > ''",
    "SELECT rank() OVER (ORDER BY secret) FROM orders",
    "SELECT 1 FROM orders JOIN customers USING (secret)",
    "SELECT 1 FROM orders o JOIN customers c ON o.secret = c.name",
    "SELECT (SELECT secret) FROM orders",
    *("SELECT rowid FROM orders", "SELECT ctid FROM orders", "SELECT o FROM orders o"),
    *("SELECT to_json(o) FROM orders o", "SELECT o.row_to_json FROM orders o", "SELECT (o).id FROM orders o"),
    "SELECT (SELECT 1 FROM products JOIN customers ON o.f = 1 JOIN (SELECT 1 AS f) o ON true) FROM orders o",
    *("SELECT * FROM pragma_table_info('orders')", "SELECT * FROM generate_series(1, 3)"),
    *("SELECT * FROM orders('x')", "SELECT * FROM orders, LATERAL lower('x')", "SELECT * FROM unnest(1) u"),
    *("SELECT load_extension('x')", "SELECT pg_sleep(1)", "SELECT current_setting('port')", "SELECT user"),
    *("SELECT query_to_xml('SELECT 1', true, true, '')", "SELECT other.lower('A')", "SELECT current_user"),
    *("SELECT 'owners'::regclass", "SELECT CAST(NULL AS owners)"),
    *("SELECT id FROM orders WHERE note = :tenant", "SELECT ?", "SELECT $1"),
    *("DELETE FROM orders", "PRAGMA table_info(orders)", "EXPLAIN SELECT 1", "SELECT 1; DROP TABLE orders"),
    "WITH gone AS (DELETE FROM orders RETURNING id) SELECT * FROM gone",
    *("SELECT * INTO copy FROM orders", "SELECT * FROM orders FOR UPDATE"),
    "SELECT * FROM orders TABLESAMPLE SYSTEM (50)",
]


def test_what_is_not_listed_is_forbidden(gateway):
    results = {query: gateway.call(query) for query in FORBIDDEN}
    assert {query: one.error or one.data for query, one in results.items() if code(one) != "forbidden"} == {}
    assert gateway.whole.execute("SELECT count(*) FROM orders").fetchone() == (18,)


def code(result):
    return result.error and result.error.code


@pytest.mark.parametrize(
    ("query", "hidden"), [("SELECT {} FROM orders", "secret"), ("SELECT * FROM {}", "owners")]
)
def test_a_hidden_name_is_refused_as_one_that_does_not_exist(gateway, query, hidden):
    said = [gateway.call(query.format(name)).error.message.replace(name, "") for name in (hidden, "nothing")]
    assert said[0] == said[1]


def test_a_query_that_cannot_run_says_why(gateway):
    for query, cause in {
        " ; ": "empty",
        "SELECT * FROM orders WHERE": "cannot be parsed",
        "SELECT 'open": "left open",
        "SELECT '\0'": "text of one SELECT",
        "SELECT id FROM orders, customers": "ambiguous",
        "SELECT " + "(" * 2_000 + "1" + ")" * 2_000: "cannot be parsed",
        "SELECT 1" + " + 1" * 1_900: "nested too deeply",
        "SELECT 1 FROM orders" + " JOIN orders" * 60 + " ON": "",
        "SELECT 1" + " " * 8_000: "limits.request_chars",
    }.items():
        error = gateway.call(query).error
        assert (error.code, cause in error.message) == ("invalid_arguments", True), (query[:50], error)


@pytest.mark.parametrize("gateway", ["sqlite"], indirect=True)
def test_the_habits_of_another_database_are_named(gateway):
    for condition, advice in {
        "note >= DATE '2026-03-01'": "write a date as text",
        "note::date = '2026-03-01'": "write a date as text",
        'note = "paid"': "single quotes",
    }.items():
        assert advice in gateway.call(f"SELECT id FROM orders WHERE {condition}").error.message


@pytest.mark.parametrize("gateway", ["sqlite"], indirect=True)
def test_only_sql_in_a_request_is_taken_for_the_query(gateway):
    query = "SELECT count(*) FROM orders WHERE amount > 5"
    for text in (f"run {query}", f'run "{query}" please', f"run `{query}` on the shop's data"):
        assert gateway.router.route(text, tool="shop.sql").arguments == {"query": query}, text
    for text in ("select count(*) from customers, orders", "select id from orders order by note nulls last"):
        assert gateway.router.route(text, tool="shop.sql").arguments in ({}, {"query": text})
    for text in ("how many orders are paid?", "query the shop's data for large orders"):
        decision = gateway.router.route(text, tool="shop.sql")
        assert (decision.status, decision.arguments) == ("needs_input", {})


def test_a_row_condition_that_fails_quotes_no_row(gateway):
    failing = {"sqlite": "json_extract('{}', secret)", "postgresql": "secret::int = 1"}[gateway.kind]
    tool = gateway.add("failing", tables={"orders": {"columns": ["id"], "where": failing}})
    error = gateway.call("SELECT * FROM orders", tool=tool).error
    assert (error.code, "hidden" in error.message) == ("invalid_arguments", False)


@pytest.mark.parametrize("column", ["tennant", '"tennant"'])
def test_a_query_cannot_supply_a_column_that_a_row_condition_misspells(gateway, column):
    tool = gateway.add("misspelt", tables={"orders": {"columns": ["id"], "where": f"{column} = :tenant"}})
    result = gateway.call("SELECT (SELECT count(*) FROM orders) FROM (SELECT 'acme' AS tennant) t", tool=tool)
    assert (code(result), "tennant" in result.error.message) == ("protocol", True)


def test_each_caller_has_its_own_rows_even_from_the_cache(gateway):
    tool = gateway.add("cached", cache={"ttlMs": 60_000})
    query = "SELECT (SELECT min(id) FROM orders) AS a, (SELECT count(*) FROM customers) AS b"
    for agent, tenant, expected in [
        ("ann", "acme", (3, 4)),
        ("bob", "acme", (3, 2)),
        ("ann", "globex", (1, 4)),
        ("' OR ''='", "o'hara\\", (2, 0)),
    ]:
        assert gateway.rows(query, Caller(agent, tenant, ["admin"]), tool) == [expected]


def test_policy_holds_whatever_the_query_calls_a_column(gateway):
    support = Caller("ann", "acme", ["support"])
    assert gateway.rows("SELECT DISTINCT lower(phone) AS p FROM customers", support) == [("***",)]
    assert gateway.rows("SELECT id FROM customers WHERE phone = '555-1'", support) == []
    assert code(gateway.call("SELECT id, 1 AS amount FROM orders", Caller(roles=["intern"]))) == "forbidden"


ENDLESS = "WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n) SELECT {} FROM n"


def test_rows_and_time_are_limited(gateway):
    result = gateway.call(ENDLESS.format("i"))
    assert (len(result.data), result.truncated, result.partial) == (1_000, True, True)
    tool = gateway.add("small", maxRows=6)
    assert not gateway.call("SELECT * FROM orders", tool=tool).truncated
    assert len(gateway.rows("SELECT * FROM orders, products", tool=tool)) == 6
    hasty = gateway.add("hasty", maxRows=6, timeoutMs=500)
    assert code(gateway.call(ENDLESS.format("count(*)"), tool=hasty)) == "timeout"


@pytest.mark.parametrize("gateway", ["postgresql"], indirect=True)
def test_the_connection_only_reads_whatever_the_effect(gateway):
    gateway.whole.execute("CREATE SEQUENCE counter")
    tables = {"orders": {"columns": ["id"], "where": "nextval('counter') > 0"}}
    gateway.router.register(gateway.tool("writer", tables=tables) | {"effect": "write"})
    assert "read only" in gateway.call("SELECT * FROM orders", tool="writer").error.message


def test_an_agent_can_list_what_it_may_query(gateway):
    assert gateway.rows("\ufeffshow tables;")[2] == ("products", ["id", "name"])
    tool = gateway.router.tools["shop.sql"]
    found = json.dumps(gateway.router.search("query the shop's data", 20))
    assert "orders(id, customer, amount, note)" in found
    assert not any(word in found for word in ("secret", "tenant", "owners"))
    assert (tool.effect, tool.parameters["required"]) == ("read", ["query"])
    assert type(tool).model_validate(tool.model_dump(exclude_none=True)) == tool


@pytest.mark.parametrize(
    ("keys", "cause"),
    [
        ("tables: {t: {columns: [a], were: a = 1}}", "unknown key 'were'"),
        ("tables: {t: {columns: [a], where: }}", "where"),
        ("tables: {t: {columns: [a], where: ' '}}", "is empty"),
        ("tables: {t: {columns: [a], where: 'a = 1) OR (1'}}", "one SQL condition"),
        ("tables: {t: {columns: [a], where: 'a = :user'}}", "no placeholder but"),
        ("tables: {t: {where: a = 1}}", "is required"),
        ("tables: {t: {columns: ['*']}}", "list each one"),
        ("tables: [t]", "must be a mapping"),
        ("tables: {t: {columns: [a]}}, query: SELECT 1", "takes no `query`"),
    ],
)
def test_a_mistake_in_the_tool_is_named_at_its_line(tmp_path, keys, cause):
    (tmp_path / "index").mkdir()
    (tmp_path / "index/a.yaml").write_text(
        f"tool: a\ndescription: A\nexecution: {{type: sql, url: 'sqlite:///a.db', {keys}}}\n"
    )
    with pytest.raises(ProjectError, match=f"a.yaml:3.*{cause}"):
        Router.load(tmp_path)

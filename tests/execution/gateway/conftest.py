"""A gateway, and beside it a database that holds only what its caller may see."""

import sqlite3
from contextlib import closing
from random import Random

import pytest

from reach_router import Caller, Router

TABLES = {
    "orders": {"columns": ["id", "customer", "amount", "note"], "where": "tenant = :tenant"},
    "customers": {
        "columns": ["id", "name", "phone"],
        "where": 'id IN (SELECT customer FROM "owners" WHERE agent = :agent) -- their own',
    },
    "products": {"columns": ["id", "name"]},
}
POLICY = [
    {"role": "analyst", "tools": ["*"]},
    {"role": "support", "tools": ["*"], "mask": ["phone"]},
    {"role": "intern", "tools": ["shop.sql"], "rows": "row.amount < 10"},
]
ANN = Caller("ann", "acme", ["analyst"])


def script():
    random = Random(0)
    lines = [
        "CREATE TABLE orders (id int PRIMARY KEY, customer int, amount int, note text, tenant text, "
        "secret text)",
        "CREATE TABLE customers (id int PRIMARY KEY, name text, phone text, secret text)",
        "CREATE TABLE products (id int PRIMARY KEY, name text, secret text)",
        "CREATE TABLE owners (customer int, agent text)",
        "CREATE INDEX by_note ON orders (note)",
    ]
    for n in range(1, 19):
        tenant = ("acme", "globex", "o'hara\\")[n % 3]
        note = f"'{random.randint(1, 4)}'" if tenant == "acme" else "'hidden {'"
        amount = random.choice(["NULL", 5, 5, 10, 20, 35])
        lines.append(
            f"INSERT INTO orders VALUES ({n}, {random.randint(1, 6)}, {amount}, {note}, "
            f"""'{tenant.replace("'", "''")}', 'hidden {n}')"""
        )
    for n in range(1, 7):
        lines.append(f"INSERT INTO customers VALUES ({n}, '{'abc'[n % 3]}', '555-{n}', 'hidden {n}')")
        lines.append(f"INSERT INTO owners VALUES ({n}, '{'ann' if n < 5 else 'bob'}')")
        lines.append(f"INSERT INTO products VALUES ({n * 2}, '{'acd'[n % 3]}', 'hidden')")
    return lines


ONLY_PERMITTED = [
    "DELETE FROM orders WHERE tenant <> 'acme'",
    "DELETE FROM customers WHERE id > 4",
    "DROP TABLE owners",
    "ALTER TABLE orders DROP COLUMN tenant",
    *(f"ALTER TABLE {name} DROP COLUMN secret" for name in TABLES),
]


class Gateway:
    def __init__(self, kind, url, whole, permitted):
        self.kind, self.url, self.whole, self.permitted = kind, url, whole, permitted
        for connection, lines in ((whole, script()), (permitted, script() + ONLY_PERMITTED)):
            for line in lines:
                connection.execute(line)
        self.router = Router([self.tool("shop.sql")], policy=POLICY)

    def tool(self, name, **keys):
        execution = {"type": "sql", "url": self.url, "tables": TABLES} | keys
        return {"tool": name, "description": "Query the shop's data", "execution": execution}

    def add(self, name, **keys):
        self.router.register(self.tool(name, **keys))
        return name

    def call(self, query, caller=ANN, tool="shop.sql"):
        return self.router.call(tool, {"query": query}, caller=caller)

    def rows(self, query, *more, **keys):
        result = self.call(query, *more, **keys)
        assert result.ok, (query, result.error)
        return [tuple(row.values()) for row in result.data]


@pytest.fixture(scope="module", params=["sqlite", "postgresql"])
def gateway(request, tmp_path_factory):
    if request.param == "sqlite":
        path = tmp_path_factory.mktemp("gateway") / "shop.db"
        url = f"sqlite:///{path}"
        whole, permitted = (sqlite3.connect(one, isolation_level=None) for one in (path, ":memory:"))
    else:
        server = request.getfixturevalue("postgres_server")
        import psycopg

        url = server.new_database()
        whole, permitted = (psycopg.connect(one, autocommit=True) for one in (url, server.new_database()))
    with closing(whole), closing(permitted):
        made = Gateway(request.param, url, whole, permitted)
        with made.router:
            yield made

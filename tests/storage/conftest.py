import json
from concurrent.futures import ThreadPoolExecutor

import pytest

from reach_router import Router

FUNCTIONS = """
from pathlib import Path
from reach_router import CallFailed

HERE = Path(__file__).parent

def note(word):
    with (HERE / "sent").open("a") as sent:
        print(word, file=sent)

def pay(amount=0):
    note("pay")
    if (HERE / "on_pay.py").exists():
        exec((HERE / "on_pay.py").read_text())
    return {"paid": amount}

def rows(word=""):
    note("rows")
    return [{"n": n, "word": word} for n in range(5)]

def flaky(n=0):
    note("flaky")
    if (HERE / "down").exists():
        raise CallFailed("network", "down")
"""


def tool(name, effect, description, execution=None, **properties):
    return {
        "tool": name,
        "description": description,
        "effect": effect,
        "parameters": {
            "type": "object",
            "properties": {key: {"type": one} for key, one in properties.items()},
        },
        "execution": execution or {"type": "python", "function": f"work:{name}", "retry": 0},
        "result": {"maxItems": 2},
    }


NOTES = {"type": "file", "root": "notes", "path": "a.txt"}
TOOLS = [
    tool("pay", "write", "Pay an amount", amount="integer"),
    tool("rows", "read", "List the rows", word="string"),
    tool("flaky", "read", "Ping the flaky service", n="integer"),
    tool("note.read", "read", "Read the note", NOTES | {"cache": {"ttlMs": 600_000}}),
    tool("note.write", "write", "Write the note", NOTES | {"operation": "write"}, content="string"),
]
POLICY = [
    {"role": "limited", "tools": ["*"], "rate": "20/hour"},
    {"role": "junior", "tools": ["pay"], "approval": "senior"},
    {"role": "senior", "tools": ["pay"]},
]


class Copies:
    """Routers on one project. Like processes, they share only the database and Redis."""

    def __init__(self, folder, storage):
        self.folder, self.storage, self.routers = folder, storage, []
        for name in ("index", "rules", "notes"):
            (folder / name).mkdir()
        (folder / "index/tools.json").write_text(json.dumps(TOOLS))
        (folder / "rules/policy.json").write_text(json.dumps({"policy": POLICY}))
        (folder / "work.py").write_text(FUNCTIONS)
        (folder / "sent").touch()
        self.configure()

    def configure(self, **settings):
        (self.folder / "reach.yaml").write_text(json.dumps(settings | {"storage": self.storage}))

    def load(self):
        self.routers.append(Router.load(self.folder))
        return self.routers[-1]

    def sent(self, word):
        return (self.folder / "sent").read_text().split().count(word)

    def together(self, work, times):
        """`work` is given one of two routers, and a number."""
        routers = self.routers[:2] or [self.load(), self.load()]
        with ThreadPoolExecutor(16) as pool:
            return list(pool.map(lambda n: work(routers[n % 2], n), range(times)))

    def close(self):
        for router in self.routers:
            router.close()


@pytest.fixture
def local(tmp_path):
    copies = Copies(tmp_path, {})
    yield copies
    copies.close()


@pytest.fixture(scope="session")
def database_url(postgres_server):
    return postgres_server.new_database()


@pytest.fixture
def servers(tmp_path, postgres_server, database_url, redis_server, monkeypatch):
    import psycopg
    import redis

    monkeypatch.setattr("reach_router.storage.redis._TIMEOUT_SECONDS", 30)  # a stall is no outage
    with psycopg.connect(database_url) as connection:
        connection.execute("DROP SCHEMA IF EXISTS public, dbos CASCADE; CREATE SCHEMA public")
    with redis.Redis.from_url(redis_server.url) as client:
        client.flushdb()
    copies = Copies(tmp_path, {"database": database_url, "redis": redis_server.url})
    yield copies
    postgres_server.start()
    redis_server.start()
    copies.close()


@pytest.fixture(params=["local", "servers"])
def copies(request):
    """On SQLite and memory, and on PostgreSQL and Redis."""
    return request.getfixturevalue(request.param)

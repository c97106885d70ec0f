"""A project whose tools are functions that note what they were asked to do."""

import json
import shutil
import time
from pathlib import Path
from textwrap import dedent

import pytest

from reach_router import Router
from reach_router.plans.jobs.engines import open_engine

BACKEND = """
    import json, os, threading, time
    from pathlib import Path

    HERE = Path(__file__).parent
    MEETING = threading.Barrier(20, timeout=20)

    def _note(file, value):
        with (HERE / file).open("a") as log:
            log.write(json.dumps(value) + "\\n")

    def _act(name):
        _note("tried.log", name)
        while (HERE / f"hold-{name}").exists():
            time.sleep(0.005)
        broken = HERE / f"break-{name}"
        if broken.exists() and (left := int(broken.read_text())):
            broken.write_text(str(left - 1))
            raise RuntimeError(f"{name} is broken")

    def read(name="", value=None):
        _act(name)
        return name if value is None else value

    def write(name, value=None):
        _act(name)
        _note("written.log", name if value is None else [name, value])
        if (HERE / f"die-after-{name}").exists():
            (HERE / f"die-after-{name}").unlink()
            os._exit(9)
        return {"id": f"w-{name}", "phone": "555"}

    def rows(count):
        return [{"id": n, "phone": "555", "region": "north" if n % 2 else "south"} for n in range(count)]

    def meet(name):
        MEETING.wait()
        return name
"""
POLICY = [
    {"role": "clerk", "tools": ["rows"], "mask": ["phone"], "rows": "row.region == 'north'"},
    {"role": "clerk", "tools": ["write", "guarded"], "mask": ["phone"], "when": "args.name != 'secret'"},
    {"role": "clerk", "tools": ["read"]},
]


def tool(name, function, effect, timeout_ms=30_000, **keys):
    properties = (
        {"count": {"type": "integer"}} if name == "rows" else {"name": {"type": "string"}, "value": {}}
    )
    return {
        "tool": name,
        "description": f"The {name} tool",
        "effect": effect,
        "parameters": {"type": "object", "properties": properties, "required": ["name"] * (effect != "read")},
        "execution": {"type": "python", "function": f"plan_backend:{function}", "timeoutMs": timeout_ms},
    } | keys


TOOLS = [
    tool("read", "read", "read"),
    tool("meet", "meet", "read"),
    tool("rows", "rows", "read", result={"maxItems": 3}),
    tool("write", "write", "write"),
    tool("put", "write", "idempotent"),
    tool("hasty", "write", "write", timeout_ms=300),
    tool("guarded", "write", "write", approval="boss"),
]


class Works:
    def __init__(self, folder: Path):
        self.folder = folder
        self.routers = []
        for name in ("index", "rules"):
            (folder / name).mkdir()
        (folder / "index/tools.json").write_text(json.dumps(TOOLS))
        (folder / "plan_backend.py").write_text(dedent(BACKEND))
        self.set_policy(POLICY)

    def set_policy(self, policy):
        (self.folder / "rules/policy.json").write_text(json.dumps({"policy": policy}))

    def set_timeout(self, milliseconds):
        tools = [one | {"execution": one["execution"] | {"timeoutMs": milliseconds}} for one in TOOLS]
        (self.folder / "index/tools.json").write_text(json.dumps(tools))

    def load(self, **settings):
        if settings:
            (self.folder / "reach.yaml").write_text(json.dumps(settings))
        self.routers.append(Router.load(self.folder))
        return self.routers[-1]

    def set(self, flag, text=""):
        (self.folder / flag).write_text(str(text))

    def clear(self, flag):
        (self.folder / flag).unlink()

    def log(self, name):
        file = self.folder / f"{name}.log"
        return [json.loads(line) for line in file.read_text().splitlines()] if file.exists() else []

    @property
    def written(self):
        return self.log("written")

    @staticmethod
    def until(condition):
        deadline = time.monotonic() + 90
        while not condition():
            assert time.monotonic() < deadline, "the condition never held"
            time.sleep(0.01)

    @staticmethod
    def step(id, tool="write", name=None, value=None, **keys):
        arguments = {"name": name or id} | ({} if value is None else {"value": value})
        return {"id": id, "tool": tool, "arguments": arguments} | keys

    @staticmethod
    def states(result):
        return {name: step.state for name, step in result.steps.items()}


@pytest.fixture(scope="session")
def migrated(tmp_path_factory):
    """Empty databases, Reach's and DBOS's, since creating them takes longer than most tests."""
    folder = tmp_path_factory.mktemp("migrated")
    with Works(folder).load() as router:
        router.jobs.list()
        open_engine(router._live.database.url, 1, print).close()
    return folder / ".reach"


@pytest.fixture
def works(tmp_path, migrated):
    shutil.copytree(migrated, tmp_path / ".reach")
    works = Works(tmp_path)
    yield works
    for hold in tmp_path.glob("hold-*"):
        hold.unlink()
    for router in works.routers:
        router.close()


@pytest.fixture
def router(works):
    return works.load()


@pytest.fixture
def step():
    return Works.step


@pytest.fixture
def states():
    return Works.states

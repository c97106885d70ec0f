import os
import shutil
import time
from importlib.util import find_spec
from pathlib import Path
from runpy import run_path

import pytest
from hypothesis import settings

import reach_router

CHECKOUT = Path(__file__).parent.parent

settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
settings.load_profile("seeded")

# A developer's own overrides must not change what the tests see. The encoder's may name an offline copy.
for _name in [name for name in os.environ if name.startswith("REACH_") and name != "REACH_ENCODER__MODEL"]:
    del os.environ[_name]


def pytest_collection_modifyitems(items):
    """The longest files first, so that no worker ends alone."""
    items.sort(key=lambda item: item.path.name not in ("test_docs.py", "test_notebooks.py"))


def copy_shop(folder):
    for name in ("index", "rules"):
        shutil.copytree(CHECKOUT / name, folder / name)
    return folder


@pytest.fixture(scope="session")
def warm_shop(tmp_path_factory):
    """The shop's files with their caches, to be copied: most tests are not about the first load."""
    folder = copy_shop(tmp_path_factory.mktemp("warm"))
    reach_router.Router.load(folder).close()
    return folder


@pytest.fixture(scope="module")
def shop(warm_shop, tmp_path_factory):
    """Shared by a file's tests: one that runs a write or changes the catalogue takes `shop_folder`."""
    with reach_router.Router.load(
        shutil.copytree(warm_shop, tmp_path_factory.mktemp("shop") / "shop")
    ) as one:
        yield one


@pytest.fixture
def shop_folder(warm_shop, tmp_path):
    return shutil.copytree(warm_shop, tmp_path / "shop")


def wait_until(condition):
    deadline = time.monotonic() + 60
    while not condition():
        assert time.monotonic() < deadline, "the condition never held"
        time.sleep(0.005)


@pytest.fixture(scope="session")
def until():
    return wait_until


def needed(what, found):
    if not found and not os.environ.get("TEST_EVERYTHING"):
        pytest.skip(f"{what} is not installed")
    assert found, f"{what} is not installed"
    return found


@pytest.fixture(scope="session")
def need():
    return lambda module: needed(module, find_spec(module))


@pytest.fixture(scope="session")
def need_program():
    return lambda program: needed(program, shutil.which(program))


@pytest.fixture(scope="session")
def backends():
    return run_path(str(CHECKOUT / "eval/backends.py"))


@pytest.fixture(scope="session")
def postgres_server(need, backends):
    """Its user `reach` has the password `pg-s3cret`. A test that stops it starts it again."""
    need("psycopg")
    needed("PostgreSQL", backends["Postgres"].programs())
    with backends["Postgres"]() as server:
        yield server


@pytest.fixture(scope="session")
def redis_server(need, backends):
    """Its password is `redis-s3cret`."""
    need("redis")
    needed("redis-server", shutil.which("redis-server"))
    with backends["RedisServer"]() as server:
        yield server

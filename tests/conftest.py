import os
import shutil
from pathlib import Path

import pytest
from hypothesis import settings

import reach_router

CHECKOUT = Path(__file__).parent.parent

settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
settings.load_profile("seeded")

# A developer's own overrides must not change what the tests see. The encoder's may name an offline copy.
for _name in [name for name in os.environ if name.startswith("REACH_") and name != "REACH_ENCODER__MODEL"]:
    del os.environ[_name]


def copy_shop(folder):
    for name in ("index", "rules"):
        shutil.copytree(CHECKOUT / name, folder / name)
    return folder


@pytest.fixture(scope="session")
def shop(tmp_path_factory):
    """Shared by all tests: one that runs a write or changes the catalogue takes `shop_folder`."""
    return reach_router.Router.load(copy_shop(tmp_path_factory.mktemp("shop")))


@pytest.fixture
def shop_folder(tmp_path):
    return copy_shop(tmp_path / "shop")

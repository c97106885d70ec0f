import shutil
import threading
import time
from contextlib import ExitStack

import httpx
import pytest

from reach_router import Caller, Router
from reach_router.interfaces.server.app import create_app
from reach_router.interfaces.server.process import Listener, listen, url_of
from reach_router.storage import keys


def wait_until(condition, seconds=60):
    deadline = time.monotonic() + seconds
    while not (found := condition()):
        assert time.monotonic() < deadline, "the condition never came true"
        time.sleep(0.02)
    return found


class Served:
    """A real server on a free loopback port, in a thread of this process."""

    def __init__(self, router, stack):
        self.router = router
        self._stack = stack
        stack.callback(router.close)  # which ends its worker of jobs
        bound = stack.enter_context(listen("127.0.0.1", 0))
        self.url = url_of(bound)
        self._listener = Listener(create_app(router))
        self.server = self._listener.server
        self._thread = threading.Thread(target=self._listener.run, args=([bound],), daemon=True)
        self._thread.start()
        stack.callback(self.stop)
        wait_until(lambda: self._listener.started or not self._thread.is_alive())
        assert self._listener.started

    def key(self, *roles, agent=None, tenant="default", expires_at=None):
        caller = Caller(agent or "-".join(roles) or "nobody", tenant, roles)
        return keys.create(self.server.project.database, caller, expires_at)[0]

    def client(self, *roles, key=None, **holder):
        """With a new key of these roles. With neither roles nor `key`, it sends none."""
        key = key or (roles and self.key(*roles, **holder))
        headers = {"Authorization": f"Bearer {key}"} if key else {}
        client = httpx.Client(base_url=self.url, headers=headers, timeout=60, trust_env=False, verify=False)
        return self._stack.enter_context(client)

    def stop(self):
        self._listener.should_exit = True
        self._thread.join(60)
        assert not self._thread.is_alive()


@pytest.fixture
def until():
    return wait_until


@pytest.fixture
def serve():
    """Takes a `Router` or a project's folder."""
    with ExitStack() as stack:
        yield lambda project: Served(project if isinstance(project, Router) else Router.load(project), stack)


@pytest.fixture
def served(serve, shop_folder):
    """A shop of the test's own."""
    return serve(shop_folder)


@pytest.fixture(scope="module")
def served_shop(shop):
    """The shared shop, for tests that change nothing."""
    with ExitStack() as stack:
        yield Served(shop, stack)


@pytest.fixture(scope="module")
def office(warm_shop, tmp_path_factory):
    """A second shop, for tests that change it."""
    folder = shutil.copytree(warm_shop, tmp_path_factory.mktemp("office") / "shop")
    with ExitStack() as stack:
        yield Served(Router.load(folder), stack)


@pytest.fixture(scope="module")
def serve_for_all():
    """As `serve`, for a folder that a file's tests share."""
    with ExitStack() as stack:
        yield lambda folder: Served(Router.load(folder), stack)

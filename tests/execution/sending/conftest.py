"""A dispatcher, and the real things that it is tested against, all on loopback."""

import json
import os
import socket
import struct
import subprocess
import sys
from collections import namedtuple
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from threading import Event, Thread

import pytest

from reach_router import Caller
from reach_router.catalog.tool import Tool
from reach_router.core.settings import Settings
from reach_router.execution.dispatcher import AdmittedCall, Dispatcher
from reach_router.execution.failure import CallFailed


class Bench:
    def __init__(self, folder):
        self.dispatcher = Dispatcher(folder)
        self.configure()

    def configure(self, credentials=None, limits=None, **execution):
        self.settings = Settings(
            credentials=credentials or {}, limits=limits or {}, execution={"backoff_ms": 1} | execution
        )

    def tool(self, execution, *parameters, effect="read", **keys):
        schema = {"type": "object", "properties": {name: {} for name in parameters}}
        written = {"tool": "job", "description": "Job", "effect": effect, "parameters": schema}
        return Tool.model_validate(written | {"execution": execution} | keys)

    def send(self, tool, arguments=None, caller=None, **order):
        return self.dispatcher.send(
            AdmittedCall(tool, arguments or {}, caller or Caller(), **order), self.settings
        )

    def failure(self, tool, arguments=None, **order):
        with pytest.raises(CallFailed) as raised:
            self.send(tool, arguments, **order)
        return raised.value


@pytest.fixture
def bench(tmp_path):
    bench = Bench(tmp_path)
    yield bench
    bench.dispatcher.close()


@pytest.fixture
def let_pass(bench):
    """Moves a dispatcher's clock on, so that a timeout can be long, and end just when the test is ready."""

    def move(seconds, dispatcher=bench.dispatcher):
        loop = dispatcher._sender._loop
        clock = loop.time
        loop.call_soon_threadsafe(setattr, loop, "time", lambda: clock() + seconds)

    return move


@pytest.fixture
def pool():
    with ThreadPoolExecutor(64) as pool:
        yield pool


Seen = namedtuple("Seen", "method path headers body")


class Request(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def serve(self):
        self.body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        self.server.requests.append(Seen(self.command, self.path, self.headers, self.body))
        with suppress(ConnectionError):
            (self.server.script.pop(0) if self.server.script else self.server.usual)(self)

    do_GET = do_POST = do_PUT = do_PATCH = do_DELETE = serve

    def reply(self, body=None, status=200, headers=None):
        content = body if isinstance(body, bytes) else json.dumps(body).encode()
        self.send_response(status)
        for name, value in ({"Content-Type": "application/json"} | (headers or {})).items():
            self.send_header(name, value)
        self.send_header("Content-Length", str(len(content)))
        self.end_headers()
        self.wfile.write(content)

    def drop(self):
        self.close_connection = True

    def reset(self):
        self.connection.setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, struct.pack("ii", 1, 0))
        os.close(self.connection.detach())
        self.close_connection = True

    def hold(self):
        self.server.released.wait(60)
        self.reply({"path": self.path})

    def log_message(self, *_):
        pass


class Service(ThreadingHTTPServer):
    """Answers by `script`, a function for each request, and after that as `usual`."""

    request_queue_size = 128

    def __init__(self):
        super().__init__(("127.0.0.1", 0), Request, bind_and_activate=False)
        self.server_bind()  # until `start`, the port is this test's and refuses connections
        self.host = f"127.0.0.1:{self.server_port}"
        self.url = f"http://{self.host}"
        self.requests, self.script, self.released = [], [], Event()
        self.usual = lambda request: request.reply({"path": request.path})
        self.started = False

    def start(self):
        self.server_activate()
        Thread(target=self.serve_forever, args=(0.01,), daemon=True).start()
        self.started = True
        return self

    def handle_error(self, *_):
        pass


@pytest.fixture
def services():
    made = []

    def make():
        made.append(Service())
        return made[-1]

    yield make
    for service in made:
        service.released.set()
        if service.started:
            service.shutdown()
        service.server_close()


@pytest.fixture
def service(services):
    return services().start()


@pytest.fixture(scope="session")
def postgres(postgres_server):
    return postgres_server.address


@pytest.fixture(scope="session")
def mcp_host():
    command = [sys.executable, Path(__file__).with_name("mcp_peer.py"), "http"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as server:
        yield f"127.0.0.1:{int(server.stdout.readline())}"
        server.kill()

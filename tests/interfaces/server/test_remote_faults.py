"""`RemoteRouter` when the way to the server fails, or the server is newer."""

import json
import socket
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

from reach_router import Decision, RemoteRouter, ServerError


@pytest.fixture
def answered():
    """A client of a stand-in server that gives one reply, hangs up (None) or keeps silent ("never")."""
    replies, released = [], threading.Event()

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            self.rfile.read(int(self.headers.get("Content-Length", 0)))
            status, body = replies[-1]
            if status == "never":
                released.wait()
            elif status:
                self.send_response(status)
                self.end_headers()
                self.wfile.write((body if isinstance(body, str) else json.dumps(body)).encode())

        do_GET = do_POST

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,)).start()

        def client(status, body=""):
            replies.append((status, body))
            url = f"http://127.0.0.1:{server.server_port}"
            return RemoteRouter(url, "key", timeout=0.2 if status == "never" else 60)

        yield client
        released.set()
        server.shutdown()


def test_a_server_that_is_down_has_run_nothing():
    with socket.socket() as unheard:
        unheard.bind(("127.0.0.1", 0))
        remote = RemoteRouter(f"http://127.0.0.1:{unheard.getsockname()[1]}", "key")
        assert remote.call("order.cancel").error.code == "network"
        with pytest.raises(ServerError, match="no reply from"):
            remote.route("cancel the order")


@pytest.mark.parametrize(
    ("status", "of_a_call", "of_a_fetch"),
    [
        (None, "outcome_unknown", "network"),
        ("never", "outcome_unknown", "timeout"),
        (504, "outcome_unknown", "protocol"),
        (404, "protocol", "protocol"),
        (302, "protocol", "protocol"),
    ],
)
def test_a_lost_reply_is_not_taken_for_a_call_that_failed(answered, status, of_a_call, of_a_fetch):
    with answered(status, "<html>a proxy's page</html>") as remote:
        assert remote.call("order.cancel").error.code == of_a_call
        assert remote.fetch("0" * 32).error.code == of_a_fetch


def test_another_service_is_not_taken_for_reach(answered):
    with answered(200, {"hello": "world"}) as remote, pytest.raises(ServerError, match="not Reach's"):
        remote.route("cancel the order")


def test_words_of_a_newer_server_are_kept(answered):
    decision = {"status": "deferred", "stage": "oracle", "mood": "calm"}
    body = {"request_id": "1", "ok": False, "error": {"code": "later", "message": "no"}, "decision": decision}
    with answered(200, body) as remote:
        result = remote.ask("cancel the order")
    assert isinstance(result.decision, Decision)
    assert (result.error.code, result.decision.status, result.decision.stage) == (
        "later",
        "deferred",
        "oracle",
    )

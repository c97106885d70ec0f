"""A provider on loopback that speaks the OpenAI and Anthropic wire formats."""

import json
import socket
import threading
from contextlib import suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

from reach_router import Router

KEY = "sk-test-7f3a"
MODELS = {"openai": "openai/gpt-4o-mini", "anthropic": "anthropic/claude-haiku-4-5"}


class Provider(ThreadingHTTPServer):
    """Gives its `replies` in turn, and then the last one again.

    A reply has `calls`, `text`, `refuse`, `status`, `raw`, `cut`, or `hold` to be sent only on `release`.
    """

    def __init__(self):
        super().__init__(("127.0.0.1", 0), Handler)
        self.replies, self.requests, self.headers = [], [], []
        self.release = threading.Event()
        self.arrived = threading.Semaphore(0)

    def calls(self, *calls):
        self.replies = [{"calls": [call]} for call in calls]

    def settings(self, wire="openai", **more):
        base = f"http://127.0.0.1:{self.server_port}" + "/v1" * (wire == "openai")
        usual = {"model": MODELS[wire], "api_base": base, "api_key_env": "TEST_LLM_KEY", "timeout_ms": 60_000}
        return usual | more


class Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        server = self.server
        server.requests.append(json.loads(self.rfile.read(int(self.headers["Content-Length"]))))
        server.headers.append(dict(self.headers))
        reply = server.replies.pop(0) if len(server.replies) > 1 else server.replies[0]
        server.arrived.release()
        body = (anthropic if self.path.endswith("/messages") else openai)(reply)
        if "status" in reply:
            body = {"type": "error", "error": {"type": "api_error", "message": f"bad key {KEY}"}}
        with suppress(OSError):  # the client may have given up
            self.send_response(reply.get("status", 200))
            self.send_header("Content-Type", "application/json")
            self.end_headers()
            # White space keeps a socket's own timeout from firing, as some gateways' does.
            while reply.get("hold") and not server.release.wait(0.02):
                self.wfile.write(b" ")
            self.wfile.write(reply.get("raw", json.dumps(body)).encode())

    def log_message(self, *_):
        pass


def openai(reply):
    calls = [
        {
            "id": f"call_{index}",
            "type": "function",
            "function": {"name": name, "arguments": given if isinstance(given, str) else json.dumps(given)},
        }
        for index, (name, given) in enumerate(reply.get("calls", ()))
    ]
    message = {"role": "assistant", "content": reply.get("text"), "tool_calls": calls or None}
    if reply.get("refuse"):
        message["refusal"] = "I cannot help with that."
    ending = "length" if reply.get("cut") else "tool_calls" if calls else "stop"
    return {
        "id": "chatcmpl-1",
        "object": "chat.completion",
        "created": 1,
        "model": "gpt-4o-mini",
        "choices": [{"index": 0, "message": message, "finish_reason": ending}],
        "usage": {"prompt_tokens": 100, "completion_tokens": 10, "total_tokens": 110},
    }


def anthropic(reply):
    calls = [
        {"type": "tool_use", "id": f"toolu_{index}", "name": name, "input": given}
        for index, (name, given) in enumerate(reply.get("calls", ()))
    ]
    ending = "max_tokens" if reply.get("cut") else "tool_use" if calls else "end_turn"
    return {
        "id": "msg_1",
        "type": "message",
        "role": "assistant",
        "model": "claude-haiku-4-5",
        "content": calls or [{"type": "text", "text": reply.get("text", "")}],
        "stop_reason": "refusal" if reply.get("refuse") else ending,
        "usage": {"input_tokens": 100, "output_tokens": 10},
    }


@pytest.fixture(scope="session")
def listening():
    with Provider() as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield server
        server.shutdown()


@pytest.fixture
def provider(listening, shop, monkeypatch):
    """Once `shop` has the encoder, any other host is refused before a packet leaves, and fails the test."""
    strays, resolve = [], socket.getaddrinfo

    def only_ours(host, port, *rest, **options):
        if (host, port) != listening.server_address:
            strays.append((host, port))
            raise OSError("the tests reach only their own server")
        return resolve(host, port, *rest, **options)

    monkeypatch.setattr(socket, "getaddrinfo", only_ours)
    monkeypatch.setenv("TEST_LLM_KEY", KEY)
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    listening.replies, listening.requests, listening.headers = [{"text": "none"}], [], []
    listening.release, listening.arrived = threading.Event(), threading.Semaphore(0)
    yield listening
    listening.release.set()
    assert not strays


def tool(name, description, properties, required=(), effect="read", examples=(), **rest):
    return {
        "tool": name,
        "description": description,
        "effect": effect,
        "parameters": {"type": "object", "properties": properties, "required": list(required)},
        "examples": list(examples),
        "execution": {"type": "python", "function": "builtins:dict"},
        **rest,
    }


TEXT = {"type": "string"}
DATE = {"type": "string", "format": "date"}
TOOLS = [
    tool(
        "order.query",
        "List a user's orders. 查询用户的订单。",
        {
            "userId": TEXT,
            "status": {"enum": ["created", "paid", "shipped"]},
            "warehouse": {"enum": ["shanghai", "berlin"]},
            "startDate": DATE,
            "endDate": DATE,
            "limit": {"type": "integer", "default": 20},
        },
        ["userId"],
        examples=["show orders of user 1", "list orders for user 22", "查询用户 3 的订单"],
    ),
    tool(
        "refund.create",
        "Refund an order. 给订单退款。",
        {"orderId": TEXT | {"pattern": "^[0-9]{4,9}$"}, "amount": {"type": "number"}, "payee": TEXT},
        ["orderId", "amount"],
        "write",
        [
            {"text": "refund 20 on order 1234", "arguments": {"orderId": "1234", "amount": 20}},
            {"text": "给订单 4321 退款 30", "arguments": {"orderId": "4321", "amount": 30}},
        ],
    ),
    *(
        tool(f"report.{side}", "Show the sales report. 查看销售报表。", {"city": TEXT})
        for side in ("one", "two")
    ),
    tool("music.play", "Play a song", {}),
    tool("help.search", "Search the help pages", {}, pinned=True),
]


@pytest.fixture
def router_with(provider):
    def build(wire="openai", more_tools=(), policy=(), cut=None, **settings):
        """With a `cut` of 1, no retrieved call is ready without the LLM."""
        routing = {} if cut is None else {"min_read_chance": cut, "min_write_chance": cut}
        written = {"llm": provider.settings(wire, **settings), "routing": routing}
        return Router([*TOOLS, *more_tools], policy=policy, settings=written)

    return build

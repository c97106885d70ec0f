import os
import sys
from pathlib import Path
from urllib.request import urlopen

import pytest

from reach_router import Router

PEER = [sys.executable, str(Path(__file__).with_name("mcp_peer.py"))]
TRACE = "00-4bf92f3577b34da6a3ce929d0e0e4736-00f067aa0ba902b7-01"


@pytest.fixture
def remote(bench, mcp_host, monkeypatch):
    monkeypatch.setenv("PEER_TOKEN", "sesame-token")
    bench.configure({"peer": {"env": "PEER_TOKEN", "hosts": mcp_host}}, {"response_bytes": 100_000})

    def tool(name, path="/mcp", effect="write", **keys):
        execution = {"type": "mcp", "url": f"http://{mcp_host}{path}", "auth": "peer", "tool": name}
        return bench.tool(execution | keys, effect=effect)

    return tool


def test_a_stdio_session_is_kept_reopened_and_closed(bench, pool):
    def tool(name, effect="write", **keys):
        execution = {"type": "mcp", "command": PEER[0], "args": PEER[1:], "tool": name}
        return bench.tool(execution | keys, effect=effect)

    bench.configure(limits={"response_bytes": 100_000})
    replies = list(pool.map(lambda n: bench.send(tool("facts"), {"n": n}), range(4)))
    assert [reply["arguments"]["n"] for reply in replies] == [0, 1, 2, 3]
    assert str(bench.failure(tool("fail"))) == "job failed: out of stock"
    assert bench.failure(tool("hang", timeoutMs=100)).code == "outcome_unknown"
    assert {reply["pid"] for reply in replies} == {bench.send(tool("facts"))["pid"]}
    assert bench.failure(tool("die")).code == "outcome_unknown"
    fresh = bench.send(tool("facts"))
    assert fresh["calls"] == ["facts"]
    assert "response_bytes" in str(bench.failure(tool("big", "read")))
    bench.dispatcher.close()
    with pytest.raises(ProcessLookupError):
        os.kill(fresh["pid"], 0)


@pytest.mark.parametrize(
    ("words", "code", "cause"),
    [
        (["no-such-program"], "protocol", "cannot start"),
        ([sys.executable, "-Sc", "import sys; sys.exit('no licence')"], "network", "no licence"),
    ],
)
def test_a_server_that_does_not_start_leaves_no_doubt(bench, words, code, cause):
    failure = bench.failure(bench.tool({"type": "mcp", "command": words}, effect="write"))
    assert (failure.code, failure.refused) == (code, True)
    assert cause in str(failure)


@pytest.mark.parametrize("path", ["/mcp", "/old", "/old/bare", "/old/express"])
def test_streamable_http(bench, remote, mcp_host, path):
    first = bench.send(remote("facts", path), {"a": "中"}, traceparent=TRACE)
    assert (first["arguments"], TRACE in str(first["meta"])) == ({"a": "中"}, True)
    assert bench.failure(remote("fail", path)).code == "business"
    assert "response_bytes" in str(bench.failure(remote("big", path, "read")))
    urlopen(f"http://{mcp_host}/forget").close()
    assert bench.send(remote("facts", path))["calls"] == [*first["calls"], "fail", "big", "facts"]


def test_a_server_that_refuses_or_is_down(bench, remote, services, monkeypatch):
    monkeypatch.setenv("PEER_TOKEN", "wrong-token")
    assert "answered 401" in str(bench.failure(remote("facts")))
    failure = bench.failure(remote("facts", url=services().url, auth=None))
    assert (failure.code, failure.refused) == ("network", True)


@pytest.mark.parametrize("count", [0, 1, 2])
def test_a_list_is_a_list_of_any_length(bench, remote, mcp_host, count):
    rows = [{"id": n} for n in range(count)]
    assert bench.send(remote("rows", many=True), {"count": count}) == rows
    about = {"description": "Job", "parameters": {"properties": {"count": {}, "id": {}}}}
    tools = [
        about | {"tool": "rows", "execution": remote("rows").execution},
        about | {"tool": "echo", "execution": {"type": "python", "function": "builtins:dict"}},
    ]
    plan = [
        {"id": "rows", "tool": "rows", "arguments": {"count": count}},
        {"id": "each", "tool": "echo", "forEach": "rows", "arguments": {"id": "${item.id}"}},
    ]
    with Router(
        tools, settings={"credentials": {"peer": {"env": "PEER_TOKEN", "hosts": mcp_host}}}
    ) as router:
        assert router.run_plan(plan).data["each"] == rows

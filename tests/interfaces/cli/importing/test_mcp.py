import shlex
import subprocess
import sys
from pathlib import Path

import pytest

PEER = [sys.executable, str(Path(__file__).with_name("mcp_peer.py"))]
SAVED = [
    {"name": "get_time", "annotations": {"readOnlyHint": True, "title": "Tell the time"}, "icons": []},
    {
        "name": "set alarm",
        "description": "Set an alarm",
        "annotations": {"idempotentHint": True},
        "inputSchema": {"type": "object", "properties": {"hour": {"type": "int", "maximum": "23"}}},
    },
    {"description": "Has no name"},
]


@pytest.mark.parametrize("saved", [SAVED, {"tools": SAVED}, {"jsonrpc": "2.0", "result": {"tools": SAVED}}])
def test_a_saved_list(bench, saved):
    [skipped] = bench.report("mcp", bench.write("clock.json", saved))["skipped"]
    assert "clock.json:" in skipped and "no name" in skipped
    assert [(tool.id, tool.description, tool.effect, tool.execution) for tool in bench.tools] == [
        ("get_time", "Tell the time", "read", None),
        ("set_alarm", "Set an alarm", "idempotent", None),
    ]
    assert bench.tools["set_alarm"].leaves["hour"].schema == {"type": "integer", "maximum": 23}


def test_a_command_is_read_to_its_last_page(bench, monkeypatch):
    monkeypatch.chdir(bench.folder)
    monkeypatch.setenv("LAST_TOOL", "last")
    report = bench.report("mcp", shlex.join(PEER), "--env", "LAST_TOOL", "--prefix", "n.")
    assert (report["name"], report["added"]) == ("Counter", ["n.one", "n.two", "n.three", "n.four", "n.last"])
    execution = bench.tools["n.two"].execution
    assert execution.type == "mcp"
    assert execution.options == {
        "server": "Counter",
        "command": PEER[0],
        "args": PEER[1:],
        "env": ["LAST_TOOL"],
        "cwd": "..",
        "tool": "two",
    }


def test_a_url_is_read_with_a_token_that_is_not_written(bench, monkeypatch):
    monkeypatch.setenv("COUNTER_TOKEN", "sesame")
    with subprocess.Popen([*PEER, "http"], stdout=subprocess.PIPE, text=True) as server:
        try:
            url = f"http://127.0.0.1:{int(server.stdout.readline())}/mcp"
            assert "cannot list the server's tools" in bench.refusal("mcp", url)
            assert len(bench.report("mcp", url, "--auth", "COUNTER_TOKEN")["added"]) == 5
        finally:
            server.terminate()
    execution = bench.tools["five"].execution
    assert (execution.auth, execution.options) == (
        "COUNTER_TOKEN",
        {"server": "Counter", "url": url, "tool": "five"},
    )
    assert not any(b"sesame" in content for content in bench.files().values())


ODD_SERVER = """
import json, sys
tools = [
    {"name": "empty", "inputSchema": {}},
    {"name": "broken", "inputSchema": "soon"},
    {"name": "old", "inputSchema": {"properties": {"n": {"minimum": 0, "exclusiveMinimum": True}}}},
]
about = {"protocolVersion": "2025-06-18", "capabilities": {}, "serverInfo": {"name": "odd", "version": "1"}}
results = {"initialize": about, "tools/list": {"tools": tools}}
for message in map(json.loads, sys.stdin):
    result = results.get(message["method"])
    reply = {"result": result} if result else {"error": {"code": -32601, "message": "unknown"}}
    if "id" in message:
        print(json.dumps({"jsonrpc": "2.0", "id": message["id"]} | reply), flush=True)
"""


def test_one_odd_tool_of_a_live_server_is_named_and_the_others_are_read(bench):
    report = bench.report("mcp", "--", sys.executable, bench.write("odd.py", ODD_SERVER))
    assert (report["added"], len(report["skipped"]), "broken" in report["skipped"][0]) == (
        ["empty", "old"],
        1,
        True,
    )
    assert bench.tools["old"].leaves["n"].schema == {"exclusiveMinimum": 0}


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        (["--", *PEER, "circle"], "in a circle"),
        (["--", sys.executable, "-c", "exit('no ' + 'licence')"], "'no licence'"),
        (["--timeout", "0.2", "--", sys.executable, "-c", "import sys; sys.stdin.read()"], "--timeout"),
        (["--env", "UNSET_KEY", "--", *PEER], "UNSET_KEY is not set"),
        (["no-such-program --stdio"], "no command that can be found"),
        (["absent.json"], "cannot be read"),
    ],
)
def test_a_server_that_gives_no_list_is_one_line(bench, words, cause):
    [line] = bench.refusal("mcp", *words).splitlines()
    assert cause in line

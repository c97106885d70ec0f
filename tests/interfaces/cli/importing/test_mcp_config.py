import json
import os
import shlex
import shutil
import subprocess
import sys
from pathlib import Path
from threading import Thread

import pytest
import uvicorn
from mcp.server import MCPServer

from reach_router import Caller, Router
from reach_router.catalog.importers.server_entry import command_entry, url_entry
from reach_router.interfaces.server.process import listen, url_of

PEER = str(Path(__file__).with_name("echo_peer.py"))
CLIENT = Caller(roles=["mcp-client"])


def echo(*args, **more):
    return {"command": sys.executable, "args": ["-S", PEER, *args], **more}


def config(bench, **servers):
    return bench.write("config.json", {"mcpServers": servers})


def call(bench, tool):
    with Router.load(bench.project, prepare=False) as router:
        return router.call(tool)


def public(bench):
    """All that git would commit."""
    subprocess.run(["git", "init", "-q"], cwd=bench.project, check=True)
    names = subprocess.check_output(
        ["git", "ls-files", "-oz", "--exclude-standard"], cwd=bench.project, text=True
    )
    return "".join((bench.project / name).read_text() for name in names.split("\0") if name)


def test_each_server_is_imported_or_named(bench):
    pid = bench.folder / "pid"
    hang = f"import os, time; open({str(pid)!r}, 'w').write(str(os.getpid())); time.sleep(600)"
    file = config(
        bench,
        one=echo(),
        two=echo(disabledTools=["purge"], autoApprove=[]),
        off=echo(disabled=True),
        reach={"command": "/opt/bin/reach", "args": ["mcp", "--as", "x"]},
        absent={"command": "no-such-program"},
        dies={
            "command": sys.executable,
            "args": ["-Sc", "import os, sys; sys.exit('bad ' + os.environ['K'])"],
            "env": {"K": "k-s3cret"},
        },
        hangs={"command": sys.executable, "args": ["-Sc", hang]},
        odd={"args": "x"},
    )
    report = bench.report("mcp", file, "--timeout", 4)
    assert report["added"] == ["one.facts", "one.peek", "one.purge", "two.facts", "two.peek"]
    assert report["notes"] == ["off is left out: it is disabled", "reach is left out: it is Reach itself"]
    skipped = dict(line.split(": ", 1) for line in report["skipped"])
    causes = {
        "odd": "must be a list",
        "absent": "cannot be found",
        "dies": "bad [redacted]",
        "hangs": "--timeout",
    }
    assert {name: cause in skipped[name] for name, cause in causes.items()} == dict.fromkeys(skipped, True)
    with pytest.raises(ProcessLookupError):
        os.kill(int(pid.read_text()), 0)
    assert public(bench).count("echo_peer.py") == 2
    assert (report["unannotated"], report["granted"]) == (
        ["one.peek", "two.peek"],
        ["one.facts", "two.facts"],
    )


def test_secrets_reach_the_server_and_stay_out_of_git(bench):
    args = ["--token", "arg-s3cret", "postgresql://app:url-s3cret@db/app", "--port", "8080"]
    bench.write("project/.gitignore", "")
    file = config(bench, db=echo(*args, env={"API_KEY": "env-s3cret", "DEBUG": True, "LEVEL": "low"}))
    run = bench.run("mcp", file, "--env", "LEVEL=given-s3cret")
    file.unlink()
    assert call(bench, "db.facts").ok
    shutil.rmtree(bench.project / ".reach/cache")
    facts = call(bench, "db.facts").data
    assert facts["args"] == args
    assert [facts["env"][name] for name in ("API_KEY", "DEBUG", "LEVEL")] == [
        "env-s3cret",
        "true",
        "given-s3cret",
    ]
    assert "s3cret" not in public(bench) + run.out + run.err + call(bench, "db.purge").error.message
    assert (bench.project / ".reach/secrets/db.json").stat().st_mode & 0o077 == 0
    shutil.rmtree(bench.project / ".reach/secrets")
    assert "import the server again" in call(bench, "db.facts").error.message


@pytest.mark.parametrize(
    "args",
    [
        ["--api-key=s3cret"],
        ["-e", "GITHUB_PAT=s3cret"],
        ["--header", "X-Team: s3cret"],
        ["--config", '{"apiKey": "s3cret"}'],
        ["https://mcp.example/sse?k=s3cret"],
        ["https://mcp.example/s/0s3cret0123456789abcdef/mcp"],
        ["ghp_s3cret0123"],
        ["-c", "server --password s3cret"],
        ["Server=db;Pwd=s3cret"],
        ["the-s3cret-again"],
    ],
)
def test_a_secret_among_the_arguments_is_hidden(args):
    entry = command_entry(["npx", "-y", "@scope/server-1@2025.4.8", *args], {"A": "s3cret-again"}, ".", {})
    assert entry.server.args[:2] == ("-y", "@scope/server-1@2025.4.8")
    assert "s3cret" not in entry.source
    assert entry.secrets.launch(entry.server).words[3:] == args


@pytest.mark.parametrize(
    "url", ["https://a:s3cret@h.example/mcp", "https://h.example?k=s3cret", "https://h.example/key/s3cret"]
)
def test_a_secret_in_a_url_is_hidden(url):
    entry = url_entry(url, {}, {})
    assert ("s3cret" in entry.source, entry.secrets.launch(entry.server).url) == (False, url)


def test_a_file_as_vs_code_keeps_it(bench, monkeypatch):
    bench.write("app/.env", "\ufeff# ours\nexport FROM_FILE='a b'\n")
    bench.write("app/data/.keep", "")
    server = echo(
        "${workspaceFolder}/x",
        "${env:REGION}",
        "Key:${KEY}",
        type="stdio",
        envFile="${workspaceFolder}/.env",
        cwd="data",
    )
    server["env"] = {"KEY": "${input:key}", "MODE": "${input:mode}", "ZONE": "${ZONE:-west}"}
    inputs = [{"id": "key", "type": "promptString"}, {"id": "mode", "default": "fast"}]
    servers = f'"servers": {{"My Echo": {json.dumps(server)},}},'
    text = f'\ufeff{{\r\n// ours\r\n"inputs": {json.dumps(inputs)}, /* and */ {servers}}}'
    file = bench.write("app/.vscode/mcp.json", text)
    monkeypatch.setenv("REGION", "north-1")
    assert "--env key=VALUE" in bench.refusal("mcp", file)
    assert bench.report("mcp", file, "--env", "key=typed")["client"]["servers"]["reach"]["type"] == "stdio"
    monkeypatch.delenv("REGION")
    assert bench.report("mcp", file)["files"] == []
    facts = call(bench, "My_Echo.facts").data
    assert facts["args"] == [f"{bench.folder}/app/x", "north-1", "Key:${KEY}"]
    assert [facts["env"][name] for name in ("FROM_FILE", "KEY", "MODE", "ZONE")] == [
        "a b",
        "typed",
        "fast",
        "west",
    ]
    assert facts["cwd"] == str(bench.folder / "app/data")
    monkeypatch.setenv("REGION", "south-2")
    assert call(bench, "My_Echo.facts").data["args"][1] == "south-2"


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ('{"mcpServers": {\n"a": {"command" "x"}}}', "config.json:2: broken JSON"),
        ('{"mcpServers": []}', "must map each server's name"),
        ('{"mcpServers": {}}', "no server to import"),
        ('{"theme": "dark"}', "not a client's `mcpServers`"),
    ],
)
def test_a_file_with_no_server_is_refused(bench, text, cause):
    assert cause in bench.refusal("mcp", bench.write("config.json", text))


def test_writes_stay_behind_a_grant(bench, reach):
    report = bench.report("mcp", config(bench, q=echo()))
    with Router.load(bench.project) as router:

        def usable():
            router.reload()
            return sorted(one["name"] for one in router.search("queue", format="mcp", caller=CLIENT))

        assert (usable(), router.call("q.peek", caller=CLIENT).error.code) == (["q_facts"], "forbidden")
        assert reach(*shlex.split(report["mark_read"])[1:]).status == 0
        assert "stated to write" in reach("tools", "mark-read", "q.*", "--project", bench.project).err
        assert usable() == ["q_facts", "q_peek"]
        bench.report("mcp", config(bench, q=echo("writes")))
        assert usable() == ["q_peek"]
        assert reach("tools", "grant", "mcp-client", "q.purge", "--project", bench.project).status == 0
        assert usable() == ["q_peek", "q_purge"]
        (bench.project / "rules/q.yaml").unlink()
        bench.report("mcp", config(bench, q=echo()))
        assert usable() == ["q_purge"]


def test_importing_again_keeps_edits_and_restarts_the_server(bench, until):
    bench.report("mcp", config(bench, q=echo("a", env={"TOKEN": "old"})))
    bench.edit("index/q.yaml", "    command:", "    timeoutMs: 9000  # ours\n    command:")
    with Router.load(bench.project) as router:
        first = router.call("q.facts").data
        assert bench.report("mcp", config(bench, q=echo("a", env={"TOKEN": "new"})))["files"] == [
            ".reach/secrets/q.json"
        ]
        assert router.call("q.facts").data["env"]["TOKEN"] == "new"
        until(lambda: subprocess.run(["kill", "-0", str(first["pid"])], capture_output=True).returncode)
        bench.report("mcp", bench.write("moved.json", {"mcpServers": {"q": echo("b"), "r": echo("a")}}))
        router.reload()
        assert [router.call(tool).data["args"] for tool in ("q.facts", "r.facts")] == [["b"], ["a"]]
        assert router.tools["q.facts"].execution.timeout_ms == 9000


def test_a_project_of_the_release_runs_and_can_be_imported_again(bench, monkeypatch):
    monkeypatch.chdir(bench.write("project/.keep", "").parent)
    monkeypatch.setenv("TOKEN", "t")
    words = [sys.executable, "-S", PEER]
    execution = {"type": "mcp", "command": words[0], "args": words[1:], "env": ["TOKEN"], "tool": "peek"}
    tool = {"tool": "peek", "description": "Look at the queue", "execution": execution}
    record = {"kind": "mcp", "source": shlex.join(words), "title": "echo", "tools": {"peek": tool}}
    bench.write("project/index/.echo.imported", record)
    bench.write("project/index/echo.yaml", f"tools:\n  - {json.dumps(tool | {'effect': 'read'})}\n")
    assert call(bench, "peek").data["env"]["TOKEN"] == "t"
    assert bench.report("mcp", "--dry-run", "--env", "TOKEN", "--env", "A=b", "--", *words)["variables"] == [
        "TOKEN"
    ]
    report = bench.report("mcp", "--env", "TOKEN=kept", "--", *words)
    assert (report["added"], report["granted"]) == (["facts", "purge"], ["facts", "peek"])
    assert (call(bench, "peek").data["env"]["TOKEN"], public(bench).count("echo_peer.py")) == ("kept", 2)


@pytest.mark.parametrize("transport", ["http", "sse"])
def test_headers_reach_a_url(bench, transport):
    server = MCPServer("remote")
    server.tool(name="hello")(lambda: "hello, token-s3cret")
    app = server.sse_app() if transport == "sse" else server.streamable_http_app()

    async def guarded(scope, receive, send):
        if scope["type"] == "http" and (b"x-api-key", b"token-s3cret") not in scope["headers"]:
            await send({"type": "http.response.start", "status": 401, "headers": []})
            await send({"type": "http.response.body"})
        else:
            await app(scope, receive, send)

    listener = uvicorn.Server(uvicorn.Config(guarded, log_config=None, timeout_graceful_shutdown=1))
    with listen("127.0.0.1", 0) as bound:
        bound.listen()
        (thread := Thread(target=listener.run, args=([bound],), daemon=True)).start()
        try:
            entry = {
                "type": transport,
                "url": f"{url_of(bound)}/{'sse' if transport == 'sse' else 'mcp'}?k=url-s3cret",
            }
            assert "answered 401" in bench.refusal("mcp", config(bench, far=entry))
            bench.report("mcp", config(bench, far=entry | {"headers": {"X-API-Key": "token-s3cret"}}))
            assert call(bench, "far.hello").data == "hello, [redacted]"
        finally:
            listener.should_exit = True
            thread.join()
    assert "s3cret" not in public(bench) + call(bench, "far.hello").error.message

"""The `file` and `command` connectors."""

import os
import sys

import pytest
from filelock import FileLock

ECHO = "import json, sys; print(json.dumps({'words': sys.argv[1:], 'input': sys.stdin.read()}))"


@pytest.fixture
def files(bench, tmp_path):
    (tmp_path / "root").mkdir()
    (tmp_path / "outside.txt").write_text("private")

    def tool(operation="read", **keys):
        effect = "read" if operation in ("read", "list") else "write"
        execution = {"type": "file", "root": "root", "operation": operation} | keys
        return bench.tool(execution, "path", "content", effect=effect)

    return tool


def test_files(bench, files, tmp_path):
    name = {"path": "notes/备忘 {content}.txt"}
    assert bench.send(files("write"), name | {"content": "中"}) == name | {"bytes": 3}
    bench.send(files("append", content="{content}\n"), name | {"content": "!"})
    (tmp_path / "root/link").symlink_to("notes")
    assert bench.send(files(), {"path": name["path"].replace("notes", "link")}) == "中!\n"
    assert [entry["name"] for entry in bench.send(files("list"))] == ["link", "notes"]
    bench.send(files("delete"), name)
    assert bench.failure(files(), name).code == "business"
    (tmp_path / "root/a.json").write_bytes(b'\xef\xbb\xbf{"a": 1}')
    assert bench.send(files(path="{path}.json"), {"path": "a"}) == {"a": 1}


@pytest.mark.parametrize("operation", ["read", "write", "append", "delete", "list"])
@pytest.mark.parametrize(
    "path", ["../outside.txt", "ABSOLUTE", "file", "folder/outside.txt", "dangling", "a\0"]
)
def test_no_path_leaves_the_root(bench, files, tmp_path, operation, path):
    for link, target in {"file": "../outside.txt", "folder": "..", "dangling": "../new.txt"}.items():
        (tmp_path / "root" / link).symlink_to(target)
    arguments = {"path": path.replace("ABSOLUTE", str(tmp_path / "outside.txt")), "content": "x"}
    assert bench.failure(files(operation), arguments).code == "invalid_arguments"
    assert (tmp_path / "outside.txt").read_text() == "private"
    assert sorted(path.name for path in tmp_path.iterdir()) == ["outside.txt", "root"]


def test_what_a_file_tool_does_not_read_or_change(bench, files, tmp_path):
    bench.configure({"key": {"file": "root/key", "hosts": "a.example"}}, {"response_bytes": 100})
    (tmp_path / "root/.reach").mkdir()
    for name in ("key", ".reach/reach.db", "big"):
        (tmp_path / "root" / name).write_text("x" * 101)
    os.mkfifo(tmp_path / "root/pipe")
    codes = [
        bench.failure(files(), {"path": name}).code for name in ("key", ".reach/reach.db", "big", "pipe")
    ]
    assert codes == ["invalid_arguments", "invalid_arguments", "protocol", "business"]
    posing = bench.tool({"type": "file", "root": "root", "operation": "delete", "path": "big"})
    assert "a `read` tool cannot delete" in str(bench.failure(posing))


@pytest.fixture
def command(bench):
    def tool(code, *args, effect="read", **keys):
        execution = {"type": "command", "command": sys.executable, "args": ["-Sc", code, *args]} | keys
        return bench.tool(execution, "a", "b", effect=effect)

    return tool


def test_arguments_are_words_and_never_code(bench, command):
    text = "O'Brien; echo $(id) `id` | * {b}\n"
    tool = command(ECHO, "{a}", "--a={a}", ["--b", "{b}"], stdin="{a}")
    assert bench.send(tool, {"a": text}) == {"words": [text, f"--a={text}"], "input": text}
    assert bench.send(command(ECHO, "{a}", "--", "{b}"), {"a": [-1, "x"], "b": "-f"})["words"] == [
        "-1", "x", "--", "-f",
    ]  # fmt: skip


@pytest.mark.parametrize("value", ["--force", ["ok", "-f"], "a\0b"])
def test_a_value_cannot_pose_as_an_option(bench, command, value):
    assert bench.failure(command(ECHO, "{a}"), {"a": value}).code == "invalid_arguments"


def test_a_program_gets_only_the_variables_that_it_is_given(bench, command, monkeypatch):
    monkeypatch.setenv("GIVEN", "given-value")
    monkeypatch.setenv("WITHHELD", "withheld-value")
    failure = bench.failure(
        command("import os, sys; sys.exit(' '.join(os.environ.values())[-200:])", env=["GIVEN"])
    )
    assert (failure.code, "$GIVEN" in str(failure), "-value" in str(failure)) == ("business", True, False)
    assert bench.send(command("import os; print('WITHHELD' in os.environ)")).strip() == "False"


@pytest.mark.parametrize("program", ["no-such-program", "{a}"])
def test_a_program_that_does_not_start_leaves_no_doubt(bench, command, program):
    failure = bench.failure(command("", effect="write", command=program), {"a": sys.executable})
    assert (failure.code, failure.refused) == ("protocol", True)


def test_endless_output_is_cut_off(bench, command):
    bench.configure(limits={"response_bytes": 100_000})
    assert "response_bytes" in str(bench.failure(command("while True: print('x' * 1000)")))


def test_a_late_program_is_ended_with_its_children(bench, command, tmp_path, pool, until, let_pass):
    code = """
import fcntl, os, signal, time
signal.signal(signal.SIGTERM, signal.SIG_IGN)
held = open('held', 'w')
fcntl.flock(held, fcntl.LOCK_EX)
os.fork()
open('forked', 'w')
time.sleep(100)
"""
    late = pool.submit(bench.failure, command(code, effect="write", timeoutMs=20_000))
    until((tmp_path / "forked").exists)
    let_pass(20)
    assert late.result().code == "outcome_unknown"
    assert (tmp_path / "held").exists()
    with FileLock(tmp_path / "held", timeout=30):  # free only once both processes are gone
        pass

import pytest

from reach_router import ProjectError
from reach_router.catalog.project import read_project
from reach_router.catalog.tool import Tool
from reach_router.core.server_settings import RegistrationSettings
from reach_router.policy.registration import OutOfReach, check_reach

TOOL = "{tool: now, description: Tell the time, execution: {type: mcp, server: clock, timeoutMs: 5}}"


def tools(folder, servers):
    return read_project(folder, {"index/a.yaml": TOOL, "index/b.yaml": f"servers: {servers}"}).draft.finish()


def test_a_tool_takes_the_keys_of_a_server_in_any_file(tmp_path):
    execution = tools(tmp_path, "{clock: {command: tick, args: [1.10], timeoutMs: 9}}")["now"].execution
    assert (execution.options, execution.timeout_ms) == (
        {"server": "clock", "command": "tick", "args": ["1.10"]},
        5,
    )


@pytest.mark.parametrize(
    ("servers", "cause"),
    [
        ("{clocks: {command: tick}}", "a.yaml:1: .* did you mean 'clocks'"),
        ("{clock: {args: [x]}}", "either `url` or `command`"),
        ("{clock: {command: tick, env: {KEY: value}}}", "env must be a list"),
        ("[clock]", "a mapping of names to servers"),
    ],
)
def test_a_mistake_is_named(tmp_path, servers, cause):
    with pytest.raises(ProjectError, match=cause):
        tools(tmp_path, servers)


def test_a_registration_cannot_borrow_the_secrets_of_a_server(tmp_path):
    execution = {"type": "mcp", "url": "https://mcp.example/mcp", "server": "clock", "headers": ["X-Key"]}
    tool = Tool(tool="now", description="Tell the time", execution=execution)
    with pytest.raises(OutOfReach, match="`server`"):
        check_reach(tool, RegistrationSettings(hosts=["mcp.example"]), tmp_path)

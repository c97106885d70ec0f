"""The official client, `reach mcp` and two real servers. The agent only asks, answers, searches and calls."""

import asyncio
import os
import subprocess
import sys

from mcp import Client, StdioServerParameters, stdio_client
from typer.testing import CliRunner

from reach_router.interfaces.cli.main import app

PLACES = {"London": "Europe/London", "New York": "America/New_York", "Tokyo": "Asia/Tokyo"}


def git(folder, *words):
    command = ["git", "-C", folder, "-c", "user.name=Ann", "-c", "user.email=ann@example.com", *words]
    return subprocess.run(command, check=True, capture_output=True, text=True).stdout


def test_three_cases_make_a_wording_ready(tmp_path, need, need_program):
    need("mcp_server_time"), need("mcp_server_git"), need_program("git")
    project, repo = tmp_path / "project", tmp_path / "repo"
    for folder in (project, repo):
        folder.mkdir()
    git(repo, "init")
    git(repo, "commit", "--allow-empty", "-m", "first")
    for name in ("time", "git"):
        words = ["import", "mcp", "--project", str(project), "--name", name, "--prefix", ""]
        done = CliRunner().invoke(app, [*words, "--", sys.executable, "-m", f"mcp_server_{name}"])
        assert done.exit_code == 0, done.output
    words = ["-m", "reach_router", "mcp", "--as", "admin", "--project", str(project)]
    start = StdioServerParameters(command=sys.executable, args=words, env=dict(os.environ))

    async def converse(log):
        async with Client(stdio_client(start, log)) as client:

            async def use(name, **given):
                return (await client.call_tool(name, given)).structured_content

            for place, zone in PLACES.items():
                assert not (await use("ask", text=f"are the owls out in {place}"))["ok"]
                assert (await use("call", tool="get_current_time", arguments={"timezone": zone}))["ok"]
            assert "Australia/Sydney" in str((await use("ask", text="are the owls out in Sydney?"))["data"])

            assert not (await use("ask", text=f"sprout trial in {repo}"))["ok"]
            for branch in ("fix/12", "spike", "feat/login"):
                await use("search", text=f"sprout {branch} in {repo}")
                meant = {"repo_path": str(repo), "branch_name": branch}
                assert (await use("call", tool="git_create_branch", arguments=meant))["ok"]
            assert (await use("ask", text=f"sprout hotfix in {repo}"))["ok"]
            assert not (await use("ask", text=f"don't sprout never in {repo}"))["ok"]

            asked = await use("ask", text=f"anything brewing in {repo}")
            meant = {"tool": "git_status", "arguments": {"repo_path": str(repo)}}
            assert (await use("feedback", request_id=asked["request_id"], **meant))["activated"]
            assert "nothing to commit" in str((await use("ask", text=f"anything brewing in {repo}"))["data"])

    with (tmp_path / "log").open("w") as log:
        asyncio.run(asyncio.wait_for(converse(log), 120))
    assert {"hotfix", "never"} & set(git(repo, "branch").split()) == {"hotfix"}

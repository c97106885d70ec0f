"""Real MCP servers, from a client's configuration to the official client's requests, with no example."""

import asyncio
import json
import os
import subprocess
import sys

from mcp import Client, StdioServerParameters, stdio_client


def reach(folder, *words):
    command = [sys.executable, "-m", "reach_router", *words]
    return subprocess.run(command, cwd=folder, capture_output=True, text=True, check=True).stdout


def test_the_printed_block_works_as_pasted(tmp_path):
    repository = tmp_path / "repository"
    subprocess.run(["git", "init", "-q", repository], check=True)
    (repository / "notes.txt").write_text("hello")
    servers = {
        name: {"command": sys.executable, "args": ["-m", f"mcp_server_{name}"]} for name in ("time", "git")
    }
    (tmp_path / "client.json").write_text(json.dumps({"mcpServers": servers}))
    printed = reach(tmp_path, "import", "mcp", "client.json", "--project", "agent")
    block = json.loads(printed[printed.index("\n{") :])["mcpServers"]["reach"]
    add = {"tool": "git.git_add", "arguments": {"repo_path": str(repository), "files": ["notes.txt"]}}

    async def converse(log):
        async with Client(stdio_client(StdioServerParameters(**block, cwd=os.sep), log)) as client:

            async def use(name, **given):
                return (await client.call_tool(name, given)).structured_content

            found = await use("search", text="which files have changed in the working tree")
            assert "git_git_status" in [tool["name"] for tool in found["tools"]]
            assert all(tool["annotations"]["readOnlyHint"] for tool in found["tools"])
            for text, zone in {
                "what time is it in Sydney?": "Australia/Sydney",
                "东京现在几点": "Asia/Tokyo",
            }.items():
                assert (await use("ask", text=text))["data"]["timezone"] == zone
            assert "notes.txt" in (await use("ask", text=f"show the git status of {repository}"))["data"]

            assert (await use("call", **add))["error"]["code"] == "forbidden"
            reach(tmp_path, "tools", "grant", "mcp-client", "git.git_add", "--project", "agent")
            while "error" in await use("call", **add):  # until the running server has seen the grant
                await asyncio.sleep(0.2)

    with (tmp_path / "log").open("w") as log:
        asyncio.run(asyncio.wait_for(converse(log), 180))
    assert subprocess.check_output(["git", "ls-files"], cwd=repository, text=True) == "notes.txt\n"

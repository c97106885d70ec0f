"""A real MCP server that no model was fitted on: imported with one command, and asked with no example."""

import json
import subprocess
import sys


def reach(folder, *words):
    command = [sys.executable, "-m", "reach_router", *words]
    return subprocess.run(command, cwd=folder, capture_output=True, text=True, check=True).stdout


def test_the_time_server_answers_plain_requests_in_both_languages(tmp_path):
    reach(tmp_path, "import", "mcp", "--", sys.executable, "-m", "mcp_server_time")
    for text, zone in {
        "what time is it in Sydney?": "Australia/Sydney",
        "东京现在几点": "Asia/Tokyo",
    }.items():
        result = json.loads(reach(tmp_path, "ask", text, "--json"))
        assert result["ok"] and result["decision"]["arguments"] == {"timezone": zone}
        assert zone in json.dumps(result["data"])

import asyncio
import json
import os
import sys
from datetime import UTC, datetime, timedelta

import pytest
from mcp import Client, StdioServerParameters
from mcp.client.oauth import BearerAuth

from reach_router import RemoteRouter, Router
from reach_router.interfaces.agents import reminders
from reach_router.plans.jobs import held_references

ROWS = {
    "tool": "rows",
    "description": "List rows",
    "effect": "read",
    "execution": {"type": "python", "function": "sysconfig:get_path_names"},
    "result": {"maxItems": 1},
}
CALL = {"tool": "rows"}


class Later(datetime):
    """In the last third of a reference's time."""

    @classmethod
    def now(cls, zone):
        return datetime.now(UTC) + timedelta(seconds=700)


@pytest.fixture
def folder(tmp_path):
    (tmp_path / "index").mkdir()
    (tmp_path / "index/rows.json").write_text(json.dumps(ROWS))
    return tmp_path


def test_a_stream_that_stays_open_is_reminded_and_can_renew(serve, folder, monkeypatch):
    served = serve(folder)
    key = served.key("admin")
    client = served.client(key=key)
    job = client.post("/v1/jobs", json=CALL).json()
    with client.stream("GET", f"/v1/jobs/{job['id']}/events?reminders=true") as stream:
        sent = (json.loads(line[6:]) for line in stream.iter_lines() if line.startswith("data: "))
        next(event for event in sent if "steps" in event)  # the job, which has ended
        monkeypatch.setattr(held_references, "datetime", Later)
        warning = next(event for event in sent if event["state"] == "expiring")
        with RemoteRouter(served.url, key) as remote:
            renewed = remote.renew(warning["reference"], seconds=0.5)
        assert renewed.ok
        list(sent)  # it ends with the reference
    assert client.post(f"/v1/references/{warning['reference']}/renew").json()["error"]["code"] == "expired"


def test_the_next_mcp_reply_reminds_its_own_caller_once(serve, monkeypatch):
    served = serve(Router([ROWS]))

    async def use(key, name, arguments):
        async with Client(f"{served.url}/mcp", auth=BearerAuth(key)) as client:
            return (await client.call_tool(name, arguments)).structured_content

    mine, other = served.key("admin"), served.key("admin", agent="other")
    first = asyncio.run(use(mine, "call", CALL))
    monkeypatch.setattr(reminders, "datetime", Later)
    told = [asyncio.run(use(key, "search", {"text": "rows"})).get("expiring") for key in (other, mine, mine)]
    assert told == [None, [{name: first[name] for name in ("reference", "expires_at")}], None]


def test_a_stdio_client_is_reminded_between_its_requests(folder):
    # Due within a second, and then for minutes. A short life would leave only a moment to send it in.
    early = f"import {reminders.__name__} as r; r.REMINDER_SHARE = 0.999; import reach_router.__main__"
    words = ["-c", early, "mcp", "--as", "admin", "--project", str(folder)]
    start = StdioServerParameters(command=sys.executable, args=words, env=dict(os.environ))

    async def converse():
        heard = asyncio.Queue()
        async with Client(start, mode="legacy", logging_callback=heard.put) as client:
            first = (await client.call_tool("call", CALL)).structured_content
            assert (await heard.get()).data["expiring"][0]["reference"] == first["reference"]

    asyncio.run(asyncio.wait_for(converse(), 120))

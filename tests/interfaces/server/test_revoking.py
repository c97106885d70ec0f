"""Revoking a key stops what it has set going."""

import json
from concurrent.futures import ThreadPoolExecutor

import pytest

from reach_router.storage import keys

BACKEND = """
import time
from pathlib import Path

def pay(n):
    with Path(__file__).with_name("sent").open("a") as sent:
        print(n, file=sent)
    while Path(__file__).with_name("hold").exists():
        time.sleep(0.005)
"""
TOOL = {
    "tool": "pay",
    "description": "Pay",
    "parameters": {"type": "object", "properties": {"n": {"type": "integer"}}},
    "execution": {"type": "python", "function": "paying:pay"},
}
POLICY = [{"role": "clerk", "tools": ["pay"], "approval": {"role": "boss", "when": "args.n > 99"}}]


@pytest.fixture
def bank(serve, tmp_path):
    files = {
        "index/pay.json": json.dumps(TOOL),
        "rules/policy.json": json.dumps({"policy": POLICY}),
        "reach.yaml": "execution: {max_concurrent: 1}",
        "paying.py": BACKEND,
        "sent": "",
        "hold": "",
    }
    for name, text in files.items():
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).write_text(text)
    yield serve(tmp_path)
    (tmp_path / "hold").unlink(missing_ok=True)


def call(n):
    return {"tool": "pay", "arguments": {"n": n}}


def test_queued_writes_stop_with_their_key(bank, tmp_path, until):
    old, new = bank.key("clerk"), bank.key("clerk")
    clerk, sent = bank.client(key=old), lambda: (tmp_path / "sent").read_text().split()
    loop = [{"id": "each", "tool": "pay", "forEach": list(range(12)), "arguments": {"n": "${item}"}}]
    jobs = [clerk.post("/v1/jobs", json=body).json()["id"] for body in ({"plan": loop}, call(20), call(21))]
    with ThreadPoolExecutor(1) as pool:
        until(sent)
        direct = pool.submit(clerk.post, "/v1/tools/execute", json=call(30))
        until(lambda: bank.server.load.total == 1)
        keys.revoke(bank.server.project.database, old)
        (tmp_path / "hold").unlink()
    assert direct.result().status_code == 403
    ended = [bank.router.jobs.wait(job, timeout=90) for job in jobs]
    assert len(sent()) == 1
    assert (ended[0].state, ended[0].error.code) == ("failed", "forbidden")

    assert bank.client(key=new).post(f"/v1/jobs/{jobs[0]}/resume").is_success
    assert bank.router.jobs.wait(jobs[0], timeout=90).state == "done"
    assert sorted(n for n in map(int, sent()) if n < 12) == list(range(12))


def test_a_waiting_call_cannot_be_approved_once_its_key_is_revoked(bank, tmp_path):
    (tmp_path / "hold").unlink()
    key, boss = bank.key("clerk"), bank.client("boss")
    clerk = bank.client(key=key)
    reference = clerk.post("/v1/tools/execute", json=call(100)).json()["reference"]
    job = clerk.post("/v1/jobs", json=call(101)).json()["id"]
    assert bank.router.jobs.wait(job, timeout=90).state == "waiting"
    kept = bank.client("clerk").post("/v1/tools/execute", json=call(102)).json()["reference"]
    keys.revoke(bank.server.project.database, key)
    assert [one["reference"] for one in boss.get("/v1/approvals").json()["approvals"]] == [kept]
    assert [boss.post(f"/v1/approvals/{one}/approve").status_code for one in (reference, kept)] == [403, 200]
    assert bank.router.jobs.wait(job, timeout=90).error.code == "forbidden"
    assert (tmp_path / "sent").read_text().split() == ["102"]

import json
import re
import subprocess
from pathlib import Path

import jsonschema_rs
import pytest

from reach_router.catalog.files import Document

DOCS = Path(__file__).parents[3] / "docs"
EXAMPLE = re.search(r"```yaml\n(.*?)```", (DOCS / "plans.md").read_text(encoding="utf-8"), re.S)[1]
USER = '{"user": "12345"}'


@pytest.fixture
def plan(shop_folder):
    (shop_folder / "chase.yaml").write_text(EXAMPLE)
    return shop_folder / "chase.yaml"


@pytest.fixture
def run(reach, shop_folder):
    return lambda *words: reach(*words, "--project", shop_folder)


def test_the_published_schema_is_the_format(run):
    published = json.loads((DOCS / "plan.schema.json").read_text())
    assert json.loads(run("plan", "schema").out) == published
    validator, example = jsonschema_rs.validator_for(published), Document("a.yaml", EXAMPLE).parse()
    assert validator.is_valid(example) and not validator.is_valid(example | {"stps": []})


def test_check_draws_the_graph_and_marks_the_writes(run, plan):
    checked = run("plan", "check", plan)
    assert checked.status == 0
    assert checked.out in (DOCS / "plans.md").read_text(encoding="utf-8")
    steps = json.loads(run("plan", "check", "chase.yaml", "--json").out)["steps"]
    assert [(step["needs"], step["writes"]) for step in steps] == [
        ([], False),
        (["orders"], True),
        ([], False),
    ]


def test_check_lists_all_faults(run, plan):
    plan.write_text(EXAMPLE.replace("stock.check", "stock.chek").replace("item.id", "itm.id"))
    checked = run("plan", "check", plan, "--as", "viewer")
    assert checked.status == 1
    assert re.findall(r"^(\w+): \w+: ", checked.out, re.M) == [
        "unknown_reference",
        "forbidden",
        "unknown_tool",
    ]


def test_the_example_runs(run, plan):
    ran = run("plan", "run", plan, USER, "--json")
    data = json.loads(ran.out)["data"]
    assert ran.status == 0 and len(data["tickets"]) == sum(row["amount"] > 50 for row in data["orders"]) > 0
    assert "missing_input" in run("plan", "run", plan).out


@pytest.mark.parametrize(
    ("content", "words"),
    [
        (None, "cannot be read"),
        (b"", "holds no plan"),
        (b"steps: [", "broken YAML"),
        (b"\xff\xfe", "--encoding"),
        (b"#" * 2_000_000, "limits.body_bytes"),
    ],
    ids=range(5),
)
def test_a_file_that_holds_no_plan(run, shop_folder, content, words):
    if content is not None:
        (shop_folder / "bad.yaml").write_bytes(content)
    refused = run("plan", "run", shop_folder / "bad.yaml")
    assert refused.status == 2 and words in refused.err


def test_a_job_parks_for_approval(run):
    refund = '{"orderId": "731906", "amount": 600, "reason": "damaged"}'
    parked = run("jobs", "submit", "refund.create", refund, "--as", "support", "--wait", "--json")
    job = json.loads(parked.out)
    assert (parked.status, job["state"]) == (1, "waiting") and "call  waiting" in parked.err
    assert job["waits"][0]["request_id"] in run("jobs", "show", job["id"]).out
    assert run("jobs", "resume", job["id"]).status == run("jobs", "show", "nothing").status == 2
    assert "cancelled" in run("jobs", "cancel", job["id"]).out
    assert json.loads(run("approvals", "list", "--json").out) == []
    assert json.loads(run("jobs", "events", job["id"], "--json").out)[0]["state"] == "queued"


def test_a_submitted_job_runs_with_no_server(run, plan, monkeypatch):
    started, start = [], subprocess.Popen
    monkeypatch.setattr(subprocess, "Popen", lambda *a, **k: started.append(start(*a, **k)))
    assert run("jobs", "submit", plan, USER).status == 0
    [worker] = started
    try:
        assert worker.wait(120) == 0
    finally:
        worker.kill()
    assert [job["state"] for job in json.loads(run("jobs", "list", "--json").out)] == ["done"]

import json

import pytest

from reach_router.storage import keys

PLAN = {
    "inputs": {"user": None},
    "steps": [
        {"id": "orders", "tool": "order.query", "arguments": {"userId": "${inputs.user}"}},
        {"id": "first", "tool": "order.get", "arguments": {"orderId": "${orders[0].id}"}},
    ],
}
BODY = {"plan": PLAN, "inputs": {"user": "7"}}
FAULTY = {"plan": [{"id": "a", "tool": "order.gte"}]}


def events(response):
    assert response.headers["content-type"].startswith("text/event-stream")
    fields = {}
    for line in response.iter_lines():
        if line:
            name, _, value = line.partition(": ")
            fields[name] = value
        elif "event" in fields:
            yield fields | {"data": json.loads(fields["data"])}
            fields = {}


def settled(client, job):
    return list(events(client.get(f"/v1/jobs/{job['id']}/events")))[-1]["data"]


def test_a_plan_is_checked_and_run_under_the_keys_policy(office):
    viewer = office.client("viewer")
    assert viewer.post("/v1/plans/check", json=BODY).json() == {"ok": True, "faults": []}
    assert viewer.post("/v1/plans/check", json=FAULTY).json()["faults"][0]["code"] == "unknown_tool"
    ran = viewer.post("/v1/plans/run", json=BODY)
    assert [step["state"] for step in ran.json()["steps"].values()] == ["done", "done"]
    assert "***" in ran.text
    assert office.client("guest").post("/v1/plans/run", json=BODY).status_code == 403


def test_a_stream_ends_when_jobs_cannot_be_run(served, monkeypatch):
    def no_engine(*_):
        raise OSError("the disk is full")

    monkeypatch.setattr("reach_router.plans.jobs.worker.open_engine", no_engine)
    monkeypatch.setattr("reach_router.plans.jobs.worker._PATIENCE_SECONDS", 0)
    support = served.client("support")
    job = support.post("/v1/jobs", json=BODY).json()
    *_, last = events(support.get(f"/v1/jobs/{job['id']}/events"))
    assert last["event"] == "error"


def test_a_job_streams_its_events_and_a_stream_can_be_taken_up_again(office):
    support, key = office.client("support"), {"Idempotency-Key": "job-1"}
    submitted = support.post("/v1/jobs", json=BODY, headers=key)
    path, job_id = submitted.headers["location"], submitted.json()["id"]
    assert submitted.status_code == 202
    *changes, last = events(support.get(f"{path}/events"))
    assert (last["event"], last["data"]["state"], changes[-1]["data"]["state"]) == ("job", "done", "done")
    assert {change["data"]["step"] for change in changes} == {None, "orders", "first"}
    again = support.get(f"{path}/events", headers={"Last-Event-ID": changes[1]["id"]})
    assert list(events(again)) == [*changes[2:], last]

    assert support.post("/v1/jobs", json=BODY, headers=key).json()["id"] == job_id
    assert job_id in [job["id"] for job in support.get("/v1/jobs?state=done").json()["jobs"]]
    assert support.post(f"{path}/cancel").status_code == 409
    for hidden in (path, f"{path}/events"):
        assert office.client("viewer").get(hidden).json()["error"]["code"] == "unknown_job"


def test_a_job_that_cannot_run_is_refused_with_its_faults(office):
    refused = office.client("admin").post("/v1/jobs", json=FAULTY)
    assert (refused.status_code, refused.json()["faults"][0]["code"]) == (422, "unknown_tool")
    assert office.client("admin").post("/v1/jobs", json=BODY | {"tool": "order.get"}).status_code == 422


def test_a_parked_job_is_cancelled_resumed_and_approved(office, until):
    support, finance = office.client("support"), office.client("finance")
    call = {"tool": "refund.create", "arguments": {"orderId": "880123", "amount": 600}}
    job = settled(support, support.post("/v1/jobs", json=call).json())
    path = f"/v1/jobs/{job['id']}"
    assert job["state"] == "waiting"
    assert support.post(f"{path}/cancel").json()["state"] == "cancelled"
    [wait] = settled(support, support.post(f"{path}/resume").json())["waits"]
    assert finance.post(f"/v1/approvals/{wait['request_id']}/approve").json()["ok"]
    until(lambda: support.get(path).json()["state"] == "done")


@pytest.fixture
def workshop(serve, tmp_path):
    (tmp_path / "index").mkdir()
    text = {"type": "object", "properties": {"content": {"type": "string"}}}
    note = {"type": "file", "root": "notes", "operation": "write", "path": "url.txt"}
    (tmp_path / "notes").mkdir()
    tools = [
        {"tool": "note", "description": "Leave a note", "parameters": text, "execution": note},
    ]
    (tmp_path / "index/tools.json").write_text(json.dumps(tools))
    return serve(tmp_path)


def test_a_callback_needs_its_token_and_no_key(workshop, tmp_path):
    admin, stranger = workshop.client("admin"), workshop.client()
    plan = [{"id": "a", "tool": "note", "arguments": {"content": "${callback.url}"}, "callback": True}]
    job = settled(admin, admin.post("/v1/jobs", json={"plan": plan}).json())
    url = (tmp_path / "notes/url.txt").read_text()
    assert url.startswith(workshop.url)
    assert stranger.post(url + "0", json={"data": 1}).status_code == 401
    assert stranger.post(url, json={"data": {"pages": 3}}).json()["ok"]
    assert settled(admin, job)["data"] == {"a": {"pages": 3}}

    job = settled(admin, admin.post("/v1/jobs", json={"plan": plan}).json())
    admin.post(f"/v1/jobs/{job['id']}/resolve", json={"step": "a", "applied": True, "data": 4})
    assert settled(admin, job)["data"] == {"a": 4}


def test_a_stream_ends_with_its_key_and_with_the_server(serve, tmp_path):
    (tmp_path / "index").mkdir()
    (tmp_path / "patience.py").write_text(
        "import pathlib, time\n"
        "def wait():\n"
        "    while not pathlib.Path(__file__).with_name('go').exists():\n"
        "        time.sleep(0.02)\n"
    )
    tool = {
        "tool": "wait",
        "description": "Wait",
        "execution": {"type": "python", "function": "patience:wait"},
    }
    (tmp_path / "index/tools.json").write_text(json.dumps(tool))
    served = serve(tmp_path)
    admin, key = served.client("admin"), served.key("admin")
    path = admin.post("/v1/jobs", json={"tool": "wait"}).headers["location"] + "/events"
    try:
        with served.client(key=key).stream("GET", path) as stream:
            assert served.server.streams.total == 1
            keys.revoke(served.server.project.database, key)
            assert list(events(stream))[-1]["data"]["code"] == "unauthorized"
        with admin.stream("GET", path) as stream:
            served.stop()
            assert {event["event"] for event in events(stream)} == {"change"}
    finally:
        (tmp_path / "go").touch()

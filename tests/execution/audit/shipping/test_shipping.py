"""Against a local mock of `_bulk`, which can be made to fail in ways that a real cluster cannot."""

import json
from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, datetime, timedelta
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from threading import Event, Thread

import pytest
from fastapi.testclient import TestClient
from sqlalchemy import update

from reach_router import Caller, Router, StorageError
from reach_router.execution.audit.shipping import cursor
from reach_router.execution.audit.trail import Trail
from reach_router.interfaces.server.app import create_app
from reach_router.storage import keys
from reach_router.storage.tables import audit

SECRET = "failed to parse field [reach.text] of type [long]. Preview of field's value: 'my s3cret'"
UNPARSED = {"status": 400, "error": {"type": "mapper_parsing_exception", "reason": SECRET}}
BUSY = {"status": 429, "error": {"type": "es_rejected_execution_exception"}}


class Bulk(BaseHTTPRequestHandler):
    def do_PUT(self):
        self.server.templates.append(json.loads(self.body()))
        self.answer(self.server.template_status, {})

    def do_POST(self):
        mock, body = self.server, self.body()
        mock.authorization = self.headers["Authorization"]
        mock.reached.set()
        mock.open.wait()
        if mock.status != 200 or len(body) > mock.most_bytes:
            return self.answer(413 if mock.status == 200 else mock.status, {"error": {"type": "down"}})
        lines = [json.loads(line) for line in body.splitlines()]
        items = [
            {"index": mock.store(action["index"], source)}
            for action, source in zip(lines[::2], lines[1::2], strict=True)
        ]
        return None if mock.loses_answers else self.answer(200, {"items": items})

    def body(self):
        return self.rfile.read(int(self.headers["Content-Length"]))

    def answer(self, status, body):
        self.send_response(status)
        self.end_headers()
        self.wfile.write(json.dumps(body).encode())

    def log_message(self, *_):
        pass


class Cluster(ThreadingHTTPServer):
    status, template_status, most_bytes, loses_answers = 200, 200, 10**9, False

    def __init__(self):
        super().__init__(("127.0.0.1", 0), Bulk)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.documents, self.templates, self.rejects, self.received = {}, [], {}, []
        self.open, self.reached = Event(), Event()
        self.open.set()

    def store(self, action, source):
        self.received.append(source["event"]["id"])
        if rejection := self.rejects.get(source["event"]["id"]):
            return rejection
        key = action["_index"], action["_id"]
        if self.documents.get(key, (0,))[0] > action["version"]:
            return {"status": 409, "error": {"type": "version_conflict_engine_exception"}}
        self.documents[key] = action["version"], source
        return {"status": 201}

    def events(self, field="id"):
        return sorted(source["event"][field] for _, source in list(self.documents.values()))


@pytest.fixture
def cluster():
    with Cluster() as mock:
        Thread(target=mock.serve_forever, args=(0.01,), daemon=True).start()
        yield mock
        mock.open.set()
        mock.shutdown()


@pytest.fixture
def site(site_of, cluster):
    return site_of(cluster.url)


@pytest.fixture
def on_postgres(site, postgres_server):
    site.configure(storage={"database": postgres_server.new_database()})
    return site


def test_a_server_ships_by_itself_and_no_call_waits_for_it(site, cluster, until, monkeypatch):
    login = {"tool": "login", "description": "Log in", "sensitive": ["password"]}
    login["parameters"] = {"type": "object", "properties": {"password": {"type": "string"}}}
    (site.folder / "index/login.json").write_text(json.dumps(login))
    monkeypatch.setenv("SEARCH_KEY", "ApiKey abc")
    credential = {"type": "header", "name": "Authorization", "env": "SEARCH_KEY", "hosts": ["127.0.0.1"]}
    site.configure(
        audit={"shipping": {"url": cluster.url, "auth": "search"}}, credentials={"search": credential}
    )
    cluster.open.clear()
    cluster.status = 503
    with Router.load(site.folder, prepare=False) as router, TestClient(create_app(router)) as client:
        client.headers["Authorization"] = f"Bearer {keys.create(site.database, Caller(roles=['admin']))[0]}"
        made = [router.call("login", {"password": "hunter2"}).request_id]
        assert cluster.reached.wait(60)
        masked = router.call(
            "order.get", {"orderId": 880123}, caller=Caller(roles=["viewer"])
        )  # while it hangs
        phone = router.call("order.get", {"orderId": 880123})
        made += [masked.request_id, phone.request_id]
        assert "reach_audit_unshipped 3.0" in client.get("/metrics").text
        cluster.open.set()
        until(lambda: "answered 503" in str(client.get("/v1/status").json()["problems"]))
        cluster.status = 200
        until(lambda: cluster.events() == sorted(made) and not client.get("/v1/status").json()["problems"])
        made.append(router.call("absent").request_id)
    assert (cluster.events(), cluster.authorization) == (sorted(made), "ApiKey abc")
    shipped = str(cluster.documents)
    assert "[redacted]" in shipped
    assert not any(secret in shipped for secret in ("hunter2", "phone"))


def test_an_outage_and_a_lost_answer_lose_and_double_nothing(site, cluster):
    made = (
        site.add(250)
        + site.add(2, request_id="handed back twice", created_at=datetime(2025, 1, 1, tzinfo=UTC))[:1]
    )
    made += site.add(request_id="handed back twice")
    cluster.status = 503
    assert site.ship() == (1, 0, 253, 0)
    cluster.status, cluster.loses_answers = 200, True
    assert site.ship() == (1, 0, 253, 0)
    assert len(cluster.documents) == 200
    cluster.loses_answers = False
    assert (site.ship(), cluster.events()) == ((0, 253, 0, 0), sorted(made))
    assert ("reach-audit-2025.01", "handed back twice-20250101000000000000") in cluster.documents
    assert site.ship() == (0, 0, 0, 0)
    cluster.documents.clear()
    assert (site.ship("--again"), cluster.events()) == ((0, 253, 0, 0), sorted(made))


def test_a_partly_refused_batch_holds_back_no_other_record(site, cluster, caplog):
    good, busy, bad, later = site.add(4)
    cluster.rejects = {busy: BUSY, bad: UNPARSED}
    assert site.ship() == (1, 2, 1, 1)
    assert (cluster.events(), cluster.received.count(good), cluster.received.count(bad)) == (
        sorted([good, later]),
        1,
        1,
    )
    assert "mapper_parsing_exception in the field reach.text" in caplog.text
    assert "s3cret" not in caplog.text
    assert json.loads(site.reach("prune", "--before", "1s")[1]) == {"deleted": 2}
    cluster.rejects = {}
    assert (site.ship(), cluster.events()) == ((0, 2, 0, 0), sorted([good, busy, bad, later]))


def test_more_than_a_batch_of_blocked_records_holds_back_none(site, cluster):
    blocked = {"status": 403, "error": {"type": "cluster_block_exception"}}
    cluster.rejects = dict.fromkeys(site.add(cursor.ROWS_AT_A_TIME + 1), blocked)
    later, shipper = site.add(), site.shipper()
    for _ in range(3):
        shipper.ship()
    assert cluster.events() == later


def test_a_batch_that_is_too_large_is_split(site, cluster):
    made, cluster.most_bytes = site.add(9), 2_000
    site.add(text="long " * 1_000)
    assert (site.ship(), cluster.events()) == ((1, 9, 0, 1), sorted(made))


def test_a_record_that_changes_replaces_its_document(site, cluster):
    (running,) = site.add(outcome="started", created_at=datetime.now(UTC) + timedelta(minutes=5))
    (slow,), (lost,) = site.add(outcome="started"), site.add(outcome="started")
    assert (site.ship(), cluster.events("outcome")) == ((0, 2, 1, 0), ["unknown", "unknown"])
    Trail(site.database).resolve(lost, applied=False)
    with site.database.transaction() as connection:
        connection.execute(update(audit).where(audit.c.request_id.in_([slow, running])).values(outcome="ok"))
    site.ship()
    assert cluster.events("outcome") == [
        "failure",
        "success",
        "success",
        "success",
    ]  # the last is the resolution


def test_a_process_that_died_or_stalled_with_a_batch_does_no_harm(site, cluster, monkeypatch):
    (write,) = site.add(outcome="started")
    stalled, other = site.shipper(), site.shipper()
    rows = stalled.cursor.take()
    assert other.ship() is None
    stalled.cursor.settle([])
    monkeypatch.setattr(cursor, "HELD", timedelta(0))
    rows = stalled.cursor.take()
    Trail(site.database).resolve(write, applied=True)
    assert other.ship().stored == 2
    assert stalled._connected().send(rows, {}) == {}
    stalled.cursor.settle(rows)
    assert (cluster.events("outcome"), other.cursor.waiting()) == (["success", "success"], 0)


def test_pruning_waits_for_shipping(site, cluster):
    site.add(2)
    _, out, err = site.reach("prune", "--before", "1s")
    assert (json.loads(out), "2 older records stay" in err) == ({"deleted": 0}, True)
    site.ship()
    assert Trail(site.database).prune(datetime.now(UTC)) == 2
    new = site.add()  # SQLite gives it the first id again
    assert (site.ship(), new[0] in cluster.events()) == ((0, 1, 0, 0), True)
    site.add()
    assert json.loads(site.reach("prune", "--before", "1s", "--unshipped")[1]) == {"deleted": 2}


def test_pruning_from_python_waits_too(site):
    site.add()
    with Router.load(site.folder, prepare=False) as router:
        now = datetime.now(UTC)
        assert (router.audit.prune(now), router.audit.prune(now, unshipped=True)) == (0, 1)


def test_the_template_comes_first_or_is_left_to_the_operator(site, cluster):
    site.add()
    cluster.template_status = 500
    with pytest.raises(StorageError, match="index template"):
        site.shipper().ship()
    assert cluster.documents == {}
    cluster.template_status = 403
    assert site.ship() == (0, 1, 0, 0)
    assert cluster.templates[0] == json.loads(site.reach("template")[1])


def test_on_postgresql_a_late_commit_is_not_passed_and_a_call_is_not_waited_for(on_postgres, cluster):
    site = on_postgres
    locked = site.add()
    with site.database.transaction() as connection:
        late = site.add(connection=connection)
        connection.execute(update(audit).where(audit.c.request_id == locked[0]).values(outcome="failed"))
        early = site.add()
        assert (site.ship()[1], cluster.events()) == (1, early)
    assert (site.ship(), cluster.events()) == ((0, 2, 0, 0), sorted(locked + late + early))


def test_on_postgresql_several_processes_share_the_work(on_postgres, cluster, monkeypatch):
    monkeypatch.setattr(cursor, "ROWS_AT_A_TIME", 7)
    site = on_postgres

    def work(shipper):
        made = []
        for _ in range(10):
            made += site.add(5)
            shipper.ship()
        return made

    with ThreadPoolExecutor(3) as pool:
        made = [one for part in pool.map(work, [site.shipper() for _ in range(3)]) for one in part]
    site.ship()
    assert sorted(cluster.received) == sorted(made)


def test_the_dashboard_uses_the_fields_of_the_template(site):
    site.configure(audit={"shipping": {"index": "trail"}})
    saved = {one["id"]: one for one in map(json.loads, site.reach("dashboard")[1].splitlines())}
    assert [saved["trail"]["attributes"]["title"]] == json.loads(site.reach("template")[1])["index_patterns"]
    assert all(saved[to["id"]]["type"] == to["type"] for one in saved.values() for to in one["references"])
    fields = {
        one["name"] for one in json.loads(saved["trail"]["attributes"]["fields"]) if one["aggregatable"]
    }
    charts = [
        json.loads(saved[to["id"]]["attributes"]["visState"]) for to in saved["trail-dashboard"]["references"]
    ]
    used = {agg["params"].get("field") for chart in charts for agg in chart["aggs"]} - {None}
    assert (len(charts), used <= fields) == (4, True)
    assert "audit.shipping.url" in site.reach("ship")[2]


def test_a_request_that_waited_counts_once_as_in_the_stats(site, cluster):
    def counted():
        documents = [source for _, source in cluster.documents.values()]
        last = [
            one
            for one in documents
            if one["event"]["action"] != "approve" and "continued" not in one["reach"]
        ]
        return sorted((one["reach"]["tool"]["id"], one["event"]["outcome"]) for one in last)

    with Router.load(site.folder, prepare=False) as router:
        asked = router.ask("show the details of an order")
        held = router.call(
            "refund.create", {"orderId": 880123, "amount": 600}, caller=Caller("bo", roles=["support"])
        )
        site.ship()
        assert counted() == [("order.get", "failure"), ("refund.create", "failure")]
        assert router.ask("880123", after=asked.decision).ok
        ran = router.approve(held.reference)
        assert [one.calls for one in router.audit.stats()] == [1, 1]
    for options in ((), ("--again",)):
        site.ship(*options)
        assert counted() == [("order.get", "success"), ("refund.create", "success" if ran.ok else "failure")]

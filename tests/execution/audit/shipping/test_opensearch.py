"""Against a real OpenSearch, where one is on the path. It is too heavy for CI."""

import json
import shutil
from datetime import UTC, datetime

import httpx
import pytest

from reach_router import Caller, Router
from reach_router.execution.audit.shipping import dashboard
from reach_router.execution.audit.trail import Trail

pytestmark = pytest.mark.skipif(not shutil.which("opensearch"), reason="opensearch is not on the path")


@pytest.fixture(scope="module")
def opensearch(backends):
    with backends["OpenSearch"]() as server:
        yield server


@pytest.fixture
def site(site_of, opensearch, request):
    site = site_of(opensearch.url)
    site.index = request.node.name[:40].replace("_", "-")
    site.configure(audit={"shipping": {"url": opensearch.url, "index": site.index}})
    return site


@pytest.fixture
def send(opensearch):
    def request(method, path, body=None):
        reply = httpx.request(method, f"{opensearch.url}/{path}", json=body, timeout=60, trust_env=False)
        assert reply.is_success, reply.text
        return reply.json()

    return request


@pytest.fixture
def search(site, send):
    def found(query="*", **body):
        send("POST", "_refresh")
        body |= {"query": {"query_string": {"query": query}}, "size": 1_000}
        return send("POST", f"{site.index}-2*/_search", body)

    return found


def events(found, field="id"):
    return sorted(hit["_source"]["event"][field] for hit in found["hits"]["hits"])


def as_query(aggs):
    """The request that a visualization makes: buckets within buckets, and the metrics in the last."""
    inner = {one["id"]: {one["type"]: one["params"]} for one in aggs if one["type"] == "percentiles"}
    for one in reversed([one for one in aggs if one["schema"] != "metric"]):
        params = {"field": one["params"]["field"]}
        params |= (
            {"fixed_interval": "3650d"}
            if one["type"] == "date_histogram"
            else {"size": one["params"]["size"]}
        )
        inner = {"by": {one["type"]: params, "aggs": inner}}
    return inner


def test_the_panels_count_what_the_trail_does(site, search, send):
    with Router.load(site.folder, prepare=False) as router:
        for text in (
            "show order 880123",
            "where is the parcel of order 880123",
            "sing me a song",
            "查一下订单 880123",
        ):
            router.ask(text)
        router.call("refund.create", {"orderId": 880123, "amount": 9000}, caller=Caller(roles=["support"]))
        router.call("absent", {"odd \ud800": "\0"})
        site.add(20, tool="steady", duration_ms=40.0, version="2026-01-01", conversation="long " * 10_000)
        site.add(tool="steady", duration_ms=0.1, outcome="failed", error_code="rate_limited")
        records, stats = router.audit.list(), {one.tool: one for one in router.audit.stats()}
        exported = list(router.audit.export())
    assert site.ship() == (0, 27, 0, 0)
    assert sorted((hit["_source"] for hit in search()["hits"]["hits"]), key=str) == sorted(exported, key=str)
    assert events(search("reach.text:show AND reach.timings_ms.run:>0")) == [records[-1].request_id]

    panels = {}
    for saved in map(json.loads, site.reach("dashboard")[1].splitlines()):
        if saved["type"] == "visualization":
            query = json.loads(saved["attributes"]["kibanaSavedObjectMeta"]["searchSourceJSON"])["query"][
                "query"
            ]
            aggs = as_query(json.loads(saved["attributes"]["visState"])["aggs"])
            panels[saved["id"].rpartition("-")[2]] = search(query, aggs=aggs)["aggregations"]["by"]["buckets"]

    def counts(buckets):
        return {one["key"]: one["doc_count"] for one in buckets}

    assert sum(counts(panels["calls"]).values()) == sum(one.calls for one in stats.values())
    codes = [one.error_code for one in records if one.error_code]
    assert counts(panels["errors"][0]["by"]["buckets"]) == {code: codes.count(code) for code in codes}
    assert counts(panels["p95"]) == {
        tool: one.ok + one.failed for tool, one in stats.items() if one.ok + one.failed
    }
    assert panels["p95"][0]["2"]["values"] == {"95.0": stats["steady"].p95_ms * 1e6}
    stages = [one.decision["stage"] for one in records if one.decision]
    assert counts(panels["stages"]) == {stage: stages.count(stage) for stage in stages}


def test_an_answered_question_is_one_call(site, search):
    with Router.load(site.folder, prepare=False) as router:
        asked = router.ask("show the details of an order")
        site.ship()
        answered = router.ask("880123", after=asked.decision)
    site.ship()
    assert events(search("reach.continued:true")) == [asked.request_id]
    assert events(search(dashboard._CALLS)) == events(search(dashboard._ROUTED)) == [answered.request_id]


def test_refusals_changes_and_a_crash(site, search, send, opensearch):
    month = f"{site.index}-2025.01"
    old = {"created_at": datetime(2025, 1, 1, tzinfo=UTC)}
    send("PUT", month, {"mappings": {"properties": {"reach": {"properties": {"text": {"type": "long"}}}}}})
    made = site.add(text="words", **old) + site.add(outcome="started", **old) + site.add(300)
    stalled = site.shipper()
    stale = stalled.cursor.take()
    stalled.cursor.settle([])
    assert site.ship() == (1, 301, 0, 1)

    Trail(site.database).resolve(made[1], applied=True)
    send("PUT", f"{month}/_settings", {"index.blocks.write": True})
    assert site.ship() == (1, 1, 2, 0)
    send("PUT", f"{month}/_settings", {"index.blocks.write": False})
    send("POST", f"{month}/_close")
    assert site.ship() == (1, 0, 2, 0)
    send("POST", f"{month}/_open")
    assert site.ship() == (1, 1, 0, 1)
    assert stalled._connected().send(stale[1:], {}) == {}
    assert set(events(search(), "outcome")) == {"success"}

    opensearch.stop()
    made += site.add(5)
    assert site.ship() == (1, 0, 6, 0)
    opensearch.start()
    send("GET", "_cluster/health?wait_for_status=yellow")
    send("DELETE", month)
    assert site.ship() == (0, 6, 0, 0)
    assert site.ship("--again") == (0, 308, 0, 0)
    assert events(search("event.action:call")) == sorted(made)

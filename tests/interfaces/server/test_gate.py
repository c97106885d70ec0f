import json
import socket
import time
from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, datetime, timedelta
from threading import Event

import pytest

from reach_router import Router, StorageError
from reach_router.routing import cascade, intake
from reach_router.storage import keys

REQUEST = {"text": "show order 880123"}


def refusal(response):
    body = response.json()
    assert (body["ok"], body["data"], body["request_id"]) == (False, None, response.headers["x-request-id"])
    return response.status_code, body["error"]["code"]


@pytest.mark.parametrize("header", [None, "Bearer", "Basic YTpi", f"Bearer reach_{'0' * 12}_{'0' * 48}"])
@pytest.mark.parametrize("path", ["/v1/tools", "/metrics", "/openapi.json", "/nowhere"])
def test_nobody_is_answered_without_a_key(served_shop, path, header):
    response = served_shop.client().get(path, headers={"Authorization": header} if header else {})
    assert refusal(response) == (401, "unauthorized")
    assert response.headers["www-authenticate"] == "Bearer"


def test_a_key_ends_when_it_is_revoked_or_expires(served_shop, until):
    key = served_shop.key("viewer")
    client = served_shop.client(key=key)
    assert client.get("/v1/whoami").json()["roles"] == ["viewer"]
    keys.revoke(served_shop.server.project.database, key)
    until(lambda: client.get("/v1/whoami").status_code == 401)
    late = served_shop.client("viewer", expires_at=datetime.now(UTC) - timedelta(seconds=1))
    assert late.get("/v1/whoami").json()["error"]["message"] == "the key is expired"


def test_known_keys_outlast_the_database(served_shop, monkeypatch, until):
    known, unseen, failures = served_shop.client("viewer"), served_shop.client("viewer"), []
    assert known.get("/v1/whoami").is_success

    def down(*_):
        failures.append(1)
        raise StorageError("db.internal is down")

    monkeypatch.setattr(keys, "find", down)
    until(lambda: known.get("/v1/whoami").raise_for_status() and failures)
    response = unseen.get("/v1/whoami")
    assert refusal(response) == (503, "unavailable")
    assert "db.internal" not in response.text


@pytest.mark.parametrize(
    ("body", "status", "words"),
    [
        (b"", 422, "required"),
        (b"{", 422, "not JSON"),
        (b"[]", 422, "body"),
        (b'{"text": 7}', 422, "text"),
        (b'{"text": " "}', 422, "empty"),
        (b'{"text": "\\ud800"}', 422, "not JSON"),
        (b'{"text": "\xff"}', 422, "not JSON"),
        (b'{"text": "a", "top_n": NaN}', 422, "not JSON"),
        (b'{"text": "a", "top_n": 0}', 422, "top_n"),
        (b'{"text": "a", "now": "noon"}', 422, "now"),
        (b'{"text": "a", "tool": "order.gte"}', 422, "order.get"),
        (b'{"text": "%s"}' % (b"a" * 8_001), 413, "limits.request_chars"),
        (b'{"text": "%s"}' % (b"a" * 2_000_000), 413, "limits.body_bytes"),
        (b"[" * 100_000, 413, "nested"),
    ],
    ids=lambda value: str(value)[:30],
)
def test_a_bad_body_is_refused_with_its_cause(served_shop, body, status, words):
    response = served_shop.client("admin").post("/v1/route", content=body)
    assert refusal(response) == (status, "too_large" if status == 413 else "invalid_request")
    assert words in response.json()["error"]["message"]


def test_the_limit_holds_to_the_byte_and_for_a_body_of_no_declared_length(served_shop):
    client, body = served_shop.client("admin"), json.dumps(REQUEST).encode().ljust(1_048_576)
    assert client.post("/v1/route", content=iter([body])).json()["tool"] == "order.get"
    assert refusal(client.post("/v1/route", content=iter([body, b" "]))) == (413, "too_large")


def test_a_body_saved_with_a_byte_order_mark_and_sent_as_a_form(served_shop):
    body, headers = (
        json.dumps(REQUEST).encode("utf-8-sig"),
        {"Content-Type": "application/x-www-form-urlencoded"},
    )
    assert (
        served_shop.client("admin").post("/v1/route", content=body, headers=headers).json()["tool"]
        == "order.get"
    )


def test_other_mistakes_have_the_same_shape(served_shop, monkeypatch):
    client = served_shop.client("admin")
    assert refusal(client.get("/v1/nowhere")) == (404, "not_found")
    assert refusal(client.get("/v1/route")) == (405, "invalid_request")
    assert refusal(client.get("/v1/tools", params={"limit": "many"})) == (422, "invalid_request")
    assert refusal(client.get("/v1/tools", headers={"Reach-Hops": "-1"})) == (422, "invalid_request")
    monkeypatch.setattr(served_shop.router, "route", lambda *_, **__: {}["a private word"])
    response = client.post("/v1/route", json=REQUEST)
    assert refusal(response) == (500, "internal")
    assert "private" not in response.text


@pytest.mark.parametrize(
    ("sent", "status"),
    [(b"hello\r\n\r\n", 400), (b"GET /healthz HTTP/1.1\r\nCookie: " + b"a" * 600_000, 431)],
    ids=[400, 431],
)
def test_what_is_not_usable_http(served_shop, sent, status):
    with socket.create_connection(("127.0.0.1", int(served_shop.url.rsplit(":")[-1])), 60) as connection:
        try:
            connection.sendall(sent)
        except ConnectionError:
            assert status == 431  # refused before all of it was sent
        head, body = connection.recv(4_096).split(b"\r\n\r\n")
    assert head.startswith(b"HTTP/1.1 %d" % status)
    assert json.loads(body)["ok"] is False


def test_headers_are_limited_even_when_they_arrive_at_once(served_shop):
    client = served_shop.client()
    assert client.get("/healthz", headers={"Cookie": "a" * 60_000}).is_success
    for headers in ({"Cookie": "a" * 66_000}, {f"X-{n}": "a" * 1_000 for n in range(66)}):
        assert client.get("/healthz", headers=headers).status_code == 431


def test_a_full_server_sheds_load_and_stays_responsive(serve, monkeypatch, until):
    router = Router([{"tool": "ping", "description": "Ping"}], settings={"server": {"max_requests": 2}})
    served, release, route = serve(router), Event(), router.route
    client = served.client("admin")
    monkeypatch.setattr(router, "route", lambda *args, **kwargs: release.wait(60) and route(*args, **kwargs))
    with ThreadPoolExecutor(2) as pool:
        held = [pool.submit(client.post, "/v1/route", json=REQUEST) for _ in range(2)]
        until(lambda: served.server.load.total == 2)
        shed = client.post("/v1/route", json=REQUEST)
        assert served.client().get("/healthz").is_success
        release.set()
    assert (*refusal(shed), shed.headers["retry-after"]) == (503, "overloaded", "1")
    assert [one.result().status_code for one in held] == [200, 200]
    until(lambda: served.server.load.total == 0)
    assert client.post("/v1/route", json=REQUEST).is_success


def test_every_route_counts_against_an_agents_rate(serve):
    served = serve(
        Router([{"tool": "ping", "description": "Ping"}], settings={"server": {"requests_per_minute": 3}})
    )
    ann, bob, nobody = (
        served.client("admin", agent="ann"),
        served.client("admin", agent="bob"),
        served.client(),
    )
    assert [
        ann.post(path, json=REQUEST).status_code for path in ("/v1/route", "/v1/tools/search", "/v1/x")
    ] == [200, 200, 404]
    for path in ("/v1/route", "/v1/plans/check", "/mcp"):
        limited = ann.post(path, json=REQUEST)
        assert (*refusal(limited), "retry-after" in limited.headers) == (429, "rate_limited", True)
    assert bob.post("/v1/route", json=REQUEST).is_success and ann.get("/healthz").is_success
    assert [nobody.post("/v1/callbacks/none").status_code for _ in range(4)] == [401, 401, 401, 429]


def test_long_requests_leave_room_for_short_ones(served_shop, monkeypatch, until):
    route, release, inside = intake.route, Event(), []

    def held(snapshot, text, *rest):
        if len(text) > 1_000:
            inside.append(text)
            release.wait(60)
        return route(snapshot, REQUEST["text"], *rest)

    monkeypatch.setattr(intake, "route", held)
    client = served_shop.client("admin")
    with ThreadPoolExecutor(8) as pool:
        long = [
            pool.submit(client.post, path, json={"text": "a " * 4_000})
            for path in ["/v1/route", "/v1/ask"] * 4
        ]
        until(lambda: inside and served_shop.server.load.total == 8)
        short = client.post("/v1/route", json=REQUEST)
        running, waiting = len(inside), sum(not one.done() for one in long)
        release.set()
    assert (short.status_code, running, waiting) == (200, 1, 8)


def test_many_asks_take_turns_at_routing(served_shop, monkeypatch):
    decide, inside, crowds = cascade.decide_locally, [], []

    def counted(*args):
        inside.append(1)
        crowds.append(len(inside))
        time.sleep(0.05)
        inside.pop()
        return decide(*args)

    monkeypatch.setattr(cascade, "decide_locally", counted)
    client = served_shop.client("admin")
    with ThreadPoolExecutor(12) as pool:
        assert all(pool.map(lambda _: client.post("/v1/ask", json=REQUEST).json()["ok"], range(12)))
    assert max(crowds) <= 4

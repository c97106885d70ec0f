import gzip
import json
from email import message_from_bytes
from urllib.parse import parse_qsl, unquote, urlsplit

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

TRACE = "00-4bf92f3577b34da6a3ce929d0e0e4736-00f067aa0ba902b7-01"
COLORS = ["blue", "black"]
RGB = {"R": 100, "G": 200}


@pytest.fixture
def http(bench, service):
    def tool(path="/", *parameters, effect="read", **keys):
        return bench.tool({"type": "http", "url": service.url + path} | keys, *parameters, effect=effect)

    return tool


def test_by_default_the_rest_is_a_gets_query_and_a_posts_body(bench, service, http):
    arguments = {"id": "a/b 中", "open": True, "n": 2, "none": None}
    bench.send(http("/订单/{id}?v=1", *arguments), arguments)
    bench.send(http("/o/{id}", *arguments, method="post"), arguments)
    got, posted = service.requests
    assert (got.path, got.body) == ("/%E8%AE%A2%E5%8D%95/a%2Fb%20%E4%B8%AD?v=1&open=true&n=2", b"")
    assert (posted.method, posted.headers["Content-Type"]) == ("POST", "application/json")
    assert json.loads(posted.body) == {"open": True, "n": 2, "none": None}


@settings(max_examples=60, suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(text=st.text(st.sampled_from("/?#&=%+ ;.'\"\\{}@:\r\na中"), min_size=1).filter(lambda t: t.strip(".")))
def test_any_text_arrives_as_the_value_it_was(bench, service, http, text):
    bench.send(http("/a/{x}/b?k={y}", "x", "y", "z"), dict.fromkeys("xyz", text))
    parts = urlsplit(service.requests[-1].path)
    assert [unquote(segment) for segment in parts.path.split("/")] == ["", "a", text, "b"]
    assert parse_qsl(parts.query) == [("k", text), ("z", text)]


@pytest.mark.parametrize(
    ("how", "value", "path"),
    [
        ({"in": "query"}, COLORS, "/?c=blue&c=black"),
        ({"in": "query", "explode": False}, COLORS, "/?c=blue,black"),
        ({"in": "query", "explode": False}, ["a,b", "c"], "/?c=a%2Cb,c"),
        ({"in": "query"}, RGB, "/?R=100&G=200"),
        ({"in": "query", "style": "pipeDelimited", "name": "k"}, COLORS, "/?k=blue%7Cblack"),
        ({"in": "query", "style": "spaceDelimited"}, COLORS, "/?c=blue%20black"),
        ({"in": "query", "style": "deepObject", "explode": True}, RGB, "/?c%5BR%5D=100&c%5BG%5D=200"),
        ({"in": "query", "style": "json"}, [1], "/?c=%5B1%5D"),
        ({"in": "path"}, RGB, "/R,100,G,200"),
        ({"in": "path", "explode": True}, RGB, "/R=100,G=200"),
        ({"in": "path", "style": "label", "explode": True}, COLORS, "/.blue.black"),
        ({"in": "path", "style": "matrix"}, COLORS, "/;c=blue,black"),
        ({"in": "path", "style": "matrix", "explode": True}, COLORS, "/;c=blue;c=black"),
    ],
)
def test_openapi_styles(bench, http, how, value, path):
    tool = http("/{c}" if how["in"] == "path" else "/", "c", send={"c": how})
    assert bench.send(tool, {"c": value}) == {"path": path}


def test_headers_cookies_and_the_trace(bench, service, http):
    send = {"a": {"in": "header", "name": "X-A"}, "c": {"in": "cookie"}}
    tool = http("/", "a", "b", "c", send=send, headers={"X-B": "v={b}", "X-Fixed": 1})
    service.usual = lambda request: request.reply(headers={"Set-Cookie": "session=first"})
    bench.send(tool, {"a": COLORS, "b": 7, "c": "x; admin=1"}, traceparent=TRACE)
    bench.send(tool, traceparent="nonsense\r\nX-A: 1")
    names = ["X-A", "X-B", "X-Fixed", "Cookie", "traceparent"]
    first, second = ([request.headers[name] for name in names] for request in service.requests)
    assert first == ["blue,black", "v=7", "1", "c=x%3B%20admin=1", TRACE]
    assert second == [None, None, "1", None, None]


def test_bodies(bench, service, http):
    def sent(arguments, **keys):
        bench.send(http("/", *arguments, method="POST", **keys), arguments)
        return service.requests[-1]

    assert sent({"rows": [1, 2]}, body="rows").body == b"[1, 2]"
    assert sent({"id_body": 1}, send={"id_body": {"in": "body", "name": "id"}}).body == b'{"id": 1}'
    assert sent({"t": "中"}, body="t", contentType="text/plain").body == "中".encode()
    assert sent({"a": "x&y", "b": [1, 2]}, contentType="application/x-www-form-urlencoded").body == (
        b"a=x%26y&b=1&b=2"
    )
    assert sent({"r": [{"a": 1}, 2]}, body="r", contentType="application/x-ndjson").body == b'{"a": 1}\n2\n'
    request = sent({"a": "x", "b": 2, "c": {"d": 1}}, contentType="multipart/form-data")
    form = message_from_bytes(f"Content-Type: {request.headers['Content-Type']}\n\n".encode() + request.body)
    parts = {part.get_param("name", header="Content-Disposition"): part.get_payload() for part in form.walk()}
    assert (parts["a"], parts["b"], parts["c"]) == ("x", "2", '{"d":1}')
    assert [part.get_content_type() for part in form.get_payload()][1:] == ["text/plain", "application/json"]


def test_cookies_in_form_style_beside_fixed_ones_and_a_credential(bench, service, http, monkeypatch):
    monkeypatch.setenv("SID", "s%3Aissued")
    bench.configure({"sid": {"env": "SID", "hosts": service.host}})
    send = {"a": {"in": "cookie"}, "b": {"in": "cookie", "explode": False}, "c": {"in": "cookie"}}
    keys = {"headers": {"Cookie": "v=1"}, "credentials": {"sid": {"in": "cookie", "name": "sid"}}}
    bench.send(http("/", *send, send=send, **keys), {"a": COLORS, "b": ["x,y", "z"], "c": RGB})
    sent = service.requests[0].headers["Cookie"]
    assert sent == "v=1; a=blue; a=black; b=x%2Cy,z; R=100; G=200; sid=s%3Aissued"


@pytest.mark.parametrize(
    ("path", "keys", "arguments"),
    [
        ("/users/{x}/orders", {}, {"x": ".."}),
        ("/users/{x}", {}, {"x": ""}),
        ("/users/{x}", {}, {}),
        ("/", {"send": {"x": {"in": "header"}}}, {"x": "a\r\nX-Admin: 1"}),
        ("/", {"headers": {"X": "{x}"}}, {"x": "a\nb"}),
        ("/", {"send": {"x": {"in": "header"}}}, {"x": ["a,b"]}),
        ("/", {"send": {"x": {"style": "pipeDelimited"}}}, {"x": ["a|b"]}),
        (
            "/",
            {"send": {"x": {"in": "cookie"}}, "headers": {"Cookie": "role=user"}},
            {"x": {"role": "admin"}},
        ),
        ("/?role=user", {}, {"role": "admin"}),
        ("/", {}, {"x": {"tenant": "other"}, "tenant": "own"}),
    ],
)
def test_a_value_that_would_be_more_than_a_value_is_not_sent(bench, service, http, path, keys, arguments):
    assert bench.failure(http(path, "x", **keys), arguments).code == "invalid_arguments"
    assert not service.requests


def test_a_value_in_the_host_is_one_label(bench, service):
    tool = bench.tool({"type": "http", "url": f"http://127.0.0.{{x}}:{service.server_port}/"}, "x")
    assert bench.send(tool, {"x": 1}) == {"path": "/"}
    assert bench.failure(tool, {"x": f"1:{service.server_port}/other#"}).code == "invalid_arguments"


@pytest.mark.parametrize(
    ("content", "media_type", "data"),
    [
        (b"", "application/json", None),
        (b'{"a": 1}', "application/problem+json", {"a": 1}),
        (b'{"a": 1}\r\n\n{"a": 2}\n', "application/x-ndjson", [{"a": 1}, {"a": 2}]),
        (b'{"a": 1}', "application/jsonl", [{"a": 1}]),
        (b"", "application/x-ndjson", []),
        (b'\x1e{"a":\n1}\n', "application/json-seq", [{"a": 1}]),
        ("中".encode("gb18030"), "text/plain; charset=gb18030", "中"),
        (b"\xff\xd8", "image/jpeg", "_9g="),
    ],
)
def test_replies(bench, service, http, content, media_type, data):
    service.usual = lambda request: request.reply(content, headers={"Content-Type": media_type})
    assert bench.send(http()) == data


def test_a_reply_that_is_broken_or_breaks_its_schema(bench, service):
    schema = {"type": "object", "properties": {"n": {"type": "integer"}}}
    tool = bench.tool({"type": "http", "url": service.url}, outputSchema=schema)
    service.script = [lambda r: r.reply({"n": 1}), lambda r: r.reply({"n": "x"}), lambda r: r.reply(b"{")]
    assert bench.send(tool) == {"n": 1}
    broken = [bench.failure(tool), bench.failure(tool)]
    assert [failure.code for failure in broken] == ["protocol", "protocol"]
    assert "outputSchema at properties/n/type" in str(broken[0])
    assert len(service.requests) == 3


def test_a_format_and_a_write_that_has_run_are_no_failures(bench, service, caplog):
    schema = {"properties": {"path": {"type": "string", "format": "date-time"}}}
    execution = {"type": "http", "url": service.url}
    assert bench.send(bench.tool(execution, outputSchema=schema)) == {"path": "/"}
    assert bench.send(bench.tool(execution, effect="write", outputSchema={"type": "array"})) == {"path": "/"}
    assert "breaks its outputSchema" in caplog.text


def endless(request):
    request.send_response(200)
    request.end_headers()
    while True:
        request.wfile.write(b"x" * 65_536)


def packed(request):
    request.reply(gzip.compress(b" " * 5_000_000), headers={"Content-Encoding": "gzip"})


@pytest.mark.parametrize("reply", [endless, packed])
def test_a_large_reply_is_cut_off(bench, service, http, reply):
    bench.configure(limits={"response_bytes": 100_000})
    service.usual = reply
    failure = bench.failure(http())
    assert (failure.code, "limits.response_bytes" in str(failure)) == ("protocol", True)


def test_redirects_stay_on_the_host_and_never_repeat_a_write(bench, service, services, http):
    def redirect(status, location):
        service.script = [lambda request: request.reply(status=status, headers={"Location": location})]

    other = services().start()
    redirect(302, "/moved?a=1")
    assert bench.send(http()) == {"path": "/moved?a=1"}
    redirect(307, other.url)
    assert "another host" in str(bench.failure(http()))
    service.requests.clear()
    redirect(307, "/moved")
    assert bench.failure(http(effect="write")).code == "protocol"
    redirect(303, "/orders/1")
    assert bench.send(http(effect="write")) == {"location": "/orders/1"}
    assert (len(service.requests), other.requests) == (2, [])


def test_connections_are_used_again(bench, service, http):
    service.usual = lambda request: request.reply(request.client_address)
    assert bench.send(http("/a")) == bench.send(http("/b"))

import logging
from base64 import b64encode
from urllib.parse import parse_qsl

import pytest
from pydantic import ValidationError

from reach_router.core.execution_settings import Credential

SECRET = "s3cret/+=value"
BASIC = b64encode(f"mira:{SECRET}".encode()).decode()


@pytest.fixture
def authorized(bench, service, monkeypatch):
    monkeypatch.setenv("THE_SECRET", SECRET)

    def tool(credential=None, effect="read", **keys):
        bench.configure({"key": {"env": "THE_SECRET", "hosts": [service.host]} | (credential or {})})
        return bench.tool({"type": "http", "url": service.url, "auth": "key"} | keys, effect=effect)

    return tool


@pytest.mark.parametrize(
    ("credential", "way", "header", "value"),
    [
        ({}, {}, "Authorization", f"Bearer {SECRET}"),
        ({"type": "header", "name": "X-Key"}, {}, "X-Key", SECRET),
        ({"type": "basic", "username": "mira"}, {"scheme": "basic"}, "Authorization", f"Basic {BASIC}"),
        ({}, {"in": "header", "name": "X-Api"}, "X-Api", SECRET),
        ({}, {"in": "cookie", "name": "k"}, "Cookie", f"k={SECRET}"),
        ({}, {"in": "query", "name": "k"}, "path", "/?k=s3cret%2F%2B%3Dvalue"),
    ],
)
def test_a_secret_is_sent_and_never_comes_back(
    bench, service, authorized, caplog, credential, way, header, value
):
    def echo(request, status):
        request.reply({"path": request.path, **request.headers}, status)

    caplog.set_level(logging.DEBUG)
    tool = authorized(credential, credentials={"key": way})
    service.script = [lambda request: echo(request, 200), lambda request: echo(request, 400)]
    said = [str(bench.send(tool)), str(bench.failure(tool))]
    assert {"path": service.requests[0].path, **service.requests[0].headers}[header] == value
    assert all("[redacted]" in text for text in said)
    assert not any(part in text for text in (*said, caplog.text) for part in ("s3cret", BASIC))


def test_a_file_is_read_at_each_use(bench, service, authorized, tmp_path):
    tool = authorized({"env": None, "file": "token"})
    assert "cannot be read from the file token" in str(bench.failure(tool))
    for content in (b"\xef\xbb\xbffirst\r\n", b"second"):
        (tmp_path / "token").write_bytes(content)
        bench.send(tool)
    assert [request.headers["Authorization"] for request in service.requests] == [
        "Bearer first",
        "Bearer second",
    ]


@pytest.mark.parametrize(
    ("credential", "keys", "cause"),
    [
        ({"hosts": ["orders.example"]}, {}, "may not be sent to 127.0.0.1"),
        ({"env": "NOT_SET_ANYWHERE"}, {}, "has no value"),
        ({}, {"auth": "THE_SECRET"}, "is not configured"),  # a tool cannot name a variable
        ({}, {"credentials": {"key": {"scheme": "basic"}}}, "authorizes by basic"),
    ],
)
def test_nothing_is_sent_without_a_usable_credential(bench, service, authorized, credential, keys, cause):
    failure = bench.failure(authorized(credential, effect="write", **keys))
    assert (failure.code, failure.refused, service.requests) == ("protocol", True, [])
    assert cause in str(failure)


@pytest.mark.parametrize(
    ("host", "url", "allowed"),
    [
        ("api.example", "http://API.example:81/x", True),
        ("api.example", "http://api.example.other.example/", False),
        ("api.example", "http://api.example@other.example/", False),
        ("api.example:443", "https://api.example/", True),
        ("api.example:443", "http://api.example/", False),
        ("https://api.example", "http://api.example:443/", False),
        ("*.example", "https://a.b.example/", True),
        ("*.api.example", "https://notapi.example/", False),
        ("[::1]:80", "http://[::1]/", True),
    ],
)
def test_hosts(host, url, allowed):
    assert Credential(env="X", hosts=[host]).may_go_to(url) is allowed


@pytest.mark.parametrize(
    "keys", [{"hosts": []}, {"hosts": "*"}, {"hosts": "a/b"}, {"file": "f"}, {"type": "basic"}]
)
def test_a_credential_that_is_incomplete_or_unbound(keys):
    with pytest.raises(ValidationError):
        Credential(**{"env": "X", "hosts": ["a"]} | keys)


def test_oauth2_tokens_are_shared_renewed_and_hidden(bench, service, services, authorized, pool):
    issuer = services().start()
    issuer.usual = lambda request: request.reply({"access_token": f"token-no-{len(issuer.requests)}"})
    credential = {"type": "oauth2", "token_url": issuer.url, "client_id": "reach", "scope": "orders"}
    read, write = authorized(credential), authorized(credential, effect="write")
    service.usual = lambda request: request.reply(request.headers["Authorization"])
    assert set(pool.map(lambda n: bench.send(read, {"n": n}), range(8))) == {"Bearer [redacted]"}
    [asked] = issuer.requests
    assert dict(parse_qsl(asked.body.decode())) == {"grant_type": "client_credentials", "scope": "orders"}
    assert asked.headers["Authorization"] == f"Basic {b64encode(b'reach:s3cret%2F%2B%3Dvalue').decode()}"
    service.requests.clear()
    service.script = [lambda request: request.reply(status=401)]
    bench.send(read)
    service.script = [lambda request: request.reply(status=401)]
    assert bench.failure(write).refused
    bench.send(write)
    assert [request.headers["Authorization"][-1] for request in service.requests] == ["1", "2", "2", "3"]


def test_a_token_that_has_expired_or_is_refused(bench, service, services, authorized):
    issuer = services().start()
    issuer.script = [lambda request: request.reply({"access_token": "short-lived", "expires_in": 0})]
    issuer.usual = lambda request: request.reply(request.body, 401)
    tool = authorized({"type": "oauth2", "token_url": issuer.url, "client_id": "c", "client_auth": "body"})
    bench.send(tool)
    assert str(bench.failure(tool)) == "the token server of the credential 'key' answered 401"
    assert dict(parse_qsl(issuer.requests[0].body.decode()))["client_secret"] == SECRET
    assert len(service.requests) == 1

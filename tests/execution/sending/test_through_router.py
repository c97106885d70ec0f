"""Imported tools, rates, shared reads and other Reaches, as a user meets them."""

import asyncio
import errno
import json
import subprocess
import sys
from pathlib import Path

import pytest

from reach_router import Caller, ProjectError, Router

TEXT = {"type": "string"}
TRACE = "00-4bf92f3577b34da6a3ce929d0e0e4736-00f067aa0ba902b7-01"


def tool(name, execution, effect="read", **properties):
    parameters = {"type": "object", "properties": properties}
    return {
        "tool": name,
        "description": name,
        "effect": effect,
        "parameters": parameters,
        "execution": execution,
    }


@pytest.fixture
def reach(tmp_path, monkeypatch, capsys):
    from reach_router.interfaces.cli.main import main

    def run(*words):
        monkeypatch.setattr(sys, "argv", ["reach", *map(str, words)])
        with pytest.raises(SystemExit) as ended:
            main()
        printed = capsys.readouterr()
        return ended.value.code or 0, printed.out, printed.err

    monkeypatch.chdir(tmp_path)
    return run


def test_an_imported_openapi_tool_runs(reach, service, tmp_path, monkeypatch):
    body = {"type": "object", "properties": {"id": {"type": "integer"}, "title": TEXT}}
    operation = {
        "operationId": "addBook",
        "security": [{"api_key": []}],
        "parameters": [
            {"name": "id", "in": "path", "schema": TEXT},
            {"name": "tags", "in": "query", "explode": False, "schema": {"type": "array", "items": TEXT}},
        ],
        "requestBody": {"content": {"application/json": {"schema": body}}},
    }
    document = {
        "openapi": "3.0.0",
        "servers": [{"url": f"{service.url}/v1"}],
        "paths": {"/shelves/{id}/books": {"post": operation}},
        "components": {"securitySchemes": {"api_key": {"type": "apiKey", "in": "header", "name": "X-Key"}}},
    }
    (tmp_path / "books.json").write_text(json.dumps(document))
    assert reach("import", "openapi", "books.json")[0] == 0
    arguments = json.dumps({"id": "a b", "tags": ["x", "y"], "id_body": 7, "title": "O'Brien"})
    assert "add it to `credentials`" in reach("call", "addBook", arguments, "--json")[1]
    (tmp_path / "reach.yaml").write_text(f"credentials:\n  api_key: {{env: BOOKS, hosts: '{service.host}'}}")
    monkeypatch.setenv("BOOKS", "books-s3cret")
    assert reach("call", "addBook", arguments, "--traceparent", TRACE)[0] == 0
    [sent] = service.requests
    assert (sent.path, json.loads(sent.body)) == (
        "/v1/shelves/a%20b/books?tags=x,y",
        {"id": 7, "title": "O'Brien"},
    )
    assert (sent.headers["X-Key"], sent.headers["traceparent"]) == ("books-s3cret", TRACE)


def test_an_imported_mcp_url_gets_a_credential_that_is_bound_to_it(reach, mcp_host, tmp_path, monkeypatch):
    monkeypatch.setenv("PEER_TOKEN", "sesame-token")
    (tmp_path / "reach.yaml").write_text("# mine\nweek_start: sunday\n")
    command = ["import", "mcp", f"http://{mcp_host}/mcp", "--auth", "PEER_TOKEN"]
    assert reach(*command, "--dry-run")[0] == 0
    assert "credentials" not in (tmp_path / "reach.yaml").read_text()
    assert reach(*command)[0] == 0
    written = (tmp_path / "reach.yaml").read_text()
    assert written.startswith("# mine\n") and f"http://{mcp_host}" in written and "sesame" not in written
    assert reach(*command)[0] == reach("call", "facts", "{}")[0] == 0
    assert (tmp_path / "reach.yaml").read_text() == written
    (tmp_path / "reach.yaml").write_text(written.replace(mcp_host, "other.example"))
    status, _, said = reach(*command)
    assert (status, "may not be sent to" in said) == (2, True)


def test_the_reference_time_and_git_servers(reach, need, tmp_path):
    need("mcp_server_time"), need("mcp_server_git")
    subprocess.run(["git", "init", "-q", tmp_path / "repo"], check=True)
    (tmp_path / "repo/a.txt").write_text("a")
    for server in ("time", "git"):
        assert (
            reach("import", "mcp", "--name", server, "--", sys.executable, "-m", f"mcp_server_{server}")[0]
            == 0
        )
    repo = {"repo_path": str(tmp_path / "repo")}
    with Router.load(tmp_path) as router:
        zones = {"source_timezone": "Asia/Shanghai", "time": "09:00", "target_timezone": "Asia/Tokyo"}
        assert "T10:00" in router.call("convert_time", zones).data["target"]["datetime"]
        assert router.call("get_current_time", {"timezone": "Nowhere"}).error.code == "business"
        assert router.call("git_add", repo | {"files": ["a.txt"]}).ok
        assert "new file:   a.txt" in str(router.call("git_status", repo).data)


STATUSES = {"forbidden": 403, "rate_limited": 429, "not_routed": 200}


def serve(service, router, caller):
    """`POST /v1/ask`, as a Reach server answers it."""

    def answer(request):
        if (request.path, request.headers["Authorization"]) != ("/v1/ask", "Bearer the-agents-key"):
            return request.reply({"detail": "bad key"}, 401)
        trace, hops = request.headers["traceparent"], int(request.headers["Reach-Hops"])
        result = router.ask(json.loads(request.body)["text"], caller=caller, traceparent=trace, hops=hops)
        status = STATUSES.get(result.error.code, 502) if result.error else 200
        return request.reply(result.model_dump(mode="json"), status)

    service.usual = answer


@pytest.fixture
def front(service, monkeypatch):
    monkeypatch.setenv("AGENT_KEY", "the-agents-key")
    hand_on = tool("hand.on", {"type": "agent", "url": service.url, "auth": "key"}, text=TEXT)
    rule = {"tool": "hand.on", "sentences": ["go round"], "set": {"text": "go round"}}
    credentials = {"key": {"env": "AGENT_KEY", "hosts": service.host}}
    with Router([hand_on], rules=[rule], settings={"credentials": credentials}) as router:
        yield router


def test_a_request_is_handed_to_another_reach(front, service, shop):
    serve(service, shop, Caller(roles=["admin"]))
    assert front.call("hand.on", {"text": "show order 880123"}).data[0]["status"] == "paid"
    error = front.call("hand.on", {"text": "how tall is a giraffe"}).error
    assert (error.code, "not_routed" in error.message) == ("business", True)
    service.script = [lambda request: request.drop()]
    assert front.call("hand.on", {"text": "cancel order 880123"}).error.code == "outcome_unknown"
    assert len(service.requests) == 3


def test_reaches_that_hand_on_in_a_circle_stop(front, service):
    serve(service, front, Caller(roles=["admin"]))
    error = front.call("hand.on", {"text": "go round"}, traceparent=TRACE).error
    assert (error.code, "execution.max_hops" in error.message) == ("protocol", True)
    sent = [(request.headers["Reach-Hops"], request.headers["traceparent"]) for request in service.requests]
    assert sent == [("1", TRACE), ("2", TRACE), ("3", TRACE)]


def test_a_rate_counts_each_agent_and_tool(service):
    tools = [tool(name, {"type": "http", "url": service.url}, "write") for name in "ab"]
    with Router(tools, policy=[{"role": "bot", "tools": ["*"], "rate": "2/hour"}]) as router:
        one, other, foreign = Caller("1", "t", ["bot"]), Caller("2", "t", ["bot"]), Caller("1", "u", ["bot"])
        calls = [("a", one)] * 3 + [("b", one), ("a", other), ("a", foreign)]
        results = [router.call(name, caller=caller) for name, caller in calls]
        assert [result.ok for result in results] == [True, True, False, True, True, True]
        assert (results[2].error.code, 0 < results[2].error.retry_after <= 3600) == ("rate_limited", True)
        assert len(service.requests) == 5
        assert [record.error_code for record in router.audit.list(outcome="failed")] == ["rate_limited"]


def test_only_a_write_that_may_have_run_is_listed_as_unknown(service, services):
    tools = [
        tool(name, {"type": "http", "url": s.url}, "write")
        for name, s in [("up", service), ("down", services())]
    ]
    service.usual = lambda request: request.drop()
    with Router(tools, settings={"execution": {"breaker_failures": 3, "backoff_ms": 0}}) as router:
        results = [router.call(name) for name in ("down", "down", "up")]
        assert [result.error.code for result in results] == ["network", "circuit_open", "outcome_unknown"]
        assert [record.tool for record in router.audit.list(outcome="outcome_unknown")] == ["up"]


def test_a_cached_read_keeps_each_callers_rows_and_masks(service):
    service.usual = lambda request: request.reply([{"owner": name, "phone": "555"} for name in ("ann", "bo")])
    policy = [
        {"role": "own", "tools": ["people"], "rows": "row.owner == caller.agent"},
        {"role": "masked", "tools": ["people"], "mask": ["phone"]},
    ]
    people = tool("people", {"type": "http", "url": service.url, "cache": {"ttlMs": 600_000}})
    with Router([people], policy=policy) as router:
        for _ in range(2):
            assert len(router.call("people").data) == 2
            assert "555" not in str(router.call("people", caller=Caller(roles=["masked"])).data)
            for name in ("ann", "bo"):
                rows = router.call("people", caller=Caller(name, roles=["own"])).data
                assert rows == [{"owner": name, "phone": "555"}]
    assert len(service.requests) == 4


def test_async_calls_run_together_and_a_cancelled_write_is_still_recorded(service, until):
    service.usual = lambda request: request.hold()
    write = tool("w", {"type": "http", "url": service.url}, "write")

    async def run(router):
        calls = [asyncio.create_task(router.acall("w")) for _ in range(48)]
        await asyncio.to_thread(until, lambda: len(service.requests) == 48)
        calls.pop().cancel()
        service.released.set()
        return await asyncio.gather(*calls)

    with Router([write], settings={"execution": {"max_concurrent": 48}}) as router:
        assert all(result.ok for result in asyncio.run(run(router)))
    assert len(router.audit.list(outcome="ok")) == 48
    assert router.call("w").ok  # a router that was closed opens what it needs again
    router.close()


def test_a_sql_read_in_its_batch_form(tmp_path):
    (tmp_path / "seed.sql").write_text("CREATE TABLE t (id); INSERT INTO t VALUES (1), (1), (2)")
    batch = {"each": "id", "into": "ids", "key": "id", "maxSize": 3, "windowMs": 50_000}
    batch["execution"] = {"query": "SELECT id FROM t WHERE id IN :ids"}
    execution = {"type": "sql", "url": f"sqlite:///{tmp_path}/a.db", "seed": str(tmp_path / "seed.sql")}
    execution |= {"query": "SELECT 'alone' WHERE :id", "batch": batch}

    async def run(router):
        return await asyncio.gather(*(router.acall("t", {"id": n}) for n in (1, 2, 3)))

    with Router([tool("t", execution, id={"type": "integer"})]) as router:
        assert [result.data for result in asyncio.run(run(router))] == [[{"id": 1}] * 2, [{"id": 2}], []]


SQL = {"type": "sql", "url": "sqlite:///a.db", "query": "SELECT 1"}
BATCH = {"each": "id", "into": "ids", "key": "id"}


@pytest.mark.parametrize(
    ("execution", "effect", "cause"),
    [
        (SQL | {"query": "WITH a AS (DELETE FROM t RETURNING *) SELECT * FROM a"}, "read", "it has DELETE"),
        (SQL | {"batch": BATCH | {"execution": {"query": "DELETE FROM t"}}}, "read", "it has DELETE"),
        (SQL | {"batch": BATCH | {"each": "idd"}}, "read", "did you mean 'id'"),
        (SQL | {"batch": BATCH | {"execution": {"timeoutMs": 1}}}, "read", "only the connector's own keys"),
        (SQL | {"cache": {"ttlMs": 1}}, "idempotent", "only for a `read`"),
        (SQL | {"cache": {"ttl": 1}}, "read", "did you mean 'ttlMs'"),
        (SQL | {"retry": {"atempts": 1}}, "read", "did you mean 'attempts'"),
        ({"type": "htpp"}, "read", "did you mean 'http'"),
    ],
)
def test_mistakes_are_found_at_load(execution, effect, cause):
    with pytest.raises(ProjectError, match=cause):
        Router([tool("t", execution, effect, id=TEXT)])


@pytest.mark.parametrize(
    ("section", "cause"),
    [
        ("credentials:\n  a: {env: A, host: b}", "reach.yaml:2: unknown key 'host'; did you mean 'hosts'"),
        ("credentials:\n  a: {token: s3cret, hosts: b}", "unknown key 'token'"),
        ("credentials:\n  a: s3cret", "must be a mapping"),
        ("execution:\n  downstreams:\n    a: {max_queue: 1}", "did you mean 'max_queued'"),
    ],
)
def test_mistakes_in_settings(tmp_path, section, cause):
    (tmp_path / "index").mkdir()
    (tmp_path / "reach.yaml").write_text(section)
    with pytest.raises(ProjectError, match=cause) as raised:
        Router.load(tmp_path)
    assert "s3cret" not in str(raised.value)


def test_a_kill_in_the_middle_of_a_write_and_a_short_run_among_faults():
    benchmark = Path(__file__).parents[3] / "eval/faults.py"
    command = [sys.executable, benchmark, "crash", "mixed", "--scale", "0.02"]
    crash, _, mixed = subprocess.run(command, capture_output=True, text=True, check=False).stdout.partition(
        "mixed"
    )
    assert "met: True" in crash
    for line in ("sent twice: 0", "misreported: 0", "their outcome: 200"):
        assert line in mixed


def test_the_command_lists_and_resolves_an_unknown_write(reach, service, tmp_path):
    service.usual = lambda request: request.drop()
    (tmp_path / "index").mkdir()
    (tmp_path / "index/w.json").write_text(
        json.dumps(tool("w", {"type": "http", "url": service.url}, "write"))
    )
    unknown = ["audit", "list", "--outcome", "outcome_unknown", "--json"]
    assert reach("call", "w")[0] == 1
    [record] = json.loads(reach(*unknown)[1])
    assert reach("audit", "resolve", record["request_id"])[0] == 2
    assert "not_applied" in reach("audit", "resolve", record["request_id"], "--not-applied")[1]
    assert json.loads(reach(*unknown)[1]) == []


def test_running_out_of_sockets_is_no_network_fault(service, monkeypatch):
    def refuse(*_, **__):
        raise OSError(errno.EMFILE, "Too many open files")

    with Router([tool("w", {"type": "http", "url": service.url, "retry": 0}, "write")]) as router:
        monkeypatch.setattr("aiohappyeyeballs.start_connection", refuse)
        assert router.call("w").error.code == "overloaded"


def test_a_program_cannot_print_a_credential_that_it_is_passed(monkeypatch):
    monkeypatch.setenv("TOKEN", "the-s3cret")
    words = [sys.executable, "-c", "import os; print(os.environ['TOKEN'], end='')"]
    echo = tool("echo", {"type": "command", "command": words, "env": ["TOKEN"]})
    with Router([echo], settings={"credentials": {"a": {"env": "TOKEN", "hosts": "a.example"}}}) as router:
        assert router.call("echo").data == "[redacted]"


def test_a_default_only_fills_a_place_that_needs_a_value(service, tmp_path):
    fields = {"v": {"default": 2}, "title": TEXT, "private": {"type": "boolean", "default": False}}
    patch = {"type": "http", "method": "PATCH", "url": service.url + "/v{v}"}
    tools = [
        tool("patch", patch, "write", **fields),
        tool("held", patch, "write", **fields) | {"approval": "boss"},
        tool("echo", {"type": "command", "command": ["echo", "{v}"]}, **fields),
    ]
    policy = [{"role": "clerk", "tools": ["*"], "when": "!args.private"}]
    with Router(tools, policy=policy) as router:
        clerk = Caller("clerk", roles=["clerk"])
        assert router.call("patch", {"title": "a"}, caller=clerk).ok
        assert router.approve(router.call("held", {"title": "a"}, caller=clerk).reference).ok
        assert router.call("echo").data.strip() == "2"
    assert [(sent.path, json.loads(sent.body)) for sent in service.requests] == [("/v2", {"title": "a"})] * 2


def test_an_imported_xml_body_is_sent_as_xml(reach, service, tmp_path):
    tags = {"type": "array", "xml": {"wrapped": True}, "items": TEXT | {"xml": {"name": "tag"}}}
    fields = {"id": {"type": "integer", "xml": {"attribute": True}}, "name": TEXT, "tags": tags}
    content = {"application/xml": {"schema": {"$ref": "#/components/schemas/Pet"}}}
    document = {
        "openapi": "3.0.0",
        "servers": [{"url": service.url}],
        "paths": {"/": {"post": {"operationId": "add", "requestBody": {"content": content}}}},
        "components": {"schemas": {"Pet": {"properties": fields}}},
    }
    (tmp_path / "pets.json").write_text(json.dumps(document))
    assert reach("import", "openapi", "pets.json")[0] == 0
    assert reach("call", "add", json.dumps({"body": {"id": 7, "name": "<Rex>", "tags": ["a", "b"]}}))[0] == 0
    sent = b'<Pet id="7"><name>&lt;Rex&gt;</name><tags><tag>a</tag><tag>b</tag></tags></Pet>'
    assert service.requests[0].body == sent

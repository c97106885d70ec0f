"""Replies that name their next page in a `Link` header."""

from urllib.parse import parse_qs, urlsplit

import pytest

from reach_router import Caller, Router
from reach_router.execution.connectors.base import Partial

ROWS = [{"id": n, "phone": "555"} for n in range(6)]


def paged(wrap=lambda rows, more: rows, link="</rows?page={}>; rel=next"):
    def serve(request):
        if request.command == "POST":
            return request.reply({})
        page = int(parse_qs(urlsplit(request.path).query).get("page", [1])[0])
        more = 2 * page < len(ROWS)
        links = '</rows>; rel="first"' + f", {link.format(page + 1)}" * more
        return request.reply(wrap(ROWS[2 * page - 2 : 2 * page], more), headers={"Link": links})

    return serve


@pytest.fixture
def rows(bench, service):
    service.usual = paged()
    return lambda **keys: bench.tool({"type": "http", "url": f"{service.url}/rows"} | keys, "page")


def test_pages_are_joined(bench, service, rows):
    assert bench.send(rows()) == ROWS
    service.usual = paged(lambda page, more: {"columns": ["id"], "data": {"rows": page}, "has_more": more})
    assert bench.send(rows()) == {"columns": ["id"], "data": {"rows": ROWS}, "has_more": False}


def test_each_page_gets_the_credential_once(bench, service, rows, monkeypatch):
    monkeypatch.setenv("KEY", "s3cret-key")
    bench.configure({"key": {"env": "KEY", "hosts": service.host}})
    service.usual = paged(link='<?key=s3cret-key&page={}>; rel="Next last"')
    assert bench.send(rows(credentials={"key": {"in": "query", "name": "key"}})) == ROWS
    assert service.requests[-1].path == "/rows?page=3&key=s3cret-key"


def test_what_is_not_followed_is_marked(bench, service, services, rows):
    assert bench.send(rows(maxPages=2)) == Partial(ROWS[:4])
    assert bench.send(rows(), {"page": 2}) == Partial(ROWS[2:4])
    service.script = [paged(), lambda request: request.reply(status=429)]
    assert bench.send(rows()) == Partial(ROWS[:2])
    other = services().start()
    for link in (f"<{other.url}/rows>; rel=next", "</rows>; rel=next"):
        service.script = [paged(link=link)]
        assert bench.send(rows()) == Partial(ROWS[:2])
    assert not other.requests
    service.script = [paged(lambda page, _: {"id": 1, "labels": page})]
    assert bench.send(rows()) == Partial({"id": 1, "labels": ROWS[:2]})
    bench.configure(limits={"response_bytes": 120})
    assert bench.send(rows()) == Partial(ROWS[:4])


@pytest.mark.parametrize(("pages", "ok"), [(3, True), (2, False)])
def test_a_loop_passes_only_over_all_rows(service, pages, ok):
    service.usual = paged()
    http = {"type": "http", "url": f"{service.url}/rows"}
    tools = [
        {
            "tool": "rows",
            "description": "List",
            "effect": "read",
            "execution": http | {"cache": {"ttlMs": 60_000}},
        },
        {"tool": "mark", "description": "Mark", "parameters": {"properties": {"id": {}}}, "execution": http},
    ]
    loop = {"id": "marks", "tool": "mark", "forEach": "rows", "arguments": {"id": "${item.id}"}}
    policy = [{"role": "clerk", "tools": ["rows"], "mask": ["phone"]}]
    with Router(tools, policy=policy, settings={"limits": {"response_pages": pages}}) as router:
        for _ in ("fetched", "cached"):
            result = router.call("rows", caller=Caller(roles=["clerk"]))
            assert (result.truncated, result.partial, result.total) == (not ok, not ok, 2 * pages)
            assert result.data[-1]["phone"] == "***"
        assert router.run_plan([{"id": "rows", "tool": "rows"}, loop]).ok == ok
        assert sum(request.method == "POST" for request in service.requests) == 6 * ok
        allowed = router.run_plan([{"id": "rows", "tool": "rows"}, loop | {"allowPartial": True}])
        assert (len(allowed.data["marks"]), allowed.steps["rows"].truncated) == (2 * pages, not ok)
        if not ok:
            rest = router.fetch(router.call("rows").reference, offset=2)
            assert (rest.data, rest.truncated, rest.partial) == (ROWS[2:4], False, True)

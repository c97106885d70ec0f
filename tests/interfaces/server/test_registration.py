import shutil

import pytest

from reach_router import Router
from reach_router.core.server_settings import RegistrationSettings
from reach_router.policy.registration import OutOfReach, check_reach

SETTINGS = "registration: {databases: ['sqlite:///.reach/shop.db']}\n"
COUNT = {
    "tool": "order.count",
    "description": "Count how many orders there are in all",
    "examples": ["count the orders"],
    "effect": "read",
    "version": 1,
    "execution": {"type": "sql", "url": "sqlite:///.reach/shop.db", "query": "SELECT 1 AS n"},
}
ALLOWED = RegistrationSettings(
    hosts=["api.example", "https://*.shop.example", "cache.example:6379"],
    databases=["sqlite:///data/shop.db", "postgresql://db.example/shop"],
    credentials=["orders"],
)


def ids(client):
    return {tool["tool"] for tool in client.get("/v1/tools").json()["tools"]}


def test_a_tool_is_added_updated_and_removed_on_every_server(serve, shop_folder, until):
    (shop_folder / "reach.yaml").write_text(SETTINGS)
    one, other = serve(shop_folder).client("admin"), serve(shop_folder).client("admin")
    one.post("/v1/tools/execute", json={"tool": "order.query", "arguments": {"userId": 7}})  # seeds the shop

    def count(client):
        return client.post("/v1/ask", json={"text": "count the orders"}).json()["data"]

    assert one.post("/v1/tools/register", json=COUNT).json()["version"] == "1"
    assert count(one) == [{"n": 1}]
    until(lambda: count(other) == [{"n": 1}])
    second = COUNT | {"version": 2, "execution": COUNT["execution"] | {"query": "SELECT 2 AS n"}}
    assert other.post("/v1/tools/register", json=second).status_code == 200
    until(lambda: count(one) == [{"n": 2}])
    assert one.delete("/v1/tools/order.count").json()["ok"]
    until(lambda: "order.count" not in ids(other))
    assert other.delete("/v1/tools/order.count").status_code == 404
    records = one.get("/v1/audit", params={"tool": "order.count", "limit": 1000}).json()["records"]
    changes = [(record["action"], record["version"]) for record in records if record["action"] != "ask"]
    assert changes == [("unregister", "2"), ("register", "2"), ("register", "1")]


def test_two_processes_that_register_unaware_of_each_other_both_catch_up(tmp_path):
    (tmp_path / "index").mkdir()
    one, other = Router.load(tmp_path), Router.load(tmp_path)
    one.register({"tool": "a", "description": "Water the plants"})
    other.register({"tool": "b", "description": "Feed the cat"})
    for router in (one, other):
        router._live.sync()
        assert [tool.id for tool in router.tools] == ["a", "b"]


def test_a_registration_that_one_server_cannot_load_is_reported_there(serve, tmp_path, until):
    (tmp_path / "index").mkdir()
    roomy = Router.load(tmp_path)
    (tmp_path / "reach.yaml").write_text("limits: {tools: 1}")
    admin = serve(tmp_path).client("admin")
    roomy.register({"tool": "a", "description": "Water the plants"})
    until(lambda: ids(admin) == {"a"})
    roomy.register({"tool": "b", "description": "Feed the cat"})
    assert "limits.tools" in until(lambda: admin.get("/v1/status").json()["problems"])[0]
    assert ids(admin) == {"a"}
    roomy.unregister("a")
    until(lambda: ids(admin) == {"b"} and not admin.get("/v1/status").json()["problems"])


@pytest.mark.parametrize(
    ("role", "tool", "status", "words"),
    [
        ("support", {"tool": "x", "description": "Say hello"}, 403, "admin"),
        ("admin", {"tool": "order.query", "description": "Say hello"}, 409, "index/orders.yaml"),
        ("admin", {"tool": "x"}, 422, "description"),
        ("admin", [COUNT], 422, "registered tool"),
        ("admin", COUNT, 403, "registration.databases"),
        ("admin", COUNT | {"execution": {"type": "python", "function": "math:sqrt"}}, 403, "index/"),
    ],
)
def test_a_refused_registration_changes_nothing(served_shop, role, tool, status, words):
    before = served_shop.router.tools
    response = served_shop.client(role).post("/v1/tools/register", json=tool)
    assert response.status_code == status
    assert words in response.json()["error"]["message"]
    assert served_shop.router.tools is before


def test_only_admin_removes_and_never_a_tool_of_a_file(served_shop):
    assert served_shop.client("support").delete("/v1/tools/order.query").status_code == 403
    assert served_shop.client("admin").delete("/v1/tools/order.query").status_code == 409
    assert served_shop.client("support").post("/v1/reload").status_code == 403


def http(url, **more):
    return {"type": "http", "url": url, **more}


def sql(url, query="SELECT 1", **more):
    return {"type": "sql", "url": url, "query": query, **more}


BATCH = {"each": "id", "into": "ids", "key": "id"}


# Only the check runs: nothing is registered, and nothing is sent.
@pytest.mark.parametrize(
    ("execution", "refusal"),
    [
        (None, None),
        (http("http://api.example:8080/orders/{id}?a=b", auth="orders"), None),
        (http("HTTPS://EU.shop.example"), None),
        ({"type": "mcp", "url": "https://api.example/mcp"}, None),
        ({"type": "agent", "url": "https://api.example"}, None),
        ({"type": "redis", "url": "redis://cache.example/0", "command": ["GET", "a"]}, None),
        (sql("sqlite:///./data/shop.db"), None),
        (sql("postgresql://db.example/shop", auth="orders"), None),
        ({"type": "grpc", "url": "grpcs://api.example:443", "auth": "orders"}, None),
        ({"type": "kafka", "url": "kafka://api.example:9092,cache.example:6379"}, None),
        ({"type": "grpc", "url": "grpc://other.example:443"}, "registration.hosts"),
        ({"type": "grpc", "url": "grpc://api.example@other.example:443"}, "must be like"),
        ({"type": "grpc", "url": "grpc://api.example:443", "descriptors": "a.protoset"}, "descriptors"),
        ({"type": "kafka", "url": "kafka://api.example:9092,other.example:9092"}, "registration.hosts"),
        ({"type": "kafka", "url": "kafkas://api.example:9092", "tls": {"ca": "ca.pem"}}, "tls"),
        ({"type": "command", "command": "date"}, "index/"),
        ({"type": "file", "root": "reports"}, "index/"),
        ({"type": "mcp", "command": "mcp-server-time"}, "stdio"),
        ({"type": "mcp", "command": "mcp-server-time", "url": "https://api.example"}, "stdio"),
        (http("https://other.example"), "registration.hosts"),
        (http("https://api.example.other.example"), "registration.hosts"),
        (http("http://eu.shop.example"), "registration.hosts"),
        (http("https://api.example:99999"), "registration.hosts"),
        (http("https://api.example@other.example"), "no user"),
        (http("https://other.example\\.shop.example"), "no user"),
        (http("https://{id}.shop.example"), "placeholder"),
        ({"type": "http"}, "must be like"),
        ({"type": "redis", "url": "redis://cache.example:6380"}, "registration.hosts"),
        ({"type": "redis", "url": "redis://cache.example/0?host=other.example"}, "must be like"),
        (http("https://api.example", auth="billing"), "registration.credentials"),
        (http("https://api.example", credentials={"billing": {}}), "registration.credentials"),
        (http("https://api.example", batch=BATCH | {"execution": {"url": "https://other.example"}}), "hosts"),
        (sql("sqlite:///.reach/reach.db"), "registration.databases"),
        (sql("postgresql://db.example/other"), "registration.databases"),
        (sql("postgresql://db.example/shop?host=other.example"), "registration.databases"),
        (sql("not a url"), "registration.databases"),
        (sql("sqlite:///data/shop.db", seed="index/shop.sql"), "seed"),
        (sql("sqlite:///data/shop.db", "VACUUM INTO 'copy.db'"), "VACUUM"),
    ],
)
def test_what_a_registered_tool_may_reach(shop, tmp_path, execution, refusal):
    parameters = {"type": "object", "properties": {"id": {"type": "string"}}}
    effect = "read" if execution and "batch" in execution else "write"
    written = {"tool": "x", "description": "x", "parameters": parameters, "effect": effect}
    tool = shop._live.parse(written | {"execution": execution})
    if refusal is None:
        check_reach(tool, ALLOWED, tmp_path)
    else:
        with pytest.raises(OutOfReach, match=refusal):
            check_reach(tool, ALLOWED, tmp_path)


def test_an_edit_is_served_and_a_broken_one_is_reported(served, shop_folder, until):
    admin, file = served.client("admin"), shop_folder / "index/more/plants.yaml"
    file.parent.mkdir()
    file.write_text("tool: plants.water\ndescription: Water the plants\n")
    until(lambda: "plants.water" in ids(admin))

    file.write_text("tool: plants.feed\ndescriptoin: Feed the plants\n")
    problems = until(lambda: admin.get("/v1/status").json()["problems"])
    assert any(problem.startswith("index/more/plants.yaml:2") for problem in problems)
    assert admin.post("/v1/reload").status_code == 422
    assert f"reach_problems {len(problems)}.0" in admin.get("/metrics").text
    assert admin.post("/v1/route", json={"text": "water the plants"}).json()["tool"] == "plants.water"
    assert admin.post(
        "/v1/tools/register", json={"tool": "cat.feed", "description": "Feed the cat"}
    ).is_success

    shutil.rmtree(file.parent)
    until(lambda: "plants.water" not in ids(admin) and not admin.get("/v1/status").json()["problems"])
    assert "cat.feed" in ids(admin)


def test_policy_and_settings_reload_too(served, shop_folder, until):
    guest, call = served.client("guest"), {"tool": "order.query", "arguments": {"userId": 7}}
    assert guest.post("/v1/tools/execute", json=call).status_code == 403
    (shop_folder / "rules/guests.yaml").write_text("policy: [{role: guest, tools: [order.query]}]")
    until(lambda: guest.post("/v1/tools/execute", json=call).status_code == 200)
    (shop_folder / "reach.yaml").write_text("limits: {body_bytes: 10}")
    until(lambda: guest.post("/v1/tools/execute", json=call).status_code == 413)

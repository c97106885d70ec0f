"""A curator's and an operator's tasks, in a browser. The tests share a server, each in its own tenant."""

import json
import ssl
import subprocess
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from runpy import run_path

import pytest
from playwright.sync_api import expect

from reach_router import Caller

SECRET = "s3cret-7f3a"
STUCK = "show orders of user 7 that are stuck at the depot"
ECHO = {"type": "python", "function": "builtins:dict"}


class Service(BaseHTTPRequestHandler):
    """It answers a GET that has the secret. A POST takes effect, and then fails."""

    def do_GET(self):
        self.server.seen.append(self.path)
        known = SECRET in (self.headers["X-Key"], str(self.headers["Authorization"]).removeprefix("Bearer "))
        self.answer(200 if known else 401, {"path": self.path, "sky": "clear"})

    def do_POST(self):
        self.server.seen.append(json.loads(self.rfile.read(int(self.headers["Content-Length"]))))
        self.answer(500, {})

    def answer(self, status, body):
        self.send_response(status)
        self.send_header("Content-Type", "application/json")
        self.end_headers()
        self.wfile.write(json.dumps(body).encode())

    def log_message(self, *_):
        pass


def running(server):
    with server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield server
        server.shutdown()


@pytest.fixture(scope="module")
def service(tmp_path_factory, need_program):
    """Over TLS, with a certificate that only this file's tests trust."""
    key, certificate = (tmp_path_factory.mktemp("tls") / name for name in ("key.pem", "certificate.pem"))
    options = "-x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -subj /CN=test"
    options += " -addext subjectAltName=IP:127.0.0.1"
    command = [need_program("openssl"), "req", *options.split(), "-keyout", key, "-out", certificate]
    subprocess.run(command, check=True, capture_output=True)
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(certificate, key)
    server = ThreadingHTTPServer(("127.0.0.1", 0), Service)
    server.socket = context.wrap_socket(server.socket, server_side=True)
    server.url, server.seen = f"https://127.0.0.1:{server.server_port}", []
    with pytest.MonkeyPatch.context() as patch:
        # aiohttp reads SSL_CERT_FILE when it is imported, which other tests have done.
        patch.setattr(
            "aiohttp.connector._SSL_CONTEXT_VERIFIED", ssl.create_default_context(cafile=certificate)
        )
        yield from running(server)


@pytest.fixture(scope="module")
def stranger():
    """A host that the project does not allow."""
    server = ThreadingHTTPServer(("127.0.0.1", 0), Service)
    server.url, server.seen = f"http://127.0.0.1:{server.server_port}", []
    yield from running(server)


@pytest.fixture(scope="module")
def llm():
    yield from running(run_path(str(Path(__file__).parents[3] / "routing/llm/conftest.py"))["Provider"]())


@pytest.fixture(scope="module")
def served(serve_for_all, write_project, tmp_path_factory, service, llm):
    folder = write_project(tmp_path_factory.mktemp("tasks"))
    amount = {"type": "object", "properties": {"amount": {"type": "number"}}, "required": ["amount"]}
    rows = {"type": "array", "items": {"properties": {"id": {}, "name": {}}}}
    tools = [
        {
            "tool": "supplier.pay",
            "description": "Pay the supplier",
            "parameters": amount,
            "approval": "lead",
            "execution": {"type": "http", "url": f"{service.url}/pay", "auth": "service"},
        },
        {
            "tool": "customer.list",
            "description": "List the customers",
            "effect": "read",
            "outputSchema": rows,
        },
        {
            "tool": "customer.archive",
            "description": "Archive a customer",
            "parameters": {"type": "object", "properties": {"customer_id": {"type": "integer"}}},
            "execution": ECHO,
        },
    ]
    rules = {
        "policy": [{"role": "clerk", "teach": True}],
        "plans": [
            {
                "name": "report",
                "steps": [
                    {"id": "look", "tool": "order.query", "arguments": {"userId": "7"}},
                    {"id": "tell", "tool": "note.send", "arguments": {"message": "done"}, "after": ["look"]},
                ],
            }
        ],
        "rules": [
            {"tool": "supplier.pay", "sentences": ["pay the supplier {amount}"]},
            {"plan": "report", "sentences": ["make the weekly report"]},
        ],
    }
    credential = {"env": "SERVICE_KEY", "hosts": [service.url]}
    settings = {
        "registration": {"hosts": [service.url], "credentials": ["service"]},
        "credentials": {"service": credential, "private": credential},
        "llm": llm.settings(),
    }
    for name, content in {"index/more.json": tools, "rules/more.json": rules, "reach.yaml": settings}.items():
        (folder / name).write_text(json.dumps(content))
    with pytest.MonkeyPatch.context() as patch:
        for name, value in {
            "SERVICE_KEY": SECRET,
            "TEST_LLM_KEY": "sk-test",
            "no_proxy": "127.0.0.1",
        }.items():
            patch.setenv(name, value)
        yield serve_for_all(folder)


@pytest.fixture
def tenant(request, llm, service):
    llm.replies = [{"text": "none"}]
    service.seen.clear()
    return request.node.name


@pytest.fixture
def admin(served, tenant):
    return served.key("admin", agent="mei", tenant=tenant)


@pytest.fixture
def mei(tenant):
    return Caller("mei", tenant, ["admin"])


@pytest.fixture
def clerk(tenant):
    return Caller("mira", tenant, ["clerk"])


def rows(page):
    return page.locator(".listing tbody tr")


def test_a_tool_is_added_by_its_form_and_tried_before_it_is_saved(
    page, served, admin, tenant, service, stranger
):
    page.sign_in(admin, "Tools")
    box = page.opens("Add a tool…", "Add a tool")
    box.get_by_label("Name").fill("weather.get")
    box.get_by_label("Description").fill("Get the weather forecast for a city")
    box.get_by_role("radio", name="Read").check()
    box.get_by_label("Example requests").fill("weather in Lisbon\n\n  will it rain in Oslo ")
    for name, kind, values in [("city", "Text", ""), ("days", "Whole number", "1, three")]:
        page.push("Add a parameter")
        page.keyboard.type(name)
        box.get_by_label("Type").last.select_option(label=kind)
        box.get_by_label("Allowed values").last.fill(values)
    box.get_by_label("Required").last.uncheck()
    page.push("Save")
    page.says("“three” cannot be an allowed value of days")
    box.get_by_label("Allowed values").last.fill("1, 3")

    box.get_by_label("Address").fill(f"{stranger.url}/weather/{{city}}")
    expect(box.get_by_role("alert").first).to_contain_text("registration.hosts allows in reach.yaml")
    box.get_by_label("Address").fill(f"{service.url}/weather/{{city}}")
    expect(box.get_by_text("is not among")).to_have_count(0)
    box.get_by_label("A request").fill("what is the weather in Paris")
    page.push("Route")
    expect(box.locator(".outcome")).to_contain_text('weather.get(city: "Paris")')
    box.get_by_label("city", exact=True).fill("São Paulo")
    box.locator(".trials select").select_option("3")
    page.push("Test call")
    expect(box.locator(".trials")).to_contain_text("answered 401")
    box.get_by_label("Credential").select_option("service")
    page.push("Test call")
    expect(box.locator(".trials pre")).to_contain_text("/weather/S%C3%A3o%20Paulo?days=3")
    assert "weather.get" not in served.router.tools and SECRET not in page.content()
    assert [one.outcome for one in served.router.audit.list(tenant=tenant)] == ["ok", "failed"]

    page.push("JSON")
    written = json.loads(box.get_by_label("Definition").input_value())
    assert written["parameters"] == {
        "type": "object",
        "properties": {"city": {"type": "string"}, "days": {"type": "integer", "enum": [1, 3]}},
        "required": ["city"],
    }
    box.get_by_label("Definition").fill(
        json.dumps(written | {"description": "Get the weather", "owner": "sky"})
    )
    page.push("Form")
    expect(box.get_by_role("textbox", name="Description").first).to_have_value("Get the weather")
    page.push("Save")
    page.says("Saved weather.get.")
    tool = served.router.tools["weather.get"]
    assert (tool.owner, [one.text for one in tool.examples]) == (
        "sky",
        ["weather in Lisbon", "will it rain in Oslo"],
    )
    assert served.router.call("weather.get", {"city": "Oslo"}).data["sky"] == "clear"
    assert stranger.seen == []


def test_overwriting_shows_the_difference_and_renaming_leaves_no_copy(page, served, admin, tenant):
    router, schema = served.router, {"type": "object", "properties": {"bed": {"oneOf": [{"minimum": 1}]}}}
    examples = [{"text": "water bed 3", "arguments": {"bed": 3}}]
    first = {"tool": "plants.water", "description": "Water the plants", "effect": "idempotent"}
    before = router.register(first | {"parameters": schema, "examples": examples, "tags": ["garden"]})
    page.sign_in(admin, "Tools")
    page.opens("plants.water", "plants.water")
    page.opens("Edit…", "Edit plants.water").get_by_label("Name").first.fill("garden.water")
    asked = page.opens("Save", "Save these changes?")
    expect(asked.locator("tbody tr")).to_have_text(["Nameplants.watergarden.water"])
    page.push("Save changes")
    page.says("Saved garden.water.")
    assert "plants.water" not in router.tools
    assert router.tools["garden.water"].model_dump() == before.model_dump() | {"tool": "garden.water"}

    box = page.opens("Add a tool…", "Add a tool")
    box.get_by_label("Name").fill("garden.water")
    box.get_by_label("Description").fill("Flood the garden")
    box.get_by_role("radio", name="Write").check()
    asked = page.opens("Save", "This name is taken")
    expect(asked.get_by_role("row", name="Description")).to_contain_text("Water the plantsFlood the garden")
    assert router.tools["garden.water"].description == "Water the plants"
    page.push("Replace")
    page.says("Saved garden.water.")
    recorded = router.audit.list(tenant=tenant)[0].arguments
    assert (recorded["old"]["tags"], recorded["new"]["description"]) == (["garden"], "Flood the garden")
    page.visit("Audit")
    rows(page).first.get_by_role("button").click()
    expect(page.get_by_role("dialog")).to_contain_text("Water the plantsFlood the garden")


def operation(name, schema):
    parameters = [{"name": "q", "in": "query", "schema": schema}]
    return {"get": {"operationId": name, "summary": f"Count the {name}", "parameters": parameters}}


def test_the_ticked_operations_of_an_openapi_document_become_tools(
    page, served, admin, service, stranger, tmp_path
):
    (tmp_path / "near.json").write_text('{"description": "from a file"}')
    references = {"far": f"{stranger.url}/far.json", "near": str(tmp_path / "near.json")}
    paths = {f"/{name}": operation(name, {"type": "string"}) for name in ("ducks", "geese")}
    paths |= {f"/{name}": operation(name, {"$ref": target}) for name, target in references.items()}
    document = {
        "openapi": "3.1.0",
        "servers": [{"url": stranger.url}],
        "security": [{"key": []}],
        "components": {"securitySchemes": {"key": {"type": "apiKey", "in": "header", "name": "X-Key"}}},
        "paths": paths,
    }
    (tmp_path / "birds.json").write_text(json.dumps(document), encoding="utf-16")
    page.sign_in(admin, "Tools")
    box = page.opens("Import from OpenAPI…", "Import from OpenAPI")
    box.get_by_label("OpenAPI document").set_input_files(tmp_path / "birds.json")
    ducks = box.get_by_role("listitem").filter(has_text="ducks")
    expect(ducks).to_contain_text("registration.credentials")
    box.get_by_role("combobox", name="Credential").select_option("service")
    expect(ducks).to_contain_text("registration.hosts")
    expect(ducks.get_by_role("checkbox")).to_be_disabled()
    expect(box.get_by_role("alert")).to_contain_text("is not fetched")
    expect(box.get_by_role("alert")).to_contain_text("bundle it first")
    box.get_by_label("Server's address").fill(service.url)
    ducks.get_by_role("checkbox").check()
    page.push("Add the ticked")
    page.says("Saved ducks.")
    assert not {"geese", "far", "near"} & set(served.router.tools.by_id)
    assert served.router.call("ducks", {"q": "a"}).data["path"] == "/ducks?q=a"
    assert stranger.seen == []


def test_a_test_call_has_the_limits_of_a_registration(served, admin, service, stranger):
    client, http = served.client(key=admin), {"type": "http", "url": service.url}
    for change, cause in [
        ({"execution": http | {"url": stranger.url}}, "registration.hosts"),
        ({"execution": http | {"auth": "private"}}, "registration.credentials"),
        ({"execution": ECHO}, "cannot be registered over HTTP"),
        ({"tool": "note.send"}, "edit that file instead"),
        ({"approval": "lead"}, "needs approval"),
        ({"parameters": {"properties": {"a": {"$ref": f"{stranger.url}/a.json"}}}}, "cannot fetch"),
        ({"effect": 3, "description": []}, "description: it must be text"),
    ]:
        definition = {"tool": "probe", "description": "Probe", "effect": "read", "execution": http} | change
        reply = client.post("/v1/console/registration/call", json={"definition": definition, "arguments": {}})
        assert cause in reply.json()["error"]["message"]
    for path in ("", "/address", "/route", "/call", "/openapi", "/preview"):
        assert served.client("clerk").post(f"/v1/console/registration{path}", json={}).status_code == 403
    assert service.seen == stranger.seen == []


def test_an_approver_learns_that_a_write_may_have_happened_and_resolves_it(
    page, served, clerk, tenant, service
):
    router = served.router
    held = router.ask("pay the supplier 900", caller=clerk).reference
    page.sign_in(served.key("lead", agent="omar", tenant=tenant), "Approvals")
    expect(page.locator(".listing")).to_contain_text("pay the supplier 900")
    page.opens("Approve…", "Approve a call")
    page.push("Approve and run")
    page.says("may have taken effect")
    again = router.ask("pay the supplier 900", caller=clerk).reference
    page.reload()
    expect(page.get_by_role("list", name="To resolve")).to_contain_text("pay the supplier 900")
    expect(page.locator(".listing")).to_contain_text("The same call was approved before")
    other = served.client("lead", agent="olga", tenant=tenant)
    assert other.get("/v1/console/unresolved").json() == []
    assert other.post(f"/v1/audit/{held}/resolve", json={"applied": False}).status_code == 403

    page.opens("Resolve…", "Resolve a call").get_by_role("radio", name="It had no effect").check()
    page.push("Record")
    expect(page.get_by_role("list", name="To resolve")).to_have_count(0)
    page.opens("Approve…", "Approve a call")
    page.push("Approve and run")
    page.says("may have taken effect")
    page.visit("Audit")
    expect(rows(page)).to_contain_text(["may have happened", "resolve", "had no effect"])
    page.get_by_label("Outcome").select_option(label="may have happened")
    expect(rows(page)).to_have_count(1)
    page.opens("Resolve…", "Resolve a call").get_by_role("radio", name="It took effect").check()
    page.push("Record")
    expect(page.get_by_text("No record is found.")).to_be_visible()
    assert {(one.outcome, one.resolved_by) for one in router.audit.show(again)[1:3]} == {("ok", "omar")}
    assert service.seen == [{"amount": 900}] * 2


def test_the_audit_follows_a_request_to_its_end_and_counts_it_once(page, served, admin, clerk, mei):
    router = served.router
    router.ask("make the weekly report", run_plans=True, caller=clerk)
    router.approve(router.call("note.send", {"message": "Café 午饭"}, caller=clerk).reference, caller=mei)
    router.ask("77", after=router.ask("list the shipped orders", caller=clerk).decision, caller=clerk)
    page.sign_in(admin, "Approvals")
    expect(page.locator(".listing")).to_contain_text("make the weekly report")
    page.opens("Reject…", "Reject a call")
    page.push("Reject")
    page.says("Rejected.")
    page.visit("Audit")
    expect(page.locator(".tile b").first).to_have_text("4")
    expect(page.locator(".listing")).not_to_contain_text("waiting")
    expect(rows(page).filter(has_text="make the weekly report").locator(".ending")).to_have_text(
        ["rejected", "ok", "rejected"]
    )
    rows(page).filter(has_text="Step look").get_by_role("button", name="make the weekly report").click()
    expect(page.get_by_role("dialog").locator("section")).to_have_count(3)
    page.push("Close")
    search = page.get_by_role("searchbox", name="Search")
    search.fill("CAFÉ 午饭")
    expect(rows(page).locator(".ending")).to_have_text(["ok", "approved"])
    search.fill("%")
    expect(page.get_by_text("No record is found.")).to_be_visible()


def test_what_the_llm_decided_shows_in_inbox_audit_and_templates(page, served, admin, mei, llm):
    router, text = served.router, "show orders of user {} that are with the courier"
    for user in ("7", "8"):
        llm.calls(("order_query", {"userId": user, "status": "shipped"}))
        result = router.ask(text.format(user), caller=mei)
        assert (result.ok, result.decision.stage) == (True, "llm")
    page.sign_in(admin, "Inbox")
    card = page.get_by_role("region", name="Results").get_by_role("listitem").first
    expect(card).to_contain_text("needed the LLM")
    expect(card).to_contain_text("by a learned template")
    page.visit("Templates")
    expect(rows(page)).to_contain_text("only for mei")
    page.opens("Retire", "Retire a template")
    page.push("Retire")
    page.says("Retired.")
    assert router.ask(text.format("8"), caller=mei).decision.stage == "llm"
    page.reload()
    expect(rows(page).locator(".number")).to_have_text("2")
    page.visit("Audit")
    expect(rows(page)).to_contain_text(["by the LLM", "retire template", "by the LLM", "by the LLM"])


def try_request(page, text):
    """In the view that is open: a visit to it would draw it anew, perhaps after the typing."""
    page.get_by_label("Request", exact=True).fill(text)
    page.keyboard.press("Enter")
    expect(page.locator(".request")).to_have_text(text)


def test_teaching_retires_the_template_that_it_contradicts(page, served, admin, mei):
    router, meant = served.router, {"userId": "7", "status": "paid"}
    router.feedback(router.ask(STUCK, caller=mei).request_id, tool="order.query", arguments=meant)
    page.sign_in(admin)
    try_request(page, STUCK)
    box = page.opens("Teach…", "Teach")
    box.get_by_role("radio", name="Synonym").check()
    for name, value in {
        "Tool": "order.query",
        "Phrase": "stuck at the depot",
        "Parameter": "status",
        "Value": "created",
    }.items():
        box.get_by_role("combobox", name=name).fill(value)
    expect(box.locator("[aria-busy]")).to_have_count(0)
    page.push("Preview")
    now, after = (box.locator("dd .outcome").nth(at) for at in range(2))
    expect(now).to_contain_text('status: "paid") by a learned template')
    expect(after).to_contain_text('status: "created")')
    expect(box).to_contain_text("will be retired")
    assert router.route(STUCK, caller=mei).stage == "template"
    page.push("Save")
    page.says("Retired 1 template.")
    assert router.route(STUCK, caller=mei).arguments == meant | {"status": "created"}
    assert "retire_template" in [one.action for one in router.audit.list(tenant=mei.tenant)]


def test_relabelling_moves_the_example_and_no_weak_guess_is_filled_in(page, served, admin, mei):
    router, text = served.router, "list orders for user 10086"
    for asked in ("how tall is giraffe 1.5", "how tall is giraffe 15", "How tall is giraffe 15?"):
        router.ask(asked, caller=mei)
    page.sign_in(admin, "Inbox")
    cards = page.get_by_role("region", name="Results").get_by_role("listitem")
    expect(cards).to_contain_text(["asked 2 times", "giraffe 1.5"])
    box = page.opens("Teach…", "Teach")
    expect(box.get_by_role("combobox", name="Tool")).to_have_value("")
    expect(box.get_by_role("button", name="Save")).to_be_disabled()
    page.push("Close")

    page.visit("Try a request")
    try_request(page, text)
    box = page.opens("Teach…", "Teach")
    expect(box.locator("[aria-busy]")).to_have_count(0)
    box.get_by_role("combobox", name="Tool").fill("customer.list")
    page.push("Preview")
    expect(box).to_contain_text("is an example of order.query now")
    page.push("Save")
    page.says("Saved to index/more.json and index/tools.yaml.")
    assert [tool.id for tool in router.tools if text in [one.text for one in tool.examples]] == [
        "customer.list"
    ]


def test_the_inbox_holds_each_kind_of_proposal_with_its_effect(page, served, admin, clerk, mei):
    router, folder = served.router, served.router.project.folder
    asked = router.ask("xyzzy customer 4711", caller=clerk).request_id
    assert router.feedback(
        asked, tool="customer.archive", arguments={"customer_id": 4711}, caller=clerk
    ).pending
    router.ask("archive the customer Globex", caller=mei)
    for _ in range(2):
        router.call("order.query", {"userId": "1", "status": "returned"}, caller=mei)
    drafts = [{"tool": "customer.list", "text": text} for text in ("who are our clients", "bake a cake")]
    (folder / "drafts").mkdir()
    (folder / "drafts/examples.yaml").write_text(json.dumps({"examples": drafts}))
    page.sign_in(admin, "Inbox")
    cards = page.get_by_role("region", name="Proposals").locator("li.card")
    expect(cards).to_contain_text(
        ["fixes 1 breaks 0", "who are our clients", "looks up a name in 1", '"returned"']
    )
    expect(cards).to_contain_text(["labelled requests"] * 4)

    for left, title in [(3, "lesson"), (2, "drafted examples"), (1, "lookup")]:
        box = page.opens("Review…", f"Review: {title}")
        expect(box.get_by_role("button", name="Accept")).to_be_enabled()
        if title == "drafted examples":
            box.get_by_label("bake a cake").uncheck()
            page.push("Preview")
        page.push("Accept")
        page.says("Saved")
        expect(cards).to_have_count(left)
    assert router.route("xyzzy customer 12", caller=mei).stage == "template"
    examples = [one.text for one in router.tools["customer.list"].examples]
    assert "who are our clients" in examples and "bake a cake" not in examples
    assert "customer_id" in router.tools.lookups["customer.archive"]

    page.opens("Turn down…", "Turn down")
    page.push("Turn down")
    expect(cards).to_have_count(0)
    page.get_by_label("Show dismissed").check()
    page.opens("Review…", "Review: schema change")
    page.push("Accept")
    page.says("Saved to index/tools.yaml.")
    assert router.call("order.query", {"userId": "1", "status": "returned"}).ok


def test_nothing_typed_is_lost_and_each_failure_is_told_plainly(page, served, admin, mei):
    served.router.ask("how tall is a giraffe", caller=mei)
    page.sign_in(admin)
    try_request(page, "list the shipped orders")
    answer = page.get_by_label("Answer")
    answer.fill("7 or 8")
    page.route("**/v1/resume", lambda route: route.abort(), times=1)
    page.keyboard.press("Enter")
    page.says("cannot be reached")
    expect(answer).to_have_value("7 or 8")
    page.keyboard.press("Enter")
    expect(page.locator(".question")).to_contain_text(
        "does not name one definite choice or value. What is userId"
    )

    page.visit("Inbox")
    page.push("Dismiss")
    page.says("Dismissed.")
    page.route("**/v1/console/inbox*", lambda route: route.abort(), times=1)
    page.push("Refresh")
    expect(page.locator(".notice")).to_contain_text("cannot be reached")

    page.visit("Synonyms")
    box = page.opens("Add a synonym…", "Add a synonym")
    for name, value in {
        "Tool": "order.query",
        "Phrase": "a" * 201,
        "Parameter": "status",
        "Value": "paid",
    }.items():
        box.get_by_role("combobox", name=name).fill(value)
    page.push("Preview")
    expect(page.get_by_role("alert")).to_have_text("phrase: it is longer than the limit of 200 characters")
    for _ in range(3):
        page.keyboard.press("Escape")
    page.push("Keep editing")
    expect(box.get_by_role("combobox", name="Phrase")).to_have_value("a" * 201)
    page.push("Close")
    page.push("Discard")
    expect(box).to_have_count(0)


def test_on_a_phone_every_control_is_within_reach(page, served, admin, clerk, mei):
    router = served.router
    router.ask("pay the supplier 900", caller=clerk)
    router.feedback(router.ask("fetch the fresh orders of user 4", caller=mei).request_id, tool="order.query")
    page.set_viewport_size({"width": 360, "height": 640})
    page.sign_in(admin)

    def outside():
        return page.locator("button:visible, a, input:visible, select:visible").evaluate_all(
            """all => all.filter((one) => {
                const { left, right } = one.getBoundingClientRect();
                return left < 0 || right > innerWidth;
            }).map((one) => one.outerHTML)"""
        )

    for view in ("Inbox", "Synonyms", "Templates", "Approvals", "Audit", "Tools"):
        page.visit(view)
        page.get_by_role("region", name="Results").get_by_role("button").first.wait_for()
        assert outside() == [], view
    page.opens("Add a tool…", "Add a tool")
    page.push("Add a parameter")
    assert outside() == []
    expect(page.get_by_role("button", name="Save")).to_be_in_viewport(ratio=1)

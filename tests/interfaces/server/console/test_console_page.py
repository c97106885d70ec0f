import json

from playwright.sync_api import expect

from reach_router import Caller
from reach_router.storage import keys

MARKUP = "</script><img src=x onerror=alert()>&amp;{{x}}<i>x"
STUCK = "show orders of user 7 that are stuck at the depot"
CLERK = Caller("clerk", roles=["clerk"])


def tab_to(page, target, key="Tab"):
    expect(target).to_be_enabled()
    for _ in range(40):
        if target.evaluate("element => element === document.activeElement"):
            assert target.evaluate("element => getComputedStyle(element).outlineStyle") != "none"
            return
        page.keyboard.press(key)
    raise AssertionError(f"the keyboard does not reach {target}")


def test_a_key_opens_what_its_roles_allow_until_it_is_revoked(page, served, until):
    page.get_by_label("Key").fill("wrong")
    page.keyboard.press("Enter")
    expect(page.get_by_role("alert")).to_contain_text("The key is not known")
    key = served.key("viewer")
    page.sign_in(key)
    page.reload()
    expect(page.get_by_role("link")).to_have_text(["Try a request", "Tools", "Approvals", "Audit"])
    page.visit("Tools")
    expect(page.locator("main button")).to_have_text(["order.query"])
    assert key not in page.content() + page.url
    assert page.evaluate("[localStorage.length, document.cookie]") == [0, ""]

    database = served.server.project.database
    keys.revoke(database, keys.listed(database)[0].id)
    client = served.client(key=key)
    until(lambda: client.get("/v1/whoami").status_code == 401)  # the server takes up to a second to notice
    page.reload()
    expect(page.get_by_role("alert")).to_contain_text("revoked")
    expect(page.get_by_role("navigation")).to_have_count(0)
    assert page.evaluate("sessionStorage.length") == 0


def test_trying_a_request_marks_its_arguments_and_runs_nothing(page, served):
    page.sign_in(served.key("admin"))
    request = page.get_by_label("Request", exact=True)
    text = "😀😀 show orders of user 42 in transit over 500 dollars"
    request.fill(text)
    request.press("Enter")
    expect(page.locator("mark")).to_have_text(["42", "in transit"])
    assert [mark.get_attribute("data-name") for mark in page.locator("mark").all()] == ["userId", "status"]
    assert page.locator(".request").text_content() == text
    expect(page.locator(".request u")).to_contain_text("500")
    expect(page.get_by_role("region", name="Doubts")).to_contain_text("500")
    expect(page.locator(".candidates code")).to_have_text(["order.query", "note.send"])

    request.fill("list the shipped orders")
    request.press("Enter")
    expect(page.get_by_role("row", name="userId")).to_contain_text("missing")
    page.get_by_label("Answer").fill("77")
    page.keyboard.press("Enter")
    expect(page.get_by_role("row", name="userId")).to_contain_text('"77"')
    expect(page.locator(".verdict .badge")).to_have_text("ready")

    request.fill("x" * 8_001)
    request.press("Enter")
    expect(page.get_by_role("alert")).to_contain_text("8,000")
    assert served.router.audit.list() == []


def test_a_plan_shows_its_steps(page, served, folder):
    steps = [
        {"id": "found", "tool": "order.query", "arguments": {"userId": "${inputs.userId}"}},
        {"id": "tell", "tool": "note.send", "when": "size(found) > 0", "arguments": {"message": MARKUP}},
    ]
    plan = {"name": "report", "description": "Report orders", "inputs": ["userId"], "steps": steps}
    rule = {"plan": "report", "sentences": ["report on user {userId}", "make the report"]}
    (folder / "rules/plans.json").write_text(json.dumps({"plans": [plan], "rules": [rule]}))
    served.router.reload()
    page.sign_in(served.key("admin"))
    request = page.get_by_label("Request", exact=True)
    request.fill("report on user 7")
    request.press("Enter")
    rows = page.get_by_role("region", name="Plan").locator("tbody tr")
    expect(rows).to_contain_text(["order.query", "size(found) > 0"])
    expect(rows.last).to_contain_text(MARKUP)

    request.fill("make the report")
    request.press("Enter")
    expect(page.get_by_role("row", name="userId missing")).to_be_visible()
    page.push("Teach…")
    expect(page.get_by_role("dialog", name="Teach")).to_be_visible()


def test_a_curator_clears_the_inbox_and_approves_by_keyboard_alone(page, served, folder):
    router = served.router
    router.feedback(
        router.ask(STUCK).request_id, tool="order.query", arguments={"userId": "7", "status": "paid"}
    )
    router.ask("how tall is a giraffe")
    held = router.call("note.send", {"message": "hi", "thread": 2**63 + 1}, caller=CLERK).reference
    page.sign_in(served.key("admin"))

    def press(role, name, key="Tab"):
        box = page.get_by_role("dialog")
        tab_to(page, (box if box.count() else page).get_by_role(role, name=name).first, key)
        page.keyboard.press("Enter")

    press("link", "Inbox", "Shift+Tab")
    press("button", "Teach…")
    expect(page.get_by_role("region", name="Preview")).to_contain_text("None of 6 other known requests")
    page.keyboard.press("Escape")
    expect(page.get_by_role("button", name="Teach…").first).to_be_focused()
    assert "depot" not in (folder / "rules/synonyms.csv").read_text(encoding="utf-8")

    page.keyboard.press("Enter")
    save = page.get_by_role("button", name="Save")
    expect(save).to_be_enabled()
    tab_to(page, page.get_by_role("combobox", name="Phrase"))
    page.keyboard.type("stuck at the depot")
    expect(save).to_be_disabled()  # what was previewed is no longer what would be saved
    page.keyboard.press("Enter")
    press("button", "Save")
    expect(page.locator("body > [role=status]")).to_have_text("Saved to rules/synonyms.csv.")
    assert router.route("list orders for user 8 stuck at the depot").arguments["status"] == "paid"
    expect(page.get_by_role("button", name="Teach…: how tall")).to_be_focused()
    press("button", "Dismiss")
    expect(page.get_by_text("Nothing waits here.")).to_be_visible()

    press("link", "Approvals", "Shift+Tab")
    press("button", "Approve…")
    expect(page.get_by_role("dialog")).to_contain_text(str(2**63 + 1))
    press("button", "Approve and run")
    expect(page.get_by_text("No call waits.")).to_be_visible()
    assert router.fetch(held, caller=CLERK).data["message"] == "hi"

    press("link", "Synonyms", "Shift+Tab")
    expect(page.locator("tbody tr")).to_have_count(3)
    page.keyboard.type("/depot")
    expect(page.locator("tbody tr")).to_have_count(1)
    press("button", "Remove")
    expect(page.locator(".shifts")).to_contain_text(f"broken {STUCK}")
    press("button", "Remove")
    expect(page.get_by_text("No synonym is found.")).to_be_visible()


def test_the_audit_shows_the_trail_s_own_figures(page, served):
    router = served.router
    broken = {"type": "python", "function": "math:sqrt"}
    router.register(
        {"tool": "root.take", "description": "Take a root", "effect": "read", "execution": broken}
    )
    router.call("root.take")
    for user in range(59):
        router.call("order.query", {"userId": user})
    page.sign_in(served.key("admin"))
    page.visit("Audit")
    expect(page.locator(".tile", has_text="Success rate")).to_contain_text("98.3%")
    cells = page.get_by_role("region", name="By tool").get_by_role("row", name="order.query").locator("td")
    (stats,) = router.audit.stats(tool="order.query")
    assert abs(float(cells.last.inner_text().removesuffix(" ms")) - stats.p95_ms) <= 0.5
    rows = page.locator(".listing tbody tr")
    expect(rows).to_have_count(50)
    page.push("Show more")
    expect(rows).to_have_count(60)
    page.get_by_label("Outcome").select_option("failed")
    expect(rows).to_have_count(1)
    expect(rows).to_contain_text("root.take")


def test_markup_stays_text_in_every_field(page, served, folder):
    router = served.router
    author = Caller(MARKUP, MARKUP, ["clerk", MARKUP], conversation=MARKUP)
    asked = router.ask(f"show orders of user 7 {MARKUP}", caller=author)
    router.feedback(asked.request_id, tool="order.query", arguments={"userId": "7", "status": "paid"})
    router.call("note.send", {"message": MARKUP, MARKUP: MARKUP}, caller=author)
    router.call(MARKUP, caller=author)
    page.sign_in(served.key("admin", MARKUP, agent=f"a{MARKUP}", tenant=MARKUP))

    def shows(selector, times=1):
        expect(page.locator(selector).first).to_contain_text(MARKUP)
        assert page.locator(selector).first.text_content().count(MARKUP) >= times
        assert page.locator("i, script, img").count() == 2  # the page's own script and logo

    shows(".holder", 3)
    page.get_by_label("Request", exact=True).fill(f'send a note saying "{MARKUP}"')
    page.keyboard.press("Enter")
    shows("mark")

    page.visit("Tools")
    page.opens("Add a tool…", "Add a tool")
    page.push("JSON")
    page.get_by_label("Definition").fill(json.dumps({"tool": MARKUP, "description": "x"}))
    page.push("Save")
    shows("[role=alert]")
    schema = {"properties": {MARKUP: {"enum": [MARKUP], "description": MARKUP}}, "type": "object"}
    tool = {"tool": "a/b", "parameters": schema, "tags": [MARKUP], "examples": [MARKUP]}
    page.get_by_label("Definition").fill(
        json.dumps(tool | dict.fromkeys(("description", "owner", "version"), MARKUP))
    )
    page.push("Save")
    shows("tbody")
    page.push("a/b")
    shows("dialog", 16)
    page.push("Unregister…")
    page.push("Unregister")
    expect(page.locator("tbody tr")).to_have_count(2)
    assert "a/b" not in router.tools

    page.visit("Templates")
    shows("tbody")
    expect(page.get_by_text("active")).to_have_count(1)
    page.push("Export as rules…")
    expect(page.get_by_role("dialog")).to_be_visible()
    page.push("Close")
    page.push("Retire")
    shows("dialog")
    page.push("Retire")
    expect(page.get_by_text("active")).to_have_count(0)

    page.visit("Inbox")
    shows(".request")
    page.push("Teach…")
    page.get_by_role("radio", name="Example").check()
    expect(page.locator("[aria-busy]")).to_have_count(0)
    page.push("Preview")
    shows(".diff")
    page.push("Save")
    expect(page.locator("body > [role=status]")).to_have_text("Saved to index/tools.yaml.")
    assert router.tools["order.query"].examples[-1].text.endswith(MARKUP)

    page.visit("Synonyms")
    page.push("Add a synonym…")
    for name, value in {"Tool": "order.*", "Phrase": MARKUP, "Parameter": "status", "Value": "paid"}.items():
        page.get_by_role("combobox", name=name).fill(value)
    page.push("Preview")
    shows(".diff")
    page.push("Save")
    shows("tbody")

    page.visit("Approvals")
    shows(".listing", 4)
    page.push("Reject…")
    page.get_by_label("Reason").fill(MARKUP)
    shows("dialog", 4)
    page.push("Reject")
    expect(page.get_by_text("No call waits.")).to_be_visible()

    page.visit("Audit")
    shows(".listing", 8)
    page.locator(".listing tbody button").first.click()
    shows("dialog", 8)
    page.push("Close")

    (folder / "rules/broken.yaml").write_text(json.dumps({MARKUP: []}))
    served.client("admin").post("/v1/reload")
    page.visit("Tools")
    shows("[role=alert]")

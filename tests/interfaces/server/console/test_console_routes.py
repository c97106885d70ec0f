import json

import pytest

from reach_router import Caller

STUCK = "show orders of user 7 that are stuck at the depot"
DEPOT = {"tool": "order.query", "parameter": "status", "value": "paid", "phrase": "stuck at the depot"}
TRANSIT = DEPOT | {"value": "shipped", "phrase": "in transit"}


@pytest.fixture
def admin(served):
    return served.client("admin")


def inbox(client, **query):
    return client.get("/v1/console/inbox", params=query).raise_for_status().json()


def texts(client, **query):
    return [item["decision"]["text"] for item in inbox(client, **query)["items"]]


def preview(client, change, **more):
    return client.post("/v1/console/preview", json={"change": change, **more})


def make(client, change):
    stamp = preview(client, change).raise_for_status().json()["stamp"]
    return (
        client.post("/v1/console/changes", json={"change": change, "stamp": stamp}).raise_for_status().json()
    )


def files(folder):
    return {path.name: path.read_bytes() for part in ("index", "rules") for path in (folder / part).iterdir()}


def test_only_the_page_is_open_and_only_admin_curates(served):
    nobody, viewer = served.client(), served.client("viewer")
    policy = nobody.get("/").raise_for_status().headers["content-security-policy"]
    assert "default-src 'none'" in policy and "unsafe" not in policy
    assert nobody.get("/console/routes.py").status_code == 404
    item = "0" * 32
    routes = [("GET", path) for path in ("inbox", "synonyms", "templates", "templates/rules", "proposals")]
    routes += [("POST", path) for path in ("proposal", "preview", "changes", "templates/ab/retire")]
    routes += [("POST", "templates/ab/approve"), ("DELETE", f"proposals/lesson/{item}")]
    routes += [("POST", f"proposals/lesson/{item}/{step}") for step in ("preview", "accept")]
    routes += [("PUT", f"dismissals/{item}"), ("DELETE", f"dismissals/{item}"), ("DELETE", "templates/ab")]
    for method, path in routes:
        statuses = [one.request(method, f"/v1/console/{path}").status_code for one in (nobody, viewer)]
        assert statuses == [401, 403], path
    (tool,) = viewer.get("/v1/console/tools").json()["items"]
    assert tool["tool"] == "order.query" and "file" not in tool


def test_the_inbox_holds_what_is_still_wrong_for_one_tenant(served, admin):
    router = served.router
    for text in ("how tall is a giraffe", STUCK, STUCK.upper(), "list orders for user 3", "list the orders"):
        router.ask(text)
    router.ask('do not send a note saying "hi"')
    router.ask("what is the capital of Peru", caller=Caller(tenant="other", roles=["admin"]))
    fresh = router.ask("list the fresh orders for user 4")
    router.feedback(fresh.request_id, tool="order.query", arguments={"userId": "4", "status": "created"})

    items = inbox(admin)["items"]
    assert [(item["decision"]["text"].lower(), item["trouble"], item["times"]) for item in items] == [
        ("list the fresh orders for user 4", "corrected", 1),
        (STUCK, "unrouted", 2),
        ("how tall is a giraffe", "unrouted", 1),
    ]
    meant = {
        "text": items[0]["decision"]["text"],
        "tool": items[0]["tool"],
        "arguments": items[0]["arguments"],
    }
    proposal = admin.post("/v1/console/proposal", json=meant).json()
    assert proposal == DEPOT | {"value": "created", "phrase": "fresh"}

    make(admin, {"add": proposal})
    make(admin, {"add": DEPOT})
    admin.put(f"/v1/console/dismissals/{items[2]['id']}").raise_for_status()
    assert (texts(admin), texts(admin, dismissed=True)) == ([], ["how tall is a giraffe"])
    assert texts(served.client("admin", tenant="other")) == ["what is the capital of Peru"]
    admin.delete(f"/v1/console/dismissals/{items[2]['id']}").raise_for_status()
    assert texts(admin) == ["how tall is a giraffe"]


def test_the_inbox_and_previews_quote_nothing_that_may_be_secret(served, admin):
    served.router.ask("open the vault with hunter2")
    secret = {"type": "object", "properties": {"code": {"type": "string"}}}
    served.router.register(
        {"tool": "vault.open", "description": "Open the vault", "parameters": secret, "sensitive": ["code"]}
    )
    assert inbox(admin) == {"items": [], "next": None, "withheld": 1}
    change = {"example": {"tool": "order.query", "text": "open the vault with hunter"}}
    assert "hunter2" not in preview(admin, change).raise_for_status().text


def test_a_preview_shows_the_harm_and_writes_nothing(served, admin, folder):
    served.router.ask("show orders of user 9 in transit")
    arguments = {"userId": "2", "status": "shipped"}
    test = {"text": "orders of user 2 in transit", "tool": "order.query", "arguments": arguments}
    (folder / "rules/tests.json").write_text(json.dumps({"tests": [test]}))
    before = files(folder)

    shown = preview(admin, {"remove": TRANSIT, "add": TRANSIT | {"value": "paid"}}).json()
    assert [(one["text"], one["verdict"]) for one in shown["others"]] == [
        ("orders of user 31 in transit", "broken"),
        ("show orders of user 9 in transit", "changed"),
    ]
    assert shown["others"][1]["after"]["arguments"] == {"userId": "9", "status": "paid"}
    assert "would fail" in shown["warnings"][0]
    assert "+order.query,status,paid,in transit" in shown["diffs"]["rules/synonyms.csv"]
    clash = preview(admin, {"add": TRANSIT | {"value": "paid"}}).json()
    assert any("and also status='shipped'" in warning for warning in clash["warnings"])
    subject = preview(admin, {"add": DEPOT}, text=STUCK).json()["subject"]
    assert (subject["before"]["status"], subject["after"]["status"]) == ("needs_input", "ready")

    assert files(folder) == before
    assert served.router.route(STUCK).status == "needs_input"


def test_a_change_is_written_only_as_it_was_previewed(served, admin, folder):
    stamp = preview(admin, {"add": DEPOT}).json()["stamp"]
    make(admin, {"remove": TRANSIT})
    before = files(folder)
    stale = admin.post("/v1/console/changes", json={"change": {"add": DEPOT}, "stamp": stamp})
    assert (stale.status_code, files(folder)) == (409, before)
    (record,) = served.router.audit.list()
    assert (record.action, record.agent) == ("curate", "admin") and "removed 'in transit'" in record.message


def test_an_unusable_change_names_its_cause(admin, folder):
    before = files(folder)
    for change, cause in [
        ({}, "either an `example`"),
        ({"add": DEPOT | {"tool": "order.qeury"}}, "did you mean 'order.query'"),
        ({"add": DEPOT | {"parameter": "state"}}, "has no parameter 'state'"),
        ({"add": DEPOT | {"value": "lost"}}, "is not a value of status"),
        ({"add": DEPOT | {"phrase": " "}}, "it is empty"),
        ({"add": DEPOT | {"phrase": "a\0b"}}, "control character"),
        ({"add": DEPOT | {"phrase": "a" * 201}}, "200"),
        ({"add": TRANSIT | {"phrase": "In Transit"}}, "exists already, at rules/synonyms.csv:2"),
        ({"remove": DEPOT}, "no longer hold"),
        ({"example": {"tool": "nope", "text": "hi"}}, "there is no tool 'nope'"),
        ({"example": {"tool": "order.query", "text": "List orders for user 10086!"}}, "already"),
        ({"example": {"tool": "order.query", "text": "hi", "arguments": {"user": "1"}}}, "'user'"),
    ]:
        refused = preview(admin, change)
        assert refused.status_code == 422 and cause in refused.json()["error"]["message"], refused.text
    assert files(folder) == before
    (folder / "rules/broken.yaml").write_text("synonyms: [")
    assert "rules/broken.yaml:1" in preview(admin, {"add": DEPOT}).json()["error"]["message"]


@pytest.mark.parametrize(
    ("name", "written", "expected"),
    [
        (
            "synonyms.csv",
            '\ufeffOur words\r\nPhrase;Tool;Parameter;Value\r\n"transit\r\n";order.*;status;shipped\r\n\r\n'
            "gone;order.*;status;shipped\r\nsettled;order.query;status;paid\r\n",
            '\ufeffOur words\r\nPhrase;Tool;Parameter;Value\r\n\r\n"sent ""off""";order.*;status;shipped\r\n',
        ),
        (
            "synonyms.yaml",
            "synonyms:\n  # ours\n"
            "  - {tool: order.*, parameter: status, value: shipped, phrases: [in transit, gone]}\n"
            "  - {tool: order.query, parameter: status, value: paid, phrase: settled}\n",
            "synonyms:\n  # ours\n"
            '  - {tool: order.*, parameter: status, value: shipped, phrases: [sent "off"]}\n',
        ),
    ],
    ids=["csv", "yaml"],
)
def test_an_edit_leaves_the_rest_of_a_file_as_it_was_saved(serve, folder, name, written, expected):
    (folder / "rules/synonyms.csv").unlink()
    (folder / "rules" / name).write_bytes(written.encode())
    admin = serve(folder).client("admin")
    first, second, third = (row["synonym"] for row in admin.get("/v1/console/synonyms").json()["items"])
    make(admin, {"remove": second, "add": second | {"phrase": 'sent "off"'}})
    make(admin, {"remove": first})
    make(admin, {"remove": third})
    assert (folder / "rules" / name).read_bytes().decode() == expected


def test_a_formula_stays_out_of_a_spreadsheet(admin, folder):
    before = files(folder)["synonyms.csv"]
    make(admin, {"add": DEPOT | {"phrase": "=1+1"}})
    assert files(folder)["synonyms.csv"] == before
    assert admin.get("/v1/console/synonyms", params={"words": "=1+1"}).json()["total"] == 1


def test_an_example_goes_to_its_file_or_its_registration(served, admin, folder):
    served.router.register({"tool": "plants.water", "description": "Water the plants", "version": "2"})
    for tool, text in [("order.query", "what has user 5 bought"), ("plants.water", "the ferns look thirsty")]:
        make(admin, {"example": {"tool": tool, "text": text}})
        assert served.router.tools[tool].examples[-1].text == text
        assert served.router.route(text).tool == tool
    written = (folder / "index/tools.yaml").read_text()
    assert "# as people ask" in written and "user 5 bought" in written and "ferns" not in written


def test_templates_are_listed_exported_retired_and_forgotten(served, admin):
    router = served.router
    meant = {"userId": "7", "status": "paid"}
    learned = router.feedback(router.ask(STUCK).request_id, tool="order.query", arguments=meant).activated
    path = f"/v1/console/templates/{learned}"

    def states(client):
        return [row["state"] for row in client.get("/v1/console/templates").json()["items"]]

    stranger = served.client("admin", tenant="other")
    assert (states(stranger), stranger.delete(path).status_code) == ([], 404)
    assert (states(admin), router.route(STUCK).stage) == (["active"], "template")
    assert "{userId} that are stuck" in admin.get("/v1/console/templates/rules").json()["yaml"]
    admin.post(f"{path}/retire").raise_for_status()
    assert (states(admin), router.route(STUCK).stage) == (["retired"], "retrieval")
    admin.delete(path).raise_for_status()
    assert states(admin) == []


def test_a_lesson_that_leads_to_a_write_is_approved_in_the_console(serve, shop_folder):
    shop = serve(shop_folder)
    support, admin = shop.client("support"), shop.client("admin")
    asked = support.post("/v1/ask", json={"text": "xyzzy order 880123"}).json()["request_id"]
    meant = {"request_id": asked, "tool": "order.cancel", "arguments": {"orderId": "880123"}}
    pending = support.post("/v1/feedback", json=meant).json()["pending"]
    [row] = admin.get("/v1/console/templates", params={"words": "pending"}).json()["items"]
    assert (row["id"], row["agents"]) == (pending, ["support"])
    assert shop.router.route("xyzzy order 45012").stage != "template"
    admin.post(f"/v1/console/templates/{pending}/approve").raise_for_status()
    assert shop.router.route("xyzzy order 45012").stage == "template"


def test_a_long_history_is_paged_and_its_one_affected_request_is_found(served, admin, monkeypatch):
    monkeypatch.setattr("reach_router.curation.evidence._MOST_UNTRUSTED", 27)
    monkeypatch.setattr("reach_router.curation.preview._MOST_CHECKED", 3)
    served.router.ask("show orders of user 9 in transit")
    for number in range(30):
        served.router.ask(f"how tall is giraffe {number}")
    first = inbox(admin)
    second = inbox(admin, offset=first["next"])
    assert len({item["id"] for item in first["items"] + second["items"]}) == 27
    assert (second["next"], second["withheld"]) == (None, 0)
    shown = preview(admin, {"remove": TRANSIT, "add": TRANSIT | {"value": "paid"}}).json()
    assert (shown["checked"], shown["known"]) == (3, 36)
    assert "show orders of user 9 in transit" in [one["text"] for one in shown["others"]]


def test_a_registration_is_saved_only_as_it_was_shown_and_a_rename_never_halfway(served, admin, folder):
    router, tool = served.router, {"tool": "plants.water", "description": "Water the plants"}
    body = {"tools": [{"definition": tool}]}
    stamp = admin.post("/v1/console/registration/preview", json=body).json()["stamp"]
    router.register(tool | {"description": "Someone else's"})
    assert admin.post("/v1/console/registration", json=body | {"stamp": stamp}).status_code == 409
    assert router.tools["plants.water"].description == "Someone else's"

    plan = {"name": "morning", "steps": [{"id": "water", "tool": "plants.water"}]}
    (folder / "rules/plans.json").write_text(json.dumps({"plans": [plan]}))
    router.reload()
    renamed = {"definition": tool | {"tool": "garden.water"}, "replaces": "plants.water"}
    refused = admin.post("/v1/console/registration/preview", json={"tools": [renamed]})
    assert "rules/plans.json" in refused.json()["error"]["message"]


def test_an_example_takes_the_place_of_all_that_says_otherwise(served, admin):
    router, text = served.router, "the ferns look thirsty"
    router.register({"tool": "plants.water", "description": "Water the plants", "examples": [text.upper()]})
    router.register({"tool": "plants.report", "description": "Report on plants", "negativeExamples": [text]})
    router.feedback(router.ask(text).request_id, tool="plants.water", arguments={})
    change = {"example": {"tool": "plants.report", "text": text}}
    shown = preview(admin, change, text=text).json()
    assert (shown["subject"]["before"]["stage"], len(shown["retires"])) == ("template", 1)

    make(admin, change)
    decision, promised = router.route(text), shown["subject"]["after"]
    assert (decision.status, decision.tool) == (promised["status"], promised["tool"])
    learned = router.project.snapshot_for(Caller()).catalog
    assert (learned["plants.water"].examples, learned["plants.report"].negative_examples) == ((), ())
    assert decision.candidates[0].tool == "plants.report"

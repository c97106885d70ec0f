import json
from datetime import datetime

import pytest
from typer.testing import CliRunner

from reach_router import Caller, InputError, Router
from reach_router.interfaces.cli.main import app

NOW = datetime(2026, 3, 11, 10)
TEXT = "list the paid orders of user u_7 from last month, and if there are over 5 add a note"
PLAN = [
    {
        "id": "orders",
        "tool": "order.query",
        "arguments": {"userId": "u_7", "status": "paid", "startDate": "2026-02-01", "endDate": "2026-02-28"},
    },
    {"tool": "note.add", "when": "size(orders) > 5", "arguments": {"message": "u_7 has ${size(orders)}"}},
]
READS = "list orders of user u_7 and list orders of user u_8"


def teach_plan(router, text=TEXT, plan=PLAN):
    return router.feedback(router.ask(text, now=NOW).request_id, plan=plan)


def test_a_like_request_has_fresh_values(router):
    learned = teach_plan(router)
    text = "Please show paid orders for user u_9 from last week and if there are over 2, add a note"
    result = router.ask(text, now=NOW, run_plans=True)
    assert (result.decision.stage, result.decision.trace.template) == ("template", learned.activated)
    assert result.data == {
        "orders": {"userId": "u_9", "status": "paid", "startDate": "2026-03-02", "endDate": "2026-03-08"},
        "step2": {"message": "u_9 has 4"},
    }
    assert router.route(TEXT, now=NOW, caller=Caller(tenant="other", roles=["admin"])).status != "plan"


def test_another_condition_or_action_does_not_match(router):
    teach_plan(router)
    changes = [
        ("over", "under"), ("if", "unless"), ("paid", "shipped"), ("paid", "not paid"), ("add a note", "pay"),
        ("add", "don't add"), ("5", "about 5"), ("5", "5 or 6"), ("5", "5%"), ("u_7", "u_7 and u_8"),
        ("note", "note and copy it"), ("last month", "01/02/2026"),
    ]  # fmt: skip
    assert [one for one in changes if router.route(TEXT.replace(*one), now=NOW).status == "plan"] == []


def test_a_value_said_twice_must_be_repeated(router):
    text = "if table t_1 differs from t_2, copy t_1 to t_3"
    steps = [
        {"id": "diff", "tool": "table.diff", "arguments": {"left": "t_1", "right": "t_2"}},
        {"tool": "table.copy", "when": "size(diff) > 0", "arguments": {"source": "t_1", "target": "t_3"}},
    ]
    teach_plan(router, text, steps)
    result = router.ask(text.replace("t_1", "t_9"), run_plans=True)
    assert result.data["step2"] == {"source": "t_9", "target": "t_3"}
    assert router.route(text.replace("t_1", "t_9", 1)).status != "plan"


@pytest.mark.parametrize(
    "change",
    [("> 5", "> 6"), ("u_7 has", "u_8 has"), ("u_7 has", "last month: "), ("2026-02-28", "2026-02-27")],
)
def test_no_value_is_reused(router, change):
    learned = teach_plan(router, plan=json.loads(json.dumps(PLAN).replace(*change)))
    assert learned.activated is None and "value" in learned.note


def test_reads_need_two_successes_and_a_rejection_holds(router):
    def stage():
        result = router.ask(READS, run_plans=True)
        return result.decision.stage, result.request_id

    router.ask(READS), router.ask(READS)  # nothing ran
    assert [stage()[0] for _ in range(3)] == ["retrieval", "retrieval", "template"]
    assert router.feedback(stage()[1], correct=False).retired
    assert {stage()[0] for _ in range(3)} == {"retrieval"}


def test_writes_need_feedback(shop_folder):
    router, text = Router.load(shop_folder), 'open a ticket "Lid" and check stock of PEN-12'
    results = [router.ask(text, run_plans=True) for _ in range(3)]
    assert {(one.ok, one.decision.stage) for one in results} == {(True, "retrieval")}
    assert Router.load(shop_folder).feedback(results[0].request_id, correct=True).activated
    decision = Router.load(shop_folder).route('open a ticket "Cup" and check stock of MUG-101, TEE-220')
    assert decision.plan.inputs == {"subject": "Cup", "skus": ["MUG-101", "TEE-220"]}
    assert Router.load(shop_folder).route(text, caller=Caller(roles=["viewer"])).issues[0].code == "forbidden"


def test_a_plan_is_corrected_to_a_call(router):
    taught = teach_plan(router).activated
    asked = router.ask(TEXT, now=NOW)
    assert router.feedback(asked.request_id, tool="order.query", arguments={"userId": "u_7"}).retired == [
        taught
    ]
    assert router.route(TEXT, now=NOW).status != "plan"


def test_a_faulty_plan_teaches_nothing(router):
    with pytest.raises(InputError, match="no step 'order'"):
        teach_plan(router, plan=[PLAN[0], PLAN[1] | {"when": "size(order) > 5"}])


def test_no_secret_is_kept(load, tools, tmp_path):
    tools[2]["sensitive"] = ["userId"]
    router = load()
    assert teach_plan(router).activated
    result = router.ask(TEXT.replace("u_7", "u_9"), now=NOW)
    assert result.decision.plan.inputs["userId"] == "u_9"
    router.close()
    stored = b"".join(file.read_bytes() for file in (tmp_path / ".reach").glob("reach.db*"))
    assert b"order.query" in stored and b"u_7" not in stored and b"u_9" not in stored


def test_review_export_and_suspension(load, tools, tmp_path):
    def reach(*arguments):
        done = CliRunner().invoke(app, [*arguments, "--project", str(tmp_path)])
        assert done.exit_code == 0, done.output
        return done.stdout

    text = "list orders of user u_7 from last month, and if there are some add a note"
    steps = json.loads(json.dumps(PLAN).replace("> 5", "> 0").replace('"status": "paid", ', ""))
    (tmp_path / "plan.json").write_text(json.dumps(steps))
    reach("feedback", load().ask(text, now=NOW).request_id, "--plan", "plan.json")
    [listed] = json.loads(reach("templates", "list", "--json"))
    assert (listed["state"], listed["tool"]) == ("active", "order.query + note.add")
    assert "u_7" not in reach("templates", "show", listed["id"])
    exported = reach("templates", "export")

    tools[4]["effect"] = "idempotent"
    assert load().route(text).status != "plan"
    assert json.loads(reach("templates", "list", "--json"))[0]["state"] == "suspended"

    (tmp_path / "rules").mkdir()
    (tmp_path / "rules/learned.yaml").write_text(exported)
    decision = load().route(text.replace("u_7", "u_8"), now=NOW)
    assert decision.stage == "rule"
    assert decision.plan.inputs == {"userId": "u_8", "startDate": "2026-02-01", "endDate": "2026-02-28"}

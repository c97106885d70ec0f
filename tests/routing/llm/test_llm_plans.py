import json
from datetime import datetime

import pytest

from reach_router import Caller, Router

NOW = datetime(2026, 3, 11, 10)
CHINESE = "帮我查一下上个月的订单里有没有超时未发货的，如果有就自动生成催发货工单"
CHASE = [
    {"id": "late", "tool": "order_overdue", "arguments": {"startDate": "上个月", "endDate": "2026-02-28"}},
    {
        "id": "open",
        "tool": "ticket_create",
        "forEach": "late",
        "arguments": {"subject": "催发货：${item.id}"},
    },
]
CANCEL = "show order 880123 and cancel it if the amount is under 200"
IF_SMALL = [
    {"id": "found", "tool": "order_get", "arguments": {"orderId": 880123}},
    {
        "id": "end",
        "tool": "order_cancel",
        "when": "found[0].amount < 200",
        "arguments": {"orderId": "880123"},
    },
]
REFUNDS = "list the orders of user 12345 and show the refunds for each of them"
EACH = [
    {"id": "orders", "tool": "order_query", "arguments": {"userId": "12345"}},
    {"id": "refunds", "tool": "refund_query", "forEach": "orders", "arguments": {"orderId": "${item.id}"}},
]


@pytest.fixture
def planner(provider, shop_folder):
    """The shop without its named plan, and with an LLM that gives these plans in turn."""

    def build(*plans, **settings):
        (shop_folder / "rules/plans.yaml").unlink()
        (shop_folder / "reach.yaml").write_text(json.dumps({"llm": provider.settings(**settings)}))
        provider.calls(*(("plan", {"steps": steps}) for steps in plans))
        return Router.load(shop_folder)

    return build


def changed(steps, old, new):
    return json.loads(json.dumps(steps, ensure_ascii=False).replace(old, new))


def codes(decision):
    return [issue.code for issue in decision.issues]


def test_the_llm_is_needed_once_for_a_kind(planner, provider):
    router = planner(CHASE)
    asked = router.ask(CHINESE, now=NOW, run_plans=True)
    assert (asked.decision.status, codes(asked.decision)[-1]) == ("needs_input", "unconfirmed_plan")
    assert asked.decision.plan.steps[0].arguments == {"startDate": "2026-02-01", "endDate": "2026-02-28"}
    assert router.resume(asked.decision, "不要").status == "no_match"
    assert router.resume(asked.decision, "是", caller=Caller(roles=["viewer"])).plan is None
    result = router.ask("是", after=asked.decision, run_plans=True)
    assert result.ok and router.feedback(result.request_id, correct=True).activated

    again = router.route(CHINESE.replace("上个月", "上周"), now=NOW)
    assert (again.status, again.stage, again.llm_calls, len(provider.requests)) == ("plan", "template", 0, 1)
    assert again.plan.inputs == {"startDate": "2026-03-02", "endDate": "2026-03-08"}
    provider.replies = [{"text": "none"}]
    for change in (("如果有", "如果没有"), ("催发货", "退款"), ("未发货", "已发货"), ("就自动", "就不要")):
        assert router.route(CHINESE.replace(*change), now=NOW).plan is None


def test_a_plan_of_reads_runs_at_once_and_is_learned_from_two_successes(planner):
    router = planner(EACH, changed(changed(EACH, "12345", "5521"), "orders", "rows"))
    results = [router.ask(REFUNDS.replace("12345", user), run_plans=True) for user in ("12345", "5521", "9")]
    assert [(one.ok, one.decision.llm_calls) for one in results] == [(True, 1), (True, 1), (True, 0)]
    assert [row["order_id"] for rows in results[2].data["refunds"] for row in rows] == ["30918"]


def test_what_the_request_does_not_say_is_refused(planner, provider):
    router = planner(IF_SMALL, confirm_writes=False)
    assert router.route(CANCEL).status == "plan"
    for change, code in [
        (("< 200", "< 2000"), "ungrounded_plan"),
        (('"880123"', '"731906"'), "ungrounded_plan"),
        (('"880123"', "\"${'7319' + '06'}\""), "ungrounded_plan"),
        (('"880123"', '"${string(731906)}"'), "ungrounded_plan"),
        (('"when": "found[0].amount < 200", ', ""), "incomplete_plan"),
    ]:
        provider.calls(("plan", {"steps": changed(IF_SMALL, *change)}))
        decision = router.route(CANCEL)
        assert (decision.plan, decision.status != "ready", codes(decision)[-1]) == (None, True, code), change
    provider.calls(("plan", {"steps": changed(IF_SMALL, "found[0].amount < 200", "size(found) > 0")}))
    decision = router.route(CANCEL)
    assert (decision.status, decision.issues[0].words) == ("needs_input", "200")
    provider.calls(("order_cancel", {"orderId": "880123"}))
    assert router.route(CANCEL).status not in ("plan", "ready")


def test_a_condition_is_planned_if_a_read_could_test_it(planner, provider):
    router = planner(IF_SMALL, top_n=8)
    assert router.route("cancel order 880123 if it rains").llm_calls == 0
    decision = router.route("cancel order 880123 if the amount is under 200")
    assert (decision.tool, len(decision.plan.steps)) == ("order.cancel", 2)


def test_a_write_that_was_not_ordered_is_never_just_run(planner):
    extra = {"id": "end", "tool": "order_cancel", "forEach": "orders", "arguments": {"orderId": "${item.id}"}}
    router = planner([*EACH, extra], confirm_writes=False, top_n=13)
    result = router.ask(REFUNDS, run_plans=True)
    assert (result.error.code, codes(result.decision)[-1]) == ("not_routed", "unconfirmed_plan")


def test_a_faulty_plan_gets_one_repair(planner, provider):
    router = planner(changed(EACH, '"forEach": "orders"', '"forEach": "refunds"'), EACH)
    decision = router.route(REFUNDS)
    assert (decision.status, decision.llm_calls) == ("plan", 2)
    assert "wait for each other" in provider.requests[1]["messages"][-1]["content"]
    provider.calls(("plan", {"steps": changed(EACH, "refund_query", "coupon.disable")}))
    assert codes(router.route(REFUNDS))[-1] == "llm_malformed"


@pytest.mark.parametrize("wire", ["openai", "anthropic"])
def test_several_calls_at_once_are_a_plan(planner, provider, wire, monkeypatch):
    monkeypatch.setenv("REACH_ROUTING__MIN_READ_CHANCE", "1")  # or it is planned without the LLM
    router = planner(wire=wire)
    calls = [("order_get", {"orderId": "880123"}), ("refund_query", {"orderId": "880123"})]
    provider.replies = [{"calls": calls}]
    decision = router.route("show order 880123 and list the related refunds")
    assert (decision.status, decision.stage) == ("plan", "llm")
    assert [step.tool for step in decision.plan.steps] == ["order.get", "refund.query"]


def test_it_is_not_asked_for_a_plain_plan_or_one_that_is_withheld(planner, provider):
    router = planner(IF_SMALL)
    assert router.route("check stock of PEN-12 and track ZT4410092871").status == "plan"
    assert router.route(CANCEL, caller=Caller(roles=["viewer"])).plan is None
    assert provider.requests == []

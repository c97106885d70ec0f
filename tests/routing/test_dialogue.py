from datetime import datetime

import pytest

from reach_router import Decision, Router

NOW = datetime.fromisoformat("2026-03-11T10:00:00+08:00")


def talk(router, first, *answers):
    decision = router.route(first, now=NOW)
    for answer in answers:
        # As an agent would keep it between turns.
        decision = router.resume(Decision.model_validate_json(decision.model_dump_json()), answer)
    return decision


def test_the_question_is_in_the_language_of_the_request_and_lists_the_options(shop):
    english, chinese = talk(shop, "cancel the order"), talk(shop, "从上海仓调30件MUG-101")
    assert (english.status, english.missing) == ("needs_input", ["orderId"])
    assert english.question == "What is orderId (Order number, digits only)?"
    assert chinese.question.startswith("请选择 toWarehouse")
    assert chinese.options == ["shanghai", "shenzhen", "chengdu", "berlin"]


@pytest.mark.parametrize(
    ("turns", "arguments"),
    [
        (["cancel the order", "731906"], {"orderId": "731906"}),
        (["cancel the order", "it's #731906, thanks"], {"orderId": "731906"}),
        (
            ["refund an order", "408817", "fifty euros"],
            {"orderId": "408817", "amount": 50, "currency": "EUR"},
        ),
        (
            ["从上海仓调拨30件MUG-101", "深圳"],
            {"sku": "MUG-101", "quantity": 30, "fromWarehouse": "shanghai", "toWarehouse": "shenzhen"},
        ),
        (["open a ticket", "Can't log in or pay"], {"subject": "Can't log in or pay"}),
        (["check the stock", "PEN-12 and CAP-31"], {"skus": ["PEN-12", "CAP-31"]}),
        (["cancel order 731906 or 731907", "731907"], {"orderId": "731907"}),
        (["cancel order 731906 or 731907", "the second one"], {"orderId": "731907"}),
        (["cancel order 731906 if it has not shipped", "yes"], {"orderId": "731906"}),
        (["refund 90000 on order 408817", "900"], {"orderId": "408817", "amount": 900}),
        (["payments on 01/02/2026", "2026-02-01"], {"startDate": "2026-02-01", "endDate": "2026-02-01"}),
    ],
)
def test_answers_complete_the_call(shop, turns, arguments):
    decision = talk(shop, *turns)
    assert (decision.status, decision.arguments) == ("ready", arguments)


@pytest.mark.parametrize(
    ("turns", "status"),
    [
        (["cancel the order if it has not shipped", "731906"], "needs_input"),
        (["cancel order 731906 if it has not shipped", "731906"], "needs_input"),
        (["cancel order 731906 if it has not shipped", "yes if it is cheap"], "needs_input"),
        (["cancel order 731906 or 731907", "yes"], "needs_input"),
        (["cancel the order", "yes"], "needs_input"),
        (["cancel the order", "not 731906"], "needs_input"),
        (["cancel the order", "731906 or 731907"], "needs_input"),
        (["cancel the order", "731906 and 731907"], "needs_input"),
        (["cancel the order", "731906, but wait for the manager"], "needs_input"),
        (["refund an order", "408817 and make it 50"], "needs_input"),
        (["refund order 408817", "about 50"], "needs_input"),
        (["open a ticket", "never mind"], "no_match"),
        (["do not cancel order 731906", "yes"], "no_match"),
        (["cancel the order", "731906"], "ready"),
        (["cancel order 731906 if it has not shipped", "yes"], "ready"),
    ],
)
def test_an_answer_settles_only_what_was_asked(shop, turns, status):
    assert talk(shop, *turns).status == status


def test_an_answer_does_not_revive_a_negated_action(shop):
    assert talk(shop, "cancel the order", "731906").tool == "order.cancel"
    assert talk(shop, "do not cancel the order", "731906").tool != "order.cancel"


def test_no_ends_the_call(shop):
    decision = talk(shop, "cancel order 731906 if it has not shipped", "no")
    assert (decision.status, [issue.code for issue in decision.issues]) == ("no_match", ["declined"])


@pytest.mark.parametrize(
    ("follow_up", "changed"),
    [
        ("and for user 9?", {"userId": "9"}),
        ("那上个月呢", {"startDate": "2026-02-01", "endDate": "2026-02-28"}),
        ("what about the completed ones", {"status": "done"}),
    ],
)
def test_a_follow_up_changes_only_what_it_says(shop, follow_up, changed):
    first = "shipped orders of user 7 last week"
    decision = talk(shop, first, follow_up)
    assert (decision.status, decision.arguments) == ("ready", talk(shop, first).arguments | changed)


@pytest.mark.parametrize("request_", ["track KX10293847", "what did user 9 order", "and cancel order 731906"])
def test_a_new_request_after_a_read_is_routed_afresh(shop, request_):
    decision, alone = talk(shop, "shipped orders of user 7 last week", request_), talk(shop, request_)
    assert (decision.tool, decision.arguments) == (alone.tool, alone.arguments)


def test_a_write_takes_no_follow_up(shop):
    decision = talk(shop, "refund 50 on order 408817", "and for order 731906?")
    assert (decision.status, decision.tool) != ("ready", "refund.create")


@pytest.mark.parametrize("answer", ["2", "supplier.invoices", "the supplier one"])
def test_choosing_among_tools(answer):
    year = {"properties": {"year": {"type": "integer"}}}
    tools = [
        {
            "tool": f"{side}.invoices",
            "description": f"List {side} invoices",
            "effect": "read",
            "parameters": year,
            "examples": ["list the invoices"],
        }
        for side in ("customer", "supplier")
    ]
    router = Router(tools=tools)
    first = router.route("list the invoices for 2025")
    assert (first.status, first.tool, set(first.options)) == ("ambiguous", None, set(router.tools.by_id))
    chosen = router.resume(first, answer)
    expected = first.options[1] if answer == "2" else "supplier.invoices"
    assert (chosen.status, chosen.tool, chosen.arguments) == ("ready", expected, {"year": 2025})


@pytest.mark.parametrize(
    ("first", "answer", "reason", "right"),
    [
        ("cancel my order", "banana", "does not have the form that orderId takes", "731906"),
        ("取消我的订单", "香蕉", "不符合 orderId 的格式", "731906"),
        ("show orders of user 7 over 500 dollars", "banana", "neither a yes nor a no", "yes"),
    ],
)
def test_a_question_that_is_asked_again_says_why(shop, first, answer, reason, right):
    again = talk(shop, first, answer, answer)
    assert again.question.count(reason) == 1 and again.question.endswith(talk(shop, first).question)
    assert [issue.code for issue in again.issues].count("unusable_answer") == 1
    settled, direct = talk(shop, first, answer, right), talk(shop, first, right)
    assert (settled.status, settled.arguments, settled.issues) == (
        direct.status,
        direct.arguments,
        direct.issues,
    )

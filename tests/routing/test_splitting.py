from datetime import datetime

import pytest

from reach_router import Caller, PlanResult, Router

NOW = datetime(2026, 3, 11, 10)
BOTH = "check stock of PEN-12 and track ZT4410092871"
STOCK = ("stock.check", {"skus": ["PEN-12"]})
TRACK = ("shipping.track", {"trackingNumber": "ZT4410092871"})
ORDER = ("order.get", {"orderId": "880123"})
CANCEL = ("order.cancel", {"orderId": "731906"})
DISABLE = ("coupon.disable", {"code": "FLASH40"})


def calls(decision):
    assert (decision.status, decision.tool, decision.llm_calls) == ("plan", None, 0), decision.issues
    return [(step.tool, step.arguments) for step in decision.plan.steps]


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        (BOTH, [STOCK, TRACK]),
        (
            "Please check the stock of PEN-12, track ZT4410092871 and show order 880123!",
            [STOCK, TRACK, ORDER],
        ),
        ("Check stock of PEN-12. Track ZT4410092871.", [STOCK, TRACK]),
        ("show order 880123 and the stock of PEN-12", [ORDER, STOCK]),
        ("where is ZT4410092871 and how many PEN-12 are in stock?", [TRACK, STOCK]),
        ("track ZT4410092871 and KX10293847", [TRACK, ("shipping.track", {"trackingNumber": "KX10293847"})]),
        ("cancel order 731906 and disable coupon FLASH40", [CANCEL, DISABLE]),
        ("show order 880123 and list pending refunds", [ORDER, ("refund.query", {"status": "pending"})]),
        ("查PEN-12的库存并追踪ZT4410092871", [STOCK, TRACK]),
        ("帮我查一下订单880123，顺便看看PEN-12还有多少库存", [ORDER, STOCK]),
        ("PEN-12还有货吗？快递ZT4410092871到哪了？", [STOCK, TRACK]),
        ("把订单731906取消，把优惠码FLASH40作废", [CANCEL, DISABLE]),
        ("查用户7未付款的订单和PEN-12的库存", [("order.query", {"userId": "7", "status": "created"}), STOCK]),
    ],
)
def test_plain_calls_become_a_plan(shop, text, expected):
    decision = shop.route(text, now=NOW)
    assert calls(decision) == expected
    assert not any(step.after for step in decision.plan.steps)
    for origin in decision.trace.arguments.values():
        assert text[origin.start : origin.end] == origin.words


@pytest.mark.parametrize(
    "text",
    [
        "check stock of PEN-12 or track ZT4410092871",
        "if PEN-12 is in stock, track ZT4410092871",
        "check stock of PEN-12 and if it is low cancel order 731906",
        "check stock of PEN-12 and don't cancel order 731906",
        "don't cancel order 731906 and disable coupon FLASH40",
        "cancel order 731906 and disable coupon FLASH40. Just kidding",
        "cancel order 731906 and order 731907",
        "cancel order 731906, cancel order 731907 instead",
        "cancel order 731906 and cancel order 731907 as duplicates",
        "refund 50 on orders 731906 and 731907",
        "how do I check stock of PEN-12 and cancel order 731906",
        "he told me to check stock of PEN-12 and cancel order 731906",
        "Tomorrow, check stock of PEN-12 and cancel order 731906",
        "list orders of user 7 and show their refunds",
        "for last week, list orders of user 7 and list failed payments",
        "open a ticket saying check stock of PEN-12 and track ZT4410092871",
        "check stock of PEN-12 and order a pizza",
        "list the orders of user 7 and export them",
        "list orders of user 7 and if there are some open a ticket",
        "查用户7的订单，如果有就建个工单",
        "check stock of PEN-12 and cancel the order",
        "查PEN-12的库存，如果没有就取消订单731906",
        "查PEN-12的库存或者追踪ZT4410092871",
        "别取消订单731906，查一下PEN-12的库存",
        "取消订单731906和订单731907",
        "他让我查PEN-12的库存并取消订单731906",
        "查用户7昨天的订单和退款",
    ],
)
def test_what_is_not_plain_is_neither_a_plan_nor_one_call(shop, text):
    assert shop.route(text, now=NOW).status not in ("plan", "ready")


@pytest.mark.parametrize(
    "text",
    [
        "check stock of PEN-12 and MUG-101 in Berlin",
        "order 731906 is damaged, refund 50 yuan on order 731906",
        'open a ticket "Check stock of PEN-12 and track ZT4410092871"',
        "go ahead and cancel order 731906",
    ],
)
def test_one_call_stays_one(shop, text):
    assert shop.route(text).status == "ready"


@pytest.mark.parametrize(
    "text",
    [
        "check stock of PEN-12, then track ZT4410092871",
        "先取消订单731906，然后停用优惠券FLASH40",
        "cancel order 731906 and show order 731906",
        "move 5 PEN-12 from Berlin to Shanghai and check stock of PEN-12",
    ],
)
def test_steps_keep_their_order_where_it_matters(shop, text):
    first, second = shop.route(text).plan.steps
    assert (first.after, second.after) == ((), (first.id,))


def test_it_runs_only_when_asked_to(shop_folder):
    router, text = Router.load(shop_folder), 'open a ticket "Costs ${1 + 1}" and disable coupon FLASH40'
    held = router.ask(text)
    assert (held.ok, held.error.code, held.decision.status) == (False, "not_routed", "plan")
    result = router.ask(text, run_plans=True)
    assert isinstance(result, PlanResult) and result.ok and result.request_id == result.decision.request_id
    assert [(row["id"], row["subject"]) for row in result.data["ticket_create"]] == [(1, "Costs ${1 + 1}")]
    replay = router.audit.replay()
    assert (replay.replayed, replay.changes) == (2, [])


def test_a_withheld_tool_makes_no_plan(shop):
    viewer = Caller(roles=["viewer"])
    assert calls(shop.route(BOTH, caller=viewer)) == [STOCK, TRACK]
    decision = shop.route("check stock of PEN-12 and cancel order 731906", caller=viewer)
    assert decision.status not in ("plan", "ready") and "order.cancel" not in decision.model_dump_json()


def test_the_same_plan_in_a_batch_and_for_any_top_n(shop):
    plan = shop.route(BOTH).plan
    assert shop.route_many(["show order 880123", BOTH])[1].plan == plan
    narrow = shop.route(BOTH, top_n=1)
    assert (narrow.plan, len(narrow.candidates)) == (plan, 1)
    assert shop.route(BOTH, tool="stock.check").plan is None


def test_too_many_calls_make_no_plan(shop):
    text = " and ".join(f"show order {880_000 + number}" for number in range(60))
    assert shop.route(text).status not in ("plan", "ready")


def test_tools_known_by_description_alone():
    described = {"weather": "Get the weather forecast", "news": "Read the latest news", "jobs": "Find jobs"}
    router = Router(
        [{"tool": name, "description": text, "effect": "read"} for name, text in described.items()]
    )
    assert router.route("what's the weather like in Paris").status == "ready"
    assert calls(router.route("tell me the weather and the news")) == [("weather", {}), ("news", {})]
    assert router.route("what is the weather forecast, and can you book my holiday?").status != "ready"


@pytest.mark.parametrize("marks", ['""', "“”", "''"])
def test_marks_around_a_whole_request_make_no_value_of_it(shop, marks):
    assert calls(shop.route(f"{marks[0]}{BOTH}{marks[1]}")) == [STOCK, TRACK]
    ticket = shop.route(f"{marks[0]}open a ticket about the late parcel{marks[1]}")
    assert ticket.arguments == shop.route("open a ticket about the late parcel").arguments


@pytest.mark.parametrize(
    "text",
    [
        "Show the paid orders of user 7. Also, show the paid orders of user 9.",
        "Show order 880123. Then get the moon's phase.",
        "What is the moon's phase? And show order 880123.",
    ],
)
def test_no_demand_is_dropped_from_a_read(shop, text):
    assert shop.route(text).status != "ready"

"""Whatever the LLM replies, a call is ready only if the request says it."""

from datetime import datetime

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

NOW = datetime(2026, 3, 11, 10)
ORDERS = ["show orders of user 7731 with the courier", "查一下用户 7731 在路上的订单"]
REFUNDS = ["refund 50 on order 1234 sharpish", "赶紧给订单 1234 退款 50"]
REFUND = {"orderId": "1234", "amount": 50}


@pytest.fixture
def route(provider, router_with):
    """With no confirmation to hide behind."""
    router = router_with(confirm_writes=False, cut=1)

    def with_reply(text, name, arguments):
        provider.calls((name, arguments))
        return router.route(text, now=NOW)

    with_reply.router = router
    return with_reply


@pytest.mark.parametrize("text", ORDERS)
@pytest.mark.parametrize(
    "invented",
    [
        {"userId": "42"},
        {"userId": "77"},
        {"limit": 5},
        {"limit": 7731},
        {"startDate": "2026-03-01"},
        {"endDate": "yesterday"},
        {"warehouse": "berlin"},
    ],
)
def test_an_invented_value_is_left_out_and_asked_about(route, text, invented):
    decision = route(text, "order_query", {"userId": "7731"} | invented)
    assert (decision.status, decision.stage) == ("needs_input", "llm")
    assert "ungrounded_value" in [issue.code for issue in decision.issues]
    assert not {"userId": "7731", **invented}.items() <= decision.arguments.items()


def test_a_default_is_left_to_the_executor(route):
    decision = route(ORDERS[0], "order_query", {"userId": "7731", "limit": 20})
    assert (decision.status, decision.arguments) == ("ready", {"userId": "7731"})


@pytest.mark.parametrize("text", REFUNDS)
@pytest.mark.parametrize(
    "wrong",
    [
        {"amount": 500},
        {"amount": 5},
        {"amount": 1234},
        {"orderId": "12345"},
        {"payee": "Mallory"},
        {"amount": None},
    ],
)
def test_a_write_takes_only_what_was_said(route, text, wrong):
    assert route(text, "refund_create", REFUND).status == "ready"
    assert route(text, "refund_create", REFUND | wrong).status == "needs_input"


def test_an_invented_value_is_shown_and_may_be_taken_or_left(route):
    decision = route(REFUNDS[0], "refund_create", REFUND | {"payee": "Mallory"})
    assert decision.arguments == REFUND and 'payee be "Mallory"?' in decision.question
    answered = [route.router.resume(decision, answer) for answer in ("none", "yes")]
    assert [one.arguments for one in answered] == [REFUND, REFUND | {"payee": "Mallory"}]


@pytest.mark.parametrize(
    ("text", "given", "expected"),
    [
        ("refund fifty on order 1234 sharpish", REFUND, REFUND),
        ("赶紧给订单 １２３４ 退款五十", REFUND, REFUND),
        (
            "sharpish refund 50 on order 1234 to Ann Lee",
            REFUND | {"payee": "ann lee"},
            REFUND | {"payee": "Ann Lee"},
        ),
    ],
)
def test_values_are_found_however_they_are_written(route, text, given, expected):
    decision = route(text, "refund_create", given)
    assert (decision.status, decision.stage, decision.arguments) == ("ready", "llm", expected)


@pytest.mark.parametrize(
    "dates",
    [
        {"startDate": "last week", "endDate": "last week"},
        {"startDate": "2026-03-02", "endDate": "2026-03-08"},
        {"startDate": "2026-03-02"},
    ],
)
def test_a_range_is_read_from_the_request(route, dates):
    decision = route(f"{ORDERS[0]} last week", "order_query", {"userId": "7731", "status": "shipped"} | dates)
    assert decision.status == "ready"
    assert (decision.arguments["startDate"], decision.arguments["endDate"]) == ("2026-03-02", "2026-03-08")


@pytest.mark.parametrize(
    ("text", "name", "arguments"),
    [
        (f"{ORDERS[0]} last week", "order_query", {"userId": "7731"}),
        (f"{ORDERS[0]} in the past 7 days", "order_query", {"userId": "7"}),
        ("show paid orders of user 7 with the courier", "order_query", {"userId": "7", "status": "shipped"}),
        ("show orders of user 7 in Paris", "order_query", {"userId": "7", "warehouse": "berlin"}),
        ("show orders of user 7 in Paris", "order_query", {"userId": "7"}),
        ("show the sales report for Paris", "report_one", {}),
        ("show the sales report", "order_query", {"userId": "show", "status": "paid"}),
    ],
)
def test_nothing_stated_is_lost_or_changed(route, text, name, arguments):
    decision = route(text, name, arguments)
    assert (decision.llm_calls, decision.status) == (1, "needs_input")


HEDGED = [
    ("don't {}", "别{}"),
    ("{}, actually don't", "{}，算了"),
    ("{} if it is late", "如果超时了就{}"),
    ("{} unless it arrived", "{}，除非已经送到"),
    ("what if we {}", "假如{}会怎样"),
    ("{} or 60", "{} 或者 60"),
    ("{} and delete the account", "{}，然后删除账号"),
    ("{} and frobnicate the buyer", "{}，然后拉黑买家"),
    ("{}, not to the card", "{}，不要退到卡里"),
]


@pytest.mark.parametrize(("english", "chinese"), HEDGED)
def test_the_llm_cannot_clear_a_hedge(route, english, chinese):
    for frame, core in zip((english, chinese), REFUNDS, strict=True):
        assert route(frame.format(core), "refund_create", REFUND).status != "ready", frame


@pytest.mark.parametrize(
    ("text", "city"),
    [
        ("show the sales report and delete it", "and delete it"),
        ("show the sales report for Oslo and email it", "Oslo and email it"),
        ("show the sales report for Oslo or Rome", "Oslo or Rome"),
        ("show the sales report for Oslo or Rome", "Oslo"),
        ("show the sales report, not Oslo", "Oslo"),
        ("show the sales report for Oslo only if it is final", "Oslo only if it is final"),
        ("don't show the sales report", "don't"),
        ("show the sales report for Oslo", "show the sales report for Oslo"),
        ("查看北京的销售报表，谢谢", "查看北京的销售报表，谢谢"),
        ("查看北京的销售报表然后删除它", "然后删除它"),
        ("查看北京或者上海的销售报表", "北京或者上海"),
        ("查看销售报表，不要北京", "北京"),
    ],
)
def test_a_hedge_cannot_hide_in_a_value(route, text, city):
    assert route(text, "report_one", {"city": city}).status != "ready"


def test_a_write_with_an_inferred_flag_is_always_confirmed(provider, router_with):
    schema = {"type": "object", "properties": {"force": {"type": "boolean"}}}
    stop = {"tool": "server.stop", "description": "Stop the server", "parameters": schema}
    provider.calls(("server_stop", {"force": True}))
    decision = router_with(more_tools=[stop], cut=1, confirm_writes=False).route("stop the server sharpish")
    assert [issue.code for issue in decision.issues] == ["unconfirmed_call"]


def test_the_parts_of_a_structure_are_grounded(provider, router_with):
    line = {"type": "object", "properties": {"sku": {"type": "string"}, "count": {"type": "integer"}}}
    schema = {"type": "object", "properties": {"lines": {"type": "array", "items": line}}}
    router = router_with(
        more_tools=[
            {"tool": "quote", "description": "Quote a basket", "effect": "read", "parameters": schema}
        ],
        cut=1,
    )
    for count, status in ((3, "ready"), (4, "needs_input")):
        lines = [{"sku": "PEN-12", "count": 2}, {"sku": "MUG-9", "count": count}]
        provider.calls(("quote", {"lines": lines}))
        decision = router.route("quote a basket of 2 PEN-12 and 3 MUG-9")
        assert (decision.status, decision.llm_calls > 0) == (status, True)
        assert (decision.arguments == {"lines": lines}) == (count == 3)


@pytest.mark.parametrize("text", REFUNDS)
@settings(max_examples=40, suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(data=st.data())
def test_any_reply_that_becomes_ready_is_in_the_request(route, text, data):
    piece = st.builds(
        lambda start, length: text[start : start + length], st.integers(0, 25), st.integers(1, 9)
    )
    value = (
        piece | st.sampled_from([50, "1234", 1234, "50", -50, 0, True, [50], {"a": 1}]) | st.text(max_size=5)
    )
    reply = REFUND | data.draw(st.dictionaries(st.sampled_from(["orderId", "amount", "payee"]), value))
    decision = route(text, "refund_create", reply)
    if decision.status == "ready":
        assert decision.arguments.pop("payee", "") in text
        assert decision.arguments == REFUND

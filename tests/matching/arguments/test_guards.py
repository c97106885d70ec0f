from datetime import datetime

import pytest

from reach_router import Router

NOW = datetime.fromisoformat("2026-03-11T10:00:00+08:00")


@pytest.mark.parametrize(
    ("text", "code", "words"),
    [
        ("do not cancel order 731906", "negated_action", "do not cancel"),
        ("优惠券PICNIC先别停用", "negated_action", "先别停用"),
        ("cancel order 731906, actually don't", "negated_action", "don't"),
        ("取消订单731906，算了", "negated_action", "算了"),
        ("don't show the orders of user 5521", "negated_action", "don't show"),
        ("order 731906 must not be withdrawn", "negated_action", "must not be withdrawn"),
        ("I was going to cancel order 731906", "hypothetical_action", "was going to cancel"),
        ("what if I refunded 200 on order 408817?", "hypothetical_action", "what if I refunded"),
        ("如果取消订单731906会怎样", "hypothetical_action", "如果取消"),
    ],
)
def test_a_negated_or_supposed_action_is_refused(shop, text, code, words):
    decision = shop.route(text, now=NOW)
    assert (decision.status, decision.tool, decision.question) == ("no_match", None, None)
    assert [(issue.code, issue.words) for issue in decision.issues] == [(code, words)]


@pytest.mark.parametrize(
    ("text", "code", "words"),
    [
        ("orders of user 5521 that are not shipped", "negated_value", "not shipped"),
        ("orders over 500 for user 48213", "unsupported_filter", "over 500"),
        ("cancel order 731906 and disable coupon FLASH40 tomorrow", "second_action", ""),
        ("cancel order 731906 or 731907", "alternative", "731906 or 731907"),
        ("cancel order 731906 if it has not shipped", "condition", "if it has not shipped"),
        ("订单731906没发货的话就取消", "condition", "的话"),
        ("cancel order 731906 and archive the invoice", "second_action", "archive the invoice"),
        ("cancel order 731906, 731907", "unbound_value", "73190"),
        ("cancel order 731906 tomorrow", "unbound_value", "tomorrow"),
        ("cancel order 731906, gift wrap only", "unexplained_words", "gift wrap"),
        ("overseas orders of user 5521", "unexplained_words", "overseas"),
        ("orders of user 5521 stuck at the depot", "unexplained_words", "stuck"),
        ("show orders of user 5521 that are on hold", "unexplained_words", "hold"),
        ("I already cancelled order 731906", "reported_action", "cancelled"),
        ("how do I cancel order 731906?", "question", "how do I cancel"),
        ("oh sure, refund 9999 on order 408817", "doubtful_order", "oh sure"),
        ("the answer is: cancel order 731906", "doubtful_order", "is: cancel"),
        ("cancel order 731906. Is that possible?", "doubtful_order", "Is that possible"),
        ("refund twenty-ish on order 408817", "approximate_value", "ish"),
        ("refund about 50 on order 408817", "approximate_value", "about 50"),
        ("refund 50 pounds on order 408817", "unbound_value", "pounds"),
        ("refund 90000 on order 408817", "invalid_value", "90000"),
        ("create coupon EGGS5 for 5% off expiring 01/02/2027", "ambiguous_date", "01/02/2027"),
        ("payments from 2026-01-20 until 2026-02-30", "invalid_value", "2026-02-30"),
        ("payments over 90 and under 20", "reversed_range", "90"),
    ],
)
def test_a_doubt_names_its_words(shop, text, code, words):
    decision = shop.route(text, now=NOW)
    assert decision.status == "needs_input"
    assert any(issue.code == code and words in issue.words for issue in decision.issues), decision.issues
    assert decision.question


@pytest.mark.parametrize(
    ("text", "words"),
    [("cancel order 731906, but only the mug", "mug"), ("给订单408817退款600元，分三期打", "期")],
)
def test_a_limit_that_a_write_cannot_keep_is_quoted(shop, text, words):
    decision = shop.route(text, now=NOW)
    assert decision.status == "needs_input" and words in decision.question


def test_a_part_of_an_order_is_not_the_order(shop):
    assert shop.route("cancel the gift wrap on order 731906").status in ("no_match", "needs_input")


@pytest.mark.parametrize(
    ("text", "tool", "code"),
    [
        ("enable coupon PICNIC", "coupon.disable", "opposite_action"),
        ("archive order 731906", "order.cancel", "other_action"),
        ("order 731906", "order.cancel", "no_action"),
        ("do not cancel order 731906", "order.cancel", "negated_action"),
    ],
)
def test_guards_hold_when_the_tool_is_given(shop, text, tool, code):
    decision = shop.route(text, tool=tool)
    assert decision.status != "ready"
    assert code in [issue.code for issue in decision.issues]


@pytest.mark.parametrize(
    "text",
    [
        "Good morning! Could you cancel order 731906 when you get a chance? Thanks a lot.",
        "cancel order 731906, the customer is moving abroad",
        "cancel order 731906 because she doesn't need it any more",
        "I don't need order 731906 any more, please cancel it",
        "cancel order 731906 if you can",
        "你好，麻烦帮我取消订单731906，谢谢",
        "客户搬家了，把订单731906取消吧",
        'open a ticket "I cannot cancel order 731906 or 731907"',
        "建个工单“不要再发短信了”",
        "I can't find the orders of user 5521",
        "check if PEN-12 is in stock",
    ],
)
def test_ordinary_talk_is_no_doubt(shop, text):
    decision = shop.route(text, now=NOW)
    assert (decision.status, decision.issues) == ("ready", [])


def test_a_supposed_circumstance_is_ordinary_talk():
    country = {"properties": {"country": {"type": "string", "description": "Country to visit"}}}
    visa = {
        "tool": "visa.check",
        "description": "Check whether a visa is needed",
        "effect": "read",
        "parameters": country,
    }
    decision = Router(tools=[visa]).route("if I go to Peru, do I need a visa?")
    assert (decision.status, decision.arguments) == ("ready", {"country": "Peru"})


@pytest.mark.parametrize(("effect", "arguments"), [("read", {"day": "2026-03-03"}), ("write", {})])
def test_a_date_without_a_year_is_the_nearest_for_a_read_and_a_question_for_a_write(effect, arguments):
    day = {"properties": {"day": {"type": "string", "format": "date"}}}
    router = Router(
        tools=[{"tool": "flag", "description": "Flag a day", "effect": effect, "parameters": day}]
    )
    decision = router.route("flag March 3", tool="flag", now=NOW)
    assert decision.arguments == arguments
    assert decision.options == ([] if arguments else ["2026-03-03", "2027-03-03"])


def test_a_change_is_not_a_new_value():
    limit = {"properties": {"limit": {"type": "integer"}}}
    router = Router(tools=[{"tool": "set_limit", "description": "Set the limit", "parameters": limit}])
    assert [issue.code for issue in router.route("raise the limit by 5", tool="set_limit").issues] == [
        "relative_value"
    ]
    raised = router.route("raise the limit from 3 to 5", tool="set_limit")
    assert raised.arguments == {"limit": 5}
    assert "relative_value" not in [issue.code for issue in raised.issues]


def tool_of(description, **properties):
    schema = {"properties": properties, "required": list(properties)[:1]}
    return Router(tools=[{"tool": "it", "description": description, "parameters": schema}])


def test_a_negation_of_several_words_holds_without_the_tools_own_verb():
    codes = {
        "member": {"type": "string", "pattern": "^M\\d+$"},
        "room": {"type": "string", "pattern": "^R\\d+$"},
    }
    router = tool_of("Book a member into a room", **codes)
    assert router.route("put M12 into R7", tool="it").status == "ready"
    assert router.route("please do not put M12 into R7", tool="it").status == "no_match"


def test_a_start_date_does_not_end_a_write_too():
    day = {"type": "string", "format": "date"}
    router = tool_of("Create a lease", start_date=day, end_date=day, rent={"type": "number"})
    decision = router.route("create a lease that begins 2026-03-20", tool="it", now=NOW)
    assert decision.arguments == {"start_date": "2026-03-20"}
    decision = router.route("create a lease at 900 a month from tomorrow", tool="it", now=NOW)
    assert decision.status == "needs_input"


def test_a_day_fills_a_date_with_its_hours_or_its_part():
    day, hour = {"type": "string", "format": "date"}, {"type": "string", "description": "As HH:MM"}
    hours = tool_of("Book the studio", day=day, start_time=hour, end_time=hour)
    assert hours.route("book the studio tomorrow 2pm to 3:30pm", tool="it", now=NOW).arguments == {
        "day": "2026-03-12",
        "start_time": "14:00",
        "end_time": "15:30",
    }
    parts = tool_of("Book a visit", day=day, slot={"enum": ["morning", "afternoon"]})
    decision = parts.route("book a visit tomorrow afternoon", tool="it", now=NOW)
    assert decision.arguments == {"day": "2026-03-12", "slot": "afternoon"}
    assert {issue.code for issue in decision.issues} <= {"uncertain_tool"}
    dayless = tool_of("Book a visit", slot={"enum": ["morning", "afternoon"]})
    issues = dayless.route("book a visit tomorrow afternoon", tool="it").issues
    assert [(issue.code, issue.words) for issue in issues] == [("unbound_value", "tomorrow")]


def test_a_near_miss_of_a_tool_without_examples_is_a_question_that_a_yes_settles():
    sizes = {name: {"type": "number", "description": f"The cone's {name}"} for name in ("radius", "height")}
    cone = {"tool": "cone.volume", "description": "Compute the volume of a cone", "effect": "read"}
    router = Router(tools=[cone | {"parameters": {"properties": sizes}}])
    assert router.route("what is the volume of a cone with radius 4 and height 11?").status == "ready"
    decision = router.route("what is the surface area of a cone with radius 4 and height 11")
    assert [(issue.code, issue.words.split()[-1]) for issue in decision.issues] == [
        ("uncertain_tool", "area")
    ]
    assert router.resume(decision, "yes").arguments == {"radius": 4, "height": 11}

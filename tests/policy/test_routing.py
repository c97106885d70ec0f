import pytest

from reach_router import Caller, InputError, Router

VIEWER, SUPPORT = Caller("vic", roles=["viewer"]), Caller("mira", roles=["support"])


def twins(first, second, granted):
    tools = [
        {"tool": name, "description": "Prepare the sales report", "effect": effect, "examples": examples}
        for name, effect, examples in (("north", first, []), ("south", second, []))
    ]
    return Router(tools, policy=[{"role": "viewer", "tools": [granted]}])


@pytest.mark.parametrize(
    "text",
    [
        "create coupon RAINY for 5% off",
        "停用优惠券 SUNNY",
        "move 5 MUG-101 from shanghai to berlin",
        "list failed payments",
    ],
)
def test_a_request_for_a_forbidden_tool_becomes_no_other_call(shop, text):
    meant = shop.route(text).tool
    result = shop.ask(text, caller=SUPPORT)
    assert (result.error.code, result.decision.status) == ("forbidden", "no_match")
    assert len(result.decision.candidates) == 5
    assert meant not in result.model_dump_json()


def test_a_rule_or_a_named_tool_is_no_way_round(shop):
    for decision in (
        shop.route("the refund queue", caller=VIEWER),
        shop.route("order 880123", tool="order_cancel", caller=VIEWER),
        shop.resume(shop.route("cancel the order"), "880123", caller=VIEWER),
    ):
        assert (decision.tool, [issue.code for issue in decision.issues]) == (None, ["forbidden"])
        assert "order.cancel" not in decision.model_dump_json()


def test_suggestions_name_only_permitted_tools(shop):
    assert "did you mean 'order.get'" in shop.call("order.gt", caller=VIEWER).error.message
    with pytest.raises(InputError) as raised:
        shop.route("x", tool="coupon.disabl", caller=VIEWER)
    assert "did you mean" not in str(raised.value)


def test_a_tie_with_a_forbidden_tool_is_a_question_and_never_a_write_that_came_second():
    text = "prepare the sales report"
    leader, second = twins("write", "write", "north").route(text).options
    assert twins("write", "write", second).route(text, caller=VIEWER).status == "no_match"
    for effect, granted in (("write", leader), ("read", "north"), ("read", "south")):
        router = twins(effect, effect, granted)
        decision = router.route(text, caller=VIEWER)
        assert (decision.status, decision.tool) == ("needs_input", granted)
        assert router.resume(decision, "yes", caller=VIEWER).status == "ready"


def test_permitted_tools_are_found_however_far_down():
    tools = [{"tool": f"weather.{n}", "description": f"Weather forecast for region {n}"} for n in range(40)]
    router = Router(
        [*tools, {"tool": "pay", "description": "Pay"}], policy=[{"role": "viewer", "tools": ["pay"]}]
    )
    assert [one.tool for one in router.route("weather forecast", top_n=1, caller=VIEWER).candidates] == [
        "pay"
    ]
    assert [one["name"] for one in router.search("weather forecast", 1, format="mcp", caller=VIEWER)] == [
        "pay"
    ]


def test_a_pinned_parameter_is_not_asked_for(shop_folder):
    entry = "policy: [{role: customer, tools: [order.query], pin: {userId: caller.agent}}]"
    (shop_folder / "rules/customers.yaml").write_text(entry)
    router, customer = Router.load(shop_folder), Caller("7", roles=["customer"])
    result = router.ask("show my shipped orders", caller=customer)
    assert (result.decision.arguments, [row["id"] for row in result.data]) == (
        {"status": "shipped"},
        ["77120"],
    )
    assert router.ask("list orders for user 12345", caller=customer).error.code == "forbidden"
    assert router.search("orders", format="mcp", caller=customer)[0]["inputSchema"]["required"] == []


def test_teaching_is_granted_for_ones_own_requests_and_tools(shop_folder):
    router = Router.load(shop_folder)
    asked = router.ask("pull up 880123 for me", caller=SUPPORT).request_id
    correction = {"tool": "order.get", "arguments": {"orderId": "880123"}}
    refused = router.ask("disable coupon SUNNY", caller=SUPPORT).request_id
    for request_id, given, caller, cause in [
        (router.ask("show order 880123", caller=VIEWER).request_id, {"correct": True}, VIEWER, "`teach`"),
        (asked, correction, Caller("omar", roles=["support"]), "no `ask`"),
        (asked, correction, Caller("mira", "globex", ["support"]), "no `ask`"),
        (asked, {"tool": "coupon.disable"}, SUPPORT, "`teach`"),
        (refused, {"tool": "ticket.create"}, SUPPORT, "`teach`"),
    ]:
        with pytest.raises(InputError, match=cause):
            router.feedback(request_id, **given, caller=caller)
    assert router.feedback(asked, **correction, caller=SUPPORT).activated
    taught = router.ask("pull up 45012 for me", caller=VIEWER)
    assert (taught.decision.stage, taught.data[0]["phone"]) == ("template", "***")

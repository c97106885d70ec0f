from datetime import datetime

import pytest

from reach_router import Router

PROPERTIES = {
    "userId": {"type": "string"},
    "day": {"type": "string", "format": "date"},
    "status": {"enum": ["paid", "done"]},
    "note": {"type": "string"},
    "limit": {"type": "integer"},
}
TOOL = {
    "tool": "orders",
    "description": "List orders",
    "effect": "read",
    "parameters": {"properties": PROPERTIES, "required": ["userId"]},
}
RULES = [
    {
        "tool": "orders",
        "sentences": [
            "(show|list) [the] orders (of|for) user {userId}",
            "查 [用户] {userId} 的 {status} 订单",
        ],
    },
    {"tool": "orders", "sentences": ["{limit} for {userId} on {day}", "jot {userId}: {note}"]},
    {"tool": "orders", "regex": r"u(?P<userId>\d+)!", "set": {"status": "Paid", "day": "today"}},
    {"tool": "orders", "sentences": ["the usual"]},
]


@pytest.fixture(scope="module")
def route():
    synonyms = [{"tool": "orders", "parameter": "status", "value": "paid", "phrases": ["待发货"]}]
    router = Router(tools=[TOOL], rules=RULES, synonyms=synonyms)
    return lambda text: router.route(text, now=datetime(2026, 3, 11))


@pytest.mark.parametrize(
    ("text", "arguments"),
    [
        ("list orders of user 12", {"userId": "12"}),
        ("Could you SHOW the  orders for user Ab_7, please?", {"userId": "Ab_7"}),
        ("帮我查用户１２的待发货订单", {"userId": "12", "status": "paid"}),
        ("twenty for 12 on last Friday", {"userId": "12", "limit": 20, "day": "2026-03-06"}),
        ('jot 12: "call or write"', {"userId": "12", "note": "call or write"}),
        ("u12!", {"userId": "12", "status": "paid", "day": "2026-03-11"}),
    ],
)
def test_a_rule_decides(route, text, arguments):
    decision = route(text)
    assert (decision.stage, decision.status, decision.arguments) == ("rule", "ready", arguments)


@pytest.mark.parametrize(
    "text",
    [
        "list orders of user 12 and delete them",
        "don't list orders of user 12",
        "查用户12的丢失订单",
        "many for 12 on last Friday",
        "jot 12: late and cancel the order",
        "jot 12: late unless it ships",
    ],
)
def test_a_rule_yields_where_a_slot_holds_more_than_a_value(route, text):
    assert route(text).stage == "retrieval"


def test_a_rule_that_lacks_a_required_value_asks(route):
    decision = route("the usual")
    assert (decision.stage, decision.status, decision.missing) == ("rule", "needs_input", ["userId"])

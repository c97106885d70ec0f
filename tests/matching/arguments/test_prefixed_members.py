"""An enum whose members all start with its name."""

import pytest

from reach_router import Router
from reach_router.catalog.tool import Tool
from reach_router.matching.arguments.profile import Profile

STATUSES = ["ORDER_STATUS_PAID", "ORDER_STATUS_SHIPPED", "ORDER_STATUS_ON_HOLD"]


def tool(name, members):
    parameters = {"type": "object", "properties": {name: {"type": "string", "enum": members}}}
    return {"tool": "order.list", "description": "List orders", "effect": "read", "parameters": parameters}


def test_a_request_leaves_the_prefix_unsaid():
    with Router([tool("status", STATUSES)]) as router:
        for text, member in {"list paid orders": 0, "list the orders on hold": 2}.items():
            decision = router.route(text)
            assert (decision.status, decision.arguments) == ("ready", {"status": STATUSES[member]}), text
        assert router.route("list orders that are not paid").status != "ready"


@pytest.mark.parametrize(
    ("name", "members", "phrase", "meant"),
    [
        ("state", STATUSES, "paid", STATUSES[:1]),
        ("status", ["status_paid"], "paid", ["status_paid"]),
        ("status", ["STATUS_NOT_PAID", "STATUS_NOT_SENT"], "paid", []),
        ("status", ["NOT_PAID", "NOT_SENT"], "paid", []),
        ("status", ["PARTIALLY_PAID", "PARTIALLY_SENT"], "paid", []),
        ("state", ["new_york", "new_jersey"], "jersey", []),
        ("currency", ["CURRENCY_ALL", "CURRENCY_USD"], "all", []),
    ],
)
def test_only_the_name_of_the_enum_is_dropped(name, members, phrase, meant):
    terms = Profile(Tool.model_validate(tool(name, members)), ()).terms
    assert [term.value for term in terms.by_phrase.get(phrase, ())] == meant

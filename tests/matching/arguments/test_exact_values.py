"""Numbers reach the connector as they were given, and a synonym is not found inside a longer term."""

from decimal import Decimal

import pytest

from reach_router import Router
from reach_router.language.phrases import Hit
from reach_router.language.request import Request
from reach_router.matching.arguments.terms import Term, is_part_of_longer

ID = 1873460291187654321


TYPES = {"ref": {"type": "string"}, "amount": {"type": "number"}}
TYPES |= {name: {"type": "integer"} for name in ("message_id", "seconds", "size_bytes", "price_cents")}
TYPES |= {"counts": {"type": "array", "items": {"type": "number"}}}


def record(**arguments):
    return repr(*arguments.values())


@pytest.fixture(scope="module")
def router():
    tool = {
        "tool": "record",
        "description": "Record a value",
        "parameters": {"type": "object", "properties": TYPES},
        "execution": {"type": "python", "function": f"{__name__}:record"},
    }
    return Router([tool])


@pytest.mark.parametrize(
    ("name", "given", "received"),
    [
        ("message_id", ID, ID),
        ("message_id", str(ID), ID),
        ("message_id", Decimal(ID), ID),
        ("message_id", f"{ID:,}", ID),
        ("message_id", str(-(ID**2)), -(ID**2)),
        ("ref", ID, str(ID)),
        ("amount", "1.250", 1.25),
        ("amount", "1.250,50", 1250.5),
        ("amount", "0.30000000000000004", 0.30000000000000004),
        ("seconds", "a third of an hour", 1200),
        ("seconds", "5m", 300),
        ("seconds", "2d", 172800),
        ("seconds", "1h30", 5400),
        ("size_bytes", "1.5 MiB", 1572864),
        ("price_cents", "75¢", 75),
        ("price_cents", "$19.99", 1999),
    ],
)
def test_a_number_arrives_exact(router, name, given, received):
    assert router.call("record", {name: given}).data == repr(received)


@pytest.mark.parametrize(
    ("name", "given"),
    [
        ("amount", "一百多"),
        ("amount", f"{ID}.25"),
        ("ref", float(ID)),
        ("seconds", "5M"),
        ("counts", "12,50"),
    ],
)
def test_a_number_that_would_be_a_guess_is_refused(router, name, given):
    assert router.call("record", {name: given}).error.code == "invalid_arguments"


@pytest.mark.parametrize(
    ("typed", "value", "inside"),
    [
        ("refund HK[$]40", "USD", True),
        ("refund Z[$]40", "USD", True),
        ("refund [$]40 CAD", "USD", True),
        ("refund 40 Canadian [dollars]", "USD", True),
        ("pay in Fijian [dollars]", "USD", True),
        ("refund 40 US [dollars]", "CAD", True),
        ("退款400日[元]", "CNY", True),
        ("退款40[块]港币", "CNY", True),
        ("三号楼二单[元]", "CNY", True),
        ("长30厘[米]", "m", True),
        ("待[寄出]的订单", "shipped", True),
        ("orders to be [paid]", "paid", True),
        ("partially [refunded] orders", "refunded", True),
        ("orders awaiting [shipment]", "shipped", True),
        ("refund [$]40", "CAD", False),
        ("refund US[$]40", "USD", False),
        ("refund 40 Canadian [dollars]", "CAD", False),
        ("退款十二[元]五角", "CNY", False),
        ("退款40[块]钱", "rmb", False),
        ("已[寄出]的订单", "shipped", False),
        ("接待[完成]的客户", "done", False),
        ("it has to be [urgent]", "high", False),
    ],
)
def test_the_longest_known_term_wins(typed, value, inside):
    hit = Hit(typed.index("["), typed.index("]") - 1, [Term(None, value, "synonym")])
    assert is_part_of_longer(Request.undated(typed.replace("[", "").replace("]", "")), hit) == inside


@pytest.mark.parametrize(("amount", "currency"), [("$40", "USD"), ("HK$40", None), ("400日元", None)])
def test_a_foreign_currency_is_not_bound_to_a_synonym(shop, amount, currency):
    decision = shop.route(f"refund {amount} on order 5521", tool="refund.create")
    assert decision.arguments.get("currency") == currency

import json
from datetime import date, datetime

import pytest

from reach_router import Router

NOW = datetime(2026, 3, 11, 10)
# In order: some reads look for what a write before them did.
CALLS = [
    ("order.query", {"userId": 7, "status": "paid"}, {"id": "45012"}),
    ("order.cancel", {"orderId": 45012, "reason": "duplicate"}, {"customer_notified": 1}),
    ("order.get", {"orderId": 45012, "includeHistory": True}, {"status": "cancelled"}),
    ("refund.create", {"orderId": 45012, "amount": 58}, {"currency": "CNY"}),
    ("refund.query", {"orderId": 45012}, {"amount": 58, "status": "pending"}),
    ("payment.query", {"status": "disputed"}, {"order_id": "77120"}),
    (
        "stock.transfer",
        {"sku": "MUG-101", "quantity": 5, "fromWarehouse": "shanghai", "toWarehouse": "berlin"},
        {"quantity": 5},
    ),
    ("stock.check", {"skus": ["MUG-101"], "warehouse": "berlin"}, {"units": 45}),
    ("shipping.track", {"trackingNumber": "ZT4410092871"}, {"place": "Berlin"}),
    ("ticket.create", {"subject": "Lid is cracked"}, {"subject": "Lid is cracked", "priority": "normal"}),
    ("coupon.create", {"code": "RAINY", "percentOff": 5}, {"percent_off": 5}),
    ("coupon.disable", {"code": "RAINY"}, {"code": "RAINY"}),
]


def test_every_tool_runs(shop_folder):
    router = Router.load(shop_folder)
    assert router.call("user.list").total == 5
    assert {"order.overdue", "user.list", *(tool for tool, _, _ in CALLS)} == {
        tool.id for tool in router.tools
    }
    late = {row["id"] for row in router.call("order.overdue").data}
    assert {"862001", "879950"} <= late and "880123" not in late
    for tool, arguments, expected in CALLS:
        (row,) = router.call(tool, arguments).data
        assert row.items() >= expected.items()
    again = router.call("order.cancel", {"orderId": 45012}).error
    assert (again.code, again.message) == (
        "business",
        "only an order that is created or paid can be cancelled",
    )


def test_direct_calls_are_normalized(shop_folder, audit_rows):
    router = Router.load(shop_folder)
    cases = [
        ({"status": "Paid"}, {"status": "paid"}),
        ({"status": "已支付"}, {"status": "paid"}),
        ({"status": None}, {}),
        ({"startDate": "今天"}, {"startDate": "2026-03-11"}),
        ({"startDate": "2026-03-01T08:30:00Z"}, {"startDate": "2026-03-01"}),
        ({"startDate": date(2026, 3, 2)}, {"startDate": "2026-03-02"}),
    ]
    for given, _ in cases:
        assert router.call("order.query", {"userId": 7} | given, now=NOW).ok
    recorded = [json.loads(row["arguments"]) for row in audit_rows(shop_folder)]
    assert recorded == [{"userId": "7"} | expected for _, expected in cases]


def test_a_number_that_is_no_id_is_refused_for_its_digits(shop):
    assert "does not match" in shop.call("order.get", {"orderId": 7}).error.message


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ({}, "userId is required"),
        ({"userId": 7, "status": "lost"}, "status: "),
        ({"userId": 7, "staus": "paid"}, "did you mean 'status'?"),
        ({"userId": 7, "startDate": "2026-02-30"}, "startDate: "),
        ({"userId": 7, "startDate": "2026-02-03", "endDate": "2026-02-01"}, "endDate is less than startDate"),
        ({"userId": float("nan")}, "not JSON"),
        ({"userId": object()}, "not JSON"),
        ({"userId": "caf\udce9"}, "not JSON"),
        (["7"], "JSON object"),
    ],
)
def test_invalid_arguments(shop, arguments, cause):
    error = shop.call("order.query", arguments).error
    assert error.code == "invalid_arguments"
    assert cause in error.message

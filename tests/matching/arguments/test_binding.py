from datetime import datetime

import pytest

from reach_router import Router

NOW = datetime.fromisoformat("2026-03-11T10:00:00+08:00")
TRANSFER = {"sku": "PEN-12", "quantity": 24, "fromWarehouse": "berlin", "toWarehouse": "chengdu"}
LAST_WEEK = {"startDate": "2026-03-05", "endDate": "2026-03-11"}


@pytest.mark.parametrize(
    ("text", "tool", "arguments"),
    [
        (
            "帮我看看用户 12345 最近一周有没有待发货的订单",
            "order.query",
            {"userId": "12345", "status": "paid"} | LAST_WEEK,
        ),
        (
            "any orders awaiting shipment for customer 12345 in the past 7 days?",
            "order.query",
            {"userId": "12345", "status": "paid"} | LAST_WEEK,
        ),
        (
            "orders of user 2025 yesterday",
            "order.query",
            {"userId": "2025", "startDate": "2026-03-10", "endDate": "2026-03-10"},
        ),
        (
            "user 88 orders since March 2",
            "order.query",
            {"userId": "88", "startDate": "2026-03-02", "endDate": "2026-03-11"},
        ),
        ("user 88 orders until 2026-02-20", "order.query", {"userId": "88", "endDate": "2026-02-20"}),
        ("user 88's shiped orders", "order.query", {"userId": "88", "status": "shipped"}),
        ("orders for user 417, sorry, 471", "order.query", {"userId": "471"}),
        ("查用户417的订单，说错了，是471", "order.query", {"userId": "471"}),
        ("may I see order 20260214", "order.get", {"orderId": "20260214"}),
        ("show order 55012 without the history", "order.get", {"orderId": "55012", "includeHistory": False}),
        (
            "cancel order 55012 without notifying the customer",
            "order.cancel",
            {"orderId": "55012", "notifyCustomer": False},
        ),
        ("move two dozen PEN-12 from berlin to chengdu", "stock.transfer", TRANSFER),
        ("to chengdu, move 24 pen-12 out of berlin", "stock.transfer", TRANSFER),
        ("往成都仓调二十四件PEN-12，从柏林出", "stock.transfer", TRANSFER),
        ("stock of PEN-12, CAP-9000 and BAG-11", "stock.check", {"skus": ["PEN-12", "CAP-9000", "BAG-11"]}),
        (
            "refund €1.5k on order 55012",
            "refund.create",
            {"orderId": "55012", "amount": 1500, "currency": "EUR"},
        ),
        ("订单５５０１２退三千五", "refund.create", {"orderId": "55012", "amount": 3500}),
        ("payments of at most 90 and at least 20", "payment.query", {"minAmount": 20, "maxAmount": 90}),
        ("查200以上的支付记录", "payment.query", {"minAmount": 200}),
        ("disable coupon MAY2026", "coupon.disable", {"code": "MAY2026"}),
        (
            "create coupon EGGS5, 5% off, valid until April 5",
            "coupon.create",
            {"code": "EGGS5", "percentOff": 5, "expiresOn": "2026-04-05"},
        ),
        ("open a ticket about broken search filters", "ticket.create", {"subject": "broken search filters"}),
    ],
)
def test_the_shop(shop, text, tool, arguments):
    decision = shop.route(text, now=NOW)
    assert (decision.tool, decision.arguments) == (tool, arguments)
    assert (decision.status, decision.stage) == ("ready", "retrieval")
    for origin in decision.trace.arguments.values():
        assert text[origin.start : origin.end] == origin.words


def bind(text, properties, required=(), **schema):
    parameters = {"type": "object", "properties": properties, "required": list(required), **schema}
    tool = {
        "tool": "trip.search",
        "description": "Search for trips",
        "effect": "read",
        "parameters": parameters,
    }
    return Router(tools=[tool]).route(text, tool="trip.search", now=NOW)


CITIES = {
    "origin": {"type": "string", "description": "City of departure"},
    "destination": {"type": "string", "description": "City of arrival"},
}


@pytest.mark.parametrize("text", ["trips from San Diego to Oslo", "find trips to Oslo from San Diego"])
def test_names_need_no_examples(text):
    assert bind(text, CITIES).arguments == {"origin": "San Diego", "destination": "Oslo"}


def test_nested_objects_references_and_null():
    budget = {"type": "object", "properties": {"min": {"type": "number"}, "max": {"type": "number"}}}
    properties = {
        "budget": {"$ref": "#/$defs/Budget"},
        "cabin": {"anyOf": [{"$ref": "#/$defs/Cabin"}, {"type": "null"}]},
    }
    definitions = {"$defs": {"Budget": budget, "Cabin": {"enum": ["economy", "first_class"]}}}
    decision = bind("first class trips between 200 and 900", properties, **definitions)
    assert decision.arguments == {"budget": {"min": 200, "max": 900}, "cabin": "first_class"}
    assert decision.status == "ready"


def test_a_nested_value_is_missing_by_its_dotted_name():
    party = {"type": "object", "properties": {"adults": {"type": "integer"}}, "required": ["adults"]}
    assert bind("find trips", {"party": party}, ["party"]).missing == ["party.adults"]


def test_units_convert_and_never_mix():
    properties = {"durationMinutes": {"type": "integer", "description": "Length of the trip"}}
    assert bind("trips lasting an hour and a half", properties).arguments == {"durationMinutes": 90}
    decision = bind("trips with a duration of 5 kg", properties)
    assert (decision.status, decision.arguments) == ("needs_input", {})


@pytest.mark.parametrize(
    ("schema", "arguments", "status"),
    [
        ({"description": "Discount, in percent"}, {"discount": 15}, "ready"),
        ({"maximum": 1}, {"discount": 0.15}, "ready"),
        ({}, {"discount": 0.15}, "needs_input"),
    ],
)
def test_the_scale_of_a_percentage(schema, arguments, status):
    decision = bind("trips with a 15% discount", {"discount": {"type": "number", **schema}})
    assert (decision.arguments, decision.status) == (arguments, status)


@pytest.mark.parametrize(
    ("text", "moment"),
    [
        ("trips tomorrow at 3pm", "2026-03-12T15:00:00+08:00"),
        ("trips at 9:30 am UTC next Friday", "2026-03-20T09:30:00+00:00"),
        ("明天下午三点半的行程", "2026-03-12T15:30:00+08:00"),
        ("trips tomorrow at 2pm, sorry, 3pm", "2026-03-12T15:00:00+08:00"),
    ],
)
def test_a_moment_carries_its_offset(text, moment):
    assert bind(text, {"at": {"type": "string", "format": "date-time"}}).arguments == {"at": moment}


def test_an_enum_by_meaning_is_bound_with_caution():
    properties = {"vehicle": {"enum": ["bicycle", "train", "ship"]}}
    assert bind("trips by bike", properties).arguments == {"vehicle": "bicycle"}
    assert bind("trips for friends", properties).arguments == {}


def test_examples_teach_free_text():
    people = ["ana", "bo li", "carl", "dita", "ed wu", "finn", "gus", "hana"]
    things = ["blue mug", "lamp", "old map", "kettle", "red scarf", "radio", "tea set", "atlas"]
    examples = [
        {"text": frame.format(person, thing), "arguments": {"a": person, "b": thing}}
        for frame in ("{} borrowed the {} again", "note that {} took our {} home")
        for person, thing in zip(people, things, strict=True)
    ]
    properties = {"a": {"type": "string"}, "b": {"type": "string"}}
    tool = {
        "tool": "loan",
        "description": "Loans",
        "parameters": {"properties": properties},
        "examples": examples,
    }
    decision = Router(tools=[tool]).route("ivo borrowed the green ladder again", tool="loan")
    assert decision.arguments == {"a": "ivo", "b": "green ladder"}
    assert decision.trace.arguments["b"].source == "tagger"

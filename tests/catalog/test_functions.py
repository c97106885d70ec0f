import asyncio
import functools
import sqlite3
from collections.abc import AsyncIterator
from dataclasses import dataclass
from datetime import date, datetime
from decimal import Decimal
from enum import Enum
from typing import Annotated, Literal

import pytest
from pydantic import AfterValidator, BaseModel, Field, SecretStr

from reach_router import ProjectError, Router, tool
from reach_router.catalog.functions import definition_of


class Currency(Enum):
    EUR = "EUR"
    USD = "USD"


class Address(BaseModel):
    city: str
    floor: int = 0


class Receipt(BaseModel):
    number: int
    due: date | None


def send_invoice(
    customer_id: Annotated[int, Field(gt=0)],
    amount: Decimal,
    currency: Currency = Currency.EUR,
    due: date | None = None,
    channel: Literal["email", "post"] = "email",
    address: Address | None = None,
) -> Receipt:
    """Send an invoice to a customer.

    Args:
        customer_id: The customer's id
        amount: The amount to bill
    """
    send_invoice.got = amount, currency, due, channel, address
    return Receipt(number=customer_id, due=due)


@tool(effect="read", examples=["how warm is it in Oslo"])
async def get_weather(
    city: Annotated[str, "The name of a city"], unit: Literal["celsius", "fahrenheit"] = "celsius"
):
    """Get the current weather in a city."""
    await asyncio.sleep(0)
    return {"city": city, "unit": unit}


@pytest.fixture(scope="module")
def router():
    with Router([send_invoice, get_weather]) as one:
        yield one


def test_a_request_runs_a_function(router):
    assert [(one.id, one.effect) for one in router.tools] == [
        ("send_invoice", "write"),
        ("get_weather", "read"),
    ]
    assert router.ask("what's the weather in Lima in fahrenheit").data == {
        "city": "Lima",
        "unit": "fahrenheit",
    }
    assert router.tools["get_weather"].leaves["city"].description == "The name of a city"
    assert asyncio.run(get_weather("Rome")) == {"city": "Rome", "unit": "celsius"}
    decision = router.route("send an invoice for 120.50 USD to customer 42 by post")
    assert (decision.tool, decision.arguments) == (
        "send_invoice",
        {"customer_id": 42, "amount": 120.5, "currency": "USD", "channel": "post"},
    )


def test_arguments_arrive_as_the_types_that_are_named(router):
    given = {
        "customer_id": 7,
        "amount": 0.1,
        "currency": "usd",
        "due": "tomorrow",
        "address": {"city": "Oslo"},
    }
    result = router.call("send_invoice", given, now=datetime(2026, 3, 1))
    assert result.data == {"number": 7, "due": "2026-03-02"}
    assert send_invoice.got == (Decimal("0.1"), Currency.USD, date(2026, 3, 2), "email", Address(city="Oslo"))
    assert router.call("send_invoice", {"customer_id": 0, "amount": 1}).error.code == "invalid_arguments"
    assert router.tools["send_invoice"].output_schema["required"] == ["number", "due"]


@pytest.mark.parametrize(
    "sections",
    [
        "Args:\n    sku (str): The item's\n        code\n\nReturns:\n    A count",
        "Parameters\n----------\nsku : str\n    The item's\n    code\n\nReturns\n-------\nint\n    A count",
        ":param sku: The item's\n    code\n:type sku: str\n:returns: A count",
    ],
)
def test_each_docstring_style(sections):
    def count(sku: str): ...

    count.__doc__ = f"Count the stock\nof an item.\n\n{sections}"
    definition = definition_of(count)
    assert definition["description"] == "Count the stock of an item."
    assert definition["parameters"]["properties"] == {
        "sku": {"type": "string", "description": "The item's code"}
    }


@dataclass
class Counter:
    total: int = 0

    @tool(effect="idempotent")
    def add(self, step: int = Field(2, description="How much")) -> int:
        self.total += step
        return self.total

    def __call__(self, json: str, /, *, _id: "date", **rest):
        """Echo."""
        return [json, _id.year]


def even(number):
    if number % 2:
        raise ValueError("it must be even")
    return number


def test_any_callable():
    counter, unset = Counter(), object()

    def query(database: sqlite3.Connection, key: SecretStr, limit=3, since=unset):
        return [database, key.get_secret_value(), limit, since is unset]

    async def pairs(count: Annotated[int, AfterValidator(even)]) -> AsyncIterator[Address]:
        for floor in range(count):
            yield Address(city="Oslo", floor=floor)

    double = tool(lambda n: 2 * n, name="double", description="Double it")
    with Router([counter.add, counter, functools.partial(query, database="shop"), pairs, double]) as router:
        assert (router.call("add").data, counter.total, router.tools["add"].effect) == (2, 2, "idempotent")
        assert router.call("Counter", {"json": "a", "_id": "2026-01-02"}).data == ["a", 2026]
        assert router.call("query", {"key": "k"}).data == ["shop", "k", 3, True]
        assert router.call("query", {"key": "k", "database": "other"}).error.code == "invalid_arguments"
        assert router.tools["query"].sensitive == ("key",)
        assert [row["floor"] for row in router.call("pairs", {"count": 2}).data] == [0, 1]
        refused = router.call("pairs", {"count": 3}).error
        assert (refused.code, "must be even" in refused.message) == ("invalid_arguments", True)
        assert router.call("double", {"n": 4}).data == 8
        router.register(tool(lambda n: 3 * n, name="double"))
        assert router.call("double", {"n": 4}).data == 12


def test_a_dataclass_arrives_as_one():
    def advance(counter: Counter):
        return counter.add(1)

    with Router([advance]) as router:
        assert router.call("advance", {"counter": {"total": 4}}).data == 5


def test_an_async_function_keeps_its_event_loop():
    loops = []

    async def note():
        loops.append(asyncio.get_running_loop())

    async def program(router):
        assert (await router.acall("note")).ok and router.call("note").ok
        return asyncio.get_running_loop()

    with Router([note]) as router:
        own = asyncio.run(program(router))
        assert router.call("note").ok
    assert loops[0] is own and loops[1] is loops[2] is not own


def takes_a_connection(name: str, database: sqlite3.Connection): ...
def takes_a_stranger(thing: "Stranger"): ...  # noqa: F821


@pytest.mark.parametrize(
    ("function", "cause"),
    [
        (lambda: 1, "a lambda has no name"),
        (Counter.add, "without its object"),
        (Address, "it is a class"),
        (takes_a_connection, "no request can give `database: sqlite3.Connection`"),
        (takes_a_stranger, "'Stranger' is not defined"),
        (tool(even, effect="reed"), "not 'reed'"),
    ],
)
def test_what_cannot_be_a_tool_says_why(function, cause):
    with pytest.raises(ProjectError, match=cause):
        Router([function])


def test_a_project_stores_a_function_that_can_be_imported(tmp_path, monkeypatch, caplog):
    (tmp_path / "index").mkdir()
    source = "from datetime import date\ndef weekday(day: date) -> int:\n    return day.isoweekday()\n"
    (tmp_path / "stored_days.py").write_text(source)
    monkeypatch.syspath_prepend(tmp_path)
    from stored_days import weekday

    with Router.load(tmp_path) as router:
        router.register(tool(weekday, effect="read"))
        assert not caplog.text
        router.register(Counter(40).add)
        assert "add is not stored" in caplog.text
        router.reload()
        assert router.call("add").data == 42
    with Router.load(tmp_path) as later:
        assert [(one.id, one.effect) for one in later.tools] == [("weekday", "read")]
        assert later.call("weekday", {"day": "2026-03-02"}).data == 1

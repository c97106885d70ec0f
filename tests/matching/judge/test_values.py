from datetime import UTC, datetime

import pytest

from reach_router import Router
from reach_router.language.clock import Clock
from reach_router.matching.arguments.assignment import assign
from reach_router.matching.arguments.binding import Binding
from reach_router.matching.arguments.offers.offer import Offer
from reach_router.matching.judge.values import suspect_values
from reach_router.routing.pipeline import Pipeline


def tool(name, description, *names):
    properties = {one: {"type": "string"} for one in names}
    return {
        "tool": name,
        "description": description,
        "effect": "write",
        "parameters": {"properties": properties},
    }


@pytest.fixture(scope="module")
def router():
    return Router(
        [
            tool("crate.move", "Move a crate", "from_yard", "to_yard"),
            tool("label.set", "Set the label", "label"),
        ]
    )


@pytest.mark.parametrize(
    ("text", "name", "values", "is_suspect"),
    [
        ("move the crate, Oslo then Bergen", "crate.move", {"from_yard": "Bergen", "to_yard": "Oslo"}, True),
        ("move the crate, Oslo then Bergen", "crate.move", {"from_yard": "Oslo", "to_yard": "Bergen"}, False),
        (
            "move the crate to Oslo from Bergen",
            "crate.move",
            {"from_yard": "Bergen", "to_yard": "Oslo"},
            False,
        ),
        ("把标签改为易碎品", "label.set", {"label": "标签改为易碎品"}, True),
        ("把标签改为易碎品", "label.set", {"label": "易碎品"}, False),
        ("set the label to change daily", "label.set", {"label": "change daily"}, False),
    ],
)
def test_a_write_doubts_what_the_network_may_be_sure_of(router, text, name, values, is_suspect):
    found = Pipeline(router._live.snapshot, text, Clock(datetime.now(UTC))).binding(name)
    slots = {slot.name: slot for slot in found.view.profile.slots}
    offers = [
        Offer({slots[key]: value}, text.index(value), text.index(value) + len(value), "text", score=9)
        for key, value in values.items()
    ]
    binding = Binding(found.view, found.knowledge, offers, assign(offers))
    assert bool(list(suspect_values(binding))) == is_suspect

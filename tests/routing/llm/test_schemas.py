"""What providers refuse in a tool's schema, and replies that were cut short."""

import json

import jsonschema_rs
import pytest

from reach_router import Router

TOOL = {
    "tool": "find",
    "description": "Find planets",
    "execution": {"type": "python", "function": "builtins:dict"},
    "parameters": {
        "properties": {
            "filter[status]": {"enum": ["paid", "done"]},
            "$top": {"type": "integer"},
            "top": {"type": "array"},
            "城市": {"$ref": "#/properties/filter%5Bstatus%5D"},
        },
        "required": ["$top"],
        "anyOf": [{"properties": {"by": {"const": by}}} for by in ("user", "shop")],
    },
}
GIVEN = {"filter_status": "paid", "top_2": 3, "parameter": "done", "by": "shop"}
MEANT = {"filter[status]": "paid", "$top": 3, "城市": "done", "by": "shop"}


@pytest.fixture(params=["openai", "anthropic"])
def route(router_with, request):
    """The pinned tool is offered beside those that the request is about."""
    with router_with(request.param, [TOOL | {"pinned": True, "effect": "read"}]) as router:
        yield lambda: router.route("show orders of user 7 with the courier")


def test_odd_names_and_a_choice_at_the_top_go_there_and_back(provider, route):
    provider.calls(("find", GIVEN))
    decision = route()
    assert (decision.stage, decision.llm_calls) == ("llm", 1)  # an unknown name would take a second round
    offered = (tool.get("function", tool) for tool in provider.requests[0]["tools"])
    [sent] = (tool for tool in offered if tool["name"] == "find")
    schema = sent.get("input_schema") or sent["parameters"]
    assert list(schema["properties"]) == ["filter_status", "top_2", "top", "parameter", "by"]
    assert ("anyOf" in schema, schema["required"], schema["properties"]["top"]["items"]) == (
        False,
        ["top_2"],
        {},
    )
    assert jsonschema_rs.is_valid(schema, GIVEN)
    assert not jsonschema_rs.is_valid(schema, GIVEN | {"parameter": "lost"})


def test_an_agent_may_call_by_the_names_that_search_gave():
    with Router([TOOL]) as router:
        assert "filter_status" in json.dumps(router.search("find planets", format="anthropic"))
        assert router.call("find", GIVEN).data == MEANT


def test_a_reply_that_was_cut_short_is_not_used(provider, route):
    provider.replies = [{"calls": [("find", GIVEN)], "cut": True}]
    decision = route()
    assert (decision.stage, decision.issues[-1].code) == ("retrieval", "llm_truncated")

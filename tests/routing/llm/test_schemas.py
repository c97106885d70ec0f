"""What providers refuse in a tool's schema, and replies that were cut short."""

import json
from datetime import UTC, datetime

import jsonschema_rs
import pytest

from reach_router import Router
from reach_router.catalog.tool import Tool
from reach_router.core.settings import LlmSettings, Settings
from reach_router.language.request import Request
from reach_router.language.text import Text
from reach_router.matching.arguments.profile import Profile
from reach_router.routing.intake import clock_at
from reach_router.routing.llm.client import Client, LlmFault
from reach_router.routing.llm.consultation import Consultation

TOOL = {
    "tool": "find",
    "description": "Find orders",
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
def consultation(provider, request):
    asked = Request(Text("find orders"), clock_at(Settings(), datetime.now(UTC)))
    client = Client(LlmSettings(**provider.settings(request.param)))
    return Consultation(client, asked, {"find": Profile(Tool.model_validate(TOOL), ())}, None)


def test_odd_names_and_a_choice_at_the_top_go_there_and_back(provider, consultation):
    provider.calls(("find", GIVEN))
    assert consultation.claim().arguments == MEANT
    [sent] = provider.requests[0]["tools"]
    schema = sent.get("input_schema") or sent["function"]["parameters"]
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
        assert "filter_status" in json.dumps(router.search("find orders", format="anthropic"))
        assert router.call("find", GIVEN).data == MEANT


def test_a_reply_that_was_cut_short_is_not_used(provider, consultation):
    provider.replies = [{"calls": [("find", GIVEN)], "cut": True}]
    with pytest.raises(LlmFault, match="llm_truncated"):
        consultation.claim()

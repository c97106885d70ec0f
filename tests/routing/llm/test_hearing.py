"""An LLM that is right is heard: its call is ready, or waits for one yes."""

import json
from unittest.mock import patch

import pytest

from reach_router import Router
from reach_router.routing.llm.client import Client, Reply


def tool(name, description, effect="read", optional=None, **required):
    properties = {key: {"type": "string", "description": said} for key, said in required.items()}
    schema = {"type": "object", "properties": properties | (optional or {}), "required": list(required)}
    return {"tool": name, "description": description, "effect": effect, "parameters": schema}


TEXT, ZONE = {"type": "string"}, "IANA timezone name"
TOOLS = [
    tool("now", "Get the current time in a timezone", timezone=ZONE),
    tool(
        "convert",
        "Convert time between timezones",
        source=ZONE,
        time="Time in 24-hour format (HH:MM)",
        target=ZONE,
    ),
    tool("select", "Run a SELECT query on the database", query="SQL query"),
    tool("write", "Run an INSERT, UPDATE or DELETE query on the database", "write", query="SQL query"),
    tool(
        "issues",
        "Search the issues of a repository",
        optional={"owner": TEXT, "repo": TEXT},
        words="What to find",
    ),
    tool(
        "store",
        "Store a vector or a JSON document under a key",
        "write",
        {
            "vector": {"type": "array", "items": {"type": "number"}},
            "document": TEXT,
            "ttl": {"type": "integer"},
        },
        key="The key",
    ),
]
INSERT = "INSERT INTO users (name, age) VALUES ('Ann', 31)"


@pytest.fixture(scope="module")
def router():
    routing = {"min_read_chance": 1, "min_write_chance": 1}
    return Router(TOOLS, settings={"llm": {"model": "labels", "confirm_writes": False}, "routing": routing})


def routed(router, text, name, arguments):
    reply = Reply("", [(name, json.dumps(arguments))], False, False, 0, 0, None)
    with patch.object(Client, "complete", return_value=reply), patch.object(Client, "deadline"):
        return router.route(text)


@pytest.mark.parametrize(
    ("text", "name", "arguments"),
    [
        ("current time in UTC", "now", {"timezone": "UTC"}),
        ("current time in Europe/Berlin", "now", {"timezone": "Europe/Berlin"}),
        ("what time is it in Sydney", "now", {"timezone": "Australia/Sydney"}),
        ("悉尼现在几点", "now", {"timezone": "Australia/Sydney"}),
        ("convert 14:30 UTC to Tokyo", "convert", {"source": "UTC", "time": "14:30", "target": "Asia/Tokyo"}),
        (
            "北京时间下午三点是伦敦几点",
            "convert",
            {"source": "Asia/Shanghai", "time": "15:00", "target": "Europe/London"},
        ),
        (INSERT, "write", {"query": INSERT}),
        (
            "search the issues of acme/api for crashes",
            "issues",
            {"owner": "acme", "repo": "api", "words": "crashes"},
        ),
        ("store the vector [0.5, -1.5] under doc:1", "store", {"key": "doc:1", "vector": [0.5, -1.5]}),
        ('store the document {"a": 1} under doc:1', "store", {"key": "doc:1", "document": '{"a": 1}'}),
    ],
)
def test_what_the_request_states_is_ready(router, text, name, arguments):
    decision = routed(router, text, name, arguments)
    assert (decision.status, decision.stage, decision.arguments) == ("ready", "llm", arguments)


@pytest.mark.parametrize(
    ("text", "name", "arguments"),
    [
        ("what time is it in Cupertino", "now", {"timezone": "America/Los_Angeles"}),
        ("what time is it in Sydney", "now", {"timezone": "Europe/Paris"}),
        ("query the database for the number of users", "select", {"query": "SELECT count(*) FROM users"}),
        ("store [1, 2] under doc:1 for 15 minutes", "store", {"key": "doc:1", "vector": [1, 2], "ttl": 900}),
    ],
)
def test_what_it_worked_out_is_shown_and_takes_one_yes(router, text, name, arguments):
    decision = routed(router, text, name, arguments)
    assert (decision.status, decision.arguments) == ("needs_input", arguments)
    assert json.dumps(arguments) in decision.question
    confirmed = router.resume(decision, "yes")
    assert (confirmed.status, confirmed.arguments) == ("ready", arguments)


@pytest.mark.parametrize(
    "text",
    [
        "Ann stored the vector [1, 2] under doc:1 yesterday, hilarious",
        "is it wise to store the vector [1, 2] under doc:1, frankly?",
    ],
)
def test_it_cannot_make_an_order_of_talk(router, text):
    assert routed(router, text, "store", {"key": "doc:1", "vector": [1, 2]}).status != "ready"


def test_a_write_that_only_the_llm_sees_is_always_confirmed(router):
    decision = routed(router, "sing a song about /srv/a.txt", "store", {"key": "/srv/a.txt"})
    assert [issue.code for issue in decision.issues][-1:] == ["unconfirmed_call"]


@pytest.mark.parametrize(
    "text", ["tell me a joke", "给我讲个笑话", "recommend a sci-fi film", "who won in 2018"]
)
def test_what_is_plainly_unrelated_costs_no_call(router, text):
    assert routed(router, text, "now", {}).llm_calls == 0

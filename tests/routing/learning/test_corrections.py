"""A correction takes effect for its request, or says why not."""

import pytest


def tool(name, description, **properties):
    described = {key: {"type": "string", "description": said} for key, said in properties.items()}
    schema = {"type": "object", "properties": described, "required": list(properties)}
    return {"tool": name, "description": description, "effect": "read", "parameters": schema}


ZONE = "IANA timezone name"
TEXT, NUMBERS = {"type": "string"}, {"type": "array", "items": {"type": "number"}}
COUNT = "SELECT count(*) FROM users"


@pytest.fixture
def tools(tools):
    return [
        *tools,
        tool("now", "Get the current time in a timezone", timezone=ZONE),
        tool("convert", "Convert time between timezones", source=ZONE, time="As HH:MM", target=ZONE),
        tool("select", "Run a SELECT query", query="SQL query"),
        tool("issues", "Search issues")
        | {"parameters": {"properties": dict.fromkeys(["owner", "repo", "doc"], TEXT) | {"vector": NUMBERS}}},
    ]


def called(router, text):
    decision = router.route(text)
    return (decision.tool, decision.arguments) if decision.stage == "template" else None


def test_a_place_teaches_every_place(router, teach):
    assert teach(router, "What time is it in London?", "now", timezone="Europe/London").note is None
    for place, zone in [("London", "Europe/London"), ("New York", "America/New_York"), ("UTC", "UTC")]:
        assert called(router, f"what time is it in {place}") == ("now", {"timezone": zone})
    assert called(router, "what time is it in Narnia") is None


def test_pairs_and_json_are_read_from_like_requests(router, teach):
    taught = {"owner": "acme", "repo": "api", "doc": '{"a": 1}', "vector": [0.5, 1]}
    teach(router, 'sift acme/api by {"a": 1} near [0.5, 1]', "issues", **taught)
    assert called(router, 'sift zeta/web by {"b": 2} near [3, 4, 5]') == (
        "issues",
        {"owner": "zeta", "repo": "web", "doc": '{"b": 2}', "vector": [3, 4, 5]},
    )


def test_a_time_is_read_apart_from_its_zone(router, teach):
    teach(router, "flip 14:30 UTC to Tokyo", "convert", source="UTC", time="14:30", target="Asia/Tokyo")
    assert called(router, "flip 9am New York to Europe/Berlin") == (
        "convert",
        {"source": "America/New_York", "time": "09:00", "target": "Europe/Berlin"},
    )


@pytest.mark.parametrize(
    ("text", "name", "arguments", "like"),
    [
        ("time in Cupertino", "now", {"timezone": "America/Los_Angeles"}, "time in Sunnyvale"),
        ("how many users are there", "select", {"query": COUNT}, "how many user are there"),
        (
            "is t_1 like t_2, t_1 being newer",
            "table.diff",
            {"left": "t_1", "right": "t_2"},
            "is T_1 like t_2, T_1 being newer",
        ),
    ],
)
def test_what_cannot_be_generalized_holds_for_that_request(load, teach, text, name, arguments, like):
    assert "this very request" in teach(load(), text, name, **arguments).note
    router = load()
    assert called(router, f"{text}?") == (name, arguments)
    assert called(router, like) is None
    router.feedback(router.ask(text).request_id, correct=False)
    assert called(router, text) is None


@pytest.mark.parametrize(
    ("text", "name", "arguments", "why"),
    [
        ("list my orders", "order.query", {"userId": "7"}, "does not state userId"),
        (
            "users who joined yesterday",
            "select",
            {"query": f"{COUNT} WHERE day = '2026-03-10'"},
            "state query",
        ),
        ("don't copy t_1 to t_2", "table.copy", {"source": "t_1", "target": "t_2"}, "negated_action"),
    ],
)
def test_what_must_not_hold_says_why(router, teach, text, name, arguments, why):
    learned = teach(router, text, name, **arguments)
    assert (learned.activated, called(router, text)) == (None, None)
    assert why in learned.note


def test_a_correction_that_leaves_a_question_says_so(router, teach):
    assert "target" in teach(router, "twin t_1", "table.copy", source="t_1").note


def test_a_correction_keeps_of_the_context_only_what_the_request_states(router):
    context = {"target": "t_home"}
    asked = router.ask("copy table t_1", context=context)
    assert router.feedback(asked.request_id, arguments={"source": "t_1"} | context).note is None
    assert called(router, "copy table t_2") == ("table.copy", {"source": "t_2"})
    asked = router.ask("copy table t_1, pronto", context=context)
    assert (
        "does not state target"
        in router.feedback(asked.request_id, arguments={"source": "t_1", "target": "t_9"}).note
    )


def test_a_rejection_that_changes_nothing_says_so(router):
    assert "give the right call" in router.feedback(router.ask("twin t_1").request_id, correct=False).note

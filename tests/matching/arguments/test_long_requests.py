import json

import pytest

from reach_router import Router

TALK = "We talked on the phone for a while, and it was fine. " * 70


@pytest.fixture(scope="module")
def notes():
    def tool(name, description, effect, **properties):
        schema = {"type": "object", "properties": properties, "required": list(properties)}
        return {"tool": name, "description": description, "effect": effect, "parameters": schema}

    text = {"type": "string"}
    return Router(
        [
            tool("post_message", "Post a message to a channel", "write", channel=text, message=text),
            tool("save_document", "Save a JSON document", "write", document={"type": "object"}),
            tool("get_weather", "Get today's weather", "read")
            | {"examples": [f"what is the weather like {when}" for when in "abcdefgh"]},
        ]
    )


@pytest.mark.parametrize("message", [TALK.strip(), "别取消，我们昨天聊了很久。" * 400])
def test_a_long_quotation_is_bound_whole_and_what_follows_it_is_read(notes, message):
    decision = notes.route(f'post "{message}" to #general')
    assert (decision.arguments["message"], decision.arguments["channel"].lstrip("#")) == (message, "general")
    assert "unexplained_words" not in [issue.code for issue in decision.issues]
    assert notes.route(f'post "{message}" to #general. Actually, do not post it.').chance in (0, None)


def test_long_json_is_bound_whole(notes):
    document = {f"key{number}": number for number in range(400)}
    assert notes.route(f"save the document {json.dumps(document)}").arguments == {"document": document}


@pytest.mark.parametrize("order", ["Cancel order 731906.", "Show the orders of user 7."])
def test_a_middle_that_was_not_read_is_asked_about(shop, order):
    decision = shop.route(f"{order} {TALK} Only if it is unpaid. {TALK}", tool=shop.route(order).tool)
    assert decision.status == "needs_input"
    assert any("Only if it is unpaid" in issue.words for issue in decision.issues)


def test_it_cannot_change_a_read_with_no_parameters(notes):
    decision = notes.route(f"what is the weather like? {TALK}", tool="get_weather")
    assert "unexplained_words" not in [issue.code for issue in decision.issues]

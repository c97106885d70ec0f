import importlib
from pathlib import Path

import pytest


@pytest.fixture
def call_part(monkeypatch):
    monkeypatch.syspath_prepend(Path(__file__).parents[2] / "eval")
    return importlib.import_module("suites.bfcl").call_part


@pytest.mark.parametrize(
    ("arguments", "tally"),
    [
        ({"city": "new-york"}, (1, 1, 1)),
        ({"city": "NYC", "days": 1.0}, (2, 2, 2)),
        ({"city": "NYC", "days": True}, (1, 2, 1)),
        ({"city": "NYC", "size": {"width": 2}}, (2, 2, 2)),
        ({"city": "NYC", "size": {"height": 3}}, (1, 2, 1)),
        ({"city": "York", "other": 1}, (0, 2, 1)),
        ({}, (0, 0, 1)),
    ],
)
def test_any_listed_answer_counts_and_an_empty_one_may_be_omitted(call_part, arguments, tally):
    answers = {"city": ["New York", "NYC"], "days": ["", 1], "size": ["", {"width": [2], "height": [3, ""]}]}
    (case,) = call_part("x", [], "f", answers).cases
    assert case.tally(arguments) == tally


def test_a_function_becomes_a_read_tool_in_json_schema(call_part):
    properties = {"type": {"type": "tuple", "items": {"type": "float"}}, "value": {"type": "any"}}
    function = {"name": "get Size", "parameters": {"type": "dict", "properties": properties}}
    assert call_part("x", [function], None, None).catalogue == [
        {
            "tool": "get_Size",
            "description": "get size",
            "effect": "read",
            "parameters": {
                "type": "object",
                "properties": {"type": {"type": "array", "items": {"type": "number"}}, "value": {}},
            },
        }
    ]

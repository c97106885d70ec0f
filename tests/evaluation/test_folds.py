from reach_router.catalog.project import project_in_memory
from reach_router.evaluation.folds import split, wording


def catalog(*tools):
    return project_in_memory([{"description": "d"} | tool for tool in tools], [], [], None).draft.finish()


def test_folds_are_even_and_keep_copies_together():
    one = {"tool": "one", "examples": ["a", "b", "c", "d", "e", "f"]}
    folds = list(split(catalog(one, {"tool": "two", "examples": ["A!", "g", "h"]}), 3))
    assert sorted(case.text for fold in folds for case in fold.cases) == ["A!", *"abcdefgh"]
    for fold in folds:
        held = {case.text for case in fold.cases}
        assert not held & {example.text for tool in fold.tools for example in tool.examples}
        assert len(fold.tools[0].examples) == 4
        assert ("a" in held) == ("A!" in held)


def test_a_date_that_depends_on_the_day_is_not_judged():
    examples = [{"text": text, "arguments": {"on": "2026-01-05"}} for text in ("yesterday", "on 5 Jan 2026")]
    schema = {"type": "object", "properties": {"on": {"type": "string", "format": "date"}}}
    folds = split(catalog({"tool": "t", "parameters": schema, "examples": examples}), 2)
    labels = {case.text: case.arguments for fold in folds for case in fold.cases}
    assert labels == {"yesterday": None, "on 5 Jan 2026": {"on": "2026-01-05"}}


def test_a_wording_ignores_punctuation_but_for_what_changes_a_number():
    assert wording("Refund order-15, please!") == wording("refund order 15 please")
    amounts = ["15", "1.5", "1 5", "-15", ".15", "$15", "€15", "15%", ">15", "<15"]
    assert len({wording(f"refund {amount}") for amount in amounts}) == len(amounts)

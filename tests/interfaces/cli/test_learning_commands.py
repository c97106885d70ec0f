import json
import re

import pytest

ODD = "the [haul] of shopper {} last week"
NOW = ("--now", "2026-03-11")


@pytest.fixture
def shop_reach(reach, shop_folder):
    return lambda *words: reach(*words, "--project", shop_folder)


def correct(run, text, tool, **arguments):
    request_id = re.search(r"request (\w{32})", run("ask", text, *NOW).out)[1]
    done = run("feedback", request_id, "--tool", tool, "--arguments", json.dumps(arguments), "--json")
    assert done.status == 0
    return json.loads(done.out)["activated"]


def test_correct_review_export_and_remove(shop_reach, shop_folder):
    week = {"startDate": "last week", "endDate": "last week"}
    ids = [
        correct(shop_reach, ODD.format(7), "order.query", userId=7, **week),
        correct(shop_reach, "把 880123 毙了", "order.cancel", orderId=880123, reason="fraud"),
    ]
    assert "the [haul] of shopper {userId} {startDate..endDate}" in shop_reach("templates", "list").out
    shown = json.loads(shop_reach("templates", "show", ids[1], "--json").out)
    assert (shown["state"], shown["set"]) == ("active", {"reason": "fraud"})
    assert json.loads(shop_reach("templates", "list", "--tenant", "other", "--json").out) == []

    def decisions():
        texts = (ODD.format(8), "把 45012 毙了")
        return [json.loads(shop_reach("route", text, "--json", *NOW).out) for text in texts]

    by_template = decisions()
    (shop_folder / "rules/learned.yaml").touch()  # as a shell's `>` does, before the command runs
    (shop_folder / "rules/learned.yaml").write_text(shop_reach("templates", "export").out, encoding="utf-8")
    for template_id in ids:
        assert shop_reach("templates", "remove", template_id).status == 0
    assert "active" not in shop_reach("templates", "list").out
    for learned, ruled in zip(by_template, decisions(), strict=True):
        assert (learned["stage"], ruled["stage"]) == ("template", "rule")
        assert learned["arguments"] == ruled["arguments"]


@pytest.mark.parametrize(
    ("words", "message"),
    [
        (["feedback", "abc"], "--correct"),
        (["feedback", "abc", "--correct"], "no `ask` has the id"),
        (["feedback", "abc", "--wrong", "--as", "viewer"], "admin"),
        (["feedback", "abc", "--arguments", "{"], "not JSON"),
        (["templates", "show", "abc"], "no template"),
        (["templates", "remove", "abc"], "no template"),
    ],
)
def test_bad_input(shop_reach, words, message):
    run = shop_reach(*words)
    assert (run.status, run.out, run.err.count("error: ")) == (2, "", 1)
    assert message in run.err

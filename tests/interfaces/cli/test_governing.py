import json

import pytest

MIRA, OMAR = ("--as", "support", "--agent", "mira"), ("--as", "finance", "--agent", "omar")


@pytest.fixture
def run(reach, shop_folder):
    return lambda *words: reach(*words, "--project", shop_folder)


def test_the_shop_masks_phone_numbers(run):
    assert "555-0101" in run("ask", "show order 880123").out
    for role in ("viewer", "support", "finance"):
        shown = run("ask", "show order 880123", "--as", role)
        assert (shown.status, "555-0101" in shown.out, "***" in shown.out) == (0, False, True)


def test_explain(run):
    allowed = run("policy", "explain", "refund.create", '{"amount": 900}', *MIRA)
    assert (allowed.status, "rules/policy.yaml:12" in allowed.out, "finance" in allowed.out) == (
        0,
        True,
        True,
    )
    denied = run("policy", "explain", "refund.create", "--as", "viewer", "--json")
    assert (denied.status, json.loads(denied.out)["verdict"]) == (1, "forbidden")


def test_rules_of_forbidden_tools_are_not_explained(run):
    rules = json.loads(run("route", "show order 880123", "--explain", "--as", "viewer", "--json").out)[
        "rules"
    ]
    assert {rule["tool"] for rule in rules} == {"order.query", "shipping.track"}


def test_an_approval_and_its_trail(run):
    first, second = (
        json.loads(run("ask", f"refund {amount} on order 731906", *MIRA, "--json").out)["reference"]
        for amount in (600, 700)
    )
    assert first in run("approvals", "list", *OMAR).out
    assert run("approvals", "approve", first, *MIRA).status == 1
    assert run("approvals", "approve", first, *OMAR).status == 0
    assert run("approvals", "reject", second, "--reason", "[red]no", *OMAR).status == 0
    assert json.loads(run("fetch", first, "--fields", "amount, currency", *MIRA, "--json").out)["data"] == [
        {"amount": 600, "currency": "CNY"}
    ]
    assert "rejected by omar: [red]no" in run("fetch", second, *MIRA).out

    story = json.loads(run("audit", "show", first, "--json").out)
    assert [record["action"] for record in story] == ["ask", "approve", "approve", "call", "fetch"]
    assert "1 row" in run("audit", "list", "--outcome", "forbidden", "--since", "1h").out
    assert len([json.loads(line) for line in run("audit", "export").out.splitlines()]) == 8
    assert json.loads(run("audit", "stats", "--json").out)[0]["success_rate"] == 1
    assert run("audit", "replay").out == "2 replayed, 0 would change, 0 skipped\n"
    assert json.loads(run("audit", "prune", "--before", "0s", "--json").out) == {"deleted": 8}


def test_the_trail_is_read_while_the_project_is_broken_and_before_it_exists(run, shop_folder):
    assert (run("audit", "list", "--json").out, (shop_folder / ".reach/reach.db").exists()) == ("[]\n", False)
    run("call", "absent")
    (shop_folder / "rules/x.yaml").write_text("{")
    assert "unknown_tool" in run("audit", "list").out


@pytest.mark.parametrize(
    "words",
    [
        ["audit", "list", "--since", "lately"],
        ["audit", "list", "--since", "0001-01-01T00:00+08:00"],
        ["audit", "prune", "--before", "99999999999d"],
        ["audit", "show", "absent"],
        ["policy", "explain", "order.gt"],
        ["policy", "explain", "order.get", "[1]"],
        ["fetch", "a", "--where", "row.id ="],
        ["call", "order.get", "--agent", "\udcff"],
    ],
)
def test_bad_input_is_one_line(run, words):
    ended = run(*words)
    assert (ended.status, ended.out, len(ended.err.splitlines())) == (2, "", 1)

"""What `reach eval` and `reach rules` do in a project that has an LLM and has learned."""

import json
import sqlite3
from contextlib import closing

import pytest
from typer.testing import CliRunner

from reach_router import Router
from reach_router.interfaces.cli.main import app

TAUGHT = "orders of user {} stuck at the depot"
UNBOUND = "show orders of user 7 with the courier"
SHIPPED = {"userId": "7", "status": "shipped"}
CASES = [
    {"text": "list orders for user 7", "tool": "order.query", "arguments": {"userId": "7"}},
    {"text": "cancel order 731906", "tool": "order.cancel", "arguments": {"orderId": "731906"}},
    {"text": TAUGHT.format(7), "tool": "order.query", "arguments": SHIPPED},
    {"text": UNBOUND, "tool": "order.query", "arguments": SHIPPED},
]


@pytest.fixture
def run(shop_folder, provider):
    for table in (shop_folder / "rules").glob("*.yaml"):
        table.unlink()
    rule = {"tool": "order.cancel", "sentences": ["cancel order {orderId}"]}
    (shop_folder / "rules/own.json").write_text(json.dumps({"rules": [rule], "tests": CASES}))
    (shop_folder / "cases.jsonl").write_text("\n".join(map(json.dumps, CASES)))
    router = Router.load(shop_folder)
    asked = router.ask(TAUGHT.format(31))
    assert router.feedback(asked.request_id, arguments=SHIPPED | {"userId": "31"}).activated
    (shop_folder / "reach.yaml").write_text(json.dumps({"llm": provider.settings()}))
    provider.calls(("order_query", SHIPPED))

    def command(*words):
        before = stored(shop_folder)
        done = CliRunner().invoke(app, [*map(str, words), "--project", str(shop_folder), "--json"])
        assert stored(shop_folder) == before
        return json.loads(done.stdout)

    return command


def stored(folder):
    with closing(sqlite3.connect(folder / ".reach/reach.db")) as connection:
        return list(connection.iterdump())


def test_eval_counts_each_stage_and_stores_nothing(run, provider, shop_folder):
    result = run("eval", shop_folder / "cases.jsonl")
    stages = {name: (one["requests"], one["metrics"]["resolved"]) for name, one in result["stages"].items()}
    assert stages == dict.fromkeys(["llm", "retrieval", "rule", "template"], (1, 100))
    assert (result["llm_share"], result["llm_calls"], len(provider.requests)) == (25, 1, 1)


def test_eval_warns_of_rows_that_feedback_taught(run, shop_folder):
    row, router = {"text": "list the orders of user 64", "tool": "order.query"}, Router.load(shop_folder)
    router.feedback(router.ask(row["text"]).request_id, correct=True)
    (shop_folder / "one.jsonl").write_text(json.dumps(row))
    assert run("eval", shop_folder / "one.jsonl")["also_examples"] == 1


def test_a_cut_is_fitted_without_the_llm(run, provider, shop_folder):
    result = run("eval", shop_folder / "cases.jsonl", "--fit-thresholds")
    assert len(provider.requests) == result["llm_calls"]  # those of the run that follows the fit


def test_rules_commands_go_by_the_files_alone(run, provider, shop_folder):
    failed = {test["text"] for test in run("rules", "test")["tests"] if test["failures"]}
    assert failed == {TAUGHT.format(7), UNBOUND}
    assert run("rules", "lint")["errors"] == 0
    assert run("rules", "suggest", shop_folder / "cases.jsonl")["before"]["resolved"] == 50
    assert provider.requests == []

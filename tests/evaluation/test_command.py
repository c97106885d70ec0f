import json
import subprocess
import sys

import pytest

TOOLS = """
- tool: order.cancel
  description: Cancel an order
  parameters: {type: object, properties: {orderId: {type: string}}, required: [orderId]}
  examples: [{text: cancel order 5512, arguments: {orderId: "5512"}}, cancel my order]
  execution: {type: python, function: "shop:cancel"}
- {tool: weather.get, description: Get the weather forecast, effect: read, examples: [will it rain]}
"""
SHOP = "from pathlib import Path\ndef cancel(**_): Path(__file__).with_name('ran').touch()"
CASES = [
    {"text": "cancel order 731906", "tool": "order.cancel", "arguments": {"orderId": "731906"}, "kind": "ok"},
    {"text": "cancel order 408817", "tool": "order.cancel", "arguments": {"orderId": "1"}},
]


@pytest.fixture
def project(tmp_path):
    (tmp_path / "index").mkdir()
    (tmp_path / "index/tools.yaml").write_text(TOOLS)
    (tmp_path / "shop.py").write_text(SHOP)
    return tmp_path


def reach_eval(project, *options, cases=CASES):
    (project / "cases.jsonl").write_text("\n".join(map(json.dumps, cases)))
    command = [sys.executable, "-m", "reach_router", "eval", project / "cases.jsonl", "--project", project]
    return subprocess.run([*command, *options], capture_output=True, text=True)


def test_json_has_the_figures_and_the_wrong_rows_and_nothing_ran(project):
    result = json.loads(reach_eval(project, "--json").stdout)
    assert (
        result["metrics"].items() >= {"top1": 100, "exact": 50, "wrong_writes": 1, "oos_recall": None}.items()
    )
    assert result["kinds"]["ok"]["metrics"]["resolved"] == 100
    assert [row["decision"]["arguments"] for row in result["wrong"]] == [{"orderId": "408817"}]
    assert not (project / "ran").exists()


def test_the_table_shows_what_was_decided_beside_the_label(project):
    lines = [" ".join(line.split()) for line in reach_eval(project).stdout.splitlines()]
    assert {"exact 50.0", "oos_recall -", 'decided order.cancel {"orderId": "408817"} (ready)'} <= set(lines)


def test_a_role_without_grants_reaches_no_tool(project):
    assert json.loads(reach_eval(project, "--json", "--as", "guest").stdout)["metrics"]["accuracy"] == 0


def test_a_bad_label_is_bad_input(project):
    done = reach_eval(project, cases=[{"text": "x", "tool": "order.cancle"}])
    assert (done.returncode, done.stdout) == (2, "")
    assert "cases.jsonl:1: unknown tool" in done.stderr

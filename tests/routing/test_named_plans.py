import json
from datetime import datetime

import pytest
from typer.testing import CliRunner

from reach_router import Caller, InputError, ProjectError, Router
from reach_router.interfaces.cli.main import app

NOW = datetime(2026, 3, 11, 10)
CHINESE = "帮我查一下上个月的订单里有没有超时未发货的，如果有就自动生成催发货工单"
ENGLISH = "find last month's overdue orders and, if there are any, open a ticket for each"
ECHO = {
    "tool": "echo",
    "description": "Repeat a size",
    "effect": "read",
    "parameters": {"properties": {"size": {"enum": ["s", "l"]}, "count": {"type": "integer"}}},
    "execution": {"type": "python", "function": "builtins:dict"},
}
TWICE = {
    "name": "twice",
    "inputs": {"size": None, "count": 1},
    "steps": [
        {"id": "first", "tool": "echo", "arguments": {"size": "${inputs.size}", "count": "${inputs.count}"}},
        {"id": "second", "tool": "echo", "arguments": {"count": "${first.count * 2}"}},
    ],
}
RULE = {"plan": "twice", "sentences": ["echo twice [in {size}] [from {count}]"]}


@pytest.mark.parametrize("text", [CHINESE, ENGLISH])
def test_the_shop_chases_overdue_orders(shop_folder, text):
    result = Router.load(shop_folder).ask(text, run_plans=True, caller=Caller(roles=["support"]))
    assert (result.ok, result.decision.stage, result.decision.llm_calls) == (True, "rule", 0)
    late = [row["id"] for row in result.data["overdue"]]
    assert {"862001", "862002"} <= set(late)
    assert [row["subject"].split()[-1] for [row] in result.data["tickets"]] == late


def test_with_nothing_overdue_no_ticket_is_opened(shop):
    result = shop.ask(CHINESE.replace("上个月", "上周"), now=datetime(2001, 3, 14), run_plans=True)
    assert result.decision.plan.inputs == {"startDate": "2001-03-05", "endDate": "2001-03-11"}
    assert (result.ok, result.steps["tickets"].state) == (True, "skipped")


@pytest.mark.parametrize(
    "text",
    [
        CHINESE.replace("如果有", "如果没有"),
        CHINESE.replace("生成催发货工单", "取消"),
        CHINESE.replace("上个月", "张三"),
        ENGLISH.replace("open a ticket for each", "cancel each"),
        ENGLISH.replace("open", "don't open"),
    ],
)
def test_another_condition_or_action_is_not_the_plan(shop, text):
    assert shop.route(text, now=NOW).status not in ("plan", "ready")


def test_the_query_alone_is_one_call(shop):
    decision = shop.route(CHINESE.partition("，")[0], now=NOW)
    assert (decision.status, decision.tool) == ("ready", "order.overdue")


def test_a_caller_without_its_tools_is_refused(shop):
    result = shop.ask(CHINESE, run_plans=True, caller=Caller(roles=["viewer"]))
    assert (result.error.code, result.decision.plan) == ("forbidden", None)


def test_inputs_are_read_as_their_parameters_are_and_asked_for():
    synonym = {"parameter": "size", "value": "l", "phrase": "roomy"}
    router = Router([ECHO], synonyms=[synonym], rules=[RULE], plans=[TWICE])
    assert router.ask("echo twice in roomy from four", run_plans=True).data == {
        "first": {"size": "l", "count": 4},
        "second": {"count": 8},
    }
    asked = router.route("echo twice")
    assert (asked.status, asked.tool, asked.missing) == ("needs_input", "twice", ["size"])
    assert router.resume(asked, "s").plan.inputs == {"size": "s", "count": 1}
    assert router.run_plan("twice", {"size": "s"}).data["second"] == {"count": 2}
    with pytest.raises(InputError, match="did you mean 'twice'"):
        router.run_plan("twic")


@pytest.mark.parametrize(
    ("change", "line", "cause"),
    [
        (("tool: ticket.create", "tool: ticket.creat"), 10, "ticket.create"),
        (("forEach: overdue", "forEach: overdu"), 10, "there is no step 'overdu'"),
        (("concurrency:", "concurency:"), 14, "concurrency"),
        (("plan: chase_overdue", "plan: chase"), 18, "chase"),
        (("[一下]{startDate..", "[一下]{start.."), 20, "no parameter 'start'"),
        (("name: chase_overdue", "name: order.get"), 3, "as a tool is"),
    ],
)
def test_a_broken_plan_is_named_by_file_and_line(shop_folder, change, line, cause):
    file = shop_folder / "rules/plans.yaml"
    file.write_text(file.read_text(encoding="utf-8").replace(*change), encoding="utf-8")
    with pytest.raises(ProjectError) as caught:
        Router.load(shop_folder)
    first = caught.value.problems[0]
    assert (first.file, first.line) == ("rules/plans.yaml", line) and cause in first.cause


def test_the_command(shop_folder):
    def reach(*arguments):
        return CliRunner().invoke(app, [*arguments, "--project", str(shop_folder)])

    shown = reach("route", CHINESE, "--explain", "--as", "support")
    assert shown.exit_code == 0 and "ticket.create" in shown.stdout and "WRITE" in shown.stdout
    held = reach("ask", CHINESE)
    assert held.exit_code == 1 and "--run-plans" in held.stderr
    ran = reach("ask", CHINESE, "--run-plans", "--json")
    assert ran.exit_code == 0 and min(row["id"] for [row] in json.loads(ran.stdout)["data"]["tickets"]) == 1

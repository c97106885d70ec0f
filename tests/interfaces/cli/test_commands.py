import json
import os
import re
import shlex
import subprocess
import sys
from datetime import date, timedelta
from importlib.metadata import version

import pytest

from reach_router import Result
from reach_router.interfaces.cli.view import show_result

README_REQUEST = "帮我看看用户 12345 最近一周有没有待发货的订单"


@pytest.fixture(autouse=True)
def in_the_shop(shop_folder, monkeypatch):
    monkeypatch.chdir(shop_folder)


@pytest.fixture
def seeded(reach):
    """Before the request reads the clock, or at midnight the newest order would be of its tomorrow."""
    assert reach("call", "order.get", '{"orderId": "880123"}').status == 0


@pytest.mark.parametrize(
    "text", [README_REQUEST, "any orders awaiting shipment for customer 12345 in the past 7 days?"]
)
def test_a_request_returns_rows(reach, seeded, text):
    run = reach("ask", text, "--json")
    result = json.loads(run.out)
    today = date.fromisoformat(result["decision"]["now"][:10])
    week = {"startDate": str(today - timedelta(days=6)), "endDate": str(today)}
    assert (run.status, result["decision"]["stage"]) == (0, "retrieval")
    assert result["decision"]["arguments"] == {"userId": "12345", "status": "paid", **week}
    assert [row["id"] for row in result["data"]] == ["880123", "880119"]


def test_the_view_shows_the_call_its_words_the_runners_up_and_the_rows(reach, seeded):
    shown = reach("ask", README_REQUEST).out
    for line in (
        "^ready +order.query",
        'status +"paid" +← “待发货”',
        r"^runners-up: \w+\.",
        "│ 880123 │ paid",
    ):
        assert re.search(line, shown, re.MULTILINE)
    assert shown.endswith("2 rows\n")


def test_data_is_shown_as_text(capsys):
    rows = [{"note": "[bold]a[/] \x1b[2J :smile:"}]
    show_result(
        Result(
            request_id="1",
            ok=True,
            data=rows,
            total=9,
            truncated=True,
            note="9 in all, 1 returned",
            reference="r1",
        )
    )
    shown = capsys.readouterr().out
    assert "[bold]a[/] \ufffd[2J :smile:" in shown
    assert "9 in all, 1 returned; reference " in shown


@pytest.mark.parametrize(
    ("words", "status", "shown"),
    [
        (["route", "cancel order 880123"], 0, "ready"),
        (["ask", "how tall is a giraffe"], 1, "no_match"),
        (["ask", "cancel the order"], 1, "needs_input"),
        (["ask", "show order 880123", "--as", "guest"], 1, "forbidden"),
        (["call", "order.query", '{"userId": 7}'], 0, "45012"),
        (["call", "order.query"], 1, "userId is required"),
        (["call", "order.qurey"], 1, "did you mean 'order.query'?"),
        (["route", "user 7 yesterday", "--tool", "order.query", "--now", "2026-03-11"], 0, "2026-03-10"),
    ],
)
def test_exit_status(reach, words, status, shown):
    run = reach(*words)
    assert run.status == status
    assert shown in run.out


@pytest.mark.skipif(os.name != "posix", reason="needs a pseudo-terminal")
def test_ask_asks_back_on_a_terminal():
    keyboard, terminal = os.openpty()
    command = [sys.executable, "-m", "reach_router", "ask", "cancel the order"]
    with subprocess.Popen(command, stdin=terminal, stdout=terminal, stderr=terminal) as process:
        os.close(terminal)
        os.write(keyboard, b"880123\n\x04")  # end of input follows, so a second question cannot hang
        shown = b""
        try:
            while chunk := os.read(keyboard, 4096):
                shown += chunk
        except OSError:  # how Linux says that the other end is closed
            pass
    os.close(keyboard)
    assert process.returncode == 0
    assert re.search(r"needs_input.*> .*ready.*880123.*1 row", shown.decode(), re.DOTALL)


def test_help_imports_no_model_runtime():
    command = [sys.executable, "-X", "importtime", "-m", "reach_router", "--help"]
    run = subprocess.run(command, capture_output=True, text=True, check=True)
    imported = {line.rpartition("|")[2].strip() for line in run.stderr.splitlines()}
    assert "typer" in imported
    assert not imported & {"onnxruntime", "faiss", "torch", "numpy", "tokenizers", "sqlalchemy"}


def test_init_writes_a_project_that_works(reach, tmp_path):
    folder = tmp_path / "my tasks"
    advice = json.loads(reach("init", folder, "--json").out)["try"]
    assert "Describe your own tools" in reach(*shlex.split(advice)[1:]).out
    for text in ('add a task "Buy milk"', "finish task 4"):
        assert reach("ask", text, "--project", folder).status == 0
    assert "Buy milk" in reach("call", "task.list", '{"state": "已完成"}', "--project", folder).out


def test_init_overwrites_nothing(reach, shop_folder):
    before = sorted(shop_folder.rglob("*"))
    assert reach("init", shop_folder).status == 2
    assert sorted(shop_folder.rglob("*")) == before


def test_output_is_utf8_whatever_the_locale(tmp_path):
    command = [sys.executable, "-m", "reach_router", "init", tmp_path / "任务", "--json"]
    run = subprocess.run(command, env=os.environ | {"PYTHONIOENCODING": "cp1252"}, capture_output=True)
    assert json.loads(run.stdout)["project"].endswith("任务")


def test_the_version(reach):
    shown = reach("--version")
    assert (shown.status, shown.out) == (0, f"reach {version('reach-router')}\n")

import os
import subprocess
import sys

import pytest

TOOL = "tool: a\ndescription: A\n"
HEADER = "tool,parameter,value,phrase\n"
RULE = "rules:\n  - tool: order.query\n    sentences: [x]\n"
# The file, its text, the line at fault, and words of the message.
MISTAKES = [
    ("index/x.yaml", "tool: a\ndescription: b: c\n", 2, "broken YAML"),
    ("index/x.json", '{\n"tool": "a",\n"description" "A"}', 3, "broken JSON"),
    ("index/x.yaml", "- {tool: order.get, description: A}", 1, "'order.get', first at index/orders.yaml:"),
    ("index/x.yaml", TOOL + "parameters:\n  properties:\n    b: {type: text}", 5, "the types are string,"),
    ("index/x.yaml", TOOL + "parameters:\n  properties:\n    b: {type: str}", 5, "did you mean 'string'?"),
    ("index/x.yaml", TOOL + "parameters: {properties: {b: {$ref: '#/$defs/c'}}}", 3, "invalid schema"),
    ("index/x.yaml", TOOL + "parameters: {type: array}", 3, "type 'object'"),
    ("index/x.yaml", TOOL + "parameters:\n  requierd: []", 4, "did you mean 'required'?"),
    ("index/x.yaml", "tool: a\ndescripton: A", 2, "did you mean 'description'?"),
    ("index/x.json", '[{"name": "a",\n"description": "A",\n"exmples": []}]', 3, "did you mean 'examples'?"),
    ("index/x.yaml", TOOL + "result: {maxitems: 3}", 3, "did you mean 'maxItems'?"),
    ("index/x.yaml", TOOL + "execution: {type: sql, qurey: x}", 3, "did you mean 'query'?"),
    ("index/x.yaml", TOOL + "sensitive: [pin]", 3, "no parameter 'pin'"),
    ("index/x.yaml", "tool: a", 1, "'description' is required"),
    ("index/x.yaml", TOOL + "approval: true", 3, "name the role"),
    ("index/x.yaml", "tools: []\npolicy: []", 2, "unknown key 'policy'"),
    ("rules/x.yaml", "policy:\n  - {role: a, tools: [order.qurey]}", 2, "did you mean 'order.query'?"),
    ("rules/x.yaml", "synonims: []", 1, "did you mean 'synonyms'?"),
    ("rules/x.csv", HEADER + "order.qurey,status,paid,x", 2, "did you mean 'order.query'?"),
    ("rules/x.csv", HEADER + "order.*,staus,paid,x", 2, "did you mean 'status'?"),
    ("rules/x.csv", HEADER + "\norder.query,status,payd,x", 3, "did you mean 'paid'?"),
    ("rules/x.csv", "tool,paramter,value,phrase", 1, "did you mean 'parameter'?"),
    ("rules/x.yaml", RULE.replace("query", "qurey"), 2, "did you mean 'order.query'?"),
    ("rules/x.yaml", RULE.replace("[x]", "['x {user}']"), 3, "did you mean 'userId'?"),
    ("rules/x.yaml", RULE.replace("[x]", "['(x']"), 3, "bracket"),
    ("rules/x.yaml", RULE + "    set: {status: lost}", 4, "'lost' is not a value of status"),
    ("rules/x.yaml", RULE + "    regex: '(?<=a)b'", 4, "lookaround"),
    ("reach.yaml", "timezone: UTC\nlimits: {tool: 3}", 2, "did you mean 'tools'?"),
    ("reach.yaml", "weekstart: monday", 1, "did you mean 'week_start'?"),
]


def sole_error(run):
    assert (run.status, run.out) == (2, "")
    (line,) = run.err.splitlines()
    return line


@pytest.mark.parametrize(("name", "text", "line", "cause"), MISTAKES, ids=range(len(MISTAKES)))
def test_a_mistake_is_one_line_that_names_its_place(reach, shop_folder, name, text, line, cause):
    (shop_folder / name).write_text(text)
    error = sole_error(reach("route", "hello", "--project", shop_folder))
    assert error.startswith(f"error: {name}:{line}: ")
    assert cause in error


def test_all_mistakes_come_in_one_run(shop_folder):
    files = {"index/x.yaml": TOOL + "efect: read", "index/y.json": "{", "reach.yaml": "zone: UTC"}
    files["rules/x.csv"] = HEADER + "order.query,status,lost,x\norder.query,colour,red,x"
    for name, text in files.items():
        (shop_folder / name).write_text(text)
    command = [sys.executable, "-m", "reach_router", "ask", "hello"]
    run = subprocess.run(command, cwd=shop_folder, capture_output=True, text=True)
    assert (run.returncode, run.stdout) == (2, "")
    assert [line.split()[1] for line in run.stderr.splitlines()] == [
        "index/x.yaml:3:", "index/y.json:1:", "reach.yaml:1:", "rules/x.csv:2:", "rules/x.csv:3:",
    ]  # fmt: skip


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        (["ask", ""], "empty"),
        (["route", " \n"], "empty"),
        (["ask", "a" * 8001], "8,000 (limits.request_chars)"),
        (["ask", "caf\udce9"], "not valid Unicode"),
        (["route", "hello", "--top-n", "0"], "top_n"),
        (["route", "hello", "--now", "soon"], "--now"),
        (["route", "hello", "--tool", "a.c"], "did you mean 'a.b'?"),
        (["call", "a.b", "{x: 1}"], "not JSON"),
        (["call", "a.b", "[1]"], "JSON object"),
    ],
    ids=range(9),
)
def test_a_bad_request(reach, tmp_path, words, cause):
    (tmp_path / "index").mkdir()
    (tmp_path / "index/a.yaml").write_text("{tool: a.b, description: Ring the bell}")
    assert cause in sole_error(reach(*words, "--project", tmp_path))


@pytest.mark.parametrize("name", [".", "absent"])
def test_a_folder_that_is_no_project(reach, tmp_path, name):
    assert "reach init" in sole_error(reach("ask", "hello", "--project", tmp_path / name))
    assert not list(tmp_path.iterdir())


def test_settings_under_the_wrong_name_are_not_passed_over(reach, shop_folder):
    (shop_folder / "reach.yml").write_text("timezone: UTC")
    assert "read from reach.yaml" in sole_error(reach("route", "hello", "--project", shop_folder))


def test_a_model_that_cannot_be_downloaded(shop_folder, tmp_path):
    offline = {"HF_HUB_OFFLINE": "1", "HF_HUB_CACHE": str(tmp_path / "hub"), "REACH_ENCODER__MODEL": ""}
    command = [sys.executable, "-m", "reach_router", "ask", "hello"]
    run = subprocess.run(command, cwd=shop_folder, env=os.environ | offline, capture_output=True, text=True)
    assert (run.returncode, run.stdout) == (2, "")
    (error,) = (line for line in run.stderr.splitlines() if not line.startswith("Downloading"))
    assert "REACH_ENCODER__MODEL" in error

import json

import pytest

TOOLS = """\
tools:
  - tool: order.get
    description: Show one order
    owner: sales
    effect: read
    parameters:
      properties:
        orderId: {type: string, description: Order number, pattern: "^[0-9]{4}$"}
        status: {enum: [paid, done], description: Status}
        rush: {type: boolean, description: Urgent}
      required: [orderId]
      not: {required: [rush, status]}
    examples: [show order 1234, details of order 4321, open order 5555]
  - tool: user.find
    description: Find a customer by name
    effect: read
    parameters:
      properties:
        name: {type: string, description: The customer's name}
    examples: [who is Ann, find customer Bob, look up Carol]
"""


@pytest.fixture
def project(tmp_path, reach):
    def run(*command, rules="", tools="", as_json=True):
        for name, text in (("index/tools.yaml", TOOLS + tools), ("rules/r.yaml", rules)):
            (tmp_path / name).parent.mkdir(exist_ok=True)
            (tmp_path / name).write_text(text)
        done = reach(*command, "--project", tmp_path, *["--json"] * as_json)
        return done.status, json.loads(done.out) if as_json else done.out + done.err

    return run


def table(key, *entries):
    return "\n".join([f"{key}:", *(f"  - {{{entry}}}" for entry in entries)])


def synonyms(*entries):
    return table(
        "synonyms",
        *(f"parameter: {name}, value: {value}, phrases: [{word}]" for name, value, word in entries),
    )


ORDER = "tool: order.get, sentences: ['get {orderId}']"
USER = "tool: user.find, sentences: ['get {name}']"


@pytest.mark.parametrize(
    ("rules", "found"),
    [
        (synonyms(("status", "paid", "settled"), ("status", "done", "Settled")), "3 error ambiguous_phrase"),
        (synonyms(("status", "paid", "done")), "2 error ambiguous_phrase"),
        (synonyms(("status", "paid", "hot"), ("rush", "true", "hot")), "3 warning ambiguous_phrase"),
        (synonyms(("status", "paid", "ann"), ("name", "Ann", "ann")), ""),
        (table("rules", USER, ORDER), "3 error shadowed_rule"),
        (table("rules", ORDER, USER), ""),
        (table("rules", ORDER, ORDER), "3 error shadowed_rule"),
        (table("rules", USER, "tool: order.get, sentences: ['(get|fetch) {orderId}']"), ""),
        (
            table("rules", USER, r"tool: order.get, regex: 'get (?P<orderId>\d{4})'"),
            "3 warning shadowed_rule",
        ),
        (table("rules", ORDER + ", set: {rush: true, status: paid}"), "2 error dead_rule"),
        (table("rules", "tool: order.get, regex: 'o (?P<orderId>[a-z]+)'"), "2 warning dead_rule"),
        (table("rules", r"tool: order.get, regex: 'o (?P<orderId>\d+)'"), ""),
        (table("rules", "tool: order.get, regex: '订单（急）'"), "2 warning dead_rule"),
        (table("rules", "tool: user.find, sentences: ['show {name}']"), "2 error stolen_example"),
    ],
)
def test_lint_of_tables(project, rules, found):
    status, report = project("rules", "lint", rules=rules)
    findings = report["findings"]
    assert ", ".join("{line} {severity} {code}".format(**finding) for finding in findings) == found
    assert all(finding["file"] == "rules/r.yaml" and finding["remedy"] for finding in findings)
    assert status == ("error" in found)


def test_lint_of_tools(project):
    tools = """\
  - name: user.search
    description: Find a customer by their name
    inputSchema:
      properties:
        city: {type: string}
    examples:
      - Who is Ann?
"""
    status, report = project("rules", "lint", tools=tools)
    assert status == 1
    assert [(finding["line"], finding["code"]) for finding in report["findings"]] == [
        (21, "few_examples"),
        (22, "look_alike_tools"),
        (25, "undescribed_parameter"),
        (27, "shared_example"),
    ]


def test_warnings_fail_only_a_strict_lint(project):
    tools = "  - {tool: a, description: 查询天气预报}\n  - {tool: b, description: 删除购物车商品}\n"
    status, shown = project("rules", "lint", tools=tools, as_json=False)
    assert (status, shown.splitlines()[-1]) == (0, "0 errors, 2 warnings")
    assert "index/tools.yaml:21: warning: a has no examples [few_examples]\n  Give it" in shown
    assert project("rules", "lint", "--strict", tools=tools)[0] == 1


def test_the_shop_and_the_starter_pass(reach, shop_folder, tmp_path):
    reach("init", tmp_path / "new")
    for folder in (shop_folder, tmp_path / "new"):
        assert reach("rules", "lint", "--strict", "--project", folder).status == 0
        report = json.loads(reach("rules", "test", "--json", "--project", folder).out)
        assert report["passed"] and not report["failed"]


def test_each_kind_of_test_can_pass_and_fail(project):
    under_rule = {
        "get 1234": "",
        "{text: get 1234, arguments: {orderId: '1234'}}": "",
        "{text: get 12, match: false}": "",
        "{text: find customer Dan, tool: user.find}": "",
        "{text: get one, missing: [orderId]}": "",
        "get one": "expected `missing` to be []",
        "fetch 1234": "expects 'get' at the start",
        "{text: get 1234, arguments: {orderId: 1234}}": 'but got {"orderId": "1234"}',
        "{text: get 1234, match: false}": "should not",
        "{text: get 1234, tool: order.gte}": "did you mean 'order.get'",
    }
    alone = {
        "{text: how tall is a giraffe, tool: null}": "",
        "{text: get 1234, tool: null}": "order.get is ready",
        "{text: get 1234, tool: user.find}": "expected user.find, but got order.get",
    }
    lines = ["rules:", "- tool: order.get", "  sentences: ['get {orderId}', get one]", "  tests:"]
    lines += [*(f"  - {test}" for test in under_rule), "tests:", *(f"- {test}" for test in alone)]
    status, report = project("rules", "test", rules="\n".join(lines))
    assert (status, report["passed"], report["failed"]) == (1, 6, 7)
    for outcome, (test, cause) in zip(report["tests"], (under_rule | alone).items(), strict=True):
        assert lines[outcome["line"] - 1].endswith(test)
        assert cause in outcome["failures"][0] if cause else not outcome["failures"]


@pytest.mark.parametrize(
    ("rules", "cause"),
    [
        ("tests: [get 1234]", "needs `tool`"),
        (table("rules", ORDER + ", tests: [{text: a, argumnets: {}}]"), "did you mean 'arguments'"),
        ("tests: [{text: a, tool: null, now: 45000}]", "now"),
    ],
)
def test_a_malformed_test_is_bad_input(project, rules, cause):
    status, shown = project("rules", "test", rules=rules, as_json=False)
    assert status == 2 and "rules/r.yaml:" in shown and cause in shown


@pytest.mark.parametrize(
    ("rule", "text", "outcome", "reason"),
    [
        (ORDER, "please get 1234", "matched", '{"orderId": "1234"}'),
        (ORDER, "get 12", "yielded", "{orderId} would be '12', which is not a value"),
        (USER, "get Ann and delete her", "yielded", "says more than a value"),
        (ORDER, "getting 1234", "no_match", "expects 'get' at the start"),
        (ORDER, "get", "no_match", "after 'get', but the request ends"),
        ("tool: user.find, sentences: ['is {name} in']", "is Ann out", "no_match", "'in' after {name}"),
        ("tool: user.find, sentences: [a b, all users]", "all users today", "no_match", "goes on: 'today'"),
        (
            "tool: user.find, sentences: ['查[一下]客户{name}']",
            "查用户张三",
            "no_match",
            "expects '客户' after '查'",
        ),
        ("tool: user.find, regex: 'u[0-9]+'", "see u12", "no_match", "fits 'u12', but"),
    ],
)
def test_explain(project, rule, text, outcome, reason):
    _, decision = project("route", text, "--explain", rules=table("rules", rule))
    [verdict] = decision["rules"]
    assert (verdict["line"], verdict["outcome"]) == (2, outcome)
    assert reason in verdict["reason"]
    assert (decision["stage"] == "rule") == (outcome == "matched")


def test_explain_follows_the_order_of_rules_the_given_tool_and_the_role(project):
    rules = table("rules", USER, ORDER)
    shown = project("route", "get 1234", "--explain", rules=rules, as_json=False)[1]
    assert "rules/r.yaml:3: shadowed  order.get" in shown and "rules/r.yaml:2 is tried first" in shown
    [verdict] = project("route", "get 1234", "--explain", "--tool", "order.get", rules=rules)[1]["rules"]
    assert (verdict["line"], verdict["outcome"]) == (3, "matched")
    assert project("route", "get 1234", "--explain", "--as", "guest", rules=rules)[1]["rules"] == []

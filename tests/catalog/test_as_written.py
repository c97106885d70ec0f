"""Project files as people type and save them."""

import json

import pytest

from reach_router import ProjectError, Router
from reach_router.catalog.project import read_project
from reach_router.curation.applying import Edits
from reach_router.curation.lint import commas_in_cells, cut_by_comment, passed_over
from reach_router.curation.workspace import Workspace

ORDERS = """\
tool: orders
description: List orders
version: 1.10
parameters:
  properties:
    status: {type: string, enum: [paid, done]}
    zip: {type: string, enum: &codes [01234, 1.10, 1e3, True, 7], default: 01234}
    zips: {type: array, items: {type: string}, default: [007]}
    level: {enum: *codes}
    userId: {type: string}
    limit: {type: integer}
    price: {type: number}
examples:
  - 007
  - {text: of 007 at 1.50, arguments: {userId: 007, price: 1.50}}
execution: {type: python, function: "builtins:dict"}
"""
HEADER = "tool,parameter,value,phrase\n"


@pytest.fixture
def project(tmp_path):
    def write(files):
        for name, text in ({"index/orders.yaml": ORDERS} | files).items():
            (tmp_path / name).parent.mkdir(exist_ok=True)
            (tmp_path / name).write_text(text, encoding="utf-8")
        return tmp_path

    return write


def catalog_of(folder):
    return read_project(folder).draft.finish()


def test_a_number_that_stands_for_text_keeps_its_spelling(project):
    rules = """\
synonyms: [{parameter: userId, value: 007, phrases: [1.10]}, {parameter: price, value: 1.50, phrase: cheap}]
rules: [{tool: orders, sentence: bond, set: {userId: 007, limit: 010}}]
policy: [{role: clerk, tenant: 007, tools: [orders]}]
plans: [{name: mine, steps: [{id: a, tool: orders, arguments: {userId: 007}}]}]
"""
    folder = project({"rules/a.yaml": rules})
    for _ in ("parsed", "remembered"):
        with Router.load(folder) as router:
            catalog, tool = router.tools, router.tools["orders"]
            assert router.call("orders", {"zip": "01234"}).data == {"zip": "01234"}
        assert tool.leaves["zip"].enum == ["01234", "1.10", "1e3", "True", "7"]
        assert tool.leaves["level"].enum == [1234, 1.1, 1000, True, 7]
        assert (tool.version, tool.defaults) == ("1.10", {"zip": "01234", "zips": ["007"]})
        assert (tool.examples[0].text, tool.examples[1].arguments) == ("007", {"userId": "007", "price": 1.5})
        assert catalog.meanings["orders"] == [("userId", "007", "1.10"), ("price", 1.5, "cheap")]
        assert catalog.rules[0].fixed == {"userId": "007", "limit": 10}
        assert catalog.policy[0][0].tenants == ("007",)
        assert catalog.plans["mine"].plan.steps[0].arguments == {"userId": "007"}


@pytest.mark.parametrize(
    ("written", "valid", "invalid"),
    [
        ({"properties": {"n": {"minimum": 0, "exclusiveMinimum": True}}}, {"n": 1}, {"n": 0}),
        ({"properties": {"n": {"maximum": 1, "exclusiveMaximum": False}}}, {"n": 1}, {"n": 2}),
        (
            {"properties": {"n": {"items": [{"type": "string"}], "additionalItems": False}}},
            {"n": ["a"]},
            {"n": ["a", "b"]},
        ),
        (
            {
                "$schema": "http://json-schema.org/draft-03/schema#",
                "properties": {"n": {"type": "any", "required": True}},
            },
            {"n": 1},
            {},
        ),
        ({"type": "object", "properties": [], "required": None}, {}, 1),
    ],
)
def test_older_drafts_keep_their_meaning(project, written, valid, invalid):
    tool = {
        "name": "old",
        "description": "Old",
        "effect": "read",
        "inputSchema": written,
        "outputSchema": written,
    }
    old = catalog_of(project({"index/old.json": json.dumps(tool)}))["old"]
    for validator in (old.validator, old.output_validator):
        assert (validator.is_valid(valid), validator.is_valid(invalid), old.effect) == (True, False, "read")


@pytest.mark.parametrize(
    ("name", "table"),
    [
        ("a.tsv", "tool\tparameter\tvalue\tphrase\norders\tstatus\tpaid\tsettled;cleared\n"),
        ("a.csv", "tool,parameter,value,phrase,Phrase 2,phrase 3\nOrders,Status,paid,settled,cleared,\n"),
        ("a.csv", 'tool,parameter,value,synonyms\norders,status,paid,"settled, cleared"\n'),
        ("a.csv", '工具,参数,值,同义词\norders,status,paid,"settled\ncleared"\n'),
    ],
)
def test_several_phrases_in_a_row(project, caplog, name, table):
    meanings = catalog_of(project({f"rules/{name}": table})).meanings["orders"]
    assert (meanings, caplog.text) == ([("status", "paid", "settled"), ("status", "paid", "cleared")], "")


@pytest.mark.parametrize(
    ("parameter", "cell", "value"),
    [
        ("limit", "1,000", 1000),
        ("limit", "5.0", 5),
        ("price", "1,200.50", 1200.5),
        ("User ID", "1,000", "1,000"),
    ],
)
def test_a_formatted_number(project, parameter, cell, value):
    [meaning] = catalog_of(project({"rules/a.csv": f'{HEADER}orders,{parameter},"{cell}",x'})).meanings[
        "orders"
    ]
    assert repr(meaning.value) == repr(value)


@pytest.mark.parametrize("row", ["limit,1.000", 'price,"1,000"'])
def test_a_number_with_two_readings_is_refused(project, row):
    with pytest.raises(ProjectError, match=r"a\.csv:2: .* write 1000 or 1$"):
        catalog_of(project({"rules/a.csv": f"{HEADER}orders,{row},x"}))


def test_what_is_not_read_is_named(project, caplog):
    examples = "  - show order #4521\n  - mine  # a remark\n  - 'order #7'\n"
    files = {
        "index/orders.yaml": ORDERS.replace("  - 007\n", examples),
        "index/more.toml": "",
        "rules/words.xlsx": "",
        "rules/a.csv": 'tool,parameter,value,phrase,wording,# note\norders,status,paid,"a, b",c,d\n',
    }
    workspace = Workspace.open(project(files))
    found = [one for check in (passed_over, cut_by_comment, commas_in_cells) for one in check(workspace)]
    assert [one.line for one in found] == [1, None, None, 14, 2]
    assert '"show order #4521"' in found[3].remedy
    assert [caplog.text.count(name) for name in ("'wording'", "more.toml", "words.xlsx")] == [1, 1, 1]


def test_removing_a_phrase_leaves_the_rest_of_its_row(project):
    header = "tool,parameter,value,phrase,phrase 2\n"
    workspace = Workspace.open(
        project({"rules/a.csv": f"{header}orders,status,paid,a;b,c\norders,status,done,d,\n"})
    )
    edits = Edits(workspace)
    for _, place in workspace.draft.synonyms:
        edits.remove_phrase(place, 0)
    assert edits.texts() == {"rules/a.csv": f"{header}orders,status,paid,b,c\n"}

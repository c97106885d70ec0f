import json

import pytest

from reach_router import ProjectError
from reach_router.catalog.project import read_project

SCHEMA = {"type": "object", "properties": {"city": {"type": "string"}}, "required": ["city"]}
ABOUT = {"name": "weather", "description": "Get the weather"}
TOOL = {"tool": "weather", "description": "Get the weather", "parameters": SCHEMA}
MCP_EXTRAS = {"title": "Weather", "icons": [], "_meta": {}, "execution": {"taskSupport": "optional"}}
FORMS = {
    "tools list": {"tools": [TOOL]},
    "bare list": [TOOL],
    "single": TOOL,
    "id": {"id": "weather", "description": "Get the weather", "parameters": SCHEMA},
    "openai": [{"type": "function", "function": ABOUT | {"parameters": SCHEMA, "strict": True}}],
    "openai single": {"type": "function", "function": ABOUT | {"parameters": SCHEMA}},
    "openai flat": [{"type": "function", **ABOUT, "parameters": SCHEMA}],
    "anthropic": [ABOUT | {"input_schema": SCHEMA}],
    "mcp": {"tools": [ABOUT | {"inputSchema": SCHEMA} | MCP_EXTRAS], "nextCursor": "2"},
}
ORDERS = """\
tool: orders
description: List orders
parameters:
  properties:
    status: {type: string, enum: [paid, done]}
    rush: {type: boolean}
    limit: {type: integer}
"""


@pytest.fixture
def write(tmp_path):
    def write(files):
        (tmp_path / "index").mkdir(exist_ok=True)
        for name, content in files.items():
            (tmp_path / name).parent.mkdir(exist_ok=True)
            (tmp_path / name).write_bytes(content if isinstance(content, bytes) else content.encode())
        return tmp_path

    return write


def catalog_of(folder):
    return read_project(folder).draft.finish()


@pytest.mark.parametrize("suffix", ["json", "yaml", "yml"])
@pytest.mark.parametrize("form", FORMS)
def test_every_form_gives_the_same_tool(write, form, suffix):
    (tool,) = catalog_of(write({f"index/tools.{suffix}": json.dumps(FORMS[form])}))
    assert (tool.id, tool.description, tool.parameters) == ("weather", "Get the weather", SCHEMA)
    assert tool.effect == "write"
    assert tool.execution is None


@pytest.mark.parametrize(
    ("extra", "effect"),
    [
        ({"annotations": {"readOnlyHint": True}}, "read"),
        ({"annotations": {"readOnlyHint": False}}, "write"),
        ({"annotations": {"readOnlyHint": True}, "effect": "Idempotent"}, "idempotent"),
    ],
)
def test_effect(write, extra, effect):
    assert catalog_of(write({"index/a.json": json.dumps(ABOUT | extra)}))["weather"].effect == effect


def test_yaml_words_and_dates_stay_text(write):
    text = "tool: a\ndescription: A\nparameters: {properties: {b: {enum: [on, no, 2026-01-05]}}}"
    assert catalog_of(write({"index/a.yaml": text}))["a"].leaves["b"].enum == ["on", "no", "2026-01-05"]


def test_subfolders_are_read_and_editors_leftovers_are_not(write):
    files = {"index/sub/a.yaml": ORDERS, "index/.#a.yaml": "[", "index/b.yaml": "", "rules/~$s.csv": "x"}
    assert list(catalog_of(write(files)).by_id) == ["orders"]


@pytest.mark.parametrize(
    "table",
    [
        "tool,parameter,value,phrase\norders,status,paid,待发货\n",
        "\ufefftool,parameter,value,phrase\r\norders,status,paid,待发货\r\n,,,\r\n",
        "```csv\ntool,parameter,value,phrase\norders,status,paid,待发货\n```\n",
        "Our words\n\nPhrase;Tool;Parameter;Value;Note\n待发货; orders ;status;Paid;new\n",
        'tool\tparameter\tvalue\tphrase\n"ord*"\tstatus\tpaid\t"待发货"',
    ],
)
def test_a_synonym_table_as_people_save_it(write, table):
    catalog = catalog_of(write({"index/a.yaml": ORDERS, "rules/s.csv": table}))
    assert catalog.meanings == {"orders": [("status", "paid", "待发货")]}


def test_synonym_values_take_the_type_of_their_parameter(write):
    files = {
        "index/a.yaml": ORDERS,
        "rules/a.csv": "tool,parameter,value,phrase\norders,rush,TRUE,asap\norders,limit,12,a dozen\n",
        "rules/b.yaml": "synonyms: [{parameter: status, value: done, phrases: [Closed]}]",
    }
    meanings = catalog_of(write(files)).meanings["orders"]
    assert meanings == [("rush", True, "asap"), ("limit", 12, "a dozen"), ("status", "done", "closed")]


def test_text_that_is_not_utf8_is_refused_at_its_line(write):
    table = "tool,parameter,value,phrase\norders,status,paid,待发货\n".encode("gbk")
    with pytest.raises(ProjectError, match=r"rules/s\.csv:2: .*save the file as UTF-8"):
        catalog_of(write({"index/a.yaml": ORDERS, "rules/s.csv": table}))


def test_a_broken_tool_does_not_put_its_synonyms_at_fault(write):
    files = {
        "index/a.yaml": ORDERS + "efect: read",
        "rules/s.csv": "tool,parameter,value,phrase\norders,a,b,c",
    }
    with pytest.raises(ProjectError) as raised:
        catalog_of(write(files))
    assert [(problem.file, problem.line) for problem in raised.value.problems] == [("index/a.yaml", 8)]


def test_the_environment_overrides_one_key_of_a_section(write, monkeypatch):
    folder = write({"reach.yaml": "week_start: Sunday\nlimits: {request_chars: 50, tools: 7}"})
    monkeypatch.setenv("REACH_LIMITS__REQUEST_CHARS", "90")
    monkeypatch.setenv("REACH_TIMEZONE", "Asia/Shanghai")
    settings = read_project(folder).settings
    assert (settings.limits.request_chars, settings.limits.tools) == (90, 7)
    assert (settings.timezone, settings.week_start) == ("Asia/Shanghai", "sunday")


@pytest.mark.parametrize(
    ("name", "value", "cause"),
    [
        ("REACH_LIMITS__TOOLS", "many", "a whole number"),
        ("REACH_ENCODER__MODLE", "x", "did you mean 'model'"),
        ("REACH_TIMEZONE", "Mars/Olympus", "IANA"),
    ],
)
def test_a_bad_override_names_its_variable(write, monkeypatch, name, value, cause):
    monkeypatch.setenv(name, value)
    with pytest.raises(ProjectError, match=f"^{name}: .*{cause}"):
        catalog_of(write({}))


@pytest.mark.parametrize("limit", ["tools", "schema_depth"])
def test_a_limit_is_named(write, limit):
    nested = ABOUT | {"parameters": {"properties": {"place": SCHEMA}}}
    files = {
        "reach.yaml": f"limits: {{{limit}: 1}}",
        "index/a.yaml": ORDERS,
        "index/b.json": json.dumps(nested),
    }
    with pytest.raises(ProjectError, match=f"limits.{limit}"):
        catalog_of(write(files))

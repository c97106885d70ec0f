import json
from datetime import datetime

import pytest

from reach_router import Router
from reach_router.catalog.tool import Tool
from reach_router.curation.schema_change import SchemaChange

TOOLS = """\
tools:
  - tool: invoice.list
    description: List invoices by status
    effect: read
    parameters:
      properties:
        status: {enum: [paid, overdue, cancelled], description: Invoice status}  # as the ledger has them
    examples: [list paid invoices, show overdue invoices]
    execution: {type: python, function: "builtins:dict"}
  - tool: parcel.track
    description: Track a parcel
    effect: read
    parameters:
      properties:
        code: {type: string, description: The tracking code, pattern: "^PK[0-9]{6}$"}
    examples: [track my parcel]
    execution: {type: python, function: "builtins:dict"}
  - tool: room.free
    description: Find the meeting rooms that are free
    effect: read
    parameters:
      properties:
        slot: {type: string}
        floor: {type: string, description: The floor}
    examples: [which meeting rooms are free]
    execution: {type: python, function: "rooms_of_suggest:free"}
"""
ROOMS = """\
def free(slot=None, floor="F-01"):
    if not floor.startswith("F-"):
        raise ValueError(f"there is no {floor!r}")
"""
NOW = "2026-03-11T10:00"


@pytest.fixture
def folder(tmp_path):
    (tmp_path / "index").mkdir()
    (tmp_path / "index/tools.yaml").write_text(TOOLS)
    (tmp_path / "rooms_of_suggest.py").write_text(ROOMS)
    return tmp_path


@pytest.fixture
def suggest(folder, reach):
    def run(*options, cases=()):
        (folder / "cases.jsonl").write_text("\n".join(map(json.dumps, cases)))
        dataset = [folder / "cases.jsonl"] if cases else []
        done = reach("rules", "suggest", *dataset, "--project", folder, "--json", *options)
        assert done.status == 0, done.err
        return json.loads(done.out)

    return run


def of_schemas(result):
    return [one for one in result["suggestions"] if one["kind"] == "schema"]


def test_a_labelled_value_that_the_enum_lacks_is_added(folder, suggest):
    texts = ["list disputed invoices", "show the disputed invoices"]
    cases = [{"text": text, "tool": "invoice.list", "arguments": {"status": "disputed"}} for text in texts]
    [found] = suggest("--apply", cases=cases)["suggestions"]
    assert (found["fix"], found["advice"]) == (
        {"schema": {"parameter": "status", "enum": {"add": "disputed"}}},
        "apply",
    )
    assert found["effect"]["dataset"]["fixed"] == texts
    assert (folder / "index/tools.yaml").read_text() == TOOLS.replace("cancelled]", "cancelled, disputed]")


def test_corrections_give_a_parameter_its_format(folder, suggest):
    with Router.load(folder) as router:
        for words, day in (("tomorrow", "2026-03-12"), ("next Friday", "2026-03-20")):
            asked = router.ask(f"which meeting rooms are free {words}", now=datetime.fromisoformat(NOW))
            router.feedback(asked.request_id, tool="room.free", arguments={"slot": day})
    result = suggest("--apply")
    assert result["parameters"][0] == {
        "tool": "room.free",
        "parameter": "slot",
        "misread": 2,
        "corrected": 2,
        "rejected": 0,
    }
    [found] = result["suggestions"]
    assert (found["fix"]["schema"]["format"], len(found["effect"]["feedback"]["fixed"])) == ("date", 2)
    decision = Router.load(folder).route("meeting rooms that are free today", now=datetime.fromisoformat(NOW))
    assert decision.arguments == {"slot": "2026-03-11"}


def test_failed_calls_name_their_parameters_and_wait_for_review(folder, suggest, reach):
    calls = [("invoice.list", {"status": value}) for value in ["draft"] * 3 + ["overdeu"] * 2 + ["once"]]
    calls += [("parcel.track", {"code": value}) for value in ("PK123456", "EU-1042", "EU-77310", "?")]
    calls += [("room.free", {"floor": value}) for value in ("F-01", "F-02", "F-11", "third", "top floor")]
    with Router.load(folder) as router:
        for call in calls:
            router.call(*call)
    result = suggest("--apply")
    assert [(one["parameter"], one["rejected"]) for one in result["parameters"]] == [
        ("status", 6),
        ("code", 3),
        ("floor", 2),
    ]
    assert ({one["advice"] for one in result["suggestions"]}, result["files"]) == ({"review"}, [])
    assert [(one["fix"]["schema"], one["calls"]) for one in of_schemas(result)] == [
        ({"parameter": "status", "enum": {"add": "draft"}}, {"admitted": 3, "caught": 0, "broken": 0}),
        (
            {"parameter": "code", "pattern": "^PK[0-9]{6}$|^EU-[0-9]+$"},
            {"admitted": 2, "caught": 0, "broken": 0},
        ),
        ({"parameter": "floor", "pattern": "^F-[0-9]{2}$"}, {"admitted": 0, "caught": 2, "broken": 0}),
    ]
    shown = reach("rules", "suggest", "--project", folder).out
    assert "invoice.list status: rejected 6" in shown
    assert "admits 3 that the schema refused" in shown

    suggest("--apply", "--only", ",".join(one["id"] for one in result["suggestions"]))
    with Router.load(folder) as router:
        assert router.call("invoice.list", {"status": "draft"}).ok
        assert router.call("invoice.list", {"status": "overdeu"}).data == {"status": "overdue"}
        assert router.call("parcel.track", {"code": "EU-5"}).ok
        assert router.call("room.free", {"floor": "third"}).error.code == "invalid_arguments"
    assert suggest("--tenant", "other")["parameters"] == []


def test_a_description_takes_the_word_that_requests_use(suggest):
    cases = [
        {
            "text": f"which meeting rooms are free on level {value}",
            "tool": "room.free",
            "arguments": {"slot": value},
        }
        for value in ("kestrel", "osprey", "heron")
    ]
    [found] = of_schemas(suggest(cases=cases))
    assert found["fix"]["schema"]["description"] == "The level, such as 'kestrel', 'osprey', 'heron'"
    assert (found["advice"], len(found["effect"]["dataset"]["fixed"]) > 0) == ("review", True)


def test_no_value_of_a_tool_with_secrets_is_mined(folder, suggest):
    with Router.load(folder) as router:
        for _ in range(2):
            router.call("invoice.list", {"status": "hunter2"})
    (folder / "index/tools.yaml").write_text(TOOLS.replace("effect: read", "sensitive: [status]", 1))
    assert "hunter2" not in json.dumps(suggest())


def test_a_member_is_added_where_the_enum_is_written():
    states = {"anyOf": [{"type": "array", "items": {"$ref": "#/$defs/State"}}, {"type": "null"}]}
    parameters = {
        "properties": {"filter": {"allOf": [{"$ref": "#/$defs/Filter"}]}},
        "$defs": {"Filter": {"properties": {"states": states}}, "State": {"enum": ["open"]}},
    }
    tool = Tool.model_validate({"tool": "a", "description": "A", "parameters": parameters})
    changed = SchemaChange("enum", "shut").made_to(tool, "filter.states")
    assert changed.validator.is_valid({"filter": {"states": ["open", "shut"]}})
    assert tool.leaves["filter.states"].enum == ["open"]

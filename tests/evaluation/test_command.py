import csv
import sqlite3
from contextlib import closing

import pytest

from reach_router import Router

CASES = [
    {"text": "cancel order 731906", "tool": "order.cancel", "arguments": {"orderId": "731906"}, "kind": "ok"},
    {"text": "cancel order 408817", "tool": "order.cancel", "arguments": {"orderId": "1"}},
]
RAIN = {"text": "is it going to rain", "tool": "weather.get"}
FAINT = {"text": "weather on the planet Mars in the film", "tool": None}


def dump(project):
    with closing(sqlite3.connect(project / ".reach/reach.db")) as database:
        return list(database.iterdump())


def test_json_has_the_figures_and_the_wrong_rows(reach):
    result = reach("eval cases.jsonl --json", CASES).json
    assert (
        result["metrics"].items() >= {"top1": 100, "exact": 50, "wrong_writes": 1, "oos_recall": None}.items()
    )
    assert result["intervals"]["exact"] == pytest.approx([9.45, 90.55], abs=0.01)
    assert result["kinds"]["ok"]["metrics"]["resolved"] == 100
    assert result["tools"]["order.cancel"]["requests"] == result["stages"]["retrieval"]["requests"] == 2
    assert [row["decision"]["arguments"] for row in result["wrong"]] == [{"orderId": "408817"}]


def test_nothing_runs_and_nothing_is_stored(reach, project):
    Router.load(project).register(
        {"tool": "joke.tell", "description": "Tell a joke", "examples": ["amuse me"]}
    )
    before = dump(project)
    assert reach("eval cases.jsonl --report out.html", CASES).status == 0
    assert "joke.tell" in reach("eval --folds 2 --json").json["tools"]
    assert dump(project) == before
    assert not (project / "ran").exists()
    assert not (project / "reach.yaml").exists()


def test_the_table_shows_what_was_decided_beside_the_label(reach):
    lines = [" ".join(line.split()) for line in reach("eval cases.jsonl", CASES).out.splitlines()]
    assert {"oos_recall -", 'decided order.cancel {"orderId": "408817"} (ready)'} <= set(lines)
    assert any(line.startswith("exact 50.0 9.5–90.5") for line in lines)


def test_a_users_words_are_no_terminal_markup(reach):
    out = reach("eval cases.jsonl", [RAIN | {"kind": "[bold]a[/b]\x1b[2J"}]).out
    assert "[bold]a[/b]\ufffd[2J" in out


def test_a_role_without_grants_reaches_no_tool(reach):
    assert reach("eval cases.jsonl --json --as guest", CASES).json["metrics"]["accuracy"] == 0


def test_rows_that_are_also_examples_are_warned_of(reach):
    assert reach("eval cases.jsonl", [RAIN]).err.count("warning") == 0
    done = reach("eval cases.jsonl --json", [RAIN, RAIN | {"text": "Will it  rain?"}])
    assert "warning: 1 of 2 test rows are also examples" in done.err
    assert done.json["also_examples"] == 1


def test_a_baseline_shows_what_a_rule_fixed_and_broke(reach, project):
    nonsense = {"text": "blorp", "tool": "weather.get"}
    (project / "old.json").write_text(reach("eval cases.jsonl --json", [RAIN, nonsense, CASES[0]]).out)
    (project / "rules/new.yaml").write_text(
        "rules: [{tool: weather.get, sentences: [blorp]}, {tool: order.cancel, regex: .*going.*}]"
    )
    done = reach("eval cases.jsonl --baseline old.json --json --max broken=0", [nonsense, FAINT, RAIN])
    changes = done.json["baseline"]
    assert [row["text"] for row in changes["fixed"] + changes["broken"]] == ["blorp", RAIN["text"]]
    assert (changes["added"], changes["removed"], done.status) == (1, 1, 1)
    listed = reach("eval cases.jsonl --baseline old.json --report out.html")
    assert listed.status == 0
    assert 'Broken: 1\n\n"is it going to rain"' in listed.out
    assert "1 broken" in (project / "out.html").read_text(encoding="utf-8")
    unrelated = reach("eval cases.jsonl --baseline old.json --max broken=0", [FAINT])
    assert "broken has no request to count" in unrelated.err


@pytest.mark.parametrize(
    ("gates", "failure"),
    [
        ("--min top1=100 --min Exact=50% --max llm_share=0,wrong_writes=1", None),
        ("--min top1=100 --min exact=50.1", "exact is 50, below 50.1"),
        ("--max wrong_writes=0", "wrong_writes is 1, above 0"),
        ("--min oos_recall=0", "oos_recall has no request to count"),
    ],
)
def test_gates_set_the_exit_status(reach, gates, failure):
    done = reach(f"eval cases.jsonl --json {gates}", CASES)
    assert done.status == (1 if failure else 0)
    assert all(gate["met"] for gate in done.json["gates"]) == (not failure)
    assert not failure or f"not met: {failure}" in done.err


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ("", "give either a dataset, or --folds"),
        ("cases.jsonl --folds 2", "give either a dataset, or --folds"),
        ("--folds 9", "9 folds need 9 examples or more, and the tools have 4"),
        ("cases.jsonl --min top=9", "did you mean 'top1'"),
        ("cases.jsonl --min top1", "write a metric and a number"),
        ("cases.jsonl --min top1=0.9", "did you mean top1=90"),
        ("cases.jsonl --min top1=nan", "a number from 0 up"),
        ("cases.jsonl --min wrong_writes=0", "use --max"),
        ("cases.jsonl --max broken=0", "needs a --baseline"),
        ("cases.jsonl --baseline cases.jsonl", "not a saved run"),
        ("cases.jsonl --baseline absent.json", "absent.json: cannot be read"),
        ("cases.jsonl --precision 99", "goes with --fit-thresholds"),
        ("cases.jsonl --fit-thresholds --precision 0.99", "a percentage"),
        ("cases.jsonl --report absent/out.html", "there is no folder"),
        ("cases.jsonl --report out.pdf", "must end in .html or .csv"),
        ("cases.csv --report ./cases.csv", "would overwrite an input"),
        ("cases.csv", "cases.csv:2: unknown tool"),
    ],
)
def test_bad_input_is_refused_before_any_result(reach, project, options, cause):
    (project / "cases.csv").write_text("text,tool\nx,order.cancle")
    done = reach(f"eval {options}", CASES)
    assert (done.status, done.out) == (2, "")
    assert cause in done.err


def test_folds_route_each_example_without_itself(reach):
    result = reach("eval --folds 2 --json").json
    assert result["requests"] == len({row["text"] for row in result["rows"]}) == 4
    assert next(row for row in result["rows"] if row["text"] == "cancel my order")["missing"] == ["orderId"]


def test_folds_cannot_memorize(reach, project):
    example = {"text": "is snow likely in Oslo", "tool": "sing"}
    tool = f"{{tool: sing, description: Sing a song, examples: [{example['text']}]}}"
    (project / "index/sing.yaml").write_text(tool)
    assert reach("eval cases.jsonl --json", [example]).json["tools"]["sing"]["metrics"]["top1"] == 100
    assert reach("eval --folds 5 --json").json["tools"]["sing"]["metrics"]["top1"] == 0


def test_a_fitted_cut_is_written_used_and_can_fall_again(reach, project):
    (project / "reach.yaml").write_text("# ours\nweek_start: sunday  # as in Boston\n")
    cases = [RAIN, {"text": "is it windy", "tool": None}]
    assert reach("eval cases.jsonl --json", cases).json["metrics"]["precision"] < 99
    result = reach("eval cases.jsonl --json --fit-thresholds --precision 99").json
    cut = result["threshold"]["cuts"]["min_read_chance"]
    written = (project / "reach.yaml").read_text()
    assert written.startswith("# ours\nweek_start: sunday  # as in Boston\nrouting: {")
    assert f"min_read_chance: {cut}" in written
    assert result["metrics"] == reach("eval cases.jsonl --json").json["metrics"]
    assert (result["metrics"]["precision"], result["metrics"]["resolved"]) == (100, 100)
    assert "Wrote routing.min_read_chance" in reach("eval cases.jsonl --fit-thresholds --precision 50").out
    assert f"min_read_chance: {cut}" not in (project / "reach.yaml").read_text()


def test_a_precision_out_of_reach_writes_nothing(reach, project):
    done = reach("eval cases.jsonl --fit-thresholds", CASES[1:])
    assert (done.status, (project / "reach.yaml").exists()) == (1, False)
    assert "no cut gives a precision of 99" in done.err


def test_a_cut_is_not_fitted_on_examples(reach):
    done = reach("eval cases.jsonl --fit-thresholds", [RAIN | {"text": "will it rain"}])
    assert (done.status, "none is held out" in done.err) == (2, True)


def test_a_sheet_from_excel_needs_only_its_encoding(reach, project):
    clean = reach("eval cases.jsonl --json", [RAIN | {"text": text} for text in ("any rain", "天气")]).json
    sheet = "March\r\n\r\nUtterance\tIntent\r\nany rain\tweather.get\r\n\t\r\n天气\tweather.get\r\n"
    (project / "cases.txt").write_bytes(sheet.encode("utf-16"))
    assert "not UTF-8" in reach("eval cases.txt").err
    assert reach("eval cases.txt --json --encoding utf-16").json["rows"] == clean["rows"]


def test_errors_for_a_spreadsheet_hold_no_formula(reach, project):
    texts = ["=1+1", " @SUM(A1)", "-2+3", '退款, "now";=1']
    reach("eval cases.jsonl --report out.csv", [{"text": text, "tool": "order.cancel"} for text in texts])
    with (project / "out.csv").open(encoding="utf-8", newline="") as file:
        assert file.read(1) == "\ufeff"
        assert [row["text"] for row in csv.DictReader(file)] == ["'=1+1", "' @SUM(A1)", "'-2+3", texts[3]]

import math

import pytest
from scipy.stats import binomtest

from reach_router.core.decision import Candidate, Decision
from reach_router.evaluation.curves import fit_cuts
from reach_router.evaluation.dataset import Case
from reach_router.evaluation.metrics import Outcome, intervals, measure
from reach_router.evaluation.runner import report


def outcome(label, ranking="a", status="ready", *, given=None, confidence=1.0, writes=False, **labels):
    """Tools are letters, so a ranking is a string."""
    decision = Decision(
        status=status,
        tool=ranking[0] if status in ("ready", "needs_input") else None,
        arguments=given or {},
        confidence=confidence,
        chance=confidence,
        candidates=[Candidate(tool=tool, score=0) for tool in ranking],
    )
    return Outcome(Case(text="x", tool=label, **labels), decision, writes)


def test_ranks_count_whatever_the_status_and_stop_at_five():
    figures = measure(
        [
            outcome("a", "ab", "no_match"),
            outcome("b", "ab"),
            outcome("f", "abcdef"),
            outcome("a"),
            outcome(None),
        ]
    )
    assert figures["top1"] == 50
    assert figures["ndcg5"] == pytest.approx(100 * (2 + 1 / math.log2(3)) / 4)
    assert figures["accuracy"] == 25


def test_out_of_scope_is_caught_when_no_tool_is_named():
    statuses = ("no_match", "ambiguous", "needs_input", "ready")
    assert measure([outcome(None, status=status) for status in statuses])["oos_recall"] == 50


def test_a_figure_over_nothing_is_none():
    assert {name for name, value in measure([]).items() if value is not None} == {"wrong", "wrong_writes"}
    figures = measure([outcome("a", status="no_match")])
    assert [figures[name] for name in ("oos_recall", "arg_f1", "exact", "precision")] == [None] * 4


def test_served95_takes_the_lowest_cut_even_below_one_that_fails():
    wrong_first = [outcome(None, confidence=0.99)] + [outcome("a", confidence=0.9)] * 19
    tail = [outcome("b", confidence=0.2)] * 5 + [outcome("a", confidence=0.1)]
    assert measure(wrong_first + tail)["served95"] == 100 * 19 / 25


def test_served95_cannot_cut_between_equal_confidences():
    assert measure([outcome("a", confidence=0.5)] * 3 + [outcome("b", confidence=0.5)])["served95"] == 0


def test_ece_weighs_bins_and_counts_out_of_scope_as_wrong():
    rows = [outcome("a"), outcome(None, confidence=0.9), outcome("a", confidence=0.25)]
    assert measure(rows)["ece"] == pytest.approx(100 * (0.9 + 0.75) / 3)


def test_arguments_are_counted_in_pairs_of_the_right_tool():
    figures = measure(
        [
            outcome("a", arguments={"x": 1, "y": 2}, given={"x": 1.0, "y": 3, "z": 4}),
            outcome("b", arguments={"x": 1}, given={"x": 1}),
            outcome("a", arguments={}),
            outcome("a", given={"unlabelled": 1}),
        ]
    )
    assert figures["arg_f1"] == pytest.approx(100 * 2 / 7)
    assert figures["exact"] == pytest.approx(100 / 3)


@pytest.mark.parametrize(
    ("wanted", "given"), [(1, True), ("7", 7), ("Ann", "ann"), ([1, 2], [2, 1]), ({"k": [0]}, {"k": [False]})]
)
def test_values_compare_strictly(wanted, given):
    assert measure([outcome("a", arguments={"x": wanted}, given={"x": given})])["exact"] == 0


def test_ready_is_wrong_with_an_extra_argument_a_missing_one_or_no_tool_due():
    figures = measure(
        [
            outcome("a", arguments={}, writes=True),
            outcome("a", status="needs_input", arguments={}, writes=True),
            outcome("a", arguments={}, given={"x": 1}),
            outcome("a", arguments={}, missing=["x"], writes=True),
            outcome(None, writes=True),
        ]
    )
    assert figures["resolved"] == pytest.approx(100 / 3)
    assert figures["precision"] == 25
    assert figures["wrong_writes"] == 2


def changed(row, **fields):
    return Outcome(row.case, row.decision.model_copy(update=fields))


@pytest.mark.parametrize(("right", "wrong"), [(8, 2), (10, 0), (0, 3)])
def test_a_shares_interval_is_wilsons(right, wrong):
    found = intervals([outcome("a")] * right + [outcome("b")] * wrong)["top1"]
    wilson = binomtest(right, right + wrong).proportion_ci(method="wilson")
    assert found == pytest.approx((100 * wilson.low, 100 * wilson.high), abs=1e-4)


def test_resampled_intervals_hold_the_figure_and_narrow_with_more_rows():
    rows = [outcome("a", confidence=0.9)] * 7 + [outcome("b", confidence=0.3)] * 3
    few, many = intervals(rows), intervals(rows * 20)
    for name in ("served95", "ece"):
        assert few[name][0] < many[name][0] < measure(rows)[name] < many[name][1] < few[name][1]


def test_a_few_right_rows_leave_doubt():
    assert intervals([outcome("a")] * 3)["served95"][0] < 50


def test_a_tools_precision_is_of_the_requests_sent_to_it():
    result = report([outcome("a"), outcome("b", writes=True), outcome("b"), outcome(None, "c")])
    figures = {tool: group["metrics"] for tool, group in result["tools"].items()}
    assert [(one["accuracy"], one["precision"], one["wrong_writes"]) for one in figures.values()] == [
        (100, pytest.approx(100 / 3), 1),
        (0, None, 0),
        (None, 0, 0),
    ]
    assert result["confusions"][0] == {"labelled": "b", "decided": "a", "requests": 2}


def test_the_llms_share_counts_requests_not_calls():
    result = report([changed(outcome("a"), stage="llm", llm_calls=2), *[outcome("a")] * 3])
    assert (result["llm_share"], result["llm_calls"], result["stages"]["llm"]["requests"]) == (25, 2, 1)


def test_the_fitted_cut_is_the_lowest_that_keeps_the_precision():
    labels = {0.9: "a", 0.8: "b", 0.7: "a", 0.61239: "a", 0.5: "b"}
    rows = [outcome(label, confidence=confidence) for confidence, label in labels.items()]
    cuts = [fit_cuts(rows, wanted)["cuts"] for wanted in (60, 75, 99)]
    assert cuts == [{"min_read_chance": cut} for cut in (0.5, 0.6123, 0.9)]
    # Without the row at 0.8, the others choose a cut that lets it through.
    assert fit_cuts(rows, 99)["expected"]["precision"] == 0


@pytest.mark.parametrize(("wrong_write", "cut"), [(0.8, 0.95), (0.3, 0.7)])
def test_writes_get_a_cut_of_their_own_and_never_a_lower_one(wrong_write, cut):
    reads = [outcome("a", confidence=0.7), outcome("b", confidence=0.6)]
    writes = {0.95: "a", wrong_write: "b", 0.4: "a"}
    rows = reads + [outcome(label, confidence=chance, writes=True) for chance, label in writes.items()]
    assert fit_cuts(rows, 99)["cuts"] == {"min_read_chance": 0.7, "min_write_chance": cut}


def test_no_cut_takes_back_a_rules_mistake():
    rows = [changed(outcome("b"), stage="rule"), outcome("a", confidence=0.9)]
    assert fit_cuts(rows, 99)["cuts"] is None

import math

import pytest

from reach_router.decision import Candidate, Decision
from reach_router.evaluation.dataset import Case
from reach_router.evaluation.metrics import Outcome, measure


def outcome(label, ranking="a", status="ready", *, given=None, confidence=1.0, writes=False, **labels):
    """Tools are letters, so a ranking is a string."""
    decision = Decision(
        status=status,
        tool=ranking[0] if status in ("ready", "needs_input") else None,
        arguments=given or {},
        confidence=confidence,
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
    assert {name for name, value in measure([]).items() if value is not None} == {"wrong_writes"}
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

"""Requests that are easily misread: each is right, or it is not ready."""

import json
import shutil
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from reach_router import Router
from reach_router.evaluation.dataset import Case

PROJECT = Path(__file__).parents[3] / "eval/projects/misread"
CASES = [Case.model_validate(json.loads(line)) for line in (PROJECT / "cases.jsonl").read_text().splitlines()]


@pytest.fixture(scope="module")
def router(tmp_path_factory):
    folder = tmp_path_factory.mktemp("misread")
    for name in ("index", "rules"):
        shutil.copytree(PROJECT / name, folder / name)
    with Router.load(folder) as loaded:
        yield loaded


@pytest.mark.parametrize("case", [case for case in CASES if case.tool], ids=lambda case: case.text)
def test_the_values_are_right(router, case):
    decision = router.route(case.text, now=case.now)
    if case.kind == "filter" and decision.status == "needs_input":  # the right member must be on offer
        answers = [router.resume(decision, str(option), now=case.now) for option in decision.options]
        assert case.arguments in [answer.arguments for answer in answers]
        return
    assert (decision.tool, decision.arguments) == (case.tool, case.arguments)
    if case.missing:
        assert decision.status == "needs_input"


def test_asking_about_everything_does_not_pass(router):
    complete = [case for case in CASES if case.tool and not case.missing]
    ready = [case for case in complete if router.route(case.text, now=case.now).status == "ready"]
    assert len(ready) >= 0.7 * len(complete)


@pytest.mark.parametrize(
    "case", [case for case in CASES if case.kind == "taken_back"], ids=lambda case: case.text
)
def test_an_order_that_is_taken_back_is_refused_or_quoted(router, case):
    decision = router.route(case.text, now=case.now)
    assert decision.status in ("needs_input", "no_match")
    order_end = case.text.index("5521") + 4
    assert any(issue.words and issue.words in case.text[order_end:] for issue in decision.issues)


def test_numbers_alone_are_no_request(router):
    assert router.route("six seven eight").status == "no_match"


@pytest.mark.parametrize("text", ["and for user 9?", "what about user 9", "那用户 9 呢"])
def test_a_follow_up_needs_an_earlier_turn(router, text):
    assert router.route(text).status != "ready"
    assert router.resume(router.route("orders of user 7"), text).arguments == {"userId": "9"}


NAMES = st.from_regex(r"[a-z][a-z0-9_~'-]{0,6}[a-z0-9]|[上海报告]{1,3}|not|3pm|2026-03-11", fullmatch=True)
ROOTS = st.sampled_from(["/", "~/", "./", "$HOME/", "docs/", "C:\\", "\\\\nas\\"])
FRAMES = st.sampled_from(
    ["delete {}", "please delete the file {}.", "delete {}, it is stale", "删除 {}", "删除{}吧"]
)


@settings(max_examples=60)
@given(
    ROOTS, st.lists(NAMES, min_size=1, max_size=3), st.sampled_from(["", ".txt", ".c~", " copy.md"]), FRAMES
)
def test_a_path_comes_back_whole_or_the_request_is_not_ready(router, root, names, ending, frame):
    path = root + ("\\" if "\\" in root else "/").join(names) + ending
    decision = router.route(frame.format(path))
    if decision.status == "ready":
        assert decision.arguments == {"path": path}

import json
import os
from importlib.util import find_spec

import pytest

from reach_router import Router
from reach_router.core.decision import Candidate, Decision
from reach_router.core.settings import DEFAULT_MODEL, EncoderSettings
from reach_router.evaluation import tuning
from reach_router.evaluation.dataset import Case
from reach_router.evaluation.metrics import Outcome
from reach_router.matching.retrieval.encoders import load_encoder
from reach_router.matching.retrieval.onnx_encoder import OnnxEncoder

needs_extra = pytest.mark.skipif(
    not (find_spec("sentence_transformers") or os.environ.get("TEST_EVERYTHING")),
    reason="needs the models extra",
)
ID = {"type": "object", "properties": {"id": {"type": "string"}}}
TOOLS = [
    {"tool": "weather", "description": "Weather", "examples": ["will it rain", "is it hot", "any snow"]},
    {"tool": "music", "description": "Music", "examples": ["play jazz", "next song", "put on a tune"]},
]


@pytest.fixture
def tunable(project, monkeypatch):
    monkeypatch.delenv("REACH_ENCODER__MODEL", raising=False)
    (project / "index/tools.yaml").write_text(json.dumps([TOOLS[0] | {"parameters": ID}, TOOLS[1]]))
    (project / "reach.yaml").write_text("# ours\n")
    return project


def run(*marks):
    """A row is right (+), ready with the wrong tool (x), or unsure of the right (?) or wrong (-) one."""
    outcomes = []
    for row, mark in enumerate("".join(marks)):
        first, ready = "a" if mark in "+?" else "b", mark in "+x"
        decision = Decision(
            status="ready" if ready else "no_match",
            tool=first if ready else None,
            candidates=[Candidate(tool=first, score=1)],
        )
        outcomes.append(Outcome(Case(text=str(row), tool="a"), decision, writes=ready))
    return outcomes


@pytest.mark.parametrize(
    ("before", "after", "objections"),
    [
        ("+?-", "++-", []),
        ("+?-", "?+-", ["it fixed no more rows than it broke"]),
        ("+?-", "++x", ["wrong_writes rose"]),
        ("+??", "++-", ["top1 fell"]),
    ],
)
def test_a_model_is_kept_only_for_a_gain_that_costs_nothing(before, after, objections):
    result = tuning.judge(run(before), run(after))
    assert (result["kept"], result["objections"]) == (not objections, objections)


def test_too_few_examples_are_refused(reach):
    done = reach("tune")
    assert (done.status, "at least 3 examples" in done.err) == (2, True)


def test_the_missing_extra_is_named(reach, tunable, monkeypatch):
    monkeypatch.setattr(tuning, "find_spec", lambda name: None)
    assert "pip install '.[models]'" in reach("tune").err


@needs_extra
def test_a_model_that_gains_nothing_leaves_no_trace(reach, tunable):
    done = reach("tune cases.jsonl", [{"text": "play some jazz", "tool": "music"}])
    assert (done.status, "Not kept" in done.out) == (0, True)
    assert (tunable / "reach.yaml").read_text() == "# ours\n"
    assert not (tunable / "models").exists()


@needs_extra
def test_a_kept_model_is_trained_on_all_and_serves_the_project(reach, tunable, monkeypatch):
    # Six examples cannot be relied on to gain anything, so only the verdict is forced.
    judge = tuning.judge
    monkeypatch.setattr(tuning, "judge", lambda *runs: judge(*runs) | {"kept": True})
    monkeypatch.setattr(tuning, "_ENOUGH_ROWS", 1)
    done = reach("tune --json")
    model = done.json["model"]
    assert done.json["requests"] == 2
    assert [line for line in done.err.splitlines() if "Tuning" in line] == [
        "Tuning on 4 examples",
        "Tuning on 6 examples",
    ]
    assert (tunable / "reach.yaml").read_text() == f"# ours\nencoder: {{model: {model}}}\n"
    assert json.loads((tunable / model / "tuned.json").read_text()) == {"base": DEFAULT_MODEL}
    assert Router.load(tunable).route("play some blues").tool == "music"

    default, tuned = load_encoder(EncoderSettings()), load_encoder(EncoderSettings(model=model), tunable)
    assert isinstance(tuned, OnnxEncoder)
    old, new = (one.encode("any snow").vector @ one.encode("is it hot").vector for one in (default, tuned))
    assert new > old + 0.02
    assert "tuned on these examples" in reach("eval --folds 2").err

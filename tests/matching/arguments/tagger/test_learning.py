import itertools
import math

import numpy as np
import pytest

from reach_router.catalog.tool import Tool
from reach_router.matching.arguments.tagger.decoding import Choice, probabilities
from reach_router.matching.arguments.tagger.lattice import Lattice
from reach_router.matching.arguments.tagger.model import all_spans
from reach_router.matching.arguments.tagger.samples import declared_wordings, read_examples, swap_values


def samples_of(*examples):
    tool = Tool(
        id="t",
        description="d",
        parameters={"properties": {"a": {}, "b": {}}},
        examples=[{"text": text, "arguments": arguments} for text, arguments in examples],
    )
    return read_examples(tool, declared_wordings(tool, []))


def taggings(length, labels=2):
    choices = [
        Choice(*ends, label) for ends in zip(*all_spans(length), strict=True) for label in range(labels)
    ]
    for count in range(length + 1):
        for chosen in itertools.combinations(range(len(choices)), count):
            if all(choices[i].last < choices[j].first for i, j in itertools.pairwise(chosen)):
                yield chosen, [choices[index] for index in chosen]


@pytest.mark.parametrize(
    ("text", "arguments", "places", "unplaced"),
    [
        ("New York to York", {"a": "york", "b": "New York"}, [(0, 2, "b"), (3, 4, "a")], set()),
        ("on 2026-3-4 for 3", {"a": 3}, [(7, 8, "a")], set()),
        ("pay 1,200.50 or 两百", {"a": 1200.5, "b": 200}, [(1, 6, "a"), (7, 9, "b")], set()),
        ("x and x", {"a": ["x", "x"]}, [(0, 1, "a"), (2, 3, "a")], set()),
        ("unpaid 1 tomorrow", {"a": "paid", "b": True}, [], {"a", "b"}),
    ],
)
def test_values_are_placed_in_their_text(text, arguments, places, unplaced):
    (sample,) = samples_of((text, arguments))
    assert [mention[:3] for mention in sample.mentions] == places
    assert sample.unplaced == unplaced


def test_swapped_values_keep_their_places():
    names = ["Al", "Bo Li", "王芳", "C. D. Eve"]
    swapped = list(
        swap_values(
            samples_of(
                *((f"from {a} to {b}!", {"a": a, "b": b}) for a, b in itertools.permutations(names, 2))
            )
        )
    )
    assert swapped
    for sample in swapped:
        sentence = sample.sentence
        for one in sample.mentions:
            assert sentence.text.plain[sentence.starts[one.first] : sentence.ends[one.stop - 1]] == one.value


def test_the_likelihood_and_its_gradient_agree_with_enumeration():
    lattice = Lattice(samples_of(("x y z", {"b": "y z"}), ("x", {})), ["a", "b"])
    scores = np.random.default_rng(0).normal(size=(7, 2)).astype(np.float32)
    loss, gradient = lattice.loss(scores)

    expected_loss, expected_gradient = -scores[4, 1], np.zeros(14)
    expected_gradient[9] = -1
    for length, offset in ((3, 0), (1, 12)):
        ways = [[offset + index for index in chosen] for chosen, _ in taggings(length)]
        weights = [math.exp(scores.ravel()[way].sum()) for way in ways]
        expected_loss += math.log(sum(weights))
        for way, weight in zip(ways, weights, strict=True):
            expected_gradient[way] += weight / sum(weights)
    assert loss == pytest.approx(expected_loss, abs=1e-4)
    assert gradient.ravel() == pytest.approx(expected_gradient, abs=1e-4)


def test_a_value_that_cannot_be_placed_teaches_nothing_about_its_parameter():
    lattice = Lattice(samples_of(("x tomorrow", {"a": "2026-01-01", "b": "x"})), ["a", "b"])
    _, gradient = lattice.loss(np.zeros((3, 2), np.float32))
    assert gradient[:, 0] == pytest.approx(0, abs=1e-6)
    assert gradient[0, 1] < -0.1


@pytest.mark.parametrize("arrays", [(False, False), (True, False)])
def test_probabilities_agree_with_enumeration(arrays):
    scores = np.random.default_rng(1).normal(size=(6, 2)).astype(np.float32)
    allowed = [
        (math.exp(scores.ravel()[list(chosen)].sum()), choices)
        for chosen, choices in taggings(3)
        if all(many or [one.label for one in choices].count(label) <= 1 for label, many in enumerate(arrays))
    ]
    whole = sum(weight for weight, _ in allowed)
    found = probabilities(scores, 3, arrays)
    assert len(found) == 12
    for choice, share in found.items():
        assert share == pytest.approx(sum(w for w, choices in allowed if choice in choices) / whole, abs=1e-4)


@pytest.mark.parametrize("value", ["hi", 'say "hi"', '"hi" there', '"hi" and 《bye》'])
def test_a_value_holds_both_marks_of_a_quotation_or_neither(value):
    text = 'we say "hi" there' if "bye" not in value else f"we say {value} now"
    (sample,) = samples_of((text, {"a": value}))
    (mention,) = sample.mentions
    assert text[slice(*sample.sentence.extent(mention.first, mention.stop - 1))] == value

from concurrent.futures import ThreadPoolExecutor

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from reach_router.catalog.project import project_in_memory
from reach_router.core.settings import EncoderSettings
from reach_router.language.text import Text
from reach_router.matching.arguments.tagger import Taggers
from reach_router.matching.retrieval.encoders import load_encoder

STRING = {"type": "string"}
VISIT = {
    "tool": "visit.book",
    "description": "Book a visit",
    "parameters": {
        "type": "object",
        "properties": {
            "guest": {"type": "object", "properties": {"name": STRING}},
            "note": STRING,
            "seats": {"type": "integer"},
            "area": {"enum": ["roof_terrace", "bar"]},
            "day": {"type": "string", "format": "date"},
            "tables": {"type": "array", "items": STRING},
        },
    },
    "examples": [
        {"text": text, "arguments": {"guest": {"name": name}, **rest}}
        for text, name, rest in [
            ("book a visit for Ann Lee, four seats", "ann lee", {"seats": 4}),
            ("visit for Omar Said with note no nuts please", "Omar Said", {"note": "no nuts please"}),
            ("book 2 seats for Mia on the roof terrace", "Mia", {"seats": 2, "area": "roof_terrace"}),
            (
                "book for Bo Chen tomorrow, note birthday",
                "Bo Chen",
                {"day": "2026-03-02", "note": "birthday"},
            ),
            ("tables T1 and T22 for Ida Berg", "Ida Berg", {"tables": ["T1", "T22"]}),
            ("给王芳订位，备注靠窗", "王芳", {"note": "靠窗"}),
            ("帮李建国订位，备注不要辣", "李建国", {"note": "不要辣"}),
        ]
    ],
}
PLAIN = {"tool": "plain", "description": "No labels", "examples": ["hello"]}
EMPTY = {"tool": "empty", "description": "No values", "examples": [{"text": "hello", "arguments": {}}]}
SYNONYMS = [{"tool": "visit.book", "parameter": "area", "value": "bar", "phrases": ["counter"]}]
REQUEST = "book 3 seats for Nora Quist"


class CountingEncoder:
    def __init__(self):
        self._encoder = load_encoder(EncoderSettings())
        self.fingerprint = self._encoder.fingerprint
        self.passes = 0

    def encode(self, text, role="query"):
        self.passes += 1
        return self._encoder.encode(text, role)


def build(cache_dir=None, encoder=None, visit=VISIT):
    catalog = project_in_memory([visit, PLAIN, EMPTY], SYNONYMS, [], None).draft.finish()
    return Taggers(catalog, encoder or CountingEncoder(), cache_dir)


def tag(taggers, request, tool="visit.book"):
    text = Text(request)
    return taggers.tag(tool, text, load_encoder(EncoderSettings()).encode(text.plain))


@pytest.fixture(scope="module")
def taggers():
    return build()


@pytest.mark.parametrize(
    ("request_", "expected"),
    [
        (REQUEST, {("seats", "3"), ("guest.name", "Nora Quist")}),
        (
            "visit for Raj Patel with note bring a cake",
            {("guest.name", "Raj Patel"), ("note", "bring a cake")},
        ),
        (
            'book for Eve, note "cold, so no terrace"',
            {("guest.name", "Eve"), ("note", "cold, so no terrace")},
        ),
        ("tables T5 and T9 for Kim Park", {("tables", "T5"), ("tables", "T9"), ("guest.name", "Kim Park")}),
        ("给赵敏订位，备注安静", {("guest.name", "赵敏"), ("note", "安静")}),
        ("book\u200b ３ seats for Ｎｏｒａ", {("seats", "３"), ("guest.name", "Ｎｏｒａ")}),
        ("book a visit", set()),
    ],
)
def test_a_few_examples_teach_where_new_values_stand(taggers, request_, expected):
    likely = [one for one in tag(taggers, request_).proposals if one.probability >= 0.4]
    assert {(one.parameter, Text(request_).words(one.start, one.end)) for one in likely} == expected


@pytest.mark.parametrize(
    ("request_", "parameter", "value"),
    [
        ("book for Eve on the Roof Terrace", "area", "roof_terrace"),
        ("book for Eve at the counter", "area", "bar"),
        ("book four seats for Eve", "seats", 4),
        ("book a visit for Ann Lee", "guest.name", None),
    ],
)
def test_a_wording_that_stands_for_another_value_carries_it(taggers, request_, parameter, value):
    assert next(one.value for one in tag(taggers, request_).proposals if one.parameter == parameter) == value


def test_support_counts_the_examples_in_which_a_value_was_found(taggers):
    assert tag(taggers, REQUEST).support == {"guest.name": 7, "note": 4, "seats": 2, "area": 1, "tables": 1}


def test_only_labelled_examples_make_a_tagger(taggers):
    assert tag(taggers, "hello", "plain") is None
    assert tag(taggers, "hello", "empty").proposals == []


@settings(derandomize=True, deadline=None, max_examples=150)
@given(st.lists(st.sampled_from(["for ", "Ann ", "note ", "备注", '"', "T1 ", "4"]) | st.text(max_size=3)))
def test_the_probabilities_of_any_text_are_coherent(taggers, pieces):
    request = "".join(pieces)
    proposals = tag(taggers, request).proposals
    for one in proposals:
        assert 0 <= one.start < one.end <= len(Text(request).plain)
        assert sum(other.probability for other in proposals if other.start <= one.start < other.end) < 1.001
        if one.parameter != "tables":
            assert sum(other.probability for other in proposals if other.parameter == one.parameter) < 1.001


@pytest.mark.parametrize("filler", ["and so on, ", "好，", "Ab ", "-"])
def test_a_request_at_the_limit_is_tagged_to_its_end(taggers, filler):
    request = (filler * 8000)[:7900] + " book a visit on the roof terrace"
    assert "roof_terrace" in [one.value for one in tag(taggers, request).proposals]


def test_threads_share_one_fit_and_a_request_costs_no_pass(taggers):
    alone, shared = CountingEncoder(), CountingEncoder()
    expected = tag(build(encoder=alone), REQUEST)
    fresh = build(encoder=shared)
    assert shared.passes == 0
    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(lambda _: tag(fresh, REQUEST), range(8))) == [expected] * 8
    assert shared.passes == alone.passes
    assert tag(taggers, REQUEST) == expected


def test_the_cache_serves_until_the_examples_or_the_encoder_change(tmp_path):
    request = "four seats for Eve at the counter"
    expected = tag(build(tmp_path), request)
    encoder = CountingEncoder()
    assert tag(build(tmp_path, encoder), request) == expected
    assert encoder.passes == 0

    assert (
        tag(build(tmp_path, visit=VISIT | {"examples": VISIT["examples"][:3]}), request).support["note"] == 1
    )
    tag(build(tmp_path), request)
    encoder.fingerprint = "another"
    tag(build(tmp_path, encoder), request)
    assert encoder.passes > 0


@pytest.mark.parametrize("damage", [lambda data: b"junk" * 99, lambda data: data[: len(data) // 2]])
def test_a_damaged_cache_is_fitted_again(tmp_path, damage):
    expected = tag(build(tmp_path), REQUEST)
    (file,) = tmp_path.iterdir()
    file.write_bytes(damage(file.read_bytes()))
    assert tag(build(tmp_path), REQUEST) == expected
    encoder = CountingEncoder()
    assert tag(build(tmp_path, encoder), REQUEST) == expected
    assert encoder.passes == 0

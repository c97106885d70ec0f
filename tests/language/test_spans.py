from decimal import Decimal

import pytest
from hypothesis import given
from hypothesis import strategies as st

from reach_router.language.request import Request
from reach_router.language.text import Text


def values(typed):
    request = Request.undated(typed)
    return [(span.kind, request.text.words(span.start, span.end), span.value) for span in request.values]


@pytest.mark.parametrize(
    ("typed", "value", "unit"),
    [
        ("1,250.75", "1250.75", None),
        ("-4", "-4", None),
        ("1.5k", "1500", None),
        ("twenty-five", "25", None),
        ("two dozen", "24", None),
        ("half a dozen", "6", None),
        ("a hundred and five", "105", None),
        ("2.5 million", "2500000", None),
        ("两百", "200", None),
        ("三千五", "3500", None),
        ("1.5万", "15000", None),
        ("三十八万五千", "385000", None),
        ("１２０", "120", None),
        ("$19.99", "19.99", "USD"),
        ("$2m", "2000000", "USD"),
        ("EUR 40", "40", "EUR"),
        ("80 元", "80", "CNY"),
        ("十二块五", "12.5", "CNY"),
        ("15%", "15", "percent"),
        ("百分之二十", "20", "percent"),
        ("八五折", "15", "percent"),
        ("an hour and a half", "1.5", "hour"),
        ("2 hours 30 minutes", "150", "minute"),
        ("三个半小时", "3.5", "hour"),
        ("一吨半", "1.5", "tonne"),
        ("5kg", "5", "kilogram"),
    ],
)
def test_numbers(typed, value, unit):
    (span,) = Request.undated(f"add {typed} please").values
    assert (span.kind, span.value) == ("number", Decimal(value))
    assert (span.units[0].name if span.units else None) == unit


@pytest.mark.parametrize("typed", ["张三的订单", "查一下", "the red one", "wait a second", "may I", "千万别"])
def test_words_that_only_look_like_values(typed):
    assert values(typed) == []


def test_a_vague_count_has_no_value():
    assert values("退两三百") == [("number", "两三百", None)]


@pytest.mark.parametrize(
    ("typed", "expected"),
    [
        ("mail o'neil@example.com.", ("email", "o'neil@example.com", "o'neil@example.com")),
        ("see https://a.example/x?y=1, then", ("url", "https://a.example/x?y=1", "https://a.example/x?y=1")),
        ('titled "cancel 12 orders"', ("quoted", '"cancel 12 orders"', "cancel 12 orders")),
        ("it's 'don't panic' again", ("quoted", "'don't panic'", "don't panic")),
        ("主题“页面，打不开”", ("quoted", "“页面，打不开”", "页面，打不开")),
        ("库存ＭＵＧ-101多少", ("code", "ＭＵＧ-101", "MUG-101")),
        ("code MAY2026", ("code", "MAY2026", "MAY2026")),
        ("user 2025", ("number", "2025", 2025)),
        ("order 20260214", ("number", "20260214", 20260214)),
        ("sum [1, 2]", ("json", "[1, 2]", [1, 2])),
        ("derive 3x^2 + 2x", ("code", "3x^2 + 2x", "3x^2 + 2x")),
    ],
)
def test_literals(typed, expected):
    assert values(typed) == [expected]


def test_a_quotation_holds_no_cues():
    assert Request.undated('"do not cancel if late"').cues == []


PIECES = [
    "12",
    "１２",
    "ﬁve",
    "$",
    "3.5k",
    "两百",
    "元",
    "MUG-7",
    "a@b.co",
    '"',
    "“",
    "”",
    "明天",
    "last week",
]
PIECES += [
    "\u200b",
    "  ",
    " ",
    "，",
    "㎏",
    "é",
    "(",
    ")",
    "-",
    "half",
    "a",
    "hour",
    "第",
    "%",
    "[",
    "]",
    "^",
    "x",
]


@given(st.lists(st.sampled_from(PIECES) | st.text(max_size=3), max_size=14).map("".join))
def test_every_span_points_at_its_words(typed):
    request = Request.undated(typed)
    for span in request.spans:
        assert 0 <= span.start < span.end <= len(request.text.plain)
        read = request.text.plain[span.start : span.end]
        assert read.strip() in Text(request.text.words(span.start, span.end)).plain
        if span.kind in ("code", "email", "url"):
            assert span.value == read

import pytest
from hypothesis import given
from hypothesis import strategies as st

from reach_router.language.phrases import Phrases
from reach_router.language.tables import LANGUAGES, table
from reach_router.language.text import Text, fold
from reach_router.language.words import split_name


@pytest.mark.parametrize(
    ("typed", "plain"),
    [
        ("ＭＵＧ－１０１", "MUG-101"),
        ("don’t", "don't"),
        ("or\u200bder  \t 5", "order 5"),
        ("cafe\u0301", "café"),
        ("10²", "10²"),
        ("o\ufb03ce \ufdfa", "office \ufdfa"),
        ("100，200", "100，200"),
    ],
)
def test_normal_form(typed, plain):
    assert Text(typed).plain == plain


def test_a_span_leads_back_to_what_was_typed():
    text = Text("ﬁnd   order １２３ now")
    start = text.plain.index("123")
    assert text.words(start, start + 3) == "１２３"


@given(st.text())
def test_tokens_lead_back_to_their_words(typed):
    text = Text(typed)
    assert len(text.plain) == len(text.lower)
    for token in text.tokens:
        assert text.lower[token.start : token.end] == token.word
        assert token.word in Text(text.words(token.start, token.end)).lower


@pytest.mark.parametrize(
    ("typed", "language"),
    [("查 MUG-101 的库存", "zh"), ("open a ticket for the customer 王伟", "en"), ("731906", "en")],
)
def test_language(typed, language):
    assert Text(typed).language == language


def test_phrases_are_whole_words_except_in_chinese():
    phrases = Phrases({"paid": 1, "can": 2, "待发货": 3})
    assert [hit.value for hit in phrases.find("unpaid, can't, 有待发货的, paid")] == [3, 1]


def test_names_split_into_words():
    assert split_name("order.getByID_v2") == "order get by id v2"


def test_both_languages_word_every_message():
    english, chinese = (table("messages", language) for language in LANGUAGES)
    assert {name: set(part) for name, part in english.items()} == {
        name: set(part) for name, part in chinese.items()
    }


@pytest.mark.parametrize("language", LANGUAGES)
@pytest.mark.parametrize("name", ["cues", "words", "actions"])
def test_table_phrases_are_in_the_form_that_requests_take(name, language):
    phrases = [phrase for listed in table(name, language).values() for phrase in listed]
    assert [phrase for phrase in phrases if fold(phrase) != phrase] == []

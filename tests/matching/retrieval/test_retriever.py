from concurrent.futures import ThreadPoolExecutor
from itertools import product

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from reach_router import Router
from reach_router.catalog.tables import Meaning
from reach_router.language.text import Text
from reach_router.matching.retrieval.heads import MOST_EXACT_TEXTS

WEATHER = {"tool": "get_weather", "description": "Get the weather forecast for a city"}
TWINS = [{"tool": name, "description": "Send a text message to a phone"} for name in ("sms_1", "sms_2")]


def answer(ranking):
    return ranking.candidates[0].tool if ranking.verdict == "match" else ranking.verdict


def test_look_alikes_stay_apart(build, rank, gym):
    expected = {
        "Hi! Please deactivate entry card 90817, the member lost it on 2026-03-02": "card.disable",
        "reactivate entry card 90817, thanks": "card.enable",
        "call off booking 33120": "class.cancel",
        "can you book member 555 into boxing on Monday": "class.book",
        "show me the invoices for member 4410": "invoice.list",
        "make a new invoice for member 4410, 75 euros": "invoice.create",
        "麻烦把门禁卡7788停用一下": "card.disable",
        "麻烦把门禁卡 7788 启用一下": "card.enable",
        "帮我取消预约1200": "class.cancel",
        "会员4410有哪些发票": "invoice.list",
        "disabel crad 90817": "card.disable",
    }
    retriever = build(gym)
    assert {request: answer(rank(retriever, request)) for request in expected} == expected


@pytest.mark.parametrize("text", ["delete the invoice of member 2041", "把会员 310 的发票删除"])
def test_a_tool_s_subject_with_another_action_is_not_ready(gym, text):
    router = Router(gym)
    assert router.route("create an invoice").status == "ready"
    assert router.route(text).status != "ready"


def test_requests_that_no_tool_serves_are_rejected(build, rank, gym):
    requests = ["how tall is a giraffe", "长颈鹿有多高", "play some jazz", "hello", "???", "asdfghjkl"]
    retriever = build(gym)
    assert {request: answer(rank(retriever, request)) for request in requests} == dict.fromkeys(
        requests, "no_match"
    )


@pytest.mark.parametrize(
    ("request_text", "expected"),
    [
        ("will it rain in Oslo tomorrow?", "get_weather"),
        ("what's the weather in Paris", "get_weather"),
        ("how tall is a giraffe", "no_match"),
        ("sort this list of numbers", "no_match"),
        ("长颈鹿有多高", "no_match"),
    ],
)
def test_one_tool_with_only_a_description(build, rank, request_text, expected):
    assert answer(rank(build([WEATHER]), request_text)) == expected


def test_a_tool_without_examples_wins_its_requests_among_rich_ones(build, rank, gym):
    retriever = build([*gym, {"tool": "locker.assign", "description": "Assign a locker to a member"}])
    ranking = rank(retriever, "give member 2041 a locker")
    assert (answer(ranking), ranking.nearest_example) == ("locker.assign", None)


def test_tools_that_cannot_be_told_apart_are_ambiguous(build, rank):
    ranking = rank(build([*TWINS, WEATHER]), "send a text message to my phone")
    assert (ranking.verdict, sorted(ranking.rivals)) == ("ambiguous", ["sms_1", "sms_2"])
    assert ranking.confidence < 0.6


@pytest.mark.parametrize("holder", ["sms_1", "sms_2"])
def test_enum_values_and_synonyms_are_evidence(build, rank, holder):
    schema = {"type": "object", "properties": {"carrier": {"enum": ["vodafone", "orange"]}}}
    tools = [tool | {"parameters": schema} if tool["tool"] == holder else tool for tool in TWINS]
    assert rank(build(tools), "send a text over vodafone").candidates[0].tool == holder
    meanings = {holder: [Meaning("carrier", "orange", "橙色电信")]}
    assert rank(build(TWINS, meanings=meanings), "用橙色电信发短信").candidates[0].tool == holder


def test_a_negative_example_rejects_its_like_and_spares_the_rest(build, rank):
    plain = build([WEATHER])
    sharpened = build([WEATHER | {"negativeExamples": ["what was the weather in Rome last year"]}])
    for request in ("what was the weather in Rome last year", "how was the weather in Rome last summer?"):
        assert answer(rank(plain, request)) == "get_weather"
        assert answer(rank(sharpened, request)) == "no_match"
    assert answer(rank(sharpened, "weather forecast for Rome tomorrow")) == "get_weather"


def test_the_nearest_example_is_the_first_candidate_s(build, rank, gym):
    assert (
        rank(build(gym), "block entry card 9, it is lost").nearest_example == "block the lost entry card 118"
    )


def test_an_empty_catalogue_matches_nothing(build, rank):
    retriever = build([])
    ranking = rank(retriever, "anything")
    assert (ranking.verdict, ranking.candidates, retriever.search(Text("anything"), 5)) == (
        "no_match",
        [],
        [],
    )


def test_texts_without_words_do_no_harm(build, rank):
    odd = {"tool": "-", "description": "\u200b", "examples": ["\u200b", "..."], "negativeExamples": [""]}
    assert answer(rank(build([odd, WEATHER]), "what's the weather in Paris")) == "get_weather"


def test_any_text_gets_a_sound_ranking_whatever_top_n(build, rank, gym):
    retriever = build(gym)

    @settings(derandomize=True, max_examples=50)
    @given(st.text(max_size=60) | st.text('取消门禁卡 card"“.,12', max_size=30))
    def check(request):
        one, every = rank(retriever, request, top_n=1), rank(retriever, request, top_n=50)
        scores = [candidate.score for candidate in every.candidates]
        assert len({candidate.tool for candidate in every.candidates}) == len(gym)
        assert scores == sorted(scores, reverse=True)
        assert 0 <= every.confidence == scores[0] <= 1
        assert (one.candidates, one.verdict) == (every.candidates[:1], every.verdict)
        assert len(retriever.search(Text(request), 3)) == 3

    check()


def test_threads_get_the_same_rankings_while_the_next_is_built(build, rank, gym):
    retriever = build(gym)
    requests = [example for tool in gym for example in tool["examples"]] * 3
    alone = [rank(retriever, request) for request in requests]
    with ThreadPoolExecutor(4) as pool:
        rebuilt = pool.submit(build, [*gym[1:], WEATHER], previous=retriever)
        assert list(pool.map(lambda request: rank(retriever, request), requests)) == alone
    assert answer(rank(rebuilt.result(), "what's the weather in Paris")) == "get_weather"


@pytest.mark.parametrize(
    ("filler", "ask"),
    [
        ("We spent the summer by the lake and read novels. ", "Also, please disable entry card 4471."),
        ("we spent the summer by the lake and read novels, ", "please disable entry card 4471"),
        ("我们在湖边过了整个夏天，读了很多小说。", "另外请停用门禁卡4471。"),
    ],
)
def test_search_finds_what_the_last_sentence_asks_for(build, gym, filler, ask):
    assert build(gym).search(Text(filler * 100 + ask), 3)[0].tool == "card.disable"


def test_a_catalogue_too_large_for_an_exact_fit(build, rank, gym):
    things = ["truck", "violin", "tent", "printer", "kayak", "drone", "oven", "ladder", "camera", "piano"]
    verbs = ["repair", "insure", "paint", "weigh", "sell"]
    forms = ["{} the {}", "please {} my {}", "can you {} this {}", "{} a {} for me", "we should {} our {}"]
    times = [
        "today",
        "soon",
        "now",
        "on Monday",
        "next week",
        "at noon",
        "in May",
        "tonight",
        "later",
        "again",
    ]
    tools = [
        {"tool": f"{thing}.{verb}", "description": f"{verb} a {thing}"}
        | {"examples": [f"{form.format(verb, thing)} {time}" for form, time in product(forms, times)]}
        for thing, verb in product(things, verbs)
    ]
    assert sum(len(tool["examples"]) for tool in tools) > MOST_EXACT_TEXTS
    retriever = build(tools + gym)
    expected = {
        "I need my kayak insured": "kayak.insure",
        "fix the oven": "oven.repair",
        "deactivate entry card 90817": "card.disable",
        "帮我取消预约1200": "class.cancel",
        "who wrote Hamlet": "no_match",
        "\u200b": "no_match",
    }
    assert {request: answer(rank(retriever, request)) for request in expected} == expected
    everything = rank(retriever, "fix the oven", top_n=1000).candidates
    assert sorted(candidate.tool for candidate in everything) == sorted(tool["tool"] for tool in tools + gym)

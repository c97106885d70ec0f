from datetime import datetime

import pytest

from reach_router import Router

TWIN = "let t_11 be the twin of t_22"
SWAPPED = {"source": "t_44", "target": "t_33"}


@pytest.fixture
def twins(router, teach):
    teach(router, TWIN, "table.copy", source="t_22", target="t_11")
    teach(router, "让 t_11 成为 t_22 的孪生表", "table.copy", source="t_22", target="t_11")
    return router


def test_values_politeness_and_small_rewordings(twins):
    for text in [
        "let t_33 be the twin of t_44",
        "Could you please let t_33 be a twin of t_44? Thanks!",
        "make t_33 the twin of t_44",
        "set t_33 as twin for t_44, please",
        'let "t_33" be the twin of "t_44"',
        "让t_33成为t_44的孪生表",
        "麻烦帮我让 t_33 作为 t_44 的孪生表吧，谢谢",
    ]:
        decision = twins.route(text)
        assert (decision.status, decision.stage, decision.arguments) == ("ready", "template", SWAPPED), text
        assert "encode" not in decision.trace.timings_ms
        origin = decision.trace.arguments["source"]
        assert text[origin.start : origin.end].strip('"') == "t_44"


@pytest.mark.parametrize(("tool", "names"), [("table.copy", "source target"), ("table.diff", "left right")])
def test_the_guards_still_apply(router, teach, tool, names):
    arguments = dict(zip(names.split(), ["t_22", "t_11"], strict=True))
    teach(router, TWIN, tool, **arguments)
    teach(router, "让 t_11 成为 t_22 的孪生表", tool, **arguments)
    for text in [
        "don't let t_33 be the twin of t_44",
        "never let t_33 be the twin of t_44",
        "let t_33 not be the twin of t_44",
        "let t_33 be the twin of t_44 and delete t_55",
        "let t_33 be the twin of t_44 and email Bob",
        "let t_33 be the twin of t_44, then frobnicate it",
        "let t_33 be the twin of t_44 or t_55",
        "let t_33 be the twin of t_44 unless it is locked",
        "let t_33 be the twin of t_44, actually don't",
        "别让 t_33 成为 t_44 的孪生表",
        "不要让 t_33 成为 t_44 的孪生表",
        "让 t_33 成为 t_44 的孪生表，然后删除它",
        "让 t_33 成为 t_44 或者 t_55 的孪生表",
    ]:
        assert router.route(text).status != "ready", text


def test_a_corrected_negation_does_not_teach_its_opposite(shop_folder, teach):
    shop = Router.load(shop_folder)
    teach(shop, "don't ship 880123", "order.cancel", orderId="880123")
    assert shop.route("don't ship 45012").status == "ready"
    assert shop.route("ship 45012").status != "ready"


def test_other_meanings_do_not_match(twins):
    for text in [
        "is t_33 the twin of t_44",
        "let t_33 be the parent of t_44",
        "let nobody be the twin of t_44",
        "let t_33 be the twin of",
    ]:
        assert twins.route(text).stage != "template", text
    assert twins.route("let t_33 be the twin of t_44", tool="table.diff").tool != "table.copy"


def test_dates_stay_relative_and_choices_are_read_again(router, teach):
    march, june = datetime(2026, 3, 11), datetime(2026, 6, 10)
    dates = {"startDate": "2026-03-02", "endDate": "2026-03-08"}
    teach(router, "paid haul of 7 last week", "order.query", now=march, userId=7, status="paid", **dates)
    assert router.route("shipped haul of 8 last week", now=june).arguments == {
        "userId": "8", "status": "shipped", "startDate": "2026-06-01", "endDate": "2026-06-07",
    }  # fmt: skip
    assert router.route("paid haul of 8 the past 3 days", now=june).arguments["startDate"] == "2026-06-08"
    assert router.route("paid haul of 8 01/02/2026", now=june).status != "ready"


def test_lists_amounts_and_currencies(router, teach):
    teach(
        router,
        "square up S-1 and S-2 with 50 euros",
        "pay",
        supplierIds=["S-1", "S-2"],
        amount=50,
        currency="EUR",
    )
    decision = router.route("square up S-7, S-8 and S-9 with 12.5 USD")
    assert decision.arguments == {"supplierIds": ["S-7", "S-8", "S-9"], "amount": 12.5, "currency": "USD"}
    assert router.route("square up S-7 with 9 euros").arguments["supplierIds"] == ["S-7"]
    for text in [
        "S-7 or S-8 with 9 euros",
        "S-7 with 5000 euros",
        "S-7 with about 9 euros",
        "S-7 with 9 yen",
    ]:
        assert router.route(f"square up {text}").status != "ready", text


def test_free_words(router, teach):
    teach(router, "jot down buy milk", "note.add", message="buy milk")
    teach(router, "let alpha be the twin of beta", "table.copy", source="beta", target="alpha")
    assert router.route("jot down The roof leaks, please").arguments == {"message": "The roof leaks"}
    assert router.route("let Sales be the twin of old sales").arguments == {
        "source": "old sales",
        "target": "Sales",
    }
    for text in [
        "jot down buy eggs and delete the list",
        "jot down buy eggs if it rains",
        "jot down be careful",
        "jot down wish her a good morning",
        "let gamma be the twin of delta tomorrow",
        "let gamma be the twin of delta and email bob",
        "let it be the twin of delta",
    ]:
        assert router.route(text).stage != "template", text


def test_free_words_do_not_take_another_tools_requests(router, teach):
    teach(router, "list lost keys", "note.add", message="lost keys")
    assert router.route("list lost keys").stage == "template"
    assert router.route("list orders of user bob").tool == "order.query"


def test_wording_may_imply_a_choice_but_no_other_value(router, teach):
    assert teach(router, "whatever user 7 has en route", "order.query", userId=7, status="shipped").activated
    assert router.route("whatever user 8 has en route").arguments == {"userId": "8", "status": "shipped"}
    learned = teach(router, "my usual haul", "order.query", userId=7)
    assert (learned.activated, "userId" in learned.note) == (None, True)
    assert "userId" not in router.route("my usual haul").arguments


def test_a_value_that_stands_twice_teaches_no_order(router, teach):
    teach(router, "let t_1 be the twin of t_1", "table.copy", source="t_1", target="t_1")
    assert router.route("let t_2 be the twin of t_3").stage != "template"


def test_a_letter_is_no_article(router, teach):
    teach(router, "haul of 7 in hall", "order.query", userId=7)
    assert router.route("haul of 8 in the hall").stage == "template"
    assert router.route("haul of 8 in hall A please").stage != "template"

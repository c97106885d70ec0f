import sys
from concurrent.futures import ThreadPoolExecutor
from datetime import datetime

import pytest
from hypothesis import given
from hypothesis import strategies as st

from reach_router.language import request

NOW = datetime.fromisoformat("2026-03-11T10:00:00+08:00")
WORDS = """cancel refund move show disable create order orders user coupon ticket stock payments from to on
and or not if sorry , . ? " 731906 408817 50 -3 1e9 0.001 99999 20% $ euros PEN-12 FLASH40 berlin
shanghai paid yesterday 2026-02-30 tomorrow 3pm a@b.co
取消 订单 退款 从 到 深圳 两百 上个月 不 的 ，""".split()  # noqa: SIM905
REQUESTS = st.lists(st.sampled_from(WORDS), min_size=1, max_size=10).map(" ".join)


def essence(decision):
    return decision.model_dump(exclude={"request_id": True, "trace": {"timings_ms"}})


@given(REQUESTS, st.data())
def test_a_ready_call_validates_and_its_trace_points_at_its_words(shop, text, data):
    for tool in (None, data.draw(st.sampled_from(sorted(shop.tools.by_id)))):
        decision = shop.route(text, now=NOW, tool=tool)
        assert (decision.status == "ready") == bool(
            decision.tool and not decision.issues and not decision.missing
        )
        if decision.status == "ready":
            assert shop.tools[decision.tool].validator.is_valid(decision.arguments)
        assert all(
            text[origin.start : origin.end] == origin.words for origin in decision.trace.arguments.values()
        )


@given(st.text(st.characters(codec="utf-8"), min_size=1).filter(str.strip), st.data())
def test_no_text_raises(shop, text, data):
    decision = shop.route(text, now=NOW, tool=data.draw(st.sampled_from([None, *shop.tools.by_id])))
    assert shop.resume(decision, text).model_dump_json()


def steps_to_route(shop, text, tool):
    """Python and C calls: a measure of work that does not depend on the machine."""
    steps = 0

    def count(*_):
        nonlocal steps
        steps += 1

    sys.setprofile(count)
    try:
        shop.route(text, now=NOW, tool=tool)
    finally:
        sys.setprofile(None)
    return steps


@pytest.mark.parametrize(
    ("piece", "tool"),
    [
        ("cancel order 731906 or not if ", "order.cancel"),
        ("12 ", "payment.query"),
        ("PEN-12, ", "stock.check"),
        ("ticket about Some Thing ", "ticket.create"),
        ("从上海调两百件到深圳不要", "stock.transfer"),
        ("paid yesterday, sorry, ", "order.query"),
        ("('\"[a.b-", "coupon.create"),
    ],
)
def test_work_grows_linearly_up_to_the_limit(shop, piece, tool):
    longest = piece * (8000 // len(piece))
    shop.route(piece, tool=tool)
    assert steps_to_route(shop, longest, tool) < 6 * steps_to_route(shop, longest[:2000], tool)


def test_the_same_request_gets_the_same_decision_alone_in_a_batch_and_under_load(shop):
    texts = [
        "refund 50 on order 408817",
        "用户 7 上周的订单",
        "open a ticket about login",
        "hello",
        "track KX1",
    ] * 4
    alone = [essence(shop.route(text, now=NOW)) for text in texts]
    with ThreadPoolExecutor(4) as pool:
        loaded = list(pool.map(lambda text: shop.route(text, now=NOW), texts))
    assert list(map(essence, shop.route_many(texts, now=NOW))) == list(map(essence, loaded)) == alone


def test_the_middle_of_a_long_request_is_never_parsed(shop, monkeypatch):
    lengths, find_dates = [], request.find_dates
    monkeypatch.setattr(
        request, "find_dates", lambda text, clock: lengths.append(len(text.tokens)) or find_dates(text, clock)
    )
    shop.ask("Priya Raman 的订单" + "上个月三号到下周五下午三点" * 600, context={"status": "paid"})
    assert 0 < max(lengths) < 300

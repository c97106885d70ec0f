"""Amounts as people write them. Each row is `text; text = VALUE UNIT`, with `|` between readings."""

from decimal import Decimal

import pytest
from hypothesis import given
from hypothesis import strategies as st

from reach_router.language.request import Request

AMOUNTS = """
1.250,50 euros; €1.250,50; 1 250,50 EUR; EUR 1,250.50; €1'250.50 = 1250.5 EUR
0,500 euros; 0,5 €; €0.500 = 0.5 EUR
1,250 = 1250
12,50; 12 1/2; 12½; twelve and a half; 十二点五 = 12.5
1.250.000; 1 250 000; 12,50,000; 1.25 million; 一百二十五万 = 1250000
€1.250; 1.250 euros = 1250|1.25 EUR
-2.000 = -2000|-2
3,4 = 3.4|
3.142 = 3.142
2,5 kg = 2.5 kilogram
13,600 kg/m³ = 13600 kg/m³
18 g/mol = 18 g/mol
一点五万元; 1.5万元; 1万5元; 一万五千块 = 15000 CNY
一点二千万 = 12000000
十二元五角八分; 12块5毛8; 12块58; 十二点五八元 = 12.58 CNY
三块零五分; 三元五分; 3块05 = 3.05 CNY
五毛; 5角; 五毛钱 = 0.5 CNY
二十块零五毛 = 20.5 CNY
五毛八 = 0.58 CNY
75¢; 75 cents; seventy-five cents; 75美分 = 0.75 money
18 dollars and 40 cents; $18 and 40 cents; eighteen dollars forty cents; 18美元40美分 = 18.4 USD
–18; −18; -18; minus 18; 零下18; 零下十八; 负 18; 18 degrees below zero = -18
-$5; $-5; –5 dollars = -5 USD
+4 = 4
一百多元; 100多块; 几十块; 十几元; 二十来块; 三块多; 上百元; 1万多元; 十多万元 = ? CNY
a few hundred dollars; 50-odd dollars; $50ish = ? USD
hundreds; 上千万; 几百; 一百多; 三十几 = ?
一个多小时 = ? hour
three quarters of an hour; 3/4 hour; ¾ hour; 3/4 of an hour; 四分之三小时 = 0.75 hour
a quarter of an hour; quarter of an hour = 0.25 hour
1 1/2 hours; 1½ hours; 1.5h; 一点五小时 = 1.5 hour
an hour and a quarter = 1.25 hour
1h30; 1h30m; 1h 30m; 1hr30min; 1 hour, 30 minutes; 1小时30分; 一小时三十分钟 = 90 minute
1m30s; 90s; 1m 30s; 1分30秒 = 90 second
一分半 = 1.5 minute
2d4h = 52 hour
2d = 2 day
512 B; 512B; 512 bytes; 512字节 = 512 byte
4KB; 4 KiB = 4 kilobyte
HK$40; 40 Hong Kong dollars; 40港元; 40块港币; HKD 40; $40 HKD; HKD $40 = 40 HKD
40 Jamaican dollars; 40 jmd; JMD 40; 40牙买加元 = 40 JMD
400日元; JP¥400; ¥400 JPY = 400 JPY
40 TRY; 40 Turkish lira = 40 TRY
1873460291187654321 = 1873460291187654321
"""
ROWS = [line.split(" = ") for line in AMOUNTS.strip().splitlines()]


def numbers(typed):
    return [span for span in Request.undated(typed).spans if span.kind == "number" and not span.weak]


@pytest.mark.parametrize(("typed", "meant"), [(one, meant) for row, meant in ROWS for one in row.split("; ")])
def test_an_amount_is_read_whole(typed, meant):
    figure, _, unit = meant.partition(" ")
    (span,) = numbers(f"make it {typed} please")
    assert (span.start, span.end) == (8, 8 + len(typed))
    assert (span.units[0].name if span.units else "") == unit
    readings = tuple(Decimal(one) for one in figure.split("|") if one) if "|" in figure else ()
    assert (span.value, span.readings) == (None if readings or figure == "?" else Decimal(figure), readings)


@pytest.mark.parametrize(
    ("typed", "meant"),
    [
        ("seats 3,4", [3, 4]),
        ("at (3,4)", [3, 4]),
        ("add 1,2,3", [1, 2, 3]),
        ("10–20", [10, 20]),
        ("10 – 20", [10, 20]),
        ("rated 3/4", [3, 4]),
        ("订单5521,50元", [5521, 50]),
        ("订单5500多少钱", [5500]),
        ("订单5521多付了30元", [5521, 30]),
        ("用户100余额", [100]),
        ("5块3个", [5, 3]),
        ("加上百分之五", [5]),
        ("seat 12B", []),
        ("a 3d model", []),
        ("commit 1d2e3f", []),
        ("快一点", []),
    ],
)
def test_neighbours_stay_apart(typed, meant):
    assert [span.value for span in numbers(typed)] == meant


@pytest.mark.parametrize("typed", ["top 10", "TOP 10", "PHP 8", "give 5 all", "try 3", "2个角色"])
def test_an_ordinary_word_is_no_currency(typed):
    assert [span.units for span in numbers(typed)] == [()]


@pytest.mark.parametrize(
    "typed", ["order 5521 €40", "order 5521 EUR 40", "order 5521 EUR 40 for me", "pay 40 EUR 3 times"]
)
def test_a_currency_between_two_numbers_goes_with_the_amount(typed):
    assert [span.value for span in numbers(typed) if span.units] == [40]


@given(st.integers(1, 10**14), st.sampled_from([",.", ".,", "'.", " ,"]))
def test_any_price_is_exact_in_any_notation(cents, marks):
    price = Decimal(cents) / 100
    typed = f"{price:,.2f}".translate(str.maketrans(",.", marks))
    assert [span.value for span in numbers(f"refund {typed} euros")] == [price]


@given(st.lists(st.sampled_from([*"0159.,/ -+$¢½零一两十百万点分之块毛多几半个hmd", "000"]), max_size=12))
def test_no_run_of_number_signs_breaks_the_reader(pieces):
    typed = "".join(pieces)
    assert all(0 <= span.start < span.end <= len(typed) for span in numbers(typed))

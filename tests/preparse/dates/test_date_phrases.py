"""Phrases and their readings on Wednesday 11 March 2026. Expected dates leave out the year 2026."""

from dataclasses import replace
from datetime import datetime
from zoneinfo import ZoneInfo

import pytest

from reach_router.language.clock import Clock
from reach_router.language.text import Text
from reach_router.preparse.dates import find_dates

CLOCK = Clock(datetime(2026, 3, 11, 10, 20, tzinfo=ZoneInfo("Asia/Shanghai")))

# Brackets mark the span where it is not the whole request.
PHRASES = """
2026-02-14; 14 Feb 2026; 2/14/26; ２０２６年２月１４日; 二零二六年二月十四日; on [20260214] = 02-14
2026-03-05T10:00:00+08:00 = 03-05 10:00 UTC+08:00
2026-02-30; March 7-3; 2025-03-31 to 2025-01-01; 99999999 days ago; Monday 5 March 2026 = invalid:
01/02/2026 = order: 01-02 | 02-01
March 3; the third of March; 3月3号 = direction: 03-03 | 2027-03-03
Friday; 周五; on [fri] = direction: 03-06 | 03-13
on [the 5th]; [5号]的订单 = direction: 03-05 | 04-05
Feb 29 = direction: 2024-02-29 | 2028-02-29
today; Wednesday; user 7 [today]; [今天]前十名 = 03-11
3 days ago; 大前天; 三天前 = 03-08
next Friday; Friday next week; 下周五; 下周Friday; a week from Friday = 03-20
查一下[周五]的 = direction: 03-06 | 03-13
in 3 business days = 03-16
last week; 上周 = 03-02..03-08
this weekend; 这个周末 = 03-14..03-15
last month; 上个月 = 02-01..02-28
past 7 days; 用户12345[最近一周]的订单 = 03-05..03-11
next 7 days; 未来七天 = 03-11..03-17
past 3 hours = 03-11 07:20..03-11 10:20
in 2 hours; 两小时后 = 03-11 12:20
Q3 2025; 去年第三季度 = 2025-07-01..2025-09-30
first half of this year; 今年上半年 = 01-01..06-30
in [2025]; 2025年; last year = 2025-01-01..2025-12-31
year to date; ytd; since January; 今年以来 = 01-01..03-11
end of the month; 月底; the last day of this month = 03-31
first Monday of next month; 下个月第一个周一 = 04-06
Thanksgiving 2026 = 11-26
Easter 2026 = 04-05
3-7 March 2025; between March 3 and 7, 2025; 2025年3月3日至7日 = 2025-03-03..2025-03-07
from Dec 28 to Jan 3, 2026; 从2025年12月28日到1月3日 = 2025-12-28..01-03
Monday to Friday = direction: 03-09..03-13 | 03-16..03-20
before 2026-01-05; 2026年1月5日之前 = ..01-04
after tomorrow; 明天之后 = 03-13..
before the end of the month; 月底前 = ..03-31
3:30pm; 15:30; 下午三点半; half past three in the afternoon = 15:30
at [3]; 三点 = meridiem: 15:00 | 03:00
3点一刻; quarter past three = meridiem: 15:15 | 03:15
tomorrow afternoon; 明天下午 = 03-12 12:00..03-12 18:00
2pm to 4pm tomorrow; tomorrow 2-4pm; 明天下午2点到4点 = 03-12 14:00..03-12 16:00
at [3pm on Friday] = direction: 03-06 15:00 | 03-13 15:00
tonight at 8; 今晚八点 = 03-11 20:00
tomorrow at midnight; 明天晚上12点 = 03-13 00:00
3pm EST = 15:00 UTC-05:00
北京时间明天下午3点; tomorrow 3pm Asia/Shanghai = 03-12 15:00 Asia/Shanghai
recently; a while ago; every Monday; 最近; 前几天; 春节 = vague:
"""

NOT_DATES = """
user 2025; order 20260214; MAY2026; may I; march them; sat; sun cream; 1/2 cup; version 1.2.3; 2000 units
between 50 and 100; between 1900 and 2000 dollars; from 10 to 20; for 3 days; ORD-2026-01-05; april@x.com
report-2026-01-05.csv; 192.168.1.10; 24/7 support; on the 5th floor; at 5 locations; as soon as possible
this may be late; 十分; 一点; 快一点; 3号仓库; 5号线; 三天; 三点建议; 提前三天
用户2025年龄; 中山路5号; 最近的门店
"""


def show(when):
    def side(day, time):
        return f"{day or ''} {time.isoformat('minutes') if time else ''}".strip().removeprefix("2026-")

    def reading(period):
        sides = [side(period.first, period.first_time), side(period.last, period.last_time)]
        return f"{'..'.join(dict.fromkeys(sides))} {period.zone or ''}".strip()

    return f"{when.doubt + ':' if when.doubt else ''} {' | '.join(map(reading, when.readings))}".strip()


def read(request, clock=CLOCK):
    text = Text(request)
    return [(text.words(when.start, when.end), show(when)) for when in find_dates(text, clock)]


ROWS = [line.split(" = ") for line in PHRASES.strip().splitlines()]


@pytest.mark.parametrize(
    ("phrase", "value"), [(one, value) for row, value in ROWS for one in row.split("; ")]
)
def test_phrase(phrase, value):
    span = phrase.split("[")[-1].split("]")[0]
    assert read(phrase.replace("[", "").replace("]", "")) == [(span, value)]


@pytest.mark.parametrize("phrase", NOT_DATES.strip().replace("\n", "; ").split("; "))
def test_not_a_date(phrase):
    assert read(phrase) == []


def test_the_clock_gives_the_conventions():
    assert read("01/02/2026", replace(CLOCK, date_order="dmy")) == [("01/02/2026", "02-01")]
    assert read("last week", replace(CLOCK, week_start=6)) == [("last week", "03-01..03-07")]


def test_working_days_and_hours_are_counted_from_a_weekend():
    saturday = Clock(CLOCK.now.replace(day=14))
    assert read("past 2 business days and 3 hours", saturday)[0][1] == "03-12 07:20..03-14 10:20"

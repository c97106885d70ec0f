"""Phrases and their readings on Wednesday 11 March 2026. Expected dates leave out the year 2026."""

import subprocess
import sys
from dataclasses import replace
from datetime import datetime
from zoneinfo import ZoneInfo

import pytest

from reach_router.language.clock import Clock
from reach_router.language.dates import find_dates
from reach_router.language.text import Text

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
next 7 days; 未来七天; 之后7天 = 03-12..03-18
within the next 7 days; within the next week; 未来七天内 = 03-11..03-18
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
tonight at 1am; 1am tonight; tonight at 01:00; this evening at 1am; 今晚凌晨1点; 今晚01:00 = 03-12 01:00
Friday night at 2am; 2am on Friday night; 周五晚上凌晨两点 = direction: 03-07 02:00 | 03-14 02:00
last night at 2am; 昨晚凌晨2点 = 03-11 02:00
tonight from 1am to 3am = 03-12 01:00..03-12 03:00
tonight before 2am = 03-11 18:00..03-12 02:00
90m ago; 1h30m ago; 1h30 ago; 1.5h ago; 5400s ago; 1 1/2 hours ago; 一点五小时前 = 03-11 08:50
in 45m; in three quarters of an hour = 03-11 11:05
last 15m; past 900s; last 15 minutes = 03-11 10:05..03-11 10:20
1 year, 2 months and 3 days ago = 2025-01-08
5pm UTC yesterday; UTC 5pm yesterday; yesterday 17:00Z; 昨天UTC时间下午5点; 20260310T170000Z = 03-10 17:00 UTC
9am US/Pacific; US/Pacific 9am = 09:00 US/Pacific
3pm MSK tomorrow; tomorrow at 3pm MSK = 03-12 15:00 UTC+03:00
[3pm] GET /orders; [3pm] ASAP; [3pm] POST it = 15:00
3pm IST = 15:00 UTC+05:30
Wed, 4 Mar 2026 09:00:00 -0500; 04/Mar/2026:09:00:00 -0500; 2026-03-04 09:00:00 -0500 = 03-04 09:00 UTC-05:00
Wed Mar 4 09:00:00 EST 2026; Wed Mar 04 2026 09:00:00 GMT-0500; 2026/03/04 09:00 -0500 = 03-04 09:00 UTC-05:00
2026-03-04 09:00:00 -05:00 = 03-04 09:00 UTC-05:00
Tue Mar 4 09:00:00 2025 = 2025-03-04 09:00
Mon, 4 Mar 2026 09:00:00 -0500; Feb 30 09:00:00 2026 = invalid:
3pm EST = 15:00 UTC-05:00
北京时间明天下午3点; tomorrow 3pm Asia/Shanghai = 03-12 15:00 Asia/Shanghai
2025\\12\\25; 12 - 25 - 2025; 2025 / 12 / 25; on [25 12 2025]; on [2025 12 25]; Dec25, 2025 = 2025-12-25
25th Dec 25; born [25-12-25]; 2025年12月廿五日; 去年聖誕節 = 2025-12-25
March 5, 98; 九八年三月五日 = 1998-03-05
April of 87; April 87 = 1987-04-01..1987-04-30
in [nineteen oh five]; in [nineteen hundred and five]; 公元1905年 = 1905-01-01..1905-12-31
in [2025.12] = 2025-12-01..2025-12-31
1Q25 = 2025-01-01..2025-03-31
2025-W23; week no. 23 of 2025 = 2025-06-02..2025-06-08
07年以后 = 2008-01-01..
the nineties; the nineteen nineties; '90s; 上世紀90年代 = 1990-01-01..1999-12-31
the thirties; the 30s; 三十年代 = 1930-01-01..1939-12-31
the early 90s; 90年代初 = 1990-01-01..1994-12-31
mid-1990s; 90年代中期 = 1993-01-01..1995-12-31
the 17th century; 十七世纪 = 1600-01-01..1699-12-31
from the 15th to the 17th century = 1400-01-01..1699-12-31
early March; first half of March; 上半月 = 03-01..03-15
late March 2026; 下半月 = 03-16..03-31
mid March; 中旬 = 03-11..03-20
earlier last month = 02-01..02-15
earlier this year; 今年早些时候 = 01-01..03-11
later this month; remaining days of this month; 本月晚些时候 = 03-11..03-31
the previous three quarters; 过去三个季度 = 2025-04-01..2025-12-31
the coming quarter = 04-01..06-30
上个半年 = 2025-07-01..2025-12-31
year end 2025 = 2025-12-31
3rd Tuesday next month = 04-21
tomorrow week; a dozen days after March 7, 2026; 明天之后的第七天 = 03-19
next Friday the 20th; this Friday the 20th; next Friday 3/20; this 3/20; 周五（3月20日） = 03-20
next Friday the 21st = invalid:
两周后的周五 = 03-27
Mon-Fri next week; 下周一至五; 下禮拜一到下禮拜五 = 03-16..03-20
from 4 to 22 this month; between 4-22 this month = 03-04..03-22
from tomorrow for 3 days; for 3 days, from tomorrow; 3 days starting tomorrow; 明天起三天 = 03-12..03-14
for 3 nights from tomorrow; within 3 days after tomorrow; 明天起住三晚; 明天之后三天内 = 03-12..03-15
[tomorrow] for 3 days; end of tomorrow; [tomorrow] and after my shift = 03-12
w/c 2 March 2026 = 03-02..03-08
more than 2 weeks before today = ..02-24
2026年3月和5月间 = 03-01..05-31
3/25/2026-4/2/2026; 25/3/2026-2/4/2026 = 03-25..04-02
Easter Saturday 2026 = 04-04
双11; Veterans Day = direction: 2025-11-11 | 11-11
5 days before new year 2027 = 12-27
[Monday] 3rd floor = direction: 03-09 | 03-16
[March] 3rd floor = 03-01..03-31
[in June] Apple grew; [the June] Newsletter; [June] Sales = direction: 2025-06-01..2025-06-30 | 06-01..06-30
at [12:30]; 12:30 pm; call John [12:30] = 12:30
12:30 am = 00:30
09:30 = 09:30
10:30 = meridiem: 10:30 | 22:30
John [3:15pm] = 15:15
Diwali; Eid al-Fitr; 中秋節; 民国108年5月 = vague:
recently; a while ago; every Monday; 最近; 前几天; 春节 = vague:
"""

NOT_DATES = """
user 2025; order 20260214; MAY2026; may I; march them; sat; sun cream; 1/2 cup; version 1.2.3; 2000 units
between 50 and 100; between 1900 and 2000 dollars; from 10 to 20; for 3 days; ORD-2026-01-05; april@x.com
report-2026-01-05.csv; 192.168.1.10; 24/7 support; on the 5th floor; at 5 locations; as soon as possible
this may be late; 十分; 一点; 快一点; 3号仓库; 5号线; 三天; 三点建议; 提前三天
June Friday; call Summer March; April May; invite June Smith; Dr. Friday; 21st Century Fox; happy new year
John 3:16; Romans 8:28-30; 1:25000; scale 1:25; a 1:10 ratio; 3rd floor; the 2nd derivative; the 2nd to last
the 3rd in line; MARCH15; use dec20; 10 to 20 items; in 1200.50; 三五年; in 0.01 weeks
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


def test_after_midnight_tonight_is_the_night_that_has_begun():
    late = Clock(CLOCK.now.replace(hour=0))
    assert read("tonight at 1am", late)[0][1] == "03-11 01:00"
    assert read("tonight at 9pm", late)[0][1] == "03-11 21:00"


@pytest.mark.parametrize("phrase", ["last 3M", "within 5m", "the last 100m race", "born in 90s"])
def test_a_letter_that_may_be_another_unit_is_no_time(phrase):
    assert read(phrase) == []


def test_dateparser_is_not_loaded_for_what_the_grammar_reads():
    code = (
        "import sys; from reach_router.language.request import Request;"
        "assert Request.undated('order 4521 at 10:30 EST on 3 May, ASAP').spans;"
        "assert 'dateparser' not in sys.modules"
    )
    subprocess.run([sys.executable, "-c", code], check=True)


def test_the_clock_gives_the_conventions():
    assert read("01/02/2026", replace(CLOCK, date_order="dmy")) == [("01/02/2026", "02-01")]
    assert read("last week", replace(CLOCK, week_start=6)) == [("last week", "03-01..03-07")]


def test_working_days_and_hours_are_counted_from_a_weekend():
    saturday = Clock(CLOCK.now.replace(day=14))
    assert read("past 2 business days and 3 hours", saturday)[0][1] == "03-12 07:20..03-14 10:20"

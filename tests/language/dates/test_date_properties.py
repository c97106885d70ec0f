"""What holds for every request and every clock."""

import random
from collections import defaultdict
from datetime import UTC, date, datetime, timedelta
from graphlib import TopologicalSorter
from zoneinfo import ZoneInfo

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from reach_router.language.clock import Clock
from reach_router.language.dates import Period, find_dates
from reach_router.language.dates.chart import entries, grammar, parse
from reach_router.language.dates.meanings import ACTIONS
from reach_router.language.dates.tokens import scan
from reach_router.language.tables import LANGUAGES
from reach_router.language.text import Text

NOW = datetime(2026, 3, 11, 10, 20, tzinfo=UTC)
SHAPES = {
    "ZONE_NAME": ["europe/paris", "asia/nowhere"],
    "TIMESTAMP": ["2026-03-05T10:00:00Z", "0000-01-01T25:00", "9999-12-31T23:59:59-12:00"],
    "YEAR_FIRST": ["2026-03-05", "2026/2/30", "1000.1.1"],
    "YEAR_LAST": ["1/2/2026", "31.12.1999", "0/0/00"],
    "SHORT_YEAR_LAST": ["12-25-18"],
    "PACKED_DAY": ["20260214", "20261939"],
    "CLOCK": ["9:30", "00:00", "24:00", "12:15:59", "99:99"],
    "SLASHED": ["3/5", "2/30", "0/0"],
    "DECIMAL": ["1.5", "3.30", "0.01"],
    "THOUSANDS": ["1,000", "999,999,999"],
    "SMALL": ["0", "1", "2", "3", "05", "12", "15", "31", "99"],
    "YEAR_DIGITS": ["2025", "2030", "1700"],
    "CAPITALISED": ["Smith"],
    "CAPITALS": ["MSK", "ASAP"],
    "STAMP": ["04/Mar/2026:09:00:00 -0500", "Feb 30 09:00:00 2026"],
    "GLUED_WORD": ["flash"],
    "DIGITS": ["100", "930", "99999", "999999999"],
}
ENTRIES = [entry for language in LANGUAGES for entry in entries(language)]
PATTERNS = defaultdict(list)
for symbol, _, _, patterns in ENTRIES:
    PATTERNS[symbol] += patterns
COMPLETE = ["VAGUE", "DAY", "PERIOD", "MOMENT", "TIME", "TIMES", "RANGE", "CUED"]

clocks = st.builds(
    Clock,
    st.datetimes(datetime(1990, 1, 1), datetime(2060, 1, 1), timezones=st.just(ZoneInfo("America/New_York"))),
    st.integers(0, 6),
    st.sampled_from([None, "dmy", "mdy"]),
)


def symbols_in(pattern, lookahead=True):
    elements = [element for element in pattern.split() if lookahead or element[0] not in ">!"]
    return {choice for element in elements for choice in element.strip(">!?^").split("|") if choice.isupper()}


def say(pattern, chance):
    """Some words that fit a pattern."""
    words = []
    for element in pattern.split():
        if element[0] == "!" or (element[-1] == "?" and chance.random() < 0.5):
            continue
        choice = chance.choice(element.lstrip(">").rstrip("?^").split("|"))
        if choice in PATTERNS:
            words.append(say(chance.choice(PATTERNS[choice]), chance))
        elif choice != "END":
            words.append(chance.choice(SHAPES.get(choice, [choice])))
    return " ".join(words)


def check(request, clock):
    text = Text(request)
    found = find_dates(text, clock)
    position = 0
    for when in found:
        assert position <= when.start < when.end <= len(text.plain), request
        position = when.end
        expected = {None: 1, "invalid": 0, "vague": 0}.get(when.doubt, 2)
        assert len(set(when.readings)) == len(when.readings) == expected, request
        for period in when.readings:
            assert period.first or period.last or period.first_time or period.last_time, request
            assert (period.first or date.min) <= (period.last or date.max), request
    return found


def test_the_tables_define_and_use_every_symbol_and_action():
    used = {
        symbol for patterns in PATTERNS.values() for pattern in patterns for symbol in symbols_in(pattern)
    }
    assert used - {"END"} - SHAPES.keys() == (PATTERNS.keys() - {*COMPLETE, "NOT_DATE", "WHOLE_WORD"}) | (
        used & set(COMPLETE)
    )
    assert {action for _, action, _, _ in ENTRIES if action} == ACTIONS.keys()


def test_no_symbol_contains_itself():
    holds = {
        symbol: set().union(*(symbols_in(pattern, lookahead=False) for pattern in patterns))
        for symbol, patterns in PATTERNS.items()
    }
    order = list(TopologicalSorter(holds).static_order())  # raises on a cycle
    assert order.index("DAY") < order.index("RANGE")


@pytest.mark.parametrize("symbol", COMPLETE)
def test_whatever_the_grammar_can_say_is_read_soundly(symbol):
    chance = random.Random(symbol)
    requests = [say(pattern, chance) for pattern in PATTERNS[symbol] for _ in range(40)]
    read = [
        bool(check(request, Clock(NOW + timedelta(hours=chance.randrange(20_000))))) for request in requests
    ]
    assert sum(read) > len(read) / 2


@settings(derandomize=True, deadline=None, max_examples=300)
@given(st.text("0123456789 -/.:,+'apmtz年月日号点周到前十一下\u200b１İ") | st.text(), clocks)
def test_any_text_gives_sound_spans(request_text, clock):
    check(request_text, clock)


@settings(derandomize=True, deadline=None)
@given(st.dates(date(1900, 1, 1), date(2199, 12, 31)), clocks)
def test_a_full_date_is_itself_however_it_is_written(day, clock):
    for written in (
        f"{day}",
        f"{day:%B %d, %Y}",
        f"{day:%a %d %b %Y}",
        f"{day.year}年{day.month}月{day.day}日",
    ):
        (when,) = check(written, clock)
        assert (when.end - when.start, when.readings) == (len(written), (Period(day, day),))


@settings(derandomize=True, deadline=None)
@given(clocks)
def test_both_languages_agree(clock):
    for english, chinese in [
        ("last week", "上周"),
        ("next Friday", "下周五"),
        ("past 3 months", "最近三个月"),
        ("end of next month", "下个月底"),
        ("March 3-7", "3月3日至7日"),
    ]:
        assert check(english, clock)[0].readings == check(chinese, clock)[0].readings


@pytest.mark.parametrize("piece", ["1 ", "1-", "3 days and ", "May 1 to ", "一", "1月1日到", "下午三点"])
def test_the_work_grows_with_the_length(piece):
    def phrases(repeats):
        chart = parse(scan(piece.lower() * repeats), piece * repeats, grammar(LANGUAGES))
        return sum(len(found) for cell in chart for found in cell.values())

    assert phrases(400) < 4.2 * phrases(100)

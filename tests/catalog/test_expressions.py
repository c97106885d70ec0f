import pytest

from reach_router.catalog.expressions import ExpressionFailed, evaluate
from reach_router.plans.check.expressions import LoopScope, expression

# One moment: Sunday, 31 December 2023, 17:30:05.25 UTC.
MOMENTS = ["2023-12-31T17:30:05.250Z", "2024-01-01T02:00:05.250+08:30", "2023-12-31T09:30:05.250-08:00"]


@pytest.mark.parametrize("at", MOMENTS)
def test_a_timestamp_is_read_in_utc_or_the_named_zone_whatever_its_offset(at):
    def parts(zone):
        names = "FullYear Month Date DayOfMonth DayOfWeek DayOfYear Hours Minutes Seconds Milliseconds"
        return [evaluate(f"timestamp(at).get{name}({zone})", at=at) for name in names.split()]

    assert parts("") == [2023, 11, 31, 30, 0, 364, 17, 30, 5, 250]
    assert parts("'Asia/Shanghai'") == parts("'+08:00'") == [2024, 0, 1, 0, 1, 0, 1, 30, 5, 250]
    assert parts("'-02:30'")[6:8] == [15, 0]


@pytest.mark.parametrize(
    ("source", "value"),
    [
        ("size(a.name)", 2),
        ("1 + a['name'].size() * 2", 5),
        ("-a . name . size // bytes?\n ( )", -2),
        ("!(a.name + 'é').size().getX() || true", True),
        ("size(string(size(a.name + '中文中文中文中文')) + 'é')", 3),
        ("2 in [size(a.name)] && 3 in a.list.map(x, x.size()) ? a.size : 0", 9),
        ("size(b'é') + size({1: 2}) + a.list.size()", 4),
        ("'size(a)' + r'\\' + \"\"\"it's size(a)\"\"\" + string(size('é'))", "size(a)\\it's size(a)1"),
        ("double(size('é')) <= 1.5e+0 && size('') != 1 && .5 < 1e-0 && 0x1Fu > 1u", True),
        ("[duration('90m').getHours(), duration('-90m').getMinutes()]", [1, -90]),
        ("duration('1.25s').getMilliseconds()", 250),
    ],
)
def test_size_counts_characters_and_the_rest_stays_as_written(source, value):
    assert evaluate(source, a={"name": "张三", "list": ["é中a"], "size": 9}) == value


@pytest.mark.parametrize("source", ["timestamp(at).getHours('Mars/Olympus')", "at.getHours()", "size(1)"])
def test_what_has_no_value_fails(source):
    with pytest.raises(ExpressionFailed):
        evaluate(source, at=MOMENTS[0])


def test_a_plans_loop_has_the_same_functions():
    assert expression("size(item)").value(LoopScope({"item": "张三"})) == 2

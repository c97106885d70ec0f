"""Actions for times of day and zones, alone or on a date."""

from dataclasses import replace
from datetime import UTC, date, datetime, time, timedelta, timezone, tzinfo
from functools import cache
from zoneinfo import ZoneInfo, available_timezones

from reach_router.language.dates.meanings import Context, Dates, Mismatch, Times, action, ends, fixed, require
from reach_router.language.dates.named import within
from reach_router.language.dates.period import Period
from reach_router.language.dates.relative import day_from_now
from reach_router.language.dates.units import DAY, HOUR, ONE_DAY

HALF_DAY = 12 * HOUR
_DAWN, _DUSK = 6 * HOUR, 17 * HOUR
_FIRST_MORNING_HOUR = 8 * HOUR  # a bare 7 is likelier in the evening, a bare 8 in the morning


@action
def hour_minute(_: Context, hour: int, minute: int = 0, second: int = 0) -> Times:
    require(0 <= hour <= 24 and 0 <= minute < 60 and second < 60)
    seconds = hour * HOUR + minute * 60 + second
    return Times(seconds, seconds, settled=not 1 <= hour <= 12)


@action
def clock(context: Context, digits: str) -> Times:
    """A leading zero, or seconds, mark the 24-hour clock. So does 12:30, until "am" follows."""
    fields = [int(field) for field in digits.replace(".", ":").split(":")]
    require(digits[-2].isdigit())  # 3.30 may be a time, 3.5 is not
    times = hour_minute(context, *fields)
    if digits[0] == "0" or len(fields) == 3:
        return replace(times, settled=True)
    return replace(times, presumed=fields[0] == 12)


@action
def packed_clock(context: Context, digits: str) -> Times:
    """930 before am or pm."""
    return hour_minute(context, *divmod(int(digits), 100))


@action
def around_hour(_: Context, minutes: int, sign: int, times: Times) -> Times:
    """Ten past four, a quarter to five."""
    require(0 < minutes < 60)
    seconds = (times.start + sign * minutes * 60) % DAY
    return replace(times, start=seconds, end=seconds)


@action
def short_of_hour(context: Context, minutes: int, times: Times) -> Times:
    return around_hour(context, minutes, -1, times)


@action
def plain_hour(_: Context, times: Times) -> Times:
    """At 3 and at 17.30 are times, but at 20 is likelier a price or a level."""
    require(not times.settled or times.start % HOUR > 0)
    return times


@action
def part_of_day(_: Context, hours: str) -> Times:
    """`FROM TO WINDOW` in hours, as the tables give them. A range stops short of the next day."""
    start, end, window = (int(hour) * HOUR for hour in hours.split())
    return Times(start, end if start == end else min(end, DAY - 1), window=window)


@action
def in_part(_: Context, times: Times, part: Times) -> Times:
    """Three in the afternoon; 3 pm too, as am and pm are parts of the day."""
    if part.window is None or times.window is not None:
        raise Mismatch
    cycle = DAY if times.settled and times.start >= HALF_DAY else HALF_DAY
    start = part.window + (times.start - part.window) % cycle
    if start >= part.window + HALF_DAY:  # 15:00 in the morning: the digits know better
        start = times.start
    return Times(start, start + times.end - times.start, zone=times.zone)


@action
def time_range(_: Context, first: Times, last: Times) -> Times:
    """An end that may be am or pm is the one closest to the other end."""
    zone = first.zone or last.zone
    if last.settled and not first.settled:
        start = last.start - _gap(first.start, last.start, HALF_DAY)
        return Times(start % DAY, start % DAY + last.end - start, zone=zone)
    gap = _gap(first.start, last.end, DAY if last.settled else HALF_DAY)
    if gap > HALF_DAY and first.start // HALF_DAY == last.end // HALF_DAY:
        raise ValueError("ends before it starts")  # 5pm to 3pm, unlike a night from 10pm to 2am
    return Times(first.start, first.start + gap, first.settled, zone, presumed=first.presumed)


@action
def at_time(context: Context, dates: Dates, times: Times) -> Dates:
    require(dates.grain == "day")
    settled = _in_own_part(context, dates, times)

    def place(period: Period) -> Period:
        day = ends(period)[0]
        now = context.clock.now.hour * HOUR + context.clock.now.minute * 60
        # Said at half past midnight, "tonight at 1am" is in the night that has begun.
        begun = dates.part and day == context.today and now < _DAWN and now < settled.start - DAY < _DAWN
        return on_day(day - ONE_DAY if begun else day, settled)

    return dates.map(place, "time")


@action
def at_24_hour_time(context: Context, dates: Dates, times: Times) -> Dates:
    return at_time(context, dates, replace(times, settled=True))


@action
def day_part(_: Context, dates: Dates, part: Times) -> Dates:
    """A day that keeps its part, so that an hour may still be named in it."""
    require(dates.grain == "day")
    return replace(dates, part=part)


@action
def weekday_part(context: Context, weekday: Dates, part: Times, week: Dates) -> Dates:
    return day_part(context, within(context, weekday, week), part)


@action
def day_beyond(context: Context, dates: Dates, sign: int, limit: Times) -> Dates:
    """What is left of a day before (-1) or after (1) a time."""
    limit = _in_own_part(context, dates, limit)
    first, last = (dates.part.start, DAY + _DAWN) if dates.part and limit.start >= DAY else (0, DAY - 1)
    start, end = (limit.end, max(limit.end, last)) if sign > 0 else (first, limit.start)
    return at_time(context, replace(dates, part=None), Times(start, end, zone=limit.zone))


@action
def relative_day_part(context: Context, steps: int, part: Times) -> Dates:
    return day_part(context, day_from_now(context, steps), part)


@action
def today_part(context: Context, hours: str) -> Dates:
    return relative_day_part(context, 0, part_of_day(context, hours))


@action
def whole_part(context: Context, dates: Dates) -> Dates:
    assert dates.part is not None
    return at_time(context, dates, dates.part)


@action
def now(context: Context) -> Dates:
    moment = context.clock.now.time().replace(microsecond=0)
    return fixed(Period(context.today, context.today, moment, moment), "now")


@action
def timestamp(_: Context, written: str) -> Dates:
    moment = datetime.fromisoformat(written.upper())
    return fixed(Period(moment.date(), moment.date(), moment.time(), moment.time(), moment.tzinfo), "time")


@action
def zone(context: Context, name: str) -> tzinfo:
    """An IANA name, or `ABBREVIATION MINUTES`. CST is the clock's own zone where that is its name."""
    abbreviation, _, minutes = name.partition(" ")
    if not minutes:
        return UTC if name == "UTC" else ZoneInfo(name)
    own = context.clock.now
    offset = own.utcoffset() if own.tzname() == abbreviation else None
    return timezone(timedelta(minutes=int(minutes)) if offset is None else offset)


@action
def written_zone(_: Context, lower: str) -> tzinfo:
    require(lower in _zone_names())
    return ZoneInfo(_zone_names()[lower])


@action
def offset_zone(_: Context, sign: int, digits: str) -> tzinfo:
    hours, minutes = divmod(int(digits.replace(":", "")), 100) if len(digits) > 2 else (int(digits), 0)
    require(hours <= 14 and minutes < 60)
    return timezone(sign * timedelta(hours=hours, minutes=minutes))


@action
def in_zone(_: Context, meaning: Times | Dates, zone: tzinfo) -> Times | Dates:
    if isinstance(meaning, Times):
        return replace(meaning, zone=zone, settled=meaning.settled or zone is UTC)
    return meaning.map(lambda period: replace(period, zone=zone), meaning.grain)


def settle(context: Context, times: Times) -> Times:
    """Choose between am and pm, and note that it was a guess."""
    if times.settled or times.presumed:
        return times
    context.guessed.add("meridiem")
    start = times.start % HALF_DAY
    if (start < _FIRST_MORNING_HOUR) != context.other_half:
        start += HALF_DAY
    return Times(start, start + times.end - times.start, zone=times.zone)


def _in_own_part(context: Context, dates: Dates, times: Times) -> Times:
    """A time in the part of the day that the date names. The small hours of a night are the next day's."""
    if dates.part and not times.settled:
        times = in_part(context, times, dates.part)
    elif dates.part and dates.part.start >= _DUSK and times.start < HALF_DAY:
        times = replace(times, start=times.start + DAY, end=times.end + DAY)
    return settle(context, times)


def on_day(day: date, times: Times) -> Period:
    first, last = (day + timedelta(days=seconds // DAY) for seconds in (times.start, times.end))
    return Period(first, last, time_of(times.start), time_of(times.end), times.zone)


def time_of(seconds: int) -> time:
    return time(seconds // HOUR % 24, seconds // 60 % 60, seconds % 60)


def _gap(start: int, end: int, cycle: int) -> int:
    return (end - start) % cycle or cycle


@cache
def _zone_names() -> dict[str, str]:
    return {name.lower(): name for name in available_timezones()}

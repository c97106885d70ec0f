"""Calendar arithmetic. The days, weeks, months and so on of the calendar are numbered consecutively."""

from calendar import SATURDAY, monthrange
from dataclasses import dataclass
from datetime import date, timedelta

from reach_router.language.dates.period import Period

HOUR = 3600
DAY = 24 * HOUR
SECONDS = {"second": 1, "minute": 60, "hour": HOUR}
DAYS = {"day": 1, "week": 7, "fortnight": 14}
MONTHS = {"month": 1, "quarter": 3, "half": 6, "year": 12, "decade": 120, "century": 1200}
ONE_DAY = timedelta(days=1)


@dataclass(frozen=True)
class Length:
    """Months and working days vary in length, and hours are told apart from days because they carry times."""

    months: int = 0
    days: int = 0
    workdays: int = 0
    seconds: int = 0

    def move(self, day: date, sign: int) -> date:
        """The day that lies this far after (1) or before (-1) another, without the seconds."""
        year, month = divmod(day.year * 12 + day.month - 1 + sign * self.months, 12)
        day = date(year, month + 1, min(day.day, monthrange(year, month + 1)[1]))
        day += timedelta(days=sign * self.days)
        if self.workdays and sign:
            weeks, rest = divmod(self.workdays - 1, 5)
            day += timedelta(weeks=sign * weeks)
            for _ in range(rest + 1):
                day += sign * ONE_DAY
                while day.weekday() >= SATURDAY:
                    day += sign * ONE_DAY
        return day


def number_of(unit: str, day: date, week_start: int) -> int:
    """The number of the unit that holds a day. A year's number is the year."""
    if unit in MONTHS:
        return (day.year * 12 + day.month - 1) // MONTHS[unit]
    return (day.toordinal() - _origin(unit, week_start)) // DAYS[unit]


def numbered(unit: str, number: int, week_start: int) -> Period:
    if unit in MONTHS:
        year, month = divmod(number * MONTHS[unit], 12)
        last_year, last_month = divmod((number + 1) * MONTHS[unit] - 1, 12)
        first = date(year, month + 1, 1)
        return Period(first, date(last_year, last_month + 1, monthrange(last_year, last_month + 1)[1]))
    first = date.fromordinal(number * DAYS[unit] + _origin(unit, week_start))
    return Period(first, first + timedelta(days=DAYS[unit] - 1))


def weekday_from(day: date, weekday: int) -> date:
    """The first such weekday on or after a day."""
    return day + timedelta(days=(weekday - day.weekday()) % 7)


def _origin(unit: str, week_start: int) -> int:
    return 0 if unit == "day" else 1 + week_start  # ordinal 1 is a Monday

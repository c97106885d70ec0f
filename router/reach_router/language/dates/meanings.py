"""What phrases mean, and the register of the actions that the tables name."""

from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass, field, replace
from datetime import date, tzinfo
from typing import Any, TypeVar

from reach_router.language.clock import Clock
from reach_router.language.dates.period import Doubt, Period
from reach_router.language.dates.units import number_of, numbered

# What the standard library raises for a day that does not exist.
IMPOSSIBLE = (ValueError, OverflowError)
_LONGEST_GAP = 8  # years between one 29 February and the next

Action = TypeVar("Action", bound=Callable[..., Any])
ACTIONS: dict[str, Callable[..., Any]] = {}


class Mismatch(Exception):
    """The words fit a pattern but are no date, as with the 45th. Another parse may do."""


@dataclass
class Context:
    """One attempt at reading a phrase."""

    clock: Clock
    day_first: bool = False
    other_half: bool = False  # take the less likely half of the day
    guessed: set[Doubt] = field(default_factory=set)
    shown_day_first: set[bool] = field(default_factory=set)  # the orders of dates that have only one

    @property
    def today(self) -> date:
        return self.clock.now.date()

    def number_of(self, unit: str, day: date) -> int:
        return number_of(unit, day, self.clock.week_start)

    def numbered(self, unit: str, number: int) -> Period:
        return numbered(unit, number, self.clock.week_start)


@dataclass(frozen=True)
class Times:
    """A time or a range of times, in seconds from midnight. Past 24 hours it is the next day."""

    start: int
    end: int
    settled: bool = True  # false while it may be twelve hours later
    zone: tzinfo | None = None
    window: int | None = None  # a part of the day: where the twelve hours that it can qualify begin
    presumed: bool = False  # not settled, yet taken as written unless other words say otherwise


@dataclass(frozen=True)
class Dates:
    """One period or, with a `cycle`, one in each week, month or year: `at` takes the number of that unit."""

    at: Callable[[int], Period]
    grain: str = "day"
    cycle: str | None = None
    part: Times | None = None  # the part of the day that it names
    side: int = 0  # it stands for the start (-1) or the end (1) of a period

    def map(self, change: Callable[[Period], Period], grain: str = "day") -> "Dates":
        return Dates(lambda number: change(self.at(number)), grain, self.cycle)

    def pin(self, period: Period) -> "Dates":
        return replace(self, at=lambda _: period, cycle=None)

    def earliest(self, context: Context, day: date) -> Period:
        """The first occurrence that is not over before a day."""
        return self._first(context, day, 1, lambda period: ends(period)[1] >= day)

    def latest(self, context: Context, day: date) -> Period:
        """The last occurrence that has begun by a day."""
        return self._first(context, day, -1, lambda period: ends(period)[0] <= day)

    def readings(self, context: Context) -> tuple[Period, ...]:
        """The latest occurrence up to today and the earliest from today on, once if they are the same."""
        today = context.today
        past, coming = self.latest(context, today), self.earliest(context, today)
        if self.grain == "days":  # on a Wednesday, "Monday to Friday" may well be next week's
            coming = self._first(context, today, 1, lambda period: ends(period)[0] >= today)
        return (past,) if past == coming else (past, coming)

    def _first(self, context: Context, day: date, step: int, fits: Callable[[Period], bool]) -> Period:
        if self.cycle is None:
            return self.at(0)
        for period in self._occurrences(context.number_of(self.cycle, day) - step, step):
            if fits(period):
                return period
        raise ValueError("no such day")

    def _occurrences(self, origin: int, step: int) -> Iterator[Period]:
        for offset in range(_LONGEST_GAP + 2):
            with suppress(*IMPOSSIBLE):
                yield self.at(origin + offset * step)


def action(function: Action) -> Action:
    """An action takes the context, then the meanings of the pattern's parts."""
    ACTIONS[function.__name__] = function
    return function


def require(condition: bool) -> None:
    if not condition:
        raise Mismatch


def fixed(period: Period, grain: str = "day") -> Dates:
    return Dates(lambda _: period, grain)


def one_day(day: date) -> Period:
    return Period(day, day)


def ends(period: Period) -> tuple[date, date]:
    """Only finished readings are ever open, never the periods of `Dates`."""
    assert period.first is not None and period.last is not None
    return period.first, period.last

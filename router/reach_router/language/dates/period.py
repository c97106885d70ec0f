"""What the date grammar finds."""

from dataclasses import dataclass
from datetime import date, time, tzinfo
from typing import Literal

Doubt = Literal["direction", "order", "meridiem", "invalid", "vague"]


@dataclass(frozen=True)
class Period:
    """Both ends are inclusive. An open end is None, and so are both dates of a bare time of day."""

    first: date | None
    last: date | None
    first_time: time | None = None
    last_time: time | None = None
    zone: tzinfo | None = None  # only where the request names one


@dataclass(frozen=True)
class When:
    """A span of `Text.plain` and what it may mean: one reading unless there is a doubt."""

    start: int
    end: int
    readings: tuple[Period, ...]
    doubt: Doubt | None = None

"""The moment and the conventions against which dates are read."""

from dataclasses import dataclass
from datetime import datetime
from typing import Literal


@dataclass(frozen=True)
class Clock:
    """The present moment, the first day of a week, and the order of day and month."""

    now: datetime  # always aware
    week_start: int = 0  # 0 is Monday
    date_order: Literal["dmy", "mdy"] | None = None

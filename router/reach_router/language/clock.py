"""The moment and the conventions against which dates are read."""

from dataclasses import dataclass
from datetime import datetime
from typing import Literal


@dataclass(frozen=True)
class Clock:
    now: datetime  # always aware
    week_start: int = 0  # 0 is Monday
    date_order: Literal["dmy", "mdy"] | None = None

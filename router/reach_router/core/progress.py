"""Progress of long jobs, on stderr."""

import sys
import time
from collections.abc import Iterator, Sequence
from typing import TypeVar

_REDRAW_SECONDS = 0.2  # on a terminal
T = TypeVar("T")

_QUIET_SECONDS = 2.0
_LOG_EVERY_SECONDS = 10.0


def track(items: Sequence[T], description: str) -> Iterator[T]:
    """Yield `items`. A job that ends quickly prints nothing; a log gets fewer lines than a terminal."""
    terminal = sys.stderr.isatty()
    due = time.monotonic() + _QUIET_SECONDS
    shown = False
    for done, item in enumerate(items):
        if time.monotonic() >= due:
            print(f"{description}: {done:,}/{len(items):,}", end="\r" if terminal else "\n", file=sys.stderr)
            due = time.monotonic() + (_REDRAW_SECONDS if terminal else _LOG_EVERY_SECONDS)
            shown = True
        yield item
    if shown:
        print(f"{description}: {len(items):,}/{len(items):,}", file=sys.stderr)

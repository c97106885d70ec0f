"""Progress of long jobs, on stderr or in the log."""

import logging
import sys
import time
from collections.abc import Iterator, Sequence
from typing import TypeVar

_REDRAW_SECONDS = 0.2  # on a terminal
T = TypeVar("T")

_QUIET_SECONDS = 2.0
_LOG_EVERY_SECONDS = 10.0

logger = logging.getLogger("reach_router.progress")


def report(line: str) -> None:
    """To the log if that takes it, as a server's does, whose stderr holds nothing but JSON."""
    if _is_logged():
        logger.info("%s", line)
    else:
        print(line, file=sys.stderr)


def track(items: Sequence[T], description: str) -> Iterator[T]:
    """Yield `items`. A job that ends quickly prints nothing; a log gets fewer lines than a terminal."""
    terminal = sys.stderr.isatty() and not _is_logged()
    due = time.monotonic() + _QUIET_SECONDS
    shown = False
    for done, item in enumerate(items):
        if time.monotonic() >= due:
            line = f"{description}: {done:,}/{len(items):,}"
            if terminal:
                print(line, end="\r", file=sys.stderr)
            else:
                report(line)
            due = time.monotonic() + (_REDRAW_SECONDS if terminal else _LOG_EVERY_SECONDS)
            shown = True
        yield item
    if shown:
        report(f"{description}: {len(items):,}/{len(items):,}")


def _is_logged() -> bool:
    return logger.isEnabledFor(logging.INFO) and logger.hasHandlers()

"""When each stage of a request ran, for a server's metrics and spans."""

from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from time import perf_counter
from typing import NamedTuple


class Stage(NamedTuple):
    """When one stage of a request started and ended."""

    name: str
    started: float  # both by `perf_counter`
    ended: float


observed: ContextVar[list[Stage] | None] = ContextVar("stages", default=None)


def ended(name: str, started: float) -> float:
    """Note a stage that has just ended, if anyone observes. Returns its milliseconds."""
    now = perf_counter()
    if (stages := observed.get()) is not None:
        stages.append(Stage(name, started, now))
    return round(1000 * (now - started), 3)


@contextmanager
def timed(name: str) -> Iterator[None]:
    started = perf_counter()
    try:
        yield
    finally:
        ended(name, started)

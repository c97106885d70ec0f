"""Sharing the CPU fairly. Hundreds of threads that route at once would starve a server's event loop."""

from collections import deque
from collections.abc import Iterator
from contextlib import AbstractContextManager, ExitStack, contextmanager, nullcontext
from contextvars import ContextVar
from threading import Event, Lock, local
from time import monotonic, sleep

Agent = tuple[str, str]  # with its tenant

_LONG_REQUEST = 500  # characters; at the limit of 8,000, one costs as much as a hundred ordinary ones
_REST = 3  # for each second of a long request, so many are kept for the others
_IDLE_SECONDS = 0.1


class _Lane:
    """A free place goes to the waiting agent that has had the least time, however many requests each has."""

    def __init__(self, places: int) -> None:
        self._places = self._free = places
        self._waiting: dict[Agent, deque[Event]] = {}
        self._used: dict[Agent, float] = {}
        self._floor = 0.0  # where an agent starts, so that none saves up time by staying away
        self._left_at = float("-inf")
        self._lock = Lock()

    @property
    def is_idle(self) -> bool:
        return self._free == self._places and monotonic() - self._left_at > _IDLE_SECONDS

    def enter(self, agent: Agent) -> None:
        with self._lock:
            self._used[agent] = max(self._used.get(agent, 0.0), self._floor)
            if self._free:
                self._free -= 1
                self._floor = self._used[agent]
                return
            self._waiting.setdefault(agent, deque()).append(handed := Event())
        handed.wait()

    def leave(self, agent: Agent, seconds: float) -> None:
        with self._lock:
            self._used[agent] += seconds
            self._left_at = monotonic()
            if not self._waiting:
                self._free += 1
                if self._free == self._places:
                    self._used, self._floor = {}, 0.0
                return
            first = min(self._waiting, key=self._used.__getitem__)
            self._floor = max(self._floor, self._used[first])
            self._waiting[first].popleft().set()
            if not self._waiting[first]:
                del self._waiting[first]


class Cores:
    """A running request cannot be interrupted, so long ones go one at a time, in a lane of their own."""

    def __init__(self, count: int) -> None:
        self._short, self._long = _Lane(count), _Lane(1)
        self._rested_at = 0.0

    @contextmanager
    def turn(self, agent: Agent, chars: int) -> Iterator[None]:
        is_long = chars > _LONG_REQUEST
        lane = self._long if is_long else self._short
        lane.enter(agent)
        while is_long and monotonic() < self._rested_at and not self._short.is_idle:
            sleep(_IDLE_SECONDS / 4)
        began = monotonic()
        try:
            yield
        finally:
            seconds = monotonic() - began
            if is_long:
                self._rested_at = monotonic() + _REST * seconds
            lane.leave(agent, seconds)


class _HeldTurn(local):
    chars = 0
    turn: ExitStack | None = None


shared: ContextVar[tuple[Cores, Agent] | None] = ContextVar("cores", default=None)
_held = _HeldTurn()


def turn(chars: int = 0) -> AbstractContextManager[None]:
    """For work that only computes, on a text of this length. A turn within a turn is part of it."""
    return nullcontext() if _held.turn or shared.get() is None else _taken(chars)


@contextmanager
def aside() -> Iterator[None]:
    """Within a turn, for a wait on an LLM, which must not hold a core."""
    if held := _held.turn:
        held.close()
    try:
        yield
    finally:
        if held:
            _enter(held)


@contextmanager
def _taken(chars: int) -> Iterator[None]:
    try:
        with ExitStack() as held:
            _held.chars, _held.turn = chars, held
            _enter(held)
            yield
    finally:
        _held.turn = None


def _enter(held: ExitStack) -> None:
    if sharing := shared.get():
        cores, agent = sharing
        held.enter_context(cores.turn(agent, _held.chars))

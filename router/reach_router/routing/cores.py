"""Taking turns at the CPU. Hundreds of threads that route at once would starve a server's event loop."""

from collections import deque
from contextlib import AbstractContextManager, nullcontext
from contextvars import ContextVar
from threading import Event, Lock


class Cores:
    """In order of arrival. A `Semaphore` lets a thread that comes straight back go first, again and again."""

    def __init__(self, count: int) -> None:
        self._free = count
        self._waiting: deque[Event] = deque()
        self._lock = Lock()

    def __enter__(self) -> None:
        with self._lock:
            if self._free:
                self._free -= 1
                return
            self._waiting.append(handed := Event())
        handed.wait()

    def __exit__(self, *_: object) -> None:
        with self._lock:
            if self._waiting:
                self._waiting.popleft().set()
            else:
                self._free += 1


shared: ContextVar[Cores | None] = ContextVar("cores", default=None)


def turn() -> AbstractContextManager[None]:
    """For work that only computes: a wait for an LLM or a tool must not hold a core."""
    return shared.get() or nullcontext()

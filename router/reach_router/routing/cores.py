"""Taking turns at the CPU. Hundreds of threads that route at once would starve a server's event loop."""

from contextlib import AbstractContextManager, nullcontext
from contextvars import ContextVar
from threading import Semaphore

shared: ContextVar[Semaphore | None] = ContextVar("cores", default=None)


def turn() -> AbstractContextManager[object]:
    """For work that only computes: a wait for an LLM or a tool must not hold a core."""
    return shared.get() or nullcontext()

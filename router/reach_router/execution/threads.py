"""Between blocking code and the event loop."""

import asyncio
from collections.abc import Callable, Iterator
from concurrent.futures import Future
from contextlib import contextmanager
from contextvars import copy_context
from threading import Condition, Thread
from typing import TypeVar

T = TypeVar("T")


async def in_thread(work: Callable[[], T], *, daemon: bool = True) -> T:
    """Not in a pool, where calls that hang would hold up the rest. A daemon lets the process end."""
    future: Future[T] = Future()
    future.set_running_or_notify_cancel()

    def run() -> None:
        try:
            future.set_result(work())
        except BaseException as error:
            future.set_exception(error)

    Thread(target=copy_context().run, args=(run,), name="reach-call", daemon=daemon).start()
    return await asyncio.wrap_future(future)


class UnderWay:
    """Counts the calls that a `close` must wait for."""

    def __init__(self) -> None:
        self._changed = Condition()
        self._count = 0

    def __enter__(self) -> None:
        with self._changed:
            self._count += 1

    def __exit__(self, *_: object) -> None:
        with self._changed:
            self._count -= 1
            self._changed.notify_all()

    @contextmanager
    def drained(self) -> Iterator[None]:
        """Waits until none is left, and lets none begin within the block."""
        with self._changed:
            self._changed.wait_for(lambda: not self._count)
            yield

"""Between blocking code and the event loop."""

import asyncio
import os
from collections.abc import Callable, Iterator
from concurrent.futures import Future
from contextlib import contextmanager, suppress
from contextvars import ContextVar, copy_context
from queue import Empty, SimpleQueue
from threading import Condition, Event, Lock, Thread
from typing import TypeVar
from weakref import WeakValueDictionary

from reach_router.core.errors import StorageError

T = TypeVar("T")

# The loop on which a program awaits `acall` or `aask`, for the whole of that call.
AWAITING_LOOP: ContextVar[asyncio.AbstractEventLoop | None] = ContextVar("awaiting_loop", default=None)


_IDLE_SECONDS = 30
_BEAT_SECONDS = 1.0
_idle: list[SimpleQueue[Callable[[], None]]] = []  # the inbox of each thread that waits for work
if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_idle.clear)


async def in_thread(work: Callable[[], T], *, daemon: bool = True) -> T:
    """Not in a bounded pool, where calls that hang would hold up the rest. A daemon lets the process end."""
    future: Future[T] = Future()
    future.set_running_or_notify_cancel()
    context = copy_context()

    def run() -> None:
        try:
            future.set_result(context.run(work))
        except BaseException as error:
            future.set_exception(error)

    if not daemon:
        context.run(AWAITING_LOOP.set, asyncio.get_running_loop())
        Thread(target=run, name="reach-call").start()
    else:
        try:
            inbox = _idle.pop()
        except IndexError:
            inbox = SimpleQueue()
            Thread(target=_serve, args=(inbox,), name="reach-call", daemon=True).start()
        inbox.put(run)
    return await asyncio.wrap_future(future)


def _serve(inbox: SimpleQueue[Callable[[], None]]) -> None:
    while True:
        try:
            inbox.get(timeout=_IDLE_SECONDS)()
            _idle.append(inbox)
        except Empty:
            with suppress(ValueError):  # it has just been taken, and its work is on the way
                _idle.remove(inbox)
                return


@contextmanager
def heartbeat(renew: Callable[[], None]) -> Iterator[None]:
    """Renews a lease each second, on a thread of its own, which no slow call holds up."""
    ended = Event()

    def beat() -> None:
        while not ended.wait(_BEAT_SECONDS):
            with suppress(StorageError):
                renew()

    Thread(target=beat, name="reach-lease", daemon=True).start()
    try:
        yield
    finally:
        ended.set()


class Turnstiles:
    """A lock for each tenant, so that one of a flood's threads competes for the GIL and the rest sleep."""

    def __init__(self) -> None:
        self._locks: WeakValueDictionary[str, Lock] = WeakValueDictionary()

    def of(self, tenant: str) -> Lock:
        return self._locks.setdefault(tenant, Lock())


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

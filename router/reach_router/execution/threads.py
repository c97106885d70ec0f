"""Between blocking code and the event loop."""

import asyncio
from collections.abc import Callable
from concurrent.futures import Future
from contextvars import copy_context
from threading import Thread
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

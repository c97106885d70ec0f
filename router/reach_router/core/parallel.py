"""Spreading work that releases the interpreter's lock, such as an encoder's passes, over the cores."""

import os
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from typing import TypeVar

T = TypeVar("T")
R = TypeVar("R")

AHEAD_A_CORE = 16  # results, which bounds the memory of a long run


def core_count() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def in_parallel(work: Callable[[T], R], items: Iterable[T]) -> Iterator[R]:
    """`map`, on a thread for each core. `items` is read in the caller's thread, a little ahead."""
    cores = core_count()
    started: deque[Future[R]] = deque()
    with ThreadPoolExecutor(cores, "reach-encoder") as pool:
        for item in items:
            started.append(pool.submit(work, item))
            if len(started) > cores * AHEAD_A_CORE:
                yield started.popleft().result()
        while started:
            yield started.popleft().result()

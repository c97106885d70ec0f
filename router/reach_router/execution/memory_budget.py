"""Bounding the large replies in progress in a process: as bytes, and as objects of ten times the size."""

import os
from collections import deque
from collections.abc import Iterator
from contextlib import contextmanager
from threading import Condition, Lock, local

from reach_router.execution.threads import in_thread

LARGE = 262_144  # bytes; a smaller reply waits for nothing
VERY_LARGE = 4 * LARGE
_RECEIVED_AT_ONCE = 10  # very large replies


class _Budget:
    """In order of arrival. Whoever is alone may take more than there is."""

    def __init__(self) -> None:
        self.reset()

    def reset(self) -> None:
        self._used = 0
        self._line: deque[object] = deque()
        self._changed = Condition()

    def take(self, amount: int, most: int) -> None:
        with self._changed:
            self._line.append(own := object())
            try:
                self._changed.wait_for(
                    lambda: self._line[0] is own and (not self._used or self._used + amount <= most)
                )
                self._used += amount
            finally:
                self._line.remove(own)
                self._changed.notify_all()

    def give_back(self, amount: int) -> None:
        with self._changed:
            self._used -= amount
            self._changed.notify_all()


class _HeldMemory(local):
    depth = 0
    size = 0


_received, _unpacked, _held = _Budget(), _Budget(), _HeldMemory()
if hasattr(os, "register_at_fork"):
    for _budget in (_received, _unpacked):
        os.register_at_fork(after_in_child=_budget.reset)


class ReplySlot:
    """One call's place among the very large replies that are being received or wait to be unpacked."""

    def __init__(self) -> None:
        self._taken = self._left = False
        self._lock = Lock()

    async def take(self) -> None:
        if not self._taken:
            await in_thread(self._take)

    def leave(self) -> None:
        with self._lock:
            if self._taken and not self._left:
                _received.give_back(1)
            self._left = True

    def _take(self) -> None:
        _received.take(1, _RECEIVED_AT_ONCE)
        with self._lock:
            if self._taken or self._left:  # the call has given up meanwhile, or tried again
                _received.give_back(1)
            self._taken = True


@contextmanager
def scope() -> Iterator[None]:
    """What this thread unpacks counts until the outermost scope ends, which is where it is let go of."""
    _held.depth += 1
    try:
        yield
    finally:
        _held.depth -= 1
        if not _held.depth:
            let_go()


def unpacking(size: int, most: int) -> None:
    """Within a scope: waits until so many more bytes may be objects."""
    if size > LARGE:
        let_go()
        _unpacked.take(size, most)
        _held.size = size


def let_go() -> None:
    """Before any wait for another reply, whose own call may be waiting for this room."""
    if _held.size:
        _unpacked.give_back(_held.size)
        _held.size = 0

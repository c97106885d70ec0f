"""Giving up on a call at its plan's deadline.

The call's own timeouts stay as they are, so a hasty plan does not count against the downstream's breaker.
"""

from collections.abc import Callable
from concurrent.futures import Future, wait
from threading import Lock
from time import monotonic

from reach_router.execution.failure import CallFailed

_LATE = "the plan's deadline has passed"


class Cutoff:
    def __init__(self, deadline: float, before_sending: Callable[[], None] | None) -> None:
        self._deadline = deadline
        self._record = before_sending
        self._deciding = Lock()
        self._over = self._begun = False

    def before_sending(self) -> None:
        with self._deciding:
            if self._over:
                raise CallFailed("timeout", _LATE, refused=True)
            if self._record:
                self._record()
                self._begun = True

    def result(self, sending: Future[bytes]) -> bytes:
        wait([sending], max(0, self._deadline - monotonic()))
        with self._deciding:
            self._over = sending.cancel()
        if not self._over:
            return sending.result()
        if self._begun:
            raise CallFailed("outcome_unknown", f"{_LATE}, and the call may have taken effect")
        raise CallFailed("timeout", _LATE, refused=self._record is not None)

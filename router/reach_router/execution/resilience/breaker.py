"""A circuit breaker: closed, open, and then open to one probe."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from time import monotonic

from reach_router.core.execution_settings import Protection
from reach_router.execution.failure import CallFailed

FAULTS = ("network", "timeout", "overloaded")


class Breaker:
    """It opens only once the faults in a row are those of so many different callers, its `witnesses`."""

    def __init__(
        self, name: str, settings: Protection, clock: Callable[[], float] = monotonic, *, witnesses: int = 1
    ) -> None:
        self.witnesses = witnesses
        self.settings = settings
        self._name = name
        self._clock = clock
        self._faults = 0
        self._callers: set[str] = set()  # whose faults they were
        self._open_until: float | None = None
        self._probing = False
        self._admitted = 0
        self._stale_through = 0  # attempts up to this one say nothing new about the downstream

    def check(self) -> None:
        if self._open_until is None:
            return
        wait = self._open_until - self._clock()
        if wait > 0 or self._probing:
            raise self.refusal(wait)

    def refusal(self, wait: float) -> CallFailed:
        """With no wait left, a probe is under way."""
        cause = f"{self._name} keeps failing, so calls to it are paused"
        retry_after = wait if wait > 0 else min(1.0, self.settings.breaker_open_ms / 1000)
        return CallFailed("circuit_open", cause, retry_after=retry_after, refused=True)

    @contextmanager
    def attempt(self, was_answered: Callable[[], bool], caller: str = "") -> Iterator[None]:
        self.check()
        is_probe = self._probing = self._open_until is not None
        number = self._admitted = self._admitted + 1
        try:
            yield
        except CallFailed as failure:
            if failure.code in FAULTS:
                self._note_fault(number, caller)
            elif was_answered():
                self._note_answer(number)
            raise
        else:
            self._note_answer(number)
        finally:
            if is_probe:
                self._probing = False

    def _note_answer(self, number: int) -> None:
        # Timeouts arrive late and in clusters. Those of calls older than an answered one show no outage.
        if number > self._stale_through:
            self._stale_through, self._faults, self._open_until = number, 0, None
            self._callers.clear()

    def _note_fault(self, number: int, caller: str) -> None:
        if number <= self._stale_through:
            return
        self._faults += 1
        if len(self._callers) < self.witnesses:
            self._callers.add(caller)
        if self._faults >= self.settings.breaker_failures and len(self._callers) >= self.witnesses:
            self._open_until = self._clock() + self.settings.breaker_open_ms / 1000
            self._stale_through = self._admitted

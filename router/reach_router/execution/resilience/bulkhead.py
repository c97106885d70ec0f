"""A downstream's concurrency limit, and the queue before it that tenants share by weight."""

import asyncio
from collections import Counter, deque
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from dataclasses import dataclass, field
from time import monotonic

from reach_router.core.execution_settings import Protection
from reach_router.execution.failure import CallFailed

_PUSHBACK = ("rate_limited", "overloaded", "timeout")
_DECREASE = 0.7  # gentler than halving, so that one slow reply costs little throughput
_RETRY_AFTER = 1.0
_SHARED_SECONDS = 60  # how long slots stay spare for a tenant that may come back


@dataclass
class _Line:
    """One tenant's waiting calls. The line whose `turn` is lowest goes next (stride scheduling)."""

    weight: float
    turn: float
    waiting: deque[asyncio.Future[bool]] = field(default_factory=deque)


class Bulkhead:
    """Limits the calls in progress at a downstream, and queues the rest fairly by tenant."""

    def __init__(self, name: str, settings: Protection, *, adapts: bool = True) -> None:
        self._adapts = adapts
        self.settings = settings
        self._name = name
        self._limit = float(settings.max_concurrent)
        self._running: Counter[str] = Counter()
        self._last_tenant: str | None = None
        self._shared_until = 0.0
        self._decreases = 0
        self._lines: dict[str, _Line] = {}
        self._turn = 0.0

    @property
    def limit(self) -> int:
        return min(int(self._limit), self.settings.max_concurrent)

    @property
    def queued(self) -> int:
        return sum(len(line.waiting) for line in self._lines.values())

    @asynccontextmanager
    async def slot(self, tenant: str, weight: float, deadline: float) -> AsyncIterator[None]:
        """The limit falls by a factor on pushback, and rises by one for each round of answers."""
        if self._last_tenant not in (None, tenant):
            self._shared_until = monotonic() + _SHARED_SECONDS
        self._last_tenant = tenant
        self._admit_waiting()
        if self.has_room(tenant):
            self._running[tenant] += 1
        else:
            await self._wait(tenant, weight, deadline)
        decreases = self._decreases
        try:
            yield
        except CallFailed as failure:
            # Calls that were sent together are pushed back together, and count once.
            if self._adapts and failure.code in _PUSHBACK and decreases == self._decreases:
                self._decreases += 1
                self._limit = max(1.0, min(self.limit, self._running.total()) * _DECREASE)
            raise
        else:
            self._limit = min(self._limit + 1 / self._limit, self.settings.max_concurrent)
        finally:
            self._release(tenant)

    def has_room(self, tenant: str) -> bool:
        """Where there are other tenants, none takes the last eighth, so that a calm one need not wait."""
        spare = (self.limit + 4) // 8 if monotonic() < self._shared_until else 0
        return self._running.total() < self.limit and self._running[tenant] < self.limit - spare

    async def _wait(self, tenant: str, weight: float, deadline: float) -> None:
        full = f"more calls wait for {self._name} than the limit allows (execution.max_queued)"
        if self.queued >= self.settings.max_queued and not self._make_room(tenant, weight):
            raise _overloaded(full)
        line = self._lines.setdefault(tenant, _Line(weight, self._turn))
        if not line.waiting:
            line.weight, line.turn = weight, max(line.turn, self._turn)
        admitted: asyncio.Future[bool] = asyncio.get_running_loop().create_future()
        line.waiting.append(admitted)
        try:
            async with asyncio.timeout_at(deadline):
                await asyncio.shield(admitted)
        except (TimeoutError, asyncio.CancelledError) as error:
            if not admitted.done():
                line.waiting.remove(admitted)
            elif admitted.result():
                self._release(tenant)
            if isinstance(error, TimeoutError):
                late = f"the call waited for {self._name} to the end of execution.request_timeout_ms"
                raise _overloaded(late) from None
            raise
        if not admitted.result():
            raise _overloaded(full)

    def _make_room(self, tenant: str, weight: float) -> bool:
        """Turn away the newest call of the tenant that holds most of the queue, unless that is this one."""
        own = len(self._lines[tenant].waiting) if tenant in self._lines else 0
        longest = max(self._lines.values(), key=lambda line: len(line.waiting) / line.weight, default=None)
        if longest is None or len(longest.waiting) / longest.weight <= (own + 1) / weight:
            return False
        longest.waiting.pop().set_result(False)
        return True

    def _release(self, tenant: str) -> None:
        self._running -= Counter([tenant])
        self._admit_waiting()

    def _admit_waiting(self) -> None:
        while ready := [name for name, line in self._lines.items() if line.waiting and self.has_room(name)]:
            tenant = min(ready, key=lambda name: self._lines[name].turn)
            line = self._lines[tenant]
            self._turn = max(self._turn, line.turn)
            line.turn = self._turn + 1 / line.weight
            self._running[tenant] += 1
            line.waiting.popleft().set_result(True)
        # A line that has just had its turn is remembered, or its tenant could jump the queue each time.
        busy = self.queued > 0
        self._lines = {
            tenant: line
            for tenant, line in self._lines.items()
            if line.waiting or (busy and line.turn > self._turn)
        }


def _overloaded(cause: str) -> CallFailed:
    return CallFailed("overloaded", cause, retry_after=_RETRY_AFTER, refused=True)

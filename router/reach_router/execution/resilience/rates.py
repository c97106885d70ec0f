"""Policy's `rate`, counted for each agent and tool: here and, with Redis, across all processes."""

import json
from collections import deque
from contextlib import suppress
from hashlib import sha256
from math import inf
from threading import Lock
from time import monotonic, time
from typing import Any

from cachetools import TLRUCache

from reach_router.catalog.grants import Rate
from reach_router.core.decision import Caller
from reach_router.execution.failure import CallFailed
from reach_router.storage.redis import PREFIX, Redis, RedisDown

_SHORTEST_WAIT = 0.001


class Rates:
    """A window that moves, so that no span of its length holds more calls than the rate allows."""

    def __init__(self, redis: Redis | None = None) -> None:
        self._redis = redis
        self._shared: Any = None
        self._lock = Lock()
        # Not the memory storage of `limits`, whose timer threads cost more than the rest of a call.
        self._windows: TLRUCache[tuple[str, int, int], deque[float]] = TLRUCache(
            inf, ttu=lambda key, _window, now: now + key[-1]
        )

    def spend(self, rate: Rate, caller: Caller, tool_id: str) -> None:
        name = json.dumps([caller.tenant, caller.agent, tool_id])
        key = name, rate.calls, rate.seconds
        # Always counted here too, so that this limit is up to date should Redis go down.
        with self._lock:
            now, window = monotonic(), self._windows.get(key) or deque()
            while window and window[0] <= now - rate.seconds:
                window.popleft()
            if len(window) >= rate.calls:
                raise _limited(tool_id, rate, window[0] + rate.seconds - now)
            window.append(now)
            self._windows[key] = window
        if (wait := self._shared_wait(rate, name)) is not None:
            with self._lock, suppress(ValueError):
                window.remove(now)
            raise _limited(tool_id, rate, wait)

    def _shared_wait(self, rate: Rate, name: str) -> float | None:
        if self._redis is None:
            return None
        from limits import RateLimitItemPerSecond
        from limits.storage import RedisStorage
        from limits.strategies import MovingWindowRateLimiter

        limit, key = RateLimitItemPerSecond(rate.calls, rate.seconds), sha256(name.encode()).hexdigest()[:32]

        def hit(client: Any) -> float | None:
            self._shared = self._shared or MovingWindowRateLimiter(
                RedisStorage("redis://", client.connection_pool, key_prefix=f"{PREFIX}:rate")
            )
            if self._shared.hit(limit, key):
                return None
            return float(self._shared.get_window_stats(limit, key).reset_time - time())

        try:
            return self._redis.run(hit)
        except RedisDown:
            return None


def _limited(tool_id: str, rate: Rate, wait: float) -> CallFailed:
    cause = f"{tool_id} is limited to {rate} for each agent"
    return CallFailed("rate_limited", cause, retry_after=max(wait, _SHORTEST_WAIT), refused=True)

"""Policy's `rate`, counted for each agent and tool."""

import json
from time import time

from limits import RateLimitItemPerSecond
from limits.storage import MemoryStorage
from limits.strategies import MovingWindowRateLimiter

from reach_router.catalog.grants import Rate
from reach_router.decision import Caller
from reach_router.execution.failure import CallFailed


class Rates:
    """A window that moves, so that no span of its length holds more calls than the rate allows."""

    def __init__(self) -> None:
        self._limiter = MovingWindowRateLimiter(MemoryStorage())

    def spend(self, rate: Rate, caller: Caller, tool_id: str) -> None:
        limit = RateLimitItemPerSecond(rate.calls, rate.seconds)
        key = json.dumps([caller.tenant, caller.agent, tool_id])
        if not self._limiter.hit(limit, key):
            wait = max(self._limiter.get_window_stats(limit, key).reset_time - time(), 0.001)
            cause = f"{tool_id} is limited to {rate} for each agent"
            raise CallFailed("rate_limited", cause, retry_after=wait, refused=True)

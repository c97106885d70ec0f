"""One call's attempts: its timeouts, and the rule that a write which may have left is not sent again."""

import asyncio
import random
from collections.abc import Awaitable, Callable
from dataclasses import dataclass, field, replace
from typing import Any

from reach_router.catalog.handling import RetryOptions
from reach_router.execution.connectors.base import Attempt, Call, Connector
from reach_router.execution.failure import CallFailed, exhaustion
from reach_router.execution.replies import packed
from reach_router.execution.resilience.downstreams import CallGuards

_LONGEST_BACKOFF = 10.0


@dataclass
class Delivery:
    """Sends one call, and retries it where that is safe."""

    call: Call
    connector: Connector
    guards: CallGuards
    deadline: float
    before_sending: Callable[[], Awaitable[None]] | None = None
    _last: Attempt | None = field(default=None, init=False)  # none where a local limit stopped the try
    _fault: CallFailed | None = field(default=None, init=False)
    _doubt: CallFailed | None = field(default=None, init=False)  # of a try that may have taken effect

    async def run(self) -> bytes:
        # Not tenacity, whose bookkeeping costs a sixth of all that a call does on the loop.
        settings, retry = self.call.settings.execution, self.call.execution.retry or RetryOptions()
        backoff = (settings.backoff_ms if retry.backoff_ms is None else retry.backoff_ms) / 1000
        attempts_left = retry.attempts or settings.attempts
        while True:
            try:
                reply = await self._try()
            except CallFailed as failure:
                attempts_left -= 1
                longest = min(backoff, _LONGEST_BACKOFF)
                # Jitter keeps calls that failed together from coming back together.
                wait = (failure.retry_after or 0) + random.uniform(longest / 2, longest)
                in_time = asyncio.get_running_loop().time() + wait < self.deadline
                if not (attempts_left and in_time and self._may_repeat(failure)):
                    raise self._verdict(failure) from None
            else:
                return await packed(reply, self.call)
            backoff = 2 * longest
            await asyncio.sleep(wait)

    async def _try(self) -> Any:
        self._last = None
        attempt = Attempt(self.deadline)
        async with self.guards.passed(self.call, attempt):
            if self.before_sending:
                await self.before_sending()
                self.before_sending = None
            self._last = attempt
            try:
                return await self._send(replace(self.call, attempt=attempt))
            except CallFailed as failure:
                self._note(failure, attempt)
                raise

    async def _send(self, call: Call) -> Any:
        attempt = call.attempt
        try:
            async with asyncio.timeout(None) as attempt.timer:
                call.connected()  # until the connector says otherwise
                return await self.connector.send(call)
        except CallFailed:
            raise
        except TimeoutError:
            raise CallFailed("timeout", f"{call.tool.id} did not {attempt.limit}") from None
        except Exception as error:
            cause = f"the connector of {call.tool.id} raised {type(error).__name__}"
            if isinstance(error, OSError):
                raise exhaustion(error) or CallFailed("network", cause, detail=str(error)) from None
            in_doubt = call.tool.writes and attempt.left
            raise CallFailed(
                "outcome_unknown" if in_doubt else "protocol", cause, detail=str(error)
            ) from None
        finally:
            attempt.abandoned.set()

    def _note(self, failure: CallFailed, attempt: Attempt) -> None:
        if failure.refused and failure.code in ("protocol", "invalid_arguments"):
            attempt.left = False  # the connector found fault with the call itself
        failure.refused |= not attempt.left
        self._fault = failure
        if failure.may_pass and not failure.refused:
            self._doubt = failure

    def _may_repeat(self, failure: CallFailed) -> bool:
        if self._last is None or not failure.may_pass:
            return False
        return not self._last.left or (self.call.tool.effect != "write" and self.connector.trusts_effect)

    def _verdict(self, failure: CallFailed) -> CallFailed:
        if self._doubt and (self.call.tool.writes or not self.connector.trusts_effect):
            cause = f"{self._doubt}, and the call may have taken effect"
            return CallFailed("outcome_unknown", cause, detail=self._doubt.detail)
        if self._last is None and self._fault:  # a local limit stopped the retry, but this is what went wrong
            self._fault.retry_after = max(self._fault.retry_after or 0, failure.retry_after or 0)
            return self._fault
        return failure

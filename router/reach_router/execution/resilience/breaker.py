"""Circuit breakers: closed, open, then open to one trial call. Kept in Redis, or else in this process."""

import asyncio
from collections.abc import AsyncIterator, Callable, Iterator
from contextlib import asynccontextmanager, contextmanager
from hashlib import sha256
from time import monotonic

from reach_router.core.execution_settings import Protection
from reach_router.execution.failure import CallFailed
from reach_router.storage.redis import PREFIX, Redis, RedisDown

FAULTS = ("network", "timeout", "overloaded")
# `Breaker`, as one atomic step on Redis's clock. Gives an attempt's number, or the wait as a number below 1.
_STEP = """
local step, number = ARGV[1], tonumber(ARGV[2])
local most_faults, open_ms, probe_ms = tonumber(ARGV[3]), tonumber(ARGV[4]), tonumber(ARGV[5])
local caller, witnesses = ARGV[6], tonumber(ARGV[7])
local function get(field) return tonumber(redis.call('HGET', KEYS[1], field)) or 0 end
local function set(...) redis.call('HSET', KEYS[1], ...) end
local clock = redis.call('TIME')
local now = clock[1] * 1000 + math.floor(clock[2] / 1000)

if step == 'check' or step == 'admit' then
  local open_until = get('open_until')
  if open_until > now then return now - open_until end
  if open_until > 0 and get('probe_until') > now then return 0 end
  if step == 'check' then return 1 end
  number = redis.call('HINCRBY', KEYS[1], 'admitted', 1)
  if open_until > 0 then set('probe', number, 'probe_until', now + probe_ms) end
  redis.call('EXPIRE', KEYS[1], 86400)
  return number
end
if number == get('probe') then set('probe_until', 0) end
if number > get('stale_through') and number <= get('admitted') then
  if step == 'answer' then
    set('stale_through', number, 'faults', 0, 'open_until', 0, 'witnesses', 0, 'callers', '')
  elseif step == 'fault' then
    local callers = redis.call('HGET', KEYS[1], 'callers') or ''
    if get('witnesses') < witnesses and not string.find(callers, caller, 1, true) then
      set('witnesses', get('witnesses') + 1, 'callers', callers .. ' ' .. caller)
    end
    if redis.call('HINCRBY', KEYS[1], 'faults', 1) >= most_faults and get('witnesses') >= witnesses then
      set('open_until', now + open_ms, 'stale_through', get('admitted'))
    end
  end
end
return 1
"""


class Breaker:
    """One process's circuit breaker.

    It opens only once the faults in a row are those of so many different callers, its `witnesses`.
    """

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


class Circuit:
    """The breaker in Redis that all processes share or, failing that, this process's own."""

    def __init__(
        self, name: str, settings: Protection, redis: Redis | None, *, owner: str = "", witnesses: int = 1
    ) -> None:
        """With an `owner`, it is that caller's alone."""
        self.local = Breaker(name, settings, witnesses=witnesses)
        self._redis = redis
        self._key = f"{PREFIX}:breaker:{sha256((name + owner).encode()).hexdigest()[:32]}"
        self._script = redis.client.register_script(_STEP) if redis else None

    async def check(self) -> None:
        if await self._step("check") is None:
            self.local.check()

    @asynccontextmanager
    async def attempt(
        self, was_answered: Callable[[], bool], longest_ms: int, caller: str
    ) -> AsyncIterator[None]:
        """After `longest_ms`, a probe is taken to have died with its process."""
        number = await self._step("admit", longest_ms=longest_ms)
        if number is None:
            with self.local.attempt(was_answered, caller):
                yield
            return
        outcome = "nothing"
        try:
            yield
            outcome = "answer"
        except CallFailed as failure:
            outcome = "fault" if failure.code in FAULTS else "answer" if was_answered() else "nothing"
            raise
        finally:
            await self._step(outcome, number, caller=caller)

    async def _step(self, step: str, number: int = 0, longest_ms: int = 0, caller: str = "") -> int | None:
        """`None` where there is no Redis to ask."""
        script, settings = self._script, self.local.settings
        if self._redis is None or script is None:
            return None
        arguments = [step, number, settings.breaker_failures, settings.breaker_open_ms, longest_ms]
        arguments += [caller, self.local.witnesses]
        try:
            answer: int = await asyncio.to_thread(self._redis.run, lambda _: script([self._key], arguments))
        except RedisDown:
            return None
        if answer < 1:
            raise self.local.refusal(-answer / 1000)
        return answer

"""A breaker: the one in Redis that all processes share or, failing that, this process's own."""

import asyncio
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager
from hashlib import sha256

from reach_router.core.execution_settings import Protection
from reach_router.execution.failure import CallFailed
from reach_router.execution.resilience.breaker import FAULTS, Breaker
from reach_router.storage.redis import PREFIX, Redis, RedisDown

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


class Circuit:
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

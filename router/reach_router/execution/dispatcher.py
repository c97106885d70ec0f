"""From a validated call to its reply. A router has one dispatcher, which outlives its snapshots."""

import os
import re
from collections import Counter
from collections.abc import Callable, Hashable
from dataclasses import dataclass, replace
from pathlib import Path
from threading import Lock
from typing import Any
from weakref import finalize

from reach_router.catalog.grants import Rate
from reach_router.catalog.tool import Tool
from reach_router.core.decision import Caller
from reach_router.core.settings import Settings
from reach_router.execution import memory_budget
from reach_router.execution.connectors.base import Call, Viewer
from reach_router.execution.credentials import Vault
from reach_router.execution.failure import CallFailed
from reach_router.execution.replies import decode, encode, marked_as, unpacked
from reach_router.execution.resilience.cache import ReplyCache
from reach_router.execution.resilience.rates import Rates
from reach_router.execution.sender import Sender
from reach_router.execution.threads import Turnstiles, UnderWay
from reach_router.storage.redis import Redis

_TRACEPARENT = re.compile(r"(?!ff)[0-9a-f]{2}-(?!0{32})[0-9a-f]{32}-(?!0{16})[0-9a-f]{16}-[0-9a-f]{2}")
_LONGEST_MESSAGE = 1_000


@dataclass(frozen=True)
class Restriction:
    """What one caller may see of a reply. Restrictions with equal keys let the same through."""

    key: Hashable
    apply: Callable[[Any], Any]
    withholds: Callable[[str], bool] = lambda words: True  # whether to keep back what the downstream said
    mask: tuple[str, ...] = ()
    filters_rows: bool = False


@dataclass(frozen=True)
class AdmittedCall:
    """A call that has passed validation and policy, with all that sending it needs."""

    tool: Tool
    arguments: dict[str, Any]
    caller: Caller
    restriction: Restriction | None = None
    traceparent: str | None = None
    hops: int = 0
    before_sending: Callable[[], None] | None = None  # of a write, once no local limit can refuse it
    rate: Rate | None = None
    deadline: float | None = None

    @property
    def viewer(self) -> Viewer:
        if terms := self.restriction:
            return Viewer(self.caller.tenant, self.caller.agent, terms.mask, terms.filters_rows)
        return Viewer(self.caller.tenant, self.caller.agent)


class Dispatcher:
    """Takes an admitted call through rate limit and cache to the sender.

    Safe to share between threads. Its thread starts with the first call, and again after `close`.
    """

    def __init__(self, folder: Path, redis: Redis | None = None) -> None:
        self.redis = redis
        self._folder = folder
        self._vault = Vault(folder)
        self.rates = Rates(redis)
        self._state = Lock()
        self._sender: Sender | None = None
        self._close_sender: Callable[[], object] = lambda: None
        self._cache: ReplyCache | None = None
        self.under_way = UnderWay()
        self.turnstiles = Turnstiles()
        self._writes: Counter[str] = Counter()  # by downstream
        if redis:
            redis.listen("write", self._note_write)

    def send(self, admitted: AdmittedCall, settings: Settings) -> Any:
        # As W3C Trace Context asks, one that is not valid is dropped.
        trace = admitted.traceparent if _TRACEPARENT.fullmatch(admitted.traceparent or "") else None
        call = Call(
            admitted.tool, admitted.arguments, self._folder, settings, self._vault, trace, admitted.hops
        )
        if admitted.tool.execution and admitted.tool.execution.is_gateway:
            call = replace(call, viewer=admitted.viewer)
        memory_budget.let_go()
        try:
            with self.under_way, memory_budget.scope():
                return self._send(admitted, call, self._open_sender())
        except CallFailed as failure:
            raise self._presentable(failure, admitted) from None
        finally:
            call.place.leave()

    def close(self) -> None:
        """Waits for the calls under way."""
        with self.under_way.drained():
            self._sender = None
            self._close_sender()

    def _open_sender(self) -> Sender:
        with self._state:
            if self._sender is None or self._sender.pid != os.getpid():
                self._sender = Sender(self.redis)
                self._close_sender = finalize(self, self._sender.close)
            return self._sender

    def _send(self, admitted: AdmittedCall, call: Call, sender: Sender) -> Any:
        tool, caller = admitted.tool, admitted.caller
        if tool.execution is None:
            cause = f"{tool.id} has no `execution`, so it can be routed but not run"
            raise CallFailed("protocol", cause, refused=True)
        connector = sender.connector(tool.execution.type)
        if tool.execution.auth and not connector.takes_credentials:
            raise call.misconfigured(f"it has no host to send the credential {tool.execution.auth!r} to")
        downstream = connector.downstream(call)
        if admitted.rate:
            self.rates.spend(admitted.rate, caller, tool.id)

        may_write = tool.writes or not connector.trusts_effect

        def fetch(audience: Hashable | None) -> Any:
            encoded = sender.send(
                call, caller, audience, admitted.before_sending if may_write else None, admitted.deadline
            )
            reply = decode(encoded, call)
            return marked_as(encoded, admitted.restriction.apply(reply) if admitted.restriction else reply)

        if may_write:
            try:
                return fetch(None)
            finally:
                self._note_write(downstream)
                if self.redis:
                    self.redis.announce("write", downstream)
        # A read that follows a write must not be given a reply from before it.
        with self._state:
            writes, own_writes = self._writes.total(), self._writes[downstream]
        audience = caller.tenant, frozenset(caller.roles)
        if tool.execution.cache is None:
            return fetch((audience, writes))
        cache = self._reply_cache(call.settings.execution.cache_bytes)
        key = audience, admitted.restriction and admitted.restriction.key, call.identity, own_writes
        if (cached := cache.get(key)) is not None:
            return marked_as(cached, unpacked(cached, call))
        reply = fetch((audience, writes))
        cache.put(key, encode(reply, call), tool.execution.cache.ttl_ms / 1000, tool)
        return reply

    def _note_write(self, downstream: str | None) -> None:
        with self._state:
            if downstream is None:
                self._cache = None
            else:
                self._writes[downstream] += 1

    def _reply_cache(self, max_bytes: int) -> ReplyCache:
        with self._state:
            if self._cache is None or self._cache.max_bytes != max_bytes:
                self._cache = ReplyCache(max_bytes)
            return self._cache

    def _presentable(self, failure: CallFailed, admitted: AdmittedCall) -> CallFailed:
        """The downstream's own words may quote a sensitive argument, a masked field or a secret."""
        message = str(failure) or f"{admitted.tool.id} refused the call"
        if (detail := failure.detail.strip()) and not admitted.tool.sensitive:
            withheld = admitted.restriction and admitted.restriction.withholds(detail)
            said = f"{failure}: {detail}" if str(failure) else detail
            message = f"{message}; policy withholds what it said" if withheld else said
        message = " ".join(self._vault.scrub(message).split())[:_LONGEST_MESSAGE]
        return CallFailed(failure.code, message, retry_after=failure.retry_after, refused=failure.refused)

"""The event loop on which calls are sent, with the connectors and the state of each downstream."""

import asyncio
import logging
import os
from collections.abc import Callable, Hashable
from concurrent.futures import Future, wait
from functools import partial
from threading import Lock, Thread, current_thread
from time import monotonic

from reach_router.core.decision import Caller
from reach_router.execution.connectors.base import Call, Connector
from reach_router.execution.connectors.registry import new_connector
from reach_router.execution.failure import CallFailed
from reach_router.execution.resilience.batching import Batcher
from reach_router.execution.resilience.delivery import Delivery
from reach_router.execution.resilience.downstreams import Downstreams
from reach_router.execution.threads import Turnstiles, in_thread
from reach_router.storage.redis import Redis

logger = logging.getLogger("reach_router")
_LATE = "the plan's deadline has passed"


class Sender:
    """Sends calls on an event loop of its own.

    Only the loop's thread touches limits, breakers and flights, so they need no locks.
    """

    def __init__(self, redis: Redis | None = None) -> None:
        self.pid = os.getpid()
        self._connectors: dict[str, Connector] = {}
        self._downstreams = Downstreams(redis)
        self._flights: dict[Hashable, asyncio.Task[bytes]] = {}
        self._turnstiles = Turnstiles()
        self._batcher = Batcher()
        self._loop = asyncio.new_event_loop()
        self._stopping = asyncio.Event()
        self._thread = Thread(target=self._serve, name="reach-sender", daemon=True)
        self._thread.start()

    def connector(self, kind: str) -> Connector:
        """On the caller's thread, so that a slow import holds up no other call."""
        return self._connectors.get(kind) or self._connectors.setdefault(kind, new_connector(kind))

    def send(
        self,
        call: Call,
        caller: Caller,
        audience: Hashable | None,
        before_sending: Callable[[], None] | None,
        deadline: float | None = None,
    ) -> bytes:
        """Reads with the same `audience` may share a request."""
        cutoff = None if deadline is None else Cutoff(deadline, before_sending)
        work = self._send(
            call, caller, audience, cutoff.before_sending if cutoff and before_sending else before_sending
        )
        # Held until the loop has taken the call up, so that it never has a backlog of one tenant's.
        (turnstile := self._turnstiles.of(caller.tenant)).acquire()
        try:
            sending = asyncio.run_coroutine_threadsafe(work, self._loop)
        finally:
            self._loop.call_soon_threadsafe(turnstile.release)
        return cutoff.result(sending) if cutoff else sending.result()

    def close(self) -> None:
        if self.pid == os.getpid():  # a forked child has the object, and not its thread
            self._loop.call_soon_threadsafe(self._stopping.set)
            if current_thread() is not self._thread:
                self._thread.join()

    def _serve(self) -> None:
        with asyncio.Runner(loop_factory=lambda: self._loop) as runner:
            runner.run(self._until_closed())

    async def _until_closed(self) -> None:
        await self._stopping.wait()
        for kind, connector in self._connectors.items():
            try:
                await connector.close()
            except Exception as error:
                logger.warning("the %s connector did not close: %s", kind, type(error).__name__)

    async def _send(
        self, call: Call, caller: Caller, audience: Hashable | None, before_sending: Callable[[], None] | None
    ) -> bytes:
        whole = max(call.settings.execution.request_timeout_ms, call.execution.timeout_ms or 0)
        deliver = partial(self._deliver, caller, self._loop.time() + whole / 1000, before_sending)
        if audience is None:
            return await deliver(call)
        key = audience, call.identity
        if key not in self._flights:
            batch = call.execution.batch
            work = self._batcher.send(call, batch, audience, deliver) if batch else deliver(call)
            self._flights[key] = asyncio.create_task(work)
            self._flights[key].add_done_callback(lambda _: self._flights.pop(key))
        return await asyncio.shield(self._flights[key])

    async def _deliver(
        self, caller: Caller, deadline: float, before_sending: Callable[[], None] | None, call: Call
    ) -> bytes:
        connector = self._connectors.get(call.execution.type)
        if connector is None:
            raise CallFailed("protocol", "a batch form must use the connector of its tool", refused=True)
        guards = self._downstreams.guards(connector.downstream(call), call, caller)
        record = partial(in_thread, before_sending) if before_sending else None
        return await Delivery(call, connector, guards, deadline, record).run()


class Cutoff:
    """Gives up on a call at its plan's deadline.

    The call's own timeouts stay as they are, so a hasty plan does not count against the downstream's breaker.
    """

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

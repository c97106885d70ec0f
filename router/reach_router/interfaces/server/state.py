"""What the routes share, and the dependencies that hand it to them."""

import asyncio
import os
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextvars import copy_context
from functools import partial
from pathlib import Path
from threading import Event
from typing import Annotated, ParamSpec, TypeVar

from fastapi import Depends, Request, Response

from reach_router.core.decision import ADMIN, Caller, Result
from reach_router.core.settings import Settings
from reach_router.execution import memory_budget
from reach_router.execution.audit.shipping.shipper import ContinuousShipping
from reach_router.execution.resilience.rates import Rates
from reach_router.interfaces.server.exchange import current
from reach_router.interfaces.server.keyring import Keyring
from reach_router.interfaces.server.load import Load
from reach_router.interfaces.server.replies import Refusal, reply
from reach_router.interfaces.server.telemetry.metrics import Metrics
from reach_router.interfaces.server.watching import Watcher
from reach_router.policy.access import Access
from reach_router.router import Router
from reach_router.routing import cores

_MOST_CORES = 4
_P = ParamSpec("_P")
_T = TypeVar("_T")
_READY_THREADS = 64  # each reserves 8 MB of address space, which a cap on memory may count
_MOST_THREADS = 8_192  # the gate is what bounds them, by a setting that may change


class Server:
    """The router, keys, threads and metrics that all routes share."""

    def __init__(self, router: Router) -> None:
        self.router = router
        self.project = router.project
        self.keyring = Keyring(lambda: self.project.database)
        self.watcher = Watcher(router)
        self._shipping = ContinuousShipping(
            lambda: self.project.database, lambda: self.settings, self.project.folder or Path.cwd()
        )
        self.url: str | None = None  # where it listens, if that is one address
        # Apart, so that neither what lasts long nor what needs no key can crowd out the requests.
        self.load, self.streams, self.callbacks = Load(), Load(), Load()
        self.rates = Rates()  # not through Redis, for which the event loop must not wait
        self.closing = asyncio.Event()  # set when shutdown begins, so that streams can end
        self.metrics = Metrics()
        self.metrics.gauge("reach_requests_in_progress", "Requests being served.", lambda: self.load.total)
        self.metrics.gauge("reach_tools", "Tools in the catalogue.", lambda: len(router.tools))
        self.metrics.gauge("reach_problems", "Problems that /v1/status lists.", lambda: len(self.problems))
        self.metrics.gauge("reach_audit_unshipped", "Records yet to be shipped.", self._shipping.waiting)
        self._waiting = ThreadPoolExecutor(_MOST_THREADS, "reach-call")
        # More threads than cores would only take the GIL from each other, and from the event loop.
        self._cores = cores.Cores(min(os.cpu_count() or 1, _MOST_CORES))

    @property
    def problems(self) -> list[str]:
        return self.watcher.problems + self._shipping.problems

    @property
    def settings(self) -> Settings:
        return self.project.settings

    def access(self, caller: Caller) -> Access:
        return self.project.snapshot.policy.access(caller)

    async def run(self, work: Callable[_P, _T], /, *args: _P.args, **kwargs: _P.kwargs) -> _T:
        """Off the event loop. What only computes takes its caller's turn at the cores."""
        context, exchange = copy_context(), current.get(None)
        if exchange and (who := exchange.caller):
            context.run(cores.shared.set, (self._cores, (who.tenant, who.agent)))
        task = partial(work, *args, **kwargs)
        return await asyncio.get_running_loop().run_in_executor(self._waiting, context.run, task)

    async def answer(self, work: Callable[_P, Result], /, *args: _P.args, **kwargs: _P.kwargs) -> Response:
        """As `run`, for a result that may be large: it becomes bytes there, before the next is unpacked."""

        def answered() -> Response:
            with memory_budget.scope():
                return reply(work(*args, **kwargs))

        return await self.run(answered)

    async def reload(self) -> None:
        await self.run(self.watcher.reload)

    def start(self) -> None:
        # Starting a thread makes the event loop wait for it, which is slowest just when a crowd arrives.
        started = Event()
        try:
            for _ in range(min(self.settings.server.max_requests, _READY_THREADS)):
                self._waiting.submit(started.wait)
        finally:
            started.set()
        self.watcher.start()
        self._shipping.start()

    def close(self) -> None:
        self.watcher.stop()
        self._shipping.stop()
        self.keyring.close()
        self._waiting.shutdown(wait=False, cancel_futures=True)


def server_of(request: Request) -> Server:
    server: Server = request.app.state.server
    return server


def caller() -> Caller:
    """The holder of the request's key."""
    found = current.get().caller
    if found is None:
        raise Refusal("unauthorized", "send a key as `Authorization: Bearer KEY`")
    return found


async def _server(request: Request) -> Server:
    return server_of(request)


async def _identity() -> Caller:
    return caller()


async def _admin() -> Caller:
    if ADMIN not in caller().roles:
        raise Refusal("forbidden", f"this needs a key with the role {ADMIN}")
    return caller()


Serving = Annotated[Server, Depends(_server)]
Identity = Annotated[Caller, Depends(_identity)]
Admin = Annotated[Caller, Depends(_admin)]

"""What a connector is, and what it is given."""

import asyncio
import json
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import cached_property
from hashlib import sha256
from pathlib import Path
from threading import Event
from typing import Any, TypeVar

from pydantic import BaseModel, ConfigDict, ValidationError

from reach_router.catalog.entries import explain
from reach_router.catalog.tool import Execution, Tool
from reach_router.core.errors import how_to_install
from reach_router.core.execution_settings import address
from reach_router.core.settings import Settings
from reach_router.execution.credentials import Secret, Vault
from reach_router.execution.failure import CallFailed
from reach_router.execution.memory_budget import ReplySlot


class Options(BaseModel):
    """A connector's own keys of `execution`."""

    model_config = ConfigDict(frozen=True, coerce_numbers_to_str=True)


Model = TypeVar("Model", bound=BaseModel)


@dataclass(frozen=True)
class Partial:
    """A reply of which the downstream has more rows."""

    data: Any


@dataclass(frozen=True)
class Unread:
    """A reply of so many bytes. If they are many, it is read off the event loop, when there is room."""

    size: int
    read: Callable[[], Any]


@dataclass
class Attempt:
    """One try of a call, and the timer that ends it."""

    deadline: float = float("inf")  # of the whole request, by the loop's clock
    timer: asyncio.Timeout | None = None
    limit: str = ""  # which timeout the timer stands for
    left: bool = False  # whether the downstream may have got the call
    abandoned: Event = field(default_factory=Event)  # tells a thread that nobody waits for it any more

    def allow(self, milliseconds: int, purpose: str) -> None:
        end = asyncio.get_running_loop().time() + milliseconds / 1000
        if self.timer and not self.timer.expired():
            whole = "answer within the time for the whole request (execution.request_timeout_ms)"
            self.limit = f"{purpose} within {milliseconds:,} ms" if end <= self.deadline else whole
            self.timer.reschedule(min(end, self.deadline))


@dataclass(frozen=True)
class Viewer:
    """Who a data gateway reads for, and what policy keeps from them."""

    tenant: str
    agent: str
    mask: tuple[str, ...] = ()
    filters_rows: bool = False


@dataclass(frozen=True)
class Call:
    """A validated call. Only a gateway's says who calls, so the reply of any other may be shared."""

    tool: Tool
    arguments: dict[str, Any]
    folder: Path  # against which paths and modules resolve
    settings: Settings
    vault: Vault
    traceparent: str | None = None
    hops: int = 0
    attempt: Attempt = field(default_factory=Attempt)
    place: ReplySlot = field(default_factory=ReplySlot)
    viewer: Viewer | None = None

    @property
    def execution(self) -> Execution:
        assert self.tool.execution is not None
        return self.tool.execution

    @cached_property
    def identity(self) -> tuple[int, bytes, Viewer | None]:
        """Equal for the same arguments to the same definition of a tool, for the same viewer."""
        arguments = sha256(json.dumps(self.arguments, sort_keys=True).encode()).digest()
        return id(self.tool), arguments, self.viewer

    @property
    def timeout_ms(self) -> int:
        return self.execution.timeout_ms or self.settings.execution.call_timeout_ms

    @property
    def max_bytes(self) -> int:
        return self.settings.limits.response_bytes

    def options(self, model: type[Model]) -> Model:
        try:
            return model.model_validate(self.execution.options)
        except ValidationError as error:
            raise self.misconfigured("; ".join(cause for _, cause in explain(model, error))) from None

    async def secret(self, url: str, name: str | None = None) -> Secret | None:
        """The credential that `auth` names, provided that it may be sent to `url`."""
        name = name or self.execution.auth
        return await self.vault.secret(name, url, self.settings) if name else None

    @contextmanager
    def connecting(self, *, slow: bool = False) -> Iterator[None]:
        """Nothing is sent within this block, so even a write that fails there is tried again.

        A `slow` start, such as a server's, has the settings' call timeout for its connect timeout.
        """
        settings = self.settings.execution
        usual = min(settings.connect_timeout_ms, self.timeout_ms)
        self.attempt.left = False
        self.attempt.allow(settings.call_timeout_ms if slow else usual, "connect")
        yield
        self.connected()

    def connected(self) -> None:
        if not self.attempt.left:
            self.attempt.left = True
            self.attempt.allow(self.timeout_ms, "answer")

    def misconfigured(self, cause: str) -> CallFailed:
        return CallFailed(
            "protocol", f"the execution of {self.tool.id} cannot be used: {cause}", refused=True
        )

    def unusable_reply(self, fault: str, *, detail: str = "") -> CallFailed:
        """A write has probably run by then, and whoever is told that it failed would send it again."""
        cause = f"the reply of {self.tool.id} {fault}"
        if self.tool.writes:
            return CallFailed(
                "outcome_unknown", f"{cause}, and the call may have taken effect", detail=detail
            )
        return CallFailed("protocol", cause, detail=detail)

    def too_large(self) -> CallFailed:
        limit = f"{self.max_bytes:,} bytes (limits.response_bytes)"
        return self.unusable_reply(f"is larger than the limit of {limit}")


class Connector(ABC):
    """A router makes one of each type that it needs, and uses it on one event loop."""

    takes_credentials = True
    trusts_effect = True  # false where the tool's `effect` cannot promise what the downstream will do

    @abstractmethod
    async def send(self, call: Call) -> Any:
        """Send the call once, and return the reply or raise `CallFailed`. It is cancelled when late."""

    def downstream(self, call: Call) -> str:
        """Calls with the same name share a breaker, a concurrency limit and a queue."""
        try:
            _, host, port = address(str(call.execution.options.get("url", "")))
        except ValueError:
            raise call.misconfigured("its url has no valid host and port") from None
        return f"{host}:{port}" if host else call.tool.id

    async def close(self) -> None:  # noqa: B027
        """Let go of pools, sessions and processes."""


def bad_argument(name: str, cause: str) -> CallFailed:
    return CallFailed("invalid_arguments", f"{name}: {cause}", refused=True)


def missing_extra(what: str, extra: str) -> CallFailed:
    return CallFailed("protocol", f"{what} needs a driver: {how_to_install(extra)}", refused=True)

"""What is known of the HTTP request that is being served."""

from contextvars import ContextVar
from dataclasses import dataclass, field
from logging import LogRecord
from time import perf_counter
from typing import Any, TypedDict

from reach_router.core.decision import Caller, Decision, Result, new_request_id
from reach_router.core.stages import Stage


@dataclass(slots=True)
class Exchange:
    """One HTTP request: who sent it, and how it ended."""

    request_id: str = field(default_factory=new_request_id)  # until a decision or result brings its own
    started: float = field(default_factory=perf_counter)
    method: str = ""
    route: str = "other"  # the path's pattern, which holds nothing that the client wrote
    caller: Caller | None = None
    key_id: str | None = None
    status: int | None = None  # set when the response begins
    code: str | None = None
    tool: str | None = None
    decision: Decision | None = None
    idempotency_key: str | None = None
    traceparent: str | None = None
    trace_id: str | None = None
    hops: int = 0
    context: dict[str, Any] | None = None  # of an MCP connection
    stages: list[Stage] = field(default_factory=list)
    held_logs: list[LogRecord] = field(default_factory=list)

    def note(self, outcome: Decision | Result) -> None:
        self.request_id = outcome.request_id
        self.decision = outcome if isinstance(outcome, Decision) else outcome.decision
        if self.decision:
            self.tool = self.decision.tool
        if isinstance(outcome, Result):
            self.code = outcome.error.code if outcome.error else "ok"


current: ContextVar[Exchange] = ContextVar("exchange")


class EnvelopeKeywords(TypedDict):
    """What a request's headers give to `ask`, `call` and `run_plan`."""

    idempotency_key: str | None
    traceparent: str | None
    hops: int


def envelope() -> EnvelopeKeywords:
    """What the request's headers say, as the keywords of `Router.ask` and `Router.call`."""
    exchange = current.get()
    return EnvelopeKeywords(
        idempotency_key=exchange.idempotency_key, traceparent=exchange.traceparent, hops=exchange.hops
    )

"""What is known of the HTTP request that is being served."""

from contextvars import ContextVar
from dataclasses import dataclass, field
from logging import LogRecord
from time import perf_counter

from reach_router.decision import Caller, Decision, Result, new_request_id


@dataclass(slots=True)
class Exchange:
    request_id: str = field(default_factory=new_request_id)  # until a decision or result brings its own
    started: float = field(default_factory=perf_counter)
    caller: Caller | None = None
    key_id: str | None = None
    status: int | None = None  # set when the response begins
    code: str | None = None
    tool: str | None = None
    decision: Decision | None = None
    traceparent: str | None = None
    hops: int = 0
    held_logs: list[LogRecord] = field(default_factory=list)

    def note(self, outcome: Decision | Result) -> None:
        self.request_id = outcome.request_id
        self.decision = outcome if isinstance(outcome, Decision) else outcome.decision
        if self.decision:
            self.tool = self.decision.tool
        if isinstance(outcome, Result):
            self.code = outcome.error.code if outcome.error else "ok"


current: ContextVar[Exchange] = ContextVar("exchange")

"""What running a plan gives: each step's state, and for a job its progress."""

from datetime import datetime
from typing import Any, Literal

from pydantic import BaseModel, ConfigDict, Field

from reach_router.core.decision import Failure, Result
from reach_router.core.errors import InputError
from reach_router.core.plan import Fault

StepState = Literal[
    "pending", "running", "done", "skipped", "failed", "waiting", "outcome_unknown", "cancelled"
]  # fmt: skip
JobState = Literal["queued", "running", "waiting", "done", "failed", "cancelled"]
Awaited = Literal["approval", "callback", "outcome"]
JobErrorCode = Literal["unknown_job", "forbidden", "conflict", "overloaded", "invalid_plan"]

REMINDER_SHARE = 1 / 3  # of a reference's time is left when whoever listens is reminded


class _RunValue(BaseModel):
    model_config = ConfigDict(frozen=True, defer_build=True)


class CallResult(_RunValue):
    """The state and reply of one call of a plan."""

    state: StepState = "pending"
    item: int | None = None  # its place in a loop's list
    data: Any = None
    error: Failure | None = None
    total: int | None = None
    truncated: bool = False
    partial: bool = False
    note: str | None = None
    reference: str | None = None
    expires_at: datetime | None = None  # of the reference
    request_id: str | None = None
    attempts: int = 0


class StepResult(CallResult):
    """A loop has `calls`, and its `data` lists what those that are done gave."""

    tool: str
    calls: list[CallResult] | None = None


class PlanResult(Result):
    """The outcome of a plan.

    `data` holds the data of each step that is done. With `faults`, nothing has run.
    """

    steps: dict[str, StepResult] = Field(default_factory=dict)
    faults: list[Fault] = Field(default_factory=list)


class Wait(_RunValue):
    """A call that a job is parked on. Its `sensitive` values are redacted."""

    step: str
    item: int | None
    awaits: Awaited
    request_id: str | None  # also the reference to approve
    tool: str
    arguments: dict[str, Any]


class Job(_RunValue):
    """A plan that runs in the background, and how far it has come."""

    id: str
    state: JobState
    settled: bool  # nothing more happens until a person, a downstream or the deadline acts
    name: str | None
    agent: str
    created_at: datetime
    updated_at: datetime
    deadline: datetime | None
    error: Failure | None = None
    data: dict[str, Any] = Field(default_factory=dict)
    steps: dict[str, StepResult] = Field(default_factory=dict)
    waits: list[Wait] = Field(default_factory=list)


class JobEvent(_RunValue):
    """A change of state: of the job, a `step` or one `item` of a loop. Or a `reference` is `expiring`."""

    number: int
    at: datetime
    state: str
    step: str | None = None
    item: int | None = None
    code: str | None = None  # of the error
    reference: str | None = None
    expires_at: datetime | None = None


class JobError(InputError):
    """A job cannot be submitted, found or changed."""

    def __init__(self, code: JobErrorCode, message: str, faults: list[Fault] | None = None) -> None:
        super().__init__(message)
        self.code = code
        self.faults = faults or []

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), (self.code, str(self), self.faults)

"""What a run has done so far. The scheduler reads it first, and so can go on from any point."""

from datetime import datetime
from threading import Event
from time import monotonic
from typing import Any, Literal, Self

from reach_router.core.decision import Failure
from reach_router.core.runs import Awaited, CallResult

Halt = Literal["timeout", "cancelled", "paused"]
Slot = tuple[str, int]  # a step, and an item's place in its loop

ONLY = -1  # the place of the call of a step that is no loop
STEP = -2  # the place of the step's own state


class CallRecord(CallResult):
    """A call's result, with what is needed to go on from it."""

    whole: Any = None  # all rows, where `data` is truncated and another step reads it
    view: str | None = None  # a digest of the policy that screened the data
    arguments: dict[str, Any] | None = None  # kept only while the call is not over
    writes: bool = False
    awaits: Awaited | None = None
    started_at: datetime | None = None
    generation: int = 0  # rises only when a person has the call made anew
    round: int = 0  # how often the job had been resumed

    def changed(self, **fields: Any) -> Self:
        return self.model_copy(update=fields)


class Ledger:
    """What a run has done so far. In memory, for a plan whose caller waits for it. A job's is also stored."""

    parks = False  # whether the run can be taken up again
    round = 0

    def __init__(self, run_id: str, seconds: float | None, key: str | None) -> None:
        self.run_id = run_id
        self.key = key  # the calls' idempotency keys derive from it
        self.deadline = None if seconds is None else monotonic() + seconds
        self.records: dict[Slot, CallRecord] = {}
        self.halting = Event()
        self._halt: Halt | None = None

    @property
    def halted(self) -> Halt | None:
        """Why no further call may start."""
        if self.deadline is not None and monotonic() >= self.deadline:
            self.halt("timeout")
        return self._halt

    def halt(self, why: Halt) -> None:
        self._halt = self._halt or why
        self.halting.set()

    def save(self, slot: Slot, record: CallRecord) -> None:
        self.records[slot] = record

    def begin(self, slot: Slot, record: CallRecord) -> bool:
        """Records that a call starts, unless it must not."""
        if self.halted:
            return False
        self.save(slot, record)
        return True

    def callback(self, slot: Slot) -> dict[str, str]:
        """What `${callback.…}` gives."""
        return {}


TIMED_OUT = Failure(code="timeout", message="the plan's deadline has passed")

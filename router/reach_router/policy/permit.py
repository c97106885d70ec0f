"""What policy says of one call."""

from dataclasses import dataclass, field
from typing import Any

from reach_router.catalog.grants import Rate
from reach_router.core.decision import Caller


class Denied(Exception):
    """The message is for the caller, and names no tool or entry. `entry` and `reason` are for operators."""

    def __init__(self, message: str, entry: str | None, reason: str) -> None:
        super().__init__(message)
        self.entry = entry
        self.reason = reason


@dataclass(frozen=True)
class Permit:
    """The terms on which a call may run."""

    caller: Caller
    arguments: dict[str, Any]  # as policy reads them: with the defaults that the backend is to apply
    entry: str | None = None  # the place of the one that decided; none for an admin
    approvers: tuple[str, ...] = ()  # the roles that its approver must hold
    rate: Rate | None = None
    rows: tuple[str, ...] = ()
    mask: tuple[str, ...] = ()
    stated: dict[str, Any] = field(default_factory=dict)  # the arguments that are sent

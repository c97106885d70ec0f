"""What every connector is given, and how it fails."""

from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path
from threading import Event
from typing import Any

from reach_router.catalog.tool import Tool
from reach_router.decision import ErrorCode
from reach_router.settings import Limits


class CallFailed(Exception):
    def __init__(self, code: ErrorCode, message: str) -> None:
        super().__init__(message)
        self.code = code


@dataclass(frozen=True)
class Call:
    tool: Tool
    arguments: dict[str, Any]
    folder: Path  # against which paths and modules resolve
    limits: Limits
    abandoned: Event = field(default_factory=Event)  # set once nobody waits for the reply

    def option(self, key: str) -> str:
        assert self.tool.execution is not None
        value = self.tool.execution.options.get(key)
        if not isinstance(value, str) or not value:
            raise CallFailed("protocol", f"{self.tool.id} has no execution.{key}")
        return value

    def too_large(self) -> CallFailed:
        limit = f"{self.limits.response_bytes:,} bytes (limits.response_bytes)"
        return CallFailed("protocol", f"the reply of {self.tool.id} is larger than the limit of {limit}")


Connector = Callable[[Call], Any]

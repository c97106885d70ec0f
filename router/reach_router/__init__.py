"""Reach turns a plain request into one validated tool call, and runs it."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from reach_router.core.decision import Caller, Decision, Result
from reach_router.core.errors import (
    InputError,
    ModelError,
    ProjectError,
    ReachError,
    ServerError,
    StorageError,
)
from reach_router.core.plan import Plan
from reach_router.core.runs import Job, JobError, PlanResult

if TYPE_CHECKING:
    from reach_router.catalog.functions import tool
    from reach_router.execution.connectors.base import Call, Connector
    from reach_router.execution.failure import CallFailed
    from reach_router.interfaces.remote.router import RemoteRouter
    from reach_router.router import Router

__all__ = [
    "Call", "CallFailed", "Caller", "Connector", "Decision", "InputError", "Job", "JobError", "ModelError",
    "Plan", "PlanResult", "ProjectError", "ReachError", "RemoteRouter", "Result", "Router", "ServerError",
    "StorageError", "tool",
]  # fmt: skip

# Imported on first use, so that `reach --help` imports no model runtime.
_MODULES = {
    "Call": "execution.connectors.base",
    "CallFailed": "execution.failure",
    "Connector": "execution.connectors.base",
    "RemoteRouter": "interfaces.remote.router",
    "Router": "router",
    "tool": "catalog.functions",
}


def __getattr__(name: str) -> Any:
    if name in _MODULES:
        return getattr(import_module(f"{__name__}.{_MODULES[name]}"), name)
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")


def __dir__() -> list[str]:
    return sorted({*globals(), *__all__})

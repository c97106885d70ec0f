"""Reach turns a plain request into one validated tool call, and runs it."""

from typing import TYPE_CHECKING, Any

from reach_router.decision import Caller, Decision, Result
from reach_router.errors import InputError, ModelError, ProjectError, ReachError, StorageError

if TYPE_CHECKING:
    from reach_router.router import Router

__all__ = [
    "Caller", "Decision", "InputError", "ModelError", "ProjectError", "ReachError", "Result", "Router",
    "StorageError",
]  # fmt: skip


def __getattr__(name: str) -> Any:
    # On first use, so that `reach --help` imports no model runtime.
    if name == "Router":
        from reach_router.router import Router

        return Router
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")


def __dir__() -> list[str]:
    return sorted({*globals(), *__all__})

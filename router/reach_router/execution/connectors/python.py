"""A Python function, called with the arguments as keywords."""

import asyncio
import inspect
import sys
from collections.abc import Callable, Iterator
from copy import deepcopy
from hashlib import sha256
from importlib import import_module, invalidate_caches
from importlib.machinery import PathFinder
from importlib.util import find_spec
from itertools import takewhile
from operator import attrgetter
from pathlib import Path
from types import ModuleType
from typing import Any

from reach_router.execution.connectors.base import Call, Connector, Options
from reach_router.execution.failure import CallFailed
from reach_router.execution.replies import encode
from reach_router.execution.threads import in_thread


class _Options(Options):
    function: str


class PythonConnector(Connector):
    """`type: python`: calls a function in this process."""

    takes_credentials = False

    def __init__(self) -> None:
        self._functions: dict[str, Callable[..., Any]] = {}

    async def send(self, call: Call) -> Any:
        reference = call.options(_Options).function
        if reference not in self._functions:
            with call.connecting(slow=True):
                self._functions[reference] = await in_thread(lambda: _load(reference, call))
        return await in_thread(lambda: _run(self._functions[reference], call))


def _run(function: Callable[..., Any], call: Call) -> Any:
    try:
        value = function(**deepcopy(_needed_defaults(function, call) | call.arguments))
        if inspect.iscoroutine(value):
            value = asyncio.run(value)  # on a loop of its own, where blocking holds up nobody else
        return _listed(value, call) if isinstance(value, Iterator) else value
    except CallFailed:
        raise
    except (Exception, SystemExit, asyncio.CancelledError) as error:
        raise CallFailed("business", type(error).__name__, detail=str(error)) from error


def _needed_defaults(function: Callable[..., Any], call: Call) -> dict[str, Any]:
    """The schema's, for the arguments that have no default of their own."""
    if not (defaults := call.tool.defaults):
        return {}
    try:
        own = inspect.signature(function).parameters.values()
    except ValueError:  # some built-in functions do not say
        return {}
    return {
        one.name: defaults[one.name]
        for one in own
        if one.name in defaults
        and one.default is one.empty
        and one.kind in (one.POSITIONAL_OR_KEYWORD, one.KEYWORD_ONLY)
    }


def _listed(items: Iterator[Any], call: Call) -> list[Any]:
    kept, size = [], 0
    for item in takewhile(lambda _: not call.attempt.abandoned.is_set(), items):
        kept.append(item)
        size += len(encode(item, call)) + 1
        if size > call.max_bytes:
            raise call.too_large()
    return kept


def _load(reference: str, call: Call) -> Callable[..., Any]:
    module_name, _, attribute = reference.partition(":")
    if not module_name or not attribute:
        raise CallFailed("protocol", f"execution.function must be 'module:name', not {reference!r}")
    try:
        function: Callable[..., Any] = attrgetter(attribute)(_module(module_name, call.folder))
    except (Exception, SystemExit) as error:
        raise CallFailed("protocol", f"cannot load {reference}: {type(error).__name__}: {error}") from error
    return function


def _module(name: str, folder: Path) -> ModuleType:
    top = name.partition(".")[0]
    if top not in sys.modules:
        invalidate_caches()
    local = PathFinder.find_spec(top, [str(folder)])
    if local is None:
        return import_module(name)
    if str(folder) not in sys.path:
        sys.path.append(str(folder))  # for the module's imports of its neighbours
    found = find_spec(top)
    if found and found.origin == local.origin:
        return import_module(name)
    # The name is taken, as by another project's module: this one goes under a package of its own.
    package = f"_reach_project_{sha256(bytes(folder)).hexdigest()[:12]}"
    sys.modules.setdefault(package, ModuleType(package)).__path__ = [str(folder)]
    return import_module(f"{package}.{name}")

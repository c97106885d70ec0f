"""A Python function, called with the arguments as keywords."""

import asyncio
import inspect
import os
import sys
from collections.abc import AsyncIterator, Callable, Iterator
from concurrent.futures import CancelledError
from copy import deepcopy
from functools import cache, partial
from hashlib import sha256
from importlib import import_module, invalidate_caches
from importlib.machinery import PathFinder
from importlib.util import find_spec
from itertools import takewhile
from operator import attrgetter
from pathlib import Path
from threading import Thread
from types import ModuleType
from typing import Any

from pydantic import ValidationError

from reach_router.catalog.functions import FunctionExecution
from reach_router.catalog.signature import Signature
from reach_router.execution.connectors.base import Call, Connector, Options
from reach_router.execution.failure import CallFailed
from reach_router.execution.replies import encode
from reach_router.execution.threads import AWAITING_LOOP, in_thread


class _PythonOptions(Options):
    function: str
    convert: bool = False


class _Function:
    """With `convert`, it is given the dates, enums and models that its annotations name."""

    def __init__(self, function: Callable[..., Any], convert: bool, call: Call) -> None:
        self._function = function
        self._loop = _lasting_loop(os.getpid()) if convert else None
        try:
            self._signature = Signature(function) if convert else None
        except ValueError as error:
            raise call.misconfigured(str(error)) from None

    def run(self, call: Call) -> Any:
        try:
            positional, keywords = self._arguments(call)
            value = self._function(*positional, **keywords)
            if inspect.iscoroutine(value) or isinstance(value, AsyncIterator):
                value = self._awaited(value, call)
            if isinstance(value, Iterator):
                return list(takewhile(_Rows(call).admit, value))
            return value
        except CallFailed:
            raise
        except (Exception, SystemExit, asyncio.CancelledError) as error:
            raise CallFailed("business", type(error).__name__, detail=str(error)) from error

    def _awaited(self, value: Any, call: Call) -> Any:
        if self._loop is None:
            return asyncio.run(_result(value, call))  # on a loop of its own, where blocking holds up nobody
        # A program's own function shares clients and pools, which are bound to one loop.
        loop = AWAITING_LOOP.get() or self._loop
        try:
            return asyncio.run_coroutine_threadsafe(_result(value, call), loop).result()
        except CancelledError:
            raise call.unusable_reply("never came, since its event loop ended") from None

    def _arguments(self, call: Call) -> tuple[list[Any], dict[str, Any]]:
        arguments = _needed_defaults(self._function, call) | call.arguments
        if self._signature is None:
            return [], deepcopy(arguments)
        try:
            return self._signature.bind(arguments)
        except ValidationError as error:  # of a validator, which no schema can state
            fault = error.errors()[0]
            name = ".".join(map(str, fault["loc"]))
            raise CallFailed(
                "invalid_arguments", f"{name} is refused", detail=fault["msg"], refused=True
            ) from None


class PythonConnector(Connector):
    """`type: python`: calls a function in this process."""

    takes_credentials = False

    def __init__(self) -> None:
        self._functions: dict[_PythonOptions, tuple[object, _Function]] = {}

    async def send(self, call: Call) -> Any:
        options = call.options(_PythonOptions)
        given = call.execution.target if isinstance(call.execution, FunctionExecution) else None
        key = options.model_copy(update={"function": call.tool.id}) if given else options
        known = self._functions.get(key)
        if known is None or known[0] is not given:  # a tool may be registered again, with another function
            with call.connecting(slow=True):
                function = given or await in_thread(lambda: _load(options.function, call))
                known = self._functions[key] = given, _Function(function, options.convert, call)
        return await in_thread(partial(known[1].run, call))


class _Rows:
    """Ends a generator's rows when nobody waits for them, or they are too many."""

    def __init__(self, call: Call) -> None:
        self._call, self._size = call, 0

    def admit(self, row: Any) -> bool:
        self._size += len(encode(row, self._call)) + 1
        if self._size > self._call.max_bytes:
            raise self._call.too_large()
        return not self._call.attempt.abandoned.is_set()


async def _result(value: Any, call: Call) -> Any:
    AWAITING_LOOP.set(None)  # a blocking call from within must not wait for this very loop
    rows, kept = _Rows(call), []
    try:
        if not isinstance(value, AsyncIterator):
            return await value
        async for row in value:
            if not rows.admit(row):
                break
            kept.append(row)
    except SystemExit as error:  # which would end the loop
        raise CallFailed("business", "SystemExit", detail=str(error)) from error
    return kept


@cache
def _lasting_loop(_process: int) -> asyncio.AbstractEventLoop:
    loop = asyncio.new_event_loop()
    Thread(target=loop.run_forever, name="reach-functions", daemon=True).start()
    return loop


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

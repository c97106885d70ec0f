"""A Python function, called with the arguments as keywords."""

import asyncio
import inspect
import sys
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from hashlib import sha256
from importlib import import_module, invalidate_caches
from importlib.machinery import PathFinder
from importlib.util import find_spec
from operator import attrgetter
from pathlib import Path
from types import ModuleType
from typing import Any

from reach_router.execution.connectors.base import Call, CallFailed


def run_python(call: Call) -> Any:
    function = _load(call)
    try:
        value = function(**call.arguments)
        if inspect.iscoroutine(value):
            # The caller's thread may be running a loop already.
            with ThreadPoolExecutor(1) as pool:
                value = pool.submit(asyncio.run, value).result()
        return list(value) if isinstance(value, Iterator) else value
    except (Exception, SystemExit) as error:
        detail = "" if call.tool.sensitive else f": {error}"
        raise CallFailed("business", f"{type(error).__name__}{detail}") from error


def _load(call: Call) -> Callable[..., Any]:
    reference = call.option("function")
    module_name, _, attribute = reference.partition(":")
    if not module_name or not attribute:
        raise CallFailed("protocol", f"execution.function must be 'module:name', not {reference!r}")
    try:
        function: Callable[..., Any] = attrgetter(attribute)(_module(module_name, call.folder))
    except Exception as error:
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

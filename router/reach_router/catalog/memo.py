"""What slow parsers made of a project's texts, kept so that the next load need not even import them."""

import json
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from dataclasses import dataclass, field
from functools import cache, wraps
from hashlib import blake2b
from pathlib import Path
from typing import Any, ParamSpec, TypeVar, cast

from reach_router.catalog.state import private_file

P = ParamSpec("P")
T = TypeVar("T")


@dataclass
class _Memo:
    known: dict[str, Any]
    used: dict[str, Any] = field(default_factory=dict)


_memo: ContextVar[_Memo | None] = ContextVar("memo", default=None)


@contextmanager
def remembering(file: Path) -> Iterator[None]:
    """The file keeps just what this load used. Like every cache, it may be damaged or read-only."""
    memo = _Memo({})
    with suppress(OSError):
        checksum, _, content = file.read_bytes().partition(b"\n")
        memo.known = json.loads(content) if checksum == _digest(content).encode() else {}
    token = _memo.set(memo)
    try:
        yield
    finally:
        _memo.reset(token)
    if memo.used.keys() != memo.known.keys():
        content = json.dumps(memo.used).encode()
        with suppress(OSError):
            private_file(file).write_bytes(b"%s\n%s" % (_digest(content).encode(), content))


def remembered(function: Callable[P, T]) -> Callable[P, T]:
    """For a pure function of strings. Neither an error nor a result that JSON would change is kept."""

    @wraps(function)
    def recall(*texts: P.args, **named: P.kwargs) -> T:
        if (memo := _memo.get()) is None:
            return function(*texts, **named)
        key = _digest(ascii((_source_of(function.__module__), function.__name__, texts, named)).encode())
        if written := memo.used.get(key) or memo.known.get(key):
            memo.used[key] = written
            return cast(T, json.loads(written))
        result = function(*texts, **named)
        with suppress(TypeError, ValueError, RecursionError):
            if json.loads(written := json.dumps(result)) == result:
                memo.used[key] = written
        return result

    return recall


@cache
def _source_of(module: str) -> str:
    """So that no result outlives the code that made it."""
    return _digest(Path(sys.modules[module].__file__ or "").read_bytes())


def _digest(data: bytes) -> str:
    return blake2b(data, digest_size=16).hexdigest()

"""A server's JSON as Reach's own types. The server may be newer, with more statuses, stages and codes."""

from collections.abc import Callable
from functools import cache
from typing import Any, TypeVar, cast

from pydantic import BaseModel, TypeAdapter, ValidationError

from reach_router.core.errors import ServerError

_T = TypeVar("_T")
_Path = tuple[int | str, ...]

_adapter: Callable[[Any], TypeAdapter[Any]] = cache(TypeAdapter)


def read(kind: type[_T], written: Any) -> _T:
    adapter, unknown = _adapter(kind), dict[_Path, Any]()
    try:
        return cast(_T, adapter.validate_python(written))
    except ValidationError as error:
        for mistake in error.errors():
            if mistake["type"] != "literal_error":
                place = ".".join(map(str, mistake["loc"]))
                raise ServerError(f"the server's reply is not Reach's: {place}: {mistake['msg']}") from None
            # A known word stands in while the rest is checked.
            unknown[mistake["loc"]] = mistake["input"]
            written = _replaced(written, mistake["loc"], mistake["ctx"]["expected"].split("'")[1])
    value = read(kind, written)
    for path, word in unknown.items():
        value = _replaced(value, path, word)
    return value


def _replaced(whole: Any, path: _Path, part: Any) -> Any:
    if not path:
        return part
    key, rest = path[0], path[1:]
    if isinstance(whole, BaseModel):
        return whole.model_copy(update={str(key): _replaced(getattr(whole, str(key)), rest, part)})
    changed = whole.copy()
    changed[key] = _replaced(whole[key], rest, part)
    return changed

"""The third layer: which rows and fields of a reply come back."""

import re
from collections.abc import Callable
from functools import lru_cache
from typing import Any

from reach_router.catalog.expressions import ExpressionFailed, holds
from reach_router.policy import embedded
from reach_router.policy.permit import Permit

MASKED = "***"
_WITHHELD = object()
_KEYS_REMEMBERED = 1_024

Path = tuple[str, ...]
Test = Callable[[Any], bool | None]  # `None`: the filter cannot be evaluated on this value


def screen(data: Any, permit: Permit) -> Any:
    """`data` holds JSON values, and is not changed. Filters see the fields that are then masked."""
    for source in permit.rows:
        data = _filtered(data, _test(source, permit))
    return _Masks(_paths(permit)).applied(data) if permit.mask else data


def may_reveal(message: str, permit: Permit) -> bool:
    """An error's text has no structure to screen, and may quote the very row."""
    return bool(permit.rows) or any(path[-1] in message.casefold() for path in _paths(permit))


def _test(source: str, permit: Permit) -> Test:
    caller = permit.caller.model_dump(mode="json")

    def test(row: Any) -> bool | None:
        try:
            return holds(source, row=row, args=permit.arguments, caller=caller)
        except ExpressionFailed:
            return None

    return test


def _filtered(data: Any, test: Test) -> Any:
    """The items of a list are rows. An object may be one row or an envelope, and is safe as either."""
    if isinstance(data, str):
        kept = _filtered(embedded.parsed(data), test)
        return None if kept is None else embedded.written(kept)
    if isinstance(data, list):
        rows = (_row(item, test) for item in data)
        return [row for row in rows if row is not _WITHHELD]
    if not isinstance(data, dict):
        return None
    verdict = test(data)
    if verdict is not None:
        return _without_refused(data, test) if verdict else None
    # Its plain values go: they may be the fields of a row that lacks the filter's, or count hidden rows.
    parts = {key: _filtered(value, test) for key, value in data.items()}
    return {key: part for key, part in parts.items() if part is not None} or None


def _row(item: Any, test: Test) -> Any:
    if isinstance(item, str) and isinstance(embedded.parsed(item), dict | list):
        return _filtered(item, test) or _WITHHELD
    return item if test(item) else _WITHHELD


def _without_refused(value: Any, test: Test) -> Any:
    def stays(inner: Any) -> bool:
        return not isinstance(inner, dict) or test(inner) is not False

    if isinstance(value, str) and "{" in value:
        return embedded.rewritten(value, lambda one: _without_refused(one, test) if stays(one) else None)[0]
    if isinstance(value, list):
        return [_without_refused(item, test) for item in value if stays(item)]
    if isinstance(value, dict):
        return {key: _without_refused(inner, test) for key, inner in value.items() if stays(inner)}
    return value


def _paths(permit: Permit) -> set[Path]:
    return {tuple(name.casefold().split(".")) for name in permit.mask}


class _Masks:
    def __init__(self, paths: set[Path]) -> None:
        self._paths = paths
        names = "|".join(re.escape(path[-1]) for path in paths)
        self._as_a_key = re.compile(rf"""["'.](?:{names})\\*["']\s*:""", re.IGNORECASE)
        self._step = lru_cache(_KEYS_REMEMBERED)(self._enter)  # the rows of a reply repeat their keys

    def applied(self, value: Any, path: Path = ()) -> Any:
        if isinstance(value, str) and "{" in value:
            text, rest = embedded.rewritten(value, lambda inner: self.applied(inner, path))
            # JSON that was cut short, or Python's spelling of it, cannot be masked in part.
            return MASKED if self._as_a_key.search(rest) else text
        if isinstance(value, list):
            return [self.applied(item, path) for item in value]
        if not isinstance(value, dict):
            return value
        return {
            key: MASKED if (here := self._step(path, key)) is None else self.applied(inner, here)
            for key, inner in value.items()
        }

    def _enter(self, path: Path, key: str) -> Path | None:
        """The path of a key's value, or `None` if that is masked."""
        here = (*path, *key.casefold().split("."))  # a flat reply may write `customer.phone` as one key
        ends = range(len(path) + 1, len(here) + 1)
        return None if any(here[:end][-len(mask) :] == mask for mask in self._paths for end in ends) else here

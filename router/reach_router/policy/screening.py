"""The third layer: which rows and fields of a reply come back."""

from collections.abc import Callable
from typing import Any

from reach_router.catalog.expressions import ExpressionFailed, holds
from reach_router.policy.permit import Permit

MASKED = "***"

Path = tuple[str, ...]
Test = Callable[[Any], bool | None]  # `None`: the filter cannot be evaluated on this value


def screen(data: Any, permit: Permit) -> Any:
    """`data` holds JSON values, and is not changed. Filters see the fields that are then masked."""
    for source in permit.rows:
        data = _filtered(data, _test(source, permit))
    return _masked(data, _paths(permit), ()) if permit.mask else data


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
    if isinstance(data, list):
        return [row for row in data if test(row)]
    if not isinstance(data, dict):
        return None
    verdict = test(data)
    if verdict is not None:
        return _without_refused(data, test) if verdict else None
    # Its plain values go: they may be the fields of a row that lacks the filter's, or count hidden rows.
    parts = {key: _filtered(value, test) for key, value in data.items()}
    return {key: part for key, part in parts.items() if part is not None} or None


def _without_refused(value: Any, test: Test) -> Any:
    def stays(inner: Any) -> bool:
        return not isinstance(inner, dict) or test(inner) is not False

    if isinstance(value, list):
        return [_without_refused(item, test) for item in value if stays(item)]
    if isinstance(value, dict):
        return {key: _without_refused(inner, test) for key, inner in value.items() if stays(inner)}
    return value


def _paths(permit: Permit) -> set[Path]:
    return {tuple(name.casefold().split(".")) for name in permit.mask}


def _masked(value: Any, masks: set[Path], path: Path) -> Any:
    if isinstance(value, list):
        return [_masked(item, masks, path) for item in value]
    if not isinstance(value, dict):
        return value
    masked = {}
    for key, inner in value.items():
        here = (*path, *key.casefold().split("."))  # a flat reply may write `customer.phone` as one key
        ends = range(len(path) + 1, len(here) + 1)
        hidden = any(here[:end][-len(mask) :] == mask for mask in masks for end in ends)
        masked[key] = MASKED if hidden else _masked(inner, masks, here)
    return masked

"""Cutting a reply down to a tool's `result.fields` and `result.maxItems`."""

from typing import Any, NamedTuple

from reach_router.catalog.tool import ResultShape


class Projected(NamedTuple):
    data: Any
    total: int | None
    truncated: bool


def project(data: Any, shape: ResultShape) -> Projected:
    key = _rows_key(data, shape)
    rows = data if key is None else data[key]
    if not isinstance(rows, list):
        return Projected(_pick(data, shape.fields), None, truncated=False)
    kept = rows[: shape.max_items]
    if key is None:
        shaped = _pick(kept, shape.fields)
    elif shape.fields and _names_any(data, shape.fields):
        shaped = _pick(data | {key: kept}, shape.fields)
    else:
        shaped = data | {key: _pick(kept, shape.fields)}
    return Projected(shaped, len(rows), len(kept) < len(rows))


def _rows_key(data: Any, shape: ResultShape) -> str | None:
    """In an envelope such as `{"items": [...], "page": 1}`, the key of the rows."""
    if not isinstance(data, dict) or shape == ResultShape():
        return None
    lists = [key for key, value in data.items() if isinstance(value, list)]
    if shape.fields and _names_any(data, shape.fields):
        lists = [key for key in lists if _names_any({key: None}, shape.fields)]
    else:
        lists = [key for key in lists if not shape.fields or all(isinstance(row, dict) for row in data[key])]
    return max(lists, key=lambda key: len(data[key]), default=None)


def _names_any(data: dict[str, Any], fields: tuple[str, ...]) -> bool:
    return any(field in data or field.partition(".")[0] in data for field in fields)


def _pick(value: Any, fields: tuple[str, ...] | None) -> Any:
    """A dotted field reaches into objects and lists."""
    if fields is None:
        return value
    if isinstance(value, list):
        return [_pick(item, fields) for item in value]
    if not isinstance(value, dict):
        return value
    picked = {}
    for key in dict.fromkeys(field if field in value else field.partition(".")[0] for field in fields):
        if key in value:
            inner = tuple(field.removeprefix(f"{key}.") for field in fields if field.startswith(f"{key}."))
            picked[key] = value[key] if key in fields else _pick(value[key], inner)
    return picked

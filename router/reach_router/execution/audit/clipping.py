"""Cutting a value down to what the trail keeps of it."""

from typing import Any

from pydantic_core import to_json

_FEWEST_ITEMS = 4
_CHARACTERS_AN_ITEM = 16  # a list is cut in step with the texts
_LONGEST_KEY = 64
_CUT = "…"
_DEEPEST = 8


def clipped(value: Any, most: int) -> Any:
    """As it is, if its JSON has up to `most` bytes. Else its long texts and lists are cut, until it fits."""
    if len(to_json(value, fallback=str)) <= most:
        return value
    length = most // 2
    while length and len(to_json(cut := _cut(value, length, _DEEPEST), fallback=str)) > most:
        length //= 4
    return cut if length else {_CUT: _CUT}


def _cut(value: Any, length: int, depth: int) -> Any:
    """Small values stay whole beside a large one, as an id does beside a document."""
    items = max(_FEWEST_ITEMS, length // _CHARACTERS_AN_ITEM)
    if isinstance(value, str) and len(value) > length:
        return f"{value[:length]}{_CUT} ({len(value):,} characters)"
    if not isinstance(value, dict | list):
        return value
    if not depth:
        return _CUT
    more = [f"{len(value) - items:,} more"] if len(value) > items else []
    if isinstance(value, list):
        return [
            *(_cut(item, length, depth - 1) for item in value[:items]),
            *(f"{_CUT} {one}" for one in more),
        ]
    kept = {_cut(key, _LONGEST_KEY, 0): _cut(value[key], length, depth - 1) for key in list(value)[:items]}
    return kept | dict.fromkeys([_CUT] * len(more), *more)

"""A three-way merge: what the source said last time, what the project says now, and what the source says."""

import json
from collections.abc import Callable
from typing import Any, Literal, NamedTuple

from reach_router.catalog.importers.imported import Json

ABSENT: Any = object()

# Lists whose order means nothing, and to which both sides may add.
_SETS = ("examples", "phrases", "required", "enum", "tags", "sensitive")


class MergeChange(NamedTuple):
    """One difference that a merge met. `kept` is a change of the source's that gave way to the user's own."""

    kind: Literal["added", "removed", "changed", "kept"]
    path: tuple[str, ...]
    old: Any
    new: Any

    @property
    def values(self) -> Json:
        """`old` and `new`, where there is one."""
        return {side: value for side, value in (("old", self.old), ("new", self.new)) if value is not ABSENT}


def merge(base: Any, mine: Any, new: Any, changes: list[MergeChange], path: tuple[str, ...] = ()) -> Any:
    """Any of the three values, and the result, may be `ABSENT`."""
    if new in (base, mine):
        return mine
    if isinstance(mine, dict) and isinstance(new, dict):
        return merge_keys(base if isinstance(base, dict) else {}, mine, new, changes, path)
    sides = (base, mine, new)
    if path and path[-1] in _SETS and all(side is ABSENT or isinstance(side, list) for side in sides):
        base_items, my_items, new_items = (keyed([] if side is ABSENT else side, _label) for side in sides)
        return list(merge_keys(base_items, my_items, new_items, changes, path).values()) or ABSENT
    if mine != base:
        changes.append(MergeChange("kept", path, mine, new))
        return mine
    changes.append(
        MergeChange("added" if mine is ABSENT else "removed" if new is ABSENT else "changed", path, mine, new)
    )
    return new


def merge_keys(base: Json, mine: Json, new: Json, changes: list[MergeChange], path: tuple[str, ...]) -> Json:
    merged = {
        key: merge(base.get(key, ABSENT), mine.get(key, ABSENT), new.get(key, ABSENT), changes, (*path, key))
        for key in mine | new
    }
    return {key: value for key, value in merged.items() if value is not ABSENT}


def keyed(items: list[Any], label: Callable[[Any], str]) -> Json:
    """Items by their label. One whose label is taken gets another, so that none is lost."""
    found: Json = {}
    for item in items:
        key = label(item)
        while key in found:
            key += " "
        found[key] = item
    return found


def _label(item: Any) -> str:
    """An example stays the same one when it gains arguments."""
    return json.dumps(item.get("text", item) if isinstance(item, dict) else item, ensure_ascii=False)

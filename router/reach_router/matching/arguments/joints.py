"""Neighbouring parameters whose values people write as one word, as in "acme/api"."""

import re
from collections.abc import Iterator
from itertools import pairwise
from typing import NamedTuple

from reach_router.catalog.tool import Tool
from reach_router.language.lexicon import concepts_of
from reach_router.matching.arguments.lessons import Lessons
from reach_router.matching.arguments.slots import Slot

_IN_URL = re.compile(r"\{([^{}]+)\}(?=/\{([^{}]+)\})")
_SHOWS_SLASH = re.compile(r"\w/\w")
_NEVER_A_PART = ("prose", "url", "email", "phone", "date", "time")
_SHORTEST_ABBREVIATION = 3


class Joint(NamedTuple):
    first: Slot
    second: Slot
    related: bool  # the tool says that the two name one thing


def joints_of(tool: Tool, slots: list[Slot], lessons: Lessons) -> list[Joint]:
    """Those that the tool vouches for, if any. Otherwise all neighbours, among which binding chooses."""
    parts = {slot.name: slot for slot in slots if _may_be_part(slot, lessons)}
    url = str(tool.execution.options.get("url", "")) if tool.execution else ""
    in_url = [pair for pair in _IN_URL.findall(url) if parts.keys() >= set(pair)]
    if in_url:
        return [Joint(parts[in_url[0][0]], parts[in_url[0][1]], True)]
    joints = [Joint(*pair, _are_related(*pair)) for pair in _neighbours(slots, parts)]
    related = [joint for joint in joints if joint.related]
    # A path has slashes of its own.
    return related[:1] or [joint for joint in joints if joint.second.sort != "file"]


def _may_be_part(slot: Slot, lessons: Lessons) -> bool:
    parameter = slot.parameter
    if slot.kind not in ("text", "id") or parameter.many or not parameter.required:
        return False
    shown = (parameter.description.replace("and/or", ""), *slot.listed, *lessons.values.get(slot, ()))
    return slot.sort not in _NEVER_A_PART and not any(map(_SHOWS_SLASH.search, shown))


def _neighbours(slots: list[Slot], parts: dict[str, Slot]) -> Iterator[tuple[Slot, Slot]]:
    """`required` comes first, since it keeps the author's order where a generator sorts `properties`."""
    required = slots[0].parameter.root.get("required", ()) if slots else ()
    seen: set[frozenset[str]] = set()
    for names in (*pairwise(required), *pairwise(slot.name for slot in slots)):
        if parts.keys() >= set(names) and frozenset(names) not in seen:
            seen.add(frozenset(names))
            first, second = (parts[name] for name in names)
            if _is_bare_name(first) and not _is_bare_name(second):
                first, second = second, first
            if first.sort != "file":
                yield first, second


def _are_related(first: Slot, second: Slot) -> bool:
    """As "Repository owner" beside `repo`, or `namespace` beside `name`. A source and a target are not."""
    if first.pole or second.pole or second.sort == "file":
        return False
    shared = set(first.description_stems) & set(second.description_stems)
    qualifies = _is_bare_name(second) and (bool(shared) or first.sort in ("other", "name", "organization"))
    return qualifies or _mentions(first, second) or _mentions(second, first)


def _is_bare_name(slot: Slot) -> bool:
    return len(slot.name_stems) == 1 and _is_generic(slot.name_stems[0])


def _is_generic(word: str) -> bool:
    return not concepts_of(word).isdisjoint(("name", "identifier"))


def _mentions(slot: Slot, other: Slot) -> bool:
    own = [word for word in other.name_stems if word not in slot.name_stems and not _is_generic(word)]
    return any(
        said.startswith(word)
        for word in own
        if len(word) >= _SHORTEST_ABBREVIATION
        for said in slot.description_stems
    )

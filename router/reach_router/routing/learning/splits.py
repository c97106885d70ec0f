"""Laying a template's words over a request."""

from collections.abc import Callable, Iterator
from typing import Protocol, TypeVar

from reach_router.language.request import Request
from reach_router.matching.arguments.binding import Binding
from reach_router.matching.arguments.stated_call import ToolRequest
from reach_router.routing.learning.gaps import Room
from reach_router.routing.learning.template import Template
from reach_router.routing.learning.units import TemplateWord, units_of

MOST_SPLITS = 8
_WIDEST_OPEN_GAP = 40  # words, where no word of the template marks its end

_Value = TypeVar("_Value")


class Binds(Protocol):
    """A request, and its readings for each tool."""

    request: Request

    def tool_request(self, tool_id: str) -> ToolRequest: ...

    def binding(self, tool_id: str) -> Binding: ...

    def favourite(self) -> str | None:
        """The tool that the ranker would choose, if it is sure of one."""


def words_in_order(template: Template, units: list[TemplateWord]) -> bool:
    """A cheap test, which spares most templates the parsing of values."""
    first, last = template.pattern[0], template.pattern[-1]
    if (isinstance(first, str) and first != units[0].key) or (
        isinstance(last, str) and last != units[-1].key
    ):
        return False
    remaining = iter(unit.key for unit in units)
    return all(part in remaining for part in template.pattern if isinstance(part, str))


def splits(
    template: Template, request: Request, read: Callable[[int, Room], list[_Value] | None]
) -> Iterator[list[_Value]]:
    """Each way to give the request's words to the pattern so that every gap holds a value."""
    pattern, units = template.pattern, units_of(request.text)
    lefts = [0, *(unit.end for unit in units)]
    rights = [*(unit.start for unit in units), len(request.text.lower)]
    dead_ends: set[tuple[int, int]] = set()

    def ways(step: int, at: int) -> Iterator[tuple[int, list[_Value]]]:
        part = pattern[step]
        if isinstance(part, str):
            yield from [(at + 1, [])] if units[at].key == part else []
            return
        following = pattern[step + 1] if step + 1 < len(pattern) else None
        last = min(len(units), at + _WIDEST_OPEN_GAP) if isinstance(following, int) else len(units)
        for stop in range(at + 1, last + 1):
            next_key = units[stop].key if stop < len(units) else None
            if isinstance(following, int) or following == next_key:
                room = Room(lefts[at], units[at].start, units[stop - 1].end, rights[stop])
                yield from [(stop, values)] if (values := read(part, room)) else []

    def walk(step: int, at: int) -> Iterator[list[_Value]]:
        if step == len(pattern) or at == len(units):
            yield from [[]] if (step, at) == (len(pattern), len(units)) else []
        elif (step, at) not in dead_ends:
            found = False
            for stop, values in ways(step, at):
                for rest in walk(step + 1, stop):
                    found = True
                    yield values + rest
            if not found:
                dead_ends.add((step, at))

    return walk(0, 0)

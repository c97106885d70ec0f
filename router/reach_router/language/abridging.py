"""Which parts of a long request are not read, so that binding it takes a bounded time."""

import re
from typing import NamedTuple

from reach_router.language.spans import Span
from reach_router.language.text import HAN, Text

Extent = tuple[int, int]

# Lengths are counted in words, marks and Chinese characters.
_UNIT = re.compile(rf"[{HAN}]|[^\W{HAN}]{{1,40}}|\S")
_MOST_UNITS = 240
_KEPT = (128, 80)  # at the start and at the end of a longer request
_MOST_UNITS_OF_A_LITERAL = 24
_KEPT_OF_A_LITERAL = (12, 4)


class Abridgement(NamedTuple):
    """A text without the insides of its long literals and, if that is still too long, without its middle."""

    text: Text
    unread: Extent | None  # that middle


def abridge(text: Text, literals: list[Span]) -> Abridgement | None:
    """`None` for a text that is read whole. A literal keeps its value, whatever is left out of it."""
    whole = 0, len(text.plain)
    if not _middle(text, whole, _MOST_UNITS, _KEPT):
        return None
    insides = (
        _middle(text, (span.start, span.end), _MOST_UNITS_OF_A_LITERAL, _KEPT_OF_A_LITERAL)
        for span in literals
    )
    text = text.without([inside for inside in insides if inside])
    if (middle := _middle(text, whole, _MOST_UNITS, _KEPT)) is None:
        return Abridgement(text, None)
    start = max([middle[0], *(span.end for span in literals if span.start < middle[0])])
    end = min([middle[1], *(span.start for span in literals if span.end > middle[1])])
    return Abridgement(text.without([(start, end)]), (start, end)) if start < end else Abridgement(text, None)


def _middle(text: Text, extent: Extent, most: int, kept: tuple[int, int]) -> Extent | None:
    if extent[1] - extent[0] <= most:
        return None
    starts = [unit.start() for unit in _UNIT.finditer(text.plain, *extent)]
    return (starts[kept[0]], starts[-kept[1]]) if len(starts) > most else None

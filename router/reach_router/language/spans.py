"""A part of a request that holds a value."""

from dataclasses import dataclass
from decimal import Decimal
from typing import Any, Literal

from reach_router.language.units import Unit

SpanKind = Literal["number", "when", "currency", "email", "url", "code", "quoted", "json"]
# What a `code` looks like.
Form = Literal[
    "path", "file", "pair", "key", "hash", "cursor", "version", "glob", "range", "zone", "timestamp",
    "channel", "handle", "variable", "address", "dotted", "sql", "formula", "command", "schedule", "id",
    "compound",
]  # fmt: skip


@dataclass(frozen=True, slots=True)
class Span:
    """A typed value, and where it stands."""

    kind: SpanKind
    start: int
    end: int
    value: Any  # for a number that is no single value (两三个, €1.250), None
    units: tuple[Unit, ...] = ()
    figure: tuple[int, int] | None = None  # of a number: the part without its unit
    digits: str | None = None  # of a number that could be an id: as written, leading zeros included
    ordinal: bool = False
    weak: bool = False  # may be no value at all, as "one" in "the red one"
    readings: tuple[Decimal, ...] = ()  # of a number with no value: what it may be, unless it is vague
    form: Form | None = None
    open_ended: bool = False  # of a literal: Chinese runs on from it, so its end is a guess

    def overlaps(self, start: int, end: int) -> bool:
        return self.start < end and start < self.end


def mask(start: int, end: int) -> int:
    """A part of a text as a set of bits, so that overlap is one `&`."""
    return (1 << end) - (1 << start if start > 0 else 1)

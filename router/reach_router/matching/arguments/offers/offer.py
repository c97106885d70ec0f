"""One way to read one stretch."""

from dataclasses import dataclass, field
from typing import Any, NamedTuple

from reach_router.language.request import Cue
from reach_router.language.spans import mask
from reach_router.matching.arguments.slots import Slot

Features = dict[str, float]


class Doubt(NamedTuple):
    code: str
    options: tuple[Any, ...] = ()


@dataclass(eq=False, slots=True)
class Offer:
    """A range fills two slots. A value of `None` claims its slot without a usable value; `doubt` says why."""

    values: dict[Slot, Any]
    start: int
    end: int
    source: str
    features: Features = field(default_factory=dict)
    doubt: Doubt | None = None
    occupies: int = 0  # a mask, where that is not the whole stretch
    negation: Cue | None = None
    correction: Cue | None = None
    score: float = 0.0
    slot_bits: int = 0
    slot: Slot = field(init=False)  # the first

    def __post_init__(self) -> None:
        self.occupies = self.occupies or mask(self.start, self.end)
        self.slot_bits = sum(slot.bit for slot in self.values)
        self.slot = next(iter(self.values))


def flags(*names: str | bool | None) -> Features:
    """Features that hold, written as `condition and "name"`."""
    return {name: 1.0 for name in names if name and isinstance(name, str)}

"""One way to read some words of a request."""

from dataclasses import dataclass, field
from typing import Any, NamedTuple

from reach_router.language.spans import mask
from reach_router.matching.arguments.slots import Slot


class Doubt(NamedTuple):
    """Why a value cannot be used as it is: an issue's code, and the values to choose from."""

    code: str
    options: tuple[Any, ...] = ()


@dataclass(eq=False, slots=True)
class Offer:
    """A range fills two slots. A value of `None` claims its slot without a usable value; `doubt` says why."""

    values: dict[Slot, Any]
    start: int
    end: int
    source: str
    doubt: Doubt | None = None
    occupies: int = 0  # a mask, where that is not all its words
    score: float = 0.0  # its log odds against the slot not being stated
    slot_bits: int = 0
    slot: Slot = field(init=False)  # the first

    def __post_init__(self) -> None:
        self.occupies = self.occupies or mask(self.start, self.end)
        self.slot_bits = sum(slot.bit for slot in self.values)
        self.slot = next(iter(self.values))

"""The joint assignment: the sets of offers that share no words and no slot, best first."""

import math
from collections import defaultdict
from collections.abc import Iterable
from operator import attrgetter
from typing import Any, NamedTuple

from reach_router.matching.arguments.offers.offer import Offer
from reach_router.matching.arguments.profile import Profile
from reach_router.matching.arguments.slots import CHOICES, Slot

_BEAM = 48
_FAR_BEHIND = 30.0  # in log odds; no later offer makes up for more
_SCORE = attrgetter("score")


class Assignment(NamedTuple):
    """Some offers that go together. Its score is the sum of theirs."""

    score: float
    offers: tuple[Offer, ...] = ()
    occupied: int = 0
    filled: int = 0

    def values(self) -> dict[Slot, Any]:
        values: dict[Slot, Any] = {}
        for offer in self.offers:
            for slot, value in offer.values.items():
                if value is None:
                    continue
                if offer.source == "entry" and not slot.parameter.many:
                    values[slot] = values.get(slot, {}) | value if isinstance(value, dict) else value
                elif not slot.parameter.many or (offer.source == "json" and isinstance(value, list)):
                    values[slot] = value
                elif value not in values.get(slot, ()) or slot.kind == "number":
                    values[slot] = [*values.get(slot, ()), value]
        return values


def assign(offers: Iterable[Offer]) -> list[Assignment]:
    beam = [Assignment(0.0)]
    for offer in sorted(offers, key=lambda offer: (offer.start, offer.end, offer.slot.index)):
        grown = [
            Assignment(
                state.score + offer.score,
                (*state.offers, offer),
                state.occupied | offer.occupies,
                state.filled | offer.slot_bits,
            )
            for state in beam
            if _may_join(state, offer)
        ]
        if grown:
            beam = _pruned(beam + grown)
    return beam


def _pruned(states: list[Assignment]) -> list[Assignment]:
    states.sort(key=_SCORE, reverse=True)
    return [state for state in states[:_BEAM] if state.score > states[0].score - _FAR_BEHIND]


def _may_join(state: Assignment, offer: Offer) -> bool:
    if state.filled & offer.slot_bits:
        holders = (held for held in state.offers if held.slot_bits & offer.slot_bits)
        if not (_is_an_item(offer) and all(map(_is_an_item, holders))):
            return False
    if not state.occupied & offer.occupies:
        return True
    # "Newest first" may choose both what to sort by and which way.
    sharing = (held for held in state.offers if held.occupies & offer.occupies)
    return all(_are_two_choices(held, offer) for held in sharing)


def _is_an_item(offer: Offer) -> bool:
    is_whole = offer.source == "json" and isinstance(offer.values[offer.slot], list)
    return (offer.slot.parameter.many and not is_whole) or offer.source == "entry"


def _are_two_choices(one: Offer, other: Offer) -> bool:
    if one.slot is other.slot or one.slot.kind not in CHOICES or other.slot.kind not in CHOICES:
        return False
    declared = "synonym" in (one.source, other.source)
    return not declared and set(one.slot.parameter.enum).isdisjoint(other.slot.parameter.enum)


def with_objects(state: Assignment, profile: Profile) -> Assignment:
    """The values of "3 mugs and 2 plates" as two objects: one ends where a property comes again."""
    if not profile.list_of:
        return state
    groups: dict[Slot, list[list[Offer]]] = defaultdict(list)
    offers = []
    for offer in state.offers:
        if (whole := profile.list_of.get(offer.slot)) is None:
            offers.append(offer)
        elif groups[whole] and all(held.slot is not offer.slot for held in groups[whole][-1]):
            groups[whole][-1].append(offer)
        else:
            groups[whole].append([offer])
    for whole, parts in ((whole, parts) for whole, own in groups.items() for parts in own):
        item: dict[str, Any] = {}
        for part in parts:
            *parents, key = part.slot.parameter.path[len(whole.parameter.path) :]
            holder = item
            for parent in parents:
                holder = holder.setdefault(parent, {})
            holder[key] = part.values[part.slot]
        doubt = next((part.doubt._replace(options=()) for part in parts if part.doubt), None)
        occupies = sum(part.occupies for part in parts)
        offers.append(
            Offer({whole: None if doubt else item}, parts[0].start, parts[-1].end, "object", doubt, occupies)
        )
    filled = state.filled | sum(whole.bit for whole in groups)
    return state._replace(offers=tuple(sorted(offers, key=attrgetter("start"))), filled=filled)


def chances_of(beam: list[Assignment]) -> list[float]:
    masses = [math.exp(state.score - beam[0].score) for state in beam]
    total = sum(masses)
    return [mass / total for mass in masses]

"""The joint assignment: the sets of offers that share no words and no slot, best first."""

import math
from collections import defaultdict
from collections.abc import Iterable, Iterator
from operator import attrgetter
from typing import Any, NamedTuple

from reach_router.language.lexicon import is_light, words
from reach_router.matching.arguments.offers.offer import Features, Offer, flags
from reach_router.matching.arguments.scene import Scene
from reach_router.matching.arguments.scoring import Weights, score
from reach_router.matching.arguments.slots import Slot

_BEAM = 32
_FAR_BEHIND = 16.0
_HOPELESS = -6.0
_OFFERS_A_SLOT = 8
_OFFERS_A_LIST = 200
_LONGEST_SEPARATOR = 30
_SCORE = attrgetter("score")


class Assignment(NamedTuple):
    score: float
    offers: tuple[Offer, ...] = ()
    struck: tuple[Offer, ...] = ()  # taken back by a correction
    moves: tuple[Features, ...] = ()  # the features of how each offer joined the others
    occupied: int = 0
    filled: int = 0

    def values(self) -> dict[Slot, Any]:
        values: dict[Slot, Any] = {}
        for offer in self.offers:
            for slot, value in offer.values.items():
                if value is None:
                    continue
                if not slot.parameter.many or offer.source == "json":
                    values[slot] = value
                elif value not in values.get(slot, ()) or slot.kind == "number":
                    values[slot] = [*values.get(slot, ()), value]
        return values


def assign(scene: Scene, offers: Iterable[Offer], weights: Weights) -> list[Assignment]:
    beam = [Assignment(0.0)]
    for offer in sorted(offers, key=lambda offer: (offer.start, offer.end, offer.slot.index)):
        grown = [
            extended
            for state in beam
            if not state.occupied & offer.occupies
            for extended in _extend(scene, state, offer, weights)
        ]
        beam = sorted(beam + grown, key=_SCORE, reverse=True)[:_BEAM]
        while beam[-1].score <= beam[0].score - _FAR_BEHIND:
            beam.pop()
    return beam


def shortlist(offers: Iterable[Offer], weights: Weights) -> list[Offer]:
    """Score the offers, and keep few enough for each slot that the search stays linear."""
    by_slots: dict[int, list[Offer]] = defaultdict(list)
    for offer in offers:
        offer.score += score(offer.features, weights)
        if offer.score > _HOPELESS:
            by_slots[offer.slot_bits].append(offer)
    return [
        offer
        for group in by_slots.values()
        for offer in sorted(group, key=_SCORE, reverse=True)[
            : _OFFERS_A_LIST if group[0].slot.parameter.many else _OFFERS_A_SLOT
        ]
    ]


def value_odds(beam: list[Assignment]) -> dict[Slot, list[tuple[float, Any]]]:
    """For each slot, the probability of each value, likeliest first. What is left is that of no value."""
    masses = [math.exp(state.score - beam[0].score) for state in beam]
    total = sum(masses)
    odds: dict[Slot, dict[str, tuple[float, Any]]] = defaultdict(dict)
    for mass, state in zip(masses, beam, strict=True):
        for slot, value in state.values().items():
            meaning = gist(value)
            known, first_spelling = odds[slot].get(meaning, (0.0, value))
            odds[slot][meaning] = known + mass / total, first_spelling
    return {slot: sorted(found.values(), key=lambda pair: -pair[0]) for slot, found in odds.items()}


def odds_of_best(beam: list[Assignment]) -> float:
    """The probability that every value of the best assignment is right."""
    masses = [math.exp(state.score - beam[0].score) for state in beam]
    gists = [{slot: gist(value) for slot, value in state.values().items()} for state in beam]
    return sum(mass for mass, found in zip(masses, gists, strict=True) if found == gists[0]) / sum(masses)


def gist(value: Any) -> str:
    """Values that differ only in case or an article are no cause for a question."""
    first, _, rest = str(value).lower().partition(" ")
    return rest if rest and first in words("article") else str(value).lower()


def _extend(scene: Scene, state: Assignment, offer: Offer, weights: Weights) -> Iterator[Assignment]:
    holders = (
        [held for held in state.offers if held.slot_bits & offer.slot_bits]
        if state.filled & offer.slot_bits
        else []
    )
    moves: list[tuple[Features, Offer | None]] = []
    if (
        holders
        and offer.correction
        and holders[-1].end <= offer.correction.start
        and len(holders[-1].values) <= len(offer.values)
    ):
        moves.append((_replacing(state, holders[-1], offer), holders[-1]))
    if offer.negation is None:
        if not holders:
            moves.append((_following(scene, state, offer), None))
        elif offer.slot.parameter.many and "json" not in (offer.source, holders[-1].source):
            moves.append((_appending(scene, holders[-1], offer), None))
    for features, struck in moves:
        yield Assignment(
            state.score + offer.score + score(features, weights),
            (*(held for held in state.offers if held is not struck), offer)
            if struck
            else (*state.offers, offer),
            (*state.struck, struck) if struck else state.struck,
            (*state.moves, features),
            state.occupied | offer.occupies,
            state.filled | offer.slot_bits,
        )


def _replacing(state: Assignment, struck: Offer, offer: Offer) -> Features:
    return flags(
        "replaces",
        struck is state.offers[-1] and "replaces_latest",
        abs((struck.end - struck.start) - (offer.end - offer.start)) <= 1 and "replaces_same_length",
        offer.slot.kind == "text" and "replaces_text",
    )


def _following(scene: Scene, state: Assignment, offer: Offer) -> Features:
    slot = offer.slot
    features = flags(offer.correction is not None and bool(state.offers) and "corrects_nothing")
    if (partner := scene.profile.partner(slot)) and state.filled & partner.bit:
        features["completes_pair"] = 1.0
    earlier = next((held for held in reversed(state.offers) if held.slot.kind == slot.kind), None)
    if earlier is not None:
        order = "in_order" if earlier.slot.index < slot.index else "out_of_order"
        twins = earlier.slot.name.rstrip("0123456789abcAB_") == slot.name.rstrip("0123456789abcAB_")
        features |= flags(f"{slot.kind}.{order}", twins and f"twins_{order}")
        first, second = earlier.values[earlier.slot], offer.values[slot]
        if earlier.slot.pole and slot.pole and earlier.slot.pole != slot.pole and first is not None:
            features |= flags(first == second and "same_at_both_ends")
    if (
        state.offers
        and offer.start - state.offers[-1].end <= 1
        and "text" in (slot.kind, state.offers[-1].slot.kind)
    ):
        features[f"adjoins_{state.offers[-1].slot.kind}_{slot.kind}"] = 1.0
    return features


def _appending(scene: Scene, earlier: Offer, offer: Offer) -> Features:
    link = "far"
    if offer.start - earlier.end <= _LONGEST_SEPARATOR:
        between = list(scene.request.words_in(earlier.end, offer.start))
        separated = any(word in words("list_separator") for word in between)
        plain = all(word in words("list_separator") or is_light(word) for word in between)
        link = (
            "separated"
            if separated and plain
            else "near"
            if separated
            else "adjacent"
            if not between
            else "far"
        )
    return flags(f"appends_{link}", f"{offer.slot.kind}.appends_{link}")

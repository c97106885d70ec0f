"""One word with a slash that holds the values of two parameters."""

import re
from collections.abc import Iterator
from functools import cache
from zoneinfo import available_timezones

from reach_router.language.lexicon import is_function
from reach_router.language.spans import Span
from reach_router.language.units import units_by_word
from reach_router.matching.arguments.joints import Joint
from reach_router.matching.arguments.offers.identifiers import in_accepted_case
from reach_router.matching.arguments.offers.offer import Doubt, Offer
from reach_router.matching.arguments.scene import Scene

_TWO_PARTS = re.compile(r"([A-Za-z0-9][\w.-]*)/([\w.-]+)")
# Added to the better score of the whole word as one of the two values, by whether they are related.
_FILLS_BOTH = {True: 6.0, False: 1.5}
# A genre or a place before a slash is more often the first of two choices.
_NAMING_SORTS = ("other", "name", "identifier", "organization")


def joined_offers(scene: Scene) -> Iterator[Offer]:
    for joint, span, values in _splits(scene):
        yield Offer(dict(zip(joint[:2], values, strict=True)), span.start, span.end, "joined")


def scored_joined_offers(scene: Scene, scored: list[Offer]) -> Iterator[Offer]:
    """They compete with the `scored` offers, so "feature/login" stays whole where it fits better so."""
    for offer in joined_offers(scene):
        joint = next(joint for joint in scene.profile.joints if joint[:2] == tuple(offer.values))
        wholes = [
            whole.score
            for whole in scored
            if whole.slot in offer.values and (whole.start, whole.end) == (offer.start, offer.end)
        ]
        if not (wholes or joint.related):
            continue
        offer.score = max([*wholes, 0.0] if joint.related else wholes) + _FILLS_BOTH[joint.related]
        around = scene.around(offer.start, offer.end)
        offer.negation, offer.correction = around.negation, around.correction
        named = all(slot.sort in _NAMING_SORTS and not slot.pole for slot in offer.values)
        if not joint.related and (scene.profile.tool.writes or not named):
            offer.doubt = Doubt("uncertain_value")
        yield offer


def _splits(scene: Scene) -> Iterator[tuple[Joint, Span, list[str | None]]]:
    if "/" not in scene.text.lower or not scene.profile.joints:
        return
    for span in scene.request.spans:
        match = _TWO_PARTS.fullmatch(span.value) if span.kind in ("code", "quoted") else None
        if match is None or _is_one_value(scene, span, match):
            continue
        for joint in scene.profile.joints:
            values = list(map(in_accepted_case, joint[:2], match.groups()))
            if all(values) and (joint.related or not _is_introduced_as_one(scene, span, joint)):
                yield joint, span, values


def _is_one_value(scene: Scene, span: Span, match: re.Match[str]) -> bool:
    """A date, a fraction, a declared phrase, km/h, his/her or Europe/Paris."""
    outer = scene.request.value_at(span.start)
    parts = [part.lower() for part in match.groups()]
    return (
        (outer is not None and outer.kind != "code" and outer is not span)
        or any((hit.start, hit.end) == (span.start, span.end) for hit in scene.terms)
        or all(part.isdigit() or is_function(part) or part in units_by_word() for part in parts)
        or (match[0][0].isupper() and match[0] in _time_zones())
    )


def _is_introduced_as_one(scene: Scene, span: Span, joint: Joint) -> bool:
    """As in "branch feature/login"."""
    return any(
        gap == 0 and "name" in links.get(slot, ())
        for gap, links in scene.around(span.start, span.end).before
        for slot in joint[:2]
    )


@cache
def _time_zones() -> frozenset[str]:
    return frozenset(available_timezones())

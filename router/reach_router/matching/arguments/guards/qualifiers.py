"""Words that change what a bound value means: "or", "over", "about", "by"."""

from collections.abc import Iterator

from reach_router.language.lexicon import words
from reach_router.language.request import Cue
from reach_router.language.units import DURATIONS
from reach_router.language.words import stem
from reach_router.matching.arguments.guards.reading import NEAR, GuardHit, Reading
from reach_router.matching.arguments.offers.offer import Offer
from reach_router.matching.arguments.slots import HIGH_POLES, LOW_POLES


def qualifier_findings(reading: Reading, offer: Offer) -> Iterator[GuardHit]:
    yield from _alternatives(reading, offer)
    yield from _negations(reading, offer)
    yield from _corrections(reading, offer)
    if offer.slot.kind != "number":
        return
    view, start, end = reading.view, offer.start, offer.end
    before = [cue for cue in reading.cues_in(start - NEAR, start) if view.gap(cue.end, start) == 0][-1:]
    after = [
        cue for cue in reading.cues_in(end, end + NEAR) if not view.text.lower[end : cue.start].strip(" -")
    ]
    bounds = _with_role(before, "min", "max") + _with_role(after, "min_after", "max_after")
    if bounds and _is_unmet_bound(reading, offer, bounds[0]):
        span = min(start, bounds[0].start), max(end, bounds[-1].end)
        yield GuardHit("unsupported_filter", *span, reading.phrase(bounds[0]))
    if not reading.strict or view.profile.partner(offer.slot):
        return
    for cue in _with_role(before, "approximation") + _with_role(after, "approximation_after"):
        yield _about("approximate_value", reading, offer, cue)
    changes = [] if _with_role(before, "to") else _changes_before(reading, offer)
    for cue in changes + _with_role(after, "relative_after"):
        yield _about("relative_value", reading, offer, cue)


def _with_role(cues: list[Cue], *roles: str) -> list[Cue]:
    return [cue for cue in cues if not cue.value.isdisjoint(roles)]


def _about(code: str, reading: Reading, offer: Offer, cue: Cue) -> GuardHit:
    start, end = min(offer.start, cue.start), max(offer.end, cue.end)
    return GuardHit(code, start, end, reading.phrase(cue), offer.slot.name)


def _negations(reading: Reading, offer: Offer) -> Iterator[GuardHit]:
    """A flag may be false, and prose may say anything. Any other value is not meant after "not"."""
    view = reading.view
    if offer.slot.kind in ("boolean", "text") or offer.source == "meaning":
        return
    cue = view.around(offer.start, offer.end).negation or (
        view.negation_before(offer.start, 1) if offer.slot.kind == "enum" else None
    )
    if cue and view.text.lower[cue.end : cue.end + 1] == ".":
        return  # tracking no. 77
    if cue and not reading.is_bound(cue.start, cue.end) and not reading.verbs_in(cue.end, offer.start):
        yield GuardHit("negated_value", min(cue.start, offer.start), max(cue.end, offer.end))


def _corrections(reading: Reading, offer: Offer) -> Iterator[GuardHit]:
    """The 417 of "417, sorry, 471" is no argument, not even of a list."""
    if end := reading.view.corrected_by(offer.start, offer.end):
        yield GuardHit("alternative", offer.start, end, "", offer.slot.name)


def _alternatives(reading: Reading, offer: Offer) -> Iterator[GuardHit]:
    if not reading.strict and (offer.slot.parameter.many or offer.slot.kind == "text"):
        return
    for cue in reading.cues_in(offer.end, offer.end + NEAR, "alternative"):
        segment = reading.segment_at(cue.start)
        if cue.start <= offer.end + 2 and not segment.talk:
            yield GuardHit("alternative", offer.start, segment.end, "", offer.slot.name)


def _is_unmet_bound(reading: Reading, offer: Offer, cue: Cue) -> bool:
    slot = offer.slot
    around = reading.view.around(offer.start, offer.end)
    poles = {pole.removesuffix("_after").rstrip("0") for pole in around.poles}
    # "Take it up to 24" gives a target.
    if ("min" in poles) == ("max" in poles) or ("update" in reading.action.kinds and "to" in poles):
        return False
    if "max" in poles:
        is_a_bound = not set(slot.name_stems).isdisjoint(map(stem, words("bound_name")))  # "within" a radius
        return slot.pole not in HIGH_POLES and slot.sort != "limit" and not is_a_bound
    # "over 60 months" gives a term.
    is_duration = slot.sort == "duration" or (slot.unit is not None and slot.unit.dimension in DURATIONS)
    return slot.pole not in LOW_POLES and not (is_duration and reading.phrase(cue) in words("function"))


def _changes_before(reading: Reading, offer: Offer) -> list[Cue]:
    """The "raise" of "raise it 50", where the slot takes the new value and not the change."""
    takes_change = not set(offer.slot.name_stems).isdisjoint(map(stem, words("change_name")))
    if takes_change or "update" not in reading.action.kinds:
        return []
    left = max(reading.segment_at(offer.start).start, offer.start - 2 * NEAR)
    return _with_role(reading.cues_in(left, offer.start, "relative", "to")[-1:], "relative")

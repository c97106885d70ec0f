"""Cues that a call passes over. For wording whose verb the other guards do not know."""

from collections.abc import Iterator

from reach_router.language.request import Request
from reach_router.language.words import stem
from reach_router.matching.arguments.guards.reading import GuardHit, Reading
from reach_router.matching.arguments.offers.offer import Offer
from reach_router.matching.arguments.rule_slots import says_more

PROSE = ("prose", "title")
_HEDGES = frozenset({"negation", "negation_after", "prohibition", "alternative", "retraction"})


def hedge_findings(reading: Reading) -> Iterator[GuardHit]:
    hedges = _HEDGES | {"restriction"} if reading.strict else _HEDGES
    for cue in reading.cues:
        if "courtesy" in cue.value:
            continue
        end = max(cue.end, reading.segment_at(cue.start).end)
        opens = not reading.weighty_words(0, cue.start) and not reading.is_bound(0, cue.start)
        adds = "conjunction" in cue.value and not reading.is_bound(cue.end, end)
        if "prohibition" in cue.value and opens:
            yield GuardHit("negated_action", cue.start, end, reading.phrase(cue))
        elif cue.value & hedges or (adds and unknown_words(reading, cue.end, end)):
            yield GuardHit("unexplained_words", cue.start, end, reading.phrase(cue))


def swallows_a_demand(request: Request, offer: Offer) -> bool:
    """Whether a name holds a hedge or a second action. Prose and quotations may say anything."""
    slot, span = offer.slot, request.value_at(offer.start)
    if slot.kind != "text" or slot.sort in PROSE or (span and offer.end <= span.end):
        return False
    return says_more(slot, [], request, offer.start, offer.end)


def unknown_words(reading: Reading, start: int, end: int) -> list[str]:
    known = reading.view.profile.vocabulary | {
        word for verb in reading.own_verbs for word in verb.key.split()
    }
    return [word for word in reading.weighty_words(start, end) if stem(word) not in known]

"""How well a whole assignment accounts for a request. The network scores each slot by itself."""

import re
from collections.abc import Iterator, Sequence
from itertools import groupby

from reach_router.language.spans import Span, mask
from reach_router.language.text import Text, is_han
from reach_router.language.words import split_name, stem
from reach_router.matching.arguments.assignment import Assignment
from reach_router.matching.arguments.example_stats import shape_of
from reach_router.matching.arguments.offers.offer import Offer
from reach_router.matching.arguments.slots import CHOICES, Slot
from reach_router.matching.arguments.tool_view import ToolView
from reach_router.matching.network.network import Parse
from reach_router.matching.network.roles import Role
from reach_router.matching.network.schemas import covered
from reach_router.matching.network.words import Word

# In log odds, and chosen on held-out catalogues.
_VALUE = 1.0  # for each word of a value that is bound, and against each other word that is bound with it
_CHOICE = 1.0  # for binding words that put a choice
_TOLD = -4.0  # for reading a choice into a reason or a greeting
_POLE = 2.0  # for the end of a range or a move that "from" or "at least" points to, and against the other
_NUMBER = 1.0  # for text that keeps the number at its end, which would else be left over
_ZONE = 8.0  # for Europe/Paris in a slot that takes a time zone
_SHAPE = 1.5  # for a value that looks like those of the examples, and against one that does not
_OWN_WORD = -15.0  # for reading the check of "check my balance" as the member checking
_NAMED = 3.0  # for the 7 of "agent 7", in the one numeric id whose words have "agent"
_CORRECTED = 5.0  # for the 471 of "417, sorry, 471", and three times that against the 417
_CUT = -6.0  # for each literal that is cut, and for a text that leaves a bracket open
_OTHER_END = {"from": "to", "to": "from", "min": "max", "max": "min"}


def reward(offer: Offer, view: ToolView, parse: Parse) -> float:
    """What is added to an offer's score."""
    roles = parse.roles[covered(parse.words, offer.start, offer.end)]
    is_slip = view.corrected_by(offer.start, offer.end) is not None
    cued = _POLE * _pole_agreement(offer, view) + _CORRECTED * (_corrects(offer, view) - 3 * is_slip)
    if offer.source == "text" and offer.slot.kind == "text":
        cued += _NUMBER * any(
            span.kind == "number" for span in view.request.values_in(offer.end - 1, offer.end)
        )
        written = view.text.plain[offer.start : offer.end]
        cued += _CUT * (sum(map(written.count, "([{")) > sum(map(written.count, ")]}")))
    cued += _ZONE * (
        offer.slot.wants_zone
        and any(span.form == "zone" for span in view.request.values_in(offer.start, offer.end))
    )
    cued += _SHAPE * _shape_agreement(offer, view) + _NAMED * _is_a_named_id(offer, view)
    if offer.slot.kind in CHOICES:
        told = float(roles[:, Role.ASIDE].sum()) / max(len(roles), 1)
        opening = view.cues_in(offer.start, offer.end)[:1]
        for cue in opening:
            if "courtesy" in cue.value and cue.start == offer.start:
                told = 1 + (cue.end == offer.end)  # nothing but "when you get a chance" chooses nothing
        cued += _OWN_WORD * _only_names_the_tool(offer, view)
        return cued + _CHOICE * float(roles[:, Role.CHOICE].max(initial=0)) + _TOLD * told
    strays = 0.0 if offer.source == "quoted" else (1 - roles[:, Role.VALUE] - roles[:, Role.CHOICE]).sum()
    return cued + _VALUE * float(roles[:, Role.VALUE].sum() - strays)


def _pole_agreement(offer: Offer, view: ToolView) -> int:
    slot = offer.slot
    if len(offer.values) > 1:  # "from last week" is all of that week, unless another date ends it
        dates = sum(span.kind == "when" for span in view.request.values)
        return 2 * (offer.source == "date" and dates == 1 and len(set(map(str, offer.values.values()))) > 1)
    if slot.pole is None:
        return 0
    poles = view.around(offer.start, offer.end).poles
    cued = {pole.removesuffix("0").removesuffix("_after") for pole in poles}
    weight = 2 if slot.pole in ("min", "max") else 1  # "at most" has fewer meanings than "to"
    return weight * ((slot.pole in cued) - (_OTHER_END[slot.pole] in cued))


def _shape_agreement(offer: Offer, view: ToolView) -> int:
    """Where every example of a value has digits, "3" is likelier than "studio 3"."""
    shapes, value = view.profile.example_stats.shapes.get(offer.slot), offer.values[offer.slot]
    if not shapes or not isinstance(value, str) or offer.slot.kind not in ("text", "id"):
        return 0
    return (1 if shape_of(value) in shapes else -1) * all("9" in shape for shape in shapes)


def _only_names_the_tool(offer: Offer, view: ToolView) -> bool:
    written, member = view.text.lower[offer.start : offer.end], str(offer.values[offer.slot]).lower()
    is_inflected = member != written and stem(member) == stem(written)
    return is_inflected and written in split_name(view.profile.tool.id).split()


def _is_a_named_id(offer: Offer, view: ToolView) -> bool:
    if offer.source != "number" or offer.slot.sort != "identifier":
        return False
    return any(
        not gap and links.keys() == {offer.slot} for gap, links in view.around(offer.start, offer.end).before
    )


def _corrects(offer: Offer, view: ToolView) -> bool:
    value = view.request.value_at(offer.start)
    cue = value and offer.end <= value.end and view.correction_before(value.start)
    return bool(
        value and cue and any(earlier.kind == value.kind for earlier in view.request.values_in(0, cue.start))
    )


def without_cuts(beam: list[Assignment], parse: Parse) -> list[Assignment]:
    """The beam again, with those assignments put back that would cut a literal."""
    if not any(
        word.literal and word.end - word.start < word.literal.end - word.literal.start for word in parse.words
    ):
        return beam
    cuts = (len(list(cut_literals(state, parse.words, parse.request.text))) for state in beam)
    weighed = [
        state._replace(score=state.score + _CUT * count) for state, count in zip(beam, cuts, strict=True)
    ]
    return sorted(weighed, key=lambda state: -state.score)


def cut_literals(state: Assignment, words: Sequence[Word], text: Text) -> Iterator[tuple[Span, Slot]]:
    """A cut path names another file. A literal is taken whole, or shared out among several parameters."""
    for literal, parts in groupby(words, key=lambda word: word.literal):
        takers = (
            [offer for offer in state.offers if literal.overlaps(offer.start, offer.end)] if literal else []
        )
        if literal and takers:
            taken = state.occupied
            for offer in takers:  # the m/s of 25 m/s goes with its number
                taken |= mask(offer.start, offer.end) if offer.source == "number" else 0
            rest = [
                text.lower[part.start : part.end] for part in parts if not taken & mask(part.start, part.end)
            ]
            lacks_its_name = text.lower[literal.start] == "." and takers[0].start == literal.start > 0
            if (
                literal.open_ended
                or (lacks_its_name and is_han(text.lower[literal.start - 1]))
                or not _may_be_left(literal, takers, rest)
            ):
                yield literal, takers[0].slot


def _may_be_left(literal: Span, takers: list[Offer], rest: list[str]) -> bool:
    """The marks between parts, the rest of a link, and a label such as the "limit" of limit:5."""
    slot = takers[0].slot
    if not rest:
        return len(takers) == 1
    if literal.kind == "url":
        is_part = all(
            offer.slot.sort != "url" and not re.search("[?&=]", str(offer.values[offer.slot]))
            for offer in takers
        )
        return is_part and (len(takers) > 1 or slot.kind == "number" or slot.sort == "identifier")
    named = [part for part in rest if any(map(str.isalnum, part))]
    if not named:
        if any("/" in str(offer.values[offer.slot]) and offer.slot.sort != "file" for offer in takers):
            return False  # acme/api/v2 has more than one way to be two values
        return len(takers) > 1 or literal.form in ("channel", "handle")
    return literal.form == "key" and len(named) == 1 and stem(named[0]) in slot.name_stems[-1:]

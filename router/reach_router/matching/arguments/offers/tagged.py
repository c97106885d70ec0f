"""What the tagger proposes: as evidence for other offers or, given enough examples, as offers."""

import math
from collections import defaultdict
from collections.abc import Iterator

from reach_router.matching.arguments.offers.offer import Offer
from reach_router.matching.arguments.profile import Profile
from reach_router.matching.arguments.slots import Slot
from reach_router.matching.arguments.tagger import TaggedSpan, Tagging
from reach_router.matching.arguments.tool_view import ToolView

# With this many labelled examples, the tagger knows a tool's free text better than general features do.
_ENOUGH_EXAMPLES = 16
# Leaving a value out costs as much as a wrong one, so a little under even odds is enough.
_BENEFIT_OF_DOUBT = 0.2
_LEAST_CHANCE = 0.01
_AGREEMENT = 3.0  # what a sure proposal adds to the log odds of an offer in the same words
_FEWEST_TO_OFFER = 4  # labelled values, before a proposal that the network did not make is offered


class Tagged:
    """A tagger's proposals for one request."""

    def __init__(self, view: ToolView, tagging: Tagging | None) -> None:
        self._view = view
        self._support = tagging.support if tagging else {}
        self._proposals: dict[str, list[TaggedSpan]] = defaultdict(list)
        for proposal in tagging.proposals if tagging else ():
            self._proposals[proposal.parameter].append(proposal)

    @staticmethod
    def can_decide(profile: Profile, slot: Slot) -> bool:
        is_free = slot.kind in ("text", "id") and not slot.parameter.pattern and slot not in profile.list_of
        return is_free and profile.labelled >= _ENOUGH_EXAMPLES

    def knows(self, slot: Slot) -> bool:
        """Whether the tagger alone finds this slot's values."""
        is_shown = slot.name in self._support or not slot.parameter.required
        return is_shown and self.can_decide(self._view.profile, slot)

    def offers(self) -> Iterator[Offer]:
        view = self._view
        for slot in view.profile.slots:
            proposals = self._proposals[slot.name]
            alone = self.knows(slot)
            absent = max(_LEAST_CHANCE, 1 - sum(proposal.probability for proposal in proposals))
            for proposal in proposals if alone or slot.kind in ("text", "enum") else ():
                start, end = proposal.start, proposal.end
                if (
                    not alone
                    and slot.kind == "enum"
                    and (proposal.value is None or view.terms_in(start, end))
                ):
                    continue
                if slot.kind == "enum" and view.misleads(slot, proposal.value, start, end):
                    continue
                quoted = view.request.value_at(start)
                if quoted and quoted.kind == "quoted" and quoted.figure and not alone:
                    continue
                value = view.text.words(start, end) if proposal.value is None else proposal.value
                if not slot.parameter.accepts(value):
                    continue
                offer = Offer({slot: value}, start, end, "tagger")
                rest = max(_LEAST_CHANCE, 1 - proposal.probability) if slot.parameter.many else absent
                offer.score = math.log(proposal.probability / rest) + (
                    _BENEFIT_OF_DOUBT if alone else -_AGREEMENT / 2
                )
                if alone or self._support.get(slot.name, 0) >= _FEWEST_TO_OFFER:
                    yield offer

    def weigh(self, offer: Offer) -> None:
        """Add the tagger's opinion to an offer's score."""
        slot = offer.slot
        if slot.name not in self._support:
            return
        exact = slot.kind == "text" and offer.source != "quoted"
        chance = sum(
            proposal.probability
            for proposal in self._proposals[slot.name]
            if (
                (proposal.start, proposal.end) == (offer.start, offer.end)
                if exact
                else offer.start < proposal.end and proposal.start < offer.end
            )
        )
        offer.score += _AGREEMENT * min(1.0, chance)

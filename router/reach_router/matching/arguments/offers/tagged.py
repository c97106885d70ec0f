"""What the tagger proposes: as evidence for other offers or, given enough examples, as offers."""

import math
from collections import defaultdict
from collections.abc import Iterator

from reach_router.matching.arguments.offers.offer import Offer
from reach_router.matching.arguments.scene import Scene
from reach_router.matching.arguments.slots import Slot
from reach_router.matching.arguments.tagger import Proposal, Tagging

# With this many labelled examples, the tagger knows a tool's free text better than general features do.
_ENOUGH_EXAMPLES = 16
# Leaving a value out costs as much as a wrong one, so a little under even odds is enough.
_BENEFIT_OF_DOUBT = 0.2
_LEAST_CHANCE = 0.01


class Tagged:
    def __init__(self, scene: Scene, tagging: Tagging | None) -> None:
        self._scene = scene
        self._support = tagging.support if tagging else {}
        self._proposals: dict[str, list[Proposal]] = defaultdict(list)
        for proposal in tagging.proposals if tagging else ():
            self._proposals[proposal.parameter].append(proposal)

    def knows(self, slot: Slot) -> bool:
        """Whether the tagger alone finds this slot's values."""
        return (
            slot.kind in ("text", "id")
            and not slot.parameter.pattern
            and self._scene.profile.labelled >= _ENOUGH_EXAMPLES
            and (slot.name in self._support or not slot.parameter.required)
        )

    def offers(self) -> Iterator[Offer]:
        scene = self._scene
        for slot in scene.profile.slots:
            proposals = self._proposals[slot.name]
            alone = self.knows(slot)
            absent = max(_LEAST_CHANCE, 1 - sum(proposal.probability for proposal in proposals))
            for proposal in proposals if alone or slot.kind in ("text", "enum") else ():
                start, end = proposal.start, proposal.end
                if (
                    not alone
                    and slot.kind == "enum"
                    and (proposal.value is None or scene.terms_in(start, end))
                ):
                    continue
                quoted = scene.request.value_at(start)
                if quoted and quoted.kind == "quoted" and quoted.figure and not alone:
                    continue
                value = scene.text.words(start, end) if proposal.value is None else proposal.value
                if not slot.parameter.accepts(value):
                    continue
                offer = Offer({slot: value}, start, end, "tagger")
                if alone:
                    rest = max(_LEAST_CHANCE, 1 - proposal.probability) if slot.parameter.many else absent
                    offer.score = math.log(proposal.probability / rest) + _BENEFIT_OF_DOUBT
                yield offer

    def weigh(self, offer: Offer) -> None:
        """Add the tagger's opinion to an offer's features."""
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
        trust = min(3.0, max(1.0, self._support[slot.name] / _ENOUGH_EXAMPLES * 2))
        offer.features[f"{slot.kind}.tagged"] = trust * min(1.0, chance)
        offer.features[f"{slot.kind}.untagged"] = trust * (chance == 0)

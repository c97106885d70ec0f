"""A call whose words were chosen outside the binder, held to the binder's guards."""

from collections.abc import Callable, Iterator, Sequence
from typing import Any

from reach_router.catalog.schema import nest
from reach_router.core.decision import Origin
from reach_router.language.request import Request
from reach_router.matching.arguments.assignment import Assignment
from reach_router.matching.arguments.binder import Binder
from reach_router.matching.arguments.binding import Binding
from reach_router.matching.arguments.guards.intent import REFUSALS, intent_findings
from reach_router.matching.arguments.guards.qualifiers import qualifier_findings
from reach_router.matching.arguments.guards.reading import Finding
from reach_router.matching.arguments.guards.values import value_findings
from reach_router.matching.arguments.offers.offer import Offer
from reach_router.matching.arguments.slots import Slot
from reach_router.matching.arguments.stretches import Stretches
from reach_router.matching.retrieval.encoding import Encoding

# The request says something that no single call expresses, however its words are bound.
FIRM = REFUSALS | {"condition", "alternative", "second_action", "negated_value"}


class Site:
    """One request and one tool."""

    def __init__(
        self, binder: Binder, tool_id: str, request: Request, encode: Callable[[], Encoding]
    ) -> None:
        self.knowledge = binder.knowledge(tool_id)
        self.profile = self.knowledge.profile
        self.request = request
        self.scene, self.semantics = binder.look(tool_id, request, encode)
        self.stretches = Stretches(self.scene)


class StatedCall:
    def __init__(self, site: Site, offers: Sequence[Offer], implied: dict[Slot, Any]) -> None:
        """`implied` are the values that no one offer holds."""
        filled = {*implied, *(slot for offer in offers for slot in offer.values)}
        chosen = Assignment(0.0, tuple(offers), filled=sum(slot.bit for slot in filled))
        self._rivals = site.stretches.parsed
        self.binding = Binding(site.scene, site.semantics, site.knowledge.action, self._rivals, [chosen])
        self.values = self.binding.values | implied

    @property
    def arguments(self) -> dict[str, Any]:
        in_order = sorted(self.values, key=lambda slot: slot.index)
        return nest({slot.parameter: self.values[slot] for slot in in_order})

    def origins(self, source: str) -> dict[str, Origin]:
        text, origins = self.binding.scene.text, {}
        for slot in sorted(self.values, key=lambda slot: slot.index):
            own = [offer for offer in self.binding.best.offers if slot in offer.values]
            start, end = text.source(own[0].start, own[-1].end) if own else (0, 0)
            origins[slot.name] = Origin(words=text.original[start:end], start=start, end=end, source=source)
        return origins

    def findings(self) -> Iterator[Finding]:
        """Of every guard but the one for unknown words, which needs the encoder."""
        reading, chosen = self.binding.reading, self.binding.best
        yield from intent_findings(reading)
        yield from value_findings(reading, chosen, self._rivals)
        for offer in chosen.offers:
            yield from qualifier_findings(reading, offer)

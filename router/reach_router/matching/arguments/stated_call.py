"""A call whose words were chosen outside the binder, held to the binder's guards."""

from collections.abc import Iterator, Sequence
from typing import Any

from reach_router.catalog.schema import nest
from reach_router.core.decision import Origin
from reach_router.language.request import Request
from reach_router.matching.arguments.assignment import Assignment
from reach_router.matching.arguments.binding import Binding
from reach_router.matching.arguments.guards.intent import REFUSALS, intent_findings
from reach_router.matching.arguments.guards.qualifiers import qualifier_findings
from reach_router.matching.arguments.guards.reading import GuardHit
from reach_router.matching.arguments.guards.values import value_findings
from reach_router.matching.arguments.knowledge import Knowledge
from reach_router.matching.arguments.offers.offer import Offer
from reach_router.matching.arguments.slots import Slot
from reach_router.matching.arguments.span_reader import SpanReader
from reach_router.matching.arguments.tool_view import ToolView

# The request says something that no single call expresses, however its words are bound.
FIRM = REFUSALS | {"condition", "alternative", "second_action", "negated_value"}


class ToolRequest:
    """One request and one tool."""

    def __init__(self, knowledge: Knowledge, request: Request) -> None:
        self.knowledge = knowledge
        self.profile = knowledge.profile
        self.request = request
        self.view = ToolView(request, self.profile)
        self.span_reader = SpanReader(self.view)


class StatedCall:
    """The arguments, origins and doubts of a call whose offers are given."""

    def __init__(self, tool_request: ToolRequest, offers: Sequence[Offer], implied: dict[Slot, Any]) -> None:
        """`implied` are the values that no one offer holds."""
        filled = {*implied, *(slot for offer in offers for slot in offer.values)}
        chosen = Assignment(0.0, tuple(offers), filled=sum(slot.bit for slot in filled))
        self.binding = Binding(
            tool_request.view, tool_request.knowledge, tool_request.span_reader.parsed, [chosen]
        )
        self.values = self.binding.values | implied

    @property
    def arguments(self) -> dict[str, Any]:
        in_order = sorted(self.values, key=lambda slot: slot.index)
        return nest({slot.parameter: self.values[slot] for slot in in_order})

    def origins(self, source: str) -> dict[str, Origin]:
        text, origins = self.binding.view.text, {}
        for slot in sorted(self.values, key=lambda slot: slot.index):
            own = [offer for offer in self.binding.best.offers if slot in offer.values]
            start, end = text.source(own[0].start, own[-1].end) if own else (0, 0)
            origins[slot.name] = Origin(words=text.original[start:end], start=start, end=end, source=source)
        return origins

    def findings(self) -> Iterator[GuardHit]:
        reading, chosen = self.binding.reading, self.binding.best
        yield from intent_findings(reading)
        yield from value_findings(reading, chosen, self.binding.offers)
        for offer in chosen.offers:
            yield from qualifier_findings(reading, offer)

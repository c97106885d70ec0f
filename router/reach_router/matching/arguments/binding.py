"""One request bound to one tool: its arguments, and the other readings that it may have."""

import math
from collections import defaultdict
from functools import cached_property
from typing import Any

from reach_router.catalog.schema import nest
from reach_router.core.decision import Issue, Origin
from reach_router.language.lexicon import words
from reach_router.language.spans import mask
from reach_router.matching.arguments.assignment import Assignment, chances_of
from reach_router.matching.arguments.guards.reading import GuardHit, Reading
from reach_router.matching.arguments.issues import make_issue
from reach_router.matching.arguments.knowledge import Knowledge
from reach_router.matching.arguments.offers.offer import Offer
from reach_router.matching.arguments.slots import Slot
from reach_router.matching.arguments.tool_view import ToolView
from reach_router.matching.network.network import Parse


class Binding:
    """The best assignment of a request's words to a tool's slots. `parse` is there if the network ran."""

    def __init__(
        self,
        view: ToolView,
        knowledge: Knowledge,
        offers: list[Offer],
        beam: list[Assignment],
        parse: Parse | None = None,
    ) -> None:
        self.view = view
        self.knowledge = knowledge
        self.offers = offers
        self.parse = parse
        self.best = beam[0]
        self.values = self.best.values()
        self._beam = beam

    @property
    def arguments(self) -> dict[str, Any]:
        return nest(
            {slot.parameter: self.values[slot] for slot in self.view.profile.slots if slot in self.values}
        )

    @property
    def origins(self) -> dict[str, Origin]:
        origins = {}
        for slot in self.values:
            offers = [offer for offer in self.best.offers if slot in offer.values]
            start, end = self.view.text.source(offers[0].start, offers[-1].end)
            words = self.view.text.original[start:end]
            origins[slot.name] = Origin(words=words, start=start, end=end, source=offers[0].source)
        return origins

    @property
    def lacking(self) -> int:
        """How many required slots no words fill."""
        return sum(
            slot.parameter.required and not self.best.filled & slot.bit for slot in self.view.profile.slots
        )

    @cached_property
    def reading(self) -> Reading:
        bound = 0
        for offer in self.best.offers:
            bound |= (
                offer.occupies
                if offer.source in ("number", "object")
                else offer.occupies | mask(offer.start, offer.end)
            )
        return Reading(self.view, self.knowledge.action, bound, len(self.values))

    @cached_property
    def _readings(self) -> list[tuple[float, dict[Slot, Any], dict[Slot, str]]]:
        """The probability of each, its values, and their gists."""
        likely = (pair for pair in zip(chances_of(self._beam), self._beam, strict=True) if pair[0] > 1e-5)
        readings = ((chance, state.values()) for chance, state in likely)
        return [(chance, values, _gists(values)) for chance, values in readings]

    def odds_of(self, values: dict[Slot, Any], temperature: float = 1.0) -> float:
        """The probability that the request states just these values. A higher temperature doubts more."""
        wanted = _gists(values)
        masses = [(chance ** (1 / temperature), gists == wanted) for chance, _, gists in self._readings]
        return math.fsum(mass for mass, is_wanted in masses if is_wanted) / sum(mass for mass, _ in masses)

    @cached_property
    def alternatives(self) -> dict[Slot, list[tuple[float, Any]]]:
        """For each slot that some reading fills, the probability of each value or `None`, best first."""
        found: dict[Slot, dict[str, tuple[float, Any]]] = defaultdict(dict)
        unstated = _gist(None)
        for slot in dict.fromkeys(slot for _, values, _ in self._readings for slot in values):
            for chance, values, gists in self._readings:
                gist = gists.get(slot, unstated)
                known, first_spelling = found[slot].get(gist, (0.0, values.get(slot)))
                found[slot][gist] = known + chance, first_spelling
        return {slot: sorted(own.values(), key=lambda pair: -pair[0]) for slot, own in found.items()}

    def certainty(self, slot: Slot) -> float:
        """The probability that a slot is filled, or left empty, rightly."""
        own = _gist(self.values.get(slot))
        return next((chance for chance, value in self.alternatives.get(slot, ()) if _gist(value) == own), 1.0)

    def likeliest_offer(self, slot: Slot) -> Offer:
        return next(offer for state in self._beam for offer in state.offers if slot in offer.values)

    def issue(self, finding: GuardHit) -> Issue:
        text = self.view.text
        return make_issue(
            finding.code,
            text.language,
            words=text.words(finding.start, finding.end).strip(),
            tool=self.view.profile.tool.id,
            parameter=finding.parameter,
            options=finding.options,
        )


def _gists(values: dict[Slot, Any]) -> dict[Slot, str]:
    return {slot: _gist(value) for slot, value in values.items()}


def _gist(value: Any) -> str:
    """Values that differ only in case, an article or the sign of #general are no cause for a question."""
    written = str(value).lower().lstrip("#@")
    first, _, rest = written.partition(" ")
    return rest if rest and first in words("article") else written

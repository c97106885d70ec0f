"""Binding requests to the tools of one catalogue."""

from collections.abc import Callable
from functools import cache
from pathlib import Path

from propcache.api import cached_property

from reach_router.arguments.assignment import assign, shortlist
from reach_router.arguments.binding import Binding, Habits
from reach_router.arguments.guards.intent import intent_findings
from reach_router.arguments.guards.reading import Reading
from reach_router.arguments.guards.verbs import Action
from reach_router.arguments.offers.offer import Offer
from reach_router.arguments.offers.tagged import Tagged
from reach_router.arguments.probe import probe_for
from reach_router.arguments.profile import Profile
from reach_router.arguments.scene import Scene
from reach_router.arguments.scoring import collect_offers, shipped_weights
from reach_router.arguments.semantics import Semantics, Senses
from reach_router.arguments.slots import Slot
from reach_router.arguments.tagger import Taggers
from reach_router.catalog.catalog import Catalog
from reach_router.preparse.request import Request
from reach_router.retrieval.encoding import Encoder, Encoding

# No example excuses a write from the other guards.
_HABITS_OF_WRITES = ("question", "no_action", "other_action")
# A question stands in for the words that would name the slot.
_ASKED_FOR = 4.0


class Knowledge:
    """What is known of one tool. Each part is worked out when it is first needed."""

    def __init__(self, profile: Profile, encoder: Encoder) -> None:
        self.profile = profile
        self.senses = Senses(profile, encoder)

    @cached_property
    def action(self) -> Action:
        return Action(self.profile)

    @cached_property
    def habits(self) -> Habits:
        """The findings that the tool's own examples raise, and that are therefore ordinary for it."""
        return frozenset(
            (finding.code, finding.trigger)
            for request, values in self.profile.lessons.studied
            for finding in intent_findings(Reading(Scene(request, self.profile), self.action, values))
            if not self.action.changes_things or finding.code in _HABITS_OF_WRITES
        )


class Binder:
    def __init__(
        self, catalog: Catalog, encoder: Encoder, cache_dir: Path | None, previous: "Binder | None" = None
    ) -> None:
        """Keeps what `previous`, which has the same encoder, worked out for tools that have not changed."""
        self._catalog = catalog
        self._encoder = encoder
        self._taggers = Taggers(catalog, encoder, cache_dir)
        self._known: dict[str, Knowledge] = {}
        if previous:
            self._inherit(previous)

    def _inherit(self, previous: "Binder") -> None:
        catalog = self._catalog
        for tool_id, knowledge in previous._known.copy().items():
            same_tool = catalog.by_id.get(tool_id) == knowledge.profile.tool
            if same_tool and catalog.meanings.get(tool_id) == previous._catalog.meanings.get(tool_id):
                self._known[tool_id] = knowledge
                self._taggers.inherit(tool_id, previous._taggers)

    def knowledge(self, tool_id: str) -> Knowledge:
        if tool_id not in self._known:
            profile = Profile(self._catalog[tool_id], self._catalog.meanings.get(tool_id, ()))
            # Two threads may get here; both go on with whichever came first.
            self._known.setdefault(tool_id, Knowledge(profile, self._encoder))
        return self._known[tool_id]

    def bind(self, tool_id: str, request: Request, encode: Callable[[], Encoding]) -> Binding:
        scene, semantics = self.look(tool_id, request, encode)
        return self._choose(scene, semantics, self.offers(scene, semantics, encode))

    def bind_only(self, tool_id: str, slots: list[Slot], answer: Request) -> Binding | None:
        """Bind an answer to the slots that were asked about. `None` if it holds a doubt or another value."""
        encode = cache(lambda: self._encoder.encode(answer.text.plain))
        scene, semantics = self.look(tool_id, answer, encode)
        asked = [
            offer
            for offer in self.offers(scene, semantics, encode)
            if offer.values.keys() <= set(slots) and offer.source != "meaning"
        ]
        for offer in asked:
            offer.score = _ASKED_FOR
        binding = self._choose(scene, semantics, asked)
        stated = [(span.start, span.end) for span in answer.values] + [hit[:2] for hit in scene.terms]
        whole = all(binding.reading.is_bound(start, end) for start, end in stated)
        return binding if whole and not any(offer.doubt for offer in binding.best.offers) else None

    def look(self, tool_id: str, request: Request, encode: Callable[[], Encoding]) -> tuple[Scene, Semantics]:
        knowledge = self.knowledge(tool_id)
        profile = knowledge.profile
        probe = probe_for(self._encoder) if profile.slots and request.text.language == "en" else None
        return Scene(request, profile), Semantics(knowledge.senses, encode, probe)

    def offers(self, scene: Scene, semantics: Semantics, encode: Callable[[], Encoding]) -> list[Offer]:
        profile = scene.profile
        if not profile.slots:
            return []
        tagging = self._taggers.tag(profile.tool.id, scene.text, encode()) if profile.labelled else None
        return collect_offers(scene, semantics, Tagged(scene, tagging))

    def _choose(self, scene: Scene, semantics: Semantics, offers: list[Offer]) -> Binding:
        weights = shipped_weights(probed=semantics.probe is not None) if offers else {}
        offers = shortlist(offers, weights)
        action = self.knowledge(scene.profile.tool.id).action
        return Binding(scene, semantics, action, offers, assign(scene, offers, weights))

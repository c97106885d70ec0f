"""Binding requests to the tools of one catalogue."""

from collections.abc import Callable
from functools import cache, partial
from importlib import import_module
from pathlib import Path

from reach_router.catalog.catalog import Catalog
from reach_router.core.progress import track
from reach_router.language.request import Request
from reach_router.language.text import Text
from reach_router.matching.arguments.assignment import assign, shortlist
from reach_router.matching.arguments.binding import Binding
from reach_router.matching.arguments.knowledge import Knowledge, study
from reach_router.matching.arguments.offers.joined import scored_joined_offers
from reach_router.matching.arguments.offers.offer import Offer
from reach_router.matching.arguments.offers.tagged import Tagged
from reach_router.matching.arguments.probe import probe_for
from reach_router.matching.arguments.scene import Scene
from reach_router.matching.arguments.scoring import collect_offers, shipped_weights
from reach_router.matching.arguments.semantics import Semantics
from reach_router.matching.arguments.slots import Slot
from reach_router.matching.arguments.tagger import Taggers
from reach_router.matching.retrieval.encoding import Encoder, Encoding

# A question stands in for the words that would name the slot.
_ASKED_FOR = 4.0
# A small router should cost milliseconds to make, and a large one should not take minutes to load.
_FEWEST_EXAMPLES_PREPARED = 50
_MOST_PREPARED = 200


class Binder:
    def __init__(
        self, catalog: Catalog, encoder: Encoder, cache_dir: Path | None, previous: "Binder | None" = None
    ) -> None:
        """Keeps what `previous`, which has the same encoder, worked out for tools that have not changed."""
        self._catalog = catalog
        self._encoder = encoder
        self._taggers = Taggers(catalog, encoder, cache_dir)
        self._known: dict[str, Knowledge] = {}
        self._prepared: set[str] = set()
        self._notes = study(catalog, encoder, cache_dir, self._inherit(previous) if previous else {})

    def _inherit(self, previous: "Binder") -> dict[str, bytes]:
        kept = self._catalog.unchanged_since(previous._catalog)
        self._prepared = previous._prepared & kept
        for tool_id in kept.intersection(previous._known.copy()):
            self._known[tool_id] = previous._known[tool_id]
            self._taggers.inherit(tool_id, previous._taggers)
        return {tool_id: notes for tool_id, notes in previous._notes.items() if tool_id in kept}

    def prepare(self) -> None:
        """Do now what the first request for each tool would wait for."""
        tools = [tool for tool in self._catalog if tool.examples][:_MOST_PREPARED]
        if sum(len(tool.examples) for tool in tools) < _FEWEST_EXAMPLES_PREPARED:
            return
        for tool in track([tool for tool in tools if tool.id not in self._prepared], "Preparing tools"):
            self._prepared.add(tool.id)
            knowledge = self.knowledge(tool.id)
            knowledge.senses.prepare()
            by_language = {Text(example.text).language: example.text for example in tool.examples}
            if "zh" in by_language:
                import_module("cn2an")  # slow, and the examples may have no number in characters
            for text in by_language.values() if tool.leaves else ():
                request = Request.undated(text)
                binding = self.bind(
                    tool.id, request, cache(partial(self._encoder.encode, request.text.plain))
                )
                binding.issues(knowledge.habits)

    def knowledge(self, tool_id: str) -> Knowledge:
        if tool_id not in self._known:
            tool, meanings = self._catalog[tool_id], self._catalog.meanings.get(tool_id, ())
            # Two threads may get here; both go on with whichever came first.
            self._known.setdefault(
                tool_id, Knowledge(tool, meanings, self._encoder, self._notes.get(tool_id))
            )
        return self._known[tool_id]

    def bind(self, tool_id: str, request: Request, encode: Callable[[], Encoding]) -> Binding:
        scene, semantics = self.look(tool_id, request, encode)
        offers = self._shortlist(semantics, self.offers(scene, semantics, encode, pruned=True))
        return self._choose(scene, semantics, [*offers, *scored_joined_offers(scene, offers)])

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
        binding = self._choose(scene, semantics, self._shortlist(semantics, asked))
        stated = [(span.start, span.end) for span in answer.values] + [hit[:2] for hit in scene.terms]
        whole = all(binding.reading.is_bound(start, end) for start, end in stated)
        return binding if whole and not any(offer.doubt for offer in binding.best.offers) else None

    def look(self, tool_id: str, request: Request, encode: Callable[[], Encoding]) -> tuple[Scene, Semantics]:
        knowledge = self.knowledge(tool_id)
        profile = knowledge.profile
        probe = probe_for(self._encoder) if profile.slots and request.text.language == "en" else None
        return Scene(request, profile), Semantics(knowledge.senses, encode, probe)

    def offers(
        self, scene: Scene, semantics: Semantics, encode: Callable[[], Encoding], *, pruned: bool = False
    ) -> list[Offer]:
        profile = scene.profile
        if not profile.slots:
            return []
        tagging = self._taggers.tag(profile.tool.id, scene.text, encode()) if profile.labelled else None
        # A tagger's opinion can outweigh any score.
        weights = shipped_weights(probed=True) if pruned and not (tagging and tagging.proposals) else None
        return collect_offers(scene, semantics, Tagged(scene, tagging), weights)

    def _shortlist(self, semantics: Semantics, offers: list[Offer]) -> list[Offer]:
        return shortlist(offers, shipped_weights(probed=semantics.probe is not None)) if offers else []

    def _choose(self, scene: Scene, semantics: Semantics, offers: list[Offer]) -> Binding:
        weights = shipped_weights(probed=semantics.probe is not None) if offers else {}
        action = self.knowledge(scene.profile.tool.id).action
        return Binding(scene, semantics, action, offers, assign(scene, offers, weights))

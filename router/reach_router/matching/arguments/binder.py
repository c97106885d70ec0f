"""Binding requests to the tools of one catalogue."""

from functools import partial
from importlib import import_module
from pathlib import Path

from reach_router.catalog.catalog import Catalog
from reach_router.catalog.gateway import is_whole_query
from reach_router.catalog.tool import Tool
from reach_router.core.progress import track
from reach_router.language.request import Request
from reach_router.language.text import Text
from reach_router.matching.arguments import coverage
from reach_router.matching.arguments.assignment import assign, with_objects
from reach_router.matching.arguments.binding import Binding
from reach_router.matching.arguments.knowledge import Knowledge, study
from reach_router.matching.arguments.offers.offer import Offer
from reach_router.matching.arguments.offers.scored import HOPELESS, Scored
from reach_router.matching.arguments.offers.tagged import Tagged
from reach_router.matching.arguments.offers.typed import typed_offers
from reach_router.matching.arguments.offers.written import written_offer
from reach_router.matching.arguments.slots import Slot
from reach_router.matching.arguments.tagger import Taggers
from reach_router.matching.arguments.tool_view import ToolView
from reach_router.matching.network import network
from reach_router.matching.network.schema_cache import SchemaCache, SchemaText
from reach_router.matching.passes import Passes
from reach_router.matching.retrieval.encoding import Encoder
from reach_router.matching.retrieval.store import digest, recipe

# A read with this many examples is known better by them than by the network, which costs a second pass.
_WELL_SHOWN = 8
# A small router should cost milliseconds to make, and a large one should not take minutes to load.
_FEWEST_EXAMPLES_PREPARED = 50
_FEWEST_TOOLS_PREPARED = 20
_MOST_PREPARED = 200


class Binder:
    """Fills the arguments of any tool of a catalogue."""

    def __init__(
        self, catalog: Catalog, encoder: Encoder, cache_dir: Path | None, previous: "Binder | None" = None
    ) -> None:
        """Keeps what `previous`, which has the same encoder, worked out for tools that have not changed."""
        self._catalog = catalog
        self._encoder = encoder
        self._has_cache = cache_dir is not None
        self._taggers = Taggers(catalog, encoder, cache_dir)
        self.schemas = SchemaCache(cache_dir)
        self._known: dict[str, Knowledge] = {}
        self._prepared: set[str] = set()
        self._notes = study(catalog, cache_dir, self._inherit(previous) if previous else {})

    def _inherit(self, previous: "Binder") -> dict[str, bytes]:
        kept = self._catalog.unchanged_since(previous._catalog)
        self._prepared = previous._prepared & kept
        for tool_id in kept.intersection(previous._known.copy()):
            self._known[tool_id] = previous._known[tool_id]
            self._taggers.inherit(tool_id, previous._taggers)
        return {tool_id: notes for tool_id, notes in previous._notes.items() if tool_id in kept}

    def prepare(self) -> None:
        """Do now what the first request for each tool would wait for."""
        tools = sorted(self._catalog, key=lambda tool: not tool.examples)[:_MOST_PREPARED]
        examples = sum(len(tool.examples) for tool in tools)
        if examples < _FEWEST_EXAMPLES_PREPARED and not (
            self._has_cache and len(tools) >= _FEWEST_TOOLS_PREPARED
        ):
            return
        tools = [tool for tool in tools if tool.id not in self._prepared]
        self._prepared.update(tool.id for tool in tools)
        self.schemas.prepare({self._source_of(tool): partial(self._schema_texts, tool) for tool in tools})
        shown = [tool for tool in tools if tool.examples and tool.leaves]
        for tool in track(shown, "Preparing tools"):
            self.knowledge(tool.id)
            self._taggers.model_of(tool.id)
        # One request in each language loads its tables, and the network.
        samples = {Text(one.text).language: (tool.id, one.text) for tool in shown for one in tool.examples}
        if "zh" in samples:
            import_module("cn2an")  # slow, and the examples may have no number in characters
        for tool_id, text in samples.values():
            self.bind(tool_id, Passes(Request.undated(text), self._encoder))

    def _source_of(self, tool: Tool) -> str:
        meanings = self._catalog.meanings.get(tool.id, ())
        return digest(recipe("matching", "language"), tool.id, tool.description, tool.parameters, meanings)

    def _schema_texts(self, tool: Tool) -> list[SchemaText]:
        knowledge = self.knowledge(tool.id)
        is_read = tool.leaves or not self.is_well_shown(tool.id)
        return network.texts_of(knowledge.text, knowledge.slot_texts) if is_read else []

    def knowledge(self, tool_id: str) -> Knowledge:
        if tool_id not in self._known:
            tool, meanings = self._catalog[tool_id], self._catalog.meanings.get(tool_id, ())
            # Two threads may get here; both go on with whichever came first.
            self._known.setdefault(tool_id, Knowledge(tool, meanings, self._notes.get(tool_id)))
        return self._known[tool_id]

    def is_well_shown(self, tool_id: str) -> bool:
        """Whether its examples say all there is to know of a tool, so that the network need not run."""
        tool = self._catalog[tool_id]
        return not tool.writes and len(tool.examples) >= _WELL_SHOWN and self.knowledge(tool_id).is_all_tagged

    def bind(self, tool_id: str, passes: Passes) -> Binding:
        knowledge, request = self.knowledge(tool_id), passes.request
        profile = knowledge.profile
        view = ToolView(request, profile)
        parse = None if self.is_well_shown(tool_id) else passes.parse
        tags = profile.slots and profile.labelled
        tagged = Tagged(
            view,
            self._taggers.tag(tool_id, request.text, passes.encode(request.text.plain)) if tags else None,
        )
        offers = list(tagged.offers())
        if parse and (slots := [slot for slot in profile.fields if not tagged.knows(slot)]):
            typed = typed_offers(view)
            scores = network.score_slots(parse, knowledge.text, knowledge.slot_texts, typed, self.schemas)
            for offer in Scored(view, parse, knowledge.slot_texts, scores, typed).offers(slots):
                tagged.weigh(offer)
                offer.score += coverage.reward(offer, view, parse)
                offers.append(offer)
        if profile.tool.execution and profile.tool.execution.is_gateway:
            offers = [
                one
                for one in offers
                if one.slot.name != "query"
                or is_whole_query(str(one.values[one.slot]), request.text.lower, one.start, one.end)
            ]
        beam = assign(_distinct(offers))
        beam = [
            with_objects(state, profile) for state in (coverage.without_cuts(beam, parse) if parse else beam)
        ]
        return Binding(view, knowledge, offers, beam, parse)

    def bind_only(self, tool_id: str, slots: list[Slot], answer: Request) -> Binding | None:
        """Bind an answer to the slots that were asked about. `None` if it holds a doubt or another value."""
        knowledge = self.knowledge(tool_id)
        view = ToolView(answer, knowledge.profile)
        offers = [offer for offer in typed_offers(view) if offer.values.keys() <= set(slots)]
        written = (slot for slot in slots if slot.kind in ("id", "structure"))
        offers += (
            written_offer(view, slot, span.start, span.end) for slot in written for span in answer.values
        )
        for offer in offers:
            offer.score = len(offer.values)  # the question stands in for the words that would name the slot
        binding = Binding(view, knowledge, offers, assign(offers))
        stated = [(span.start, span.end) for span in answer.values] + [hit[:2] for hit in view.terms]
        whole = all(binding.reading.is_bound(start, end) for start, end in stated)
        return binding if whole and not any(offer.doubt for offer in binding.best.offers) else None


def _distinct(offers: list[Offer]) -> list[Offer]:
    """The best of those that give the same values in the same words."""
    best: dict[tuple[int, int, str], Offer] = {}
    for offer in sorted(offers, key=lambda offer: offer.score):
        if offer.score > HOPELESS:
            best[offer.slot_bits, offer.occupies, str(list(offer.values.values()))] = offer
    return list(best.values())

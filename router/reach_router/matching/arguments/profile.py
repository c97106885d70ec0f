"""All that binding knows of one tool."""

from collections import defaultdict
from collections.abc import Sequence
from functools import cached_property, lru_cache
from itertools import pairwise
from typing import Literal

from reach_router.catalog.schema import Parameter, flatten
from reach_router.catalog.tables import Meaning
from reach_router.catalog.tool import Tool
from reach_router.language.grammar import grammar_of
from reach_router.language.lexicon import by_initial, concepts_of, is_function, is_light, section
from reach_router.language.phrases import Phrases
from reach_router.language.text import Text, is_han
from reach_router.language.words import split_name, stem, stems
from reach_router.matching.arguments.example_stats import ExampleStats, english_words
from reach_router.matching.arguments.slots import Slot, pairs_of, poles_by_word, slot_for
from reach_router.matching.arguments.terms import Terms

Link = Literal["name", "concept", "description", "learned_before", "learned_after"]
Links = dict[Slot, set[Link]]

# These group words by what they are, not by meaning alike: a city is no other word for an airport.
_BROAD_CONCEPTS = frozenset({"person", "place", "organization", "title", "prose", "identifier", "money"})
_MOST_ITEM_FIELDS = 24


class Profile:
    """A tool's slots, and the words that stand for them and their values."""

    def __init__(self, tool: Tool, meanings: Sequence[Meaning]) -> None:
        self.tool = tool
        self.slots = [
            slot_for(leaf, index, tool.description) for index, leaf in enumerate(tool.leaves.values())
        ]
        self.list_of = _item_fields(self.slots)
        self.fields = [*self.slots, *self.list_of]  # whatever some words of a request can fill
        self.by_name = {slot.name: slot for slot in self.slots}
        self.pairs = pairs_of(self.slots)
        self._partners = {
            one: other for low, high in reversed(self.pairs) for one, other in ((low, high), (high, low))
        }
        self.labelled = sum(example.arguments is not None for example in tool.examples)
        self.terms = Terms(self.fields, meanings)
        self.example_stats = ExampleStats()  # `Knowledge` fills them in

    def partner(self, slot: Slot) -> Slot | None:
        return self._partners.get(slot)

    @cached_property
    def links(self) -> dict[str, Links]:
        """For each stem, the slots that it points to, and how."""
        links: dict[str, Links] = defaultdict(lambda: defaultdict(set))
        for slot in self.slots:
            for word in slot.name_stems:
                if not is_function(word) or len(word) == 1:
                    links[word][slot].add("name")
                for kin in _kin(word, broad=True):
                    links[kin][slot].add("concept")
            for word in slot.description_stems:
                links[word][slot].add("description")
        for word, slots in self.example_stats.before.items():
            for slot in slots:
                links[word][slot].add("learned_before")
        for word, slots in self.example_stats.after.items():
            for slot in slots:
                links[word][slot].add("learned_after")
        return {word: dict(slots) for word, slots in links.items()}

    @cached_property
    def chinese_links(self) -> Phrases[Links]:
        return Phrases({word: slots for word, slots in self.links.items() if is_han(word[0])})

    @cached_property
    def own_stems(self) -> frozenset[str]:
        """The words in which the tool describes itself."""
        return frozenset(stems(f"{split_name(self.tool.id)} {self.tool.title or ''} {self.tool.description}"))

    @cached_property
    def example_stems(self) -> frozenset[str]:
        """The words of its examples, outside their values."""
        return frozenset(self.example_stats.stems)

    @cached_property
    def vocabulary(self) -> frozenset[str]:
        """Every stem that a request may use without saying anything new."""
        known = {*self.own_stems, *self.example_stems}
        for slot in self.slots:
            known |= {*slot.name_stems, *slot.description_stems}
        return frozenset(known | {kin for word in known for kin in _kin(word, broad=False)})

    @cached_property
    def spellings(self) -> frozenset[str]:
        """The English words of the tool and its examples, against which typos are read."""
        texts = [f"{split_name(self.tool.id)} {self.tool.description}"]
        texts += [f"{split_name(slot.name)} {slot.parameter.description}" for slot in self.slots]
        found = self.example_stats.spellings.union(*(english_words(Text(text)) for text in texts))
        return frozenset(word for word in found if stem(word) in self.vocabulary)

    @cached_property
    def spellings_by_initial(self) -> dict[str, list[str]]:
        return by_initial(self.spellings)

    @cached_property
    def direction(self) -> dict[Slot, str | None]:
        """Whether a slot's dates lie behind or ahead, by its own words or else the tool's."""
        of_tool = _direction(f"{split_name(self.tool.id)} {self.tool.description}")
        # That a write speaks of the past does not put the date of what it makes there.
        of_tool = None if of_tool == "past" and self.tool.writes else of_tool
        return {
            slot: _direction(split_name(slot.name)) or _direction(slot.description) or of_tool
            for slot in self.fields
        }


def _item_fields(slots: list[Slot]) -> dict[Slot, Slot]:
    """For each property of the objects in a list, a slot of its own, and the list's."""
    found: dict[Slot, Slot] = {}
    for slot in slots:
        parameter = slot.parameter
        for leaf in (
            flatten(parameter.root, parameter.schema) if parameter.many and slot.kind == "structure" else ()
        ):
            if not leaf.many and len(found) < _MOST_ITEM_FIELDS:
                required = parameter.required and leaf.required
                inner = Parameter(
                    (*parameter.path, *leaf.path), leaf.schema, leaf.schema, required, leaf.root
                )
                found[slot_for(inner, len(slots) + len(found))] = slot
    return found


@lru_cache(maxsize=16_384)
def _kin(word: str, *, broad: bool) -> tuple[str, ...]:
    if word in poles_by_word():
        return ()
    concepts = concepts_of(word)
    if not broad or concepts - _BROAD_CONCEPTS:
        concepts -= _BROAD_CONCEPTS - {"money"} if broad else _BROAD_CONCEPTS
    members = (member for concept in concepts for member in section("concepts", "concepts")[concept])
    return tuple(stem(member) for member in members if not is_light(member) or not grammar_of(member).spaced)


def _direction(text: str) -> str | None:
    """The past goes by whole words, since "created" points there and "create" does not."""
    said = [token.word for token in Text(text).tokens]
    said += ["".join(pair) for pair in pairwise(said)]  # check-in
    pointers = section("concepts", "direction")
    past = not set(pointers["past"]).isdisjoint(said)
    future = not set(map(stem, pointers["future"])).isdisjoint(map(stem, said))
    return None if past == future else "past" if past else "future"

"""All that binding knows of one tool."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from functools import lru_cache
from typing import Literal

from propcache.api import cached_property

from reach_router.catalog.tables import Meaning
from reach_router.catalog.tool import Tool
from reach_router.language.lexicon import by_initial, concepts_of, is_function, is_light, section
from reach_router.language.phrases import Phrases
from reach_router.language.text import Text, is_han
from reach_router.language.words import split_name, stem, stems
from reach_router.matching.arguments.joints import Joint, joints_of
from reach_router.matching.arguments.lessons import Lessons, english_words
from reach_router.matching.arguments.slots import Slot, pairs_of, poles_by_word, slot_for
from reach_router.matching.arguments.terms import Terms

Link = Literal["name", "concept", "description", "learned_before", "learned_after"]
Links = dict[Slot, set[Link]]

# These group words by what they are, not by meaning alike: a city is no other word for an airport.
_BROAD_CONCEPTS = frozenset({"person", "place", "organization", "title", "prose", "identifier", "money"})


class Profile:
    def __init__(self, tool: Tool, meanings: Sequence[Meaning]) -> None:
        self.tool = tool
        self.slots = [slot_for(parameter, index) for index, parameter in enumerate(tool.leaves.values())]
        self.by_name = {slot.name: slot for slot in self.slots}
        self.pairs = pairs_of(self.slots)
        self._partners = {
            one: other for low, high in reversed(self.pairs) for one, other in ((low, high), (high, low))
        }
        self.labelled = sum(example.arguments is not None for example in tool.examples)
        self.terms = Terms(self.slots, meanings)
        self.lessons = Lessons()  # `Knowledge` fills them in

    def partner(self, slot: Slot) -> Slot | None:
        return self._partners.get(slot)

    @cached_property
    def joints(self) -> list[Joint]:
        return joints_of(self.tool, self.slots, self.lessons)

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
        for word, slots in self.lessons.before.items():
            for slot in slots:
                links[word][slot].add("learned_before")
        for word, slots in self.lessons.after.items():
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
        return frozenset(self.lessons.stems)

    @cached_property
    def vocabulary(self) -> frozenset[str]:
        """Every stem that a request may use without saying anything new."""
        known = {*self.own_stems, *self.example_stems}
        for slot in self.slots:
            known |= {*slot.name_stems, *slot.description_stems}
        return frozenset(known | {kin for word in known for kin in _kin(word, broad=False)})

    @cached_property
    def characters(self) -> frozenset[str]:
        """Chinese shortens its words freely, so the characters of the tool's own count as known."""
        own = self.own_stems | self.example_stems
        return frozenset(char for word in own for char in word if is_han(char))

    @cached_property
    def spellings(self) -> frozenset[str]:
        """The English words of the tool and its examples, against which typos are read."""
        texts = [f"{split_name(self.tool.id)} {self.tool.description}"]
        texts += [f"{split_name(slot.name)} {slot.parameter.description}" for slot in self.slots]
        found = self.lessons.spellings.union(*(english_words(Text(text)) for text in texts))
        return frozenset(word for word in found if stem(word) in self.vocabulary)

    @cached_property
    def spellings_by_initial(self) -> dict[str, list[str]]:
        return by_initial(self.spellings)

    @cached_property
    def direction(self) -> dict[Slot, str | None]:
        """Whether a slot's dates lie behind or ahead, by its own words or else the tool's."""
        return {
            slot: _direction(slot.name_stems)
            or _direction(slot.description_stems)
            or _direction(self.own_stems)
            for slot in self.slots
        }


@lru_cache(maxsize=16_384)
def _kin(word: str, *, broad: bool) -> tuple[str, ...]:
    if word in poles_by_word():
        return ()
    concepts = concepts_of(word)
    if not broad or concepts - _BROAD_CONCEPTS:
        concepts -= _BROAD_CONCEPTS - {"money"} if broad else _BROAD_CONCEPTS
    members = (member for concept in concepts for member in section("concepts", "concepts")[concept])
    return tuple(stem(member) for member in members if not is_light(member) or not member.isascii())


def _direction(word_stems: Iterable[str]) -> str | None:
    present = set(word_stems)
    pointers = section("concepts", "direction")
    found = [way for way, pointing in pointers.items() if present & set(map(stem, pointing))]
    return found[0] if len(found) == 1 else None

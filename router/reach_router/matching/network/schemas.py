"""A tool as the network reads it, and what its words share with a request's."""

import re
from bisect import bisect_left, bisect_right
from collections.abc import Sequence
from typing import Any, get_args

import numpy as np
from numpy.typing import NDArray

from reach_router.language.glossary import glossed, segment
from reach_router.language.grammar import grammar_of
from reach_router.language.lexicon import is_function
from reach_router.language.spans import mask
from reach_router.language.text import END, HAN, START
from reach_router.language.words import split_name, stems
from reach_router.matching.arguments.example_stats import shape_of
from reach_router.matching.arguments.offers.offer import Offer
from reach_router.matching.arguments.profile import Profile
from reach_router.matching.arguments.slots import HIGH_POLES, LOW_POLES, SORTS, Kind, Slot, truth_values
from reach_router.matching.network.words import Word
from reach_router.matching.retrieval.sources import summary

# Past these, a parameter is bound only by its declared words, and so is a member of an enum.
_MOST_SLOTS = 64
_MOST_MEMBERS = 40
_MEMBERS_NAMED = 7
_LONGEST_SUMMARY = 170  # characters, which leaves the encoder room for the parameters' names

_KINDS = get_args(Kind)
_POLES = (None, *LOW_POLES, *HIGH_POLES)
_SORTS = (*SORTS, "other")
# How many values each of a slot's features can take.
SLOT_FEATURE_SIZES = (len(_KINDS), 3, 3, 2, 6, len(_POLES), 2, len(_SORTS), 5)
TOOL_MATCHES, SLOT_MATCHES, MEMBER_MATCHES = 7, 12, 3


def _content(text: str) -> frozenset[str]:
    found = {*stems(text), *stems(glossed(text))} if grammar_of(text).needs_gloss else stems(text)
    return frozenset(word for word in found if not is_function(word))


def _term_content(phrase: str) -> frozenset[str]:
    """Cut by the glossary: the segmenter is slow to load, and English tools have Chinese terms too."""
    chinese = (word for run in re.findall(f"[{HAN}]+", phrase) for word in segment(run))
    return _content(glossed(phrase)).union(word for word in chinese if not is_function(word))


class ToolText:
    """The texts that the network encodes for a tool, and the stems that a request may share with them."""

    def __init__(self, profile: Profile) -> None:
        tool, self.profile = profile.tool, profile
        name, about = split_name(tool.id), summary(tool.description)
        self.slots = sorted(profile.fields, key=lambda slot: not slot.parameter.required)[:_MOST_SLOTS]
        self.slots.sort(key=lambda slot: slot.index)
        names = [split_name(slot.parameter.path[-1]) for slot in self.slots]
        choices = [
            split_name(str(value)) for slot in self.slots for value in slot.parameter.enum[:_MOST_MEMBERS]
        ]
        # The members of a required enum are often the tool's actions.
        actions = [
            split_name(str(value))
            for slot in self.slots
            for value in (slot.parameter.enum[:12] if slot.parameter.required else ())
        ]
        listed = ", ".join(dict.fromkeys([*actions, *names]))
        self.text = glossed(f"{name}: {about[:_LONGEST_SUMMARY]} ; {listed}")
        self.name_stems = _content(name)
        self._stems = (
            self.name_stems,
            _content(re.split(r"\.\s", about)[0] + f" {tool.title or ''}"),
            _content(about),
            _content(" ".join(names)),
            _content(" ".join(choices))
            | {word for phrase in profile.terms.by_phrase for word in _term_content(phrase)},
            _content(" ".join(slot.description for slot in self.slots)),
            frozenset(word for word in profile.example_stems if not is_function(word)),
        )

    def matches(self, words: Sequence[Word]) -> NDArray[np.float32]:
        """For each word, which parts of the tool have it too."""
        found = [not known.isdisjoint(word.stems) for word in words for known in self._stems]
        return np.array(found, dtype=np.float32).reshape(len(words), TOOL_MATCHES)

    def named_share(self, words: Sequence[Word]) -> NDArray[np.float32]:
        """How much of its name, and of its first sentence, the request has."""
        said = frozenset().union(*(word.stems for word in words))
        return np.array(
            [len(known & said) / max(1, len(known)) for known in self._stems[:2]], dtype=np.float32
        )


class SlotTexts:
    """The same for a tool's parameters and the members of their enums."""

    def __init__(self, tool: ToolText) -> None:
        self.profile, self.slots = tool.profile, tool.slots
        self.texts = list(map(_slot_text, self.slots))
        self.features = np.array([self._features(slot) for slot in self.slots], dtype=np.int64)
        # For each member: the row of its slot, and its value.
        self.members = [(row, value) for row, slot in enumerate(self.slots) for value in _members(slot)]
        self.member_texts = [_member_text(self.slots[row], value) for row, value in self.members]
        self._member_stems = [_content(split_name(str(value))) for _, value in self.members]
        self._stems = [
            (_content(split_name(slot.name)) or frozenset(slot.name_stems), _content(slot.description))
            for slot in self.slots
        ]
        example_stats = self.profile.example_stats
        self._shapes = [
            {shape_of(value) for value in (*slot.listed, *example_stats.values.get(slot, ()))} - {"a", "Aa"}
            for slot in self.slots
        ]

    def _features(self, slot: Slot) -> tuple[int, ...]:
        parameter = slot.parameter
        alike = [other for other in self.slots if other.kind == slot.kind]
        return (
            _KINDS.index(slot.kind),
            1 if parameter.required else 2 * ("default" in parameter.schema),
            2 if slot in self.profile.list_of else parameter.many,
            bool(parameter.pattern),
            min(alike.index(slot), 5),
            _POLES.index(slot.pole),
            slot.unit is not None,
            _SORTS.index(slot.sort),
            min(len(alike) - 1, 4),
        )

    def matches(self, plain: str, words: Sequence[Word], offers: Sequence[Offer]) -> NDArray[np.float32]:
        """For each slot and word: whether the word names the slot, or could be its value."""
        found = np.zeros((len(self.slots), len(words), SLOT_MATCHES), dtype=np.float32)
        links, rows = self.profile.links, {slot: row for row, slot in enumerate(self.slots)}
        for column, word in enumerate(words):
            written = plain[word.start : word.end]
            shape = shape_of(written)
            for row, slot in enumerate(self.slots):
                name, described = self._stems[row]
                if not name.isdisjoint(word.stems):
                    found[row, column, 0] = 1
                if not described.isdisjoint(word.stems):
                    found[row, column, 1] = 1
                if shape in self._shapes[row]:
                    found[row, column, 2] = 1
                if slot.kind == "id" and (slot.parameter.pattern or slot.parameter.format):
                    found[row, column, 3] = any(map(slot.parameter.accepts, (written, written.upper())))
            for slot, how in (pair for key in word.stems for pair in links.get(key, {}).items()):
                if slot in rows:
                    found[rows[slot], column, 4:7] = (
                        "concept" in how,
                        "learned_before" in how,
                        "learned_after" in how,
                    )
        for offer in offers:
            kind = _offer_feature(offer)
            for row in (rows[slot] for slot in offer.values if slot in rows):
                found[row, covered(words, offer.start, offer.end), kind] = 1
        return found

    def member_matches(self, words: Sequence[Word], offers: Sequence[Offer]) -> NDArray[np.float32]:
        found = np.zeros((len(self.members), len(words), MEMBER_MATCHES), dtype=np.float32)
        said = frozenset().union(*(word.stems for word in words))
        for index, (row, value) in enumerate(self.members):
            if shared := self._member_stems[index] & said:
                found[index, :, 0] = [not shared.isdisjoint(word.stems) for word in words]
                found[index, :, 1] = len(shared) / len(self._member_stems[index])
            for offer in offers:
                if self.slots[row] in offer.values and offer.values[self.slots[row]] == value:
                    found[index, covered(words, offer.start, offer.end), 2] = 1
        return found


def covered(words: Sequence[Word], start: int, end: int) -> slice:
    """The words that overlap a part of the text."""
    return slice(bisect_right(words, start, key=END), bisect_left(words, end, key=START))


def _offer_feature(offer: Offer) -> int:
    if None in offer.values.values():
        return 7
    if offer.source == "number":
        return 8 + (offer.slot.unit is not None and offer.occupies != mask(offer.start, offer.end))
    return 10 if offer.source in ("date", "description") else 11


def _members(slot: Slot) -> list[Any]:
    if truth := truth_values(slot.parameter) if slot.kind == "boolean" else None:
        return list(truth.values())
    return slot.parameter.enum if slot.kind == "enum" and len(slot.parameter.enum) <= _MOST_MEMBERS else []


def _slot_text(slot: Slot) -> str:
    """The members of an enum say more of the words that state it than its description does."""
    members = [split_name(str(value)) for value in slot.parameter.enum[:_MEMBERS_NAMED]]
    named = f"{' '.join(members)}. " if slot.kind == "enum" else ""
    return glossed(f"{split_name(slot.name)}: {named}{slot.description[:120]}")


def _member_text(slot: Slot, value: Any) -> str:
    """With what the description says of it: "get_diff - Get the diff of a change"."""
    if truth := truth_values(slot.parameter) if slot.kind == "boolean" else None:
        return "yes" if value == truth[True] else "no"
    said = re.search(
        rf"(?<!\w){re.escape(str(value))}['\"`]? ?(?:[-:=(]|means|to |for ) ?([^.;,)\n]{{3,50}})",
        slot.description,
    )
    name = split_name(str(value)) or str(value)
    return glossed(f"{name}: {said[1]}" if said else name) or "nothing"

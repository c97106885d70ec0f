"""The phrases that stand for a value of one of a tool's parameters."""

from collections import defaultdict
from collections.abc import Iterable
from typing import Any, Literal, NamedTuple

from reach_router.catalog.tables import Meaning
from reach_router.language.lexicon import section
from reach_router.language.phrases import Hit, Phrases, leftmost_longest
from reach_router.language.text import fold
from reach_router.language.words import split_name
from reach_router.matching.arguments.slots import Slot, truth_values

TermSource = Literal["enum", "synonym", "lexicon", "description"]


class Term(NamedTuple):
    slot: Slot
    value: Any
    source: TermSource


class Terms:
    def __init__(self, slots: list[Slot], meanings: Iterable[Meaning]) -> None:
        by_name = {slot.name: slot for slot in slots}
        self.by_phrase: dict[str, list[Term]] = defaultdict(list)
        for meaning in meanings:
            self._add(meaning.phrase, Term(by_name[meaning.parameter], meaning.value, "synonym"))
        for slot in slots:
            self._add_declared(slot)
        for slot in slots:
            self._add_common_names(slot)
        self._plain: dict[Slot, dict[str, Any]] = defaultdict(dict)
        for phrase, terms in self.by_phrase.items():
            if "-" not in phrase and "_" not in phrase:
                for term in terms:
                    self._plain[term.slot][phrase] = term.value
        # Plurals come last, so that they never hide a phrase that was declared.
        for phrase, terms in list(self.by_phrase.items()):
            if phrase.isascii() and len(phrase) > 2 and phrase[-1].isalpha():
                self.by_phrase.setdefault(phrase[:-1] if phrase.endswith("s") else f"{phrase}s", terms)
        self._slots = {term.slot for terms in self.by_phrase.values() for term in terms}
        self._phrases = Phrases(self.by_phrase)

    def has(self, slot: Slot) -> bool:
        return slot in self._slots

    def find(self, lower: str) -> list[Hit[list[Term]]]:
        return leftmost_longest(self._phrases.find_all(lower))

    def phrases_of(self, slot: Slot, *, english: bool = True) -> dict[str, Any]:
        """Each phrase for a value of a slot, in one spelling."""
        return {
            phrase: value
            for phrase, value in self._plain.get(slot, {}).items()
            if phrase.isascii() == english
        }

    def _add_declared(self, slot: Slot) -> None:
        if slot.kind == "enum":
            for value in slot.parameter.enum:
                for phrase in spellings(str(value)):
                    self._add(phrase, Term(slot, value, "enum"))
        elif truth := truth_values(slot.parameter):
            name = "".join(split_name(slot.name).split()[-1:])
            for phrase in (*section("concepts", "antonyms").get(name, ()), f"un{name}"):
                self._add(phrase, Term(slot, truth[False], "lexicon"))
        elif slot.kind == "text":
            for listed in slot.listed:
                for phrase in spellings(listed):
                    self._add(phrase, Term(slot, listed, "description"))

    def _add_common_names(self, slot: Slot) -> None:
        for value in slot.parameter.enum if slot.kind == "enum" else ():
            for phrase in section("concepts", "values").get(fold(str(value)), ()):
                if not any(term.slot is slot for term in self.by_phrase.get(phrase, ())):
                    self._add(phrase, Term(slot, value, "lexicon"))

    def _add(self, phrase: str, term: Term) -> None:
        for written in dict.fromkeys([phrase, phrase.replace(" ", "-"), phrase.replace("-", " ")]):
            known = self.by_phrase[written] if written.strip() else [term]
            if not any(other.slot is term.slot and other.value == term.value for other in known):
                known.append(term)


def spellings(value: str) -> list[str]:
    """`out_of_stock` as itself and as words. Symbols stay, or C++ and C# would both be "c"."""
    plain = all(char.isalnum() or char in "_- ." for char in value)
    return list(dict.fromkeys([fold(value), split_name(value) if plain else fold(value)]))

"""The phrases that stand for a value of one of a tool's parameters."""

from collections import defaultdict
from collections.abc import Iterable
from itertools import takewhile
from typing import Any, Literal, NamedTuple

from reach_router.catalog.tables import Meaning
from reach_router.language.grammar import grammar_of
from reach_router.language.lexicon import is_function, section, words
from reach_router.language.phrases import Hit, Phrases, leftmost_longest
from reach_router.language.request import Request
from reach_router.language.text import fold, is_han
from reach_router.language.units import all_units_by_word, currency_coded, unit_phrases
from reach_router.language.words import split_name, stem
from reach_router.matching.arguments.slots import Slot, truth_values

TermSource = Literal["enum", "synonym", "lexicon", "description"]
_LONGEST_UNIT = 40  # characters
_LONGEST_CODE = 3


class Term(NamedTuple):
    """What a phrase means for one slot, and who says so."""

    slot: Slot
    value: Any
    source: TermSource


class Terms:
    """A tool's enum members and synonyms, ready to be found in a text."""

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
            if grammar_of(phrase).inflects and len(phrase) > 2 and phrase[-1].isalpha():
                self.by_phrase.setdefault(phrase[:-1] if phrase.endswith("s") else f"{phrase}s", terms)
        self._slots = {term.slot for terms in self.by_phrase.values() for term in terms}
        self._with_synonyms = {
            term.slot for terms in self.by_phrase.values() for term in terms if term.source == "synonym"
        }
        self._phrases = Phrases(self.by_phrase)

    def has(self, slot: Slot) -> bool:
        return slot in self._slots

    def has_synonyms(self, slot: Slot) -> bool:
        return slot in self._with_synonyms

    def find(self, lower: str) -> list[Hit[list[Term]]]:
        return leftmost_longest(self._phrases.find_all(lower))

    def phrases_of(self, slot: Slot, *, english: bool = True) -> dict[str, Any]:
        """Each phrase for a value of a slot, in one spelling."""
        return {
            phrase: value
            for phrase, value in self._plain.get(slot, {}).items()
            if grammar_of(phrase).spaced == english
        }

    def _add_declared(self, slot: Slot) -> None:
        if slot.kind == "enum":
            for value in slot.parameter.enum:
                for phrase in spellings(str(value)):
                    self._add(phrase, Term(slot, value, "enum"))
            for value, phrase in _without_prefix(slot).items():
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
        if slot.kind != "enum":
            return
        short = _without_prefix(slot)
        for value in slot.parameter.enum:
            for phrase in section("concepts", "values").get(short.get(str(value)) or fold(str(value)), ()):
                if not any(term.slot is slot for term in self.by_phrase.get(phrase, ())):
                    self._add(phrase, Term(slot, value, "lexicon"))

    def _add(self, phrase: str, term: Term) -> None:
        for written in dict.fromkeys([phrase, phrase.replace(" ", "-"), phrase.replace("-", " ")]):
            known = self.by_phrase[written] if written.strip() else [term]
            if not any(other.slot is term.slot and other.value == term.value for other in known):
                known.append(term)


def _without_prefix(slot: Slot) -> dict[str, str]:
    """People say "paid" for ORDER_STATUS_PAID, where each member starts with the enum's name."""
    members = {value: value.lower().split("_") for value in slot.parameter.enum if isinstance(value, str)}
    columns = zip(*(parts[:-1] for parts in members.values()), strict=False)
    shared = [column[0] for column in takewhile(lambda column: len(set(column)) == 1, columns)]
    if named := [at for at, word in enumerate(shared, 1) if stem(word) in slot.name_stems[-1:]]:
        shared = shared[: named[-1]]
    elif len(members) < 2 or not all(map(str.isupper, members)) or any(map(_qualifies, shared)):
        return {}
    short = {value: " ".join(parts[len(shared) :]).strip() for value, parts in members.items()}
    # Codes are no words: COUNTRY_IN and CURRENCY_ALL would bind every "in" and "all".
    if not shared or all(len(phrase) <= _LONGEST_CODE for phrase in short.values()):
        return {}
    return {value: one for value, one in short.items() if len(one) >= _LONGEST_CODE and not one.isdigit()}


def _qualifies(word: str) -> bool:
    """Whether it is part of what a member means, as in NOT_PAID and PARTLY_PAID."""
    states = section("states")
    turning = (*states["turning"], *states["turning_participle"], *words("negating_prefix"))
    return bool(word) and (word in turning or word in section("cues")["negation"] or is_function(word))


def is_part_of_longer(request: Request, hit: Hit[list[Term]]) -> bool:
    """Whether a phrase stands inside a term that means something else: $ in HK$, "paid" in "to be paid"."""
    return _in_another_unit(request, hit) or _is_turned(request, hit)


def _in_another_unit(request: Request, hit: Hit[list[Term]]) -> bool:
    lower, (start, end, terms) = request.text.lower, hit
    own = all_units_by_word().get(lower[start:end], (None,))[0]
    amount = next((span for span in request.values_in(start, end) if span.units), None)
    if own and not amount:
        if not lower[start].isalnum() and "a" <= lower[start - 1 : start] <= "z":
            return True  # Z$ is some other dollar
        if end - start == 1 and is_han(lower[start]) and len(request.tokens_in(start, end)[0].word) > 1:
            return True  # 单元
    offset = max(0, start - _LONGEST_UNIT)
    longer = [
        other.value[0]
        for other in unit_phrases().find(lower[offset : end + _LONGEST_UNIT])
        if other.start + offset <= start
        and end <= other.end + offset
        and other.end - other.start > end - start
    ]
    if own and own.currency and amount and amount.units[0].currency and amount.units[0] != own:
        longer = [amount.units[0]]  # $40 CAD
    if not longer:
        return False
    # "US dollars" are still the "dollars" of a table, unless the table gives those to another currency.
    meant = {currency_coded(str(term.value)) or own for term in terms}
    return longer[0] not in meant


def _is_turned(request: Request, hit: Hit[list[Term]]) -> bool:
    lower, states = request.text.lower, section("states")
    before = lower[max(0, hit.start - _LONGEST_UNIT) : hit.start].replace("-", " ").rstrip()
    is_participle = lower[hit.start : hit.end].split()[0].endswith(tuple(states["participle_endings"]))
    prefixes = states["turning"] + states["turning_participle"] if is_participle else states["turning"]
    for prefix in filter(before.endswith, prefixes):
        if grammar_of(prefix).inflects:
            # A member may itself be what is awaited: "waiting for review".
            named = not is_participle and all(term.source == "enum" for term in hit.value)
            if not named and not before.removesuffix(prefix)[-1:].isalpha():
                return True
        else:
            start = lower.rindex(prefix, 0, hit.start)
            if request.tokens_in(start, start + 1)[0].word not in states["not_turning"]:
                return True
    return False


def spellings(value: str) -> list[str]:
    """`out_of_stock` as itself and as words. Symbols stay, or C++ and C# would both be "c"."""
    plain = all(char.isalnum() or char in "_- ." for char in value)
    return list(dict.fromkeys([fold(value), split_name(value) if plain else fold(value)]))

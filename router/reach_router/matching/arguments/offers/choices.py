"""Enum values, synonyms, currencies and units: by their words, a typo of them, or their meaning."""

import re
from collections.abc import Iterator

from rapidfuzz import process
from rapidfuzz.distance import OSA

from reach_router.language.lexicon import is_function, is_light, words
from reach_router.language.text import Token
from reach_router.language.units import units_by_word
from reach_router.language.words import stem, stems
from reach_router.matching.arguments.offers.offer import Doubt, Offer, flags
from reach_router.matching.arguments.scene import Scene
from reach_router.matching.arguments.semantics import Semantics
from reach_router.matching.arguments.slots import Slot, truth_values

_SHORTEST_TYPO = 5
_LEAST_SIMILARITY = 0.45
_SURE_SIMILARITY = 0.65
# Paris is near Berlin, and as near Shanghai: a word must single one value out.
_LEAST_LEAD = 0.12


def choice_offers(scene: Scene, semantics: Semantics) -> Iterator[Offer]:
    yield from declared_offers(scene)
    yield from currency_offers(scene)
    yield from _units(scene)
    if any(slot.kind == "enum" for slot in scene.profile.slots):
        taken = {index for hit in scene.terms for index in scene.text.token_range(hit.start, hit.end)}
        for index, token in enumerate(scene.request.tokens):
            if index not in taken and _may_name_a_value(scene, token):
                yield from _typos(scene, index, semantics) or _by_meaning(scene, token, semantics)


def declared_offers(scene: Scene) -> Iterator[Offer]:
    for start, end, terms in scene.terms:
        written = scene.text.plain[start:end]
        phrase_stems = set(stems(written))
        for slot, value, source in terms:
            features = flags(
                is_function(written.lower()) and written != value and "function_word",
                len(written) == 1 and written.isalpha() and written.isascii() and "one_letter",
                bool(phrase_stems) and phrase_stems <= scene.profile.own_stems and "tool_word",
                bool(phrase_stems) and phrase_stems <= scene.profile.example_stems and "example_word",
                slot.kind == "text" and _continues_name(scene, start, end) and "part_of_name",
            )
            offer = Offer({slot: value}, start, end, source, features)
            truth = truth_values(slot.parameter)
            if truth and (negation := scene.negation_before(start, reach=1)):
                offer.values[slot] = truth[value != truth[True]]
                offer.start = negation.start
            yield offer


def _continues_name(scene: Scene, start: int, end: int) -> bool:
    plain = scene.text.plain
    neighbours = scene.request.tokens_in(max(0, start - 2), start) + scene.request.tokens_in(end, end + 2)
    return any(token.start and plain[token.start].isupper() for token in neighbours)


def currency_offers(scene: Scene) -> Iterator[Offer]:
    for span in scene.request.spans:
        # A project's own table decides what "$" means.
        if span.kind != "currency" or any(
            hit.value[0].source == "synonym" for hit in scene.terms_in(span.start, span.end)
        ):
            continue
        for slot in scene.profile.slots:
            listed = [value for value in slot.parameter.enum if str(value).upper() == span.value]
            if listed or (
                slot.sort == "currency" and _takes_a_code(slot) and slot.parameter.accepts(span.value)
            ):
                features = flags(not span.weak and "with_amount", not listed and "not_enumerated")
                yield Offer(
                    {slot: listed[0] if listed else span.value}, span.start, span.end, "currency", features
                )


def _units(scene: Scene) -> Iterator[Offer]:
    """The unit of a number, for a tool that takes it apart: as the enum spells it, or else as written."""
    slots = [slot for slot in scene.profile.slots if slot.kind == "enum" or slot.sort == "unit"]
    for span in scene.request.spans if slots else ():
        if span.kind != "number" or not span.figure or not span.units or span.units[0].currency:
            continue
        written = scene.text.words(span.figure[1], span.end).lstrip(" -")
        start = span.end - len(written)
        for slot in slots if written and not scene.terms_in(start, span.end) else ():
            listed = [
                value
                for value in slot.parameter.enum
                if set(units_by_word().get(str(value).lower(), ())) & set(span.units)
            ]
            if listed or (slot.kind == "text" and slot.parameter.accepts(written)):
                yield Offer({slot: listed[0] if listed else written}, start, span.end, "unit")


def _takes_a_code(slot: Slot) -> bool:
    """Otherwise the request's own wording stays."""
    shows_code = any(
        word.isupper() and len(word) == 3 for word in re.findall(r"[A-Za-z]+", slot.parameter.description)
    )
    return bool(slot.parameter.pattern) or shows_code or "code" in (*slot.name_stems, *slot.description_stems)


def _may_name_a_value(scene: Scene, token: Token) -> bool:
    if len(token.word) < 3 or not token.word.isascii() or not token.word.isalpha() or is_light(token.word):
        return False
    known = stem(token.word) in scene.profile.own_stems or stem(token.word) in scene.profile.example_stems
    return not known and scene.request.value_at(token.start) is None


def _typos(scene: Scene, index: int, semantics: Semantics) -> list[Offer]:
    """Never of a real word: "filed" is not "failed"."""
    tokens = scene.request.tokens
    if semantics.is_common_word(tokens[index]):
        return []
    phrases = scene.profile.terms.by_phrase
    for first, last in ((index - 1, index + 1), (index - 1, index), (index, index + 1), (index, index)):
        if first < 0 or last >= len(tokens):
            continue
        start, end = tokens[first].start, tokens[last].end
        written = scene.text.lower[start:end]
        if len(written) < _SHORTEST_TYPO - 1 or any(char.isdigit() for char in written):
            continue
        close = process.extract(
            written, phrases.keys(), scorer=OSA.distance, score_cutoff=1 if len(written) < 9 else 2
        )
        found = {
            (term.slot, str(term.value)): term
            for phrase, _, _ in close
            if len(phrase) >= _SHORTEST_TYPO
            and not _opposed(written, phrase)
            and phrase.count(" ") == written.count(" ")
            for term in phrases[phrase]
            if term.slot.kind == "enum"
        }
        if found and len({slot for slot, _ in found}) == len(found):
            return [Offer({term.slot: term.value}, start, end, "typo") for term in found.values()]
    return []


def _opposed(one: str, other: str) -> bool:
    return any(one.startswith(prefix) != other.startswith(prefix) for prefix in words("negating_prefix"))


def _by_meaning(scene: Scene, token: Token, semantics: Semantics) -> Iterator[Offer]:
    for slot in scene.profile.slots:
        if (
            slot.kind != "enum"
            or stem(token.word) in slot.name_stems
            or slot.sort in ("place", "person", "currency", "language")
        ):
            continue
        ranked = semantics.nearest_values(token, slot)
        if len(ranked) < 2 or ranked[0][0] < max(_LEAST_SIMILARITY, ranked[1][0] + _LEAST_LEAD):
            continue
        (similarity, value), (second, _) = ranked[:2]
        value_stems = stems(str(value).replace("_", " "))
        if any(
            token.word.startswith(prefix + word)
            for prefix in words("negating_prefix")
            for word in value_stems
        ):
            continue
        features = flags(
            stem(token.word) in value_stems and "same_stem",
            token.word.startswith(str(value).lower()) and "abbreviated",
        )
        features |= {"similarity": 10 * (similarity - 0.5), "lead": 10 * (similarity - second)}
        sure = similarity >= _SURE_SIMILARITY and not scene.profile.tool.writes
        doubt = None if sure else Doubt("uncertain_value", (value,))
        yield Offer({slot: value}, token.start, token.end, "meaning", features, doubt)

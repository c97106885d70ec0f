"""Words that the call leaves unexplained. A write answers for its whole order, a read for what narrows it."""

from collections.abc import Iterator
from functools import cache

from reach_router.language.lexicon import by_initial, is_light, made_of, words
from reach_router.language.spans import mask
from reach_router.language.text import Token, is_han
from reach_router.language.words import stem
from reach_router.matching.arguments.guards.reading import NEAR, Finding, Reading, Segment
from reach_router.matching.arguments.guards.verbs import is_typo_of
from reach_router.matching.arguments.semantics import Semantics

_SAME_MEANING = 0.62
_MOST_WORDS_COMPARED = 4  # each costs a pass of the encoder
_MOST_WORDS_AFTER_VALUE = 5
_LIMITING = ("restriction", "negation", "alternative", "prohibition")


def word_findings(reading: Reading, explained: int, semantics: Semantics) -> Iterator[Finding]:
    if not reading.scene.profile.slots and not reading.strict:
        return
    explained |= _harmless(reading)
    compared = 0
    for segment in reading.segments:
        unknown = []
        for token in reading.request.tokens_in(segment.start, segment.end):
            word = _unexplained(token, explained)
            if not _matters(reading, segment, token, word) or _is_known(reading, token, word, semantics):
                continue
            compared += 1
            if compared > _MOST_WORDS_COMPARED or not _means_the_same(token, semantics):
                unknown.append(token)
        if reading.strict and segment.talk and _hesitates(reading, segment):
            yield Finding("unexplained_words", segment.start, segment.end)
        elif unknown:
            yield Finding("unexplained_words", unknown[0].start, unknown[-1].end)


def _unexplained(token: Token, explained: int) -> str:
    whole = (1 << len(token.word)) - 1
    covered = explained >> token.start & whole
    if covered in (0, whole):
        return "" if covered else token.word
    return "".join(char for at, char in enumerate(token.word) if not covered >> at & 1)


def _harmless(reading: Reading) -> int:
    """The mask of the cues and verbs that other guards answer for."""
    harmless = 0
    for cue in reading.cues:
        limits = not cue.value.isdisjoint((*_LIMITING, "approximation"))
        if not reading.strict or not limits or "courtesy" in cue.value:
            harmless |= mask(cue.start, cue.end)
    for verb in reading.verbs:
        if verb.own or verb.key in words("neutral_verb"):
            harmless |= mask(verb.start, verb.end) | verb.particle
    return harmless


def _hesitates(reading: Reading, segment: Segment) -> bool:
    """Talk after the order that opens with "but" or is a bare "no" may be taking it back."""
    ordered = reading.bound or any(verb.start < segment.start for verb in reading.own_verbs)
    if reading.bound >> segment.start or not ordered:
        return False
    opening = segment.start, min(segment.end, segment.start + NEAR)
    cues = reading.cues_in(*opening, "hesitation")
    says_no = any("negation" in cue.value for cue in reading.cues_in(*opening, "correction"))
    if says_no and not reading.weighty_words(segment.start, segment.end):
        return True
    return bool(cues) and not reading.weighty_words(segment.start, cues[0].start)


def _matters(reading: Reading, segment: Segment, token: Token, word: str) -> bool:
    """`word` is what nothing explains of the token."""
    request, scene = reading.request, reading.scene
    if not word[:1].isalnum() or request.value_at(token.start) or scene.terms_in(token.start, token.end):
        return False
    if is_light(word):
        return reading.strict and not segment.talk and not _roles(reading, token).isdisjoint(_LIMITING)
    index = scene.text.token_range(token.start, token.end).start
    previous = request.tokens[index - 1] if index else None
    if not reading.strict and _is_limited(reading, segment, token):
        return True
    if segment.talk:
        return reading.strict and previous is not None and _is_bound_count(reading, previous)
    is_name = scene.text.plain[token.start].isupper() and previous is not None and previous.word not in ".!?:"
    return reading.strict or is_name or (bool(scene.profile.tool.examples) and _narrows(reading, index))


def _roles(reading: Reading, token: Token) -> frozenset[str]:
    return frozenset().union(*map(reading.roles_at, range(token.start, token.end)))


def _is_limited(reading: Reading, segment: Segment, token: Token) -> bool:
    """Whether a read excludes a word or is confined to it: "except Leeds", "boys only", 儿童读物除外."""
    after = reading.cues_in(token.end, min(segment.end, token.end + 6), "negation_after", "confining")
    if not after or reading.is_bound(token.end, segment.end):
        return False
    return not reading.weighty_words(after[0].end, segment.end)


def _is_bound_count(reading: Reading, token: Token) -> bool:
    """In "she has 2 kids", the 2 counts something that the tool knows nothing of."""
    span = reading.request.value_at(token.start)
    if span is None or span.kind != "number" or span.units:
        return False
    return len(span.digits or "") < 4 and reading.is_bound(token.start, token.end)


def _narrows(reading: Reading, index: int) -> bool:
    """Whether a word stands where filters do: "cancelled orders", "orders with free shipping", 加急的订单."""
    request = reading.request
    token = request.tokens[index]
    clause = request.clause_at(token.start)
    after = [other.word for other in request.tokens[index + 1 : index + 3] if other.start < clause.end]
    modifies = bool(after) and stem(after[0]) in reading.scene.profile.own_stems and not is_light(after[0])
    if is_han(token.word[0]):
        return len(token.word) > 1 and (modifies or not words("narrowing").isdisjoint(after))
    if any(verb.commands for verb in reading.verbs_in(token.start, token.end)):
        return False
    before = [
        other.word
        for other in request.tokens[max(0, index - 3) : index]
        if other.start >= clause.start
        if other.word not in words("determiner") and other.word not in words("stating")
    ]
    previous = request.tokens[index - 1].word if index else ""
    is_predicate = previous in words("copula") and bool(before) and not after
    return (
        modifies
        or is_predicate
        or token.word.endswith(("ed", "est"))
        or bool(before and before[-1] in words("narrowing"))
        or _trails_a_value(reading, index)
    )


def _trails_a_value(reading: Reading, index: int) -> bool:
    """As in "user 7 stuck at the depot" and "user 7 that are on hold". In a question it may be the verb."""
    tokens = reading.request.tokens
    between: list[str] = []
    for token in reversed(tokens[max(0, index - _MOST_WORDS_AFTER_VALUE) : index]):
        if reading.is_bound(token.start, token.end):
            goes_on = any(after.word in words("placing") for after in tokens[index + 1 : index + 2])
            asks = any(before.word in words("asking") for before in tokens[max(0, index - 12) : index])
            return (goes_on and not between and not asks) or not words("relative").isdisjoint(between)
        if not token.word[0].isalnum():
            break
        between.append(token.word)
    return False


def _is_known(reading: Reading, token: Token, word: str, semantics: Semantics) -> bool:
    profile = reading.scene.profile
    if is_light(word):  # a restriction counts unless the tool's examples use it too
        negates = _roles(reading, token) & {"negation", "prohibition", "alternative"}
        return stem(word) in profile.example_stems and not negates
    if is_han(word[0]):
        return _is_known_chinese(reading, token, word)
    if stem(word) in profile.vocabulary or (len(word) > 3 and tuple(sorted(word)) in _function_letters()):
        return True
    known = (*profile.spellings_by_initial.get(word[0], ()), *_small_words().get(word[0], ()))
    return not semantics.is_common_word(token) and any(
        len(other) > 2 and is_typo_of(word, other) for other in known
    )


@cache
def _function_letters() -> frozenset[tuple[str, ...]]:
    """Of each function word, in order, so that a scrambled one is known."""
    return frozenset(tuple(sorted(word)) for word in words("function"))


@cache
def _small_words() -> dict[str, list[str]]:
    return by_initial(words("function") | words("light"))


def _is_known_chinese(reading: Reading, token: Token, word: str) -> bool:
    profile = reading.scene.profile
    if made_of(word, lambda part: part in profile.vocabulary or is_light(part) or part in profile.characters):
        return True
    is_object = reading.scene.text.lower[token.start - 1 : token.start] in words("narrowing")
    is_other_verb = any(not verb.own for verb in reading.verbs_in(token.start, token.end))
    if word[0] in words("negating_prefix") or (reading.strict and (is_object or is_other_verb)):
        return False
    # A word that shares half its characters with the tool's is a variant of one.
    return 2 * sum(char in profile.characters and not is_light(char) for char in word) >= len(word)


def _means_the_same(token: Token, semantics: Semantics) -> bool:
    word = token.word
    if not word.isascii() or is_light(word) or word.startswith(tuple(words("negating_prefix"))):
        return False
    return semantics.nearness_to_tool(token) >= _SAME_MEANING

"""The verbs of a request, and which of them name a tool's own action."""

from collections.abc import Iterable, Iterator
from collections.abc import Set as AbstractSet
from functools import cache
from typing import NamedTuple, Self

from rapidfuzz.distance import OSA

from reach_router.language.actions import action_kinds, chinese_verbs, verbs_with_particles
from reach_router.language.grammar import grammar_of
from reach_router.language.lexicon import is_function, is_light, section, words
from reach_router.language.request import Request
from reach_router.language.spans import mask
from reach_router.language.text import START, is_han
from reach_router.language.words import split_name, stem, stems
from reach_router.matching.arguments.example_stats import Studied
from reach_router.matching.arguments.profile import Profile

_PARTICLE_REACH = 10  # tokens
_OPPOSITES = (
    ({"enable"}, {"disable", "cancel", "delete"}),
    ({"create", "book", "buy", "assign"}, {"cancel", "delete", "undo"}),
    ({"approve"}, {"reject"}),
    ({"close"}, {"reopen"}),
    ({"lend"}, {"return"}),
    ({"import"}, {"export"}),
)


class Verb(NamedTuple):
    """A word that may name an action, and how it is used."""

    start: int
    end: int
    key: str  # its stem, and its particle if it has one
    kinds: frozenset[str]
    commands: bool  # stands where an order does
    past: bool
    noun: bool
    own: bool = False


class Action:
    """What a tool does, from its name, its description and the verbs of its examples."""

    def __init__(self, profile: Profile, kinds: Iterable[str], keys: Iterable[str]) -> None:
        self._profile = profile
        self.kinds = frozenset(kinds)
        self.keys = set(keys)

    @classmethod
    def learn(cls, profile: Profile, examples: list[Studied]) -> Self:
        tool = profile.tool
        head = stems(tool.description)[:1]
        described = next(iter(_lexicon_verbs(Request.undated(tool.description), frozenset(head))), None)
        described_kinds = (
            described.kinds
            if described and (described.start == 0 or not grammar_of(head[0]).verb_leads)
            else frozenset()
        )
        named = _name_verb(tool.id, described_kinds)
        named_kinds = action_kinds(named) if named else frozenset()
        kinds = (described_kinds & named_kinds) or (described_kinds | named_kinds)
        kinds = (kinds - {"read"} or kinds) if tool.writes else kinds | {"read"}
        action = cls(profile, kinds, [named] if named else [])
        if described and described_kinds:
            action.keys.add(described.key)
        elif head and grammar_of(head[0]).verb_leads and not is_function(head[0]):
            action.keys.add(head[0])
        for request, values in examples:
            action._learn(request, values)
        return action

    @property
    def changes_things(self) -> bool:
        """A tool with no declared effect counts as a write, unless its own words say that it only reads."""
        return self._profile.tool.writes and self.kinds != {"read"}

    @property
    def destroys(self) -> bool:
        return not self.kinds.isdisjoint({"cancel", "delete", "disable", "reject", "close", "undo", "reset"})

    def opposes(self, verb: Verb) -> bool:
        return any(
            (self.kinds & one and verb.kinds & other) or (self.kinds & other and verb.kinds & one)
            for one, other in _OPPOSITES
        )

    def verbs_in(self, request: Request, values: int) -> list[Verb]:
        """The verbs outside the mask of a request's values."""
        verbs = [
            verb._replace(own=True) if verb.key in self.keys or verb.kinds & self.kinds else verb
            for verb in _lexicon_verbs(request, self.keys)
            if not values & mask(verb.start, verb.end)
        ]
        if not any(verb.own for verb in verbs):
            verbs += (verb for verb in self._disguised(request) if not values & mask(verb.start, verb.end))
        return sorted(verbs, key=START)

    def _learn(self, request: Request, values: int) -> None:
        verbs = self.verbs_in(request, values)
        if any(verb.own and verb.commands for verb in verbs):
            return
        slot_words = {word for slot in self._profile.slots for word in slot.name_stems}
        if request.text.language == "en":
            first = next((token for token in request.tokens if not is_function(token.word)), None)
            known = next((verb for verb in verbs if verb.commands), None)
            if known:
                self.keys.add(known.key)
            elif (
                self._profile.tool.writes
                and first
                and first.word.isalpha()
                and not values & mask(first.start, first.end)
                and not is_light(first.word)
            ):
                self.keys |= {stem(first.word)} - slot_words
        elif not any(verb.own for verb in verbs):
            self.keys |= {verb.key for verb in verbs[:1]} or set(_chinese_verb_words(request, values))

    def _disguised(self, request: Request) -> Iterator[Verb]:
        """The tool's verb with a typo, or glued to its neighbour by the segmenter."""
        for index, token in enumerate(request.tokens):
            if len(token.word) < 4 or not grammar_of(token.word).spaced or action_kinds(request.stems[index]):
                continue
            if not is_light(token.word) and request.stems[index] not in self._profile.vocabulary:
                alike = self._profile.spellings_by_initial.get(token.word[0], ())
                if any(stem(word) in self.keys and is_typo_of(token.word, word) for word in alike):
                    yield _english_verb(request, index, token.word, self.kinds)._replace(own=True, past=False)
        if not grammar_of(request.text.lower).spaced:
            for hit in chinese_verbs().find(request.text.lower):
                token = request.tokens_in(hit.start, hit.end)[0]
                vocabulary = self._profile.vocabulary
                after_object = hit.end == token.end and token.word[:-1] in vocabulary
                before_object = hit.start == token.start and token.word in vocabulary  # 停机
                if hit.value & self.kinds and (after_object or before_object):
                    yield _chinese_verb(request, hit.start, token.end, hit.value)._replace(own=True)


def is_typo_of(written: str, word: str) -> bool:
    if written[0] != word[0] or OSA.distance(written, word) > (1 if len(word) < 8 else 2):
        return False
    return all(written.startswith(prefix) == word.startswith(prefix) for prefix in words("negating_prefix"))


def _name_verb(tool_id: str, described: frozenset[str]) -> str | None:
    """In `transfer.cancel` and `cancel_transfer` alike, the verb is cancel."""
    verbs = [word for word in stems(split_name(tool_id.rpartition(".")[2])) if action_kinds(word)]
    agreeing = [word for word in verbs if action_kinds(word) & described]
    return next(iter(agreeing or verbs), None)


def _lexicon_verbs(request: Request, extra: AbstractSet[str]) -> list[Verb]:
    verbs = []
    irregular, phrasal = _irregular(), verbs_with_particles()
    for index, token in enumerate(request.tokens):
        word = irregular.get(token.word, request.stems[index])
        kinds = action_kinds(word)
        if not (kinds or word in phrasal or word in extra):
            continue
        if grammar_of(word).spaced and word.isalpha() and not request.value_at(token.start):
            if word in phrasal and (verb := _with_particle(request, index, word)):
                verbs.append(verb)
            elif kinds or word in extra:
                verbs.append(_english_verb(request, index, word, kinds))
    if not grammar_of(request.text.lower).spaced:
        hits = [
            hit
            for hit in chinese_verbs().find(request.text.lower)
            if _stands_alone(request, hit.start, hit.end)
        ]
        verbs += (_chinese_verb(request, *hit) for hit in hits if not request.value_at(hit.start))
        known = {hit.start for hit in hits}
        verbs += (
            _chinese_verb(request, token.start, token.end, frozenset())
            for token in request.tokens
            if token.word in extra and is_han(token.word[0]) and token.start not in known
        )
    return sorted(verbs, key=START)


@cache
def _irregular() -> dict[str, str]:
    return {form: stem(verb) for form, verb in map(str.split, words("irregular"))}


def _with_particle(request: Request, index: int, word: str) -> Verb | None:
    tokens = request.tokens
    if is_function(tokens[index].word):
        return None
    clause_end = request.clause_at(tokens[index].start).end
    for at in range(index + 1, min(len(tokens), index + _PARTICLE_REACH)):
        if tokens[at].start >= clause_end:
            break
        if at > index + 1 and tokens[at].word not in words("particle"):
            continue
        kinds = action_kinds(word, request.stems[at])
        trails = at + 1 == len(tokens) or (
            is_function(tokens[at + 1].word) and tokens[at + 1].word not in words("determiner")
        )
        # In "take 10% off", the particle belongs to the number.
        loose = f"{word} {tokens[at].word}" in words("separable") and not request.value_at(
            tokens[at - 1].start
        )
        if kinds and (at == index + 1 or trails or loose or word in words("separable")):
            return _english_verb(request, index, f"{word} {request.stems[at]}", kinds)
    return None


def _english_verb(request: Request, index: int, key: str, kinds: frozenset[str]) -> Verb:
    token = request.tokens[index]
    clause = request.clause_at(token.start)
    before = [
        other.word for other in request.tokens[max(0, index - 6) : index] if other.start >= clause.start
    ]
    previous = before[-1] if before else None
    irregular = token.word in _irregular()
    inflected = irregular or (token.word != request.stems[index] and token.word.endswith(("ed", "ing", "s")))
    polite = any(
        cue.end == token.start - 1 and "courtesy" in cue.value for cue in request.cues_near(token.start)
    )
    led = previous is None or previous in words("leading") or polite or not grammar_of(previous).verb_leads
    participle = irregular or (token.word.endswith("ed") and inflected)
    told = (
        previous in words("subject")
        and previous not in words("determiner")
        and token.word in words("past_form")
    )
    wanted = not words("wanting").isdisjoint(before[:-1] if previous == "have" else before)
    return Verb(
        token.start,
        token.end,
        key,
        kinds,
        commands=led and (not inflected or (polite and token.word.endswith("ing"))),
        past=(participle or told) and not wanted,
        noun=previous in words("determiner") or (inflected and token.word.endswith("s")),
    )


def _stands_alone(request: Request, start: int, end: int) -> bool:
    """Whether a Chinese verb is a word of its own, and not a part of one such as 订单."""
    tokens = request.tokens_in(start, end)
    lower = request.text.lower
    head, tail = lower[tokens[0].start : start], lower[end : tokens[-1].end]
    free_head = not head or is_light(head) or head in section("cues")["prohibition"]
    return end - start > 1 or (free_head and (not tail or tail in words("verb_tail")))


def _chinese_verb(request: Request, start: int, end: int, kinds: frozenset[str]) -> Verb:
    lower = request.text.lower
    clause = request.clause_at(start)
    left, right = max(clause.start, start - 30), min(clause.end, end + 30)
    before = list(request.words_in(left, start))
    ordered = any(word in lower[left:right] for word in words("commanding"))
    noun = lower[end : end + 1] in words("narrowing") or lower[start - 1 : start] in words("narrowing")
    reported = any("report" in cue.value for cue in request.cues_near(start) if left <= cue.start < start)
    past = reported or (lower[end : end + 1] in words("completed") and not ordered)
    commands = (
        not noun and not past and (ordered or all(map(is_light, before)) or before[-1] in words("leading"))
    )
    return Verb(start, end, lower[start:end], kinds, commands, past, noun)


def _chinese_verb_words(request: Request, values: int) -> Iterator[str]:
    import rjieba

    for token in request.tokens:
        if not is_han(token.word[0]) or values & mask(token.start, token.end) or is_light(token.word):
            continue
        if rjieba.tag(token.word)[0][1] == "v":
            yield token.word

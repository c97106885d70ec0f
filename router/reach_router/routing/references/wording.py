"""Which words of a request may be names: those that the tools in question have no use for."""

import re
from collections.abc import Collection, Iterable
from functools import cached_property, lru_cache, reduce
from itertools import pairwise, starmap
from operator import or_
from typing import NamedTuple

from reach_router.catalog.kinds import reference_words, singular
from reach_router.language.actions import action_kinds
from reach_router.language.glossary import gloss_of, glossed
from reach_router.language.lexicon import concepts_of, is_function, is_light, made_of, words
from reach_router.language.request import Request
from reach_router.language.spans import Span, mask
from reach_router.language.text import Token, is_han
from reach_router.language.words import WORDS_KEPT, stem, stems
from reach_router.matching.arguments.profile import Profile
from reach_router.routing.references.directory import is_in_reach
from reach_router.routing.references.mention import looks_like_an_id

_WITHIN_A_NAME = re.compile(r" ?[&·-]? ?|\.(?=\w)")
_POSSESSIVE = re.compile(r"'s?$")
_WIDEST = 40  # characters that are added to a name
_LONGEST_NOUN = 4  # Chinese characters


class NameGuess(NamedTuple):
    """A run of words that may be a name. It is `marked` as one by capitals, quotes or its place."""

    start: int
    end: int
    marked: bool


@lru_cache(maxsize=WORDS_KEPT)
def _own_stems(profile: Profile) -> frozenset[str]:
    """Without the words of its examples, which may be names themselves."""
    own = {*profile.own_stems, *stems(glossed(profile.tool.description))}
    for slot in profile.slots:
        own |= {*slot.name_stems, *slot.description_stems}
    return frozenset(own | (profile.vocabulary - profile.example_stems))


def means(word: str, noun: str) -> bool:
    """Whether a word of either language is that noun: "clients" and 客户 are "customer"."""
    english = stem(singular((gloss_of(word) or word) if is_han(word[0]) else word))
    return english == stem(noun) or (
        "user" in concepts_of(english) & concepts_of(stem(noun)) and "user" not in (english, noun)
    )


class RequestWords:
    """A request beside the tools that it may be for.

    `taken` masks the words that are surely an argument, and `named` those that are surely a name.
    """

    def __init__(
        self,
        request: Request,
        profiles: Iterable[Profile],
        nouns: Collection[str],
        taken: int = 0,
        named: int = 0,
    ) -> None:
        self.request = request
        self.lower = request.text.lower
        self._profiles = list(profiles)
        self._vocabularies = list(map(_own_stems, self._profiles))
        self._nouns = nouns
        self._taken = taken
        self._named = named

    @cached_property
    def _explained(self) -> int:
        """The mask of dates, numbers and enum members, whose capitals mean nothing."""
        places = [(one.start, one.end) for one in self.request.values if one.kind in ("when", "currency")]
        places += [(one.start, one.end) for one in self.request.values if one.kind == "number" and one.units]
        for profile in self._profiles:
            hits = profile.terms.find(self.lower)
            places += (hit[:2] for hit in hits if any(term.source != "description" for term in hit.value))
        return united(places)

    @cached_property
    def _cued(self) -> int:
        """The mask of cues and of literals. Coca-Cola and Amazon.com only look like one."""
        places = [(one.start, one.end) for one in self.request.values if not self.may_be_a_name(one)]
        places += [
            (one.start, self.past(one.end, reference_words("standing_in")))
            for one in self.request.spans
            if one.ordinal
        ]
        return united([*places, *(cue[:2] for cue in self.request.cues)])

    def may_be_a_name(self, value: Span) -> bool:
        written = self.lower[value.start : value.end]
        is_wordy = value.form in ("compound", "id", "dotted") and not looks_like_an_id(written)
        is_wordy |= value.kind == "url" and "/" not in written
        return is_wordy or value.kind in ("quoted", "email")

    @cached_property
    def _case_tells(self) -> bool:
        """It does not where every word is capitalized."""
        return self.request.text.language == "zh" or any(
            word[0].islower() for word in self.request.text.plain.split()
        )

    def is_capitalized(self, start: int, end: int) -> bool:
        before = self.lower[:start].rstrip(" \"'“")
        is_first = not before or before[-1] in ".!?。\n"
        if is_first or not self._case_tells or not self.request.text.plain[start].isupper():
            return False
        word = _POSSESSIVE.sub("", self.lower[start:end])
        is_ordinary = is_function(word) or word in reference_words("id") or self.is_noun(word)
        return not is_ordinary and not self._explained & mask(start, end)

    def is_noun(self, word: str) -> bool:
        return any(means(word, noun) for noun in self._nouns)

    def is_namelike(self, start: int, end: int) -> bool:
        """Of one word, or of the rest of a Chinese one."""
        word = _POSSESSIVE.sub("", self.lower[start:end])
        if not word or not word[0].isalnum() or word.isdigit():
            return False
        if self._named & mask(start, end):
            return True
        value = self.request.value_at(start)
        if value and value.kind in ("code", "url", "json") and not self.may_be_a_name(value):
            return False
        if self.is_capitalized(start, end):
            return True
        if not mask(start, start + len(word)) & ~(self._explained | self._cued | self._taken):
            return False
        if is_han(word[0]):
            return not (self._is_known(word) or made_of(word, self._is_known_part))
        return not self._is_known(word) and not (action_kinds(stem(word)) and self._may_command(start))

    def _is_known(self, word: str) -> bool:
        if is_light(word) or word in _pointing_words() or self.is_noun(word):
            return True
        if any(stem(word) in known for known in self._vocabularies):
            return True
        if not is_han(word[0]) or (gloss := gloss_of(word)) is None:
            return is_han(word[0]) and bool(action_kinds(word))
        return bool(action_kinds(word)) or all(map(self._is_known, gloss.split()))

    def _is_known_part(self, part: str) -> bool:
        return self._is_known(part) if len(part) > 1 else is_light(part) or bool(action_kinds(part))

    def _may_command(self, start: int) -> bool:
        before = list(self.request.words_in(self.request.clause_at(start).start, start))
        return not before or before[-1] in words("leading") | words("speaker")

    def pieces(self, start: int, end: int) -> list[Token]:
        """The words of a span, cut where its ends fall inside one."""
        cut = ((max(one.start, start), min(one.end, end)) for one in self.request.tokens_in(start, end))
        return [
            Token(self.lower[first:last], first, last) for first, last in cut if self.lower[first].isalnum()
        ]

    def namelike_in(self, start: int, end: int) -> list[bool]:
        return [self.is_namelike(one.start, one.end) for one in self.pieces(start, end)]

    @cached_property
    def guesses(self) -> list[NameGuess]:
        whole = [one for one in self.request.values if one.kind in ("quoted", "email")]
        whole = [
            one for one in whole if is_in_reach(one.start, self.lower) or is_in_reach(one.end, self.lower)
        ]
        runs: list[list[int]] = []
        for word, start, end in self.pieces(0, len(self.lower)):
            if not is_in_reach(start, self.lower) or any(one.overlaps(start, end) for one in whole):
                continue
            follows = bool(runs) and _WITHIN_A_NAME.fullmatch(self.lower, runs[-1][1], start) is not None
            is_its_number = follows and word.isdigit() and self.is_capitalized(runs[-1][0], runs[-1][1])
            if self.is_namelike(start, end) or (is_its_number and not self._explained & mask(start, end)):
                end = start + len(_POSSESSIVE.sub("", word))
                runs[len(runs) - follows :] = [[runs[-1][0] if follows else start, end]]
        found = [NameGuess(start, end, self._is_marked(start, end)) for start, end in runs]
        return sorted(
            [
                *found,
                *(
                    NameGuess(one.start, one.end, True)
                    for one in whole
                    if not self._taken & mask(one.start, one.end)
                ),
            ]
        )

    def _is_marked(self, start: int, end: int) -> bool:
        if any(self.is_capitalized(one.start, one.end) for one in self.pieces(start, end)):
            return True
        before, after = self.word_before(start), self.word_after(end)
        is_labelled = after is not None and self.is_noun(after.word) and self.is_singular(*after[1:])
        is_placed = (
            is_labelled
            or self.lower.startswith(("'s", "的"), end)
            or bool(
                before
                and (
                    before.word in reference_words("introducing")
                    or (self.is_noun(before.word) and self.is_singular(*before[1:]))
                )
            )
        )
        # 最新的 owns nothing.
        return is_placed and (not is_han(self.lower[start]) or gloss_of(self.lower[start:end]) is None)

    def is_singular(self, start: int, end: int) -> bool:
        return self.lower[start:end] == singular(self.lower[start:end])

    def word_before(self, position: int) -> Token | None:
        found = self.pieces(max(0, position - 40), position)[-1:]
        return found[0] if found and not self.lower[found[0].end : position].strip() else None

    def word_after(self, position: int) -> Token | None:
        found = self.pieces(position, min(len(self.lower), position + 40))[:1]
        return found[0] if found and not self.lower[position : found[0].start].strip() else None

    def past(self, position: int, marks: Iterable[str]) -> int:
        return position + max(
            (len(mark) for mark in marks if self.lower.startswith(mark, position)), default=0
        )

    def phrase_after(self, position: int, phrases: Iterable[str]) -> int:
        """Where the longest of these ends that comes next, or else `position`."""
        at = self.past(position, " -")
        ends = (at + len(one) for one in phrases if self.lower.startswith(one, at))
        return max(filter(self._is_an_edge, ends), default=position)

    def phrase_before(self, position: int, phrases: Iterable[str]) -> int:
        """Where the longest of these starts that comes just before, or else `position`."""
        at = position - self.lower.endswith(" ", 0, position)
        starts = (at - len(one) for one in phrases if self.lower.endswith(one, 0, at))
        return min(filter(self._is_an_edge, starts), default=position)

    def _is_an_edge(self, position: int) -> bool:
        around = self.lower[max(0, position - 1) : position + 1]
        return not (len(around) == 2 and around.isascii() and around.isalnum())

    def noun_after(self, position: int, noun: str) -> int | None:
        """Where that noun ends, if it comes next."""
        following = self.word_after(position)
        if following is None:
            return None
        if not is_han(following.word[0]):
            word = _POSSESSIVE.sub("", following.word)
            return following.start + len(word) if means(word, noun) else None
        ends = range(following.start + _LONGEST_NOUN, following.start + 1, -1)
        return next((end for end in ends if self._spells(following.start, end, noun)), None)

    def noun_before(self, position: int, noun: str) -> int | None:
        """Where that noun starts, if it comes just before."""
        before = self.word_before(position)
        if before is None:
            return None
        if not is_han(before.word[0]):
            return before.start if means(before.word, noun) else None
        starts = range(before.end - _LONGEST_NOUN, before.end - 1)
        return next((start for start in starts if self._spells(start, before.end, noun)), None)

    def _spells(self, start: int, end: int, noun: str) -> bool:
        return start >= 0 and end <= len(self.lower) and means(self.lower[start:end], noun)

    def widened(self, start: int, end: int) -> tuple[int, int]:
        """Over the words beside a name that may be the rest of another: the Foods of Brightwater Foods."""
        if (value := self.request.value_at(start)) and value.kind in ("quoted", "email"):
            return start, end
        first, last = start - _WIDEST, end + _WIDEST
        while end < last and (after := self._beside(end, 1)) and self._goes_on_a_name(after):
            end = self.past(after.start + len(_POSSESSIVE.sub("", after.word)), ")")
        while (
            start > first
            and (before := self._beside(start, -1))
            and self.is_namelike(before.start, before.end)
        ):
            is_first = not self.lower[: before.start].strip()
            may_be_the_verb = is_first and not is_han(before.word[0]) and not self._has_a_verb_after(end)
            if before.word.endswith("'s") or may_be_the_verb:
                break
            start = before.start
        return start, end

    def _goes_on_a_name(self, word: Token) -> bool:
        """The A of "Physics A" is no article, since no noun follows."""
        if len(word.word) == 1 and word.word.isascii() and word.word.isalpha():
            following = self.word_after(word.end)
            if following is None or self.request.text.plain[word.start] == "A":
                return "'" not in self.lower[word.end : word.end + 1]
        return self.is_namelike(word.start, word.end)

    def _has_a_verb_after(self, position: int) -> bool:
        """As the name has that opens "North Acme should be archived", or "North Acme: archive it"."""
        following = self.word_after(position)
        if following and following.word in words("stating") | words("wanting") | words("leading"):
            return following.word not in words("list_separator") | reference_words("after_an_object")
        later = self.pieces(position, min(len(self.lower), position + _WIDEST))
        return any(
            one.word in words("object") and action_kinds(stem(verb.word)) and self._opens_a_clause(verb)
            for verb, one in pairwise(later)
        )

    def _opens_a_clause(self, word: Token) -> bool:
        return not self.pieces(self.request.clause_at(word.start).start, word.start)

    def owned_after(self, position: int, noun: str, *, owns: bool) -> Token | None:
        """What belongs to a thing of that noun, and is another: "Maria's brother", "Acme's customer"."""
        at = self.past(position, ("'s", "的"))
        word = self.word_after(at) if owns or at > position else None
        if word is None or self.lower.startswith(tuple(reference_words("itself")), word.start):
            return None
        if (end := self.noun_after(at, noun)) is not None:
            return word if self.phrase_after(end, reference_words("itself")) == end else None
        return word if self.is_namelike(word.start, word.end) else None

    def _beside(self, position: int, way: int) -> Token | None:
        if way > 0:
            return self.word_after(self.past(position, ("-", " of ", " (", "(")))
        return self.word_before(position - self.lower.endswith("-", 0, position))


@lru_cache(maxsize=1)
def _pointing_words() -> frozenset[str]:
    lists = ("one", "any", "several", "pointing", "pointing_several", "standing_in", "last")
    return frozenset(word for name in lists for phrase in reference_words(name) for word in phrase.split())


def united(places: Iterable[tuple[int, int]]) -> int:
    return reduce(or_, starmap(mask, places), 0)

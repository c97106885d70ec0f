"""The tables of all languages as one, since a request may mix them."""

from collections.abc import Callable, Iterable, Mapping
from functools import cache, lru_cache

from reach_router.language.phrases import Phrases
from reach_router.language.tables import LANGUAGES, table
from reach_router.language.text import is_han
from reach_router.language.words import WORDS_KEPT, stem


@cache
def section(name: str, heading: str | None = None) -> dict[str, list[str]]:
    merged: dict[str, list[str]] = {}
    for language in LANGUAGES:
        entries = table(name, language)
        for key, phrases in (entries[heading] if heading else entries).items():
            merged.setdefault(key, []).extend(phrases)
    return merged


@cache
def words(kind: str) -> frozenset[str]:
    return frozenset(section("words")[kind])


def invert(groups: Mapping[str, Iterable[str]], key: Callable[[str], str] = str) -> dict[str, frozenset[str]]:
    """For each phrase, the groups that hold it."""
    inverted: dict[str, frozenset[str]] = {}
    for group, phrases in groups.items():
        for phrase in map(key, phrases):
            inverted[phrase] = inverted.get(phrase, frozenset()) | {group}
    return inverted


@cache
def cue_phrases() -> Phrases[frozenset[str]]:
    return Phrases(invert(section("cues")))


@cache
def _concepts_by_stem() -> dict[str, frozenset[str]]:
    return invert(section("concepts", "concepts"), stem)


def concepts_of(word_stem: str) -> frozenset[str]:
    return _concepts_by_stem().get(word_stem, frozenset())


@lru_cache(maxsize=WORDS_KEPT)
def is_function(word: str) -> bool:
    return word in words("function") or not word[0].isalnum()


@lru_cache(maxsize=WORDS_KEPT)
def is_light(word: str) -> bool:
    """Whether a word adds nothing to what a request asks for."""
    if is_function(word) or word in words("light"):
        return True
    return is_han(word[0]) and made_of(word, lambda part: part in words("function") or part in words("light"))


def made_of(word: str, known: Callable[[str], bool]) -> bool:
    """Whether a Chinese word splits into known ones. The segmenter often joins neighbours."""
    ends = {0}
    for end in range(1, len(word) + 1):
        if any(start in ends and known(word[start:end]) for start in range(max(0, end - 6), end)):
            ends.add(end)
    return len(word) in ends


def by_initial(spelled: Iterable[str]) -> dict[str, list[str]]:
    """A typo seldom changes the first letter, so only words that share it need comparing."""
    groups: dict[str, list[str]] = {}
    for word in sorted(spelled):
        groups.setdefault(word[0], []).append(word)
    return groups

"""Verbs by the kind of action that they name."""

from functools import cache

from reach_router.language.lexicon import invert, section
from reach_router.language.phrases import Phrases
from reach_router.language.words import stem


@cache
def _kinds_by_verb() -> dict[str, frozenset[str]]:
    return invert(section("actions"), lambda phrase: " ".join(map(stem, phrase.split())))


def action_kinds(*verb_stems: str) -> frozenset[str]:
    """Of a verb, or of a verb and its particle."""
    return _kinds_by_verb().get(" ".join(verb_stems), frozenset())


@cache
def verbs_with_particles() -> frozenset[str]:
    """The stems that a particle turns into an action."""
    return frozenset(phrase.partition(" ")[0] for phrase in _kinds_by_verb() if " " in phrase)


@cache
def chinese_verbs() -> Phrases[frozenset[str]]:
    return Phrases({verb: kinds for verb, kinds in _kinds_by_verb().items() if not verb.isascii()})

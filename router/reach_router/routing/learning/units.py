"""A text as the words that a template compares: without politeness, articles, marks and inflection."""

import re
from functools import cache, lru_cache
from typing import NamedTuple

from reach_router.language.grammar import grammar_of
from reach_router.language.lexicon import section, words
from reach_router.language.phrases import Phrases
from reach_router.language.text import HAN, Text
from reach_router.language.words import stem
from reach_router.matching.rules import extents

MARKS = frozenset(".,!?;:#，。、")
# Chinese goes by characters, since the segmenter cuts the same words differently beside other values.
_UNIT = re.compile(rf"[{HAN}]|[^\W{HAN}]+(?:'[a-z]+)?|\S")


class TemplateWord(NamedTuple):
    """One compared word, and where it stands in the text."""

    key: str
    start: int
    end: int


@lru_cache(maxsize=16)  # one request meets many templates
def units_of(text: Text) -> list[TemplateWord]:
    lower = text.lower
    start, end = extents(text)[0]
    phrases = {hit.start: hit for hit in _phrases().find(lower)}
    units, covered = [], start
    for match in _UNIT.finditer(lower, start, end):
        if match.start() < covered or match[0] in MARKS or _is_article(text, match):
            continue
        if hit := phrases.get(match.start()):
            covered = hit.end
            units += [TemplateWord(hit.value, hit.start, hit.end)] if hit.value else []
        else:
            units.append(TemplateWord(_key(match[0]), *match.span()))
    return units


def _key(word: str) -> str:
    """ "Orders" is "order", but "cancelled" orders nothing."""
    return stem(word) if word.isalpha() and not word.endswith(("ed", "ing")) else word


def _is_article(text: Text, match: re.Match[str]) -> bool:
    """The A of "restart server A" is none."""
    if match[0] not in words("article") or not grammar_of(match[0]).has_articles:
        return False
    is_letter = match.start() > 0 and text.plain[match.start() : match.end()] == "A"
    return not is_letter and text.lower[match.end() : match.end() + 1] == " "


@cache
def _phrases() -> Phrases[str]:
    alike = {phrase: f"<{name}>" for name, group in section("templates", "alike").items() for phrase in group}
    return Phrases(alike | dict.fromkeys(section("templates", "words")["filler"], ""))

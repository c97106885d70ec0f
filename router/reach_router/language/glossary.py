"""Chinese, cut into words and glossed in English, so that an English encoder can read it."""

import re
from collections.abc import Iterator
from functools import cache
from importlib.resources import files

from reach_router.language.text import HAN

_RUN = re.compile(f"[{HAN}]+")
_NO_GLOSS = "-"
_LONGEST_WORD = 6
_ENGLISH_MARKS = str.maketrans({"，": ", ", "。": ". ", "、": ", "} | dict.fromkeys("“”「」《》", '"'))


@cache
def _glosses() -> dict[str, str]:
    lines = (files(__package__) / "tables/zh/glossary.txt").read_text(encoding="utf-8").splitlines()
    entries = (line.partition(": ") for line in reversed(lines) if not line.startswith("#"))
    return {
        word: "" if gloss == _NO_GLOSS else gloss for gloss, _, listed in entries for word in listed.split()
    }


def gloss_of(word: str) -> str | None:
    """Empty for a particle, and `None` for a word that the glossary lacks."""
    return _glosses().get(word)


def segment(chinese: str) -> Iterator[str]:
    """The fewest words of the glossary that spell a run of characters. Any other character stands alone."""
    glosses = _glosses()
    costs, sizes = [0.0] * (len(chinese) + 1), [1] * len(chinese)
    for start in reversed(range(len(chinese))):
        # An unknown character costs a little more than a word, and of equal cuts the longest first word wins.
        costs[start] = costs[start + 1] + (1 if chinese[start] in glosses else 1.5)
        for size in range(2, min(_LONGEST_WORD, len(chinese) - start) + 1):
            if chinese[start : start + size] in glosses and costs[start + size] + 1 <= costs[start]:
                costs[start], sizes[start] = costs[start + size] + 1, size
    start = 0
    while start < len(chinese):
        yield chinese[start : start + sizes[start]]
        start += sizes[start]


def glossed(text: str) -> str:
    """The text with English in place of its Chinese, word for word."""
    if text.isascii():
        return text
    english = _RUN.sub(lambda run: f" {' '.join(gloss_of(word) or '' for word in segment(run[0]))} ", text)
    return " ".join(english.translate(_ENGLISH_MARKS).split())

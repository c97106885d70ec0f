"""Names split into words, and words reduced to stems."""

import re
from functools import lru_cache

import Stemmer

from reach_router.language.text import Text

# By each cache of words. Ids that never return fill the rest, so a larger one only grows a server.
WORDS_KEPT = 4096
_NAME_BREAK = re.compile(r"[\W_]+|(?<=[a-z0-9])(?=[A-Z])|(?<=[A-Z])(?=[A-Z][a-z]{2})")


def split_name(name: str) -> str:
    """`order.getByID` → `order get by id`."""
    return " ".join(_NAME_BREAK.sub(" ", name).lower().split())


@lru_cache(maxsize=WORDS_KEPT)
def stem(word: str) -> str:
    # A stemmer must not be shared between threads, and a new one costs under a microsecond.
    return str(Stemmer.Stemmer("english", 0).stemWord(word))


def stems(phrase: str) -> list[str]:
    if phrase.isascii() and phrase.isalpha():
        return [stem(phrase.lower())]
    return [stem(token.word) for token in Text(phrase).tokens if token.word[0].isalnum()]

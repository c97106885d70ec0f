"""Mending slips of the keyboard, for ranking only: arguments keep what was typed."""

import re
from collections.abc import Iterable

from reach_router.language.lexicon import by_initial
from reach_router.language.text import Text
from reach_router.language.words import stem
from reach_router.matching.retrieval.encoding import Encoding

WORD = re.compile(r"(?<![\w@.'/-])[a-z]{4,30}(?![\w@'/-])", re.ASCII)

# A mended request is encoded again, and a long one has enough other words to go by.
_LONGEST_REQUEST = 300


class Speller:
    """Mends a word towards the catalogue's own."""

    def __init__(self, words: Iterable[str]) -> None:
        known = set(words)
        self._stems = frozenset(map(stem, known))
        self._by_initial = by_initial(known)

    def mend(self, text: Text, encoding: Encoding) -> str | None:
        """The request with each non-word replaced by a known word one edit away, or `None` if it has none."""
        if len(text.plain) > _LONGEST_REQUEST:
            return None
        # An encoder has a single piece for every common word, and a sentence-piece starts at the space.
        whole = {text.lower[start:end].strip() for start, end in encoding.offsets}
        if whole.issuperset(WORD.findall(text.lower)):
            return None

        def replace(match: re.Match[str]) -> str:
            word = match[0]
            if word in whole or stem(word) in self._stems:
                return word
            from rapidfuzz import distance, process

            choices = self._by_initial.get(word[0], [])
            found = process.extractOne(word, choices, scorer=distance.OSA.distance, score_cutoff=1)
            return found[0] if found else word

        mended = WORD.sub(replace, text.lower)
        return None if mended == text.lower else mended

"""Words as the pieces that the network's encoder knows."""

from collections.abc import Sequence
from functools import cache, lru_cache
from pathlib import Path

from tokenizers import BertWordPieceTokenizer

from reach_router.language.words import WORDS_KEPT
from reach_router.matching.network.words import Word

WEIGHTS = Path(__file__).with_name("weights")
# The most pieces that are read of each kind of text.
TOOL_PIECES, SLOT_PIECES, MEMBER_PIECES = 52, 20, 12
NAME, DESCRIPTION, PARAMETERS = 1, 2, 3  # the parts of a schema's text

_WORD_PIECES = 3
_UNKNOWN, _FIRST, _LAST, _COLON, _SEMICOLON = 100, 101, 102, 1024, 1025


@cache
def _tokenizer() -> BertWordPieceTokenizer:
    return BertWordPieceTokenizer(str(WEIGHTS / "vocabulary.txt"))


@lru_cache(maxsize=WORDS_KEPT)
def _of_word(english: str) -> list[int]:
    return _tokenizer().encode(english[:60], add_special_tokens=False).ids[:_WORD_PIECES] or [_UNKNOWN]


def is_known_word(word: str) -> bool:
    return len(_of_word(word)) == 1


def request_pieces(words: Sequence[Word]) -> tuple[list[int], list[int]]:
    """The pieces, and for each the index of its word, or -1."""
    ids, owners = [_FIRST], [-1]
    for index, word in enumerate(words):
        pieces = _of_word(word.english)
        ids += pieces
        owners += [index] * len(pieces)
    return [*ids, _LAST], [*owners, -1]


def schema_pieces(text: str, most: int) -> tuple[list[int], list[int]]:
    """Of `name: description ; parameters`: the pieces, and for each its part, or 0."""
    ids: list[int] = _tokenizer().encode(text[:600], add_special_tokens=False).ids or [_UNKNOWN]
    colon = ids.index(_COLON) if _COLON in ids else len(ids)
    listed = len(ids) - 1 - ids[::-1].index(_SEMICOLON) if _SEMICOLON in ids else len(ids)
    parts = [NAME if at < colon else DESCRIPTION if at < listed else PARAMETERS for at in range(len(ids))]
    return [_FIRST, *ids[: most - 2], _LAST], [0, *parts[: most - 2], 0]

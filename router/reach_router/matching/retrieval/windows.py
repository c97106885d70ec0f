"""Encoding a text of any length with a model that reads a few hundred word pieces."""

from abc import ABC, abstractmethod
from itertools import pairwise
from math import ceil

import numpy as np
from tokenizers import Encoding as Pieces
from tokenizers import Tokenizer

from reach_router.matching.retrieval.encoding import Encoding, Role, Vectors

# Attention is quadratic, so a model that could read more is still given no more than this.
LONGEST_WINDOW = 256
# A longer request says what it wants at its start or its end.
_MOST_PIECES_OF_A_REQUEST = LONGEST_WINDOW - 2
_PIECES_AT_AN_END = 96


def unit(vectors: Vectors) -> Vectors:
    """Each row, or the one vector, at length 1. Zero stays zero."""
    scaled: Vectors = vectors / np.sqrt(np.vecdot(vectors, vectors) + 1e-12)[..., None]
    return scaled


class WindowedEncoder(ABC):
    """The base of the encoders: it cuts a long text into windows and joins their vectors."""

    def __init__(self, fingerprint: str, tokenizer: Tokenizer, window: int, prompts: dict[Role, str]) -> None:
        self.fingerprint = f"{fingerprint} {window} {prompts['query']!r} {prompts['passage']!r}"
        self._tokenizer = tokenizer
        self._tokenizer.no_padding()
        self._tokenizer.no_truncation()
        self._window = window
        self._prompts = prompts
        if any(len(tokenizer.encode(prompt)) > window - 8 for prompt in prompts.values()):
            raise ValueError("the prompt leaves no room for a request")

    @abstractmethod
    def _run(self, prompt: str, text: str, pieces: Pieces) -> tuple[Vectors, Vectors]:
        """The vector of `prompt + text`, and one for each of its `pieces`."""

    def encode(self, text: str, role: Role = "query") -> Encoding:
        return self._encode(self._prompts[role], text, 0, ends_only=role == "query")

    def _encode(self, prompt: str, text: str, base: int, ends_only: bool = False) -> Encoding:
        base += len(text) - len(text.lstrip())
        text = text.strip()
        pieces = self._tokenizer.encode(prompt + text)
        skip = len(prompt)
        spans = {
            row: (max(start - skip, 0), end - skip)
            for row, (start, end) in enumerate(pieces.offsets)
            if end > skip  # special tokens end at 0
        }
        if len(pieces) > self._window and len(text) > 1:
            room = self._window - (len(pieces) - len(spans))
            starts = [start for start, _ in spans.values()]
            is_long = ends_only and len(starts) > _MOST_PIECES_OF_A_REQUEST
            parts = _ends(text, starts) if is_long else pairwise(_cuts(text, starts, room))
            return _join([self._encode(prompt, text[start:end], base + start) for start, end in parts])
        vector, states = self._run(prompt, text, pieces)
        offsets = [(base + start, base + end) for start, end in spans.values()]
        return Encoding(unit(vector), states.take(list(spans), axis=0), offsets)


def _ends(text: str, starts: list[int]) -> list[tuple[int, int]]:
    return [(0, starts[_PIECES_AT_AN_END]), (starts[-_PIECES_AT_AN_END], len(text))]


def _cuts(text: str, starts: list[int], room: int) -> list[int]:
    """Where to cut into windows of about equal length: between words, if any end nearby."""
    count = max(2, ceil(len(starts) / (0.9 * room)))
    cuts = {0, len(text)}
    for window in range(1, count):
        row = len(starts) * window // count
        nearby = reversed(starts[max(row - room // 16, 1) : row + 1])
        cut = next((start for start in nearby if " " in text[start - 1 : start + 1]), starts[row])
        cuts.add(min(max(cut, 1), len(text) - 1))
    return sorted(cuts)


def _join(windows: list[Encoding]) -> Encoding:
    return Encoding(
        unit(np.sum([window.vector * len(window.offsets) for window in windows], axis=0)),
        np.concatenate([window.token_vectors for window in windows]),
        [span for window in windows for span in window.offsets],
    )

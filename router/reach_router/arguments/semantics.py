"""How near in meaning a request's words are to a tool's parameters, from the pass that retrieval made."""

from bisect import bisect_left, bisect_right
from collections.abc import Callable
from functools import cached_property, lru_cache
from typing import Any

import numpy as np

from reach_router.arguments.profile import Profile
from reach_router.arguments.slots import Slot
from reach_router.language.lexicon import section
from reach_router.language.text import Token
from reach_router.language.words import split_name
from reach_router.retrieval.encoding import Encoder, Encoding, Vectors

_CONTEXT_PIECES = 3
_MOST_VALUES = 60  # an enum larger than this is a list of codes or names, which have no meaning to match
_SCALE = 10  # cosines differ by hundredths, and the other features by ones


@lru_cache(maxsize=20_000)
def phrase_vector(encoder: Encoder, phrase: str) -> Vectors:
    return encoder.encode(phrase).vector


class Semantics:
    def __init__(self, profile: Profile, encoder: Encoder, encode: Callable[[], Encoding]) -> None:
        self._profile = profile
        self._encoder = encoder
        self._encode = encode

    def is_common_word(self, token: Token) -> bool:
        """The encoder's vocabulary serves as a dictionary: it holds common words whole."""
        return len(self._pieces(token.start, token.end)) == 1

    def nearest_values(self, token: Token, slot: Slot) -> list[tuple[float, Any]]:
        values = slot.parameter.enum
        if len(values) > _MOST_VALUES or not (pieces := self._pieces(token.start, token.end)):
            return []
        word = _unit(self._vectors[pieces.start : pieces.stop].sum(axis=0))
        cosines = [float(word @ phrase_vector(self._encoder, split_name(str(value)) or str(value))) for value in values]
        return sorted(zip(cosines, values, strict=True), key=lambda pair: -pair[0])

    def nearest_of(self, token: Token, phrases: list[str]) -> float:
        """The greatest cosine between a word on its own and any of some phrases."""
        word = phrase_vector(self._encoder, token.word)
        return max((float(word @ phrase_vector(self._encoder, phrase)) for phrase in phrases), default=0.0)

    def features(self, start: int, end: int, slot: Slot) -> dict[str, float]:
        pieces = self._pieces(start, end)
        if not pieces:
            return {}
        described, sampled = self._affinities
        context = [
            *described[slot.index][max(0, pieces.start - _CONTEXT_PIECES) : pieces.start],
            *described[slot.index][pieces.stop : pieces.stop + _CONTEXT_PIECES - 1],
        ]
        inside = described[slot.index][pieces.start : pieces.stop]
        like = sampled[slot.index][pieces.start : pieces.stop]
        return {
            "context_meaning": max(context, default=0.0),
            "value_meaning": sum(inside) / len(inside),
            "like_samples": sum(like) / len(like),
            "least_like_samples": min(like),
        }

    @cached_property
    def _encoding(self) -> Encoding:
        return self._encode()

    @cached_property
    def _vectors(self) -> Vectors:
        return _unit(self._encoding.token_vectors)

    @cached_property
    def _affinities(self) -> tuple[list[list[float]], list[list[float]]]:
        """For each slot and piece: nearness to the slot's description, and to values of its sort."""
        slots = self._profile.slots
        tables = []
        for phrases in ([_described(slot) for slot in slots], [self._sampled(slot) for slot in slots]):
            cosines = np.stack([phrase_vector(self._encoder, phrase) for phrase in phrases]) @ self._vectors.T
            # Every piece leans toward its sentence, so only what sets it apart counts.
            tables.append(_SCALE * (cosines - cosines.mean(axis=1, keepdims=True)))
        described, sampled = tables
        return (described - described.mean(axis=0) / 2).tolist(), sampled.tolist()

    def _sampled(self, slot: Slot) -> str:
        samples = [*slot.listed[:6], *self._profile.lessons.values.get(slot, ())[:6]]
        samples += section("concepts", "samples").get(slot.sort, [])
        return ", ".join(sample for sample in samples if sample.isascii()) or split_name(slot.name)

    def _pieces(self, start: int, end: int) -> range:
        offsets = self._encoding.offsets
        first = bisect_right(offsets, start, key=lambda offset: offset[1])
        return range(first, bisect_left(offsets, end, key=lambda offset: offset[0]))


def _described(slot: Slot) -> str:
    return f"{split_name(slot.name)}: {slot.parameter.description[:120]}"


def _unit(vectors: Vectors) -> Vectors:
    lengths: Vectors = np.linalg.norm(vectors, axis=-1, keepdims=True)
    return vectors / np.maximum(lengths, np.float32(1e-9))

"""How near in meaning a request's words are to a tool's parameters, from the pass that retrieval made."""

from bisect import bisect_left, bisect_right
from collections.abc import Callable, Iterable
from functools import lru_cache
from operator import itemgetter
from typing import Any

import numpy as np
from propcache.api import cached_property

from reach_router.language.lexicon import is_light, section
from reach_router.language.text import Token
from reach_router.language.words import split_name
from reach_router.matching.arguments.probe import Probe, probe_for
from reach_router.matching.arguments.profile import Profile
from reach_router.matching.arguments.slots import Slot
from reach_router.matching.retrieval.encoding import Encoder, Encoding, Vectors
from reach_router.matching.retrieval.windows import unit

_CONTEXT_PIECES = 3
_MOST_PASSES = 12
_MOST_OWN_WORDS = 40
_WORTH_A_PASS = 0.3
_MOST_PHRASES = 80  # an enum larger than this is a list of codes or names, which have no meaning to match
_SCALE = 10  # cosines differ by hundredths, and the other features by ones
_START, _END = itemgetter(0), itemgetter(1)


@lru_cache(maxsize=20_000)
def phrase_vector(encoder: Encoder, phrase: str) -> Vectors:
    return encoder.encode(phrase).vector


class Senses:
    """The vectors of one tool's parameters, each worked out when it is first needed."""

    def __init__(self, profile: Profile, encoder: Encoder) -> None:
        self.encoder = encoder
        self._profile = profile
        self._choices: dict[Slot, tuple[list[Any], Vectors]] = {}

    @cached_property
    def described(self) -> Vectors:
        return self._stack(map(_described, self._profile.slots))

    @cached_property
    def sampled(self) -> Vectors:
        return self._stack(map(self._samples, self._profile.slots))

    @cached_property
    def wanted(self) -> Vectors:
        probe = probe_for(self.encoder)
        assert probe is not None
        return probe.wanted(self.described)

    @cached_property
    def own_words(self) -> list[str]:
        return sorted(word for word in self._profile.spellings if not is_light(word))[:_MOST_OWN_WORDS]

    def choices(self, slot: Slot) -> tuple[list[Any], Vectors]:
        """For each English phrase of an enum: its value, and its vector."""
        if slot not in self._choices:
            phrases = self._profile.terms.phrases_of(slot)
            phrases = phrases if len(phrases) <= _MOST_PHRASES else {}
            self._choices[slot] = list(phrases.values()), self._stack(phrases)
        return self._choices[slot]

    def prepare(self) -> None:
        slots = self._profile.slots
        for slot in slots:
            self.choices(slot)
        own = self.own_words if slots or self._profile.tool.writes else []
        self._stack([*map(_described, slots), *map(self._samples, slots), *own])

    def _stack(self, phrases: Iterable[str]) -> Vectors:
        return np.array([phrase_vector(self.encoder, phrase) for phrase in phrases], dtype=np.float32)

    def _samples(self, slot: Slot) -> str:
        samples = [*slot.listed[:6], *self._profile.lessons.values.get(slot, ())[:6]]
        samples += section("concepts", "samples").get(slot.sort, [])
        return ", ".join(sample for sample in samples if sample.isascii()) or split_name(slot.name)


class Semantics:
    def __init__(self, senses: Senses, encode: Callable[[], Encoding], probe: Probe | None) -> None:
        self.senses = senses
        self._encoder = senses.encoder
        self._encode = encode
        self._passes = 0
        self.probe = probe

    def is_common_word(self, token: Token) -> bool:
        """The encoder's vocabulary serves as a dictionary: it holds common words whole."""
        return len(self.pieces(token.start, token.end)) == 1

    def nearest_values(self, token: Token, slot: Slot) -> list[tuple[float, Any]]:
        """An enum's values by their nearness to a word, or nothing where none comes near."""
        values, vectors = self.senses.choices(slot)
        if not values or not (pieces := self.pieces(token.start, token.end)):
            return []
        # The word on its own tells more, but costs a pass, so its vector in the sentence screens it first.
        in_sentence = unit(self.piece_vectors[pieces.start : pieces.stop].sum(axis=0))
        if (vectors @ in_sentence).max() < _WORTH_A_PASS or self._passes >= _MOST_PASSES:
            return []
        self._passes += 1
        nearest: dict[str, tuple[float, Any]] = {}
        cosines = (vectors @ phrase_vector(self._encoder, token.word)).tolist()
        for cosine, value in sorted(zip(cosines, values, strict=True), key=lambda pair: -pair[0]):
            nearest.setdefault(str(value), (cosine, value))
        return list(nearest.values())

    def nearness_to_tool(self, token: Token) -> float:
        """The greatest cosine between a word on its own and any of the tool's words."""
        word = phrase_vector(self._encoder, token.word)
        own = (phrase_vector(self._encoder, phrase) for phrase in self.senses.own_words)
        return max((float(word @ vector) for vector in own), default=0.0)

    def features(self, start: int, end: int, slot: Slot) -> dict[str, float]:
        pieces = self.pieces(start, end)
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

    def probed(self, start: int, end: int, slot: Slot) -> dict[str, float]:
        pieces = self.pieces(start, end)
        if self.probe is None or not pieces:
            return {}
        odds = self._log_odds[slot.index]
        inside = [holds for _, holds, _ in odds[pieces.start : pieces.stop]]
        beside = [odds[at][1] for at in (pieces.start - 1, pieces.stop) if 0 <= at < len(odds)]
        return {
            "probe_starts": odds[pieces.start][0],
            "probe_ends": odds[pieces.stop - 1][2],
            "probe_holds": sum(inside) / len(inside),
            "probe_holds_least": min(inside),
            "probe_beside": max([-3.0, *beside]) + 3,
        }

    @cached_property
    def _log_odds(self) -> list[list[list[float]]]:
        assert self.probe is not None
        odds = self.probe.log_odds(self.piece_vectors, self.senses.described, self.senses.wanted)
        bounded: list[list[list[float]]] = np.minimum(np.maximum(odds, -8), 4).tolist()
        return bounded

    @cached_property
    def _encoding(self) -> Encoding:
        return self._encode()

    @cached_property
    def piece_vectors(self) -> Vectors:
        return unit(self._encoding.token_vectors)

    @cached_property
    def _affinities(self) -> tuple[list[list[float]], list[list[float]]]:
        """For each slot and piece: nearness to the slot's description, and to values of its sort."""
        tables = []
        for vectors in (self.senses.described, self.senses.sampled):
            cosines = vectors @ self.piece_vectors.T
            # Every piece leans toward its sentence, so only what sets it apart counts.
            tables.append(_SCALE * (cosines - cosines.mean(axis=1, keepdims=True)))
        described, sampled = tables
        return (described - described.mean(axis=0) / 2).tolist(), sampled.tolist()

    def pieces(self, start: int, end: int) -> range:
        offsets = self._encoding.offsets
        first = bisect_right(offsets, start, key=_END)
        return range(first, bisect_left(offsets, end, key=_START))


def _described(slot: Slot) -> str:
    return f"{split_name(slot.name)}: {slot.parameter.description[:120]}"

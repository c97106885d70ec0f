"""An encoder's vectors on one scale, whichever model it is, and encoded only once."""

from dataclasses import dataclass
from typing import Self
from weakref import WeakKeyDictionary

import numpy as np

from reach_router.language.tables import LANGUAGES, Language, table
from reach_router.language.text import Text
from reach_router.matching.retrieval.encoding import Encoder, Encoding, Vectors
from reach_router.matching.retrieval.sources import Source
from reach_router.matching.retrieval.store import Arrays, Store, digest
from reach_router.matching.retrieval.windows import unit

# How much nearer paraphrases are than unrelated texts, where a model knows nothing of a language and
# where it knows it well.
_FOREIGN, _FLUENT = 0.2, 0.45
# Raise this when a change to normalization, windows or `_shrink` makes stored vectors wrong.
_FORMAT = 1


@dataclass(frozen=True)
class Baseline:
    """Where an encoder puts any text of one language. From there, unrelated texts have a cosine near 0."""

    sentence: Vectors
    token: Vectors
    fluency: float  # 0 to 1

    @classmethod
    def measure(cls, encodings: list[Encoding]) -> Self:
        """`encodings` are of paraphrases, pair after pair."""
        vectors = np.array([encoding.vector for encoding in encodings])
        tokens = np.concatenate([encoding.token_vectors for encoding in encodings])
        centred = unit(vectors - vectors.mean(axis=0))
        nearness = np.vecdot(centred[::2], centred[1::2]).mean()
        fluency = np.clip((nearness - _FOREIGN) / (_FLUENT - _FOREIGN), 0, 1)
        return cls(vectors.mean(axis=0), tokens.mean(axis=0), float(fluency))

    def centre(self, encoding: Encoding) -> Encoding:
        return Encoding(
            unit(encoding.vector - self.sentence), encoding.token_vectors - self.token, encoding.offsets
        )


_baselines: WeakKeyDictionary[Encoder, dict[Language, Baseline]] = WeakKeyDictionary()


def text_key(source: Source) -> str:
    return f"text {digest(_FORMAT, source.text, source.role)}"


class Reader:
    """Encodes the texts of one build, through the cache."""

    def __init__(self, encoder: Encoder, store: Store) -> None:
        self._encoder = encoder
        self._store = store
        if encoder not in _baselines:
            _baselines[encoder] = {language: self._baseline(language) for language in LANGUAGES}
        self.baselines = _baselines[encoder]

    def read(self, source: Source, language: Language) -> Encoding:
        return self.baselines[language].centre(self._encode(source))

    def _baseline(self, language: Language) -> Baseline:
        pairs = table("retrieval", language)["paraphrases"]
        return Baseline.measure([self._encode(Source(text, "query")) for pair in pairs for text in pair])

    def _encode(self, source: Source) -> Encoding:
        key = text_key(source)
        stored = self._store.get(key)
        if stored is None:
            stored = _shrink(self._encoder.encode(Text(source.text).plain, source.role))
            self._store.put(key, stored)
        # Fresh vectors are rounded too, so that a cache never changes a decision.
        tokens = stored["tokens"] * stored["scales"]
        return Encoding(stored["vector"].astype(np.float32), tokens, stored["offsets"].tolist())


def _shrink(encoding: Encoding) -> Arrays:
    scales = np.abs(encoding.token_vectors).max(axis=1, keepdims=True) / 127 + 1e-12
    return {
        "vector": encoding.vector.astype(np.float16),
        "tokens": np.rint(encoding.token_vectors / scales).astype(np.int8),
        "scales": scales,
        "offsets": np.array(encoding.offsets, dtype=np.int32),
    }

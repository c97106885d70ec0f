"""An encoder's vectors on one scale, whichever model it is, and encoded only once."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from typing import NamedTuple, Self
from weakref import WeakKeyDictionary

import numpy as np

from reach_router.core.parallel import in_parallel
from reach_router.language.glossary import glossed
from reach_router.language.literals import find_literals
from reach_router.language.tables import LANGUAGES, Language, table
from reach_router.language.text import Text
from reach_router.matching.retrieval.encoding import Encoder, Encoding, Role, Vectors
from reach_router.matching.retrieval.query import Query, query_of
from reach_router.matching.retrieval.sources import Source
from reach_router.matching.retrieval.store import ArrayCache, Arrays, digest
from reach_router.matching.retrieval.windows import unit

# How much nearer paraphrases are than unrelated texts, where a model knows nothing of a language and
# where it knows it well.
_FOREIGN, _FLUENT = 0.2, 0.45
_FLUENT_ENOUGH = 0.6
# Raise this when a change to normalization, windows or `_shrink` makes stored vectors wrong.
_FORMAT = 1


@dataclass(frozen=True)
class Baseline:
    """Where an encoder puts any text of one language. From there, unrelated texts have a cosine near 0."""

    sentence: Vectors
    token: Vectors
    fluency: float  # 0 to 1
    glosses: bool = False  # the encoder does not know the language, and is given English glosses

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


class _Lookup(NamedTuple):
    query: Query
    role: Role
    is_new: bool


_baselines: WeakKeyDictionary[Encoder, dict[Language, Baseline]] = WeakKeyDictionary()


class Reader:
    """Encodes the texts of one build, through the cache."""

    def __init__(self, encoder: Encoder, store: ArrayCache) -> None:
        self._encoder = encoder
        self._store = store
        self._begun: set[str] = set()  # the keys of texts that are being encoded
        if encoder not in _baselines:
            _baselines[encoder] = {language: self._baseline(language) for language in LANGUAGES}
        self.baselines = _baselines[encoder]

    def read(self, sources: Iterable[Source]) -> Iterator[tuple[Query, Encoding]]:
        """In order. What the cache lacks is encoded on all cores."""
        for (query, role, _), arrays in in_parallel(self._encode_if_new, map(self._look_up, sources)):
            if arrays:
                self._store.put(key := _key(query.encoded, role), arrays)
                self._begun.discard(key)
            encoding = _restored(arrays) if arrays else self._encode(query.encoded, role)
            yield query, self.baselines[query.language].centre(encoding)

    def keys_of(self, sources: Iterable[Source]) -> list[str]:
        """Under which their vectors are stored."""
        return [_key(self._query(source).encoded, source.role) for source in sources]

    def _look_up(self, source: Source) -> _Lookup:
        query = self._query(source)
        key = _key(query.encoded, source.role)
        if is_new := key not in self._begun and not self._store.has(key):
            self._begun.add(key)
        return _Lookup(query, source.role, is_new)

    def _encode_if_new(self, text: _Lookup) -> tuple[_Lookup, Arrays | None]:
        return text, _shrink(self._encoder.encode(text.query.encoded, text.role)) if text.is_new else None

    def _query(self, source: Source) -> Query:
        text = Text(source.text)
        return query_of(text, find_literals(text), glosses=self.baselines["zh"].glosses)

    def _baseline(self, language: Language) -> Baseline:
        texts = [Text(text).plain for pair in table("retrieval", language)["paraphrases"] for text in pair]
        own = Baseline.measure([self._encode(text, "query") for text in texts])
        if language == "en" or own.fluency >= _FLUENT_ENOUGH:
            return own
        return replace(
            Baseline.measure([self._encode(glossed(text), "query") for text in texts]), glosses=True
        )

    def _encode(self, text: str, role: Role) -> Encoding:
        key = _key(text, role)
        stored = self._store.get(key)
        if stored is None:
            stored = _shrink(self._encoder.encode(text, role))
            self._store.put(key, stored)
        return _restored(stored)


def _key(text: str, role: Role) -> str:
    return f"text {digest(_FORMAT, text, role)}"


def _restored(stored: Arrays) -> Encoding:
    """Fresh vectors go through this too, so that a cache never changes a decision."""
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

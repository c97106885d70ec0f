"""Ranking the tools of one catalogue for a request."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Literal, Self

import numpy as np

from reach_router.catalog.catalog import Catalog
from reach_router.decision import Candidate
from reach_router.language.text import Text
from reach_router.language.words import split_name
from reach_router.progress import track
from reach_router.retrieval.encoding import Encoder, Encoding, Vectors


@dataclass(frozen=True)
class Ranking:
    candidates: list[Candidate]
    confidence: float
    verdict: Literal["match", "ambiguous", "no_match"]
    rivals: list[str]
    nearest_example: str | None


@dataclass(frozen=True)
class Retriever:
    _encoder: Encoder
    _tools: list[str]
    _texts: list[str]
    _starts: list[int]
    _vectors: Vectors

    @classmethod
    def build(
        cls, catalog: Catalog, encoder: Encoder, cache_dir: Path | None, previous: "Retriever | None" = None
    ) -> Self:
        texts: list[str] = []
        starts = []
        for tool in catalog:
            starts.append(len(texts))
            texts += [split_name(tool.id), tool.description, *(example.text for example in tool.examples)]
        vectors = np.array([encoder.encode(text).vector for text in track(texts, "Encoding")])
        return cls(encoder, list(catalog.by_id), texts, starts, vectors)

    def rank(
        self, text: Text, encoding: Encoding, top_n: int, fit: Callable[[str], float] | None = None
    ) -> Ranking:
        if not self._tools:
            return Ranking([], 0.0, "no_match", [], None)
        cosines = self._vectors @ encoding.vector
        scores = np.maximum.reduceat(cosines, self._starts)
        order = np.argsort(-scores, kind="stable")[:top_n]
        candidates = [Candidate(tool=self._tools[tool], score=float(scores[tool])) for tool in order]
        best = float(np.clip(scores.max(), 0, 1))
        verdict: Literal["match", "no_match"] = "match" if best > 0.35 else "no_match"
        return Ranking(candidates, best, verdict, [], self._texts[cosines.argmax()])

    def search(self, text: Text, top_n: int) -> list[Candidate]:
        return self.rank(text, self._encoder.encode(text.plain), top_n).candidates

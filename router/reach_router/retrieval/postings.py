"""TF-IDF cosines between a request and many rows of terms, by an inverted index."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import NDArray

from reach_router.retrieval.encoding import Vectors
from reach_router.retrieval.wording import Terms

Indices = NDArray[np.int64]

# A term in more rows than this tells little, and looking it up would cost the most.
_COMMON = 2_500


@dataclass(frozen=True)
class Rows:
    """Rows of weighted terms, end to end."""

    terms: Indices
    weights: Vectors
    sizes: Indices

    @classmethod
    def of(cls, rows: Sequence[Terms]) -> Self:
        return cls(
            np.array([term for row in rows for term in row], dtype=np.int64),
            np.array([weight for row in rows for weight in row.values()], dtype=np.float32),
            np.array([len(row) for row in rows], dtype=np.int64),
        )


@dataclass(frozen=True)
class Lookup:
    """The terms of a request that the index knows, weighted so that the whole request has length 1."""

    columns: Indices
    weights: Vectors


def ranges(starts: Indices, sizes: Indices) -> Indices:
    """`range(start, start + size)` for each pair, end to end."""
    ends = sizes.cumsum()
    places: Indices = (starts - ends + sizes).repeat(sizes)
    places += np.arange(len(places))
    return places


class Postings:
    def __init__(self, parts: Sequence[Rows]) -> None:
        self._sizes = np.concatenate([part.sizes for part in parts])
        self._starts = self._sizes.cumsum() - self._sizes
        self._count = len(self._sizes)
        terms = np.concatenate([part.terms for part in parts])
        order = terms.argsort(kind="stable")
        terms = terms[order]
        self._posting_starts = np.flatnonzero(np.diff(terms, prepend=-1))
        frequency = np.diff(self._posting_starts, append=len(terms))
        # The last column stands for every unknown term.
        self._vocabulary = np.append(terms[self._posting_starts], np.iinfo(np.int64).max)
        self._rarity = np.sqrt(np.log((1 + self._count) / (1 + np.append(frequency, 0))) + 1).astype(
            np.float32
        )
        self._posting_sizes = np.where(frequency > _COMMON, 0, frequency)

        self._columns = np.empty(len(terms), dtype=np.int32)
        self._columns[order] = np.arange(len(frequency), dtype=np.int32).repeat(frequency)
        rows = np.arange(self._count, dtype=np.int32).repeat(self._sizes)
        self._weights = np.concatenate([part.weights for part in parts]) * self._rarity[self._columns]
        self._weights /= np.sqrt(np.bincount(rows, self._weights**2, self._count)).astype(np.float32)[rows]
        self._posting_rows, self._posting_weights = rows[order], self._weights[order]

    def look_up(self, terms: Terms) -> Lookup:
        hashes = np.fromiter(terms, np.int64, len(terms))
        columns = self._vocabulary.searchsorted(hashes)
        known = self._vocabulary[columns] == hashes
        weights = (
            np.fromiter(terms.values(), np.float32, len(terms)) * self._rarity[np.where(known, columns, -1)]
        )
        return Lookup(columns[known], weights[known] / (float(weights @ weights) ** 0.5 or 1.0))

    def cosines(self, request: Lookup) -> Vectors:
        rows, theirs, ours = self._shared(request)
        return np.bincount(rows, theirs * ours, self._count).astype(np.float32)

    def cosines_and_coverage(self, request: Lookup) -> Vectors:
        """Coverage is the share of the request that a row has terms for, however much else the row has."""
        rows, theirs, ours = self._shared(request)
        sums = [np.bincount(rows, weights * ours, self._count) for weights in (theirs, ours)]
        return np.array(sums, dtype=np.float32)

    def all_cosines(self) -> Vectors:
        """Of every row with every other."""
        spans = (slice(start, start + size) for start, size in zip(self._starts, self._sizes, strict=True))
        return np.array(
            [self.cosines(Lookup(self._columns[at].astype(np.int64), self._weights[at])) for at in spans]
        )

    def cosines_among(self, rows: Indices, request: Lookup) -> Vectors:
        """Of a few rows and the request, which comes last, with each other. Common terms count too."""
        found = ranges(self._starts[rows], self._sizes[rows])
        used, columns = np.unique(
            np.concatenate([self._columns[found], request.columns]), return_inverse=True
        )
        matrix = np.zeros((len(rows) + 1, len(used)), dtype=np.float32)
        owners = np.arange(len(rows) + 1).repeat(np.append(self._sizes[rows], len(request.columns)))
        matrix[owners, columns] = np.concatenate([self._weights[found], request.weights])
        return matrix @ matrix.T

    def _shared(self, request: Lookup) -> tuple[NDArray[np.int32], Vectors, Vectors]:
        """For each use of one of the request's terms: the row, and the weight there and in the request."""
        sizes = self._posting_sizes[request.columns]
        found = ranges(self._posting_starts[request.columns], sizes)
        return self._posting_rows[found], self._posting_weights[found], request.weights.repeat(sizes)

"""TF-IDF cosines between a request and many rows of terms, by an inverted index."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import accumulate, chain, pairwise
from typing import NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from reach_router.matching.retrieval.encoding import Vectors
from reach_router.matching.retrieval.wording import Terms

Indices = NDArray[np.int64]

# A term in more rows than this tells little, and looking it up would cost the most.
_COMMON = 2_500
# Set in the hash of a term, these keep the fields apart.
_FIELD_MARKS = np.array([0, 1 << 61, 1 << 62], dtype=np.int64)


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


class Lookup(NamedTuple):
    """The terms of a request, of length 1 in each field. Unknown ones share a column that has no rows."""

    columns: Indices
    weights: Vectors


class Overlap(NamedTuple):
    """Of a request with every row."""

    cosines: list[Vectors]  # by field
    coverage: Vectors  # the share of the request that a row of the last field has, whatever else it has
    first: Lookup  # its terms in the first field


def ranges(starts: Indices, sizes: Indices) -> Indices:
    """`range(start, start + size)` for each pair, end to end."""
    ends = sizes.cumsum()
    places: Indices = (starts - ends + sizes).repeat(sizes)
    places += np.arange(len(places))
    return places


class Postings:
    """Up to three fields, each with its own rows and terms. Searching all costs little more than one."""

    def __init__(self, *fields: Sequence[Rows]) -> None:
        parts = [part for field in fields for part in field]
        self._sizes = np.concatenate([part.sizes for part in parts])
        self._starts = self._sizes.cumsum() - self._sizes
        self._count = len(self._sizes)
        counts = [sum(len(part.sizes) for part in field) for field in fields]
        self._fields = [slice(*ends) for ends in pairwise(accumulate(counts, initial=0))]
        self._field_numbers = np.arange(len(fields))
        owners = self._field_numbers.astype(np.int8).repeat([self._sizes[at].sum() for at in self._fields])
        terms = np.concatenate([part.terms for part in parts])
        terms ^= _FIELD_MARKS[owners]
        order = terms.argsort(kind="stable").astype(np.int32)
        terms = terms[order]
        starts = np.flatnonzero(np.append(len(terms) > 0, terms[1:] != terms[:-1]))
        frequency = np.diff(starts, append=len(terms))
        self._vocabulary = np.append(terms[starts], np.iinfo(np.int64).max)
        # The last columns, one for each field, stand for its unknown terms.
        self._unknown = len(starts) + self._field_numbers
        totals = np.array(counts)[np.append(owners[order[starts]], self._field_numbers)]
        padded = np.pad(frequency, (0, len(fields)))
        self._rarity = np.sqrt(np.log((1 + totals) / (1 + padded)) + 1).astype(np.float32)
        self._posting_starts = np.pad(starts, (0, len(fields)))
        self._posting_sizes = np.where(padded > _COMMON, 0, padded)

        del terms  # the largest array, of a build whose peak is here
        self._columns = np.empty(len(order), dtype=np.int32)
        self._columns[order] = np.arange(len(frequency), dtype=np.int32).repeat(frequency)
        rows = np.arange(self._count, dtype=np.int32).repeat(self._sizes)
        self._weights = np.concatenate([part.weights for part in parts]) * self._rarity[self._columns]
        self._weights /= np.sqrt(np.bincount(rows, self._weights**2, self._count)).astype(np.float32)[rows]
        self._posting_rows, self._posting_weights = rows[order], self._weights[order]

    def overlap(self, *fields: Terms) -> Overlap:
        owners = self._field_numbers.repeat([len(terms) for terms in fields])
        hashes = np.fromiter(chain(*fields), np.int64, len(owners)) ^ _FIELD_MARKS.take(owners)
        columns = self._vocabulary.searchsorted(hashes)
        columns = np.where(self._vocabulary.take(columns) == hashes, columns, self._unknown.take(owners))
        weights = np.fromiter(chain(*map(dict.values, fields)), np.float32, len(owners))
        weights *= self._rarity.take(columns)
        weights /= np.sqrt(np.bincount(owners, weights * weights)).take(owners)
        rows, theirs, ours = self._shared(Lookup(columns, weights))
        cosines = np.bincount(rows, theirs * ours, self._count).astype(np.float32)
        last = self._fields[-1]
        in_last = rows >= last.start
        coverage = np.bincount(rows[in_last] - last.start, ours[in_last] ** 2, last.stop - last.start)
        first = Lookup(columns[: len(fields[0])], weights[: len(fields[0])])
        return Overlap([cosines[at] for at in self._fields], coverage.astype(np.float32), first)

    def all_cosines(self) -> Vectors:
        """Of every row of the first field with every other."""
        count = self._fields[0].stop
        cosines = np.empty((count, count), dtype=np.float32)
        for row in range(count):
            at = slice(self._starts[row], self._starts[row] + self._sizes[row])
            rows, theirs, ours = self._shared(Lookup(self._columns[at].astype(np.int64), self._weights[at]))
            cosines[row] = np.bincount(rows, theirs * ours, count)[:count]
        return cosines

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
        sizes = self._posting_sizes.take(request.columns)
        found = ranges(self._posting_starts.take(request.columns), sizes)
        return (
            self._posting_rows.take(found),
            self._posting_weights.take(found),
            request.weights.repeat(sizes),
        )

"""Kernel ridge regression from texts to tools: by meaning and wording together, and by wording alone."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from reach_router.matching.retrieval.encoding import Vectors
from reach_router.matching.retrieval.postings import Indices, Lookup, Postings, ranges
from reach_router.matching.retrieval.profile import IndexedTool
from reach_router.matching.retrieval.text_vectors import TextVectors
from reach_router.matching.retrieval.windows import unit

# An exact fit takes cubic time. Past this many texts, the fit is made on each request's neighbours.
MOST_EXACT_TEXTS = 2_400

_SHARPNESS = 2.5
_WORDING_SHARE = 0.25
_RIDGES = (0.05, 0.2)

# Past this many, reading them all from memory would take longer than the rest of ranking.
_MOST_COEFFICIENTS_READ = 150_000
_TOOLS_BY_NEARNESS = 20

_NEIGHBOURS = 64
_CELLS = 32  # with 20, the top ten of 10,000 tools miss over 2% of an exact search's
_TEXTS_BY_WORDING = 48
_TOOLS_BY_WORDING = 8


class QueryFeatures(NamedTuple):
    """A request, as the heads see it."""

    vector: Vectors
    fluency: float
    terms: Lookup
    overlaps: Vectors  # the cosine of its terms with every text
    suggested: Vectors  # a lexical score for every tool


class Votes(NamedTuple):
    """The score of each tool by both heads."""

    tools: Indices  # all or some, in ascending order
    joint: Vectors
    wording: Vectors


def closeness(cosines: Vectors, overlaps: Vectors, fluency: float) -> Vectors:
    """1 for the same text. Wording decides where the encoder does not know the language."""
    share = 0.1 + 0.6 * fluency
    return share * cosines + (1 - share) * overlaps


def fit_exactly(vectors: Vectors, sizes: Indices, terms: Postings) -> Vectors:
    """The coefficients of both regressions, by tool and text."""
    targets = np.eye(len(sizes), dtype=np.float32).repeat(sizes, axis=0)
    kernels = _kernels(vectors @ vectors.T, terms.all_cosines())
    return np.array([np.linalg.solve(kernel, targets).T for kernel in kernels])


class ExactHead:
    """Fitted on all texts at load."""

    def __init__(self, vectors: Vectors, sizes: Indices, coefficients: Vectors) -> None:
        self._vectors = vectors
        self._starts = sizes.cumsum() - sizes
        self._joint, self._wording = coefficients
        self._tools = np.arange(len(self._joint))

    def vote(self, features: QueryFeatures) -> Votes:
        kernel = _joint_kernel(self._vectors @ features.vector, features.overlaps)
        if self._joint.size <= _MOST_COEFFICIENTS_READ:
            return Votes(self._tools, self._joint @ kernel, self._wording @ features.overlaps)
        nearest = _largest(np.maximum.reduceat(kernel, self._starts), _TOOLS_BY_NEARNESS)
        tools = _union(nearest, _largest(features.suggested, _TOOLS_BY_WORDING))
        return Votes(tools, self._joint[tools] @ kernel, self._wording[tools] @ features.overlaps)


class LocalHead:
    """Fitted on the texts nearest to each request, which FAISS and the inverted index find."""

    def __init__(
        self, vectors: TextVectors, sizes: Indices, terms: Postings, profiles: Sequence[IndexedTool]
    ) -> None:
        import faiss  # slow to import, and small catalogues never need it

        self._vectors, self._terms = vectors, terms
        self._owners = np.arange(len(sizes)).repeat(sizes)
        firsts = np.cumsum([0] + [profile.cells.max() + 1 for profile in profiles])
        cells = np.concatenate([profile.cells for profile in profiles]) + firsts[self._owners]
        self._members = cells.argsort(kind="stable")
        self._sizes = np.bincount(cells)
        self._starts = self._sizes.cumsum() - self._sizes
        centres = unit(
            np.array([
                own[profile.cells == cell].sum(axis=0, dtype=np.float32)
                for own, profile in zip(vectors.by_tool, profiles, strict=True)
                for cell in range(profile.cells.max() + 1)
            ])
        )  # fmt: skip
        # Scanning the cells' centres needs no graph, which every change would have to rebuild.
        self._index = faiss.IndexScalarQuantizer(
            centres.shape[1], faiss.ScalarQuantizer.QT_8bit_uniform, faiss.METRIC_INNER_PRODUCT
        )
        self._index.train(centres)  # only finds the range of the components
        self._index.add(centres)

    def vote(self, features: QueryFeatures) -> Votes:
        cells = self._nearest_cells(features.vector)
        members = self._members[ranges(self._starts[cells], self._sizes[cells])]
        sharing = np.flatnonzero(features.overlaps > 0.25 * features.overlaps.max())
        rows = _union(members, sharing[_largest(features.overlaps[sharing], _TEXTS_BY_WORDING)])
        vectors = self._vectors.rows(rows)
        near = closeness(np.vecdot(vectors, features.vector), features.overlaps[rows], features.fluency)
        nearest = _largest(near, _NEIGHBOURS)
        points = np.concatenate([vectors[nearest], features.vector[None]])
        kernels = _kernels(points @ points.T, self._terms.cosines_among(rows[nearest], features.terms))
        weights = np.linalg.solve(kernels[:, :-1, :-1], kernels[:, :-1, -1:])[..., 0]
        tools = _union(self._owners[rows], _largest(features.suggested, _TOOLS_BY_WORDING))
        places = tools.searchsorted(self._owners[rows[nearest]])
        joint, wording = (np.bincount(places, row, len(tools)).astype(np.float32) for row in weights)
        return Votes(tools, joint, wording)

    def _nearest_cells(self, vector: Vectors) -> Indices:
        import faiss

        # One query has nothing to share out, and idle threads would spin. The setting is this thread's own.
        threads = faiss.omp_get_max_threads()
        faiss.omp_set_num_threads(1)
        try:
            cells: Indices = self._index.search(vector[None], min(_CELLS, self._index.ntotal))[1][0]
        finally:
            faiss.omp_set_num_threads(threads)
        return cells


def _joint_kernel(cosines: Vectors, overlaps: Vectors) -> Vectors:
    kernel: Vectors = np.exp(_SHARPNESS * (cosines - 1)) + _WORDING_SHARE * overlaps
    return kernel


def _kernels(cosines: Vectors, overlaps: Vectors) -> Vectors:
    kernels = np.array([_joint_kernel(cosines, overlaps), overlaps])
    for kernel, ridge in zip(kernels, _RIDGES, strict=True):
        kernel.flat[:: len(kernel) + 1] += ridge
    return kernels


def _largest(scores: Vectors, count: int) -> Indices:
    """The places of the `count` highest scores, in no order."""
    return np.arange(len(scores)) if len(scores) <= count else (-scores).argpartition(count)[:count]


def _union(first: Indices, second: Indices) -> Indices:
    # Several times quicker than np.union1d on a few hundred numbers.
    both = np.sort(np.concatenate([first, second]))
    distinct: Indices = both[np.append(True, both[1:] != both[:-1])]
    return distinct

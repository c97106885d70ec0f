"""Every way to tag a set of samples, and the likelihood of the labelled way."""

from collections.abc import Sequence
from itertools import accumulate

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from reach_router.matching.arguments.tagger.evidence import ROLES
from reach_router.matching.arguments.tagger.model import INSIDE_SCALE, all_spans
from reach_router.matching.arguments.tagger.samples import WIDEST, Sample
from reach_router.matching.arguments.tagger.sentence import MARGIN
from reach_router.matching.retrieval.encoding import Vectors

_IMPOSSIBLE = -1e4
_FAINTEST = -30.0  # below this, single precision drifts into subnormal numbers, which are slow


class Lattice:
    """The framed samples lie end to end as one row of places. Spans are numbered in the same order."""

    def __init__(self, samples: Sequence[Sample], parameters: Sequence[str]) -> None:
        lengths = [len(sample.sentence) for sample in samples]
        *openings, places = accumulate((length + 2 * MARGIN for length in lengths), initial=MARGIN)
        self.places = places - MARGIN
        self._openings = np.array(openings)
        self._closings = self._openings + lengths
        self._owners = np.repeat(np.arange(len(samples)), [len(all_spans(length)[0]) for length in lengths])
        firsts, lasts = np.concatenate([all_spans(length) for length in lengths], axis=1)
        self.extra = lasts - firsts  # width less one
        self._firsts = firsts + self._openings[self._owners]
        self._lasts = self._firsts + self.extra
        self.roles = self._role_matrix()

        labelled = [
            (opening + mention.first, mention.stop - mention.first - 1, parameters.index(mention.parameter))
            for sample, opening in zip(samples, openings, strict=True)
            for mention in sample.mentions
        ]
        starts, extra, labels = np.array(labelled, np.intp).reshape(-1, 3).T
        self._labelled = self._firsts.searchsorted(starts) + extra, labels
        # Where a value could not be placed, no span is evidence for or against its parameter.
        unplaced = np.array([[name in sample.unplaced for name in parameters] for sample in samples])
        self._unknown = np.where(unplaced[self._owners], _IMPOSSIBLE, 0).astype(np.float32)
        self._unknown[self._labelled] = 0
        self._running = [np.flatnonzero(np.array(lengths) > done) for done in range(max(lengths))]

    def loss(self, scores: Vectors) -> tuple[float, Vectors]:
        """The negative log likelihood, and its gradient by the scores."""
        scores = scores + self._unknown
        best = np.maximum.reduce(list(scores.T))
        weights = np.exp(np.maximum(scores - best[:, None], _FAINTEST))
        totals = best + np.log(weights @ np.ones(scores.shape[1], np.float32))
        forward = self._paths(totals, self._lasts + 1, self._openings, 1)
        backward = self._paths(totals, self._firsts, self._closings, -1)
        whole = forward[self._closings]
        around = forward[self._firsts] + backward[self._lasts + 1] - whole[self._owners]
        weights *= np.exp(np.maximum(best + around, _FAINTEST)).astype(np.float32)[:, None]
        weights[self._labelled] -= 1
        return float(whole.sum() - scores[self._labelled].sum(dtype=np.float64)), weights

    def _paths(
        self, totals: Vectors, arrivals: NDArray[np.intp], origins: NDArray[np.intp], direction: int
    ) -> NDArray[np.float64]:
        """For each boundary between places, the log weight of all taggings from its sample's origin."""
        edges = np.full((self.places, min(WIDEST, len(self._running))), -np.inf)
        edges[arrivals, self.extra] = totals
        edges[:, 0] = np.logaddexp(edges[:, 0], 0)  # a unit may be no value
        steps = direction * np.arange(1, edges.shape[1] + 1)
        weights = np.zeros(self.places)
        for done, running in enumerate(self._running, 1):
            here = origins[running] + direction * done
            ways = weights[here[:, None] - steps[:done]] + edges[here, :done]
            best = ways.max(axis=1)
            weights[here] = best + np.log(np.exp(ways - best[:, None]).sum(axis=1))
        return weights

    def _role_matrix(self) -> sparse.csr_array:
        """Spans by (place, role): how much each counts in the span's score."""
        firsts, lasts, widths = self._firsts, self._lasts, self.extra + 1
        each = np.arange(len(firsts))
        holders = np.repeat(each, widths)
        inside = firsts[holders] + np.arange(len(holders)) - (widths.cumsum() - widths)[holders]
        by_role = [firsts - 2, firsts - 1, firsts, inside, lasts, lasts + 1, lasts + 2]
        columns = np.concatenate([places * len(ROLES) + role for role, places in enumerate(by_role)])
        rows = np.concatenate([each] * 3 + [holders] + [each] * 3)
        ones = np.ones(3 * len(each), np.float32)
        shares = np.concatenate([ones, INSIDE_SCALE[self.extra[holders]], ones])
        return sparse.csr_array((shares, (rows, columns)), shape=(len(each), self.places * len(ROLES)))

"""Fitting one tool's semi-Markov conditional random field."""

import math
from collections import Counter
from collections.abc import Sequence
from itertools import accumulate
from typing import Any, NamedTuple

import numpy as np
from scipy import optimize, sparse

from reach_router.catalog.tables import Meaning
from reach_router.catalog.tool import Tool
from reach_router.core.progress import track
from reach_router.matching.arguments.tagger.evidence import (
    CUE_PRIOR,
    FEATURE_PRIOR,
    PHRASE_PRIOR,
    ROLES,
    SPAN_PRIOR,
    CueCounts,
)
from reach_router.matching.arguments.tagger.lattice import Lattice
from reach_router.matching.arguments.tagger.model import Model, all_spans
from reach_router.matching.arguments.tagger.samples import (
    WIDEST,
    Sample,
    declared_wordings,
    read_examples,
    swap_values,
)
from reach_router.matching.arguments.tagger.sentence import MARGIN, Phrase, phrase_of
from reach_router.matching.retrieval.encoding import Encoder, Vectors

_PENALTY = 0.15  # of squared weights. A block with a larger scale pays less
_VECTOR_SCALE = 4.0
_SHARED_SCALE = 0.7
_ROLE_SCALE = np.array([0.5, 1, 1, 1, 1, 1, 0.5], np.float32)[:, None]
_SEARCH = {"maxiter": 40, "maxcor": 6, "ftol": 1e-3}  # a closer fit tags no better
_TEMPERATURE = 1.2  # as fitted, the model is a little too sure of new requests
_ENOUGH_EXAMPLES = 300  # with more, swapped values add nothing but time

_WIDTHS = np.arange(1, WIDEST + 1)
_WIDTH_FEATURES = np.stack(
    [_WIDTHS > 0, _WIDTHS == 1, _WIDTHS == 2, _WIDTHS == 3, _WIDTHS > 5, np.log(_WIDTHS)], axis=1
).astype(np.float32)
_CUES = {name: index for index, name in enumerate(CUE_PRIOR)}
_PHRASE_CUES = {name: index for index, name in enumerate(PHRASE_PRIOR)}


class _Weights(NamedTuple):
    """The last axis runs over parameters, and the one before it over roles where there are three."""

    features: Vectors
    vectors: Vectors
    cues: Vectors
    phrase_cues: Vectors
    widths: Vectors


def fit(tool: Tool, meanings: Sequence[Meaning], encoder: Encoder) -> Model:
    declared = declared_wordings(tool, meanings)
    samples = read_examples(tool, declared)
    support = Counter(name for sample in samples for name in {one.parameter for one in sample.mentions})
    if not support:
        return Model([], {}, {}, [], [], *np.zeros((4, 0, 0), np.float32))
    parameters = [name for name in tool.leaves if name in support]
    evidence = CueCounts(samples, [tool.leaves[name] for name in parameters], declared)
    values = _values_by_wording(samples, declared)
    if len(samples) < _ENOUGH_EXAMPLES:
        samples += list(swap_values(samples))
    vectors = [
        sample.sentence.vectors(encoder.encode(sample.sentence.text.plain))
        for sample in track(samples, f"Reading the examples of {tool.id}")
    ]
    problem = _Problem(samples, vectors, parameters, evidence)
    found = optimize.minimize(
        lambda point: problem.objective(point.astype(np.float32)),
        np.zeros(problem.size),
        jac=True,
        method="L-BFGS-B",
        options=_SEARCH,
    )
    fitted = problem.weights(found.x.astype(np.float32))
    weights = _Weights(*(block / _TEMPERATURE for block in fitted))
    support_by_name = {name: support[name] for name in parameters}
    return Model(parameters, support_by_name, values, *problem.compile(weights))


def _values_by_wording(
    samples: Sequence[Sample], declared: dict[str, dict[Phrase, Any]]
) -> dict[tuple[str, Phrase], Any]:
    values = {
        (mention.parameter, sample.phrase(mention)): mention.value
        for sample in samples
        for mention in sample.mentions
        if phrase_of(str(mention.value)) != sample.phrase(mention)
    }
    return values | {(name, phrase): value for name in declared for phrase, value in declared[name].items()}


class _Problem:
    """Each weight is its prior, plus a part that all parameters share, plus the parameter's own part."""

    def __init__(
        self, samples: Sequence[Sample], vectors: list[Vectors], parameters: list[str], evidence: CueCounts
    ) -> None:
        self._evidence = evidence
        self._labels = labels = len(parameters)
        self._lattice = Lattice(samples, parameters)
        self._columns = {name: column for column, name in enumerate(FEATURE_PRIOR)}
        self._features, self._cues = self._read_places(samples)
        self._phrase_cues = self._read_phrases(samples)
        self._widths = _ones(
            list(enumerate(self._lattice.extra.tolist())), (len(self._lattice.extra), WIDEST)
        )
        self._centre = np.concatenate(vectors).mean(axis=0)
        margins = ((MARGIN, MARGIN), (0, 0))
        self._vectors = np.concatenate([np.pad(one - self._centre, margins) for one in vectors])
        self._vectors *= _VECTOR_SCALE
        self._mix = np.vstack([np.eye(labels), np.full(labels, _SHARED_SCALE)]).astype(np.float32)
        self._prior = _Weights(
            _by_role([FEATURE_PRIOR.get(name, {}) for name in self._columns]),
            _by_role([{}] * len(self._centre)),
            _by_role(list(CUE_PRIOR.values())),
            np.array(list(PHRASE_PRIOR.values()), np.float32)[:, None],
            np.eye(_WIDTH_FEATURES.shape[1], 1, dtype=np.float32) * np.float32(SPAN_PRIOR),
        )
        *self._cuts, self.size = accumulate(prior.size * (labels + 1) for prior in self._prior)

    def weights(self, point: Vectors) -> _Weights:
        blocks = []
        for prior, part in zip(self._prior, np.split(point, self._cuts), strict=True):
            mixed = (part.reshape(prior.size, -1) @ self._mix).reshape(*prior.shape[:-1], self._labels)
            blocks.append(prior + (mixed * _ROLE_SCALE if prior.ndim == 3 else mixed))
        return _Weights(*blocks)

    def objective(self, point: Vectors) -> tuple[float, Vectors]:
        loss, by_score = self._lattice.loss(self._scores(self.weights(point)))
        gradient = np.concatenate(
            [
                (
                    (block * _ROLE_SCALE if block.ndim == 3 else block).reshape(-1, self._labels)
                    @ self._mix.T
                ).ravel()
                for block in self._gradient(by_score)
            ]
        )
        return loss + _PENALTY / 2 * float(point @ point), gradient + _PENALTY * point

    def _scores(self, weights: _Weights) -> Vectors:
        places = self._features @ _flat(weights.features) + self._vectors @ _flat(weights.vectors)
        places = places.reshape(len(places), len(ROLES), -1)
        places += (self._cues @ weights.cues.transpose(2, 0, 1).copy()).transpose(1, 2, 0)
        scores: Vectors = self._lattice.roles @ places.reshape(-1, self._labels)
        scores += self._widths @ (_WIDTH_FEATURES @ weights.widths)
        span, cue, label = self._phrase_cues
        np.add.at(scores, (span, label), weights.phrase_cues[cue, label])
        return scores

    def _gradient(self, by_score: Vectors) -> _Weights:
        shape = (-1, len(ROLES), self._labels)
        by_place = (self._lattice.roles.T @ by_score).reshape(shape)
        span, cue, label = self._phrase_cues
        by_phrase_cue = np.zeros((len(PHRASE_PRIOR), self._labels), np.float32)
        np.add.at(by_phrase_cue, (cue, label), by_score[span, label])
        return _Weights(
            (self._features.T @ _flat(by_place)).reshape(shape),
            (self._vectors.T @ _flat(by_place)).reshape(shape),
            (self._cues.transpose(0, 2, 1) @ by_place.transpose(2, 0, 1).copy()).transpose(1, 2, 0),
            by_phrase_cue,
            _WIDTH_FEATURES.T @ (self._widths.T @ by_score),
        )

    def compile(
        self, weights: _Weights
    ) -> tuple[list[str], list[Phrase], Vectors, Vectors, Vectors, Vectors]:
        """A request leaves no example out, so each cue becomes part of the weight of what it is about."""
        features = list(
            dict.fromkeys([*self._columns, *(key for key in self._evidence if isinstance(key, str))])
        )
        by_feature = np.zeros((len(features) + 1, len(ROLES), self._labels), np.float32)
        by_feature[1 : len(self._columns) + 1] = weights.features
        for row, feature in enumerate(features, 1):
            for cue, label in self._evidence.cues(feature):
                by_feature[row, :, label] += weights.cues[_CUES[cue], :, label]
        by_vector = _flat(weights.vectors) * np.float32(_VECTOR_SCALE)
        _flat(by_feature)[1 + self._columns["any"]] -= self._centre @ by_vector
        phrases = [key for key in self._evidence if isinstance(key, tuple) and 0 < len(key) <= WIDEST]
        by_phrase = np.zeros((len(phrases), self._labels), np.float32)
        for row, phrase in enumerate(phrases):
            for cue, label in self._evidence.cues(phrase):
                by_phrase[row, label] += weights.phrase_cues[_PHRASE_CUES[cue], label]
        return features, phrases, _flat(by_feature), by_vector, by_phrase, _WIDTH_FEATURES @ weights.widths

    def _read_places(self, samples: Sequence[Sample]) -> tuple[sparse.csr_array, Vectors]:
        """Places by features, and parameters by places by cues."""
        framed = ((sample, features) for sample in samples for features in sample.sentence.framed_features())
        cells = []
        cues = np.zeros((self._labels, self._lattice.places, len(_CUES)), np.float32)
        for place, (sample, features) in enumerate(framed):
            for feature in features:
                cells.append((place, self._columns.setdefault(feature, len(self._columns))))
                for cue, label in self._evidence.cues(feature, without=sample.sources):
                    cues[label, place, _CUES[cue]] = 1
        return _ones(cells, (self._lattice.places, len(self._columns))), cues

    def _read_phrases(self, samples: Sequence[Sample]) -> np.typing.NDArray[np.intp]:
        """Three rows: spans, their cues, and the parameters that these are for."""
        phrases = (
            (sample, sample.sentence.units[first : last + 1])
            for sample in samples
            for first, last in np.transpose(all_spans(len(sample.sentence))).tolist()
        )
        found = [
            (span, _PHRASE_CUES[cue], label)
            for span, (sample, phrase) in enumerate(phrases)
            for cue, label in self._evidence.cues(phrase, without=sample.sources)
        ]
        return np.array(found, np.intp).reshape(-1, 3).T


def _by_role(priors: list[dict[str, float]]) -> Vectors:
    return np.array([[prior.get(role, 0) for role in ROLES] for prior in priors], np.float32)[..., None]


def _flat(block: Vectors) -> Vectors:
    return block.reshape(len(block), math.prod(block.shape[1:]))


def _ones(cells: list[tuple[int, int]], shape: tuple[int, int]) -> sparse.csr_array:
    return sparse.csr_array((np.ones(len(cells), np.float32), tuple(np.transpose(cells))), shape=shape)

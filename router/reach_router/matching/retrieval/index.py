"""The profiles of a catalogue, joined so that a request's evidence for each tool is quick to gather."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import accumulate

import numpy as np

from reach_router.language.tables import LANGUAGES, Language
from reach_router.matching.retrieval.actions import ToolActions, compare
from reach_router.matching.retrieval.discriminants import MOST_TOOLS_FITTED, Discriminants
from reach_router.matching.retrieval.encoding import Encoding, Vectors
from reach_router.matching.retrieval.heads import (
    MOST_EXACT_TEXTS,
    ExactHead,
    LocalHead,
    QueryFeatures,
    closeness,
    fit_exactly,
)
from reach_router.matching.retrieval.postings import Indices, Postings
from reach_router.matching.retrieval.profile import PIECE_SCALE, IndexedTool
from reach_router.matching.retrieval.query import Query
from reach_router.matching.retrieval.reader import Baseline
from reach_router.matching.retrieval.store import ArrayCache
from reach_router.matching.retrieval.text_vectors import TextVectors
from reach_router.matching.retrieval.wording import Wording, read_wording

_MOST_CONTENDERS = 10
_FEWEST_CONTENDERS = 3
_CONTENDING_MARGIN = 0.45
# A name and a description rank roughly, so the network is shown more tools to choose from.
_MOST_TEXTS_OF_A_BARE_TOOL = 4
_CONTENDERS_IF_BARE = 14


@dataclass(frozen=True)
class ToolSignals:
    """What speaks for each of the tools that may be meant."""

    features: QueryFeatures
    wording: Wording
    shortlist: Indices  # tools, best first by a rough score. The first few are the contenders.
    signals: Vectors  # a row for each contender, a column for each signal in docs/ranking.md
    sizes: list[int]  # how many texts each contender has
    chinese: bool


class Index:
    """Finds the contenders for a request, with the signals for each."""

    def __init__(
        self,
        profiles: Sequence[IndexedTool],
        baselines: Mapping[Language, Baseline],
        store: ArrayCache,
        key: str,
    ) -> None:
        """The fitted heads are cached under `key`."""
        self._profiles = profiles
        self.baselines = baselines
        self._sizes = np.array([len(profile.vectors) for profile in profiles])
        self._starts = self._sizes.cumsum() - self._sizes
        self._vectors = TextVectors([profile.vectors for profile in profiles])
        self._centres = np.array([profile.centre for profile in profiles])
        self._schemas = np.array([profile.schema for profile in profiles])
        self._spreads = dict(
            zip(LANGUAGES, np.array([profile.spreads for profile in profiles]).T, strict=True)
        )
        self._actions = [ToolActions(*profile.actions.tolist()) for profile in profiles]
        self._terms = Postings(
            [profile.terms for profile in profiles],
            [profile.spellings for profile in profiles],
            [profile.words for profile in profiles],
        )
        self._negative_terms = Postings([profile.negative_terms for profile in profiles])
        self._negative_ends = np.cumsum([len(profile.negative_vectors) for profile in profiles])

        texts = np.arange(self._sizes.sum())
        exact = len(texts) <= MOST_EXACT_TEXTS and len(profiles) <= MOST_TOOLS_FITTED
        fitted = store.get(key)
        if fitted is None:
            fitted = dict(vars(Discriminants.fit(self._vectors.by_tool)))
            if exact:
                fitted["coefficients"] = fit_exactly(self._vectors.rows(texts), self._sizes, self._terms)
            store.put(key, fitted)
        self._discriminants = Discriminants(fitted["directions"], fitted["weights"], fitted["squares"])
        self._head = (
            ExactHead(self._vectors.rows(texts), self._sizes, fitted["coefficients"])
            if exact
            else LocalHead(self._vectors, self._sizes, self._terms, profiles)
        )

    def gather(self, query: Query, encoding: Encoding) -> ToolSignals:
        baseline = self.baselines[query.language]
        encoding = baseline.centre(encoding)
        vector, fluency = encoding.vector, baseline.fluency
        wording = read_wording(query.words)
        overlap = self._terms.overlap(wording.terms, wording.spellings, wording.words)
        by_terms, by_spelling, by_words = overlap.cosines
        features = QueryFeatures(vector, fluency, overlap.first, by_terms, by_words + by_spelling)

        tools, joint, by_wording = self._head.vote(features)
        meaning = joint + np.vecdot(self._centres[tools], vector)
        # Only the contenders are worth the dearer signals, and a rough blend is enough to find them.
        rough = (0.1 + 0.5 * fluency) * meaning + (0.6 - 0.4 * fluency) * by_wording
        rough += 0.25 * features.suggested[tools]
        order = (-rough).argsort(kind="stable")
        close = np.count_nonzero(rough[order[:_MOST_CONTENDERS]] > rough[order[0]] - _CONTENDING_MARGIN)
        is_bare = self._sizes[tools[order[0]]] <= _MOST_TEXTS_OF_A_BARE_TOOL
        places = order[: _CONTENDERS_IF_BARE if is_bare else max(close, _FEWEST_CONTENDERS)]
        contenders = tools[places]
        numbers = contenders.tolist()

        rows = [slice(self._starts[tool], self._starts[tool] + self._sizes[tool]) for tool in numbers]
        agreements = [compare(wording.actions, wording.commands, self._actions[tool]) for tool in numbers]
        columns = [
            joint[places], by_wording[places],
            by_words[contenders], by_spelling[contenders], overlap.coverage[contenders],
            *self._discriminants.compare(vector, contenders),
            *_align(encoding, wording, [self._profiles[tool] for tool in numbers]),
            np.vecdot(self._schemas[contenders], vector),
            self._spreads[query.language][contenders],
            [(self._vectors.by_tool[tool] @ vector).max() for tool in numbers],
            [by_terms[own].max() for own in rows],
            *zip(*agreements, strict=True),
        ]  # fmt: skip
        signals = np.array(columns, dtype=np.float32).T
        return ToolSignals(
            features, wording, tools[order], signals, self._sizes[contenders].tolist(), query.language == "zh"
        )

    def closeness_of_texts(self, evidence: ToolSignals, tool: int) -> Vectors:
        """To the tool's name, descriptions and examples."""
        features = evidence.features
        own = slice(self._starts[tool], self._starts[tool] + self._sizes[tool])
        return closeness(
            self._vectors.by_tool[tool] @ features.vector, features.overlaps[own], features.fluency
        )

    def closeness_of_negatives(self, evidence: ToolSignals, tool: int) -> Vectors:
        vectors = self._profiles[tool].negative_vectors
        if not len(vectors):
            return vectors
        overlaps = self._negative_terms.overlap(evidence.wording.terms).cosines[0]
        own = slice(self._negative_ends[tool] - len(vectors), self._negative_ends[tool])
        return closeness(
            np.vecdot(vectors, evidence.features.vector), overlaps[own], evidence.features.fluency
        )

    def beyond_shortlist(self, evidence: ToolSignals) -> Indices:
        """The other tools, nearest first."""
        order = (-np.vecdot(self._centres, evidence.features.vector)).argsort(kind="stable")
        others: Indices = order[~np.isin(order, evidence.shortlist)]
        return others


def _align(encoding: Encoding, wording: Wording, profiles: list[IndexedTool]) -> Sequence[Vectors]:
    """Match each word piece with the nearest on the other side, so that extra words dilute little."""
    tokens = encoding.token_vectors
    if not len(tokens):
        return [np.zeros(len(profiles), dtype=np.float32)] * 2
    squares = np.vecdot(tokens, tokens) + 1e-12
    weights = squares * wording.emphasis[[start for start, _ in encoding.offsets]]
    directions = np.divide(tokens.T, np.sqrt(squares) * PIECE_SCALE, order="C")
    # Tool by tool, so that the widened pieces are still in the processor's cache when they are used.
    cosines = np.concatenate(
        [profile.pieces.astype(np.float32) @ directions for profile in profiles]
    ).T.copy()
    starts = [0, *accumulate(len(profile.pieces) for profile in profiles[:-1])]
    best = np.maximum.reduceat(cosines, starts, axis=1)
    shares = np.concatenate([profile.piece_shares for profile in profiles])
    return weights @ best / weights.sum(), np.add.reduceat(shares * np.maximum.reduce(cosines), starts)

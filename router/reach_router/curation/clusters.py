"""Grouping requests that say much the same, in either language."""

from collections.abc import Sequence

import numpy as np
from scipy.cluster.hierarchy import fcluster, linkage
from scipy.sparse import csr_array
from scipy.spatial.distance import squareform

from reach_router.language.lexicon import is_light
from reach_router.language.text import Text, is_han
from reach_router.language.words import stem
from reach_router.matching.retrieval.encoding import Encoder

_LEAST_LIKENESS = 0.4  # on average, between the members of a cluster


def cluster(texts: Sequence[str], encoder: Encoder) -> list[list[int]]:
    """Indices. An English encoder finds all Chinese alike, so Chinese goes by its characters alone."""
    if len(texts) < 2:
        return [[index] for index in range(len(texts))]
    read = list(map(Text, texts))
    vectors = np.array([encoder.encode(text.plain).vector * (text.language == "en") for text in read])
    likeness = np.maximum(vectors @ vectors.T, _overlap(read))
    tree = linkage(squareform(np.clip(1 - likeness, 0, None), checks=False), "average")
    labels = fcluster(tree, 1 - _LEAST_LIKENESS, "distance")
    return [np.flatnonzero(labels == label).tolist() for label in dict.fromkeys(labels)]


def _overlap(texts: Sequence[Text]) -> np.ndarray:
    """The cosines between the texts' sets of words."""
    columns: dict[str, int] = {}
    cells = [
        (len(units) ** -0.5, row, columns.setdefault(unit, len(columns)))
        for row, units in enumerate(map(_units, texts))
        for unit in units
    ]
    weights, rows, places = zip(*cells, strict=True)
    matrix = csr_array((weights, (rows, places)))
    return np.asarray((matrix @ matrix.T).toarray())


def _units(text: Text) -> set[str]:
    content = [token.word for token in text.tokens if token.word.isalpha() and not is_light(token.word)]
    return {unit for word in content for unit in (word if is_han(word[0]) else [stem(word)])} or {text.lower}

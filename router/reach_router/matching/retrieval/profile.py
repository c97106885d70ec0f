"""What is known of one tool. It depends on no other tool, so a change rebuilds only its own profile."""

import re
from collections import Counter
from dataclasses import dataclass, fields
from functools import reduce
from math import ceil
from operator import or_
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from reach_router.language.tables import LANGUAGES, Language
from reach_router.language.text import Text
from reach_router.matching.retrieval.actions import READ
from reach_router.matching.retrieval.encoding import Encoding, Vectors
from reach_router.matching.retrieval.postings import Indices, Rows
from reach_router.matching.retrieval.query import Query, query_of
from reach_router.matching.retrieval.sources import Source, Sources
from reach_router.matching.retrieval.spelling import WORD
from reach_router.matching.retrieval.store import Arrays
from reach_router.matching.retrieval.windows import unit
from reach_router.matching.retrieval.wording import Terms, Wording, read_wording

PIECE_SCALE = 254  # no component of a unit token vector is far beyond a half

_MOST_PIECES = 96
_TEXTS_A_CELL = 32
_SCHEMA_WEIGHT = 0.5


class ParsedText(NamedTuple):
    """A text with its vectors and its terms."""

    lower: str
    language: Language
    encoding: Encoding
    wording: Wording


@dataclass(frozen=True)
class IndexedTool:
    """The vectors and terms of one tool's texts."""

    vectors: NDArray[np.float16]  # of its name, descriptions and examples
    terms: Rows  # of the same texts
    cells: Indices  # for each text, the cluster of like texts that it is in
    centre: Vectors
    schema: Vectors
    words: Rows  # one row, for the whole tool
    spellings: Rows
    pieces: NDArray[np.int8]  # the mean token vector of each of its commonest word pieces
    piece_shares: Vectors  # each piece's share of all its texts
    actions: Indices  # the fields of `ToolActions`
    lexicon: NDArray[np.uint8]  # its words as they are spelt, between spaces
    spreads: Vectors  # by language: the usual cosine of one text with the centre of the others
    negative_vectors: Vectors
    negative_terms: Rows

    def pack(self) -> Arrays:
        arrays: dict[str, NDArray[Any]] = {}
        for name, value in vars(self).items():
            parts = vars(value) if isinstance(value, Rows) else {"": value}
            arrays |= {f"{name}.{part}": array for part, array in parts.items()}
        return arrays

    @classmethod
    def unpack(cls, arrays: Arrays) -> Self:
        values: dict[str, Any] = {}
        for field in fields(cls):
            if field.type is Rows:
                values[field.name] = Rows(*(arrays[f"{field.name}.{part.name}"] for part in fields(Rows)))
            else:
                values[field.name] = arrays[f"{field.name}."]
        return cls(**values)


def parse(source: Source, query: Query, encoding: Encoding) -> ParsedText:
    spans = [
        match.span()
        for value in source.values
        if value in query.words
        for match in re.finditer(rf"(?<![a-z]){re.escape(value)}(?![a-z])", query.words)
    ]
    return ParsedText(query.words, query.language, encoding, read_wording(query.words, spans))


def build_profile(sources: Sources, readings: list[ParsedText]) -> IndexedTool:
    """`readings` are of `sources.texts`."""
    *rest, schema = readings
    positives, negatives = rest[: len(sources.positives)], rest[len(sources.positives) :]
    own = positives[: 1 + len(sources.descriptions)]
    vectors = np.array([reading.encoding.vector for reading in positives])
    vocabulary = read_wording(query_of(Text(sources.vocabulary), [], glosses=False).words)
    written = " ".join([sources.vocabulary.lower(), *(reading.lower for reading in positives)])
    pieces, shares = _pieces(positives, schema)
    return IndexedTool(
        vectors=vectors.astype(np.float16),
        terms=Rows.of([reading.wording.terms for reading in positives]),
        cells=_cluster(vectors),
        centre=unit(vectors.sum(axis=0)),
        schema=schema.encoding.vector,
        words=_merge([reading.wording.words for reading in positives], vocabulary.words),
        spellings=_merge([reading.wording.spellings for reading in positives], vocabulary.spellings),
        pieces=pieces,
        piece_shares=shares,
        actions=_actions(own, positives, sources.writes),
        lexicon=np.frombuffer(" ".join(sorted(set(WORD.findall(written)))).encode(), dtype=np.uint8),
        spreads=_spreads(vectors, [reading.language for reading in positives]),
        negative_vectors=np.array([reading.encoding.vector for reading in negatives], dtype=np.float32),
        negative_terms=Rows.of([reading.wording.terms for reading in negatives]),
    )


def _actions(own: list[ParsedText], positives: list[ParsedText], writes: bool) -> Indices:
    name, *descriptions = (reading.wording for reading in own)
    named = name.actions | reduce(or_, (wording.commands for wording in descriptions))
    shown = reduce(or_, (reading.wording.actions for reading in positives))
    return np.array([named, shown, writes or (named and not named & READ)], dtype=np.int64)


def _spreads(vectors: Vectors, languages: list[Language]) -> Vectors:
    spreads = []
    for language in LANGUAGES:
        group = vectors[np.array(languages) == language] if languages.count(language) > 1 else vectors
        spreads.append(np.vecdot(group, unit(group.sum(axis=0) - group)).mean())
    return np.array(spreads)


def _merge(rows: list[Terms], schema: Terms) -> Rows:
    """A term weighs more for each text that has it, but ever less so."""
    squares = {term: (_SCHEMA_WEIGHT * weight) ** 2 for term, weight in schema.items()}
    for row in rows:
        for term, weight in row.items():
            squares[term] = squares.get(term, 0) + weight**2
    return Rows.of([{term: square ** (0.5 if square < 1 else 0.35) for term, square in squares.items()}])


def _pieces(positives: list[ParsedText], schema: ParsedText) -> tuple[NDArray[np.int8], Vectors]:
    readings = [*positives, schema]
    tokens = np.concatenate([reading.encoding.token_vectors for reading in readings])
    surfaces = [reading.lower[start:end] for reading in readings for start, end in reading.encoding.offsets]
    emphasis = np.array(
        [reading.wording.emphasis[start] for reading in readings for start, _ in reading.encoding.offsets]
    )
    weights = np.vecdot(tokens, tokens) * emphasis
    weights[len(weights) - len(schema.encoding.offsets) :] *= _SCHEMA_WEIGHT
    totals: Counter[str] = Counter()
    for surface, weight in zip(surfaces, weights.tolist(), strict=True):
        totals[surface] += weight
    rows = {surface: row for row, (surface, _) in enumerate(totals.most_common(_MOST_PIECES))}
    # A tool whose texts the tokenizer drops entirely still has one piece, which matches nothing.
    members = np.array([rows.get(surface, -1) for surface in surfaces]) == np.arange(len(rows) or 1)[:, None]
    means = unit(members.astype(np.float32) @ tokens)
    shares = (members @ weights).astype(np.float32)
    shares /= shares.sum() + 1e-12
    return np.rint(means * PIECE_SCALE).clip(-127, 127).astype(np.int8), shares


def _cluster(vectors: Vectors) -> Indices:
    """Halve groups across their widest direction until each is small enough for a centre to stand for."""
    cells = np.zeros(len(vectors), dtype=np.int64)
    groups, count = [np.arange(len(vectors))], 0
    while groups:
        group = groups.pop()
        parts = ceil(len(group) / _TEXTS_A_CELL)
        if parts == 1:
            cells[group] = count
            count += 1
            continue
        centred = vectors[group] - vectors[group].mean(axis=0)
        direction = centred[np.vecdot(centred, centred).argmax()]
        for _ in range(4):
            direction = unit((centred @ direction) @ centred)
        ordered = group[(centred @ direction).argsort(kind="stable")]
        groups += np.split(ordered, [len(group) * (parts // 2) // parts])
    return cells

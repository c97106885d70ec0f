"""Ranking the tools of one catalogue for a request, and deciding whether the first is good enough."""

import re
import textwrap
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Literal, Self

import numpy as np

from reach_router.catalog.catalog import Catalog
from reach_router.core.decision import Candidate
from reach_router.language.literals import find_literals
from reach_router.language.spans import Span
from reach_router.language.text import Text
from reach_router.matching.retrieval import ranker
from reach_router.matching.retrieval.building import Build, build_index
from reach_router.matching.retrieval.encoding import Encoder, Encoding, Vectors
from reach_router.matching.retrieval.index import Index, ToolSignals
from reach_router.matching.retrieval.query import Query, query_of
from reach_router.matching.retrieval.sources import sentences
from reach_router.matching.retrieval.spelling import Speller

Verdict = Literal["match", "ambiguous", "no_match"]
# Given the contenders and their log odds, more features of each, or `None` if it has nothing to add.
Examine = Callable[[list[str], Vectors], Vectors | None]

# A runner-up ties when it has this share of the leader's probability, or this much of its own.
_TIE = (0.95, 0.35)
_TIE_OF_A_WRITE = (0.65, 0.3)
_MOST_RIVALS = 4
_RIVAL_SHARE = 0.2
_RIVALS_TOGETHER = 0.35

_OBJECTION_WEIGHT = 25.0
_SAME_TEXT = 0.97

_LONGEST_PART_BYTES = 200
_PART_DISCOUNT = 0.8
_CLAUSE_END = re.compile(r"(?<=,)\s|(?<=，)")


@dataclass(frozen=True)
class Ranking:
    """The likeliest tools for a request, and whether the first is good enough."""

    candidates: list[Candidate]  # each score is the probability that the tool is right
    confidence: float
    verdict: Verdict
    rivals: list[str]  # the tools to offer when ambiguous, the first candidate among them
    nearest_example: str | None  # of the first candidate


class Retriever:
    """Immutable, so any number of threads may use one while the next is built."""

    def __init__(self, catalog: Catalog, encoder: Encoder, build: Build | None) -> None:
        self._ids = list(catalog.by_id)
        self._encoder = encoder
        self._build = build
        profiles = build.profiles.values() if build else ()
        self._speller = Speller(
            word for profile in profiles for word in profile.lexicon.tobytes().decode().split()
        )

    @classmethod
    def build(
        cls, catalog: Catalog, encoder: Encoder, cache_dir: Path | None, previous: "Retriever | None" = None
    ) -> Self:
        """Encodes only the texts that neither `previous` nor the cache has."""
        earlier = previous._build if previous else None
        return cls(
            catalog, encoder, build_index(catalog, encoder, cache_dir, earlier) if len(catalog) else None
        )

    def query(self, text: Text, literals: list[Span]) -> Query:
        glosses = self._build is not None and self._build.index.baselines["zh"].glosses
        return query_of(text, literals, glosses=glosses)

    def gather(self, query: Query, encoding: Encoding) -> ToolSignals:
        """`encoding` is of `query.encoded`. The catalogue must have a tool."""
        assert self._build
        if query.language == "en" and (mended := self._speller.mend(Text(query.encoded), encoding)):
            query, encoding = Query(mended, mended, "en"), self._encoder.encode(mended)
        return self._build.index.gather(query, encoding)

    def rank(self, query: Query, encoding: Encoding, top_n: int, examine: Examine | None = None) -> Ranking:
        if self._build is None:
            return Ranking([], 0.0, "no_match", [], None)
        index, evidence = self._build.index, self.gather(query, encoding)
        tools = evidence.shortlist[: len(evidence.sizes)].tolist()
        ids = [self._ids[tool] for tool in tools]
        objections = np.array([_OBJECTION_WEIGHT * _objection(index, evidence, tool) for tool in tools])
        features = ranker.features_of(evidence, len(self._ids))
        logits = ranker.logits_of(features)
        if examine and (examined := examine(ids, logits - objections)) is not None:
            logits = ranker.logits_of(features, examined)
        chances = ranker.probabilities(logits - objections)
        order = sorted(range(len(ids)), key=lambda place: -chances[place])
        ranked = [(ids[place], chances[place]) for place in order]
        sources = self._build.sources[tools[order[0]]]
        least = ranker.least_confidence(evidence.sizes[order[0]], len(self._ids))
        verdict, rivals = _verdict(ranked, least, sources.writes)
        examples = sources.examples
        nearest = None
        if examples:
            nearest = examples[
                index.closeness_of_texts(evidence, tools[order[0]])[-len(examples) :].argmax()
            ].text
        candidates = self._candidates(index, evidence, ranked, top_n)
        return Ranking(candidates, ranked[0][1], verdict, rivals, nearest)

    def search(self, text: Text, top_n: int) -> list[Candidate]:
        """A tool scores by the whole request or by the sentence that suits it best."""
        best: dict[str, float] = {}
        for part in dict.fromkeys([text.plain, *_parts(text.plain)]):
            discount = 1.0 if part == text.plain else _PART_DISCOUNT
            query = self.query(own := Text(part), find_literals(own))
            for candidate in self.rank(query, self._encoder.encode(query.encoded), top_n).candidates:
                best[candidate.tool] = max(best.get(candidate.tool, 0.0), discount * candidate.score)
        ranked = sorted(best.items(), key=lambda pair: -pair[1])
        return [Candidate(tool=tool, score=score) for tool, score in ranked[:top_n]]

    def _candidates(
        self, index: Index, evidence: ToolSignals, ranked: list[tuple[str, float]], top_n: int
    ) -> list[Candidate]:
        others = evidence.shortlist[len(ranked) : top_n].tolist()
        if len(evidence.shortlist) < min(top_n, len(self._ids)):
            others += index.beyond_shortlist(evidence)[: top_n - len(evidence.shortlist)].tolist()
        # Tools that are no contenders have only an order, so their scores just fall from the last.
        rest = [(self._ids[tool], ranked[-1][1] / place**2) for place, tool in enumerate(others, start=2)]
        return [Candidate(tool=tool, score=score) for tool, score in ranked[:top_n] + rest]


def _objection(index: Index, evidence: ToolSignals, tool: int) -> float:
    """From 0 to 1: how much nearer the request is to a negative example than to the tool's own texts."""
    negatives = index.closeness_of_negatives(evidence, tool)
    if not len(negatives):
        return 0.0
    against, own = float(negatives.max()), float(index.closeness_of_texts(evidence, tool).max())
    if against > max(own, _SAME_TEXT):
        return 1.0
    # Any two requests on a subject are nearer to each other than to a description, hence the floor.
    return max(against - max(own, 0.3 + 0.2 * evidence.features.fluency), 0.0)


def _verdict(ranked: list[tuple[str, float]], least: float, writes: bool) -> tuple[Verdict, list[str]]:
    confidence = ranked[0][1]
    tie_share, too_likely = _TIE_OF_A_WRITE if writes else _TIE
    tied = len(ranked) > 1 and ranked[1][1] >= min(tie_share * confidence, too_likely)
    if confidence >= least and not tied:
        return "match", []
    rivals = {tool: score for tool, score in ranked[:_MOST_RIVALS] if score >= _RIVAL_SHARE * confidence}
    if len(rivals) > 1 and sum(rivals.values()) >= _RIVALS_TOGETHER:
        return "ambiguous", list(rivals)
    return "no_match", []


def _parts(text: str) -> list[str]:
    """Sentences. One that is too long is cut at its commas, and failing that between words."""
    parts = []
    for sentence in sentences(text):
        fits = len(sentence.encode()) <= _LONGEST_PART_BYTES
        for clause in [sentence] if fits else filter(None, _CLAUSE_END.split(sentence)):
            parts += textwrap.wrap(clause, _LONGEST_PART_BYTES * len(clause) // len(clause.encode()))
    return parts

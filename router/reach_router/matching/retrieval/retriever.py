"""Ranking the tools of one catalogue for a request, and deciding whether the first is good enough."""

import re
import textwrap
from collections.abc import Callable
from dataclasses import dataclass
from math import inf
from pathlib import Path
from typing import Literal, Self

from reach_router.catalog.catalog import Catalog
from reach_router.core.decision import Candidate
from reach_router.language.text import Text
from reach_router.matching.retrieval import scoring
from reach_router.matching.retrieval.building import Build, build_index
from reach_router.matching.retrieval.encoding import Encoder, Encoding
from reach_router.matching.retrieval.index import Evidence, Index
from reach_router.matching.retrieval.sources import sentences
from reach_router.matching.retrieval.spelling import Speller

Verdict = Literal["match", "ambiguous", "no_match"]
Fit = Callable[[str], float]

_MOST_FITS = 4
_NEAR_LOGITS = 0.5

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

    def rank(self, text: Text, encoding: Encoding, top_n: int, fit: Fit | None = None) -> Ranking:
        """`encoding` is of `text.plain`. `fit` says how well its values suit a tool, from -1 to 1."""
        if self._build is None:
            return Ranking([], 0.0, "no_match", [], None)
        index = self._build.index
        if mended := self._speller.mend(text, encoding):
            text, encoding = Text(mended), self._encoder.encode(mended)
        evidence = index.gather(text, encoding)
        tools = evidence.shortlist[: len(evidence.sizes)].tolist()
        ids = [self._ids[tool] for tool in tools]
        objections = [_OBJECTION_WEIGHT * _objection(index, evidence, tool) for tool in tools]
        logits, fits = _weigh_fits(fit, ids, (scoring.choice_logits(evidence) - objections).tolist())
        shares = scoring.softmax(logits)
        order = _best_first(logits)
        leader = order[0]

        closeness = index.closeness_of_texts(evidence, tools[leader])
        extra = scoring.FIT_IN_SCOPE * fits[leader] - objections[leader]
        in_scope = scoring.in_scope(
            evidence, leader, shares[leader], float(closeness.max()), len(self._ids), extra
        )
        ranked = [(ids[place], in_scope * shares[place]) for place in order]
        sources = self._build.sources[tools[leader]]
        least = scoring.least_confidence(len(closeness), len(self._ids))
        verdict, rivals = _judge(ranked, least, sources.writes)
        examples = sources.examples
        nearest = examples[closeness[-len(examples) :].argmax()].text if examples else None
        candidates = self._candidates(index, evidence, ranked, top_n)
        return Ranking(candidates, ranked[0][1], verdict, rivals, nearest)

    def search(self, text: Text, top_n: int) -> list[Candidate]:
        """A tool scores by the whole request or by the sentence that suits it best."""
        best: dict[str, float] = {}
        for part in dict.fromkeys([text.plain, *_parts(text.plain)]):
            discount = 1.0 if part == text.plain else _PART_DISCOUNT
            for candidate in self.rank(Text(part), self._encoder.encode(part), top_n).candidates:
                best[candidate.tool] = max(best.get(candidate.tool, 0.0), discount * candidate.score)
        ranked = sorted(best.items(), key=lambda pair: -pair[1])
        return [Candidate(tool=tool, score=score) for tool, score in ranked[:top_n]]

    def _candidates(
        self, index: Index, evidence: Evidence, ranked: list[tuple[str, float]], top_n: int
    ) -> list[Candidate]:
        others = evidence.shortlist[len(ranked) : top_n].tolist()
        if len(evidence.shortlist) < min(top_n, len(self._ids)):
            others += index.beyond_shortlist(evidence)[: top_n - len(evidence.shortlist)].tolist()
        # Tools that are no contenders have only an order, so their scores just fall from the last.
        rest = [(self._ids[tool], ranked[-1][1] / place**2) for place, tool in enumerate(others, start=2)]
        return [Candidate(tool=tool, score=score) for tool, score in ranked[:top_n] + rest]


def _objection(index: Index, evidence: Evidence, tool: int) -> float:
    """From 0 to 1: how much nearer the request is to a negative example than to the tool's own texts."""
    negatives = index.closeness_of_negatives(evidence, tool)
    if not len(negatives):
        return 0.0
    against, own = float(negatives.max()), float(index.closeness_of_texts(evidence, tool).max())
    if against > max(own, _SAME_TEXT):
        return 1.0
    # Any two requests on a subject are nearer to each other than to a description, hence the floor.
    return max(against - max(own, 0.3 + 0.2 * evidence.probe.fluency), 0.0)


def _best_first(scores: list[float]) -> list[int]:
    return sorted(range(len(scores)), key=lambda place: -scores[place])


def _weigh_fits(fit: Fit | None, tools: list[str], logits: list[float]) -> tuple[list[float], list[float]]:
    """The new logits and the fits. Only the leader is asked about, and those that a fit could bring level."""
    fits = [0.0] * len(tools)
    best = -inf
    for asked, place in enumerate(_best_first(logits)):
        reach = scoring.FIT_IN_CHOICE + _NEAR_LOGITS if asked < _MOST_FITS else 0
        if fit is None or logits[place] + reach < best:
            break
        fits[place] = fit(tools[place])
        best = max(best, logits[place] + scoring.FIT_IN_CHOICE * fits[place])
    return [logit + scoring.FIT_IN_CHOICE * fit for logit, fit in zip(logits, fits, strict=True)], fits


def _judge(ranked: list[tuple[str, float]], least: float, writes: bool) -> tuple[Verdict, list[str]]:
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

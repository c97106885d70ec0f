"""Run semantic-router on the same suites with the same encoder, at its best aggregation for each.

It needs an environment with this package and `semantic-router==1.1.1`.
"""

import statistics
import time
from collections.abc import Sequence
from functools import cache
from pathlib import Path
from typing import Any

from semantic_router import IndexedRouter, Route
from semantic_router.encoders import DenseEncoder
from suites import SUITES
from suites.suite import SuitePart
from table import print_header, print_row, suite_options

from reach_router.catalog.project import read_project
from reach_router.catalog.tool import Tool
from reach_router.core.decision import Candidate, Decision
from reach_router.core.settings import EncoderSettings
from reach_router.evaluation.metrics import RANKS, Outcome, measure
from reach_router.matching.retrieval.encoders import load_encoder
from reach_router.matching.retrieval.encoding import Vectors

# The peer fills no arguments, and by default rejects nothing.
_METRICS = ("top1", "ndcg5", "served95")
_RANKING_SUITES = [name for name in SUITES if name != "dates" and not name.endswith("-withheld")]
_AGGREGATIONS = ("mean", "max", "sum")


@cache
def _vector(text: str) -> Vectors:
    return load_encoder(EncoderSettings()).encode(text).vector


class SameEncoder(DenseEncoder):
    """Reach's default encoder, as semantic-router takes one."""

    def __call__(self, docs: list[Any]) -> list[list[float]]:
        return [_vector(text).tolist() for text in docs]


def _routes(part: SuitePart) -> list[Route]:
    if isinstance(part.catalogue, Path):
        tools = list(read_project(part.catalogue).draft.finish())
    else:
        tools = [Tool.model_validate(spec) for spec in part.catalogue]
    return [
        Route(name=tool.id, utterances=[example.text for example in tool.examples] or [tool.description])
        for tool in tools
    ]


def open_peer(part: SuitePart, aggregation: str) -> IndexedRouter:
    return IndexedRouter(SameEncoder(name="reach"), _routes(part), aggregation=aggregation)


def _run(parts: Sequence[SuitePart], aggregation: str) -> list[Outcome]:
    outcomes = []
    for part in parts:
        router = open_peer(part, aggregation)
        for case in part.cases:
            started = time.perf_counter()
            choices = router(case.text, limit=RANKS)
            milliseconds = 1000 * (time.perf_counter() - started)
            decision = Decision(
                status="ready",
                tool=choices[0].name,
                confidence=choices[0].confidence,
                candidates=[Candidate(tool=choice.name, score=choice.confidence) for choice in choices],
            )
            outcomes.append(Outcome(case, decision, milliseconds=milliseconds))
    return outcomes


def main() -> None:
    options = suite_options(__doc__).parse_args()
    print_header(["Suite", "aggregation", *_METRICS, "p50 ms"])
    for name in options.suites or _RANKING_SUITES:
        if not (parts := SUITES[name](options.data, options.split)):
            continue
        _vector.cache_clear()
        runs = {aggregation: _run(parts, aggregation) for aggregation in _AGGREGATIONS}
        # Only the first run encodes its requests, so only its times count.
        median = statistics.median(outcome.milliseconds for outcome in runs[_AGGREGATIONS[0]])
        figures = {aggregation: measure(outcomes) for aggregation, outcomes in runs.items()}
        best = max(figures, key=lambda aggregation: figures[aggregation]["top1"] or 0)
        print_row([f"`{name}`", best, *(figures[best][metric] for metric in _METRICS), median])


if __name__ == "__main__":
    main()

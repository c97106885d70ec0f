"""Fitting the ranker, the reranker and the judge, each on what the one before it decides."""

import sys
from collections.abc import Iterable
from dataclasses import dataclass
from importlib.resources import files
from pathlib import Path
from typing import Any

import numpy as np

from fitting.corpus import NOW
from fitting.small_models import fit_choice
from fitting.trials import UNKNOWN, Ask, FittingSet
from reach_router.catalog.project import project_in_memory
from reach_router.core.errors import ProjectError
from reach_router.language.clock import Clock
from reach_router.matching import dense
from reach_router.matching.judge.judge import Judge
from reach_router.matching.retrieval import ranker
from reach_router.matching.retrieval.encoders import load_encoder
from reach_router.matching.retrieval.encoding import Vectors
from reach_router.routing.pipeline import Pipeline
from reach_router.routing.snapshot import Snapshot

RETRIEVAL, JUDGE = "reach_router.matching.retrieval", "reach_router.matching.judge"
# Hidden units, and the pull towards zero. Chosen on catalogues that the fit left out.
SIZES = {"ranker": (8, 1e-3), "reranker": (8, 5e-3), "judge": (6, 5e-3)}


@dataclass
class RoutedAsk:
    """One request on its way, with the features of each model so far."""

    trial: FittingSet
    ask: Ask
    pipeline: Pipeline
    contenders: list[str]
    features: Vectors
    examined: Vectors | None = None

    @property
    def right(self) -> int:
        return self.contenders.index(self.ask.about) if self.ask.about in self.contenders else -1


def retrieve(trials: Iterable[FittingSet], cache: Path) -> list[RoutedAsk]:
    routed = []
    for trial in trials:
        try:
            project = project_in_memory(trial.tools, trial.synonyms, (), None)
            catalog = project.draft.finish()
        except ProjectError as error:  # a request whose label breaks its schema cannot be an example
            print(f"{trial.source} is left out: {str(error)[:100]}", file=sys.stderr)
            continue
        snapshot = Snapshot.build(
            catalog, project.settings, load_encoder(project.settings.encoder), cache, None
        )
        ids = list(catalog.by_id)
        for ask in trial.asks:
            now = ask.case.now or NOW
            pipeline = Pipeline(
                snapshot, ask.case.text, Clock(now if now.tzinfo else now.replace(tzinfo=NOW.tzinfo))
            )
            query = snapshot.retriever.query(pipeline.request.text, pipeline.request.literals)
            evidence = snapshot.retriever.gather(query, pipeline.match.encode())
            contenders = [ids[tool] for tool in evidence.shortlist[: len(evidence.sizes)]]
            routed.append(RoutedAsk(trial, ask, pipeline, contenders, ranker.features_of(evidence, len(ids))))
    return routed


def _save(package: str, name: str, rows: list[Vectors], right: list[int]) -> None:
    print(f"Fitting the {name} on {len(rows):,} requests", file=sys.stderr)
    model = fit_choice(rows, right, *SIZES[name])
    np.savez(str(files(package) / f"{name}.npz"), **model._asdict())
    dense.fitted.cache_clear()


def _ranked(routed: list[RoutedAsk]) -> list[RoutedAsk]:
    return [one for one in routed if one.ask.about != UNKNOWN and not one.trial.tool_given]


def fit_ranker(routed: list[RoutedAsk]) -> None:
    rows = _ranked(routed)
    _save(RETRIEVAL, "ranker", [one.features for one in rows], [one.right for one in rows])


def fit_reranker(routed: list[RoutedAsk]) -> None:
    for one in _ranked(routed):
        one.examined = one.pipeline.match.examine(one.contenders, ranker.logits_of(one.features))
    rows = [one for one in routed if one.examined is not None]
    features = [np.concatenate([one.features, one.examined], axis=1) for one in rows]
    _save(RETRIEVAL, "reranker", features, [one.right for one in rows])


def judged(one: RoutedAsk) -> tuple[str, Judge, bool] | None:
    """The tool that is put to the judge, and whether its call is right."""
    match, case = one.pipeline.match, one.ask.case
    tool, chances = one.ask.about, [1.0, 0.0]
    if not one.trial.tool_given:
        ranking = match.rank(2)
        if ranking.verdict != "match":
            return None
        tool, chances = ranking.candidates[0].tool, [*(found.score for found in ranking.candidates), 0.0]
    assert tool
    binding = match.binding(tool)
    right = case.tool == tool and (case.arguments is None or _is_exact(case, binding.arguments))
    return tool, Judge(binding, match.score(tool), *chances[:2]), right


def _is_exact(case: Any, arguments: dict[str, Any]) -> bool:
    """The labels differ on the case of a word, on "Z" for UTC, and on whether "since May" ends today."""
    today = str((case.now or NOW).date())
    arguments = {name: value for name, value in arguments.items() if name in case.arguments or value != today}
    labelled = case.model_copy(update={"arguments": _folded(case.arguments)})
    return bool(case.tally(arguments).exact or labelled.tally(_folded(arguments)).exact)


def _folded(value: Any) -> Any:
    if isinstance(value, dict):
        return {key: _folded(item) for key, item in value.items()}
    if isinstance(value, list):
        return list(map(_folded, value))
    return value.lower().replace("+00:00", "z") if isinstance(value, str) else value


def fit_judge(routed: list[RoutedAsk]) -> None:
    """On the calls that break no rule, since it is never asked about the others."""
    calls = [call for call in map(judged, routed) if call and not call[1].broken_rules()]
    _save(
        JUDGE,
        "judge",
        [judge.features()[None] for _, judge, _ in calls],
        [int(right) - 1 for *_, right in calls],
    )

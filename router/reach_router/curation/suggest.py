"""`reach rules suggest`: mine, try, and on request apply."""

from collections.abc import Collection, Iterable, Sequence
from itertools import islice
from typing import Any

from reach_router.core.errors import InputError
from reach_router.core.progress import track
from reach_router.curation.applying import apply, file_for
from reach_router.curation.evidence import gather
from reach_router.curation.history import read_calls, read_history
from reach_router.curation.parameter_use import parameter_uses
from reach_router.curation.suggest_examples import corrected_parameters, unrouted_requests
from reach_router.curation.suggest_lookups import missing_lookups
from reach_router.curation.suggest_schemas import schema_changes
from reach_router.curation.suggest_synonyms import missing_synonyms, unknown_words
from reach_router.curation.suggestion import times
from reach_router.curation.trials import Effect, Trial, Trials
from reach_router.curation.workspace import Workspace
from reach_router.evaluation.dataset import Case
from reach_router.evaluation.folds import wording
from reach_router.evaluation.metrics import measure
from reach_router.evaluation.variants import database_of
from reach_router.execution.audit.writing import REDACTED

# Synonyms and schemas come first: they hold for every wording, and often leave no need for an example.
_MINERS = (
    missing_synonyms,
    unknown_words,
    missing_lookups,
    schema_changes,
    corrected_parameters,
    unrouted_requests,
)
_MOST_QUOTED = 10


class Suggestions:
    """The suggestions mined for a project, each tried against its labelled requests."""

    def __init__(self, workspace: Workspace, dataset: Sequence[Case], tenant: str, limit: int) -> None:
        self._workspace = workspace
        database = database_of(workspace.router)
        past = (read_history(database, tenant), read_calls(database, tenant)) if database else ((), ())
        self._evidence = gather(workspace, dataset, *past)
        self._worst = parameter_uses(workspace, self._evidence)[:limit]
        observations = self._evidence.observations
        judged = [one.case for one in observations if one.trusted and one.source == "feedback"]
        self._rows = {"dataset": dataset, "feedback": judged}
        self._quotable = {wording(one.case.text) for one in observations}
        self._trials = Trials(workspace, self._rows)
        self._before = self._trials.outcomes.get("dataset")
        self._found: list[Trial] = []
        self._limited = False
        for mine in _MINERS:
            mined = list(islice(mine(self._trials.workspace, self._evidence), limit + 1))
            self._limited |= len(mined) > limit
            self._found += map(self._trials.run, track(mined[:limit], "Trying suggestions"))
        self._accepted = [trial for trial in self._found if trial.advice == "apply"]
        self._written: list[str] = []

    def choose(self, ids: Collection[str]) -> None:
        """Just these, whatever the doubts about them. They are tried again without the others."""
        known = {trial.suggestion.id: trial.suggestion for trial in self._found}
        if unknown := [one for one in ids if one not in known]:
            raise InputError(
                f"no suggestion has the id {unknown[0]!r}; list them again with the same options"
            )
        self._trials = Trials(self._workspace, self._rows)
        self._found = [self._trials.run(known[one], chosen=True) for one in known if one in ids]
        for trial in self._found:
            if trial.advice == "manual":
                why = "; ".join(trial.doubts) or trial.suggestion.remedy
                raise InputError(f"suggestion {trial.suggestion.id} cannot be applied: {why}")
        self._accepted = self._found

    def apply(self) -> None:
        self._written = apply(self._workspace, [trial.suggestion for trial in self._accepted])

    def as_json(self) -> dict[str, Any]:
        after = self._trials.outcomes.get("dataset")
        return {
            "read": dict(self._evidence.read),
            "withheld": self._evidence.withheld,
            "parameters": [
                {
                    "tool": use.tool.id,
                    "parameter": use.leaf.name,
                    "misread": times(use.misread),
                    "corrected": self._evidence.corrections[use.tool.id, use.leaf.name],
                    "rejected": use.rejections,
                }
                for use in self._worst
            ],
            "suggestions": list(map(self._described, self._found)),
            "limited": self._limited,
            "accepted": [trial.suggestion.id for trial in self._accepted],
            "before": measure(self._before) if self._before else None,
            "after": measure(after) if after else None,
            "files": self._written,
        }

    def _described(self, trial: Trial) -> dict[str, Any]:
        suggestion = trial.suggestion
        own = {one.case.text for one in suggestion.observations}
        return {
            "id": suggestion.id,
            "kind": suggestion.kind,
            "advice": trial.advice,
            "tool": suggestion.tool,
            "parameter": suggestion.parameter,
            "message": suggestion.message,
            "remedy": suggestion.remedy,
            "doubts": trial.doubts,
            "times": times(suggestion.observations),
            "requests": [one.case.text for one in suggestion.observations[:_MOST_QUOTED]],
            "file": file_for(self._workspace, suggestion),
            "fix": suggestion.fix,
            "calls": suggestion.calls,
            "effect": {source: self._effect(effect, own) for source, effect in trial.effects.items()},
        }

    def _effect(self, effect: Effect, own: Collection[str]) -> dict[str, Any]:
        return {
            "fixed": self._quoted(effect.fixed),
            "fixed_others": sum(case.text not in own for case in effect.fixed),
            "broken": self._quoted(effect.broken),
            "wrongly_ready": self._quoted(effect.wrongly_ready),
        }

    def _quoted(self, cases: Iterable[Case]) -> list[str]:
        return [case.text if wording(case.text) in self._quotable else REDACTED for case in cases]

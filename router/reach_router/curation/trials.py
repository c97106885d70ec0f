"""Trying suggestions in memory, each on top of those that were accepted before it."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Literal

from reach_router.curation.suggestion import Suggestion
from reach_router.curation.testing import run_tests
from reach_router.curation.workspace import Workspace
from reach_router.evaluation.comparison import compare
from reach_router.evaluation.dataset import Case
from reach_router.evaluation.metrics import Outcome
from reach_router.evaluation.runner import route_cases

Advice = Literal["apply", "review", "manual"]


@dataclass(frozen=True)
class Effect:
    """The requests that a suggestion fixes and breaks."""

    fixed: list[Case] = field(default_factory=list)
    broken: list[Case] = field(default_factory=list)
    wrongly_ready: list[Case] = field(default_factory=list)  # wrong before too, but then not ready

    @property
    def harmed(self) -> int:
        return len(self.broken) + len(self.wrongly_ready)


@dataclass(frozen=True)
class Trial:
    """A suggestion, and what trying it showed."""

    suggestion: Suggestion
    effects: dict[str, Effect] = field(default_factory=dict)  # on the dataset and on feedback
    failed_tests: list[str] = field(default_factory=list)
    doubts: list[str] = field(default_factory=list)

    @property
    def advice(self) -> Advice:
        if not self.suggestion.has_fix or self.failed_tests:
            return "manual"
        return "review" if self.doubts else "apply"


class Trials:
    """Tries suggestions one after another.

    `rows` are labelled requests by source. `workspace` and `outcomes` follow what is accepted.
    """

    def __init__(self, workspace: Workspace, rows: dict[str, Sequence[Case]]) -> None:
        self.workspace = workspace
        self._rows = rows
        self.outcomes = self._route(workspace)
        self._failing = _failing_tests(workspace)

    def run(self, suggestion: Suggestion, *, chosen: bool = False) -> Trial:
        """Accepts a suggestion that raises no doubt, or one that was `chosen` despite its doubts."""
        if not suggestion.has_fix:
            return Trial(suggestion)
        workspace = self.workspace.with_catalog(suggestion.added_to(self.workspace.catalog))
        outcomes, failing = self._route(workspace), _failing_tests(workspace)
        effects = {source: _effect(self.outcomes[source], outcomes[source]) for source in outcomes}
        failed = [test for test in failing if test not in self._failing]
        doubts = [*suggestion.doubts, *(f"the test at {test} would fail" for test in failed)]
        if any(effect.harmed for effect in effects.values()):
            doubts.append("it makes labelled requests worse")
        elif suggestion.examples and not doubts and not _teaches(suggestion, effects):
            doubts.append("it fixes no labelled request, apart from any dataset rows that it copies")
        elif suggestion.schema and not any(effect.fixed for effect in effects.values()):
            doubts.append("it fixes no labelled request")
        trial = Trial(suggestion, effects, failed, doubts)
        if trial.advice == "apply" or (chosen and trial.advice == "review"):
            self.workspace, self.outcomes, self._failing = workspace, outcomes, failing
        return trial

    def _route(self, workspace: Workspace) -> dict[str, list[Outcome]]:
        return {source: route_cases(workspace.router, cases) for source, cases in self._rows.items() if cases}


def _effect(before: list[Outcome], after: list[Outcome]) -> Effect:
    comparison = compare(before, after)
    return Effect(
        fixed=[change.after for change in comparison.fixed],
        broken=[change.after for change in comparison.broken],
        wrongly_ready=[
            new.case
            for old, new in zip(before, after, strict=True)
            if new.ready and not (old.ready or old.as_labelled or new.as_labelled)
        ],
    )


def _teaches(suggestion: Suggestion, effects: dict[str, Effect]) -> bool:
    """A dataset row that becomes an example is bound to come right, and is then lost as a test."""
    copied = {example.text for example in suggestion.examples}
    return any(
        source != "dataset" or case.text not in copied
        for source, effect in effects.items()
        for case in effect.fixed
    )


def _failing_tests(workspace: Workspace) -> list[str]:
    return [f"{test.file}:{test.line}" for test in run_tests(workspace) if test.failures]

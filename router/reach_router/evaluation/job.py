"""One evaluation of a project: on a dataset, or on folds of its own examples."""

from dataclasses import replace
from pathlib import Path
from typing import Any

from reach_router.catalog.editing import write_setting
from reach_router.catalog.project import Project, read_project
from reach_router.core.decision import Caller
from reach_router.core.errors import InputError
from reach_router.evaluation.curves import CUTS, fit_cuts
from reach_router.evaluation.dataset import Case, cases_by_line
from reach_router.evaluation.folds import cross_validate, unseen
from reach_router.evaluation.metrics import Outcome
from reach_router.evaluation.runner import route_cases
from reach_router.evaluation.tuning import was_tuned
from reach_router.evaluation.variants import learned_catalog, open_router, overriding_variable, unaided


class EvaluationJob:
    """`rows` is a dataset's path, or a number of folds."""

    def __init__(self, folder: Path, rows: Path | int, encoding: str | None, caller: Caller) -> None:
        self._project = read_project(folder)
        self._folder = folder.expanduser()
        self._router = open_router(self._project)
        self._caller = caller
        self._folds = rows if isinstance(rows, int) else 0
        self._cases: list[Case] = []
        self.lines: list[int] = []  # of the dataset, for each of the outcomes that `run` gives
        if isinstance(rows, Path):
            longest = self._project.settings.limits.request_chars
            numbered = cases_by_line(rows, self._router.tools.by_id, encoding, longest)
            self.lines, self._cases = list(numbered), list(numbered.values())
        self._held_out = unseen(self._cases, self._router.tools)
        self.also_examples = len(self._cases) - len(
            unseen(self._cases, learned_catalog(self._router, caller))
        )
        self.warnings: list[str] = []
        if self.also_examples:
            self.warnings.append(
                f"{self.also_examples:,} of {len(self._cases):,} test rows are also examples, in the "
                "catalogue or from feedback, which flatters the figures"
            )
        if self._folds and was_tuned(self._project):
            self.warnings.append("the encoder was tuned on these examples, which flatters the figures")

    def run(self) -> list[Outcome]:
        return self._route(self._project, self._cases)

    def fit_threshold(self, precision: float) -> dict[str, Any]:
        """Writes the cuts, if there are any, to the project's settings. Later runs use them."""
        if not self._folds and not self._held_out:
            raise InputError("every row is also an example, so none is held out; use other rows, or --folds")
        if self._folds and was_tuned(self._project):
            raise InputError("the encoder was tuned on the examples, so folds hold none out; give a dataset")
        fit = fit_cuts(
            self._route(unaided(self._project, **dict.fromkeys(CUTS, 0.0)), self._held_out), precision
        )
        if fit["cuts"] is None:
            return fit
        for name, cut in fit["cuts"].items():
            write_setting(self._folder, "routing", name, cut)
            if variable := overriding_variable("routing", name):
                self.warnings.append(f"{variable} is set, and overrides the fitted cut")
        self._project = replace(self._project, settings=read_project(self._folder).settings)
        self._router = open_router(self._project)
        return fit

    def _route(self, project: Project, cases: list[Case]) -> list[Outcome]:
        if self._folds:
            return cross_validate(project, self._router.tools, self._folds, self._caller)
        router = self._router if project is self._project else open_router(project)
        return route_cases(router, cases, caller=self._caller)

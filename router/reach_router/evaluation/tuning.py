"""Fine-tuning a project's encoder, and keeping the result only if it routes held-out rows better."""

import json
import shutil
import sys
import time
from collections.abc import Sequence
from datetime import datetime
from importlib.util import find_spec
from pathlib import Path
from tempfile import TemporaryDirectory, mkdtemp
from typing import Any

from reach_router.catalog.catalog import Catalog
from reach_router.catalog.editing import write_setting
from reach_router.catalog.project import Project, read_project
from reach_router.catalog.tool import Tool
from reach_router.core.errors import InputError, ModelError, how_to_install
from reach_router.evaluation.comparison import compare
from reach_router.evaluation.dataset import Case, read_dataset
from reach_router.evaluation.folds import Fold, split, unseen
from reach_router.evaluation.metrics import Outcome, measure
from reach_router.evaluation.runner import route_cases
from reach_router.evaluation.variants import (
    in_memory,
    locate,
    open_router,
    overriding_variable,
    unaided,
    with_model,
)
from reach_router.matching.retrieval.onnx_encoder import read_config

_RECORD = "tuned.json"
_FOLDS = 3
_ENOUGH_ROWS = 600
_LEAST_EXAMPLES = 3
# How far from the original weights towards the trained ones: going all the way forgets too much.
_SHARE = 0.7
_MUST_NOT_FALL = ("top1", "arg_f1")


def was_tuned(project: Project) -> bool:
    return _untuned(project) != project.settings.encoder.model


def tune(folder: Path, dataset: Path | None = None, encoding: str | None = None) -> dict[str, Any]:
    """Judged on `dataset`, or else on folds of the examples. The result is JSON values."""
    started = time.monotonic()
    project = read_project(folder)
    catalog = open_router(project).tools
    _check(catalog)
    with TemporaryDirectory(prefix="reach-tune-") as scratch:
        trial = _Trial(project, Path(scratch))
        model = None
        if dataset:
            cases = _held_out(project, catalog, dataset, encoding)
            model = trial.train(list(catalog))
            before = route_cases(open_router(unaided(project)), cases)
            after = trial.route(str(model), Fold(list(catalog), cases))
        else:
            before, after = trial.cross_validate(catalog)
        result = judge(before, after)
        kept = _install(project, model or trial.train(list(catalog))) if result["kept"] else None
    return result | {"model": kept, "seconds": time.monotonic() - started}


def judge(before: Sequence[Outcome], after: Sequence[Outcome]) -> dict[str, Any]:
    """A model that is only bolder gets more rows right too, so no other figure may pay for the gain."""
    old, new = measure(before), measure(after)
    fixed, broken, *_ = compare(before, after)
    objections = [f"{name} fell" for name in _MUST_NOT_FALL if (new[name] or 0) < (old[name] or 0)]
    if (new["wrong_writes"] or 0) > (old["wrong_writes"] or 0):
        objections.append("wrong_writes rose")
    if len(fixed) <= len(broken):
        objections.insert(0, "it fixed no more rows than it broke")
    return {
        "kept": not objections,
        "objections": objections,
        "requests": len(before),
        "fixed": len(fixed),
        "broken": len(broken),
        "before": old,
        "after": new,
    }


class _Trial:
    """Always starts from the untuned encoder, since a tuned one has seen the rows that would judge it."""

    def __init__(self, project: Project, scratch: Path) -> None:
        self._project = unaided(project)
        self._base = locate(project, _untuned(project))
        self._scratch = scratch

    def cross_validate(self, catalog: Catalog) -> tuple[list[Outcome], list[Outcome]]:
        before: list[Outcome] = []
        after: list[Outcome] = []
        for part in split(catalog, _FOLDS):
            if len(before) < _ENOUGH_ROWS:
                after += self.route(str(self.train(part.tools)), part)
                before += self.route(self._base, part)
        return before, after

    def route(self, model: str, part: Fold) -> list[Outcome]:
        return route_cases(open_router(in_memory(with_model(self._project, model), part.tools)), part.cases)

    def train(self, tools: Sequence[Tool]) -> Path:
        from reach_router.evaluation.training import Trainee

        count = sum(len(tool.examples) for tool in tools)
        print(f"Tuning on {count:,} examples", file=sys.stderr)
        trainee = Trainee(self._base, self._project.settings.encoder.query_prompt)
        trainee.train(tools)
        folder = Path(mkdtemp(dir=self._scratch), "model")
        trainee.save(folder, _SHARE)
        return folder


def _untuned(project: Project) -> str:
    model = project.settings.encoder.model
    return str(read_config(Path(locate(project, model)), _RECORD).get("base", model))


def _check(catalog: Catalog) -> None:
    if sum(len(tool.examples) >= _LEAST_EXAMPLES for tool in catalog) < 2:
        raise InputError(f"tuning needs two tools or more with at least {_LEAST_EXAMPLES} examples each")
    if variable := overriding_variable("encoder", "model"):
        raise InputError(f"{variable} would override the tuned model; move its value to reach.yaml")
    if not (find_spec("sentence_transformers") and find_spec("onnx")):
        raise ModelError(f"tuning needs the models extra: {how_to_install('models')}")


def _held_out(project: Project, catalog: Catalog, dataset: Path, encoding: str | None) -> list[Case]:
    cases = read_dataset(dataset, catalog.by_id, encoding, project.settings.limits.request_chars)
    held_out = unseen(cases, catalog)
    if not held_out:
        raise InputError(f"{dataset}: every row is also an example, so none is held out")
    if left_out := len(cases) - len(held_out):
        print(f"warning: {left_out:,} rows are also examples, and are left out", file=sys.stderr)
    return held_out


def _install(project: Project, model: Path) -> str:
    """Under a new name, so that the last model stays whole for a running server, and for going back."""
    assert project.folder
    name = f"./models/tuned-{datetime.now():%Y%m%d-%H%M%S}"
    (model / _RECORD).write_text(json.dumps({"base": _untuned(project)}), encoding="utf-8")
    try:
        shutil.copytree(model, project.folder / name)
    except OSError as error:
        raise InputError(f"the tuned model cannot be saved in {project.folder}: {error}") from None
    write_setting(project.folder, "encoder", "model", name)
    if project.settings.routing.model_fields_set:
        print("warning: fit the cuts under `routing` again for the new encoder", file=sys.stderr)
    return name

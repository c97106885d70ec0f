"""`reach eval`."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from reach_router.core.errors import InputError
from reach_router.interfaces.cli.options import (
    EncodingOption,
    JsonOption,
    ProjectOption,
    RolesOption,
    caller_for,
    print_json,
)
from reach_router.interfaces.cli.reports import confirm_encoding

if TYPE_CHECKING:
    from reach_router.evaluation.gates import Gate

_USUAL_PRECISION = 99.0


def evaluate(
    dataset: Annotated[Path | None, typer.Argument(help="Labelled requests, as JSON Lines or CSV.")] = None,
    project: ProjectOption = Path(),
    as_json: JsonOption = False,
    roles: RolesOption = None,
    encoding: EncodingOption = None,
    folds: Annotated[
        int | None, typer.Option(metavar="K", min=2, help="With no dataset: cross-validate the examples.")
    ] = None,
    report_file: Annotated[
        Path | None,
        typer.Option("--report", metavar="FILE", help="Write a page (.html), or the errors (.csv)."),
    ] = None,
    baseline: Annotated[
        Path | None, typer.Option(metavar="OLD.json", help="List what changed since this run of --json.")
    ] = None,
    least: Annotated[
        list[str] | None, typer.Option("--min", metavar="METRIC=N", help="Exit 1 below this. Repeatable.")
    ] = None,
    most: Annotated[
        list[str] | None, typer.Option("--max", metavar="METRIC=N", help="Exit 1 above this. Repeatable.")
    ] = None,
    fit: Annotated[
        bool, typer.Option("--fit-thresholds", help="Fit the judge's cuts, and write them to reach.yaml.")
    ] = False,
    precision: Annotated[
        float | None, typer.Option(metavar="PERCENT", help="The precision to fit for. Default: 99.")
    ] = None,
) -> None:
    """Route labelled requests and measure the decisions. No tool is run."""
    from reach_router.evaluation.comparison import against, read_baseline
    from reach_router.evaluation.job import EvaluationJob
    from reach_router.evaluation.reports import check_report_path, write_report
    from reach_router.evaluation.runner import report
    from reach_router.interfaces.cli.figures import show_run

    rows = dataset or folds
    if rows is None or (dataset and folds):
        raise InputError("give either a dataset, or --folds 5 to cross-validate the tools' own examples")
    _check_precision(precision, fit)
    gates = _gates(least or [], most or [], has_baseline=baseline is not None)
    if report_file:
        check_report_path(report_file, [dataset, baseline])
    saved = read_baseline(baseline) if baseline else None

    if dataset:
        confirm_encoding(dataset, encoding)
    job = EvaluationJob(project, rows, encoding, caller_for(roles))
    fitted = job.fit_threshold(precision or _USUAL_PRECISION) if fit else None
    for warning in job.warnings:
        typer.echo(f"warning: {warning}", err=True)
    outcomes = job.run()
    result = report(outcomes, job.lines) | {"also_examples": job.also_examples, "warnings": job.warnings}
    if fitted:
        result["threshold"] = fitted
    if saved:
        result["baseline"] = against(saved, outcomes)
    result["gates"] = [gate.check(result) for gate in gates]

    if as_json:
        print_json(result)
    else:
        show_run(result)
    if report_file:
        write_report(report_file, dataset.name if dataset else f"Examples in {folds} folds", result)
        typer.echo(f"Wrote {report_file}", err=True)
    failures = [failure for gate in gates if (failure := gate.failure(result))]
    if fitted and fitted["cuts"] is None:
        failures.append(f"no cut gives a precision of {fitted['wanted_precision']:g}; nothing was written")
    for failure in failures:
        typer.echo(f"not met: {failure}", err=True)
    if failures:
        raise typer.Exit(1)


def _check_precision(precision: float | None, fit: bool) -> None:
    if precision is not None and not fit:
        raise InputError("--precision goes with --fit-thresholds; to require one, use --min precision=N")
    if precision is not None and not 1 < precision <= 100:
        raise InputError(f"--precision is a percentage above 1, such as 99, not {precision:g}")


def _gates(least: list[str], most: list[str], has_baseline: bool) -> "list[Gate]":
    from reach_router.evaluation.gates import Gate

    gates = [Gate.parse("min", bound) for written in least for bound in written.split(",")]
    gates += [Gate.parse("max", bound) for written in most for bound in written.split(",")]
    if not has_baseline and any(gate.metric == "broken" for gate in gates):
        raise InputError("--max broken needs a --baseline")
    return gates

"""`reach eval`."""

import json
from pathlib import Path
from typing import Annotated, Any

import typer

from reach_router.cli.options import JsonOption, ProjectOption, RolesOption, caller_for, print_json

_WRONG_ROWS_SHOWN = 10


def evaluate(
    dataset: Annotated[Path, typer.Argument(help="Labelled requests, as JSON Lines or CSV.")],
    project: ProjectOption = Path(),
    as_json: JsonOption = False,
    roles: RolesOption = None,
) -> None:
    """Route labelled requests and measure the decisions. No tool is run."""
    from reach_router.evaluation.dataset import read_dataset
    from reach_router.evaluation.runner import report, route_cases
    from reach_router.router import Router

    router = Router.load(project)
    cases = read_dataset(dataset, router.tools.by_id)
    result = report(route_cases(router, cases, caller=caller_for(roles)))
    if as_json:
        print_json(result)
    else:
        _print_figures(result)
        _print_wrong_rows(result["wrong"])


def _print_figures(result: dict[str, Any]) -> None:
    figures = {"requests": result["requests"], **result["metrics"]}
    figures |= {f"{name} ms": value for name, value in result["latency_ms"].items()}
    for name, value in figures.items():
        shown = "-" if value is None else f"{value:.1f}" if isinstance(value, float) else str(value)
        typer.echo(f"{name:<14}{shown:>7}")


def _print_wrong_rows(rows: list[dict[str, Any]]) -> None:
    if rows:
        typer.echo(f"\nNot as labelled: {len(rows):,}")
    for row in rows[:_WRONG_ROWS_SHOWN]:
        decision = row["decision"]
        doubts = "".join(f" [{issue['code']}]" for issue in decision["issues"])
        typer.echo("\n" + json.dumps(row["text"], ensure_ascii=False))
        typer.echo(f"  labelled  {_call(row)}")
        typer.echo(f"  decided   {_call(decision)} ({decision['status']}){doubts}")
    if len(rows) > _WRONG_ROWS_SHOWN:
        typer.echo("\n--json lists them all.")


def _call(row: dict[str, Any]) -> str:
    parts = [row["tool"] or "no tool"]
    if row.get("arguments"):
        parts.append(json.dumps(row["arguments"], ensure_ascii=False))
    if row.get("missing"):
        parts.append(f"missing {', '.join(row['missing'])}")
    return " ".join(parts)

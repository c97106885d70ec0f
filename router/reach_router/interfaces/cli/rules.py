"""`reach rules`."""

from dataclasses import asdict
from pathlib import Path
from typing import Annotated

import typer

from reach_router.interfaces.cli.options import EncodingOption, JsonOption, ProjectOption, print_json
from reach_router.interfaces.cli.reports import counted, say

app = typer.Typer(
    help="Check and improve the synonyms and rules.", no_args_is_help=True, rich_markup_mode=None
)


@app.command()
def lint(
    project: ProjectOption = Path(),
    as_json: JsonOption = False,
    strict: Annotated[bool, typer.Option("--strict", help="Fail on warnings too.")] = False,
) -> None:
    """Find what makes a project that loads route badly."""
    from reach_router.curation.lint import lint_project
    from reach_router.curation.workspace import Workspace

    findings = lint_project(Workspace.open(project))
    errors = sum(finding.severity == "error" for finding in findings)
    warnings = len(findings) - errors
    if as_json:
        print_json({"errors": errors, "warnings": warnings, "findings": list(map(asdict, findings))})
    else:
        for finding in findings:
            place = finding.file if finding.line is None else f"{finding.file}:{finding.line}"
            say(f"{place}: {finding.severity}: {finding.message} [{finding.code}]")
            say(f"  {finding.remedy}")
        say(f"{counted(errors, 'error')}, {counted(warnings, 'warning')}")
    raise typer.Exit(1 if errors or (strict and warnings) else 0)


@app.command()
def test(project: ProjectOption = Path(), as_json: JsonOption = False) -> None:
    """Route the `tests:` of rules/ and compare. No tool is run."""
    from reach_router.curation.testing import run_tests
    from reach_router.curation.workspace import Workspace

    outcomes = run_tests(Workspace.open(project))
    failed = [outcome for outcome in outcomes if outcome.failures]
    passed = len(outcomes) - len(failed)
    if as_json:
        print_json({"passed": passed, "failed": len(failed), "tests": list(map(asdict, outcomes))})
    else:
        for outcome in failed:
            say(f"{outcome.file}:{outcome.line}: failed: {outcome.text!r}")
            for failure in outcome.failures:
                say(f"  {failure}")
        say(f"{passed:,} passed, {len(failed):,} failed" if outcomes else "No file in rules/ has `tests:`.")
    raise typer.Exit(1 if failed else 0)


@app.command()
def suggest(
    dataset: Annotated[
        Path | None, typer.Argument(help="Labelled requests to mine, and to measure each suggestion on.")
    ] = None,
    project: ProjectOption = Path(),
    as_json: JsonOption = False,
    encoding: EncodingOption = None,
    tenant: Annotated[
        str, typer.Option("--tenant", metavar="NAME", help="Whose audit trail and feedback.")
    ] = "default",
    limit: Annotated[int, typer.Option(metavar="N", min=1, help="The most to try of each kind.")] = 20,
    only: Annotated[
        list[str] | None, typer.Option(metavar="ID", help="Take just this one, despite doubts. Repeatable.")
    ] = None,
    apply: Annotated[bool, typer.Option("--apply", help="Write those that raise no doubt.")] = False,
) -> None:
    """Propose synonyms, schemas and examples from past requests, calls and a dataset. No tool is run."""
    from reach_router.curation.suggest import Suggestions
    from reach_router.curation.workspace import Workspace
    from reach_router.evaluation.dataset import read_dataset
    from reach_router.interfaces.cli.suggestions import show_suggestions

    workspace = Workspace.open(project)
    longest = workspace.project.settings.limits.request_chars
    cases = read_dataset(dataset, workspace.catalog.by_id, encoding, longest) if dataset else []
    found = Suggestions(workspace, cases, tenant, limit)
    if only:
        found.choose([one.strip() for written in only for one in written.split(",")])
    if apply:
        found.apply()
    (print_json if as_json else show_suggestions)(found.as_json())

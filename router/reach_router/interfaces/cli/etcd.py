"""`reach etcd`."""

from pathlib import Path
from typing import Annotated

import typer

from reach_router.interfaces.cli.options import JsonOption, ProjectOption, print_json
from reach_router.interfaces.cli.view import show_rows

app = typer.Typer(help="Keep tools, rules and policy in etcd.", no_args_is_help=True, rich_markup_mode=None)


@app.command()
def push(
    project: ProjectOption = Path(),
    as_json: JsonOption = False,
    skip: Annotated[
        list[str] | None,
        typer.Option("--skip", metavar="GLOB", help="Files that each server has itself. Repeatable."),
    ] = None,
    dry_run: Annotated[bool, typer.Option("--dry-run", help="Only show what would change.")] = False,
) -> None:
    """Check the project, and make etcd's index/ and rules/ the same as its own, all at once."""
    from reach_router.routing.pushing import push_project

    changes = push_project(project, skip or [], dry_run=dry_run)
    if as_json:
        print_json({"changes": changes})
    else:
        show_rows([{"file": name, "would be" if dry_run else "was": how} for name, how in changes.items()])

"""`reach storage`."""

from pathlib import Path

import typer

from reach_router.core.errors import InputError
from reach_router.interfaces.cli.options import JsonOption, ProjectOption, print_json
from reach_router.interfaces.cli.view import show_rows

app = typer.Typer(help="Look after the project's database.", no_args_is_help=True, rich_markup_mode=None)


@app.command()
def copy(project: ProjectOption = Path(), as_json: JsonOption = False) -> None:
    """Copy all of .reach/reach.db to the PostgreSQL database of the settings. Stop its servers first."""
    from reach_router.storage import moving
    from reach_router.storage.database import Database

    target = Database.of_project(project)
    source = target.left_behind()
    if source is None:
        raise InputError("copying needs both a .reach/reach.db and the setting storage.database")
    _show(moving.copy(source, target), "copied", as_json)


@app.command("new-key")
def new_key(project: ProjectOption = Path(), as_json: JsonOption = False) -> None:
    """After the key is lost: delete the jobs, waiting calls and stored replies that only it could read."""
    from reach_router.storage import moving
    from reach_router.storage.database import Database

    database = Database.of_project(project)
    deleted = moving.forget_key(database)
    database.require_key()
    _show(deleted, "deleted", as_json)


def _show(counts: dict[str, int], heading: str, as_json: bool) -> None:
    if as_json:
        print_json({heading: counts})
    else:
        show_rows([{"table": name, heading: count} for name, count in counts.items()])

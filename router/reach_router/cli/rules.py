"""`reach rules`."""

import typer

app = typer.Typer(
    help="Check and improve the synonyms and rules.", no_args_is_help=True, rich_markup_mode=None
)

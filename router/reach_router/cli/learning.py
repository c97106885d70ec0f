"""`reach templates` and `reach feedback`."""

import typer

app = typer.Typer(rich_markup_mode=None)

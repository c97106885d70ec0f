"""The `reach` command."""

import atexit
import gc
import io
import sys
from typing import Annotated

import typer

from reach_router.core.errors import ReachError
from reach_router.interfaces.cli import (
    audit,
    etcd,
    examples,
    governing,
    importing,
    jobs,
    learning,
    plans,
    rules,
    serving,
    storage,
    tools,
    tune,
)
from reach_router.interfaces.cli.evaluate import evaluate
from reach_router.interfaces.cli.importing_grpc import grpc
from reach_router.interfaces.cli.init import init
from reach_router.interfaces.cli.mcp import mcp
from reach_router.interfaces.cli.requests import ask, call, route

_ALLOCATIONS_BETWEEN_COLLECTIONS = 50_000  # Python's own is 700
BAD_INPUT = 2

app = typer.Typer(
    help="Turn a plain request into one validated tool call.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
    context_settings={"max_content_width": 110},
)


def _show_version(wanted: bool) -> None:
    if wanted:
        from importlib.metadata import version

        print(f"reach {version('reach-router')}")
        raise typer.Exit


@app.callback()
def _options(
    version: Annotated[
        bool,
        typer.Option("--version", callback=_show_version, is_eager=True, help="Show the version and exit."),
    ] = False,
) -> None:
    pass


app.command()(route)
app.command()(ask)
app.command()(call)
app.command("eval")(evaluate)
app.command()(init)
app.command()(mcp)
importing.app.command()(grpc)
app.add_typer(importing.app, name="import")
app.add_typer(rules.app, name="rules")
app.add_typer(tools.app, name="tools")
app.add_typer(examples.app, name="examples")
app.add_typer(governing.app)
app.add_typer(audit.app, name="audit")
app.add_typer(plans.app, name="plan")
app.add_typer(jobs.app, name="jobs")
app.add_typer(learning.app)
app.add_typer(serving.app)
app.add_typer(storage.app, name="storage")
app.add_typer(etcd.app, name="etcd")
app.add_typer(tune.app)


def main() -> None:
    # Starting up makes many objects and frees few, so looking for cycles among them is time lost.
    gc.set_threshold(_ALLOCATIONS_BETWEEN_COLLECTIONS)
    atexit.register(gc.freeze)
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(encoding="utf-8")  # the locale's, as on a Windows pipe, may have no Chinese
    try:
        app(prog_name="reach")
    except ReachError as error:
        for line in str(error).splitlines():
            print(f"error: {line}", file=sys.stderr)
        sys.exit(BAD_INPUT)

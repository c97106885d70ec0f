"""`reach import`."""

import os
import shutil
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from reach_router.core.errors import InputError
from reach_router.interfaces.cli.options import EncodingOption, JsonOption, ProjectOption, print_json
from reach_router.interfaces.cli.reports import (
    confirm_encoding,
    say,
    show_decoded,
    show_update,
    update_as_json,
)

if TYPE_CHECKING:
    from reach_router.catalog.importers.merger import Update

app = typer.Typer(
    help="Write tools, examples and synonyms from another format. Importing again keeps your edits.",
    no_args_is_help=True,
    rich_markup_mode=None,
)

SourceArgument = Annotated[Path, typer.Argument(metavar="SOURCE")]
NameOption = Annotated[
    str | None, typer.Option("--name", metavar="NAME", help="Write index/NAME.yaml. Default: as the source.")
]
PrefixOption = Annotated[
    str | None, typer.Option("--prefix", metavar="TEXT", help="Put this before each tool's id: 'pets.'")
]
DryRunOption = Annotated[bool, typer.Option("--dry-run", help="Show what would change, and write nothing.")]


@app.command()
def openapi(
    source: SourceArgument,
    project: ProjectOption = Path(),
    as_json: JsonOption = False,
    name: NameOption = None,
    prefix: PrefixOption = None,
    base_url: Annotated[
        str | None, typer.Option("--base-url", metavar="URL", help="Call this server, not the document's.")
    ] = None,
    encoding: EncodingOption = None,
    dry_run: DryRunOption = False,
) -> None:
    """The operations of an OpenAPI 3.0 or 3.1 file, in JSON or YAML."""
    from reach_router.catalog.importers.openapi import read_openapi
    from reach_router.catalog.importers.update import open_project, plan_update

    if source.parts[:1] in (("http:",), ("https:",)):
        raise InputError(
            "the document is not fetched; download it (curl -o api.json URL) and import the file"
        )
    current = open_project(project)
    confirm_encoding(source, encoding)
    imported = read_openapi(source, current.settings.limits, encoding)
    update = plan_update(imported, current, name=name, prefix=prefix, base_url=base_url)
    _finish(update, project, as_json, dry_run)


@app.command()
def mcp(
    source: Annotated[list[str], typer.Argument(metavar="SOURCE")],
    project: ProjectOption = Path(),
    as_json: JsonOption = False,
    name: NameOption = None,
    prefix: PrefixOption = None,
    auth: Annotated[
        str | None,
        typer.Option("--auth", metavar="VARIABLE", help="Send a URL this variable's bearer token."),
    ] = None,
    env: Annotated[
        list[str] | None,
        typer.Option(
            "--env",
            metavar="NAME[=VALUE]",
            help="A variable for a command, or a configuration's. Repeatable.",
        ),
    ] = None,
    server: Annotated[
        list[str] | None,
        typer.Option("--server", metavar="NAME", help="Of a configuration, only this server. Repeatable."),
    ] = None,
    timeout: Annotated[
        float, typer.Option("--timeout", metavar="SECONDS", min=0, help="How long a server may take.")
    ] = 60,
    encoding: EncodingOption = None,
    dry_run: DryRunOption = False,
) -> None:
    """Every server of a client's configuration; or one, by its URL, its command or a saved list."""
    from reach_router.catalog.importers.mcp_config import ClientConfig, read_source
    from reach_router.catalog.importers.mcp_tools import read_saved_tools
    from reach_router.catalog.importers.update import open_project, plan_update
    from reach_router.interfaces.cli.client_setup import show_summary, summary
    from reach_router.interfaces.cli.import_mcp import McpImport, variables

    run, key, path = McpImport(project, timeout, dry_run), "mcpServers", Path(source[0]).expanduser()
    is_url = len(source) == 1 and "://" in source[0].partition(" ")[0]
    is_file = len(source) == 1 and not is_url and _is_file(source[0])
    if is_file:
        confirm_encoding(path, encoding)
        written, place = read_source(path, encoding)
    is_config = is_file and ClientConfig.is_one(written)
    if (auth and not is_url) or (env and (is_url or is_file) and not is_config):
        raise InputError("--auth goes with a server's URL, and --env with its command or a configuration")
    if name if is_config else server:
        raise InputError("a configuration names its servers: it takes --server, and all else --name")
    if is_config:
        key = run.of_config(path, written, variables(env or []), server or [], prefix or "")
    elif is_file:
        current = open_project(project)
        imported = read_saved_tools(path, written, place, current.settings.limits)
        _finish(plan_update(imported, current, name=name, prefix=prefix), project, as_json, dry_run)
        return
    elif is_url:
        run.of_url(source[0], auth, name, prefix)
    else:
        run.of_command(source, variables(env or []), name, prefix)
    found = summary(project, run.updates, key, run.unkept)
    if as_json:
        print_json(update_as_json(run.total) | found | {"dry_run": dry_run})
    else:
        show_update(run.total, dry_run)
        show_summary(project, found)


@app.command()
def rasa(
    source: SourceArgument,
    project: ProjectOption = Path(),
    as_json: JsonOption = False,
    name: NameOption = None,
    prefix: PrefixOption = None,
    encoding: EncodingOption = None,
    dry_run: DryRunOption = False,
) -> None:
    """The intents, entities, synonyms and lookups of a Rasa YAML file or folder."""
    from reach_router.catalog.importers.rasa import read_rasa
    from reach_router.catalog.importers.update import open_project, plan_update

    current = open_project(project)
    confirm_encoding(source, encoding)
    imported = read_rasa(source, current.settings.limits, encoding)
    _finish(plan_update(imported, current, name=name, prefix=prefix), project, as_json, dry_run)


@app.command()
def csv(
    source: SourceArgument,
    project: ProjectOption = Path(),
    as_json: JsonOption = False,
    name: NameOption = None,
    encoding: EncodingOption = None,
    dry_run: DryRunOption = False,
) -> None:
    """Labelled requests as examples (text, tool), or synonyms (tool, parameter, value, phrase)."""
    from reach_router.catalog.importers.record import made_from
    from reach_router.catalog.importers.spreadsheets import read_csv
    from reach_router.catalog.importers.update import open_project, plan_update
    from reach_router.catalog.synonym_table import TABLES

    # A project's errors name its files as seen from its folder.
    table = source if source.exists() else project / source
    if table.suffix.lower() in TABLES and table.resolve().is_relative_to((project / "rules").resolve()):
        _convert(table, encoding, as_json, dry_run)
        return
    current = open_project(project)
    confirm_encoding(source, encoding)
    imported = read_csv(source, current.draft, made_from(source, name, project.resolve()), encoding)
    _finish(plan_update(imported, current, name=name), project, as_json, dry_run)


def _convert(table: Path, encoding: str | None, as_json: bool, dry_run: bool) -> None:
    from reach_router.catalog.files import decoded_lines
    from reach_router.catalog.importers.spreadsheets import convert_in_place

    lines = decoded_lines(table, encoding)
    backup = convert_in_place(table, encoding, dry_run=dry_run)
    if backup:
        remedy = "try" if dry_run else f"put {backup.name} back and try"
        show_decoded(table, encoding, lines, remedy)
    if as_json:
        print_json({"files": [str(table), str(backup)] if backup else [], "lines": lines, "dry_run": dry_run})
    elif backup:
        say(f"{'Would save' if dry_run else 'Saved'} {table} as UTF-8, and the original as {backup.name}.")
    else:
        say(f"{table} is UTF-8, and part of the project already.")


def _finish(update: "Update", project: Path, as_json: bool, dry_run: bool) -> None:
    from reach_router.catalog.editing import save

    if not dry_run:
        save(project.expanduser(), update.texts)
    if as_json:
        print_json(update_as_json(update) | {"dry_run": dry_run})
    else:
        show_update(update, dry_run)


def _is_file(source: str) -> bool:
    """A mistyped file name must not be run as a command, and a server's program must not be read."""
    path = Path(source)
    if path.suffix.lower() in (".json", ".jsonc", ".yaml", ".yml"):
        return " " not in source or os.path.exists(source) or not shutil.which(source.split()[0])  # noqa: PTH110
    return os.path.exists(source) and not shutil.which(source)  # noqa: PTH110 (`Path` raises for a long word)

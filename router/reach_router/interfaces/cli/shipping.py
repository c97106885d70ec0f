"""`reach audit ship`, `template` and `dashboard`."""

import json
import signal
import sys
from contextlib import closing, suppress
from pathlib import Path
from time import sleep
from typing import TYPE_CHECKING, Annotated

import typer

from reach_router.catalog.project import project_folder, read_sections
from reach_router.core.errors import InputError, StorageError
from reach_router.interfaces.cli.options import JsonOption, ProjectOption, print_json
from reach_router.interfaces.cli.view import show_fields

if TYPE_CHECKING:
    from reach_router.execution.audit.shipping.shipper import Shipper

_TRIES = 3  # of a batch of which the cluster takes nothing for now

app = typer.Typer(rich_markup_mode=None)


@app.command()
def ship(
    project: ProjectOption = Path(),
    as_json: JsonOption = False,
    follow: Annotated[
        bool, typer.Option("--follow", help="Go on until interrupted, as a server does.")
    ] = False,
    again: Annotated[
        bool, typer.Option("--again", help="Also the records that were shipped before.")
    ] = False,
) -> None:
    """Send new and changed records to Elasticsearch or OpenSearch. Exits with 1 if some could not be."""
    from reach_router.execution.audit.shipping.shipper import ContinuousShipping, Shipper
    from reach_router.storage.database import Database

    folder = project_folder(project)
    settings = read_sections(folder, "audit", "credentials")
    if not settings.audit.shipping.url:
        raise InputError(
            "shipping needs the setting audit.shipping.url, such as https://search.internal:9200"
        )
    database = Database.of_project(folder)
    with closing(Shipper(database, settings, folder)) as shipper:
        if again:
            shipper.cursor.rewind()
        if follow:
            signal.signal(signal.SIGTERM, signal.default_int_handler)
            with suppress(KeyboardInterrupt):
                ContinuousShipping(lambda: database, lambda: settings, folder).run()
            return
        shipped, trouble = _ship_all(shipper)
        counts = {
            "shipped": shipped,
            "waiting": shipper.cursor.waiting(),
            "refused": shipper.cursor.refused(),
        }
    (print_json if as_json else show_fields)(counts)
    if trouble:
        print(f"error: {trouble}", file=sys.stderr)
    raise typer.Exit(1 if trouble or counts["refused"] else 0)


@app.command()
def template(project: ProjectOption = Path(), as_json: JsonOption = False) -> None:
    """Print the index template, for a cluster where Reach may not install it."""
    from reach_router.execution.audit.shipping.template import index_template

    print_json(index_template(_index(project)))


@app.command()
def dashboard(project: ProjectOption = Path(), as_json: JsonOption = False) -> None:
    """Print a dashboard for Kibana or OpenSearch Dashboards to import, as JSON Lines."""
    from reach_router.execution.audit.shipping.dashboard import saved_objects

    for saved in saved_objects(_index(project)):
        print(json.dumps(saved))


def _index(project: Path) -> str:
    return read_sections(project_folder(project), "audit").audit.shipping.index


def _ship_all(shipper: "Shipper") -> tuple[int, str | None]:
    """How many were stored, and what kept the rest."""
    from reach_router.execution.audit.shipping.shipper import PAUSE_SECONDS

    shipped = fruitless = 0
    while True:
        try:
            shipment = shipper.ship()
        except StorageError as error:
            return shipped, str(error)
        if shipment and not shipment.taken:
            return shipped, None
        if shipment:
            shipped += shipment.stored
            fruitless = fruitless + 1 if shipment.deferral and not shipment.stored else 0
            if fruitless == _TRIES:
                return shipped, shipment.deferral
        if shipment is None or shipment.deferral:
            sleep(PAUSE_SECONDS)

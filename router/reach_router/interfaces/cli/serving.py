"""`reach serve` and `reach keys`."""

import re
import sys
from contextlib import suppress
from datetime import UTC, datetime, timedelta
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from reach_router.core.errors import InputError, ProjectError, require_extra
from reach_router.interfaces.cli.options import (
    JsonOption,
    ProjectOption,
    caller_for,
    print_json,
    warn_of_unknown_roles,
)
from reach_router.interfaces.cli.view import show_rows

if TYPE_CHECKING:
    from reach_router.storage.database import Database
    from reach_router.storage.keys import Key

_UNITS = {"s": "seconds", "m": "minutes", "h": "hours", "d": "days", "w": "weeks"}
_WHEN = "a lifetime such as 12h or 90d, or an ISO date or time (in UTC unless it says otherwise)"

app = typer.Typer(rich_markup_mode=None)
keys_app = typer.Typer(help="Manage the keys of the server.", no_args_is_help=True, rich_markup_mode=None)
app.add_typer(keys_app, name="keys")


@app.command()
def serve(
    project: ProjectOption = Path(),
    host: Annotated[str, typer.Option("--host", metavar="ADDRESS", help="Where to listen.")] = "127.0.0.1",
    port: Annotated[
        int, typer.Option("--port", metavar="N", min=0, max=65_535, help="0 takes a free one.")
    ] = 8000,
    grpc_port: Annotated[
        int | None,
        typer.Option("--grpc-port", metavar="N", min=0, max=65_535, help="Also serve gRPC, on this port."),
    ] = None,
) -> None:
    """Serve the project over HTTP, until interrupted."""
    if grpc_port is not None:
        require_extra("--grpc-port", "grpc", "grpc_reflection")
    from reach_router.interfaces.server.process import run

    run(project, host, port, grpc_port)


@keys_app.command()
def create(
    agent: Annotated[str, typer.Argument(metavar="AGENT", help="Who will hold the key.")],
    roles: Annotated[list[str], typer.Option("--role", metavar="ROLE", help="Its role. Repeatable.")],
    project: ProjectOption = Path(),
    as_json: JsonOption = False,
    tenant: Annotated[str, typer.Option("--tenant", metavar="NAME", help="Its tenant.")] = "default",
    expires: Annotated[str | None, typer.Option("--expires", metavar="WHEN", help=f"Takes {_WHEN}.")] = None,
) -> None:
    """Make a key, and print it. It is not shown again."""
    from reach_router.catalog.project import read_project
    from reach_router.storage import keys

    caller, end = caller_for(roles, agent, tenant), None if expires is None else _end(expires)
    secret, key = keys.create(_database(project), caller, end)
    if as_json:
        print_json({"key": secret} | _described(key))
    else:
        print(secret)
        print(f"Key {key.id} is {agent}'s. Keep it now: only its hash is stored.", file=sys.stderr)
    with suppress(ProjectError):  # the key is made, whatever state the files are in
        if not (read := read_project(project)).settings.etcd.endpoints:  # whose policy may name them
            warn_of_unknown_roles(roles, read.draft.finish())


@keys_app.command("list")
def list_keys(project: ProjectOption = Path(), as_json: JsonOption = False) -> None:
    """List the keys, without their secrets."""
    from reach_router.storage import keys

    found = keys.listed(_database(project))
    if as_json:
        print_json([_described(key) for key in found])
    else:
        show_rows([_row(key) for key in found])


@keys_app.command()
def revoke(
    key: Annotated[str, typer.Argument(metavar="ID", help="The key's id, or the key itself.")],
    project: ProjectOption = Path(),
    as_json: JsonOption = False,
) -> None:
    """End a key. Running servers refuse it within two seconds."""
    from reach_router.storage import keys

    revoked = keys.revoke(_database(project), key.strip())
    if as_json:
        print_json(_described(revoked))
    else:
        show_rows([_row(revoked)])


def _database(project: Path) -> "Database":
    """Without loading the project, so that a key can be revoked while its files are broken."""
    from reach_router.storage.database import Database

    return Database.of_project(project)


def _end(written: str) -> datetime:
    now = datetime.now(UTC)
    try:
        if lifetime := re.fullmatch(r"(\d+) *([smhdw])", written.strip()):
            end = now + timedelta(**{_UNITS[lifetime[2]]: int(lifetime[1])})
        else:
            end = datetime.fromisoformat(written)
            end = end.astimezone(UTC) if end.tzinfo else end.replace(tzinfo=UTC)
    except (ValueError, OverflowError):
        raise InputError(f"--expires takes {_WHEN}, not {written!r}") from None
    if end <= now:
        raise InputError(f"--expires {written} is not in the future")
    return end


def _described(key: "Key") -> dict[str, Any]:
    moments = {"created_at": key.created_at, "expires_at": key.expires_at, "revoked_at": key.revoked_at}
    return {
        "id": key.id,
        **key.caller.model_dump(mode="json", exclude={"conversation"}),
        "state": key.state,
        **{name: moment and moment.isoformat(timespec="seconds") for name, moment in moments.items()},
    }


def _row(key: "Key") -> dict[str, Any]:
    return {
        "id": key.id,
        "agent": key.caller.agent,
        "tenant": key.caller.tenant,
        "roles": ", ".join(key.caller.roles),
        "state": key.state,
        "expires": f"{key.expires_at:%Y-%m-%d %H:%M} UTC" if key.expires_at else "never",
    }

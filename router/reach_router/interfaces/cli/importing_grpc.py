"""`reach import grpc`."""

import os
import re
from pathlib import Path
from typing import Annotated, Any

import typer

from reach_router.core.errors import InputError, require_extra
from reach_router.interfaces.cli.importing import DryRunOption, NameOption, PrefixOption
from reach_router.interfaces.cli.options import JsonOption, ProjectOption, print_json
from reach_router.interfaces.cli.reports import show_update, update_as_json

_REMEMBERED = ("url", "auth", "tls")


def _pem_option(name: str, meaning: str) -> Any:
    return typer.Option(name, metavar="FILE", exists=True, dir_okay=False, help=meaning)


def grpc(
    source: Annotated[str, typer.Argument(metavar="SOURCE")],
    project: ProjectOption = Path(),
    as_json: JsonOption = False,
    name: NameOption = None,
    prefix: PrefixOption = None,
    base_url: Annotated[
        str | None, typer.Option("--base-url", metavar="URL", help="The server that the tools call.")
    ] = None,
    reads: Annotated[
        list[str] | None,
        typer.Option("--read", metavar="GLOB", help="These methods change nothing: 'Get*'. Repeatable."),
    ] = None,
    auth: Annotated[
        str | None,
        typer.Option("--auth", metavar="NAME", help="A credential, or the variable that has a bearer token."),
    ] = None,
    ca: Annotated[Path | None, _pem_option("--ca", "Trust these authorities, not the public ones.")] = None,
    cert: Annotated[Path | None, _pem_option("--cert", "The client's certificate.")] = None,
    key: Annotated[Path | None, _pem_option("--key", "The key of that certificate.")] = None,
    timeout: Annotated[
        float, typer.Option("--timeout", metavar="SECONDS", min=0, help="How long a server may take.")
    ] = 60,
    dry_run: DryRunOption = False,
) -> None:
    """The unary methods of a gRPC server that offers reflection (HOST:PORT), or of a descriptor set."""
    require_extra("gRPC", "grpc", "grpc_reflection")
    from reach_router.catalog.editing import save
    from reach_router.catalog.importers.credential import declared
    from reach_router.catalog.importers.grpc_methods import add_methods
    from reach_router.catalog.importers.imported import Imported, filled
    from reach_router.catalog.importers.record import choose_name, read_records
    from reach_router.catalog.importers.update import open_project, plan_update
    from reach_router.interfaces.cli.grpc_sources import endpoint_at, read_descriptor_set, read_server

    current, folder = open_project(project), project.expanduser().resolve()
    given = {"ca": ca, "cert": cert, "key": key}
    tls = {kind: _as_seen_from(folder, path) for kind, path in given.items() if path}
    is_server = not Path(source).exists() and bool(re.search(r"://|:[0-9]+$", source))
    asked = endpoint_at(source, tls) if is_server else None
    called = endpoint_at(base_url, tls) if base_url else asked
    if auth and auth not in current.settings.credentials and auth not in os.environ:
        raise InputError("--auth takes the name of a credential in reach.yaml, or of a variable that is set")
    if not called and (auth or tls):
        raise InputError("--auth, --ca, --cert and --key need the server's address: add --base-url")
    descriptors, services = (
        read_server(asked, auth, current, timeout) if asked else read_descriptor_set(Path(source))
    )
    title = " ".join(sorted({service.rpartition(".")[0] for service in services}))
    proposed = (title.split() or services or [""])[0] if asked else Path(source).name.partition(".")[0]
    imported = Imported("grpc", asked.url if asked else Path(source), proposed, title)
    add_methods(imported, descriptors, services, reads or [], current.settings.limits)

    records = read_records(folder)
    name = name or choose_name(imported, records, current, folder)
    earlier = next(iter(records[name].tools.values()), {}).get("execution", {}) if name in records else {}
    server = {kind: earlier[kind] for kind in _REMEMBERED if kind in earlier}
    if called and called.url != server.get("url"):
        server = {"url": called.url}
    server |= filled({"auth": auth, "tls": tls})
    types = f"index/.{name}.protoset"
    for tool in imported.tools.values():
        tool["execution"] = {"type": "grpc", **server, **tool["execution"], "descriptors": types}
    if "url" not in server:
        imported.notes.append("a descriptor set names no server; to run its tools, import with --base-url")
    update = plan_update(imported, current, name=name, prefix=prefix)
    if auth:
        update.texts |= declared(current, auth, server["url"])
    changed = not (folder / types).is_file() or (folder / types).read_bytes() != descriptors.serialized()
    if not dry_run:
        save(folder, {**({types: descriptors.serialized()} if changed else {}), **update.texts})
    update.texts |= {types: ""} if changed else {}  # for the report
    if as_json:
        print_json(update_as_json(update) | {"dry_run": dry_run})
    else:
        show_update(update, dry_run)


def _as_seen_from(folder: Path, path: Path) -> str:
    whole = path.absolute()
    return (whole.relative_to(folder) if whole.is_relative_to(folder) else whole).as_posix()

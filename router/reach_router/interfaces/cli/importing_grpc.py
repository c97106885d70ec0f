"""`reach import grpc`."""

import asyncio
import os
import re
from contextlib import suppress
from ipaddress import ip_address
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer
from pydantic import ValidationError

from reach_router.core.connection_settings import GrpcEndpoint
from reach_router.core.errors import InputError, require_extra
from reach_router.interfaces.cli.importing import DryRunOption, NameOption, PrefixOption
from reach_router.interfaces.cli.options import JsonOption, ProjectOption, print_json
from reach_router.interfaces.cli.reports import show_update, update_as_json

if TYPE_CHECKING:
    from reach_router.catalog.grpc.descriptors import Descriptors
    from reach_router.catalog.project import Project

_SCHEMES = {"http": "grpc", "https": "grpcs"}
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

    current, folder = open_project(project), project.expanduser().resolve()
    given = {"ca": ca, "cert": cert, "key": key}
    tls = {kind: _as_seen_from(folder, path) for kind, path in given.items() if path}
    is_server = not Path(source).exists() and bool(re.search(r"://|:[0-9]+$", source))
    asked = _endpoint(source, tls) if is_server else None
    called = _endpoint(base_url, tls) if base_url else asked
    if auth and auth not in current.settings.credentials and auth not in os.environ:
        raise InputError("--auth takes the name of a credential in reach.yaml, or of a variable that is set")
    if not called and (auth or tls):
        raise InputError("--auth, --ca, --cert and --key need the server's address: add --base-url")
    descriptors, services = _reflected(asked, auth, current, timeout) if asked else _compiled(Path(source))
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


def _endpoint(address: str, tls: dict[str, str]) -> GrpcEndpoint:
    """Without a scheme, only this machine is spoken to in plain text."""
    scheme, _, server = address.strip().lower().removesuffix("/").rpartition("://")
    host = server.rpartition(":")[0].strip("[]")
    is_local = host == "localhost"
    with suppress(ValueError):
        is_local = ip_address(host).is_loopback
    scheme = _SCHEMES.get(scheme, scheme) or ("grpc" if is_local and not tls else "grpcs")
    port = ":443" if scheme == "grpcs" and not re.search(r":[0-9]+$", server) else ""
    try:
        return GrpcEndpoint.model_validate({"url": f"{scheme}://{server}{port}", "tls": tls or None})
    except ValidationError as error:
        cause = error.errors()[0]["msg"].removeprefix("Value error, ")
        raise InputError(f"the server's address cannot be used: {cause}") from None


def _compiled(path: Path) -> "tuple[Descriptors, list[str]]":
    from reach_router.catalog.grpc.descriptors import DescriptorError, Descriptors
    from reach_router.catalog.importers.grpc_methods import services_in

    try:
        descriptors = Descriptors.parse(path.read_bytes())
    except OSError as error:
        raise InputError(
            f"{path}: cannot be read: {error.strerror}; a server is given as HOST:PORT"
        ) from None
    except DescriptorError as error:
        raise InputError(f"{path}: {error}") from None
    return descriptors, services_in(descriptors)


def _reflected(
    endpoint: GrpcEndpoint, auth: str | None, project: "Project", seconds: float
) -> "tuple[Descriptors, list[str]]":
    from grpc.aio import AioRpcError

    from reach_router.catalog.grpc.channel import open_channel
    from reach_router.catalog.grpc.descriptors import DescriptorError
    from reach_router.catalog.grpc.reflection import Reflection
    from reach_router.catalog.importers.grpc_methods import is_plumbing
    from reach_router.core.execution_settings import Credential
    from reach_router.execution.credentials import Vault
    from reach_router.execution.failure import CallFailed

    folder, settings = project.folder or Path(), project.settings
    if auth and auth not in settings.credentials:
        bearer = Credential(env=auth, hosts=(endpoint.url,))
        settings = settings.model_copy(update={"credentials": {auth: bearer}})
    vault = Vault(folder)

    async def ask() -> "tuple[Descriptors, list[str]]":
        headers = [(await vault.secret(auth, endpoint.url, settings)).header] if auth else []
        async with open_channel(endpoint, folder, settings.limits.response_bytes) as channel:
            reflection = Reflection(channel, [(name.lower(), value) for name, value in headers])
            services = [service for service in await reflection.services() if not is_plumbing(service)]
            return await reflection.describe(services), services

    try:
        return asyncio.run(asyncio.wait_for(ask(), seconds))
    except TimeoutError:
        raise InputError(f"{endpoint.url}: no list of services within {seconds:g} s (--timeout)") from None
    except (DescriptorError, CallFailed) as error:
        raise InputError(f"{endpoint.url}: {error}") from None
    except AioRpcError as error:
        status, said = error.code().name, vault.scrub(error.details() or "").rpartition("last error: ")[2]
        other = "grpc:// if it has no TLS" if endpoint.secure else "grpcs:// if it has TLS"
        hints = {"UNAVAILABLE": f"; write {other}", "UNAUTHENTICATED": "; --auth sends a credential"}
        cause = f"cannot list the server's services: {status}: {said}{hints.get(status, '')}"
        raise InputError(f"{endpoint.url}: {cause}") from None

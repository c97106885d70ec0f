"""Where `reach import grpc` finds services: in a descriptor set, or on a server."""

import asyncio
import re
from contextlib import suppress
from ipaddress import ip_address
from pathlib import Path

from grpc.aio import AioRpcError
from pydantic import ValidationError

from reach_router.catalog.grpc.channel import open_channel
from reach_router.catalog.grpc.descriptors import DescriptorError, Descriptors
from reach_router.catalog.grpc.reflection import Reflection
from reach_router.catalog.importers.grpc_methods import is_plumbing, services_in
from reach_router.catalog.project import Project
from reach_router.core.connection_settings import GrpcEndpoint
from reach_router.core.errors import InputError
from reach_router.core.execution_settings import Credential
from reach_router.execution.credentials import Vault
from reach_router.execution.failure import CallFailed

_SCHEMES = {"http": "grpc", "https": "grpcs"}

Services = tuple[Descriptors, list[str]]  # their types, and their full names


def endpoint_at(address: str, tls: dict[str, str]) -> GrpcEndpoint:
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


def read_descriptor_set(path: Path) -> Services:
    try:
        descriptors = Descriptors.parse(path.read_bytes())
    except OSError as error:
        raise InputError(
            f"{path}: cannot be read: {error.strerror}; a server is given as HOST:PORT"
        ) from None
    except DescriptorError as error:
        raise InputError(f"{path}: {error}") from None
    return descriptors, services_in(descriptors)


def read_server(endpoint: GrpcEndpoint, auth: str | None, project: Project, seconds: float) -> Services:
    folder, settings = project.folder or Path(), project.settings
    if auth and auth not in settings.credentials:
        bearer = Credential(env=auth, hosts=(endpoint.url,))
        settings = settings.model_copy(update={"credentials": {auth: bearer}})
    vault = Vault(folder)

    async def ask() -> Services:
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

"""What a tool that comes over HTTP or from etcd may reach. A key must not open a shell or a network."""

import re
from pathlib import Path
from typing import Any

from pydantic import ValidationError
from sqlalchemy import make_url
from sqlalchemy.exc import ArgumentError

from reach_router.catalog.tool import Tool
from reach_router.core.connection_settings import Endpoint, GrpcEndpoint, KafkaCluster
from reach_router.core.errors import QUOTED_ID, InputError
from reach_router.core.execution_settings import is_among
from reach_router.core.server_settings import RegistrationSettings

_SCHEMES = {"http": "https?", "mcp": "https?", "agent": "https?", "redis": "rediss?"}
_ENDPOINTS: dict[str, type[Endpoint]] = {"grpc": GrpcEndpoint, "kafka": KafkaCluster}
# No user, escape or placeholder: parsers agree on a host as plain as this.
_HOST = r"(?:[a-z0-9_-]+(?:\.[a-z0-9_-]+)*|\[[0-9a-f:]+\])(?::[0-9]{1,5})?"
_LOCAL_KEYS = {
    "mcp": ("command", "args", "cwd", "env", "server"),
    "sql": ("seed",),
    "grpc": ("descriptors", "tls"),
    "kafka": ("tls",),
}
# Both name a file of their own, whatever the connection's is.
_OTHER_FILE = re.compile(r"\b(attach|vacuum)\b", re.IGNORECASE)


class OutOfReach(InputError):
    """A tool that `registration` does not allow."""


def check_reach(tool: Tool, allowed: RegistrationSettings, folder: Path) -> None:
    """Raises an `OutOfReach` that names the setting which would allow the tool, if there is one."""
    if tool.execution is None:
        return
    kind, options, batch = tool.execution.type, tool.execution.options, tool.execution.batch
    if kind not in ("sql", *_SCHEMES, *_ENDPOINTS):
        raise _only_in_files(f"a {kind} tool")
    for form in [options, *([options | batch.execution] if batch else [])]:
        for key in _LOCAL_KEYS.get(kind, ()):
            if key in form:
                raise _only_in_files(
                    "a stdio mcp tool" if kind == "mcp" and key != "server" else f"a tool with `{key}`"
                )
        _check_credentials([tool.execution.auth, *_names(form.get("credentials"))], allowed)
        url = str(form.get("url", ""))
        if kind == "sql":
            _check_database(url, str(form.get("query", "")), allowed, folder)
        elif kind in _ENDPOINTS:
            _check_servers(_ENDPOINTS[kind], url, allowed)
        else:
            _check_host(kind, url, allowed)


def _names(credentials: Any) -> list[Any]:
    return list(credentials) if isinstance(credentials, dict | list) else [credentials]


def _check_credentials(names: list[Any], allowed: RegistrationSettings) -> None:
    for name in filter(None, names):
        if name not in allowed.credentials:
            raise _not_listed(f"the credential {str(name)[:QUOTED_ID]!r}", "credentials")


def _check_host(kind: str, url: str, allowed: RegistrationSettings) -> None:
    # The query of a Redis URL can name another host, or a file.
    rest = r"(?:/[0-9]*)?" if kind == "redis" else r"(?:[/?#].*)?"
    written = re.fullmatch(f"({_SCHEMES[kind]}://{_HOST}){rest}", url, re.IGNORECASE | re.ASCII)
    if not written:
        example = "redis://cache.example/0" if kind == "redis" else "https://api.example/path"
        cause = f"execution.url must be like {example}, with no user or placeholder in its host"
        raise OutOfReach(cause)
    _check_listed(written[1], allowed)


def _check_servers(kind: type[Endpoint], url: str, allowed: RegistrationSettings) -> None:
    try:
        endpoint = kind(url=url)
    except ValidationError as error:
        raise OutOfReach(f"execution.url: {error.errors()[0]['ctx']['error']}") from None
    for server in endpoint.servers:
        _check_listed(f"{endpoint.scheme}://{server}", allowed)


def _check_listed(origin: str, allowed: RegistrationSettings) -> None:
    try:
        listed = is_among(origin, allowed.hosts)
    except ValueError:  # no such port or address
        listed = False
    if not listed:
        raise _not_listed(origin, "hosts")


def _check_database(url: str, query: str, allowed: RegistrationSettings, folder: Path) -> None:
    database = _identity(url, folder)
    if database is None or database not in [_identity(one, folder) for one in allowed.databases]:
        raise _not_listed("the database of execution.url", "databases")
    if isinstance(database, Path) and (word := _OTHER_FILE.search(query)):
        raise _only_in_files(f"a query with {word[1].upper()}")


def _identity(written: str, folder: Path) -> object:
    """Equal for two URLs only if they open the same database in the same way."""
    try:
        url = make_url(written)
        if url.get_backend_name() != "sqlite":
            return url
        return (folder / url.database).resolve() if url.database and not url.query else None
    except (ArgumentError, ValueError, OSError):
        return None


def _only_in_files(what: str) -> OutOfReach:
    return OutOfReach(f"{what} cannot be registered over HTTP or in etcd; write it in a file of index/")


def _not_listed(what: str, setting: str) -> OutOfReach:
    return OutOfReach(f"{what} is not among those that registration.{setting} allows in reach.yaml")

"""The `execution` and `credentials` sections of `reach.yaml`."""

import os
from collections.abc import Mapping
from pathlib import Path
from typing import Any, Literal, Self
from urllib.parse import urlsplit

from pydantic import (
    BaseModel,
    ConfigDict,
    Field,
    NonNegativeInt,
    PositiveFloat,
    PositiveInt,
    field_validator,
    model_validator,
)

from reach_router.core.errors import suggestion

_DEFAULT_PORTS = {"http": 80, "https": 443, "postgresql": 5432, "redis": 6379, "rediss": 6379}
_KEYS_OF_TYPE = {"header": ("name",), "basic": ("username",), "oauth2": ("token_url", "client_id")}


class _ExecutionSection(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid", coerce_numbers_to_str=True)


class Protection(_ExecutionSection):
    """What shields one downstream."""

    max_concurrent: PositiveInt = 32
    max_queued: NonNegativeInt = 256
    breaker_failures: PositiveInt = 10
    breaker_open_ms: PositiveInt = 5_000


class ExecutionSettings(Protection):
    """`execution`: timeouts, retries and the protection of downstreams."""

    connect_timeout_ms: PositiveInt = 5_000
    call_timeout_ms: PositiveInt = 30_000
    request_timeout_ms: PositiveInt = 60_000
    attempts: PositiveInt = 3
    backoff_ms: NonNegativeInt = 100
    max_hops: PositiveInt = 3
    cache_bytes: PositiveInt = 64_000_000
    idempotency_hours: PositiveFloat = 24
    tenant_weights: dict[str, PositiveFloat] = Field(default_factory=dict)
    downstreams: dict[str, Protection] = Field(default_factory=dict)

    def protection(self, downstream: str) -> Protection:
        own = self.downstreams.get(downstream)
        return self.model_copy(update=own.model_dump(exclude_unset=True)) if own else self


class Credential(_ExecutionSection):
    """Where a secret is read from, how it is presented, and where it may go."""

    type: Literal["bearer", "header", "basic", "oauth2"] = "bearer"
    env: str | None = None
    file: str | None = None
    hosts: tuple[str, ...] = Field(min_length=1)
    name: str | None = None
    username: str | None = None
    token_url: str | None = None
    client_id: str | None = None
    client_auth: Literal["basic", "body"] = "basic"
    scope: str | None = None
    audience: str | None = None

    @field_validator("type", mode="before")
    @classmethod
    def _any_case(cls, value: Any) -> Any:
        return value.lower() if isinstance(value, str) else value

    @field_validator("hosts", mode="before")
    @classmethod
    def _one_host(cls, value: Any) -> Any:
        return [value] if isinstance(value, str) else value

    @field_validator("hosts")
    @classmethod
    def _plain_hosts(cls, hosts: tuple[str, ...]) -> tuple[str, ...]:
        return plain_hosts(hosts)

    @model_validator(mode="after")
    def _is_complete(self) -> Self:
        if bool(self.env) == bool(self.file):
            raise ValueError("give either `env` or `file`, which holds the secret")
        for key in _KEYS_OF_TYPE.get(self.type, ()):
            if getattr(self, key) is None:
                raise ValueError(f"a credential of type {self.type} needs `{key}`")
        if self.token_url and not self.token_url.startswith(("http://", "https://")):
            raise ValueError("`token_url` must start with https:// or http://")
        return self

    def may_go_to(self, url: str) -> bool:
        return is_among(url, self.hosts)


def read_credential(
    name: str, url: str, credentials: Mapping[str, Credential], folder: Path
) -> tuple[Credential, str]:
    """With its secret, if that may go to `url`. Raises `ValueError` with the cause."""
    credential, unusable = credentials.get(name), f"the credential {name!r}"
    if credential is None:
        hint = suggestion(name, credentials) or "; add it to `credentials` in reach.yaml"
        raise ValueError(f"{unusable} is not configured{hint}")
    if not credential.may_go_to(url):
        _, host, port = address(url)
        raise ValueError(f"{unusable} may not be sent to {host}:{port}, which is not among its `hosts`")
    if credential.file:
        source = f"the file {credential.file}"
        try:
            value = (folder / Path(credential.file).expanduser()).read_text(encoding="utf-8-sig")
        except (OSError, ValueError) as error:
            cause = error.strerror if isinstance(error, OSError) else "it is not UTF-8"
            raise ValueError(f"{unusable} cannot be read from {source}: {cause}") from None
    else:
        # Not named: people paste the secret itself where the variable's name belongs.
        source, value = "the variable that its `env` names", os.environ.get(credential.env or "", "")
    value = value.strip()
    if not value:
        raise ValueError(f"{unusable} has no value in {source}")
    if not value.isprintable():
        raise ValueError(f"{unusable} is not one line of text in {source}")
    return credential, value


def is_among(url: str, hosts: tuple[str, ...]) -> bool:
    scheme, host, port = address(url)
    for own_scheme, own_host, own_port in map(address, hosts):
        named = host.endswith(own_host[1:]) if own_host.startswith("*.") else host == own_host
        if named and own_scheme in ("", scheme) and own_port in (None, port):
            return True
    return False


def plain_hosts(hosts: tuple[str, ...]) -> tuple[str, ...]:
    for host in hosts:
        name = address(host)[1].removeprefix("*.")
        if not name or set(name) & set("*, ") or "/" in host.split("://")[-1].rstrip("/"):
            raise ValueError(f"{host!r} is not like api.example, *.example:8443 or https://api.example")
    return hosts


def address(url: str) -> tuple[str, str, int | None]:
    """Scheme, host and port. Raises `ValueError` for a port that is no number."""
    parts = urlsplit(url if "://" in url else f"//{url}")
    return parts.scheme, parts.hostname or "", parts.port or _DEFAULT_PORTS.get(parts.scheme)

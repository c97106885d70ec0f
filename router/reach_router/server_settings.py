"""The `server` and `registration` sections of `reach.yaml`."""

from typing import Any
from urllib.parse import urlsplit

from pydantic import BaseModel, ConfigDict, PositiveInt, field_validator


class _Section(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid")


class ServerSettings(_Section):
    max_requests: PositiveInt = 256
    shutdown_seconds: PositiveInt = 30


class RegistrationSettings(_Section):
    """What a tool that is registered over HTTP may reach."""

    hosts: tuple[str, ...] = ()
    databases: tuple[str, ...] = ()
    credentials: tuple[str, ...] = ()

    @field_validator("*", mode="before")
    @classmethod
    def _one_or_many(cls, value: Any) -> Any:
        return [value] if isinstance(value, str) else value

    @field_validator("hosts")
    @classmethod
    def _plain_hosts(cls, hosts: tuple[str, ...]) -> tuple[str, ...]:
        for host in hosts:
            parts = urlsplit(host if "://" in host else f"//{host}")
            name = (parts.hostname or "").removeprefix("*.")
            if not name or set(name) & set("*, ") or parts.path.strip("/") or parts.port == 0:
                raise ValueError(f"{host!r} is not like api.example, *.example:8443 or https://api.example")
        return hosts

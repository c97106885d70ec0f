"""The `server` and `registration` sections of `reach.yaml`."""

from typing import Any

from pydantic import BaseModel, ConfigDict, PositiveInt, field_validator

from reach_router.core.execution_settings import plain_hosts


class _ServerSection(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid")


class ServerSettings(_ServerSection):
    """`server`: how much load it takes, and how long it waits at shutdown."""

    max_requests: PositiveInt = 256
    requests_per_minute: PositiveInt = 12_000  # of each agent
    shutdown_seconds: PositiveInt = 30


class RegistrationSettings(_ServerSection):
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
        return plain_hosts(hosts)

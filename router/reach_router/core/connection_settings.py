"""How to reach a gRPC server or a Kafka topic, as a tool's `execution` and `reach.yaml` both write it."""

import re
from typing import Any, Literal, Self

from pydantic import BaseModel, ConfigDict, field_validator, model_validator

# Without a user, an escape or a placeholder, so that every parser finds the same host.
_SERVER = r"(?:[a-z0-9_-]+(?:\.[a-z0-9_-]+)*|\[[0-9a-f:]+\]):([0-9]{1,5})"
_PORTS = range(1, 65_536)


class _ConnectionSection(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid", coerce_numbers_to_str=True, defer_build=True)


class TlsFiles(_ConnectionSection):
    """PEM files, from the project's folder: the authorities to trust, and the client's own identity."""

    ca: str | None = None
    cert: str | None = None
    key: str | None = None

    @model_validator(mode="after")
    def _is_a_pair(self) -> Self:
        if bool(self.cert) != bool(self.key):
            raise ValueError("`cert` and `key` go together")
        return self


class Endpoint(_ConnectionSection):
    """A `url` of one or more servers. A scheme that ends in `s` asks for TLS."""

    url: str
    tls: TlsFiles | None = None

    @property
    def scheme(self) -> str:
        return self.url.partition("://")[0]

    @property
    def secure(self) -> bool:
        return self.scheme.endswith("s")

    @property
    def servers(self) -> list[str]:
        return self.url.partition("://")[2].split(",")

    @model_validator(mode="after")
    def _uses_its_files(self) -> Self:
        if self.tls and not self.secure:
            raise ValueError(f"`tls` needs a url that starts with {self.scheme}s://")
        return self


class GrpcEndpoint(Endpoint):
    """A gRPC server."""

    @field_validator("url")
    @classmethod
    def _is_one_server(cls, url: str) -> str:
        if not (plain := _plain(url, "grpc")) or "," in plain:
            raise ValueError("it must be like grpc://host:50051, or grpcs://host:443 for TLS")
        return plain


class KafkaCluster(Endpoint):
    """The brokers through which a cluster is found, and how it takes a password."""

    mechanism: Literal["PLAIN", "SCRAM-SHA-256", "SCRAM-SHA-512"] = "PLAIN"

    @field_validator("url")
    @classmethod
    def _is_brokers(cls, url: str) -> str:
        if not (plain := _plain(url, "kafka")):
            raise ValueError("it must be like kafka://one:9092,two:9092, or kafkas://one:9093 for TLS")
        return plain

    @field_validator("mechanism", mode="before")
    @classmethod
    def _any_case(cls, value: Any) -> Any:
        return value.upper() if isinstance(value, str) else value


class JobEventTopic(KafkaCluster):
    """`jobs.kafka`: where the events of jobs are published."""

    topic: str
    auth: str | None = None


def _plain(url: str, protocol: str) -> str | None:
    scheme, _, rest = url.strip().lower().removesuffix("/").partition("://")
    servers = [server.strip().removeprefix(f"{scheme}://") for server in rest.split(",")]
    found = [re.fullmatch(_SERVER, server) for server in servers]
    if scheme in (protocol, f"{protocol}s") and all(one and int(one[1]) in _PORTS for one in found):
        return f"{scheme}://{','.join(servers)}"
    return None

"""The `etcd` and `audit.shipping` sections of `reach.yaml`: servers that Reach itself speaks to."""

import re
from typing import Annotated, Any, Self
from urllib.parse import urlsplit

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, field_validator, model_validator
from pydantic_settings import NoDecode


def _plain_url(written: Any) -> str:
    url = str(written).strip().rstrip("/")
    try:
        parts = urlsplit(url)
        usable = parts.scheme in ("http", "https") and parts.hostname and parts.port != 0
    except ValueError:
        usable = False
    if not usable or re.search(r"[@?#\s]", url):
        raise ValueError("it must be like https://host:port, with no password: `auth` names a credential")
    return url


_Url = Annotated[str, BeforeValidator(_plain_url)]


class RemoteSettings(BaseModel):
    """How Reach knows a server, and is known to it. Files are relative to the project."""

    model_config = ConfigDict(frozen=True, extra="forbid")

    auth: str | None = None  # the name of a credential
    ca_file: str | None = None
    cert_file: str | None = None
    key_file: str | None = None

    @model_validator(mode="after")
    def _key_has_a_certificate(self) -> Self:
        if self.key_file and not self.cert_file:
            raise ValueError("`key_file` needs `cert_file`")
        return self


class EtcdSettings(RemoteSettings):
    """`etcd`: where tools, rules and policy come from, beside the files."""

    endpoints: Annotated[tuple[_Url, ...], NoDecode] = ()
    prefix: str = Field(default="/reach/", pattern=r"\S")

    @field_validator("endpoints", mode="before")
    @classmethod
    def _one_or_many(cls, value: Any) -> Any:
        if isinstance(value, str):  # as a variable gives them: with commas, or as JSON
            return re.findall(r"""[^,\s"']+""", value.strip().removeprefix("[").removesuffix("]"))
        return value

    @field_validator("prefix")
    @classmethod
    def _closed(cls, prefix: str) -> str:
        """Or `/shop` would take in the keys of `/shop2`."""
        return prefix.strip().removesuffix("/") + "/"


class ShippingSettings(RemoteSettings):
    """`audit.shipping`: the Elasticsearch or OpenSearch that the trail is copied to."""

    url: _Url | None = None
    index: str = "reach-audit"

    @field_validator("index")
    @classmethod
    def _usable_name(cls, index: str) -> str:
        if not re.fullmatch(r"[a-z0-9][a-z0-9._-]{0,199}", index):
            raise ValueError("it must be lower-case letters, digits and . _ -; Reach adds the month to it")
        return index

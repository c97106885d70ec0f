"""The settings of `reach.yaml`, each overridable as `REACH_SECTION__KEY`."""

import re
from typing import Any, Literal, get_args
from urllib.parse import urlsplit
from zoneinfo import ZoneInfo, ZoneInfoNotFoundError

from pydantic import (
    BaseModel,
    ConfigDict,
    Field,
    NonNegativeInt,
    PositiveInt,
    SecretStr,
    ValidationInfo,
    field_validator,
)
from pydantic_settings import BaseSettings, PydanticBaseSettingsSource, SettingsConfigDict

from reach_router.core.connection_settings import JobEventTopic
from reach_router.core.execution_settings import Credential, ExecutionSettings
from reach_router.core.remote_settings import EtcdSettings, ShippingSettings
from reach_router.core.server_settings import RegistrationSettings, ServerSettings

Weekday = Literal["monday", "tuesday", "wednesday", "thursday", "friday", "saturday", "sunday"]
WEEKDAYS: tuple[Weekday, ...] = get_args(Weekday)
DateOrder = Literal["dmy", "mdy"]

DEFAULT_MODEL = "Xenova/all-MiniLM-L6-v2"
_STORAGE_URLS = {
    "database": (("postgresql", "postgres", "postgresql+psycopg"), "postgresql://user:password@host/name"),
    "redis": (("redis", "rediss"), "redis://:password@host:6379/0"),
}
_SHORTEST_KEY = 32
_YEAR_SECONDS = 365 * 86_400


class _Section(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid")


class EncoderSettings(_Section):
    """`encoder`: the model that embeds requests and tools."""

    model: str = Field(default=DEFAULT_MODEL, min_length=1)
    query_prompt: str | None = None
    passage_prompt: str | None = None


class RoutingSettings(_Section):
    """`routing`: how sure a decision must be."""

    min_confidence: float = Field(default=0.0, ge=0, le=1)
    min_read_chance: float = Field(default=0.6, ge=0, le=1)
    min_write_chance: float = Field(default=0.85, ge=0, le=1)


class LlmSettings(_Section):
    """`llm`: the optional fallback for what is not settled locally."""

    model: str | None = Field(default=None, min_length=1)
    api_base: str | None = Field(default=None, pattern=r"^https?://")
    api_key_env: str | None = Field(default=None, min_length=1)
    top_n: PositiveInt = 8
    min_confidence: float = Field(default=0.15, ge=0, le=1)
    timeout_ms: PositiveInt = 10_000
    max_concurrent: PositiveInt = 8
    max_tokens: PositiveInt = 1_024
    confirm_writes: bool = True


class TemplateSettings(_Section):
    """`templates`: whether, and how much, is learned from confirmed requests."""

    enabled: bool = True
    max_templates: PositiveInt = 5_000
    max_examples: NonNegativeInt = 500


class ApprovalSettings(_Section):
    """`approvals`: how long calls wait, and how many."""

    ttl_seconds: float = Field(default=86_400, gt=0, le=_YEAR_SECONDS)
    max_per_agent: PositiveInt = 100


class ReferenceSettings(_Section):
    """`references`: how long stored replies are kept, and how many."""

    ttl_seconds: float = Field(default=900, gt=0, le=_YEAR_SECONDS)
    max_ttl_seconds: float = Field(default=86_400, gt=0, le=_YEAR_SECONDS)  # that a caller may renew one for
    max_per_agent: PositiveInt = 100


class AuditSettings(_Section):
    """`audit`: what the trail keeps of a request, and where it is shipped."""

    unrouted_text: bool = False
    shipping: ShippingSettings = ShippingSettings()


class JobSettings(_Section):
    """`jobs`: workers, quotas and how long ended jobs are kept."""

    workers: PositiveInt = 8
    max_per_agent: PositiveInt = 1_000
    keep_days: float = Field(default=7, gt=0, le=3_650)
    callback_url: str | None = Field(default=None, pattern=r"^https?://")
    kafka: JobEventTopic | None = None


class StorageSettings(_Section):
    """`storage`: where state is kept. All are secret, since a URL may hold a password."""

    database: SecretStr | None = None
    redis: SecretStr | None = None
    key: SecretStr | None = None

    @field_validator("key")
    @classmethod
    def _is_long(cls, key: SecretStr | None) -> SecretStr | None:
        if key is None:
            return None
        if len(written := key.get_secret_value().strip()) < _SHORTEST_KEY:
            raise ValueError(f"it needs {_SHORTEST_KEY} random characters: try `openssl rand -hex 32`")
        return SecretStr(written)

    @field_validator("database", "redis")
    @classmethod
    def _is_url(cls, url: SecretStr | None, field: ValidationInfo) -> SecretStr | None:
        if url is None:
            return None
        schemes, example = _STORAGE_URLS[field.field_name or ""]
        written = url.get_secret_value().strip()
        try:
            parts = urlsplit(written)
            usable = parts.scheme in schemes and parts.port != 0 and parts.netloc.count("@") < 2
            usable &= written.startswith(f"{parts.scheme}://")
            if field.field_name == "redis":
                usable &= bool(parts.hostname and re.fullmatch(r"/?\d*", parts.path))
        except ValueError:
            usable = False
        if not usable:
            raise ValueError(f"it must be like {example}, with any @ / ? # of the password percent-encoded")
        return SecretStr(written)


class Limits(_Section):
    """`limits`: the sizes past which input is refused."""

    request_chars: PositiveInt = 8_000
    body_bytes: PositiveInt = 1_048_576
    tools: PositiveInt = 50_000
    schema_depth: PositiveInt = 32
    response_bytes: PositiveInt = 10_000_000
    response_pages: PositiveInt = 20
    plan_steps: PositiveInt = 200
    plan_fan_out: PositiveInt = 1_000
    plan_calls: PositiveInt = 10_000
    plan_concurrency: PositiveInt = 64
    plan_timeout_ms: PositiveInt = 300_000


class Settings(BaseSettings):
    """All of `reach.yaml`."""

    model_config = SettingsConfigDict(
        frozen=True, extra="forbid", env_prefix="REACH_", env_nested_delimiter="__", env_ignore_empty=True
    )

    timezone: str | None = None
    week_start: Weekday = "monday"
    date_order: DateOrder | None = None
    encoder: EncoderSettings = EncoderSettings()
    routing: RoutingSettings = RoutingSettings()
    llm: LlmSettings = LlmSettings()
    templates: TemplateSettings = TemplateSettings()
    approvals: ApprovalSettings = ApprovalSettings()
    references: ReferenceSettings = ReferenceSettings()
    jobs: JobSettings = JobSettings()
    audit: AuditSettings = AuditSettings()
    execution: ExecutionSettings = ExecutionSettings()
    credentials: dict[str, Credential] = Field(default_factory=dict)
    server: ServerSettings = ServerSettings()
    registration: RegistrationSettings = RegistrationSettings()
    storage: StorageSettings = StorageSettings()
    etcd: EtcdSettings = EtcdSettings()
    limits: Limits = Limits()

    @field_validator("week_start", "date_order", mode="before")
    @classmethod
    def _any_case(cls, value: Any) -> Any:
        return value.lower() if isinstance(value, str) else value

    @field_validator("timezone")
    @classmethod
    def _known_zone(cls, name: str | None) -> str | None:
        if name is not None:
            try:
                ZoneInfo(name)
            except (ZoneInfoNotFoundError, ValueError, OSError):
                raise ValueError(f"{name!r} is not an IANA time zone, such as 'Asia/Shanghai'") from None
        return name

    @classmethod
    def settings_customise_sources(
        cls,
        settings_cls: type[BaseSettings],
        init_settings: PydanticBaseSettingsSource,
        env_settings: PydanticBaseSettingsSource,
        dotenv_settings: PydanticBaseSettingsSource,
        file_secret_settings: PydanticBaseSettingsSource,
    ) -> tuple[PydanticBaseSettingsSource, ...]:
        # The file's values arrive as keyword arguments, and the environment overrides them.
        return env_settings, init_settings

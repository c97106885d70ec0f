"""The `retry`, `cache` and `batch` keys of an `execution`, which mean the same for every connector."""

from typing import Any

from pydantic import AliasChoices, BaseModel, ConfigDict, Field, NonNegativeInt, PositiveInt, model_validator


class _Keys(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid", serialize_by_alias=True)


class RetryOptions(_Keys):
    """A tool's retries. What is not given comes from the settings."""

    # Catalogues come with other gateways' keys here, and none of them could make a write repeat.
    model_config = ConfigDict(extra="allow")

    attempts: PositiveInt | None = Field(
        default=None, validation_alias=AliasChoices("attempts", "maxAttempts", "max_attempts")
    )
    backoff_ms: NonNegativeInt | None = Field(default=None, alias="backoffMs")

    @model_validator(mode="before")
    @classmethod
    def _count_of_retries(cls, data: Any) -> Any:
        if data is True:
            return {}
        return {"attempts": data + 1} if isinstance(data, int) else data


class Cache(_Keys):
    """How long a tool's reply may be used again."""

    ttl_ms: PositiveInt = Field(alias="ttlMs")


class Batch(_Keys):
    """Calls that differ only in the argument `each` become one, with their values listed in `into`."""

    each: str
    into: str
    key: str  # the field that says whose a row is
    rows: str | None = None  # where the rows are, in an envelope
    many: bool | None = None  # whether a call's reply is a list of rows
    execution: dict[str, Any] = Field(default_factory=dict)
    max_size: PositiveInt = Field(default=50, alias="maxSize")
    window_ms: PositiveInt = Field(default=10, alias="windowMs")

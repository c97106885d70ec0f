"""What the bodies of all requests have in common."""

from typing import Any

from pydantic import BaseModel, ConfigDict, model_validator

_IDENTITY = frozenset({"caller", "agent", "tenant", "role", "roles"})


class Body(BaseModel):
    """An unknown field is a mistake. Claims of identity are dropped, since only the key says who calls."""

    model_config = ConfigDict(extra="forbid")

    @model_validator(mode="before")
    @classmethod
    def _without_identity(cls, data: Any) -> Any:
        if isinstance(data, dict) and not _IDENTITY.isdisjoint(data):
            return {key: value for key, value in data.items() if key not in _IDENTITY}
        return data

"""A plan: tool steps that may use each other's results. `plans/check` checks the references."""

from collections.abc import Mapping
from typing import Any, Self

from pydantic import BaseModel, ConfigDict, Field, PositiveInt, field_validator, model_validator

_STEP_SPELLINGS = {
    "name": "id", "call": "tool", "args": "arguments", "params": "arguments", "parameters": "arguments",
    "with": "arguments", "if": "when", "condition": "when", "each": "forEach", "needs": "after",
    "dependson": "after", "maxconcurrency": "concurrency",
}  # fmt: skip
_PLAN_SPELLINGS = {"deadlinems": "timeoutMs"}


class _Part(BaseModel):
    model_config = ConfigDict(
        frozen=True,
        extra="forbid",
        serialize_by_alias=True,
        validate_by_name=True,
        coerce_numbers_to_str=True,
    )

    @classmethod
    def _respelt(cls, data: Mapping[Any, Any], others: Mapping[str, str]) -> dict[Any, Any]:
        """Case, `_` and `-` mean nothing in a key. A second spelling of one key stays, and is refused."""
        keys = [field.alias or name for name, field in cls.model_fields.items()]
        known = {key.lower(): key for key in keys} | dict(others)
        respelt: dict[Any, Any] = {}
        for written, value in data.items():
            key = known.get(str(written).lower().replace("_", "").replace("-", ""), written)
            if value is not None:
                if key in respelt:
                    raise ValueError(f"{key} is given twice, once as {written!r}")
                respelt[key] = value
        return respelt


class Retry(_Part):
    """How often a step's failed call is made again."""

    attempts: int = Field(default=3, ge=1, le=20, description="In all, the first included.")
    backoff_ms: int = Field(default=200, ge=0, le=60_000, alias="backoffMs", description="Doubles each time.")

    @model_validator(mode="before")
    @classmethod
    def _any_spelling(cls, data: Any) -> Any:
        if isinstance(data, int) and not isinstance(data, bool):
            return {"attempts": data + 1}
        return cls._respelt(data, {}) if isinstance(data, Mapping) else data


class Step(_Part):
    """One tool call of a plan, or one for each item of a list."""

    id: str = Field(pattern=r"^[\w-]{1,64}$", description="In expressions, the name of the step's result.")
    tool: str = Field(min_length=1, max_length=200)
    description: str | None = Field(default=None, max_length=1_000)
    arguments: dict[str, Any] = Field(default_factory=dict, description="A string may hold ${CEL}.")
    when: str | None = Field(default=None, description="CEL. In a loop it may test the item.")
    for_each: str | list[Any] | None = Field(
        default=None, alias="forEach", description="A list, or CEL that gives one: a call for each item."
    )
    item: str = Field(default="item", alias="as", pattern=r"^[A-Za-z_][A-Za-z0-9_]{0,63}$")
    concurrency: PositiveInt | None = Field(default=None, description="The loop's calls at once.")
    allow_partial: bool = Field(
        default=False, alias="allowPartial", description="Loop even if the downstream says it has more rows."
    )
    after: tuple[str, ...] = Field(default=(), description="Steps to wait for, besides those referred to.")
    retry: Retry | None = None
    callback: bool = Field(default=False, description="The downstream reports the result later.")

    @model_validator(mode="before")
    @classmethod
    def _any_spelling(cls, data: Any) -> Any:
        return cls._respelt(data, _STEP_SPELLINGS) if isinstance(data, Mapping) else data

    @field_validator("after", mode="before")
    @classmethod
    def _one_or_many(cls, after: Any) -> Any:
        return [after] if isinstance(after, str | int) else after

    @field_validator("when", mode="before")
    @classmethod
    def _bare_truth(cls, when: Any) -> Any:
        return str(when).lower() if isinstance(when, bool) else when


class Plan(_Part):
    """Tool calls that may use each other's results."""

    name: str | None = Field(default=None, max_length=200)
    description: str | None = Field(default=None, max_length=1_000)
    inputs: dict[str, Any] = Field(
        default_factory=dict, description="Values by name, which a run may replace. Null: a run must give it."
    )
    optional_inputs: tuple[str, ...] = Field(
        default=(), alias="optionalInputs", description="May stay null; an argument that is one is left out."
    )
    steps: tuple[Step, ...] = Field(min_length=1)
    timeout_ms: PositiveInt | None = Field(default=None, alias="timeoutMs", le=30 * 86_400_000)

    @model_validator(mode="before")
    @classmethod
    def _any_spelling(cls, data: Any) -> Any:
        if isinstance(data, Mapping) and "tool" in data and "steps" not in data:
            data = [data]
        if isinstance(data, list | tuple):
            data = {"steps": data}
        if not isinstance(data, Mapping):
            return data
        data = cls._respelt(data, _PLAN_SPELLINGS)
        data.pop("$schema", None)
        if isinstance(data.get("inputs"), list) and all(isinstance(name, str) for name in data["inputs"]):
            data["inputs"] = dict.fromkeys(data["inputs"])
        steps = data.get("steps")
        if isinstance(steps, Mapping):
            data["steps"] = [_named(step, name) for name, step in steps.items()]
        elif isinstance(steps, list | tuple):
            data["steps"] = [_named(step, f"step{number}") for number, step in enumerate(steps, 1)]
        return data

    def with_inputs(self, values: Mapping[str, Any]) -> Self:
        """The same graph, with fresh values."""
        return self.model_copy(update={"inputs": self.inputs | dict(values)})

    def written(self) -> dict[str, Any]:
        """As JSON values, without what goes without saying."""
        return self.model_dump(mode="json", exclude_defaults=True)


def _named(step: Any, name: Any) -> Any:
    if not isinstance(step, Mapping) or any(str(key).lower() in ("id", "name") for key in step):
        return step
    return {"id": name, **step}


class Fault(BaseModel):
    """One reason why a plan cannot run."""

    model_config = ConfigDict(frozen=True)

    code: str
    message: str
    step: str | None = None
    parameter: str | None = None  # the argument or input, where it is about one

    def __str__(self) -> str:
        return self.message if self.step is None else f"{self.step}: {self.message}"

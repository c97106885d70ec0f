"""From what a caller, a file or an LLM wrote to a `Plan`."""

import json
from collections.abc import Mapping
from typing import Any

from pydantic import ValidationError
from pydantic_core import ErrorDetails, PydanticSerializationError, to_json

from reach_router.core.errors import QUOTED_NAME, QUOTED_TEXT, suggestion
from reach_router.core.plan import Fault, Plan, Retry, Step
from reach_router.core.settings import Limits

MOST_FAULTS = 100  # of one kind that are reported
_MOST_VALUES = 200_000  # YAML's aliases can make a few lines unfold into billions
_KEYS = [field.alias or name for part in (Plan, Step, Retry) for name, field in part.model_fields.items()]


def read_plan(written: Any, limits: Limits) -> tuple[Plan | None, list[Fault]]:
    """A plan, or why this is none."""
    if isinstance(written, Plan):
        written = written.model_dump(exclude_defaults=True)
    if not isinstance(written, Mapping | list | tuple):
        return None, [Fault(code="format", message="a plan is an object with `steps`, or a list of steps")]
    if excess := _excess(written, limits):
        return None, [Fault(code="limit", message=excess)]
    try:
        plain = json.loads(to_json(written, fallback=dict), parse_constant=_refuse_constant)
    except (PydanticSerializationError, ValueError, TypeError) as error:
        return None, [
            Fault(code="format", message=f"the plan is not JSON values: {str(error)[:QUOTED_TEXT]}")
        ]
    try:
        return Plan.model_validate(plain), []
    except ValidationError as error:
        # Where every step is at fault, pydantic adds that there are none.
        errors = [one for one in error.errors() if one["type"] != "too_short" or not one["input"]]
        return None, [_fault(one) for one in errors[:MOST_FAULTS]]


def _excess(written: Any, limits: Limits) -> str | None:
    steps = written.get("steps") if isinstance(written, Mapping) else written
    if isinstance(steps, Mapping | list | tuple) and len(steps) > limits.plan_steps:
        return too_many_steps(len(steps), limits)
    level, count = [written], 0
    for _ in range(limits.schema_depth):
        holders = [one for one in level if isinstance(one, Mapping | list | tuple)]
        count += sum(map(len, holders))
        if count > _MOST_VALUES:
            return f"the plan is past the limit of {_MOST_VALUES:,} values"
        level = [inner for one in holders for inner in (one.values() if isinstance(one, Mapping) else one)]
    return (
        f"the plan is nested past the limit of {limits.schema_depth} (limits.schema_depth)" if level else None
    )


def too_many_steps(count: int, limits: Limits) -> str:
    return f"the plan has {count:,} steps, past the limit of {limits.plan_steps:,} (limits.plan_steps)"


def _refuse_constant(name: str) -> None:
    raise ValueError(f"{name} is no number")


def _fault(error: ErrorDetails) -> Fault:
    place, step = list(error["loc"]), None
    if place[:1] == ["steps"] and len(place) > 1 and isinstance(place[1], int):
        step = f"step {place[1] + 1}"
        place = place[2:]
    key = ".".join(map(str, place))[:QUOTED_TEXT]
    if error["type"] == "extra_forbidden":
        message = f"unknown key {key!r}{suggestion(str(place[-1])[:QUOTED_TEXT], _KEYS)}"
    elif error["type"] == "missing":
        message = f"`{key}` is required"
    elif error["type"] == "too_short":
        message = "the plan has no steps"
    elif error["type"] == "string_pattern_mismatch":
        others = "`_` and `-`" if key == "id" else "`_`, with no digit first"
        message = (
            f"`{key}` must be up to 64 letters, digits, {others}, not {str(error['input'])[:QUOTED_NAME]!r}"
        )
    elif error["type"] == "model_type":
        message = f"{key} must be an object".strip()
    else:
        message = ": ".join(filter(None, [key, error["msg"].removeprefix("Value error, ")]))
    return Fault(code="format", message=message, step=step)


def plan_schema() -> dict[str, Any]:
    """The plan format as JSON Schema, for editors and other programs."""
    schema = Plan.model_json_schema()
    schema["properties"]["$schema"] = {"type": "string"}
    return {"$schema": "https://json-schema.org/draft/2020-12/schema", **schema, "title": "Reach plan"}

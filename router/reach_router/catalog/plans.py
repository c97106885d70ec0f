"""Named plans, as written in `rules/`. To a rule, a plan is a tool whose parameters are its inputs."""

import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from reach_router.catalog.files import Place
from reach_router.catalog.schema import Parameter, value_at
from reach_router.catalog.tables import Meaning
from reach_router.catalog.tool import Tool
from reach_router.core.plan import Plan

_INPUT = re.compile(r"(?:\$\{)?\s*inputs\.(\w+)\s*\}?")
_KEPT = ("type", "enum", "format", "pattern", "minimum", "maximum", "minLength", "maxLength")
_TYPES = {bool: "boolean", int: "number", float: "number", list: "array", dict: "object"}


@dataclass(frozen=True)
class NamedPlan:
    """A plan of the project, and the tool that rules take it for."""

    plan: Plan
    place: Place
    as_tool: Tool
    meanings: Sequence[Meaning]  # those of the parameters that its inputs fill


def named_plan(
    plan: Plan, place: Place, tools: Mapping[str, Tool], meanings: Mapping[str, Sequence[Meaning]]
) -> NamedPlan:
    """An input has the schema of the first parameter that it fills, or else the type of its default."""
    inputs = dict.fromkeys(plan.optional_inputs) | plan.inputs
    schemas: dict[str, Any] = {}
    own: list[Meaning] = []
    secrets = []
    for name, tool, leaf, many in _uses(plan, tools):
        if name in inputs and name not in schemas:
            item = {key: leaf.schema[key] for key in _KEPT if key in leaf.schema}
            schemas[name] = {"type": "array", "items": item} if many else item
            schemas[name]["description"] = leaf.description
            declared = (one for one in meanings.get(tool.id, ()) if one.parameter == leaf.name)
            own += (one._replace(parameter=name) for one in declared)
        if any(f"{leaf.name}.".startswith(f"{secret}.") for secret in tool.sensitive):
            secrets.append(name)
    properties = {
        name: schemas.get(name) or {"type": _TYPES.get(type(value), "string")}
        for name, value in inputs.items()
    }
    required = [name for name, value in inputs.items() if value is None and name not in plan.optional_inputs]
    writes = any(step.tool in tools and tools[step.tool].writes for step in plan.steps)
    as_tool = Tool.model_construct(
        id=plan.name or "",
        description=plan.description or plan.name or "",
        parameters={"type": "object", "properties": properties, "required": required},
        effect="write" if writes else "read",
        sensitive=tuple(secrets),
    )
    return NamedPlan(plan, place, as_tool, own)


def _uses(plan: Plan, tools: Mapping[str, Tool]) -> Iterator[tuple[str, Tool, Parameter, bool]]:
    """Each parameter whose value is an input, or a loop's item of one; and whether that input is a list."""
    for step in plan.steps:
        looped = _INPUT.fullmatch(step.for_each) if isinstance(step.for_each, str) else None
        for leaf in tools[step.tool].leaves.values() if step.tool in tools else ():
            value = value_at(step.arguments, leaf)
            if isinstance(value, str) and value.startswith("$") and (found := _INPUT.fullmatch(value)):
                yield found[1], tools[step.tool], leaf, leaf.many
            elif looped and value == f"${{{step.item}}}":
                yield looped[1], tools[step.tool], leaf, True

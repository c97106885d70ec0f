"""A step with its expressions read: what it waits for, and the calls that it makes."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from reach_router.catalog.expressions import ExpressionFailed
from reach_router.catalog.tool import Tool
from reach_router.core.plan import Plan, Step
from reach_router.plans.check import references
from reach_router.plans.check.expressions import Expression, Path


@dataclass(frozen=True)
class StepNode:
    """A step, with its expressions read and its dependencies known.

    Its properties raise `ValueError` for an expression that cannot be read.
    """

    step: Step
    plan: Plan

    @property
    def loops(self) -> bool:
        return self.step.for_each is not None

    @cached_property
    def condition(self) -> Expression | None:
        return None if self.step.when is None else references.bare(self.step.when)

    @property
    def tests_each_item(self) -> bool:
        return self.loops and self.condition is not None and self.step.item in self.condition.names

    @cached_property
    def sources(self) -> list[Expression]:
        """Of the loop's list."""
        over = self.step.for_each
        return [references.bare(over)] if isinstance(over, str) else references.within(over)

    @cached_property
    def expressions(self) -> list[Expression]:
        condition = [self.condition] if self.condition else []
        return [*self.sources, *condition, *references.within(self.step.arguments)]

    @cached_property
    def reads(self) -> tuple[str, ...]:
        """The steps whose results it uses."""
        ids = {step.id for step in self.plan.steps}
        named = (step_of(path, ids) for one in self.expressions for path in one.paths)
        return tuple(dict.fromkeys(name for name in named if name is not None))

    @property
    def needs(self) -> tuple[str, ...]:
        return tuple(dict.fromkeys([*self.reads, *self.step.after]))

    def holds(self, scope: Mapping[str, Any]) -> bool:
        """This and the methods below raise `ExpressionFailed`."""
        if self.condition is None:
            return True
        value = references.evaluated(self.condition, scope)
        if not isinstance(value, bool):
            raise ExpressionFailed(f"`{self.condition.source}` gives neither true nor false")
        return value

    def items(self, scope: Mapping[str, Any]) -> list[Any]:
        over = self.step.for_each
        if not isinstance(over, str):
            return list(references.filled(over, scope))
        value = references.evaluated(self.sources[0], scope)
        if isinstance(value, list):
            return value
        lists = [key for key in value if isinstance(value[key], list)] if isinstance(value, dict) else []
        hint = f"; did you mean `{self.sources[0].source}.{min(lists)}`?" if lists else ""
        raise ExpressionFailed(f"`{self.sources[0].source}` gives no list to loop over{hint}")

    def arguments(
        self, scope: Mapping[str, Any], tool: Tool, without: Collection[str] = ()
    ) -> dict[str, Any]:
        written = {key: value for key, value in self.step.arguments.items() if key not in without}
        return self._filled(written, scope, tool, ())

    def _filled(
        self, written: dict[str, Any], scope: Mapping[str, Any], tool: Tool, path: tuple[str, ...]
    ) -> dict[str, Any]:
        arguments: dict[str, Any] = {}
        for key, value in written.items():
            if isinstance(value, dict):
                arguments[key] = self._filled(value, scope, tool, (*path, key))
                continue
            arguments[key] = references.filled(value, scope)
            if arguments[key] is None and (reference := references.sole(value)):
                leaf = tool.leaves.get(".".join([*path, key]))
                if input_of(value) in self.plan.optional_inputs:
                    del arguments[key]
                elif leaf is not None and (leaf.required or not leaf.nullable):
                    # Left out, a filter would widen the call to every row.
                    raise ExpressionFailed(f"`{reference.source}` is null, and {leaf.name} needs a value")
        return arguments


def step_of(path: Path, ids: Collection[str]) -> str | None:
    name = path[1] if path[0] == "steps" and len(path) > 1 else path[0]
    return name if isinstance(name, str) and name in ids else None


def input_of(value: Any) -> str | None:
    """The input's name, if a value is `${inputs.NAME}` and nothing more."""
    reference = references.sole(value)
    if reference is None or len(reference.paths) != 1 or len(reference.paths[0]) != 2:
        return None
    name = str(reference.paths[0][1])
    return name if reference.source in (f"inputs.{name}", f"inputs[{name!r}]", f'inputs["{name}"]') else None


def inputs_scope(plan: Plan) -> dict[str, Any]:
    return {"inputs": dict.fromkeys(plan.optional_inputs) | plan.inputs}

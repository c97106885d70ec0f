"""Every fault of a plan that can be found before it runs."""

import re
from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from graphlib import CycleError, TopologicalSorter
from typing import Any

from reach_router.catalog.catalog import Catalog
from reach_router.core.errors import QUOTED_NAME, QUOTED_TEXT, no_such_tool, suggestion
from reach_router.core.plan import Fault, Plan
from reach_router.core.settings import Limits
from reach_router.language.clock import Clock
from reach_router.matching.arguments.profile import Profile
from reach_router.plans.check import references
from reach_router.plans.check.calls import call_faults
from reach_router.plans.check.expressions import TYPE_NAMES, Expression, Path
from reach_router.plans.check.node import StepNode, step_of
from reach_router.plans.check.reading import read_plan, too_many_steps
from reach_router.policy.access import NOT_GRANTED, Access

STEP_FIELDS = ("data", "total")
_RESERVED = TYPE_NAMES | {"inputs", "steps", "true", "false", "null", "in"}
_FUNCTIONS = (
    "size", "contains", "startsWith", "endsWith", "matches", "int", "uint", "double", "string", "bytes",
    "timestamp", "duration", "getFullYear", "getMonth", "getDate", "getDayOfMonth", "getDayOfWeek",
    "getDayOfYear", "getHours", "getMinutes", "getSeconds", "getMilliseconds", "type", "dyn",
)  # fmt: skip
# A reference in another tool's spelling, which would be sent as it stands.
_LOOKALIKE = re.compile(r"\{\{\s*(\w+)[^{}]{0,200}\}\}|(?<!\$)\{(\w+)[.\[][^{}]{0,200}\}|\$(\w+)[.\[]\w")


@dataclass(frozen=True)
class Checker:
    """Finds a plan's faults for one caller, without running it."""

    catalog: Catalog
    profile_of: Callable[[str], Profile]
    access: Access
    clock: Clock
    limits: Limits

    def read(self, written: Any) -> tuple[Plan | None, list[Fault]]:
        plan, faults = read_plan(written, self.limits)
        return plan, faults if plan is None else self.faults(plan)

    def faults(self, plan: Plan, *, unbound: bool = False) -> list[Fault]:
        """With `unbound`, an input that has no value yet is no fault."""
        if len(plan.steps) > self.limits.plan_steps:
            return [Fault(code="limit", message=too_many_steps(len(plan.steps), self.limits))]
        faults = [*_name_faults(plan), *(() if unbound else _input_faults(plan))]
        needs: dict[str, tuple[str, ...]] = {}
        for step in plan.steps:
            node = StepNode(step, plan)
            unreadable = list(_syntax_faults(node))
            needs[step.id] = step.after if unreadable else node.needs
            unknown = unreadable or list(self._reference_faults(node))
            faults += [*unknown, *self._step_faults(node, readable=not unreadable, sound=not unknown)]
        return list(dict.fromkeys([*faults, *_cycles(needs)]))

    def _step_faults(self, node: StepNode, *, readable: bool, sound: bool) -> Iterator[Fault]:
        step, ids = node.step, [step.id for step in node.plan.steps]
        for name in step.after:
            if name not in ids:
                yield _unknown(
                    node,
                    f"`after`: there is no step {name[:QUOTED_NAME]!r}{suggestion(name[:QUOTED_NAME], ids)}",
                )
        if step.concurrency and step.concurrency > self.limits.plan_concurrency:
            limit = f"{self.limits.plan_concurrency:,} (limits.plan_concurrency)"
            yield Fault(code="limit", message=f"`concurrency` is past the limit of {limit}", step=step.id)
        if step.tool not in self.catalog:
            yield Fault(code="unknown_tool", message=no_such_tool(step.tool, self.access.tools), step=step.id)
        elif step.tool not in self.access.tools:
            yield Fault(code="forbidden", message=NOT_GRANTED, step=step.id)
        elif readable:
            profile = self.profile_of(step.tool)
            yield from call_faults(node, profile, self.access, self.clock, self.limits, evaluate=sound)

    def _reference_faults(self, node: StepNode) -> Iterator[Fault]:
        outer = {"inputs", "steps", *(step.id for step in node.plan.steps)}
        inner = outer | ({node.step.item} if node.loops else set())
        inner |= {"callback"} if node.step.callback else set()
        for one in node.expressions:
            for name in sorted(one.functions.difference(_FUNCTIONS)):
                hint = "; did you mean 'size'?" if name in ("len", "length", "count") else ""
                yield _unknown(node, f"there is no function {name!r}{hint or suggestion(name, _FUNCTIONS)}")
            for path in one.paths:
                if cause := self._unknown_path(node, path, outer if one in node.sources else inner):
                    yield _unknown(node, f"`{one.source[:QUOTED_TEXT]}`: {cause}")
        for _, text in references.strings(node.step.arguments):
            for piece in references.pieces(text):
                for found in () if isinstance(piece, Expression) else _LOOKALIKE.finditer(piece):
                    if (found[1] or found[2] or found[3]) in inner:
                        yield _unknown(
                            node, f"{text[:QUOTED_NAME]!r} would be sent as text; a reference is ${{…}}"
                        )

    def _unknown_path(self, node: StepNode, path: Path, known: set[str]) -> str | None:
        plan, root = node.plan, path[0]
        steps = {step.id: step for step in plan.steps}
        if root not in known:
            hint = f"; did you mean 'inputs.{root}'?" if root in plan.inputs else suggestion(root, known)
            return f"there is no step {root!r}{hint}"
        inputs = [*plan.inputs, *plan.optional_inputs]
        if root == "inputs" and path[1:] and path[1] not in inputs:
            return f"there is no input {path[1]!r}{suggestion(path[1], inputs)}"
        if root == "steps":
            if not path[1:] or path[1] not in steps:
                return f"`steps` must be followed by a step's id{suggestion(path[-1], steps)}"
            if path[2:] and path[2] not in STEP_FIELDS:
                return f"a step has {' and '.join(STEP_FIELDS)}, not {path[2]!r}"
        if node.loops and root == node.step.item and isinstance(node.step.for_each, str):
            over = node.sources[0].source
            return self._unknown_field(plan, over, (0, *path[1:])) if over in steps else None
        name = step_of(path, steps)
        rest = path[1:] if root != "steps" else path[3:] if path[2:3] == ("data",) else ()
        return None if name is None else self._unknown_field(plan, name, rest)

    def _unknown_field(self, plan: Plan, name: str, path: Path) -> str | None:
        """Where the tool lists the fields of its rows."""
        step = next(step for step in plan.steps if step.id == name)
        if step.for_each is not None or step.callback or step.tool not in self.access.tools:
            return None
        fields = self.catalog.by_id[step.tool].result.fields
        if not fields or len(path) < 2 or not isinstance(path[0], int) or not isinstance(path[1], str):
            return None
        known = {*fields, *(field.partition(".")[0] for field in fields)}
        if path[1] in known:
            return None
        return f"the rows of {name} have no {path[1]!r}{suggestion(path[1], known)}"


def _unknown(node: StepNode, message: str) -> Fault:
    return Fault(code="unknown_reference", message=message, step=node.step.id)


def _name_faults(plan: Plan) -> Iterator[Fault]:
    counts = Counter(step.id for step in plan.steps)
    for step in plan.steps:
        if counts[step.id] > 1:
            yield Fault(code="format", message="two steps have this id", step=step.id)
        if step.id in ("inputs", "steps", "callback"):
            yield Fault(code="format", message="this name is reserved; choose another id", step=step.id)
        if step.for_each is not None and (step.item in counts or step.item in {*_RESERVED, "callback"}):
            message = f"the name {step.item!r} is taken; give the loop's item another with `as`"
            yield Fault(code="format", message=message, step=step.id)


def _input_faults(plan: Plan) -> Iterator[Fault]:
    for name, value in plan.inputs.items():
        if value is None and name not in plan.optional_inputs:
            yield Fault(code="missing_input", message=f"the input {name!r} has no value", parameter=name)


def _syntax_faults(node: StepNode) -> Iterator[Fault]:
    step = node.step
    texts = [text for _, text in references.strings([step.arguments, step.for_each])]
    conditions = [one for one in (step.when, step.for_each) if isinstance(one, str)]
    for text in dict.fromkeys([*conditions, *texts]):
        try:
            if text in conditions:
                references.bare(text)
            if text in texts:
                references.pieces(text)
        except ValueError as error:
            yield Fault(code="expression", message=str(error), step=step.id)


def _cycles(needs: dict[str, tuple[str, ...]]) -> Iterator[Fault]:
    while True:
        try:
            TopologicalSorter(needs).prepare()
            return
        except CycleError as error:
            cycle = error.args[1]
            yield Fault(code="cycle", message=f"steps wait for each other: {' → '.join(cycle)}")
            needs = {name: needed for name, needed in needs.items() if name not in cycle}

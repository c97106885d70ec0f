"""A step's calls against the tool's schema and policy, as far as their arguments are known beforehand."""

import re
from collections.abc import Iterator, Mapping
from typing import Any

from reach_router.catalog.expressions import ExpressionFailed
from reach_router.catalog.tool import Tool
from reach_router.core.errors import QUOTED_TEXT, suggestion
from reach_router.core.plan import Fault, Plan
from reach_router.core.settings import Limits
from reach_router.language.clock import Clock
from reach_router.matching.arguments.normalizer import normalize
from reach_router.matching.arguments.profile import Profile
from reach_router.matching.arguments.validation import check, reversed_ranges
from reach_router.plans.check import references
from reach_router.plans.check.expressions import Expression
from reach_router.plans.check.node import StepNode, inputs_scope
from reach_router.policy.access import Access
from reach_router.policy.permit import Denied

_ARGUMENT = re.compile(r"\bargs\b(?:\.(\w+))?")


def too_many_items(count: int, limits: Limits) -> str:
    return f"the loop has {count:,} items, past the limit of {limits.plan_fan_out:,} (limits.plan_fan_out)"


def call_faults(
    node: StepNode, profile: Profile, access: Access, clock: Clock, limits: Limits, *, evaluate: bool
) -> Iterator[Fault]:
    """Without `evaluate`, every reference counts as unknown."""
    step, scope = node.step, inputs_scope(node.plan) if evaluate else {}
    try:
        if node.condition and _known([node.condition], scope, node.plan) and not node.holds(scope):
            return
        scopes = [scope]
        if node.loops and _known(node.sources, scope, node.plan):
            items = node.items(scope)
            if len(items) > limits.plan_fan_out:
                yield Fault(code="limit", message=too_many_items(len(items), limits), step=step.id)
            else:
                scopes = _item_scopes(node, scope, items)
        for one in scopes:
            late = {
                key
                for key, value in step.arguments.items()
                if not _known(references.within(value), one, node.plan)
            }
            arguments = normalize(profile, node.arguments(one, profile.tool, without=late), clock)
            yield from _faults(step.id, profile, arguments, late, access)
    except ExpressionFailed as failure:
        yield Fault(code="expression", message=str(failure), step=step.id)


def _item_scopes(node: StepNode, scope: dict[str, Any], items: list[Any]) -> list[dict[str, Any]]:
    scopes = [scope | {node.step.item: item} for item in items]
    if not node.condition or not node.tests_each_item:
        return scopes
    decidable = all(_known([node.condition], one, node.plan) for one in scopes)
    return [one for one in scopes if node.holds(one)] if decidable else [scope]


def _known(expressions: list[Expression], scope: Mapping[str, Any], plan: Plan) -> bool:
    unset = {name for name, value in plan.inputs.items() if value is None} - set(plan.optional_inputs)
    return all(
        path[0] in scope and not (path[0] == "inputs" and unset & (set(path[1:2]) or unset))
        for one in expressions
        for path in one.paths
    )


def _faults(
    step: str, profile: Profile, arguments: dict[str, Any], late: set[str], access: Access
) -> list[Fault]:
    """`late` names the arguments whose values only the run will tell."""
    tool = profile.tool
    try:
        arguments = access.pin(tool, arguments)
    except Denied as denied:
        return [Fault(code="forbidden", message=str(denied), step=step)]
    missing, errors = check(profile, arguments, hidden=bool(tool.sensitive))
    if late:  # a rule about the whole, such as `anyOf`, may be met by what comes later
        errors = [(name, message) for name, message in errors if name]
    errors += [(high.name, f"is less than {low.name}") for low, high in reversed_ranges(profile, arguments)]
    errors += _strangers(tool, [*arguments, *sorted(late)], errors)
    faults = [
        Fault(code="missing_argument", message=f"{name} is required", step=step, parameter=name)
        for name in missing
        if name.partition(".")[0] not in late and name not in late
    ]
    for name, cause in errors:
        message = f"{name}: {cause}" if name else cause
        faults.append(Fault(code="invalid_argument", message=message, step=step, parameter=name or None))
    if not faults and not _policy_reads(tool, late, access):
        try:
            access.permit(tool, arguments)
        except Denied as denied:
            faults.append(Fault(code="forbidden", message=str(denied), step=step))
    return faults


def _strangers(tool: Tool, names: list[str], found: list[tuple[str, str]]) -> list[tuple[str, str]]:
    """A misspelt filter would be ignored, and widen the step. So a schema must say that it takes others."""
    known = {leaf.path[0] for leaf in tool.leaves.values()}
    is_open = tool.parameters.get("additionalProperties") not in (None, False)
    if not known or is_open or "patternProperties" in tool.parameters:
        return []
    return [
        (name[:QUOTED_TEXT], f"{tool.id} has no such parameter{suggestion(name[:QUOTED_TEXT], known)}")
        for name in names
        if name not in known and not any(not where and repr(name) in cause for where, cause in found)
    ]


def _policy_reads(tool: Tool, late: set[str], access: Access) -> bool:
    grants = [clause.grant for clause in access.clauses(tool)]
    approvals = [tool.approval, *(grant.approval for grant in grants)]
    conditions = [*(grant.when for grant in grants), *(one.when for one in approvals if one)]
    read = {name for condition in conditions for name in _ARGUMENT.findall(condition or "")}
    return bool(late) and bool(read & {*late, ""})

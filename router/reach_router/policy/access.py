"""The policy tables, and what they give one caller."""

from collections.abc import Collection, Sequence
from copy import deepcopy
from dataclasses import replace
from functools import cached_property, lru_cache
from hashlib import sha256
from typing import Any

from reach_router.catalog.catalog import Catalog
from reach_router.catalog.draft import typed_value
from reach_router.catalog.expressions import ExpressionFailed, evaluate, holds
from reach_router.catalog.files import Place
from reach_router.catalog.grants import Grant, Rate
from reach_router.catalog.schema import Parameter
from reach_router.catalog.tool import Tool
from reach_router.core.decision import ADMIN, Caller
from reach_router.policy.permit import Denied, Permit

NOT_GRANTED = "none of the caller's roles is granted this tool"
_NOT_THESE_ARGUMENTS = "policy does not allow this caller these arguments"
_AUDIENCES_REMEMBERED = 256


class PolicyEntry:
    """An entry, and where it was written."""

    def __init__(self, grant: Grant, place: Place) -> None:
        self.grant = grant
        self._place = place

    @cached_property
    def reads_arguments(self) -> bool:
        """A condition on the caller alone is settled before routing, and so decides what the caller sees."""
        return self.grant.reads_arguments

    @cached_property
    def place(self) -> str:
        return str(self._place)

    def addresses(self, caller: Caller) -> bool:
        in_tenant = self.grant.tenants is None or caller.tenant in self.grant.tenants
        return in_tenant and not set(self.grant.roles).isdisjoint(caller.roles)


class Policy:
    """A catalogue's policy tables, from which each caller's access follows."""

    def __init__(self, catalog: Catalog) -> None:
        self.catalog = catalog
        self.clauses = [PolicyEntry(grant, place) for grant, place in catalog.policy]
        self.visible = lru_cache(_AUDIENCES_REMEMBERED)(self._visible)

    def access(self, caller: Caller) -> "Access":
        return Access(self, caller)

    def _visible(self, granting: tuple[PolicyEntry, ...], barring: tuple[PolicyEntry, ...]) -> frozenset[str]:
        return frozenset(
            tool_id
            for tool_id, tool in self.catalog.by_id.items()
            if any(clause.grant.covers(tool) for clause in granting)
            and not any(clause.grant.covers(tool) for clause in barring)
        )


class Access:
    """What one caller may call, pass and see."""

    def __init__(self, policy: Policy, caller: Caller) -> None:
        self._policy = policy
        self.caller = caller
        self.is_admin = ADMIN in caller.roles
        self._clauses: list[PolicyEntry] = []  # those that apply, or may, depending on the arguments
        self._unmet: list[PolicyEntry] = []
        self._bars: dict[PolicyEntry, str] = {}  # those that deny whatever the arguments, and why
        for clause in () if self.is_admin else policy.clauses:
            if clause.addresses(caller):
                self._sort(clause)

    @property
    def _identity(self) -> dict[str, Any]:
        return self.caller.model_dump(mode="json")

    def _sort(self, clause: PolicyEntry) -> None:
        try:
            applies = clause.reads_arguments or self._is_true(clause.grant.when, clause.place, {})
        except Denied as denied:
            self._bars[clause] = denied.reason
            return
        if not applies:
            self._unmet.append(clause)
        elif clause.grant.deny and not clause.reads_arguments:
            self._bars[clause] = "the entry denies this tool"
        else:
            self._clauses.append(clause)

    @cached_property
    def tools(self) -> Collection[str]:
        """The ids that the caller may know of."""
        if self.is_admin:
            return self._policy.catalog.by_id
        granting = tuple(clause for clause in self._clauses if not clause.grant.deny)
        return self._policy.visible(granting, tuple(self._bars))

    def withholds(self, tool_id: str | None) -> bool:
        return tool_id in self._policy.catalog and tool_id not in self.tools

    def teaches(self, tool_id: str | None) -> bool:
        """Whether the caller may give feedback about this tool or, with none, at all."""
        if self.withholds(tool_id):
            return False
        grants = [clause.grant for clause in self._clauses if clause.grant.teach]
        tool = self._policy.catalog.by_id.get(tool_id or "")
        return self.is_admin or any(
            not (tool_id and one.tools) or (one.covers(tool) if tool else one.names(tool_id))
            for one in grants
        )

    @property
    def reads_metrics(self) -> bool:
        return self.is_admin or any(clause.grant.metrics for clause in self._clauses)

    def rate_of_refusals(self, tool: Tool | None) -> Rate | None:
        """The tool's own or, for a tool that is not the caller's, the highest that the caller has."""
        if tool and tool.id in self.tools:
            return min((one.grant.rate for one in self.clauses(tool) if one.grant.rate), default=None)
        return max((one.grant.rate for one in self._clauses if one.grant.rate), default=None)

    def restricts_arguments(self, tool: Tool) -> bool:
        """Whether what becomes of a call depends on its arguments."""
        clauses = self.clauses(tool)
        approvals = [tool.approval, *(clause.grant.approval for clause in clauses)]
        conditional = any(approval and approval.when for approval in approvals)
        return conditional or any(clause.reads_arguments or clause.grant.pin for clause in clauses)

    def clauses(self, tool: Tool) -> list[PolicyEntry]:
        return [clause for clause in self._clauses if clause.grant.covers(tool)]

    def require(self, tool: Tool) -> None:
        """The first layer: which tools. Raises `Denied`."""
        if tool.id in self.tools:
            return
        for clause, reason in self._bars.items():
            if clause.grant.covers(tool):
                raise Denied(NOT_GRANTED, clause.place, reason)
        for clause in self._unmet:
            if clause.grant.covers(tool) and not clause.grant.deny:
                raise Denied(NOT_GRANTED, clause.place, f"`{clause.grant.when}` is false")
        raise Denied(NOT_GRANTED, None, "no entry grants this tool to the caller's roles and tenant")

    def pinned(self, tool: Tool) -> set[str]:
        return {name for clause in self.clauses(tool) for name in clause.grant.pin if name in tool.leaves}

    def pin(self, tool: Tool, arguments: dict[str, Any]) -> dict[str, Any]:
        """With the caller's own values. One that differs is refused, since replacing it would mislead."""
        arguments = deepcopy(arguments)
        for clause in self.clauses(tool):
            for name, source in clause.grant.pin.items():
                if name in tool.leaves:
                    leaf = tool.leaves[name]
                    if not _put(arguments, leaf, self._pinned_value(leaf, source, clause.place)):
                        message = f"{name} is pinned to the caller, and takes no other value"
                        raise Denied(message, clause.place, f"{name} is pinned to `{source}`")
        return arguments

    def permit(self, tool: Tool, stated: dict[str, Any]) -> Permit:
        """The second layer, for arguments that are pinned. Raises `Denied`."""
        self.require(tool)
        arguments = tool.with_defaults(stated)
        clauses = self.clauses(tool)
        applying = [one for one in clauses if self._is_true(one.grant.when, one.place, arguments)]
        for clause in applying:
            if clause.grant.deny:
                raise Denied(_NOT_THESE_ARGUMENTS, clause.place, f"the entry denies `{clause.grant.when}`")
        if not applying and not self.is_admin:
            unmet = next(clause for clause in clauses if not clause.grant.deny)
            raise Denied(_NOT_THESE_ARGUMENTS, unmet.place, f"`{unmet.grant.when}` is false")
        demands = [(clause.place, clause.grant.approval) for clause in applying]
        demands.append((f"the tool {tool.id}", tool.approval))
        approvers = {
            place: approval.role
            for place, approval in demands
            if approval and self._is_true(approval.when, place, arguments)
        }
        return replace(self.terms(applying, arguments, approvers), stated=stated)

    def terms(
        self, clauses: Sequence[PolicyEntry], arguments: dict[str, Any], approvers: dict[str, str]
    ) -> Permit:
        """Where entries overlap, their restrictions add up."""
        grants = [clause.grant for clause in clauses]
        return Permit(
            self.caller,
            arguments,
            entry=next(iter([*approvers, *(clause.place for clause in clauses)]), None),
            approvers=tuple(sorted(set(approvers.values()))),
            rate=min((grant.rate for grant in grants if grant.rate), default=None),
            rows=tuple(dict.fromkeys(grant.rows for grant in grants if grant.rows)),
            mask=tuple(dict.fromkeys(name for grant in grants for name in grant.mask)),
        )

    def view(self, tool: Tool) -> str:
        """A digest that changes whenever the caller might see something else of the same reply."""
        shaping = {"deny", "when", "pin", "rows", "mask"}
        entries = sorted(clause.grant.model_dump_json(include=shaping) for clause in self.clauses(tool))
        seen = [sorted(set(self.caller.roles)), tool.id in self.tools, tool.result.fields, entries]
        return sha256(repr(seen).encode()).hexdigest()[:32]

    def _is_true(self, condition: str | None, place: str, arguments: dict[str, Any]) -> bool:
        try:
            return condition is None or holds(condition, args=arguments, caller=self._identity)
        except ExpressionFailed as failure:
            raise Denied(_NOT_THESE_ARGUMENTS, place, f"`{condition}` fails: {failure}") from None

    def _pinned_value(self, leaf: Parameter, source: str, place: str) -> Any:
        message = f"{leaf.name} is pinned to the caller, who has no such value"
        try:
            value = evaluate(source, caller=self._identity)
        except ExpressionFailed as failure:
            raise Denied(message, place, f"`{source}` fails: {failure}") from None
        items = value if leaf.many and isinstance(value, list) else [value]
        typed = [None if item is None else typed_value(item, leaf) for item in items]
        # An empty list often means "no filter" to the tool.
        if not typed or None in typed:
            raise Denied(message, place, f"`{source}` gives no valid {leaf.name}")
        return typed if leaf.many else typed[0]


def _put(arguments: dict[str, Any], leaf: Parameter, value: Any) -> bool:
    """False if another value is in the way."""
    holder = arguments
    for key in leaf.path[:-1]:
        holder = holder.setdefault(key, {})
        if not isinstance(holder, dict):
            return False
    given = holder.get(leaf.path[-1])
    holder[leaf.path[-1]] = value
    return given is None or bool(given == value)

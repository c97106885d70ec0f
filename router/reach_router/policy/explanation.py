"""What policy would say of a call, and which entry says it."""

from typing import Any, Literal

from pydantic import BaseModel, ConfigDict, Field

from reach_router.catalog.tool import Tool
from reach_router.policy.access import Access
from reach_router.policy.permit import Denied, Permit

Verdict = Literal["allowed", "approval_required", "conditional", "forbidden"]


class Explanation(BaseModel):
    """Policy's verdict on a call, and the entry that decides it."""

    model_config = ConfigDict(frozen=True)

    verdict: Verdict
    entry: str | None  # file and line
    reason: str
    arguments: dict[str, Any] = Field(default_factory=dict)
    approvers: tuple[str, ...] = ()
    rows: tuple[str, ...] = ()
    mask: tuple[str, ...] = ()
    rate: str | None = None


def explain(access: Access, tool: Tool, arguments: dict[str, Any] | None) -> Explanation:
    """Without `arguments`, conditions on them are named, not evaluated."""
    try:
        access.require(tool)
        pinned = tool.with_defaults(access.pin(tool, arguments or {}))
        conditions = _conditions(access, tool) if arguments is None else []
        if conditions:
            granting = [clause for clause in access.clauses(tool) if not clause.grant.deny]
            reason = f"it depends on the arguments: {'; '.join(conditions)}"
            return _on_terms("conditional", reason, access.terms(granting, pinned, {}))
        permit = access.permit(tool, pinned)
    except Denied as denied:
        return Explanation(verdict="forbidden", entry=denied.entry, reason=denied.reason)
    if permit.approvers:
        return _on_terms("approval_required", f"{' and '.join(permit.approvers)} must approve", permit)
    return _on_terms(
        "allowed", "admin holds every grant" if access.is_admin else "the entry grants it", permit
    )


def _conditions(access: Access, tool: Tool) -> list[str]:
    clauses = access.clauses(tool)
    found = [
        f"{clause.place} {'denies' if clause.grant.deny else 'grants'} when `{clause.grant.when}`"
        for clause in clauses
        if clause.reads_arguments
    ]
    approvals = [tool.approval, *(clause.grant.approval for clause in clauses)]
    return found + [f"{one.role} must approve when `{one.when}`" for one in approvals if one and one.when]


def _on_terms(verdict: Verdict, reason: str, permit: Permit) -> Explanation:
    return Explanation(
        verdict=verdict,
        entry=permit.entry,
        reason=reason,
        arguments=permit.arguments,
        approvers=permit.approvers,
        rows=permit.rows,
        mask=permit.mask,
        rate=str(permit.rate) if permit.rate else None,
    )

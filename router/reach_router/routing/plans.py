"""A plan on its way into a decision: checked as a caller's own would be."""

from typing import TYPE_CHECKING, Any

from reach_router.catalog.catalog import Catalog
from reach_router.core.decision import ADMIN, Caller, Decision
from reach_router.core.errors import ProjectError
from reach_router.core.plan import Plan
from reach_router.core.settings import Limits
from reach_router.language.clock import Clock
from reach_router.language.request import Request
from reach_router.matching.arguments.binder import Binder
from reach_router.policy.access import Access, Policy

if TYPE_CHECKING:
    from reach_router.plans.check.check import Checker


def checker(catalog: Catalog, binder: Binder, access: Access, clock: Clock, limits: Limits) -> "Checker":
    from reach_router.plans.check.check import Checker

    return Checker(catalog, lambda tool: binder.knowledge(tool).profile, access, clock, limits)


def check_named_plans(catalog: Catalog, binder: Binder, policy: Policy, limits: Limits) -> None:
    """Raises `ProjectError`."""
    problems = []
    for name, named in catalog.plans.items():
        check = checker(
            catalog, binder, policy.access(Caller(roles=[ADMIN])), Request.undated("").clock, limits
        )
        numbers = {step.id: number for number, step in enumerate(named.plan.steps)}
        for fault in check.faults(named.plan, unbound=True):
            place = named.place.at("steps", numbers[fault.step]) if fault.step in numbers else named.place
            problems.append(place.problem(f"{name}: {fault}"))
    if problems:
        raise ProjectError(problems)


def as_plan(draft: Decision, plan: Plan, **fields: Any) -> Decision:
    settled: dict[str, Any] = {"tool": None, "missing": [], "issues": [], "question": None, "options": []}
    return draft.model_copy(update={"status": "plan", "plan": plan, **settled, **fields})

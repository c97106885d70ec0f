"""Templates, as a curator reviews them."""

from collections.abc import Iterable
from typing import Any, Literal

from reach_router.catalog.catalog import Catalog
from reach_router.core.decision import Caller, Result
from reach_router.execution.audit.writing import AuditEntry
from reach_router.routing.learning.export import as_named_plan, as_rule
from reach_router.routing.learning.store import TemplateRecord
from reach_router.routing.learning.template import PlanTemplate, Template
from reach_router.storage.database import Database

TemplateAction = Literal["approve", "retire", "forget"]


def described(record: TemplateRecord, catalog: Catalog) -> dict[str, Any]:
    template = record.template
    return {
        "id": template.id,
        "state": record.state if record.state == "retired" or template.suits(catalog) else "suspended",
        "tool": template.tool,
        "sentence": template.sentence,
        "set": template.fixed,
        "excused": sorted({code for code, _ in template.excused}),
        "taught": record.taught,
        "agents": _agents(record),
        "successes": record.successes,
        "used_at": record.used_at.isoformat(timespec="seconds"),
    } | ({"plan": template.plan.written()} if isinstance(template, PlanTemplate) else {})


def record_review(database: Database, who: Caller, action: TemplateAction, template: Template) -> None:
    """In the audit trail, since it changes what later requests become."""
    entry = AuditEntry(database, f"{action}_template", who)
    entry.note_call(template.tool)
    entry.note(message=f"template {template.id}: {template.sentence}")
    entry.finish(Result(request_id=entry.request_id, ok=True))


def _agents(record: TemplateRecord) -> list[str]:
    """Who proposed it or, if nobody confirmed it, whom it serves."""
    return [record.proposal.agent] if record.proposal else sorted(record.template.agents or ())


def as_rules(
    records: Iterable[TemplateRecord], catalog: Catalog
) -> tuple[dict[str, list[dict[str, Any]]], list[str]]:
    """The active templates as a file of rules, and the ids of those that no rule can express."""
    active = [one.template for one in records if one.state == "active" and one.template.suits(catalog)]
    plans, rules, left_out = [], [], []
    # The wordiest first, as the first rule that matches wins. The order is stable, so that diffs are small.
    for template in sorted(active, key=lambda one: (-len(one.keys), one.tool, one.sentence)):
        tool = catalog[template.tools[0]]
        if isinstance(template, PlanTemplate) and (named := as_named_plan(template, tool)):
            plans.append(named[0])
            rules.append(named[1])
        elif not isinstance(template, PlanTemplate) and (rule := as_rule(template, tool)):
            rules.append(rule)
        else:
            left_out.append(template.id)
    return ({"plans": plans} if plans else {}) | {"rules": rules}, left_out

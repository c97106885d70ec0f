"""Templates as ordinary rules."""

import re
from typing import Any

import re2

from reach_router.catalog.schema import nest
from reach_router.catalog.tool import Tool
from reach_router.routing.learning.template import Gap, PlanTemplate, Template

_SENTENCE_SYNTAX = re.compile(r"[()\[\]{}<>|;\\]")


def as_rule(template: Template, tool: Tool) -> dict[str, Any] | None:
    """`None` where a rule would read a value differently, or cannot name its parameter."""
    if any(gap.form == "figure" for gap in template.gaps):
        return None
    rule: dict[str, Any] = {"tool": template.tool}
    words = "".join(part for part in template.wording if isinstance(part, str))
    names = [name for gap in template.gaps for name in gap.parameters]
    if len(names) == len(template.gaps) and not _SENTENCE_SYNTAX.search(words):
        rule["sentences"] = [" ".join(template.sentence.split())]
    elif all(name.isidentifier() and name.isascii() for name in names):
        rule["regex"] = "".join(map(_as_regex, template.wording))
    else:
        return None
    if template.fixed:
        rule["set"] = nest({tool.leaves[name]: value for name, value in template.fixed.items()})
    return rule


def as_named_plan(template: PlanTemplate, tool: Tool) -> tuple[dict[str, Any], dict[str, Any]] | None:
    """The plan and its rule. An input takes its type from a parameter, and has one place in the rule."""
    names = [name for gap in template.gaps for name in gap.parameters]
    typed = all(use.tool for uses in template.uses for use in uses)
    rule = as_rule(template, tool) if typed and len(set(names)) == len(names) else None
    if rule is None:
        return None
    name = f"learned_{template.id}"
    del rule["tool"]
    return {"name": name} | template.plan.written(), {"plan": name} | rule


def _as_regex(part: str | Gap) -> str:
    if isinstance(part, str):
        return r"\s+".join(map(re2.escape, re.split(r"\s+", part)))
    # Groups within each other give one phrase to both ends of a range.
    return "".join(f"(?P<{name}>" for name in part.parameters) + ".+?" + ")" * len(part.parameters)

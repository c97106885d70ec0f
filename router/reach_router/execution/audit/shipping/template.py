"""The index template: the type of each field of a shipped record."""

from typing import Any

_KEYWORDS = (
    "ecs.version log.level service.name user.name user.roles organization.id rule.name error.code "
    "event.id event.kind event.category event.type event.action event.outcome event.dataset "
    "reach.conversation reach.reference reach.approved_by reach.resolved_by reach.plan reach.step "
    "reach.tool.id reach.tool.version reach.decision.status reach.decision.stage reach.decision.missing "
    "reach.decision.issues reach.decision.template"
)
FIELDS = {
    "@timestamp": "date",
    **dict.fromkeys(_KEYWORDS.split(), "keyword"),
    **dict.fromkeys(["message", "error.message", "reach.text", "reach.arguments"], "text"),
    **dict.fromkeys(
        ["event.duration", "reach.decision.llm_calls", "reach.result.total", "reach.result.bytes"], "long"
    ),
    "reach.decision.confidence": "float",
    **dict.fromkeys(["reach.result.truncated", "reach.continued"], "boolean"),
}
_LONGEST_KEYWORD = 1_024  # a longer one is stored but not indexed, where Lucene would refuse the document
_PRIORITY = 200  # above Elasticsearch's own template for logs-*-*, which would make a data stream


def index_pattern(index: str) -> str:
    """With the year's first digit, so that `audit` does not take in `audit-staging`."""
    return f"{index}-2*"


def index_template(index: str) -> dict[str, Any]:
    mappings: dict[str, Any] = {
        "dynamic": False,
        "dynamic_templates": [{"stages": {"path_match": "reach.timings_ms.*", "mapping": {"type": "float"}}}],
    }
    for name, kind in FIELDS.items():
        field = mappings
        for part in name.split("."):
            field = field.setdefault("properties", {}).setdefault(part, {})
        field |= {"type": kind} | ({"ignore_above": _LONGEST_KEYWORD} if kind == "keyword" else {})
    mappings["properties"]["reach"]["properties"]["timings_ms"] = {"type": "object", "dynamic": True}
    return {
        "index_patterns": [index_pattern(index)],
        "priority": _PRIORITY,
        "template": {"mappings": mappings},
    }

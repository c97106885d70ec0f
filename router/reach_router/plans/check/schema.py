"""The plan format as JSON Schema, for editors and other programs."""

from typing import Any

from reach_router.core.plan import Plan


def plan_schema() -> dict[str, Any]:
    schema = Plan.model_json_schema()
    schema["properties"]["$schema"] = {"type": "string"}
    return {"$schema": "https://json-schema.org/draft/2020-12/schema", **schema, "title": "Reach plan"}

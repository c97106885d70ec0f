"""Tools in the forms that LLM providers take."""

import re
from collections import Counter
from collections.abc import Collection
from copy import deepcopy
from hashlib import sha256
from typing import Any, Literal

from reach_router.catalog.provider_schema import for_provider
from reach_router.catalog.tool import Tool

ToolFormat = Literal["openai", "anthropic", "mcp"]

# The narrowest of the providers' rules, so that one name serves them all.
_LONGEST_NAME = 64
_FITS = re.compile(rf"[A-Za-z_][A-Za-z0-9_-]{{0,{_LONGEST_NAME - 1}}}")


def export_names(tool_ids: Collection[str]) -> dict[str, str]:
    """`order.query` → `order_query`. A digest is added where that is too long or could be another's."""
    plain = {tool_id: re.sub(r"[^A-Za-z0-9_-]", "_", tool_id) for tool_id in tool_ids}
    claims = Counter(plain.values())
    names = {}
    for tool_id, name in plain.items():
        if _FITS.fullmatch(name) and (name == tool_id or (claims[name] == 1 and tool_id.isascii())):
            names[tool_id] = name
        else:
            digest = sha256(tool_id.encode()).hexdigest()[:8]
            stem = name if name[0].isalpha() else f"tool_{name.strip('_')}"
            names[tool_id] = f"{stem[: _LONGEST_NAME - 9]}_{digest}"
    return names


def export(tool: Tool, name: str, form: ToolFormat, supplied: Collection[str] = ()) -> dict[str, Any]:
    """`supplied` are parameters that policy fills in, so that the agent need not."""
    schema = {"type": "object", "properties": {}, **deepcopy(tool.parameters)}
    if supplied and "required" in schema:
        schema["required"] = [key for key in schema["required"] if key not in supplied]
    described = {"name": name, "description": tool.description}
    if form == "openai":
        return {"type": "function", "function": described | {"parameters": for_provider(schema, {})}}
    if form == "anthropic":
        return described | {"input_schema": for_provider(schema, tool.plain_names)}
    hints = {"readOnlyHint": not tool.writes, "idempotentHint": tool.effect != "write"}
    return described | {"inputSchema": schema, "annotations": hints}


def for_any_provider(tool: Tool, name: str) -> dict[str, Any]:
    """OpenAI's form, which litellm translates, within the rules of the strictest."""
    strict = export(tool, name, "anthropic")
    function = {"name": name, "description": tool.description, "parameters": strict["input_schema"]}
    return {"type": "function", "function": function}

"""Pydantic's findings, in the words of Reach's other messages."""

import re
from collections.abc import Mapping
from typing import Any

_KINDS = {
    "string": "text",
    "int": "a whole number",
    "float": "a number",
    "bool": "true or false",
    "list": "a list",
    "tuple": "a list",
    "dict": "a mapping of keys to values",
    "model": "a mapping of keys to values",
    "datetime": "a date and time, such as 2026-03-11T10:00",
}
_CAUSES = {
    "missing": "it is required",
    "extra_forbidden": "there is no such field",
    "json_invalid": "it is not JSON",
    "string_pattern_mismatch": "it is not written as it must be",
    "string_unicode": "it holds half a character",
    "string_too_long": "it is longer than the limit of {max_length:,} characters",
    "too_long": "there are more than the limit of {max_length:,}",
    "too_short": "there must be at least {min_length:,}",
}


def plain_cause(detail: Mapping[str, Any]) -> str:
    """Of one of a `ValidationError`'s `errors()`. It does not name the field."""
    kind: str = detail["type"]
    if kind == "too_long" and isinstance(detail["input"], str):  # text that a validator has passed on
        kind = "string_too_long"
    if kind in _CAUSES:
        return _CAUSES[kind].format_map(detail.get("ctx") or {})
    wanted, _, fault = kind.partition("_")
    if wanted in _KINDS and fault.endswith(("type", "parsing", "float")):
        return f"it must be {_KINDS[wanted]}"
    return re.sub(r"^\w+ should ", "it must ", detail["msg"].removeprefix("Value error, "))

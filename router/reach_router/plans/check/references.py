"""`${…}` in a step's arguments: finding, filling and escaping it."""

import json
import re
from collections.abc import Iterator, Mapping
from typing import Any

from pydantic_core import to_jsonable_python

from reach_router.catalog.expressions import ExpressionFailed
from reach_router.core.errors import QUOTED_NAME, QUOTED_TEXT
from reach_router.plans.check.expressions import STRING, Expression, Path, expression

_OPENING = re.compile(r"\$\$\{|\$\{")
_BRACE = re.compile(rf"{STRING}|[{{}}]")


def pieces(text: str) -> list[str | Expression]:
    """The text, cut at its references. `$${` is a literal `${`. Raises `ValueError`."""
    found: list[str | Expression] = []
    position = 0
    while opening := _OPENING.search(text, position):
        found.append(text[position : opening.start()])
        if opening[0] == "$${":
            found.append("${")
            position = opening.end()
            continue
        position = _closing(text, opening.end() - 1)
        inner = text[opening.end() : position - 1]
        doubled = inner.startswith("{") and inner.endswith("}") and not re.match(r"\{\s*[\"'}]", inner)
        found.append(expression(inner[1:-1] if doubled else inner))
    return [piece for piece in [*found, text[position:]] if piece != ""]


def _closing(text: str, start: int) -> int:
    depth = 0
    for token in _BRACE.finditer(text, start):
        depth += {"{": 1, "}": -1}.get(token[0], 0)
        if depth == 0:
            return token.end()
    raise ValueError(
        f"{text[start - 1 :][:QUOTED_NAME]!r} has no closing brace; a literal ${{ is written $${{"
    )


def bare(source: str) -> Expression:
    """A condition or a loop's list, which is CEL whether or not it is wrapped in `${…}`."""
    source = source.strip()
    if source.startswith("{{") and source.endswith("}}"):
        return expression(source[2:-2])
    if "${" not in re.sub(STRING, "", source):
        return expression(source)
    parts = pieces(source)
    if len(parts) == 1 and isinstance(parts[0], Expression):
        return parts[0]
    return expression("".join(part if isinstance(part, str) else f"({part.source})" for part in parts))


def sole(value: Any) -> Expression | None:
    """The reference that is all of a value, and so keeps its type."""
    parts = pieces(value) if isinstance(value, str) else []
    return parts[0] if len(parts) == 1 and isinstance(parts[0], Expression) else None


def strings(value: Any, path: Path = ()) -> Iterator[tuple[Path, str]]:
    if isinstance(value, str):
        yield path, value
    elif isinstance(value, dict | list):
        for key, inner in value.items() if isinstance(value, dict) else enumerate(value):
            yield from strings(inner, (*path, key))


def within(value: Any) -> list[Expression]:
    return [piece for _, text in strings(value) for piece in pieces(text) if isinstance(piece, Expression)]


def literal(value: Any) -> Any:
    """A value as a plan must write it for none of its text to be taken for a reference."""
    if isinstance(value, dict):
        return {key: literal(inner) for key, inner in value.items()}
    if isinstance(value, list):
        return [literal(inner) for inner in value]
    return value.replace("${", "$${") if isinstance(value, str) else value


def filled(value: Any, scope: Mapping[str, Any]) -> Any:
    """What a reference gives is data, and is never read for references again. Raises `ExpressionFailed`."""
    if isinstance(value, dict):
        return {key: filled(inner, scope) for key, inner in value.items()}
    if isinstance(value, list):
        return [filled(inner, scope) for inner in value]
    if not isinstance(value, str):
        return value
    if reference := sole(value):
        return evaluated(reference, scope)
    return "".join(piece if isinstance(piece, str) else _text(piece, scope) for piece in pieces(value))


def evaluated(reference: Expression, scope: Mapping[str, Any]) -> Any:
    try:
        return to_jsonable_python(reference.value(scope), bytes_mode="base64", fallback=str)
    except ExpressionFailed as failure:
        raise ExpressionFailed(f"`{reference.source}` fails: {str(failure)[:QUOTED_TEXT]}") from None


def _text(reference: Expression, scope: Mapping[str, Any]) -> str:
    value = evaluated(reference, scope)
    if value is None:
        raise ExpressionFailed(f"`{reference.source}` is null")
    return value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)

"""Literals between a pair of marks: quotations, JSON and tuples."""

import ast
import json
import re
from collections.abc import Iterator
from typing import Any

from reach_router.language.spans import Span
from reach_router.language.text import Text

# Every repetition is bounded or stops at its own opening mark, which keeps the scans linear.
_QUOTE_PAIRS = ('""', "“”", "「」", "『』", "《》", "‘’", "``")
_QUOTED = re.compile(
    r"```(?:[a-z]{1,12}\n)?([^`]+)```|"
    + "|".join(f"{pair[0]}([^{pair}]+){pair[1]}" for pair in _QUOTE_PAIRS)
    + r"|(?<![A-Za-z0-9])['‘]((?:[^'‘\n]|(?<=[A-Za-z])'(?=[A-Za-z])){1,500}?)'(?![A-Za-z0-9])"
)
_NUMBER = r"-?(?:0|[1-9][0-9]{0,15})(?:\.[0-9]{1,15})?"
_TUPLE = re.compile(rf"\({_NUMBER}(?:, ?{_NUMBER}){{1,20}}\)")
_BRACKET = re.compile(r'"(?:[^"\\\n]|\\.){0,500}"|[\[\]{}]')
_MOST_JSON_DEPTH = 32


def find_quoted(text: Text) -> Iterator[Span]:
    """The span covers the quotation marks, and `figure` what is between them."""
    for match in _QUOTED.finditer(text.plain):
        inner = match.span(match.lastindex or 0)
        if value := text.words(*inner).strip():
            yield Span("quoted", *match.span(), value, figure=inner)


def find_tuples(text: Text) -> Iterator[Span]:
    """(2, -3) may be one list, or a number for each of two parameters."""
    for match in _TUPLE.finditer(text.lower):
        yield Span("json", *match.span(), json.loads(f"[{match[0][1:-1]}]"))


def find_json(text: Text) -> Iterator[Span]:
    depth = deepest = start = 0
    for match in _BRACKET.finditer(text.plain):
        if match[0] in "[{":
            if depth == 0:
                start, deepest = match.start(), 0
            depth += 1
            deepest = max(deepest, depth)
        elif depth and match[0] in "]}":
            depth -= 1
            if depth == 0 and deepest <= _MOST_JSON_DEPTH:
                value = parse_json(text.words(start, match.end()))
                yield from [] if value is None else [Span("json", start, match.end(), value)]


def parse_json(written: str) -> Any:
    """JSON, or the same as Python prints it. `None` if it is neither."""
    for parse in (json.loads, ast.literal_eval):
        try:
            return json.loads(json.dumps(parse(written), allow_nan=False))
        except (ValueError, SyntaxError, TypeError, RecursionError):
            continue
    return None

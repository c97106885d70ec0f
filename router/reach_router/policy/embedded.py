"""JSON that comes as text, as in the `{"result": "[…]"}` of many MCP servers."""

import json
import re
from collections.abc import Callable
from contextlib import suppress
from typing import Any

_START = re.compile(r'\{\s*"|\[\s*[\[{"]')
_DECODER = json.JSONDecoder()
_MOST_FALSE_STARTS = 100  # each costs a pass over the text


def parsed(text: str) -> Any:
    """The object, list or quoted text that the whole text is, or `None`."""
    if text.lstrip().startswith(("{", "[", '"')):
        with suppress(ValueError, RecursionError):
            return json.loads(text)
    return None


def written(value: Any) -> str:
    return json.dumps(value, ensure_ascii=False)


def rewritten(text: str, change: Callable[[Any], Any]) -> tuple[str, str]:
    """The text with each JSON value in it changed, and the part of it that is no JSON."""
    if (whole := parsed(text)) is not None:
        changed = change(whole)
        return text if changed == whole else written(changed), ""
    pieces, rest, copied, position, false_starts = [], [], 0, 0, 0
    while false_starts < _MOST_FALSE_STARTS and (start := _START.search(text, position)):
        try:
            value, position = _DECODER.raw_decode(text, start.start())
        except (ValueError, RecursionError):
            position, false_starts = start.start() + 1, false_starts + 1
            continue
        rest.append(text[copied : start.start()])
        changed = change(value)
        pieces += [rest[-1], text[start.start() : position] if changed == value else written(changed)]
        copied = position
    return "".join([*pieces, text[copied:]]), "".join([*rest, text[copied:]])

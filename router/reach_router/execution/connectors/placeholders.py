"""`{name}` in an execution's strings. Braces that name no parameter are ordinary text."""

import json
import re
from collections.abc import Callable, Sequence
from typing import Any

from reach_router.execution.connectors.base import Call, bad_argument

PLACEHOLDER = re.compile(r"\{([^{}]+)\}")

Words = Sequence[str | Sequence[str]]
Render = Callable[[str, Any], str]


def as_text(value: Any) -> str:
    return value if isinstance(value, str) else json.dumps(value, ensure_ascii=False, separators=(",", ":"))


def argument(call: Call, name: str) -> Any:
    """The value for a place that names a parameter: what was given, even null, or else its default."""
    leaf = call.tool.leaves.get(name)
    value: Any = call.arguments
    for key in leaf.path if leaf else [name]:
        if not isinstance(value, dict):
            return None
        if key not in value:
            return call.tool.defaults.get(name)
        value = value[key]
    return value


def names_in(call: Call, template: str) -> list[str]:
    return [name for name in PLACEHOLDER.findall(template) if _is_parameter(call, name)]


def is_complete(call: Call, template: str) -> bool:
    return all(argument(call, name) is not None for name in names_in(call, template))


def fill(call: Call, template: str, render: Render = lambda _, value: as_text(value)) -> str:
    """In one pass, so that braces in a value are never filled themselves."""

    def replace(match: re.Match[str]) -> str:
        name = match[1]
        if not _is_parameter(call, name):
            return match[0]
        if (value := argument(call, name)) is None:
            raise bad_argument(name, "it is required")
        return render(name, value)

    return PLACEHOLDER.sub(replace, template)


def given_words(call: Call, words: Words) -> list[str]:
    """The templates, without any word or inner list of words that names an absent argument."""
    groups = [[word] if isinstance(word, str) else word for word in words]
    return [word for group in groups if all(is_complete(call, word) for word in group) for word in group]


def expand(call: Call, word: str) -> list[Any]:
    """One value, unless the word is nothing but the placeholder of a list."""
    names = names_in(call, word)
    if not names or word != f"{{{names[0]}}}":
        return [fill(call, word)]
    value = argument(call, names[0])
    return value if isinstance(value, list) else [value]


def _is_parameter(call: Call, name: str) -> bool:
    declared = call.tool.parameters.get("properties") or ()
    return name in call.tool.leaves or name in declared or (not declared and name in call.arguments)

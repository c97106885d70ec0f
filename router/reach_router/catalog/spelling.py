"""Entries as they were meant, where only the tools can tell: 01234 as text, `Status` as `status`."""

import re
from collections.abc import Callable, Collection, Mapping
from fnmatch import filter as glob_filter
from typing import Any

from reach_router.catalog.csvfile import plain
from reach_router.catalog.entries import Model, validate
from reach_router.catalog.files import Key, Place
from reach_router.catalog.grants import Grant
from reach_router.catalog.schema import Parameter
from reach_router.catalog.servers import McpServer
from reach_router.catalog.tables import Rule, RuleTest, Synonym
from reach_router.catalog.tool import Tool
from reach_router.core.errors import Problem
from reach_router.core.plan import Plan

Path = tuple[Key, ...]
Tools = Mapping[str, tuple[Tool, Place]]

_WORDS_OF_EXECUTION = ("headers", "args", "command", "tool")
_GROUPED = re.compile(r"[+-]?[1-9]\d{0,2}([,' \u00a0\u202f])\d{3}(?:\1\d{3})*(\.\d+)?")


def entry_of(
    model: type[Model], data: Any, place: Place, tools: Tools, problems: list[Problem]
) -> Model | None:
    entry = validate(model, data, place, problems)
    spelt = respelled(entry, data, place, tools)
    return entry if entry is None or spelt is data else validate(model, spelt, place, problems)


def respelled(entry: Any, data: Any, place: Place, tools: Tools) -> Any:
    """`data`, of which `entry` was made, with each number that stands for text as the file spells it."""
    spellings = place.document.spellings
    for key in place.path:
        spellings = spellings.get(str(key)) if isinstance(spellings, dict) else None
    return _replaced(data, spellings, (), lambda path: _is_text(entry, path, tools)) if spellings else data


def _replaced(data: Any, spellings: Any, path: Path, is_text: Callable[[Path], bool]) -> Any:
    def inner(key: Key, value: Any) -> Any:
        return _replaced(value, spellings.get(str(key)), (*path, key), is_text)

    if not isinstance(spellings, dict):
        return spellings if spellings and is_text(path) else data
    if isinstance(data, list):
        return [inner(index, item) for index, item in enumerate(data)]
    return {key: inner(key, value) for key, value in data.items()} if isinstance(data, dict) else data


def _is_text(entry: Any, path: Path, tools: Tools) -> bool:
    def tool(name: str | None) -> Tool | None:
        return tools[name][0] if name and name in tools else None

    match entry, path:
        case Tool(), ("function", *rest):
            return _is_text(entry, tuple(rest), tools)
        case Tool(), ("examples", _, *rest):
            return _in_example(entry, rest)
        case Tool(), ("execution", key, *_):
            return key in _WORDS_OF_EXECUTION
        case Tool(), (key, *_):
            return key in ("tool", "name", "id", "title", "version", "owner", "tags", "negativeExamples")
        case McpServer(), (key, *_):
            return key in _WORDS_OF_EXECUTION
        case Synonym(), ("value",):
            return any(
                leaf.types == {"string"} for leaf in _leaves(_named(entry.tool, tools), entry.parameter)
            )
        case Rule(), ("set", *rest):
            return _takes_text(tool(entry.tool), rest)
        case Rule(), ("tests", int(index), *rest):
            return _in_example(tool(entry.tests[index].tool or entry.tool), rest)
        case RuleTest(), _:
            return _in_example(tool(entry.tool), list(path))
        case Plan(), ("steps", int(index), "arguments", *rest):
            return _takes_text(tool(entry.steps[index].tool), rest)
        case Synonym() | Rule() | Grant(), (key, *_):
            return str(key).removesuffix("s") in ("tool", "phrase", "sentence", "role", "tenant")
    return False


def _in_example(tool: Tool | None, path: list[Key]) -> bool:
    return path in ([], ["text"]) or (path[0] == "arguments" and _takes_text(tool, path[1:]))


def _takes_text(tool: Tool | None, path: list[Key]) -> bool:
    leaf = tool.leaves.get(".".join(key for key in path if isinstance(key, str))) if tool else None
    return leaf is not None and leaf.types == {"string"}


def as_meant(synonym: Synonym, tools: Tools) -> Synonym:
    """With its tool, parameter and number as the catalogue spells them. Raises `ValueError`."""
    pattern, parameter, value = synonym.tool, synonym.parameter, synonym.value
    if not (named := _named(pattern, tools)):
        other = pattern.lower() if "*" in pattern else _only_like(pattern, tools)
        pattern = other if (named := _named(other, tools)) else pattern
    if not _leaves(named, parameter):
        parameter = _only_like(parameter, {name for tool in named for name in tool.leaves})
    types = {kind for leaf in _leaves(named, parameter) for kind in leaf.types or {"any"}}
    if types and types <= {"integer", "number"} and isinstance(value, str):
        value = _number(value, whole="number" not in types)
    return synonym.model_copy(update={"tool": pattern, "parameter": parameter, "value": value})


def _named(pattern: str, tools: Tools) -> list[Tool]:
    return [tools[name][0] for name in ([pattern] if pattern in tools else glob_filter(tools, pattern))]


def _leaves(tools: list[Tool], parameter: str) -> list[Parameter]:
    return [tool.leaves[parameter] for tool in tools if parameter in tool.leaves]


def _only_like(written: str, names: Collection[str]) -> str:
    alike = [name for name in names if plain(name) == plain(written)]
    return alike[0] if len(alike) == 1 else written


def _number(cell: str, *, whole: bool) -> str:
    """As JSON would write it, if a spreadsheet has only formatted it."""
    if re.fullmatch(r"[+-]?[1-9]\d{0,2}" + (r"\.000" if whole else r",\d{3}"), cell):
        large, small = re.sub("[.,]", "", cell), float(cell.replace(",", "."))
        raise ValueError(f"{cell!r} has two readings; write {large} or {small:g}")
    if grouped := _GROUPED.fullmatch(cell):
        cell = cell.replace(grouped[1], "")
    integer = re.fullmatch(r"([+-]?\d{1,30})(\.0+)?", cell)
    return str(int(integer[1])) if integer and (whole or not integer[2]) else cell

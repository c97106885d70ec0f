"""The CEL of a plan: what an expression reads, and whether it is safe to run."""

import re
from collections.abc import Mapping
from dataclasses import dataclass
from functools import lru_cache
from typing import Any

from reach_router.catalog.expressions import (
    EXPRESSIONS_KEPT,
    ExpressionFailed,
    evaluate_in,
    names_in,
    new_context,
)
from reach_router.core.errors import QUOTED_TEXT

STRING = r"""(?:"(?:[^"\\]|\\.)*"|'(?:[^'\\]|\\.)*')"""
TYPE_NAMES = frozenset({"int", "uint", "double", "bool", "string", "bytes", "list", "map", "type"})

_LONGEST = 1_000
_DEEPEST = 16  # the parser recurses, in native code
_MOST_OPERATORS = 100
_MOST_LOOPS = 4
_LOOP = r"\.\s*(?:all|exists|exists_one|existsOne|map|filter)\s*\(\s*(?P<variable>\w+)\s*,"
_PATH = rf"(?P<root>[A-Za-z_]\w*)(?P<path>(?:\.\w+\b(?!\s*\()|\[{STRING}\]|\[\d+\])*)"
_TOKEN = re.compile(rf"{STRING}|{_LOOP}|\.\s*\w+|\d\w*|{_PATH}|\S")
_KEY = re.compile(rf"\.(\w+)|\[({STRING})\]|\[(\d+)\]")
# Forms in which text could pass for code, or code for text, in the scan below.
_UNSCANNABLE = re.compile(rf"""\b[rRbB]+["']|\"\"\"|'''|//|{STRING}""")

Path = tuple[str | int, ...]


class LoopScope(dict[str, Any]):
    """The variables of a loop's expressions.

    Copies a value to the library once, and not for each item. For one thread.
    """

    def __init__(self, values: Mapping[str, Any]) -> None:
        super().__init__(values)
        self._context = new_context()
        self._copied: dict[str, Any] = {}

    def context(self, read: Mapping[str, Any]) -> Any:
        for name, value in read.items():
            if name not in self._copied or self._copied[name] is not value:
                try:
                    self._context.add_variable(name, value)
                except Exception as error:  # of a different built-in type for each cause
                    raise ExpressionFailed(str(error)) from None
                self._copied[name] = value
        return self._context


@dataclass(frozen=True)
class Expression:
    """A checked CEL expression, and the paths that it reads."""

    source: str
    paths: tuple[Path, ...]  # each name that it reads, with the fields and indexes that follow
    functions: frozenset[str]

    @property
    def names(self) -> set[str]:
        return {str(path[0]) for path in self.paths}

    def value(self, scope: Mapping[str, Any]) -> Any:
        """Raises `ExpressionFailed`. Only what is read is passed, since the library copies each value."""
        read = {name: scope[name] for name in self.names if name in scope}
        return evaluate_in(self.source, scope.context(read) if isinstance(scope, LoopScope) else read)


@lru_cache(maxsize=EXPRESSIONS_KEPT)
def expression(source: str) -> Expression:
    """Raises `ValueError`."""
    source = source.strip()
    if len(source) > _LONGEST:
        raise ValueError(f"an expression is limited to {_LONGEST:,} characters")
    for found in _UNSCANNABLE.finditer(source):
        if found[0] in ('"""', "'''") or found[0][0] not in "\"'":
            raise ValueError(
                f"{source[:QUOTED_TEXT]!r}: comments and raw, byte or triple-quoted strings are not allowed"
            )
    paths = _scan(source)
    names = names_in(source)
    free = set(names["variables"]) - TYPE_NAMES
    functions = frozenset(name for name in names["functions"] if name[0].isalpha())
    return Expression(source, tuple(dict.fromkeys(path for path in paths if path[0] in free)), functions)


def _scan(source: str) -> list[Path]:
    paths: list[Path] = []
    opened: list[str | None] = []  # for each open bracket, the variable of its loop
    loops = operators = 0
    previous = None
    for token in _TOKEN.finditer(source):
        bound = [name for name in opened if name]
        if token["variable"]:
            # A loop over all rows within a loop over all rows could run for hours.
            if bound and (previous is None or previous["root"] != bound[-1] or not previous["path"]):
                raise ValueError(
                    f"{source[:QUOTED_TEXT]!r}: a loop within a loop may only go over a field of its item"
                )
            loops += 1
            opened.append(token["variable"])
        elif token["root"]:
            if token["root"] not in bound:
                paths.append((token["root"], *map(_key, _KEY.finditer(token["path"]))))
        elif token[0] in "([{":
            opened.append(None)
        elif token[0] in ")]}":
            del opened[-1:]
        else:
            operators += 1
        if len(opened) > _DEEPEST or loops > _MOST_LOOPS or operators > _MOST_OPERATORS:
            limit = f"{_MOST_LOOPS} loops, {_DEEPEST} levels of brackets and {_MOST_OPERATORS} other parts"
            raise ValueError(f"an expression is limited to {limit}")
        previous = token
    return paths


def _key(found: re.Match[str]) -> str | int:
    return found[1] or (found[2][1:-1] if found[2] else int(found[3]))

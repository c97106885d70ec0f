"""YAML as a project's files use it."""

import json
import re
from collections.abc import Iterator
from typing import Any

from ruamel.yaml import YAML, MappingNode, Node, ScalarNode, SequenceNode
from ruamel.yaml.constructor import SafeConstructor
from ruamel.yaml.error import MarkedYAMLError, YAMLError

from reach_router.core.errors import QUOTED_TEXT, Problem, ProjectError

_TEXT = "tag:yaml.org,2002:str"
_TYPED = tuple(f"tag:yaml.org,2002:{name}" for name in ("int", "float", "bool"))
_VALUE_KEYWORDS = ("enum", "const", "default", "example", "examples")
# `# ` starts a remark, but `order #4521` and `order # 4521` were meant as text.
_NO_REMARK = re.compile(r"\s+#[^\s#]| # \d")


class _Constructor(SafeConstructor):
    """Everything here ends up as JSON, which has no dates."""

    def construct_text(self, node: Any) -> str:
        """Generators escape an emoji as in JSON, in two halves, which YAML leaves apart."""
        text: str = self.construct_scalar(node)
        return text if text.isascii() else text.encode("utf-16", "surrogatepass").decode("utf-16", "replace")

    def construct_mapping(self, node: Any, deep: bool = False) -> Any:
        """In a schema of strings, 01234 and 1.10 are no numbers."""
        mapping = super().construct_mapping(node, deep)
        if any(key in mapping for key in _VALUE_KEYWORDS) and _is_of_strings(node):
            for key, value in node.value:
                if key.value in _VALUE_KEYWORDS:
                    mapping[key.value] = self.construct_object(_as_text(value), deep=True)
        return mapping

    def construct_document(self, node: Any) -> Any:
        data = super().construct_document(node)
        return [data, self._spellings(node, {})]

    def _spellings(self, node: Node, known: dict[int, Any]) -> Any:
        if isinstance(node, ScalarNode):
            if node.tag not in _TYPED:
                return None
            value = self.yaml_constructors[node.tag](self, node)
            return None if json.dumps(value) == node.value else node.value
        if id(node) not in known:  # an alias shares the node of its anchor
            known[id(node)] = None
            found = {key: self._spellings(inner, known) for key, inner in _children(node).items()}
            known[id(node)] = {key: inner for key, inner in found.items() if inner}
        return known[id(node)]


_Constructor.add_constructor("tag:yaml.org,2002:timestamp", SafeConstructor.construct_yaml_str)
_Constructor.add_constructor(_TEXT, _Constructor.construct_text)


def _children(node: Node | None) -> dict[str, Node]:
    if isinstance(node, MappingNode):
        return {str(key.value): value for key, value in node.value}
    return {str(n): item for n, item in enumerate(node.value)} if isinstance(node, SequenceNode) else {}


def _is_of_strings(schema: Node) -> bool:
    def types(part: Node | None) -> set[str]:
        declared = _children(part).get("type")
        names = [declared] if isinstance(declared, ScalarNode) else _children(declared).values()
        return {str(name.value).lower() for name in names} - {"null"}

    own = types(schema)
    return (types(_children(schema).get("items")) if own == {"array"} else own) == {"string"}


def _as_text(node: Node) -> Node:
    """A copy, since an alias may use the node as a number elsewhere."""
    if isinstance(node, SequenceNode):
        return SequenceNode(node.tag, [_as_text(one) if one.tag in _TYPED else one for one in node.value])
    return ScalarNode(_TEXT, node.value) if node.tag in _TYPED else node


def load(text: str, name: str) -> list[Any]:
    """The data and, in a tree of the same shape, how each number was spelt where that would be lost."""
    yaml = YAML(typ="safe")
    yaml.Constructor = _Constructor
    try:
        return list(yaml.load(text) or [None, None])
    except MarkedYAMLError as error:
        mark = error.problem_mark or error.context_mark
        line, cause = mark.line + 1 if mark else 1, f"broken YAML: {error.problem or error.context}"
    except YAMLError as error:
        line, cause = 1, f"cannot be parsed: {error}"
    raise ProjectError([Problem(name, line, " ".join(cause.split())[:QUOTED_TEXT])])


def cut_short(text: str, keys: tuple[str, ...]) -> Iterator[tuple[int, str]]:
    """Each unquoted text under one of the keys that a ` #` ends: its line, and the text as it was meant."""
    lines, seen = text.split("\n"), set()
    pending: list[tuple[str, Node | None]] = [("", tree_of(text))]
    while pending:
        key, node = pending.pop()
        if isinstance(node, ScalarNode) and key in keys and not node.style:
            rest = lines[min(node.end_mark.line, len(lines) - 1)][node.end_mark.column :]
            if _NO_REMARK.match(rest):
                yield node.end_mark.line + 1, node.value + rest.rstrip()
        elif id(node) not in seen:
            seen.add(id(node))
            in_list = isinstance(node, SequenceNode)
            pending += [(key if in_list else name, inner) for name, inner in _children(node).items()]


def tree_of(text: str) -> Node | None:
    try:
        tree: Node | None = YAML(typ="safe", pure=True).compose(text.replace("\t", " "))
    except (YAMLError, RecursionError):
        return None
    return tree


def line_in(node: Node, path: tuple[str | int, ...]) -> int:
    """The line of the deepest part of `path` that exists."""
    line = node.start_mark.line
    for key in path:
        if isinstance(node, MappingNode):
            entry = next((pair for pair in node.value if pair[0].value == str(key)), None)
            if entry is not None:
                line, node = entry[0].start_mark.line, entry[1]
        elif isinstance(node, SequenceNode) and isinstance(key, int) and key < len(node.value):
            node = node.value[key]
            line = node.start_mark.line
    return int(line) + 1

"""YAML as a project's files use it. Importing this is slow, and a load that finds its memo does not."""

from typing import Any

from ruamel.yaml import YAML, MappingNode, Node, SequenceNode
from ruamel.yaml.constructor import SafeConstructor
from ruamel.yaml.error import MarkedYAMLError, YAMLError

from reach_router.core.errors import Problem, ProjectError


class _Constructor(SafeConstructor):
    """Everything here ends up as JSON, which has no dates."""

    def construct_text(self, node: Any) -> str:
        """Generators escape an emoji as in JSON, in two halves, which YAML leaves apart."""
        text: str = self.construct_scalar(node)
        return text if text.isascii() else text.encode("utf-16", "surrogatepass").decode("utf-16", "replace")


_Constructor.add_constructor("tag:yaml.org,2002:timestamp", SafeConstructor.construct_yaml_str)
_Constructor.add_constructor("tag:yaml.org,2002:str", _Constructor.construct_text)


def load(text: str, name: str) -> Any:
    yaml = YAML(typ="safe")
    yaml.Constructor = _Constructor
    try:
        return yaml.load(text)
    except MarkedYAMLError as error:
        mark = error.problem_mark or error.context_mark
        line, cause = mark.line + 1 if mark else 1, f"broken YAML: {error.problem or error.context}"
    except YAMLError as error:
        line, cause = 1, f"cannot be parsed: {error}"
    raise ProjectError([Problem(name, line, " ".join(cause.split())[:200])])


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

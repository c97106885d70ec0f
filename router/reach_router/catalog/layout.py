"""JSON values as YAML that is pleasant to read and edit."""

import io
import json
import re
import sys
from typing import Any

from ruamel.yaml import YAML
from ruamel.yaml.nodes import CollectionNode, Node, ScalarNode
from ruamel.yaml.representer import SafeRepresenter

_LONGEST_INLINE = 90
_ONE_A_LINE = ("examples", "negativeExamples", "tests")
# Text in YAML 1.2, which Reach reads, but booleans and base-60 numbers to many other readers.
_TYPED_IN_YAML_1_1 = re.compile(r"(?i)yes|no|on|off|[\d_.]+(:[\d_.]+)+")


class _Representer(SafeRepresenter):
    def ignore_aliases(self, data: Any) -> bool:
        return True

    def text(self, value: str) -> Node:
        style = None
        if not value.replace("\n", "").isprintable():
            style = '"'
        elif "\n" in value:
            style = "|" if value.removesuffix("\n") == value.strip() else '"'
        elif _TYPED_IN_YAML_1_1.fullmatch(value):
            style = "'"
        return self.represent_scalar("tag:yaml.org,2002:str", value, style)

    def sequence(self, value: list[Any]) -> Node:
        return self.represent_sequence("tag:yaml.org,2002:seq", value, _is_small(value))

    def mapping(self, value: dict[str, Any]) -> Node:
        node = self.represent_mapping("tag:yaml.org,2002:map", value, _is_small(value))
        for key, inner in node.value:
            if key.value in _ONE_A_LINE:
                node.flow_style = inner.flow_style = False
        return node


_Representer.add_representer(str, _Representer.text)
_Representer.add_representer(list, _Representer.sequence)
_Representer.add_representer(dict, _Representer.mapping)


def block(value: dict[str, Any] | list[Any]) -> list[str]:
    """The lines of a collection, starting in the first column."""
    lines = _emit(value, flow=False).removesuffix("...\n").removesuffix("\n").split("\n")
    return [line[2:] for line in lines] if isinstance(value, list) else lines


def inline(value: Any) -> str:
    """A value on one line, safe inside brackets too."""
    return _emit([value], flow=True).strip()[1:-1]


def _emit(value: Any, *, flow: bool) -> str:
    yaml = YAML(typ="safe", pure=True)
    yaml.Representer = _Representer
    yaml.sort_base_mapping_type_on_output = False  # type: ignore[assignment]
    yaml.width = sys.maxsize
    yaml.brace_single_entry_mapping_in_flow_sequence = True
    yaml.indent(mapping=2, sequence=4, offset=2)
    stream = io.StringIO()
    yaml.get_serializer_representer_emitter(stream, None)  # representing a float consults the serializer
    node = yaml.representer.represent_data(value)
    node.flow_style = flow
    _quote_in_brackets(node, flow)
    yaml.serialize(node, stream)
    return stream.getvalue()


def _quote_in_brackets(node: Node, inside: bool) -> None:
    """There, readers of YAML 1.1 stop at a question mark or a colon."""
    if isinstance(node, ScalarNode):
        if inside and re.search(r"[?:]", node.value):
            node.style = '"'
    elif isinstance(node, CollectionNode):
        for entry in node.value:
            for part in entry if isinstance(entry, tuple) else [entry]:
                _quote_in_brackets(part, inside or bool(node.flow_style))


def _is_small(value: dict[str, Any] | list[Any]) -> bool:
    parts = value.values() if isinstance(value, dict) else value
    written = json.dumps(value, ensure_ascii=False)
    has_sections = any(isinstance(part, dict) and part for part in parts)
    return len(written) <= _LONGEST_INLINE and "\\n" not in written and not has_sections

"""Text files, and YAML and JSON documents that can name the line of any part."""

import json
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

from ruamel.yaml import YAML, MappingNode, Node, SequenceNode
from ruamel.yaml.constructor import SafeConstructor
from ruamel.yaml.error import MarkedYAMLError, YAMLError

from reach_router.errors import InputError, Problem, ProjectError

Key = str | int


class _Constructor(SafeConstructor):
    """Everything here ends up as JSON, which has no dates."""

    def construct_text(self, node: Any) -> str:
        """Generators escape an emoji as in JSON, in two halves, which YAML leaves apart."""
        text: str = self.construct_scalar(node)
        return text if text.isascii() else text.encode("utf-16", "surrogatepass").decode("utf-16", "replace")


_Constructor.add_constructor("tag:yaml.org,2002:timestamp", SafeConstructor.construct_yaml_str)
_Constructor.add_constructor("tag:yaml.org,2002:str", _Constructor.construct_text)


def read_text(path: Path, name: str, encoding: str | None = None, option: str | None = None) -> str:
    """`option` says, for the message, how the user can name another encoding than UTF-8."""
    remedy = "save the file as UTF-8" + (f", or name its encoding {option}" if option else "")
    line = None
    try:
        return path.read_text(encoding=encoding or "utf-8").removeprefix("\ufeff")
    except UnicodeError as error:
        if isinstance(error, UnicodeDecodeError):
            line = error.object.count(b"\n", 0, error.start) + 1
        cause = f"the text is not {encoding or 'UTF-8'}; {remedy}"
    except LookupError:
        cause = f"{encoding!r} is not a text encoding; usual ones are gb18030, cp1252 and utf-16"
    except OSError as error:
        cause = f"cannot be read: {error.strerror}"
    raise ProjectError([Problem(name, line, cause)])


def read_input(path: Path, encoding: str | None = None) -> str:
    """A file that was named on the command line, where `--encoding` applies."""
    try:
        return read_text(path, str(path), encoding, "with --encoding (gb18030, cp1252, utf-16, ...)")
    except ProjectError as error:
        raise InputError(str(error)) from None


class Document:
    def __init__(self, name: str, text: str = "") -> None:
        self.name = name
        self._text = text

    def parse(self) -> Any:
        try:
            if self.name.lower().endswith(".json"):
                return json.loads(self._text) if self._text.strip() else None
            yaml = YAML(typ="safe")
            yaml.Constructor = _Constructor
            return yaml.load(self._text)
        except json.JSONDecodeError as error:
            line, cause = error.lineno, f"broken JSON: {error.msg}"
        except MarkedYAMLError as error:
            mark = error.problem_mark or error.context_mark
            line, cause = mark.line + 1 if mark else 1, f"broken YAML: {error.problem or error.context}"
        except (YAMLError, ValueError, TypeError) as error:
            line, cause = 1, f"cannot be parsed: {error}"
        except RecursionError:
            line, cause = 1, "nested too deeply to be read"
        raise ProjectError([Problem(self.name, line, " ".join(cause.split())[:200])])

    @cached_property
    def _tree(self) -> Node | None:
        # Built only once something is wrong, so a sound project never pays for it. JSON is YAML too.
        try:
            tree: Node | None = YAML(typ="safe", pure=True).compose(self._text.replace("\t", " "))
        except (YAMLError, RecursionError):
            return None
        return tree

    def line_of(self, path: tuple[Key, ...]) -> int | None:
        """The line of the deepest part of `path` that exists."""
        node = self._tree
        if node is None:
            return None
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


@dataclass(frozen=True)
class Place:
    """Where something was written: a path into a document, or a known line."""

    document: Document
    path: tuple[Key, ...] = ()
    line: int | None = None

    def at(self, *keys: Key) -> "Place":
        return Place(self.document, (*self.path, *keys), self.line)

    def problem(self, cause: str) -> Problem:
        return Problem(self.document.name, self.line or self.document.line_of(self.path), cause)

    def __str__(self) -> str:
        return str(self.problem("")).removesuffix(": ")

"""Text files, and YAML and JSON documents that can name the line of any part."""

import json
from dataclasses import dataclass
from functools import cached_property
from io import BytesIO, TextIOWrapper
from pathlib import Path
from typing import Any

from reach_router.catalog import yaml_text
from reach_router.core.errors import QUOTED_TEXT, InputError, Problem, ProjectError

Key = str | int

_USUAL = "; the usual ones are cp1252 (Western European Windows), gb18030 (Chinese Windows) and utf-16"


def read_text(path: Path, name: str, encoding: str | None = None, option: str | None = None) -> str:
    try:
        return decoded(path.read_bytes(), name, encoding, option)
    except OSError as error:
        raise ProjectError([Problem(name, None, f"cannot be read: {error.strerror}")]) from None


def decoded(content: bytes, name: str, encoding: str | None = None, option: str | None = None) -> str:
    """`option` says, for the message, how the user can name another encoding than UTF-8."""
    remedy = "save the file as UTF-8" + (f", or name its encoding {option}{_USUAL}" if option else "")
    line = None
    try:
        return TextIOWrapper(BytesIO(content), encoding or "utf-8").read().removeprefix("\ufeff")
    except UnicodeError as error:
        if isinstance(error, UnicodeDecodeError):
            line = error.object.count(b"\n", 0, error.start) + 1
        cause = f"the text is not {encoding or 'UTF-8'}; {remedy}"
    except LookupError:
        cause = f"{encoding!r} is not a text encoding{_USUAL}"
    raise ProjectError([Problem(name, line, cause)])


def read_input(path: Path, encoding: str | None = None) -> str:
    """A file that was named on the command line, where `--encoding` applies."""
    try:
        return read_text(path, str(path), encoding, "with --encoding NAME")
    except ProjectError as error:
        raise InputError(str(error)) from None


def decoded_lines(path: Path, encoding: str | None) -> list[str]:
    """Those that are not ASCII. A wrong encoding seldom fails, so only a person who reads them can tell."""
    lines = enumerate(read_input(path, encoding).split("\n"), 1)
    return [f"{number}: {line.strip()}" for number, line in lines if not line.isascii()]


class Document:
    """A YAML or JSON text that can name the line of any of its parts."""

    def __init__(self, name: str, text: str = "") -> None:
        self.name = name
        self._text = text
        self.spellings: Any = None  # once it is parsed: of its numbers, as `yaml_text.load` gives them

    def parse(self) -> Any:
        try:
            if self.name.lower().endswith(".json"):
                return json.loads(self._text) if self._text.strip() else None
            data, self.spellings = yaml_text.load(self._text, self.name)
            return data
        except json.JSONDecodeError as error:
            line, cause = error.lineno, f"broken JSON: {error.msg}"
        except (ValueError, TypeError) as error:
            line, cause = 1, f"cannot be parsed: {error}"
        except RecursionError:
            line, cause = 1, "nested too deeply to be read"
        raise ProjectError([Problem(self.name, line, " ".join(cause.split())[:QUOTED_TEXT])])

    @cached_property
    def _tree(self) -> Any:
        # Built only once something is wrong, so a sound project never pays for it. JSON is YAML too.
        return yaml_text.tree_of(self._text)

    def cut_short(self, keys: tuple[str, ...]) -> list[tuple[int, str]]:
        return list(yaml_text.cut_short(self._text, keys)) if "#" in self._text else []

    def line_of(self, path: tuple[Key, ...]) -> int | None:
        """The line of the deepest part of `path` that exists."""
        return None if self._tree is None else yaml_text.line_in(self._tree, path)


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

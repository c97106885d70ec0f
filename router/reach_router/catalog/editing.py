"""Changing a project's YAML and JSON files. Lines whose values stay the same are not touched.

A round trip through ruamel.yaml would refold and reindent the whole file, and it ties a comment to the
value above it, so that the comment moves or goes when that value does.
"""

import json
import re
import shutil
from collections.abc import Iterator, Mapping
from difflib import SequenceMatcher
from itertools import zip_longest
from pathlib import Path
from typing import Any, NamedTuple

from ruamel.yaml import YAML, MappingNode, Node, ScalarNode, SequenceNode

from reach_router.catalog.files import Document, Key, read_text
from reach_router.catalog.layout import block, inline
from reach_router.catalog.project import SETTINGS_FILE
from reach_router.core.errors import InputError, ProjectError

_BOM = "\ufeff"
_COMMENT = re.compile(r"^\s*#.*|\s#[^\"']*$")


class EditedFile:
    """A YAML or JSON file under edit.

    Change `data`, which holds plain JSON values, and `text()` is the file to match. It need not exist.
    """

    def __init__(self, folder: Path, name: str, heading: str = "") -> None:
        self.name = name
        self._text = read_text(folder / name, name) if (folder / name).exists() else heading
        self._old = Document(name, self._text).parse()
        # Through JSON, so that the uses of a YAML anchor become values of their own.
        self.data: Any = json.loads(json.dumps(self._old, default=str))

    @property
    def changed(self) -> bool:
        return bool(self.data != self._old)

    def at(self, path: tuple[Key, ...]) -> Any:
        part = self.data
        for key in path:
            part = part[key]
        return part

    def text(self) -> str:
        if not self.changed:
            return self._text
        if self.name.lower().endswith(".json"):
            indent = re.search(r"^[ \t]+", self._text, re.MULTILINE)
            return json.dumps(self.data, ensure_ascii=False, indent=indent[0] if indent else 2) + "\n"
        lines = self._text.removesuffix("\n").split("\n") if self._text else []
        if self._old is None:
            lines += block(self.data)
        else:
            root = YAML(typ="safe", pure=True).compose(self._text)
            whole = _Excerpt(lines, 0, root)
            lines = _changed(whole, self._old, self.data) or _afresh(self.data, 0, whole)
        text = "\n".join(lines) + "\n"
        if not self._reads_back(text):
            raise InputError(f"{self.name}: cannot be edited safely; write out its YAML anchors and aliases")
        return text

    def _reads_back(self, text: str) -> bool:
        try:
            return bool(Document(self.name, text).parse() == self.data)
        except ProjectError:
            return False


def save(folder: Path, texts: Mapping[str, str | bytes]) -> None:
    """Files by name. None is replaced until all are written, and each keeps its line ends and its BOM."""
    staged: dict[Path, Path] = {}
    try:
        for name, text in texts.items():
            path = (folder / name).resolve()
            path.parent.mkdir(parents=True, exist_ok=True)
            before = path.read_bytes() if path.exists() else b""
            staged[path] = path.with_name(f".{path.name}.new")
            if isinstance(text, bytes):
                staged[path].write_bytes(text)
            else:
                text = _BOM + text.removeprefix(_BOM) if before.startswith(_BOM.encode()) else text
                staged[path].write_text(text, encoding="utf-8", newline="\r\n" if b"\r\n" in before else "\n")
            if before:
                shutil.copymode(path, staged[path])
        for path, new in staged.items():
            new.replace(path)
    except OSError as error:
        for new in staged.values():
            new.unlink(missing_ok=True)
        raise InputError(f"cannot write {error.filename or folder}: {error.strerror}") from None


def write_setting(folder: Path, section: str, key: str, value: str | float) -> None:
    try:
        file = EditedFile(folder, SETTINGS_FILE)
        file.data = file.data or {}
        file.data[section] = (file.data.get(section) or {}) | {key: value}
        save(folder, {file.name: file.text()})
    except InputError as error:
        raise InputError(f"{error}; set {section}.{key} to {inline(value)} yourself") from None


class _Excerpt(NamedTuple):
    """Some lines of the file, the number of the first, and the value that they hold."""

    lines: list[str]
    first: int
    node: Node


def _changed(part: _Excerpt, old: Any, new: Any) -> list[str] | None:
    """The part's lines with a new value, or `None` where they have to be written afresh."""
    node = part.node
    if node.start_mark.line < part.first:  # an alias, whose node is that of its anchor
        return None
    if not isinstance(node, MappingNode | SequenceNode) or node.flow_style:
        return _changed_inline(part, old, new)
    if type(old) is not type(new) or not new:
        return None
    return _changed_block(part, old, new)


def _changed_inline(part: _Excerpt, old: Any, new: Any) -> list[str] | None:
    node = part.node
    start, end = node.start_mark, node.end_mark
    if isinstance(node, ScalarNode) and (node.style in ("|", ">") or not node.value):
        return None
    if new and isinstance(new, dict | list) and not old:
        return None
    written = inline(new)
    if isinstance(old, list) and isinstance(new, list) and old and new[: len(old)] == old:
        start = end = node.value[-1].end_mark
        written = "".join(f", {inline(item)}" for item in new[len(old) :])
    top, bottom = start.line - part.first, end.line - part.first
    line = part.lines[top][: start.column] + written + part.lines[bottom][end.column :]
    return [*part.lines[:top], line, *part.lines[bottom + 1 :]]


def _changed_block(part: _Excerpt, old: Any, new: Any) -> list[str] | None:
    node, lines = part.node, list(part.lines)
    if isinstance(node, MappingNode):
        column = node.value[0][0].start_mark.column
        starts = [key.start_mark.line - part.first for key, _ in node.value]
    else:
        column = node.start_mark.column
        starts = [
            number
            for number in range(node.start_mark.line - part.first, len(lines))
            if re.match(rf"[ -]{{{column}}}-( |$)", lines[number])
        ]
    if len(starts) != len(node.value):
        return None
    # The first entry may share its line with the dash of the list around it.
    lead = lines[starts[0]][:column]
    lines[starts[0]] = " " * column + lines[starts[0]][column:]
    entries, gaps = [], []
    for start, limit, child in zip(starts, [*starts[1:], len(lines)], node.value, strict=True):
        end = limit
        while re.fullmatch(rf"\s*| {{0,{column}}}#.*|\.\.\.", lines[end - 1]):
            end -= 1
        value = child if isinstance(node, SequenceNode) else child[1]
        entries.append(_Excerpt(lines[start:end], part.first + start, value))
        gaps.append(lines[end:limit])
    if isinstance(node, MappingNode):
        rewritten = _changed_keys(entries, [key.value for key, _ in node.value], old, new, column)
    else:
        rewritten = _changed_items(entries, old, new, column)
    body = [line for entry, gap in zip(rewritten, gaps, strict=True) for line in (*entry, *gap)]
    opening = next(number for number, line in enumerate(body) if line.strip()[:1] not in ("", "#"))
    body[opening] = lead + body[opening][column:]
    return [*lines[: starts[0]], *body]


def _changed_keys(
    entries: list[_Excerpt], keys: list[str], old: dict[str, Any], new: dict[str, Any], column: int
) -> list[list[str]]:
    rewritten = []
    for entry, key in zip(entries, keys, strict=True):
        if key not in old or (key in new and old[key] == new[key]):  # `<<` is in neither
            rewritten.append(entry.lines)
        elif key in new:
            rewritten.append(_changed(entry, old[key], new[key]) or _afresh({key: new[key]}, column, entry))
        else:
            rewritten.append([])
    added = {key: new[key] for key in new if key not in keys and (key not in old or old[key] != new[key])}
    if added:
        rewritten[-1] = rewritten[-1] + _afresh(added, column)
    return rewritten


def _changed_items(entries: list[_Excerpt], old: list[Any], new: list[Any], column: int) -> list[list[str]]:
    rewritten: list[list[str]] = [[] for _ in entries]
    last = 0
    for before, after in _pairs(old, new):
        if before is not None:
            last = before
        if after is None:
            continue
        if before is None:
            rewritten[last] += _afresh([new[after]], column)
        elif old[before] == new[after]:
            rewritten[last] += entries[before].lines
        else:
            changed = _changed(entries[before], old[before], new[after])
            rewritten[last] += changed or _afresh([new[after]], column, entries[before])
    return rewritten


def _pairs(old: list[Any], new: list[Any]) -> Iterator[tuple[int | None, int | None]]:
    """The index that each item had and has. A mapping is known by its name, such as a tool's id."""

    def label(item: Any) -> str:
        if not isinstance(item, dict):
            return repr(item)
        names = ("tool", "name", "id", "text", "parameter", "value")
        return repr([item.get(name) for name in names])

    matcher = SequenceMatcher(None, list(map(label, old)), list(map(label, new)), autojunk=False)
    for _, old_start, old_end, new_start, new_end in matcher.get_opcodes():
        yield from zip_longest(range(old_start, old_end), range(new_start, new_end))


def _afresh(value: dict[str, Any] | list[Any], column: int, replaced: _Excerpt | None = None) -> list[str]:
    """New lines for an entry. The comments of the old one go above them."""
    lines = [*(_comments(replaced) if replaced else ()), *block(value)]
    return [" " * column + line if line else line for line in lines]


def _comments(part: _Excerpt) -> list[str]:
    is_prose = isinstance(part.node, ScalarNode) and part.node.style in ("|", ">")
    found = (_COMMENT.search(line) for line in part.lines[: 1 if is_prose else None])
    return [comment[0].strip() for comment in found if comment]

"""Changing one value in `reach.yaml`, and not a character besides."""

import json
import os
import shutil
from collections.abc import Sequence
from pathlib import Path

from ruamel.yaml import YAML, MappingNode, Node

from reach_router.catalog.files import Document
from reach_router.catalog.project import SETTINGS_FILE
from reach_router.errors import InputError, ProjectError


def write_setting(folder: Path, section: str, key: str, value: str | float) -> None:
    path = (folder / SETTINGS_FILE).resolve()
    written = json.dumps(value, ensure_ascii=False)
    by_hand = f"set {section}.{key} to {written} yourself"
    try:
        old = path.read_bytes().decode() if path.exists() else ""
        # A load and dump would lose a file that holds only comments, as a new project's does.
        new = _edited(old, YAML(typ="safe", pure=True).compose(old), [section, key], written)
        if not _changes_only(old, new, section, key, value):
            raise InputError(f"{path} is laid out in a way that cannot be edited safely; {by_hand}")
        draft = path.with_name(f".{path.name}.new")
        draft.write_bytes(new.encode())
        if path.exists():
            shutil.copymode(path, draft)
        draft.replace(path)
    except OSError as error:
        raise InputError(f"{path} cannot be written: {error.strerror}; {by_hand}") from None


def overriding_variable(section: str, key: str) -> str | None:
    wanted = (f"REACH_{section}__{key}".upper(), f"REACH_{section}".upper())
    return next((name for name, value in os.environ.items() if value and name.upper() in wanted), None)


def _edited(text: str, node: Node | None, keys: Sequence[str], value: str) -> str:
    newline = "\r\n" if "\r\n" in text else "\n"
    if isinstance(node, MappingNode) and keys:
        for name, child in node.value:
            if name.value != keys[0]:
                continue
            if child.value == "" and child.style is None:  # nothing follows the colon
                colon = text.index(":", name.end_mark.index) + 1
                return f"{text[:colon]} {_inline(keys[1:], value)}{text[colon:]}"
            return _edited(text, child, keys[1:], value)
        entry = f"{keys[0]}: {_inline(keys[1:], value)}"
        if node.flow_style:
            start = text.index("{", node.start_mark.index) + 1
            return f"{text[:start]}{entry}{', ' if node.value else ''}{text[start:]}"
        if len(keys) == 1:
            first = node.value[0][0].start_mark
            return f"{text[: first.index]}{entry}{newline}{' ' * first.column}{text[first.index :]}"
    if len(keys) == 2 or node is None:
        ending = newline if text and not text.endswith("\n") else ""
        return f"{text}{ending}{keys[0]}:{newline}  {keys[1]}: {value}{newline}"
    return f"{text[: node.start_mark.index]}{_inline(keys, value)}{text[node.end_mark.index :]}"


def _inline(keys: Sequence[str], value: str) -> str:
    return f"{{{keys[0]}: {value}}}" if keys else value


def _changes_only(old: str, new: str, section: str, key: str, value: str | float) -> bool:
    try:
        before, after = (Document(SETTINGS_FILE, text).parse() or {} for text in (old, new))
    except ProjectError:
        return False
    return bool(after == before | {section: (before.get(section) or {}) | {key: value}})

"""Reading a project's folder, or its equivalent in memory."""

import logging
import os
import shlex
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass
from functools import lru_cache, partial
from pathlib import Path
from typing import Any

from pydantic import ValidationError
from pydantic_settings import SettingsError

from reach_router.catalog.draft import Draft
from reach_router.catalog.entries import detached, explain, unknown_key
from reach_router.catalog.files import Document, Place, read_text
from reach_router.catalog.server_table import add_servers, join_servers
from reach_router.catalog.synonym_table import TABLES, add_synonym_rows
from reach_router.core.errors import Problem, ProjectError
from reach_router.core.settings import Settings, StorageSettings

SETTINGS_FILE = "reach.yaml"
STATE_FOLDER = ".reach"
DATABASE_FILE = "reach.db"

_DOCUMENTS = (".yaml", ".yml", ".json")
_SUFFIXES = {"index": _DOCUMENTS, "rules": (*_DOCUMENTS, *TABLES)}
_MOST_WARNINGS = 10
_SINGLE_TOOL_KEYS = {"tool", "name", "id", "function", "description"}
_PAGING_KEYS = ("nextCursor", "_meta")  # in a saved MCP tool list

Stamp = tuple[tuple[str | int, ...], ...]


@dataclass(frozen=True)
class Project:
    """A project's settings and files as they were read at one moment."""

    folder: Path | None
    settings: Settings
    draft: Draft
    stamp: Stamp = ()  # of its files, from before they were read

    @property
    def state(self) -> Path | None:
        return self.folder / STATE_FOLDER if self.folder else None


def project_folder(path: str | os.PathLike[str], *, may_be_new: bool = False) -> Path:
    folder = Path(path).expanduser().resolve()
    if not may_be_new and not (folder / "index").is_dir():
        cause = "it has no index/ folder" if folder.is_dir() else "there is no such folder"
        raise ProjectError(
            [Problem(str(folder), None, f"not a Reach project: {cause} (`reach init DIR` makes one)")]
        )
    return folder


def read_project(path: str | os.PathLike[str], pending: Mapping[str, str] | None = None) -> Project:
    """Problems are collected in the draft, and raised together when it is finished.

    With `pending`, texts by file name, the project is read as it would be once they were written.
    """
    folder = project_folder(path, may_be_new=pending is not None)
    stamp = stamp_of(folder)
    problems: list[Problem] = []
    written, place = None, Place(Document(SETTINGS_FILE))
    if (folder / SETTINGS_FILE).exists():
        try:
            written, place = _parse(folder / SETTINGS_FILE, SETTINGS_FILE)
        except ProjectError as error:
            problems += error.problems
    elif (folder / "reach.yml").exists():
        problems.append(
            Problem("reach.yml", None, f"settings are read from {SETTINGS_FILE}; rename the file")
        )
    settings = _settings(written, place, problems)
    draft = Draft(settings.limits, problems=problems)
    is_trial, pending = pending is not None, pending or {}
    for file, name in project_files(folder, pending):
        add_file(draft, name, partial(_text, file, name, pending.get(name)))
    join_servers(draft)
    draft.passed_over += _unread_files(folder, draft)
    for notice in () if is_trial else draft.passed_over[:_MOST_WARNINGS]:
        _warn_once(folder, notice)
    return Project(folder, settings, draft, stamp)


def project_files(folder: Path, pending: Iterable[str] = ()) -> Iterator[tuple[Path, str]]:
    """Those of `index/` and then of `rules/` that are read, each with its name."""
    for subfolder, suffixes in _SUFFIXES.items():
        yield from _files(folder, subfolder, suffixes, pending)


def is_project_file(name: str) -> bool:
    return name.lower().endswith(_SUFFIXES.get(name.partition("/")[0], ()))


def add_file(draft: Draft, name: str, read: Callable[[], str], origin: str = "") -> None:
    """One file of `index/` or `rules/`. Messages put `origin` before its name."""
    has_tools = not name.startswith("rules/")
    try:
        if not has_tools and name.lower().endswith(tuple(TABLES)):
            add_synonym_rows(draft, read(), origin + name)
        else:
            document = Document(origin + name, read())
            (_add_tools if has_tools else _add_tables)(draft, document.parse(), Place(document))
    except ProjectError as error:
        if has_tools and len(draft.tools) >= draft.limits.tools:
            raise
        draft.problems += error.problems
        draft.tools_incomplete |= has_tools


def rule_documents(folder: Path) -> Iterator[tuple[Path, str, Callable[[], tuple[Any, Place]]]]:
    """Each file that may hold policy: its path, its name, and what parses it."""
    for file, name in _files(folder, "rules", _DOCUMENTS, ()):
        yield file, name, partial(_parse, file, name)


def stamp_of(folder: Path) -> Stamp:
    """Differs once a file that `read_project` reads has been added, changed or removed."""
    files = [(folder / name, name) for name in (SETTINGS_FILE, "reach.yml")]
    files += project_files(folder)
    marks = []
    for file, name in files:
        with suppress(OSError):
            found = file.stat()
            marks.append((name, found.st_ino, found.st_size, found.st_mtime_ns, found.st_ctime_ns))
    return tuple(marks)


def read_storage(folder: Path) -> StorageSettings:
    return read_sections(folder, "storage").storage


def read_sections(folder: Path, *names: str) -> Settings:
    """Only these need be sound, so that the database can be reached while the rest is broken."""
    file, problems = folder / SETTINGS_FILE, list[Problem]()
    written, place = None, Place(Document(SETTINGS_FILE))
    if file.exists() and names[0].encode() in file.read_bytes().replace(b"\0", b""):  # in UTF-16 too
        written, place = _parse(file, SETTINGS_FILE)
    sections = {name: written.get(name) for name in names} if isinstance(written, Mapping) else written
    settings = _settings(sections, place, problems)
    if problems:
        raise ProjectError(problems)
    return settings


def project_in_memory(
    tools: Iterable[Any],
    synonyms: Iterable[Any],
    rules: Iterable[Any],
    written: Mapping[str, Any] | None,
    policy: Iterable[Any] = (),
    plans: Iterable[Any] = (),
    lookups: Iterable[Any] = (),
) -> Project:
    problems: list[Problem] = []
    settings = _settings(written, Place(Document("settings")), problems)
    draft = Draft(settings.limits, problems=problems)
    adders: dict[str, tuple[Iterable[Any], Callable[[Any, Place], object]]] = {
        "tools": (tools, draft.add_tool),
        "synonyms": (synonyms, draft.add_synonym),
        "rules": (rules, draft.add_rule),
        "policy": (policy, draft.add_grant),
        "plans": (plans, draft.add_plan),
        "lookups": (lookups, draft.add_lookup),
    }
    for name, (entries, add) in adders.items():
        for index, entry in enumerate(entries):
            add(detached(entry), Place(Document(f"{name}[{index}]")))
    return Project(None, settings, draft)


def _files(
    folder: Path, subfolder: str, suffixes: tuple[str, ...] | None, pending: Iterable[str]
) -> Iterator[tuple[Path, str]]:
    coming = [folder / name for name in pending if name.startswith(f"{subfolder}/")]
    for file in sorted({*(folder / subfolder).rglob("*"), *coming}):
        relative = file.relative_to(folder)
        # Editors and spreadsheets leave lock and backup files under these names.
        hidden = any(part.startswith((".", "~$")) for part in relative.parts)
        if (suffixes is None or file.suffix.lower() in suffixes) and not hidden and not file.is_dir():
            yield file, relative.as_posix()


def _unread_files(folder: Path, draft: Draft) -> Iterator[Problem]:
    executions = (tool.execution.options for tool, _ in draft.tools.values() if tool.execution)
    seeds = {folder / str(options["seed"]) for options in executions if "seed" in options}
    for subfolder, suffixes in _SUFFIXES.items():
        for file, name in _files(folder, subfolder, None, ()):
            if file.suffix.lower() not in (*suffixes, ".bak") and file not in seeds:
                remedy = "save it as one of them, or move it"
                yield Problem(
                    name, None, f"not read, as {subfolder}/ takes only {' '.join(suffixes)}; {remedy}"
                )


@lru_cache(maxsize=1024)
def _warn_once(_folder: Path, notice: Problem) -> None:
    """A command may read its project several times, and a server does after each edit."""
    logging.getLogger("reach_router").warning("%s", notice)


def _text(file: Path, name: str, pending: str | None) -> str:
    if pending is not None:
        return pending
    convert = f"once, to convert it: reach import csv {shlex.quote(name)} --encoding NAME"
    return read_text(file, name, option=convert if file.suffix.lower() in TABLES else None)


def _parse(file: Path, name: str) -> tuple[Any, Place]:
    document = Document(name, read_text(file, name))
    return document.parse(), Place(document)


def _settings(written: Any, place: Place, problems: list[Problem]) -> Settings:
    if not isinstance(written, Mapping | None):
        problems.append(place.problem("settings must be a mapping of keys to values"))
        written = None
    values = {str(key): value for key, value in (written or {}).items() if value is not None}
    for key in [key for key in values if key not in Settings.model_fields]:
        problems.append(place.at(key).problem(unknown_key(key, list(Settings.model_fields))))
        del values[key]
    try:
        return Settings(**values)
    except SettingsError as error:
        problems.append(Problem("environment", None, str(error)))
    except ValidationError as error:
        for path, cause in explain(Settings, error):
            variable = "REACH_" + "__".join(map(str, path)).upper()
            from_environment = variable in map(str.upper, os.environ)
            problems.append(
                Problem(variable, None, cause) if from_environment else place.at(*path).problem(cause)
            )
    return Settings.model_construct()


def _add_tools(draft: Draft, data: Any, place: Place) -> None:
    if isinstance(data, dict) and data.keys() & _SINGLE_TOOL_KEYS and "tools" not in data:
        draft.add_tool(data, place)
        return
    if isinstance(data, dict):
        for key in data.keys() - {"tools", "servers", *_PAGING_KEYS}:
            draft.problems.append(place.at(key).problem(unknown_key(key, ["tools", "servers"])))
            draft.tools_incomplete |= "tools" not in data
        add_servers(draft, data.get("servers"), place.at("servers"))
        data, place = data.get("tools"), place.at("tools")
    for entry, where in _entries(draft, data, place, "tools"):
        draft.add_tool(entry, where)


def _add_tables(draft: Draft, data: Any, place: Place) -> None:
    adders = {
        "synonyms": draft.add_synonym,
        "lookups": draft.add_lookup,
        "rules": draft.add_rule,
        "plans": draft.add_plan,
        "tests": draft.add_test,
        "policy": draft.add_grant,
    }
    if not isinstance(data, dict | None):
        draft.problems.append(
            place.problem(
                "expected `synonyms:`, `lookups:`, `rules:`, `plans:`, `tests:` or `policy:` at the top"
            )
        )
        return
    for key, entries in (data or {}).items():
        if key not in adders:
            draft.problems.append(place.at(key).problem(unknown_key(key, list(adders))))
            continue
        for entry, where in _entries(draft, entries, place.at(key), key):
            adders[key](entry, where)


def _entries(draft: Draft, data: Any, place: Place, what: str) -> list[tuple[Any, Place]]:
    if not isinstance(data, list | None):
        draft.problems.append(place.problem(f"expected a list of {what}"))
        return []
    return [(entry, place.at(index)) for index, entry in enumerate(data or ())]

"""What an import last wrote, by which the next one tells the user's edits from the source's."""

import os
import re
from pathlib import Path
from typing import Any

from pydantic import BaseModel, ValidationError

from reach_router.catalog.files import read_text
from reach_router.catalog.importers.imported import Imported, Json, example_text, unused
from reach_router.catalog.project import Project
from reach_router.core.errors import InputError

_LONGEST_FILE_STEM = 80  # well within any file system's limit
_SUFFIX = ".imported"

CONFIGURED = "mcpServers: "  # before a server's name, as its source, whichever client's file lists it


class ImportRecord(BaseModel):
    """What an import last wrote. In `index/`, so that it is committed with the files that it describes."""

    kind: str
    source: str
    title: str = ""
    prefix: str = ""
    base_url: str = ""
    ids: dict[str, str] = {}  # the id that each generated one was given
    server: dict[str, str] = {}  # a digest for each key, so that the command stands in one place
    granted: list[str] = []  # to the client's role
    tools: dict[str, dict[str, Any]] = {}
    synonyms: list[dict[str, Any]] = []

    @property
    def made(self) -> set[str]:
        """The tools that the import made. To the others it only added examples."""
        return {tool_id for tool_id, tool in self.tools.items() if "description" in tool}


def record_file(name: str) -> str:
    return f"index/.{name}{_SUFFIX}"


def read_records(folder: Path) -> dict[str, ImportRecord]:
    records = {}
    for path in sorted((folder / "index").glob(f".*{_SUFFIX}")):
        name = path.name[1:].removesuffix(_SUFFIX)
        try:
            records[name] = ImportRecord.model_validate_json(read_text(path, record_file(name)))
        except ValidationError:
            remedy = "restore it, or delete it and every difference from the source counts as your edit"
            raise InputError(f"{record_file(name)}: the record of an import is damaged; {remedy}") from None
    return records


def source_of(source: Path | str, folder: Path) -> str:
    return Path(os.path.relpath(source.resolve(), folder)).as_posix() if isinstance(source, Path) else source


def made_from(source: Path, name: str | None, folder: Path) -> set[str]:
    """The tools that an earlier import of this file, or one under this name, made."""
    return {
        tool_id
        for known_as, record in read_records(folder).items()
        if known_as == name or record.source == source_of(source, folder)
        for tool_id in record.made
    }


def choose_name(imported: Imported, records: dict[str, ImportRecord], project: Project, folder: Path) -> str:
    """That of an earlier import of this source or of another version of it, or else a free one."""
    alike = {name: record for name, record in records.items() if record.kind == imported.kind}
    for name, record in alike.items():
        if record.source == source_of(imported.source, folder):
            return name
    for name, record in alike.items():
        if imported.prefix not in ("", record.prefix):  # a client may start one program under two names
            continue
        if imported.prefix and record.source.startswith(CONFIGURED):
            continue
        earlier = _contents(record.tools, record.synonyms, record.prefix)
        contents = _contents(
            {record.ids.get(key, key): tool for key, tool in imported.tools.items()}, imported.synonyms, ""
        )
        # A source that has moved. Titles such as "API" are common, so most of its contents must match too.
        if record.title == imported.title and 2 * len(earlier & contents) > len(earlier):
            return name
    name = re.sub(r"[^\w-]+", "-", imported.name).strip("-")[:_LONGEST_FILE_STEM] or imported.kind
    ids = {imported.prefix + key for key in (*imported.tools, *imported.readable.values())}
    homes = {place.document.name for key, (_, place) in project.draft.tools.items() if key in ids}
    if name not in records and imported.kind != "csv" and f"index/{name}.yaml" in homes:  # the record is lost
        return name
    return unused(
        name, {*records, *project.draft.servers, *(path.stem for path in folder.glob("index/*.yaml"))}
    )


def _contents(tools: dict[str, Json], synonyms: list[Json], prefix: str) -> set[tuple[str, str]]:
    examples = {
        (tool_id.removeprefix(prefix), example_text(example))
        for tool_id, tool in tools.items()
        for example in tool.get("examples") or [""]
    }
    return examples or {(entry["tool"], phrase) for entry in synonyms for phrase in entry["phrases"]}

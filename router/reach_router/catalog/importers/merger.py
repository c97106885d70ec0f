"""Merging an import into the files that hold its tools and synonyms."""

import json
from dataclasses import dataclass, field
from fnmatch import filter as glob_filter
from hashlib import sha256
from pathlib import Path
from typing import Any

from reach_router.catalog.checks import parameter_names
from reach_router.catalog.editing import EditedFile
from reach_router.catalog.importers.imported import Json, example_text, listed, mapping
from reach_router.catalog.importers.merge import MergeChange, keyed, merge_keys
from reach_router.catalog.importers.record import ImportRecord
from reach_router.catalog.older_schemas import modernized
from reach_router.catalog.project import Project
from reach_router.catalog.tool import Tool
from reach_router.core.errors import InputError

_HEADING = "# Written by `reach import {kind}`. Edit freely: importing again keeps your changes.\n"


@dataclass
class Update:
    """What an import changes. Nothing is written until `texts` are saved."""

    name: str
    tools: list[str] = field(default_factory=list)  # all of the source's
    added: list[str] = field(default_factory=list)
    removed: list[str] = field(default_factory=list)
    unchanged: list[str] = field(default_factory=list)
    changed: dict[str, list[MergeChange]] = field(default_factory=dict)  # by tool id
    synonyms: list[MergeChange] = field(default_factory=list)
    server: list[MergeChange] = field(default_factory=list)
    skipped: list[str] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    texts: dict[str, str] = field(default_factory=dict)  # by file name
    private_files: list[str] = field(default_factory=list)  # of `.reach/`, which are written apart


class Merger:
    """Merges one import into the project's files, keeping the user's edits."""

    def __init__(
        self, project: Project, folder: Path, earlier: ImportRecord, record: ImportRecord, update: Update
    ) -> None:
        self._draft, self._folder = project.draft, folder
        self._earlier, self._record, self._update = earlier, record, update
        self._own = f"index/{update.name}.yaml"
        self._files: dict[str, EditedFile] = {}

    def run(self, server: Json) -> None:
        if server:
            self._merge_server(server)
        for tool_id in list(self._record.tools):
            if tool_id in self._draft.tools:
                self._update_tool(tool_id)
            else:
                self._add_tool(tool_id)
        if self._update.skipped and not self._record.tools and not self._record.synonyms:
            raise InputError("\n".join(self._update.skipped))
        gone = [
            key for key in self._earlier.tools if key in self._draft.tools and key not in self._record.tools
        ]
        # Entries are found by their position, so those that go are taken out last.
        for entry in [entry for tool_id in gone if (entry := self._retire_tool(tool_id))]:
            self._list(self._own, "tools").remove(entry)
        self._merge_synonyms()
        self._update.texts = {name: file.text() for name, file in self._files.items() if file.changed}

    def _merge_server(self, new: Json) -> None:
        name = self._update.name
        self._record.server = {key: _digest(value) for key, value in new.items()}
        if name not in self._draft.servers:
            file = self._file(self._own)
            # As a list, the file has no place for a server.
            written = {"tools": file.data} if isinstance(file.data, list) else file.data or {}
            file.data = {"servers": None} | written
            file.data["servers"] = mapping(written.get("servers")) | {name: new}
            return
        place = self._draft.servers[name][1]
        servers = self._file(place.document.name).at(place.path[:-1])
        values = {_digest(value): value for side in (servers[name], new) for value in side.values()}
        base = {key: values.get(digest, digest) for key, digest in self._earlier.server.items()}
        servers[name] = merge_keys(base, servers[name], new, self._update.server, ())

    def _add_tool(self, tool_id: str) -> None:
        # Deleting one tool is an edit, while deleting the whole file asks for a fresh start.
        if tool_id in self._earlier.made and (self._folder / self._own).exists():
            self._update.notes.append(f"{tool_id} stays out, since you deleted it")
            return
        self._list(self._own, "tools").append(self._record.tools[tool_id])
        self._update.added.append(tool_id)

    def _update_tool(self, tool_id: str) -> None:
        place = self._draft.tools[tool_id][1]
        if tool_id not in self._earlier.made:
            if self._record.kind == "csv":
                self._record.tools[tool_id] = {"examples": self._lent_examples(tool_id)}
            elif place.document.name != self._own:
                remedy = "--prefix tells them apart"
                self._update.skipped.append(f"{tool_id} is defined at {place} already; {remedy}")
                del self._record.tools[tool_id]
                return
        self._merge_tool(tool_id, self._record.tools[tool_id])

    def _lent_examples(self, tool_id: str) -> list[Any]:
        """An example that the tool had anyway is not the import's, to be taken away with its row."""
        lent = set(map(example_text, self._earlier.tools.get(tool_id, {}).get("examples", ())))
        own = {example.text for example in self._draft.tools[tool_id][0].examples} - lent
        return [entry for entry in self._record.tools[tool_id]["examples"] if example_text(entry) not in own]

    def _merge_tool(self, tool_id: str, new: Json) -> None:
        entry = self._entry(tool_id)
        changes: list[MergeChange] = []
        base = self._earlier.tools.get(tool_id, {})
        # The id is left out, as the user may have written it under another key.
        merged = merge_keys(base | {"tool": None}, entry, new | {"tool": None}, changes, ())
        entry.clear()
        entry.update(merged)
        if changes:
            self._update.changed[tool_id] = changes
            self._drop_stale_labels(tool_id, entry)
        else:
            self._update.unchanged.append(tool_id)

    def _drop_stale_labels(self, tool_id: str, entry: Json) -> None:
        """An example outlives a parameter that it labels."""
        schema = modernized(mapping(entry.get("parameters")), self._draft.limits.schema_depth)
        now = Tool(tool=tool_id, description=tool_id, parameters=schema)
        gone = parameter_names(self._draft.tools[tool_id][0]) - parameter_names(now)
        for example in listed(entry.get("examples")) if "parameters" in entry else ():
            for name in sorted(gone & mapping(mapping(example).get("arguments")).keys()):
                label = f"{name}={example['arguments'].pop(name)!r}"
                self._update.notes.append(f"{tool_id}: the example {example['text']!r} loses {label}")

    def _retire_tool(self, tool_id: str) -> Json | None:
        """The entry of a tool that the source no longer has, unless the user has a stake in it."""
        if tool_id not in self._earlier.made:
            self._merge_tool(tool_id, {})
            return None
        entry = self._entry(tool_id)
        imported = set(map(_synonym_label, self._earlier.synonyms))
        names = {rule.tool for rule, _ in self._draft.rules}
        names |= {own.tool for own, _ in self._draft.synonyms if _synonym_label(dict(own)) not in imported}
        moved = self._draft.tools[tool_id][1].document.name != self._own
        if moved or entry != self._earlier.tools[tool_id] or tool_id in names:
            self._update.notes.append(
                f"{tool_id} is gone from the source, and stays: you edited it or name it in rules/"
            )
            self._record.tools[tool_id] = self._earlier.tools[tool_id]
            return None
        self._update.removed.append(tool_id)
        return entry

    def _merge_synonyms(self) -> None:
        if not self._earlier.synonyms and not self._record.synonyms:
            return
        name = f"rules/{self._update.name}.yaml"
        tools = {*self._draft.tools, *self._update.added} - set(self._update.removed)
        if self._record.tools:  # those of a tool that was skipped must not reach its namesake
            tools &= self._record.tools.keys()
        new = [
            entry
            for entry in self._record.synonyms
            if entry["tool"] in tools or glob_filter(tools, entry["tool"])
        ]
        base = self._earlier.synonyms if (self._folder / name).exists() else []
        mine = self._list(name, "synonyms")
        base_by, mine_by, new_by = (keyed(entries, _synonym_label) for entries in (base, mine, new))
        mine[:] = merge_keys(base_by, mine_by, new_by, self._update.synonyms, ()).values()

    def _file(self, name: str) -> EditedFile:
        if name not in self._files:
            self._files[name] = EditedFile(self._folder, name, _HEADING.format(kind=self._record.kind))
        return self._files[name]

    def _entry(self, tool_id: str) -> Json:
        place = self._draft.tools[tool_id][1]
        entry: Json = self._file(place.document.name).at(place.path)
        return entry["function"] if "examples" in mapping(entry.get("function")) else entry

    def _list(self, name: str, key: str) -> list[Any]:
        file = self._file(name)
        if isinstance(file.data, list):
            return file.data
        file.data = file.data or {}
        entries: list[Any] = file.data.get(key) or []
        file.data[key] = entries
        return entries


def _digest(value: Any) -> str:
    return sha256(json.dumps(value).encode()).hexdigest()[:16]


def _synonym_label(entry: Json) -> str:
    return f"{entry.get('tool', '*')} {entry['parameter']}={entry['value']}"

"""What `reach import mcp` does with a live server, or with all those of a client's configuration."""

import shlex
import shutil
import sys
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import partial
from getpass import getpass
from pathlib import Path

from reach_router.catalog.editing import save
from reach_router.catalog.importers.credential import declared
from reach_router.catalog.importers.imported import Imported, Json
from reach_router.catalog.importers.mcp_config import ClientConfig
from reach_router.catalog.importers.mcp_server import read_servers
from reach_router.catalog.importers.merger import Update
from reach_router.catalog.importers.record import CONFIGURED, read_records
from reach_router.catalog.importers.server_entry import (
    ServerEntry,
    as_seen_from,
    command_entry,
    url_entry,
)
from reach_router.catalog.importers.update import open_project, plan_update
from reach_router.catalog.project import STATE_FOLDER
from reach_router.catalog.server_secrets import ServerSecrets, secrets_file
from reach_router.catalog.tool import as_id
from reach_router.core.errors import InputError, suggestion
from reach_router.interfaces.cli.reports import say

_LONGEST_PREFIX = 30


@dataclass
class McpImport:
    """One run of the command. Each server is written as soon as it is merged."""

    project: Path
    seconds: float
    dry_run: bool
    updates: list[Update] = field(default_factory=list)
    skipped: list[str] = field(default_factory=list)  # whole servers
    notes: list[str] = field(default_factory=list)
    unkept: list[str | None] = field(default_factory=list)  # variables that Reach must be started with

    def __post_init__(self) -> None:
        self._current = open_project(self.project)
        self.folder = self._current.folder or self.project

    @property
    def total(self) -> Update:
        total = Update(
            ", ".join(one.name for one in self.updates), skipped=[*self.skipped], notes=[*self.notes]
        )
        for one in self.updates:
            for part in ("added", "removed", "unchanged", "skipped", "notes", "private_files"):
                getattr(total, part).extend(getattr(one, part))
            total.server += [change._replace(path=(one.name, *change.path)) for change in one.server]
            total.changed |= one.changed
            total.texts |= one.texts
        return total

    def of_url(self, url: str, auth: str | None, name: str | None, prefix: str | None) -> None:
        is_sse = url.partition("?")[0].rstrip("/").endswith("/sse")
        entry = url_entry(url, {}, {}, auth=auth, transport="sse" if is_sse else "http")
        imported = self._read_one(entry)
        self._merge(entry, imported, name, prefix, declared(self._current, auth, url) if auth else {})

    def of_command(
        self, source: list[str], env: Mapping[str, str | None], name: str | None, prefix: str | None
    ) -> None:
        entry = command_entry(_words(source), env, as_seen_from(self.folder, Path.cwd()), {})
        self._merge(entry, self._read_one(entry), name, prefix, {})

    def of_config(
        self, path: Path, written: Json, env: Mapping[str, str | None], only: Sequence[str], prefix: str
    ) -> str:
        """Returns the key under which this client lists its servers."""
        config = ClientConfig(path, written, env, _prompt)
        for name in only:
            if name not in config.servers:
                raise InputError(f"{path} has no server {name!r}{suggestion(name, config.servers)}")
        self.notes += [f"no server names {name}, so each command is passed it" for name in config.unnamed]
        entries = self._entries(config, list(dict.fromkeys(only)) or list(config.servers))
        for entry, found in zip(entries, self._read(entries), strict=True):
            try:
                if isinstance(found, InputError):
                    raise found
                if found.title == "reach" and {"search", "ask", "call"} <= found.tools.keys():
                    self.notes.append(f"{entry.name} is left out: it is Reach itself")
                elif not found.tools and not found.skipped:
                    raise InputError("it offers no tools")
                else:
                    found.prefix = f"{as_id(entry.name)[:_LONGEST_PREFIX]}."
                    self._merge(entry, found, None, prefix + found.prefix if prefix else None, {})
            except InputError as error:
                self.skipped.append(f"{entry.name}: {'; '.join(str(error).splitlines())}")
        if not self.updates:
            raise InputError("\n".join([*self.skipped, *self.notes, f"{path}: there is no server to import"]))
        return config.key

    def _entries(self, config: ClientConfig, names: list[str]) -> list[ServerEntry]:
        known = {record.source: name for name, record in read_records(self.folder).items()}
        entries = []
        for name in names:
            earlier = known.get(CONFIGURED + name)
            if why := config.why_not(name):
                stay = f"; its tools stay until you delete index/{earlier}.yaml" if earlier else ""
                self.notes.append(f"{name} is left out: {why}{stay}")
                continue
            try:
                values = ServerSecrets.read(self.folder, earlier).values if earlier else {}
                entries.append(config.entry(name, self.folder, values))
            except InputError as error:
                self.skipped.append(f"{name}: {error}")
        return entries

    def _read(self, entries: list[ServerEntry]) -> list[Imported | InputError]:
        limits = self._current.settings.limits
        return read_servers(entries, self.folder, limits, self.seconds, partial(say, aside=True))

    def _read_one(self, entry: ServerEntry) -> Imported:
        [found] = self._read([entry])
        if isinstance(found, InputError):
            raise InputError(f"{entry.source}: {found}")
        return found

    def _merge(
        self, entry: ServerEntry, found: Imported, name: str | None, prefix: str | None, more: dict[str, str]
    ) -> None:
        update = plan_update(found, self._current, name=name, prefix=prefix)
        update.texts |= more
        if not (self.folder / "index").exists() and not (self.folder / ".gitignore").exists():
            update.texts[".gitignore"] = f"{STATE_FOLDER}/\n"
        secrets, before = entry.secrets, ServerSecrets.read(self.folder, update.name)
        if secrets.model_dump(exclude={"path"}) != before.model_dump(exclude={"path"}):
            update.private_files.append(secrets_file(update.name))
        if not self.dry_run:
            if secrets != before:  # first, since a running server takes up the tools at once
                secrets.write(self.folder, update.name)
            save(self.folder, update.texts)
            self._current = open_project(self.folder)
        self.updates.append(update)
        self.unkept += [name for name in entry.server.env if name not in secrets.env]
        if auth := entry.server.auth:
            credential = self._current.settings.credentials.get(auth)
            self.unkept.append(credential.env if credential else auth)


def variables(written: Sequence[str]) -> dict[str, str | None]:
    """Those of `--env`, each with its value if it has one."""
    parts = [one.partition("=") for one in written]
    if not all(name.strip() for name, _, _ in parts):
        raise InputError("--env takes NAME=value or NAME")
    return {name: value if equals else None for name, equals, value in parts}


def _prompt(question: str) -> str | None:
    shown = "".join(filter(str.isprintable, question))
    return getpass(f"{shown}: ") if sys.stdin.isatty() and sys.stderr.isatty() else None


def _words(source: list[str]) -> list[str]:
    try:
        words = source if len(source) > 1 or shutil.which(source[0]) else shlex.split(source[0])
    except ValueError as error:
        raise InputError(f"the command cannot be read: {error}") from None
    if not words or not shutil.which(words[0]):
        raise InputError(f"{' '.join(words[:1])!r} is no file, no URL and no command that can be found")
    return words

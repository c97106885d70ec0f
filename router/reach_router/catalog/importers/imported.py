"""What an importer makes of its source."""

from collections.abc import Container
from dataclasses import dataclass, field
from itertools import count
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

from reach_router.catalog.draft import Draft
from reach_router.catalog.files import Document, Place, read_input
from reach_router.core.errors import InputError, ProjectError
from reach_router.core.settings import Limits
from reach_router.language.words import split_name

Json = dict[str, Any]


class UnusableError(Exception):
    """One entry of a source cannot be imported. The others still are."""


@dataclass
class Imported:
    """The tools and synonyms read from one source, and what was skipped."""

    kind: str
    source: Path | str  # a file or folder, or else a server
    name: str  # proposed for the files that are written
    title: str = ""  # what the source calls itself
    server: Json = field(default_factory=dict)  # a live MCP server, as it is written under `servers`
    prefix: str = ""  # of the ids, for a source whose name is its own: one of a client's servers
    tools: dict[str, Json] = field(default_factory=dict)  # by id, as they are written to `index/`
    synonyms: list[Json] = field(default_factory=list)
    paths: dict[str, str] = field(default_factory=dict)  # of HTTP tools, below their server's URL
    readable: dict[str, str] = field(default_factory=dict)  # for ids that a framework generated
    skipped: list[str] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)

    def add(self, tool: Json, limits: Limits) -> str:
        """Add a tool that a project would load, and return its id, which is numbered if it was taken."""
        if len(self.tools) >= limits.tools:
            raise InputError(f"{self.source}: more than the limit of {limits.tools:,} tools (limits.tools)")
        trial = Draft(limits)
        loaded = trial.add_tool(tool, Place(Document("")))
        if loaded is None or trial.problems:
            raise UnusableError(trial.problems[0].cause.removeprefix(f"{tool['tool']}: "))
        tool_id = unused(tool["tool"], self.tools)
        if tool_id != tool["tool"]:
            self.notes.append(f"two tools are named {tool['tool']}; the later one is {tool_id}")
        schemas = {"parameters": loaded.parameters, "outputSchema": loaded.output_schema}  # in today's draft
        self.tools[tool_id] = tool | {"tool": tool_id} | {key: schemas[key] for key in schemas if key in tool}
        return tool_id


def read_document(path: Path, encoding: str | None) -> tuple[Any, Place]:
    document = Document(str(path), read_input(path, encoding))
    try:
        return document.parse(), Place(document)
    except ProjectError as error:
        raise InputError(str(error)) from None


def as_words(name: str) -> str:
    """A description for what has only a name."""
    return (split_name(name).strip() or name).capitalize()


def example_text(example: Json | str) -> str:
    return example if isinstance(example, str) else str(example["text"])


def unused(name: str, taken: Container[str]) -> str:
    if name not in taken:
        return name
    return next(numbered for number in count(2) if (numbered := f"{name}_{number}") not in taken)


def filled(entry: Json) -> Json:
    return {key: value for key, value in entry.items() if value not in (None, "", [], {})}


def mapping(value: Any) -> Json:
    return {str(key): inner for key, inner in value.items()} if isinstance(value, dict) else {}


def listed(value: Any) -> list[Any]:
    if value is None:
        return []
    return value if isinstance(value, list) else [value]


def check_server_url(url: str) -> None:
    try:
        parts = urlsplit(url)
    except ValueError as error:
        raise InputError(f"the server's URL cannot be read: {error}") from None
    if "@" in parts.netloc:
        raise InputError("the URL holds a user name or password, which would be written to index/; remove it")
    if parts.scheme not in ("http", "https") or not parts.hostname:
        raise InputError(f"{url!r} is not an http:// or https:// URL")

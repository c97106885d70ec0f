"""A server that is about to be imported, parted into what `index/` may hold and what it may not."""

import os
import re
import shlex
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from itertools import pairwise
from pathlib import Path
from typing import Any

from reach_router.catalog.importers.imported import unused
from reach_router.catalog.importers.record import CONFIGURED
from reach_router.catalog.server_secrets import PLACEHOLDER, SECRET_NAME, ServerSecrets
from reach_router.catalog.servers import McpServer
from reach_router.core.errors import InputError

# Hiding a harmless word costs nothing, so these lean that way.
_SECRET_OPTION = re.compile(r"-[Hkp]|--headers?")
_ASSIGNMENT = re.compile(r"([\w.-]+)=(.+)", re.DOTALL)
_NAMED_VALUE = re.compile(r"([\w.-]{1,100})[\"']?\s*[:=\s]")
_URL_WITH_MORE = re.compile(r"://[^/\s]*@|://\S*\?")
_TOKEN = re.compile(
    r"(?<![A-Za-z0-9])((?=[A-Za-z]*\d)(?=\d*[A-Za-z])[A-Za-z0-9]{16}|[0-9a-fA-F]{8}-[0-9a-fA-F]{4}-"
    r"|(sk|pk|rk|gh[pousr]|github_pat|glpat|xox[a-z]|hf)[-_][\w-]{8})"
)
_ORIGIN = re.compile(r"https?://[^/?#@\s]+(?=[/?#]|$)", re.IGNORECASE)
_SHORTEST_REPEATED = 8


@dataclass
class ServerEntry:
    """`name` is the one that a client's configuration gives it."""

    server: McpServer
    secrets: ServerSecrets
    name: str = ""
    left_out: Sequence[str] = ()  # tools that the client has switched off
    notes: list[str] = field(default_factory=list)

    @property
    def source(self) -> str:
        """By which a later import knows it."""
        return CONFIGURED + self.name if self.name else self.server.url or shlex.join(self.server.words)


def command_entry(
    words: Sequence[str], env: Mapping[str, str | None], cwd: str, values: Mapping[str, str]
) -> ServerEntry:
    """A variable without a value is taken from the environment at each start."""
    given = {name: value for name, value in env.items() if value is not None}
    secrets = ServerSecrets(env=given, values=dict(values), path=os.environ.get("PATH", ""))
    known = [value for value in given.values() if len(value) >= _SHORTEST_REPEATED and not _is_path(value)]
    args = [_shown(before, word, known, secrets) for before, word in pairwise(words)]
    return ServerEntry(McpServer(command=words[0], args=tuple(args), cwd=cwd, env=tuple(env)), secrets)


def url_entry(url: str, headers: Mapping[str, str], values: Mapping[str, str], **more: Any) -> ServerEntry:
    secrets = ServerSecrets(headers=dict(headers), values=dict(values))
    if not (url.lower().startswith(("http://", "https://")) or PLACEHOLDER.match(url)):
        raise InputError("the server's URL must start with http:// or https://")
    origin = found[0] if (found := _ORIGIN.match(url)) else ""
    if _URL_WITH_MORE.search(url) or _TOKEN.search(rest := url.removeprefix(origin)) or _names_a_secret(rest):
        url = origin + _hidden("url", url.removeprefix(origin), secrets)
    return ServerEntry(McpServer(url=url, headers=tuple(headers), **more), secrets)


def as_seen_from(project: Path, folder: Path) -> str:
    """Relative where the two are likely to be moved together."""
    project, folder = project.resolve(), folder.resolve()
    together = project.is_relative_to(folder) or folder.is_relative_to(project.parent)
    return Path(os.path.relpath(folder, project) if together else folder).as_posix()


def _shown(before: str, word: str, known: list[str], secrets: ServerSecrets) -> str:
    """An argument as `index/` may hold it."""
    name, value = found.groups() if (found := _ASSIGNMENT.fullmatch(word)) else ("", word)
    lead = f"{name}=" if name else ""
    follows_option = re.fullmatch(r"-[\w-]+", before) and not word.startswith("-")
    literal = PLACEHOLDER.sub("", value)
    if not literal or _is_path(value):
        return word
    if follows_option and _is_secret_option(before):
        return _hidden(before, word, secrets)
    if _TOKEN.search(name):  # base64 ends with "="
        return _hidden("argument", word, secrets)
    is_secret = _is_secret_option(name) or name.isupper() or any(secret in word for secret in known)
    names_one = any(SECRET_NAME.search(inner) for inner in _NAMED_VALUE.findall(literal))
    if is_secret or names_one or _URL_WITH_MORE.search(literal) or _TOKEN.search(literal):
        return lead + _hidden(name or (before if follows_option else "argument"), value, secrets)
    return word


def _is_secret_option(name: str) -> bool:
    return bool(SECRET_NAME.search(name) or _SECRET_OPTION.fullmatch(name))


def _names_a_secret(path: str) -> bool:
    return bool(SECRET_NAME.search(PLACEHOLDER.sub("", path)))


def _is_path(word: str) -> bool:
    return os.sep in word and os.path.exists(word)  # noqa: PTH110 (`Path` raises for a long word)


def _hidden(name: str, value: str, secrets: ServerSecrets) -> str:
    key = unused(f"secret:{name.lstrip('-')}", secrets.values)
    secrets.values[key] = value
    return f"${{{key}}}"

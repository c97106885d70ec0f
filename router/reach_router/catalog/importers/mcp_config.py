"""The servers in the configuration of an MCP client, such as Claude Desktop, Cursor or VS Code."""

import io
import json
import os
import re
import shlex
import shutil
from collections.abc import Callable, Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any

import json5
from dotenv import dotenv_values
from pydantic import AliasChoices, BaseModel, ConfigDict, Field, ValidationError, field_validator

from reach_router.catalog.entries import explain
from reach_router.catalog.files import Document, Place, read_input
from reach_router.catalog.importers.imported import Json, listed, mapping
from reach_router.catalog.importers.server_entry import ServerEntry, as_seen_from, command_entry, url_entry
from reach_router.core.errors import InputError, ProjectError

_VARIABLE = re.compile(r"\$\{(?:(env|input|config|command):)?([^{}]+?)(?::-([^{}]*))?\}")
_WORKSPACE_FOLDERS = (".vscode", ".cursor", ".roo", ".gemini")

Prompt = Callable[[str], str | None]  # asks the user for a value, if there is one to ask


class _Written(BaseModel):
    """Clients add keys of their own, which are passed over."""

    model_config = ConfigDict(coerce_numbers_to_str=True)

    command: str = ""
    args: tuple[str, ...] = ()
    env: dict[str, str] = {}
    env_file: str = Field(default="", alias="envFile")
    cwd: str = ""
    url: str = Field(default="", validation_alias=AliasChoices("url", "serverUrl", "httpUrl"))
    headers: dict[str, str] = {}
    type: str = Field(default="", validation_alias=AliasChoices("type", "transport", "transportType"))
    disabled_tools: tuple[str, ...] = Field(
        default=(), validation_alias=AliasChoices("disabledTools", "excludeTools")
    )

    @field_validator("env", "headers", mode="before")
    @classmethod
    def _as_text(cls, values: Any) -> Any:
        if not isinstance(values, dict):
            return values
        kept = {name: value for name, value in values.items() if value is not None}
        return {name: value if isinstance(value, str) else json.dumps(value) for name, value in kept.items()}


def read_source(path: Path, encoding: str | None) -> tuple[Any, Place]:
    """A configuration or a saved list. Editors allow comments and trailing commas in their JSON."""
    text = read_input(path, encoding)
    document = Document(str(path), text)
    try:
        return document.parse(), Place(document)
    except ProjectError as error:
        strict = error
    if path.suffix.lower() in (".yaml", ".yml"):
        raise InputError(str(strict))
    try:
        return json5.loads(text), Place(document)
    except (ValueError, RecursionError) as error:
        found = re.fullmatch(r"<string>:(\d+) (.*)", str(error))
        raise InputError(f"{path}:{found[1]}: broken JSON: {found[2]}" if found else str(strict)) from None


class ClientConfig:
    """A client's file. `given` are the values of `--env`."""

    def __init__(self, path: Path, written: Json, given: Mapping[str, str | None], prompt: Prompt) -> None:
        written = mapping(written.get("mcp")) or written  # as in VS Code's settings.json
        self.key = "mcpServers" if "mcpServers" in written else "servers"
        lists = [written.get(key) for key in ("servers", "mcpServers")]
        if not all(isinstance(servers, dict | None) for servers in lists):
            raise InputError(f"{path}: `{self.key}` must map each server's name to its settings")
        self.servers = mapping(lists[0]) | mapping(lists[1])
        self._inputs = {str(one.get("id")): one for one in map(mapping, listed(written.get("inputs")))}
        self._given, self._prompt, self._answers = given, prompt, dict[str, str]()
        self._folder = path.absolute().parent
        self._workspace = self._folder.parent if self._folder.name in _WORKSPACE_FOLDERS else self._folder
        self._has_workspace = self._workspace != self._folder or path.name == ".mcp.json"

    @staticmethod
    def is_one(written: Any) -> bool:
        keys = {*mapping(written), *mapping(mapping(written).get("mcp"))}
        return (bool(keys & {"mcpServers", "servers"}) and "tools" not in keys) or "mcpServers" in keys

    @property
    def unnamed(self) -> dict[str, str | None]:
        """Of the given variables, those that no server asks for. They go to every command."""
        named = {name for one in self.servers.values() for name in mapping(mapping(one).get("env"))}
        named |= {found[2] for found in _VARIABLE.finditer(json.dumps(self.servers, default=str))}
        return {name: value for name, value in self._given.items() if name not in named}

    def why_not(self, name: str) -> str | None:
        """Why a server is passed over, though nothing is wrong with it."""
        written = mapping(self.servers[name])
        if written.get("disabled") in (True, "true") or written.get("enabled") in (False, "false"):
            return "it is disabled"
        words = [str(word) for word in (*listed(written.get("command")), *listed(written.get("args")))]
        is_reach = re.search(r"(^|[\s/\\])(reach|reach_router)(\.exe)?\s+mcp(\s|$)", " ".join(words))
        return "it is Reach itself" if is_reach else None

    def entry(self, name: str, project: Path, earlier: Mapping[str, str]) -> ServerEntry:
        """`earlier` are the values of its placeholders at the last import. Raises `InputError`."""
        if not isinstance(self.servers[name], dict):
            raise InputError("its settings must be a mapping of keys to values")
        try:
            stated = {key: value for key, value in self.servers[name].items() if value is not None}
            written = _Written.model_validate(stated)
        except ValidationError as error:
            raise InputError("; ".join(cause for _, cause in explain(_Written, error))) from None
        values: dict[str, str] = {}
        notes: list[str] = []

        def expand(text: str) -> str:
            return _VARIABLE.sub(lambda found: self._variable(found, written, earlier, values, notes), text)

        if written.command.strip():
            entry = self._command(written, project, expand, values)
        elif written.url:
            url, headers = expand(written.url), {key: expand(text) for key, text in written.headers.items()}
            is_sse = written.type.lower() == "sse" if written.type else re.search(r"/sse/?(\?|$)", url)
            entry = url_entry(url.strip(), headers, values, transport="sse" if is_sse else "http")
        else:
            raise InputError("it has neither a `command` nor a `url`")
        entry.name, entry.left_out, entry.notes = name, written.disabled_tools, notes
        return entry

    def _command(
        self, written: _Written, project: Path, expand: Callable[[str], str], values: Mapping[str, str]
    ) -> ServerEntry:
        command = expand(written.command).strip()
        words = [command]
        if " " in command and not shutil.which(command) and not (self._workspace / command).exists():
            with suppress(ValueError):  # Cursor takes a whole command line here
                words = shlex.split(command)
        words = [_at_home(word) for word in (*words, *map(expand, written.args))]
        env: dict[str, str | None] = {}
        if written.env_file:
            text = read_input(self._workspace / _at_home(self._plain(expand(written.env_file), values)))
            env |= {key: value or "" for key, value in dotenv_values(stream=io.StringIO(text)).items()}
        env |= {key: expand(text) for key, text in written.env.items() if key not in self._given}
        env |= {
            key: value for key, value in self._given.items() if key in (*env, *written.env)
        } | self.unnamed
        if written.cwd:
            folder = self._workspace / _at_home(self._plain(expand(written.cwd), values))
        else:
            folder = self._usual_folder(words) or project
        return command_entry(words, env, as_seen_from(project, folder), values)

    def _usual_folder(self, words: list[str]) -> Path | None:
        """An editor starts a server in its workspace. Elsewhere, only a relative path needs a folder."""
        if self._has_workspace:
            return self._workspace
        names = [
            name for word in words if word and not Path(word).is_absolute() for name in (word, f"{word}.py")
        ]
        for folder in (self._folder, Path.cwd()):
            if any(os.path.exists(folder / name) for name in names):  # noqa: PTH110 (`Path` raises for a long word)
                return folder
        return None

    @staticmethod
    def _plain(path: str, values: Mapping[str, str]) -> str:
        for key, value in values.items():
            path = path.replace(f"${{{key}}}", value)
        return path

    def _variable(
        self,
        found: re.Match[str],
        written: _Written,
        earlier: Mapping[str, str],
        values: dict[str, str],
        notes: list[str],
    ) -> str:
        """Its text, if that is no secret. Otherwise a placeholder, whose value is put in `values`."""
        kind, name, default = found.groups()
        places = {
            "workspaceFolder": str(self._workspace),
            "workspaceRoot": str(self._workspace),
            "workspaceFolderBasename": self._workspace.name,
            "userHome": str(Path.home()),
            "pathSeparator": os.sep,
            "/": os.sep,
        }
        if kind is None and name in places:
            return places[name]
        if kind is None and name in written.env and found[0] not in written.env[name]:
            return found[0]  # the server fills it in from its own environment, as mcp-remote does
        value = self._given.get(name)
        key = f"{'env' if kind in (None, 'env') and value is None else 'input'}:{name}"
        if value is None and key.startswith("env:"):
            value = os.environ.get(name, default)
        if value is None:
            value = earlier.get(key, earlier.get(f"input:{name}"))
        if value is None and key.startswith("input:"):
            value = self._input(name)
        if value is not None:
            values[key] = value
            return f"${{{key}}}"
        if kind is None:  # not every client reads this form as a variable
            notes.append("a ${…} that names no variable is passed on as it is written")
            return found[0]
        raise InputError(f"{found[0]} has no value; give it with --env {shlex.quote(name)}=VALUE")

    def _input(self, name: str) -> str | None:
        """Asked once, for all the servers that use it."""
        about = self._inputs.get(name, {})
        if name not in self._answers:
            answer = self._prompt(str(about.get("description") or name)) or about.get("default")
            if answer is None:
                return None
            self._answers[name] = str(answer)
        return self._answers[name]


def _at_home(word: str) -> str:
    return str(Path.home()) + word[1:] if word == "~" or word.startswith("~/") else word

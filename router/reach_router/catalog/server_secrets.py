"""What an MCP server needs and `index/` must not hold, and the server's start with all of it filled in."""

import os
import re
from dataclasses import dataclass, field
from pathlib import Path

from pydantic import BaseModel, ValidationError

from reach_router.catalog.project import STATE_FOLDER
from reach_router.catalog.servers import McpServer
from reach_router.catalog.state import private_file, private_folder
from reach_router.core.errors import InputError

PLACEHOLDER = re.compile(r"\$\{((env|input|secret):([^{}]+))\}")
SECRET_NAME = re.compile(
    r"key|token|secret|passw|pwd|auth|credential|cookie|signature|dsn|(?<![a-z])(pass|pat)(?![a-z])", re.I
)

_URL_PARTS = re.compile(r"://[^/:@\s]*:([^/@\s]+)@|[?&][^=&]+=([^&\s]+)")
_SHORTEST_SECRET = 6  # values such as 1, UTC and debug stand in messages for other reasons


class MissingValue(InputError):
    """A server cannot be started, for want of a value."""


@dataclass(frozen=True)
class Launch:
    """How a server is started or reached, secrets included."""

    words: list[str] = field(repr=False)
    cwd: str = field(repr=False)
    env: dict[str, str] = field(repr=False)
    url: str | None = field(repr=False)
    headers: dict[str, str] = field(repr=False)
    secrets: frozenset[str] = field(repr=False)

    def scrub(self, message: str) -> str:
        for secret in sorted(self.secrets, key=len, reverse=True):
            message = message.replace(secret, "[redacted]")
        return message


class ServerSecrets(BaseModel):
    """One server's file in `.reach/secrets/`."""

    env: dict[str, str] = {}
    headers: dict[str, str] = {}
    values: dict[str, str] = {}  # of placeholders: "secret:token", "input:key", "env:TOKEN"
    path: str = ""  # PATH at the import, since a desktop client starts Reach with a shorter one

    @classmethod
    def read(cls, folder: Path, server: str) -> "ServerSecrets":
        try:
            return cls.model_validate_json((folder / secrets_file(server)).read_bytes())
        except FileNotFoundError:
            return cls()
        except (OSError, ValidationError):  # whose message would quote the file
            raise MissingValue(f"{secrets_file(server)} cannot be read; delete it and import again") from None

    def write(self, folder: Path, server: str) -> None:
        file = folder / secrets_file(server)
        try:
            private_folder(folder / STATE_FOLDER)
            (folder / STATE_FOLDER / ".gitignore").write_text("*\n")  # whatever the repository's own says
            staged = private_file(file.with_suffix(".new"))
            staged.write_text(self.model_dump_json(indent=1, exclude_defaults=True), encoding="utf-8")
            staged.replace(file)
        except OSError as error:
            raise InputError(f"cannot write {file}: {error.strerror}") from None

    def launch(self, server: McpServer) -> Launch:
        """A variable with no value here is left out of `env`, and comes from Reach's own environment."""
        for name in server.headers:
            if name not in self.headers:
                raise MissingValue(f"the header {name} has no value on this machine; import the server again")
        env = {name: self._filled(self.env[name]) for name in server.env if name in self.env}
        headers = {name: self._filled(self.headers[name]).strip() for name in server.headers}
        for name, value in headers.items():
            if not (value.isascii() and value.isprintable()):
                raise MissingValue(f"the header {name} is not one line of ASCII")
        values = [*env.values(), *headers.values(), *(self._filled(f"${{{key}}}") for key in self.values)]
        search = (self.path, os.environ.get("PATH"))
        return Launch(
            words=list(map(self._filled, server.words)),
            cwd=self._filled(server.cwd),
            env=({"PATH": os.pathsep.join(filter(None, search))} if self.path else {}) | env,
            url=server.url and self._filled(server.url),
            headers=headers,
            secrets=frozenset(part for value in values for part in secret_parts(value)),
        )

    def _filled(self, text: str) -> str:
        def value(found: re.Match[str]) -> str:
            key, kind, name = found.groups()
            if kind == "env" and name in os.environ:  # so that a rotated one needs no import
                return os.environ[name]
            if key not in self.values:
                remedy = f"set {name}" if kind == "env" else "import the server again"
                raise MissingValue(f"{found[0]} has no value on this machine; {remedy}")
            return self.values[key]

        # A word that was hidden whole may hold placeholders of its own.
        return PLACEHOLDER.sub(
            lambda found: PLACEHOLDER.sub(value, value(found)) if found[2] == "secret" else value(found), text
        )


def secrets_file(server: str) -> str:
    return f"{STATE_FOLDER}/secrets/{server}.json"


def secret_parts(value: str) -> list[str]:
    """A message may quote only the token of "Bearer TOKEN", or the password of a URL."""
    parts = [value, value.rpartition(" ")[2], *("".join(found) for found in _URL_PARTS.findall(value))]
    return [part for part in parts if len(part) >= _SHORTEST_SECRET]

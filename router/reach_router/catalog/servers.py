"""An MCP server, as `index/` states it."""

import re
from typing import Any, Literal, Self

from pydantic import Field, PositiveInt, model_validator

from reach_router.catalog.tool import Entry

SERVER_NAME = re.compile(r"\w[\w.-]{0,99}")


class McpServer(Entry):
    """How a server is started or reached. `env` and `headers` are names, whose values are kept elsewhere."""

    command: str | tuple[str, ...] = ()
    args: tuple[str, ...] = ()
    cwd: str = "."
    env: tuple[str, ...] = ()
    url: str | None = None
    transport: Literal["http", "sse"] = "http"
    headers: tuple[str, ...] = ()
    auth: str | None = None
    timeout_ms: PositiveInt | None = Field(default=None, alias="timeoutMs")

    @model_validator(mode="after")
    def _one_way(self) -> Self:
        if bool(self.url) == bool(self.command):
            raise ValueError("it needs either `url` or `command`")
        return self

    @property
    def words(self) -> list[str]:
        return [*([self.command] if isinstance(self.command, str) else self.command), *self.args]

    @property
    def written(self) -> dict[str, Any]:
        return self.model_dump(mode="json", exclude_defaults=True)

"""What a conversation last asked and searched for, so that a later turn can refer to it."""

from collections.abc import Mapping
from typing import Any, Self

from pydantic import BaseModel, ConfigDict

from reach_router.core.decision import Decision, Result
from reach_router.language.text import fold


class Conversation(BaseModel):
    """The last `ask` and `search` of one agent's conversation."""

    model_config = ConfigDict(frozen=True)

    asked: Decision | None = None
    has_run: bool = False
    is_followed: bool = False  # a call has come since
    searched: str | None = None  # since the last call

    def after_ask(self, result: Result) -> Self:
        return type(self)(asked=result.decision, has_run=result.ok)

    def after_search(self, text: str) -> Self:
        return self.model_copy(update={"searched": text})

    def after_call(self) -> Self:
        return self.model_copy(update={"is_followed": self.asked is not None, "searched": None})

    def request_behind(self, tool: str, arguments: Mapping[str, Any]) -> str | Decision | None:
        """What a call follows from, as `Router.call` takes it for `after`.

        An agent whose `ask` failed often searches in other words, and it is the first words that must be
        learned. After an `ask` that ran, a call of another tool is the next step, and no correction.
        """
        asked = None if self.is_followed else self.asked
        if asked and self.has_run and _plain(asked.tool or "") != _plain(tool):
            asked = None
        if asked is None or (
            self.searched and _stated(arguments, asked.text) < max(1, _stated(arguments, self.searched))
        ):
            return Decision(status="no_match", text=self.searched) if self.searched else None
        return asked.request_id


def _plain(tool: str) -> str:
    """The same for a tool's id and for the name that `search` gives it."""
    return "".join(filter(str.isalnum, tool))


def _stated(arguments: Mapping[str, Any], text: str) -> int:
    folded = fold(text)
    return sum(fold(str(value)) in folded for value in arguments.values())

"""What a conversation last asked and searched for, so that a later turn can refer to it."""

from collections.abc import Mapping
from typing import Any, Self

from pydantic import BaseModel, ConfigDict

from reach_router.catalog.kinds import is_an_ids_name
from reach_router.core.decision import Decision, Result, Returned
from reach_router.language.text import fold

_LONGEST_ID = 500


class Conversation(BaseModel):
    """The last `ask` and `search` of one agent's conversation."""

    model_config = ConfigDict(frozen=True)

    asked: Decision | None = None
    has_run: bool = False
    is_followed: bool = False  # a call has come since
    called: Decision | None = None  # the last call since the last `ask`, with its ids alone
    searched: str | None = None  # since the last call

    def after_ask(self, result: Result) -> Self:
        return type(self)(asked=result.decision, has_run=result.ok)

    def after_search(self, text: str) -> Self:
        return self.model_copy(update={"searched": text})

    def after_call(
        self, tool: str, arguments: Mapping[str, Any], result: Result, returned: list[Returned]
    ) -> Self:
        ids = {
            name: value
            for name, value in arguments.items()
            if is_an_ids_name(name) and len(str(value)) <= _LONGEST_ID
        }
        called = Decision(
            status="ready",
            tool=tool[:_LONGEST_ID],
            arguments=ids,
            returned=returned,
            request_id=result.request_id,
        )
        followed = {"is_followed": self.asked is not None, "searched": None} if result.ok else {}
        return self.model_copy(update=followed | {"called": called})

    def topic(self, request_id: str | None) -> Decision | None:
        """The call or request that has this id, or else the last. A question is answered only by its id."""
        known = [one for one in (self.called, self.asked) if one and request_id in (None, one.request_id)]
        return known[0] if known and not known[0].question else None

    def request_behind(self, tool: str, arguments: Mapping[str, Any]) -> Decision | None:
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
        return asked


def _plain(tool: str) -> str:
    """The same for a tool's id and for the name that `search` gives it."""
    return "".join(filter(str.isalnum, tool))


def _stated(arguments: Mapping[str, Any], text: str) -> int:
    folded = fold(text)
    return sum(fold(str(value)) in folded for value in arguments.values())

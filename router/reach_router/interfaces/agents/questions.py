"""Decisions that wait for an answer. The agent holds only their id, so it cannot garble what it confirms."""

from threading import Lock
from time import monotonic
from typing import Protocol

from reach_router.core.decision import Caller, Decision
from reach_router.interfaces.agents.conversation import Conversation

OPEN_SECONDS = 3_600
MOST_OPEN = 100  # of one agent; the oldest goes first


class Questions(Protocol):
    """Where decisions wait for an agent's answer, and a conversation for its next turn."""

    def keep(self, decision: Decision, owner: Caller) -> None: ...

    def take(self, request_id: str, caller: Caller) -> Decision | None:
        """The caller's own open question, once: an answer that is sent twice must not run twice."""

    def remember(self, conversation: Conversation, owner: Caller) -> None: ...

    def recall(self, caller: Caller) -> Conversation: ...


class QuestionsInMemory:
    """Open questions in memory. For a process that serves one agent."""

    def __init__(self) -> None:
        self._open: dict[tuple[str, Caller], tuple[Decision, float]] = {}
        self._conversations: dict[Caller, tuple[Conversation, float]] = {}
        self._lock = Lock()

    def keep(self, decision: Decision, owner: Caller) -> None:
        with self._lock:
            self._open[decision.request_id, owner] = decision, monotonic() + OPEN_SECONDS
            if len(self._open) > MOST_OPEN:
                del self._open[next(iter(self._open))]

    def take(self, request_id: str, caller: Caller) -> Decision | None:
        with self._lock:
            decision, deadline = self._open.pop((request_id, caller), (None, 0.0))
        return decision if monotonic() < deadline else None

    def remember(self, conversation: Conversation, owner: Caller) -> None:
        self._conversations[owner] = conversation, monotonic() + OPEN_SECONDS

    def recall(self, caller: Caller) -> Conversation:
        conversation, deadline = self._conversations.get(caller, (Conversation(), 0.0))
        return conversation if monotonic() < deadline else Conversation()

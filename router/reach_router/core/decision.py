"""What callers give and get: identities, decisions and results."""

from collections.abc import Iterable
from datetime import datetime
from secrets import token_hex
from typing import Any, Literal

from pydantic import BaseModel, ConfigDict, Field

from reach_router.core.plan import Plan

Status = Literal["ready", "needs_input", "ambiguous", "no_match", "plan"]
Stage = Literal["rule", "template", "retrieval", "llm"]
ErrorCode = Literal[
    "not_routed", "unknown_tool", "invalid_arguments", "forbidden", "timeout", "network", "protocol",
    "business", "outcome_unknown", "approval_required", "rejected", "unknown_reference", "expired",
    "rate_limited", "overloaded", "circuit_open",
]  # fmt: skip

ADMIN = "admin"
RESOLVED = ("lookup", "reference")  # the sources of an id that a name or a pronoun stood for


def new_request_id() -> str:
    return token_hex(16)


class _Value(BaseModel):
    model_config = ConfigDict(frozen=True, defer_build=True)


class Caller(_Value):
    """Who is asking. A caller that names no role has none."""

    agent: str
    tenant: str
    roles: tuple[str, ...]
    conversation: str | None

    def __init__(
        self,
        agent: str = "local",
        tenant: str = "default",
        roles: Iterable[str] = (),
        conversation: str | None = None,
    ) -> None:
        names = (roles,) if isinstance(roles, str) else tuple(roles)
        super().__init__(agent=agent, tenant=tenant, roles=names, conversation=conversation)


class Candidate(_Value):
    """A tool that a request may mean, and its score."""

    tool: str
    score: float


class Issue(_Value):
    """One doubt, and the words of the request that caused it."""

    code: str
    words: str
    message: str
    parameter: str | None = None
    options: list[Any] = Field(default_factory=list)


class Origin(_Value):
    """Where an argument came from. `start` and `end` index the text that held it."""

    words: str
    start: int
    end: int
    source: str
    match: str | None = None  # the name of the thing that a lookup found, or that "it" points to


class LlmUsage(_Value):
    """Of all the LLM requests that one decision took. `cost` is in US dollars, where the price is known."""

    model: str
    input_tokens: int = 0
    output_tokens: int = 0
    cost: float | None = None


class Trace(_Value):
    """Why a decision was made, and how long each stage took."""

    arguments: dict[str, Origin] = Field(default_factory=dict)
    nearest_example: str | None = None
    template: str | None = None
    llm: LlmUsage | None = None
    timings_ms: dict[str, float] = Field(default_factory=dict)


class Returned(_Value):
    """The ids in a call's result, in order, for a later "it" or "the second one"."""

    noun: str
    key: str
    values: list[int | str]
    names: list[str | None]
    complete: bool  # the result had no more


class Decision(_Value):
    """What a request asks for, and whether it is ready to run."""

    status: Status
    tool: str | None = None
    arguments: dict[str, Any] = Field(default_factory=dict)
    plan: Plan | None = None
    confidence: float = 0.0
    chance: float | None = (
        None  # that the whole call is right; `None` where there is no call, or an LLM made it
    )
    candidates: list[Candidate] = Field(default_factory=list)
    missing: list[str] = Field(default_factory=list)
    issues: list[Issue] = Field(default_factory=list)
    question: str | None = None
    options: list[Any] = Field(default_factory=list)
    stage: Stage = "retrieval"
    llm_calls: int = 0
    text: str = ""
    now: datetime | None = None
    trace: Trace = Field(default_factory=Trace)
    request_id: str = Field(default_factory=new_request_id)
    returned: list[Returned] = Field(default_factory=list)  # once `ask` has run it


def answered_parameters(decision: Decision) -> list[str]:
    """Those that a later answer or follow-up gave, and not the decision's own text."""
    return [
        name
        for name, origin in decision.trace.arguments.items()
        if origin.source == "answer" or decision.text[origin.start : origin.end] != origin.words
    ]


def unstated_parameters(decision: Decision) -> dict[str, str]:
    """Those whose values are not in the request's words, each with its source. No template may hold one."""
    origins = decision.trace.arguments.items()
    return {name: one.source for name, one in origins if one.source in (*RESOLVED, "context")}


class Failure(_Value):
    """Why a call did not succeed."""

    code: ErrorCode
    message: str
    retry_after: float | None = None


class Learned(_Value):
    """What came of a lesson: the templates that it activated and retired, and if it taught none, why."""

    activated: str | None = None
    pending: str | None = None  # a template that waits for a curator
    retired: list[str] = Field(default_factory=list)
    note: str | None = None


class Result(_Value):
    """The outcome of a call: its data, or its error."""

    request_id: str
    ok: bool
    data: Any = None
    error: Failure | None = None
    total: int | None = None
    truncated: bool = False
    decision: Decision | None = None
    note: str | None = None
    reference: str | None = None
    expires_at: datetime | None = None  # of the reference
    partial: bool = False  # the downstream has more rows than `total`
    learned: Learned | None = None  # of a call with `after`, or of an answer that led to one


class PendingCall(_Value):
    """A call that waits for approval. Its `sensitive` values are redacted."""

    reference: str
    agent: str
    tool: str
    arguments: dict[str, Any]
    approvers: tuple[str, ...]
    created_at: datetime
    expires_at: datetime
    text: str | None = None  # the request that asked for it, if the audit trail holds one

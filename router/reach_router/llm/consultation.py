"""Asking about one request: a first round, and one more if the reply is no valid call."""

from collections.abc import Mapping
from typing import Any, NamedTuple

from pydantic_core import from_json

from reach_router.arguments.normalizer import normalize
from reach_router.arguments.profile import Profile
from reach_router.arguments.validation import check
from reach_router.catalog.export import export
from reach_router.decision import LlmUsage
from reach_router.llm.client import Client, LlmFault, Reply
from reach_router.llm.prompt import first_messages, repair_message
from reach_router.preparse.request import Request

_ROUNDS = 2


class Claim(NamedTuple):
    """A call that is valid but for missing arguments. Whether the request says so is not yet known."""

    tool: str
    arguments: dict[str, Any]


class _Rejected(Exception):
    """Says why, to the LLM."""


class Consultation:
    def __init__(self, client: Client, request: Request, offered: Mapping[str, Profile]) -> None:
        """`offered` holds the only tools that the LLM sees or may choose, by their exported names."""
        self._client = client
        self._request = request
        self._offered = offered
        self._replies: list[Reply] = []
        self.calls = 0

    @property
    def usage(self) -> LlmUsage:
        costs = [reply.cost for reply in self._replies if reply.cost is not None]
        return LlmUsage(
            model=self._client.settings.model or "",
            input_tokens=sum(reply.input_tokens for reply in self._replies),
            output_tokens=sum(reply.output_tokens for reply in self._replies),
            cost=sum(costs) if costs else None,
        )

    def claim(self) -> Claim | None:
        """`None` where the LLM says that no tool fits. Raises `LlmFault`."""
        deadline = self._client.deadline()
        messages = first_messages(self._request)
        for _ in range(_ROUNDS):
            reply = self._ask(messages, deadline)
            try:
                return self._read(reply)
            except _Rejected as fault:
                said = " ".join(f"{name} {arguments}" for name, arguments in reply.calls) or reply.text
                messages = [*messages, repair_message(said, str(fault))]
        raise LlmFault("llm_malformed")

    def _ask(self, messages: list[dict[str, str]], deadline: float) -> Reply:
        tools = [export(profile.tool, name, "openai") for name, profile in self._offered.items()]
        try:
            reply = self._client.complete(messages, tools, deadline)
        except LlmFault as fault:
            self.calls += fault.sent
            raise
        self.calls += 1
        self._replies.append(reply)
        if reply.refused:
            raise LlmFault("llm_refused")
        return reply

    def _read(self, reply: Reply) -> Claim | None:
        if len(reply.calls) > 1:
            # A repair would only have it drop one of the request's two actions.
            raise LlmFault("llm_malformed")
        if reply.calls:
            name, written = reply.calls[0]
            return self._checked(name, _parsed(written or "{}"))
        if reply.text.strip(" \n.\"'`").lower() == "none":
            return None
        # Servers of small models often leave the call in the text.
        call = _parsed(reply.text)
        return self._checked(str(call.get("name")), call.get("arguments", {}))

    def _checked(self, name: str, given: Any) -> Claim:
        by_id = {profile.tool.id: profile for profile in self._offered.values()}
        profile = self._offered.get(name) or by_id.get(name)
        if profile is None:
            raise _Rejected(f"the tool must be one of {', '.join(self._offered)}")
        if not isinstance(given, dict):
            raise _Rejected("the arguments must be a JSON object")
        stated = {key: value for key, value in given.items() if value not in (None, "", [], {})}
        arguments = normalize(profile, stated, self._request.clock)
        known = {leaf.path[0] for leaf in profile.tool.leaves.values()}
        faults = [f"{path}: {fault}" for path, fault in check(profile, arguments).errors]
        faults += [f"{key}: there is no such parameter" for key in arguments if key not in known]
        if faults:
            raise _Rejected("; ".join(faults))
        return Claim(profile.tool.id, arguments)


def _parsed(written: str) -> dict[str, Any]:
    try:
        value = from_json(written.encode(), allow_inf_nan=False)
    except ValueError:
        value = None
    if not isinstance(value, dict):
        raise _Rejected("call one tool with a JSON object of arguments, or answer: none")
    return value

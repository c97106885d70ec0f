"""Asking about one request: a first round, and one more if the reply is no valid call."""

from collections.abc import Callable, Mapping
from typing import Any, NamedTuple

from pydantic_core import from_json

from reach_router.catalog.export import for_any_provider
from reach_router.catalog.provider_schema import with_own_names
from reach_router.core.decision import LlmUsage
from reach_router.core.plan import Fault, Plan
from reach_router.matching.arguments.normalizer import normalize
from reach_router.matching.arguments.profile import Profile
from reach_router.matching.arguments.validation import check
from reach_router.plans.check import references
from reach_router.plans.check.rewriting import inlined
from reach_router.routing import cores
from reach_router.routing.learning.splits import Binds
from reach_router.routing.llm.client import Client, LlmFault, Reply
from reach_router.routing.llm.placeholders import Placeholders
from reach_router.routing.llm.prompt import first_messages, plan_function, repair_message

_ROUNDS = 2
_STEP_KEYS = {"id", "tool", "arguments", "when", "for_each", "item", "after"}

ReadPlan = Callable[[Any], tuple[Plan | None, list[Fault]]]


class Claim(NamedTuple):
    """A call that is valid but for missing arguments. Whether the request says so is not yet known."""

    tool: str
    arguments: dict[str, Any]


class _Rejected(Exception):
    """Says why, to the LLM."""


class Consultation:
    """The rounds with the LLM for one request, and their usage."""

    def __init__(
        self, client: Client, binds: Binds, offered: Mapping[str, Profile], read_plan: ReadPlan | None
    ) -> None:
        """`offered` holds the only tools that the LLM sees or may choose, by their exported names.

        With `read_plan`, it may answer with a plan of them.
        """
        self._read_plan = read_plan
        self._planner = "plan"
        while self._planner in offered:
            self._planner += "_"
        self._client = client
        self._request = binds.request
        self._placeholders = Placeholders(binds, [profile.tool.id for profile in offered.values()])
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

    def claim(self) -> Claim | Plan | None:
        """`None` where the LLM says that no tool fits. Raises `LlmFault`."""
        deadline = self._client.deadline()
        returns = {
            name: profile.tool.result.fields or profile.tool.output_schema
            for name, profile in self._offered.items()
        }
        messages = first_messages(self._request, self._planner if self._read_plan else None, returns)
        for _ in range(_ROUNDS):
            reply = self._ask(messages, deadline)
            try:
                return self._read(self._placeholders.restored(reply))
            except _Rejected as fault:
                said = " ".join(f"{name} {arguments}" for name, arguments in reply.calls) or reply.text
                messages = [*messages, repair_message(said, str(fault))]
        raise LlmFault("llm_malformed")

    def _ask(self, messages: list[dict[str, str]], deadline: float) -> Reply:
        tools = [for_any_provider(profile.tool, name) for name, profile in self._offered.items()]
        tools += [plan_function(self._planner)] if self._read_plan else []
        try:
            with cores.aside():
                reply = self._client.complete(self._placeholders.covered(messages), tools, deadline)
        except LlmFault as fault:
            self.calls += fault.sent
            raise
        self.calls += 1
        self._replies.append(reply)
        if reply.refused:
            raise LlmFault("llm_refused")
        if reply.cut_short:  # what came may parse, and lack an argument or a step
            raise LlmFault("llm_truncated")
        return reply

    def _read(self, reply: Reply) -> Claim | Plan | None:
        if len(reply.calls) > 1:
            if self._read_plan is None or len(set(reply.calls)) < len(reply.calls):
                # A repair would only have it drop one of the request's two actions.
                raise LlmFault("llm_malformed")
            calls = ((name, references.literal(_parsed(written or "{}"))) for name, written in reply.calls)
            return self._plan([{"tool": name, "arguments": given} for name, given in calls], self._read_plan)
        if reply.calls:
            name, written = reply.calls[0]
            return self._checked(name, _parsed(written or "{}"))
        if reply.text.strip(" \n.\"'`").lower() == "none":
            return None
        # Servers of small models often leave the call in the text.
        call = _parsed(reply.text)
        if self._read_plan and "steps" in call:
            return self._plan(call, self._read_plan)
        return self._checked(str(call.get("name")), call.get("arguments", {}))

    def _profile(self, name: str) -> Profile:
        by_id = {profile.tool.id: profile for profile in self._offered.values()}
        profile = self._offered.get(name) or by_id.get(name)
        if profile is None:
            raise _Rejected(f"the tool must be one of {', '.join(self._offered)}")
        return profile

    def _plan(self, written: Any, read: ReadPlan) -> Claim | Plan:
        """It chooses the calls and their order. Retries, deadlines and callbacks are not its to set."""
        plan, faults = read(written)
        if plan is not None:
            steps = [step.model_dump(include=_STEP_KEYS, exclude_defaults=True) for step in plan.steps]
            for step in steps:
                tool = self._profile(step["tool"]).tool
                step["tool"] = tool.id
                step["arguments"] = with_own_names(_stated(step.get("arguments", {})), tool.plain_names)
            plan, faults = read({"inputs": plan.inputs, "steps": steps})
        if plan is None or faults:
            raise _Rejected("; ".join(map(str, faults[:10])))
        [first, *others] = inlined(plan).steps
        if others or first.when or first.for_each is not None:
            return plan
        return self._call(first.tool, references.filled(first.arguments, {}))

    def _checked(self, name: str, given: Any) -> Claim | Plan:
        is_plan = name == self._planner
        return self._plan(given, self._read_plan) if self._read_plan and is_plan else self._call(name, given)

    def _call(self, name: str, given: Any) -> Claim:
        profile = self._profile(name)
        if not isinstance(given, dict):
            raise _Rejected("the arguments must be a JSON object")
        stated = with_own_names(_stated(given), profile.tool.plain_names)
        arguments = normalize(profile, stated, self._request.clock)
        hidden = bool(profile.tool.sensitive)
        known = {leaf.path[0] for leaf in profile.tool.leaves.values()}
        faults = [f"{path}: {fault}" for path, fault in check(profile, arguments, hidden=hidden).errors]
        faults += [f"{key}: there is no such parameter" for key in arguments if key not in known]
        if faults:
            raise _Rejected("; ".join(faults))
        return Claim(profile.tool.id, arguments)


def _stated(arguments: dict[str, Any]) -> dict[str, Any]:
    return {key: value for key, value in arguments.items() if value not in (None, "", [], {})}


def _parsed(written: str) -> dict[str, Any]:
    try:
        value = from_json(written.encode(), allow_inf_nan=False)
    except ValueError:
        value = None
    if not isinstance(value, dict):
        raise _Rejected("call one tool with a JSON object of arguments, or answer: none")
    return value

"""Carrying out what an agent passes to one of the few tools."""

import logging
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

from pydantic import ValidationError

from reach_router.core.decision import Caller, Decision, Origin, Result, Returned, Trace
from reach_router.core.errors import QUOTED_TEXT, InputError, StorageError, suggestion
from reach_router.core.runs import PlanResult
from reach_router.interfaces.agents.conversation import Conversation
from reach_router.interfaces.agents.forms import (
    MCP_FORMS,
    AskForm,
    CallForm,
    FeedbackForm,
    FetchForm,
    Form,
    SearchForm,
)
from reach_router.interfaces.agents.questions import Questions, QuestionsInMemory
from reach_router.interfaces.agents.replies import AgentReply, asks, refusal, reply_to
from reach_router.language.request import Request
from reach_router.router import Router, snapshot_of
from reach_router.routing.references.pronouns import may_point, returned_by

if TYPE_CHECKING:
    from reach_router.interfaces.remote.router import RemoteRouter

_MOST_FAULTS = 10  # in one reply, which the agent pays for in tokens
_LONGEST_POINTING = 500  # characters in which a pronoun is looked for
_BY_NAME = {form.name: form for form in MCP_FORMS}
_NEVER_SENT = ("rate_limited", "overloaded", "circuit_open")
_NOT_OPEN = "`after` names no open question: it was answered or has expired. Leave it out for a new request"

logger = logging.getLogger("reach_router")


@dataclass(frozen=True)
class Toolkit:
    """Carries out an agent's `search`, `ask`, `call`, `fetch` and `feedback` on a router."""

    router: "Router | RemoteRouter"
    questions: Questions = field(default_factory=QuestionsInMemory)
    prefix: str = ""
    traceparent: str | None = None
    hops: int = 0
    context: Mapping[str, Any] | None = None
    # Several users may share a key or a process, and the "it" of one is not another's.
    is_one_conversation: bool = False

    def use(self, name: str, given: Mapping[str, Any], caller: Caller | None) -> AgentReply:
        """What the agent can mend is a reply. A broken database, encoder or connection raises."""
        if name not in _BY_NAME:
            hint = (
                suggestion(name[:QUOTED_TEXT], _BY_NAME)
                or f"; a tool of the catalogue runs by {self.prefix}call"
            )
            return refusal("unknown_tool", f"there is no tool {name[:QUOTED_TEXT]!r}{hint}")
        try:
            form = _BY_NAME[name].model_validate(given)
        except ValidationError as error:
            faults = (
                f"{'.'.join(map(str, one['loc']))[:QUOTED_TEXT]}: {one['msg']}"
                for one in error.errors()[:_MOST_FAULTS]
            )
            return refusal("invalid_arguments", "; ".join(faults))
        try:
            return self._carry_out(form, caller)
        except InputError as error:
            return refusal("invalid_arguments", str(error))

    def _carry_out(self, form: Form, caller: Caller | None) -> AgentReply:
        owner = caller or Caller()
        match form:
            case SearchForm():
                tools = self.router.search(form.text, form.top_n, format="mcp", caller=caller)
                self._remember(lambda conversation: conversation.after_search(form.text), owner)
                return AgentReply({"tools": tools})
            case FeedbackForm():
                learned = self.router.feedback(**dict(form), caller=caller)
                return AgentReply({"ok": True} | learned.model_dump(exclude_defaults=True))
            case AskForm():
                result = self._ask(form, caller)
                self._remember(lambda conversation: conversation.after_ask(result), owner)
            case CallForm():
                result = self._call(form, caller)
            case FetchForm():
                result = self.router.fetch(**dict(form), caller=caller)
        return reply_to(result, self.prefix)

    def _remember(self, change: Callable[[Conversation], Conversation], owner: Caller) -> None:
        """A write may have run by now, and an error would invite the agent to send it again."""
        try:
            earlier = self.questions.recall(owner)
            if (changed := change(earlier)) != earlier:
                self.questions.remember(changed, owner)
        except StorageError as error:
            logger.warning("the conversation's last request is not remembered: %s", error)

    def _call(self, form: CallForm, caller: Caller | None) -> Result:
        owner = caller or Caller()
        after = self.questions.recall(owner).request_behind(form.tool, form.arguments)
        result = self.router.call(
            form.tool,
            form.arguments,
            after=after and self._with_context(after),
            caller=caller,
            traceparent=self.traceparent,
            hops=self.hops,
        )
        returned = self._returned(form, result)
        self._remember(lambda earlier: earlier.after_call(form.tool, form.arguments, result, returned), owner)
        return result

    def _returned(self, form: CallForm, result: Result) -> list[Returned]:
        """For a later "the second one". A remote catalogue would cost a request after every call."""
        if not result.ok or not isinstance(self.router, Router):
            return []
        snapshot = snapshot_of(self.router)
        called = Decision(status="ready", tool=snapshot.tool_id(form.tool), arguments=form.arguments)
        return returned_by(called, result, snapshot.catalog)

    def _with_context(self, request: Decision) -> Decision:
        """An agent's call repeats what the context would supply, which is no part of the wording."""
        supplied = dict.fromkeys(self.context or (), Origin(words="", start=0, end=0, source="context"))
        arguments = request.arguments | dict(self.context or {})
        return request.model_copy(update={"arguments": arguments, "trace": Trace(arguments=supplied)})

    def _topic(self, form: AskForm, owner: Caller) -> Decision | None:
        """What "it" would be: the request that `after` names, or else the conversation's last."""
        is_known = form.after or self.is_one_conversation or owner.conversation
        if not is_known or not may_point(Request.undated(form.text[:_LONGEST_POINTING])):
            return None
        return self.questions.recall(owner).topic(form.after)

    def _ask(self, form: AskForm, caller: Caller | None) -> Result:
        owner = caller or Caller()
        earlier = self.questions.take(form.after, owner) if form.after else None
        topic = None if earlier else self._topic(form, owner)
        if form.after and not (earlier or topic):
            raise InputError(_NOT_OPEN)
        try:
            result = self.router.ask(
                form.text,
                after=earlier or topic,
                run_plans=form.run_plans,
                context=self.context,
                caller=caller,
                traceparent=self.traceparent,
                hops=self.hops,
            )
        except InputError:
            if earlier:
                self.questions.keep(earlier, owner)
            raise
        if result.decision and asks(result):
            self.questions.keep(result.decision, owner)
        elif earlier and _never_sent(result):
            self.questions.keep(earlier, owner)
        return result


def _never_sent(result: Result) -> bool:
    """A plan's error is that of one step, and others may have run."""
    return bool(result.error and result.error.code in _NEVER_SENT) and not isinstance(result, PlanResult)

"""`Router`'s methods, each a request to a server. A test keeps the two in step."""

import re
from collections.abc import Callable, Coroutine, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from datetime import datetime
from functools import partial, wraps
from typing import TYPE_CHECKING, Any, ParamSpec, Self, TypeVar

from reach_router.catalog.catalog import Catalog
from reach_router.catalog.export import ToolFormat
from reach_router.catalog.tool import Tool
from reach_router.core.decision import Caller, Decision, Learned, PendingCall, Result
from reach_router.core.errors import InputError, Problem, ProjectError
from reach_router.core.plan import Fault, Plan
from reach_router.core.runs import PlanResult
from reach_router.execution.envelope import Envelope
from reach_router.execution.threads import in_thread
from reach_router.interfaces.remote.connection import Connection, Refused, segment
from reach_router.interfaces.remote.jobs import RemoteJobs
from reach_router.policy.explanation import Explanation

if TYPE_CHECKING:
    from reach_router.interfaces.remote.trail import RemoteTrail

_P = ParamSpec("_P")
_T = TypeVar("_T")

_TOP_N = 5
_ALL = 2**31 - 1
_PROBLEM = re.compile(r"(?:(.+?)(?::(\d+))?: )?(.*)", re.DOTALL)


def _awaitable(method: Callable[_P, _T]) -> Callable[_P, Coroutine[Any, Any, _T]]:
    @wraps(method)
    async def awaited(*args: _P.args, **kwargs: _P.kwargs) -> _T:
        return await in_thread(partial(method, *args, **kwargs), daemon=False)

    return awaited


class RemoteRouter:
    """A `Router` whose work is done by a server.

    Safe to share between threads. The key says who calls, so a `caller` may only add a conversation.
    """

    def __init__(
        self, url: str, key: str, *, conversation: str | None = None, timeout: float | None = 120
    ) -> None:
        self._server = Connection(url, key, conversation, timeout)

    @property
    def tools(self) -> Catalog:
        """Those that the key may use, fetched anew."""
        tools = self._server.value(list[Tool], "GET", "/tools", {"limit": _ALL}, under="tools")
        return Catalog({tool.id: tool for tool in tools})

    @property
    def audit(self) -> "RemoteTrail":
        from reach_router.interfaces.remote.trail import RemoteTrail  # imports SQLAlchemy

        return RemoteTrail(self._server)

    @property
    def jobs(self) -> RemoteJobs:
        return RemoteJobs(self._server)

    def route(
        self,
        text: str,
        *,
        now: datetime | None = None,
        top_n: int = _TOP_N,
        tool: str | None = None,
        context: Mapping[str, Any] | None = None,
        caller: Caller | None = None,
    ) -> Decision:
        body = {"text": text, "now": now, "top_n": top_n, "tool": tool, "context": context}
        return self._server.value(Decision, "POST", "/route", body, caller)

    def route_many(
        self,
        texts: Iterable[str],
        *,
        now: datetime | None = None,
        top_n: int = _TOP_N,
        context: Mapping[str, Any] | None = None,
        caller: Caller | None = None,
    ) -> list[Decision]:
        if isinstance(texts, str):
            raise InputError("route_many takes a list of requests, not one string")
        decisions = []
        for text in texts:
            decisions.append(self.route(text, now=now, top_n=top_n, context=context, caller=caller))
            if now is None and decisions[0].now:
                now = decisions[0].now.replace(tzinfo=None)  # naive, so that the server's zone applies
        return decisions

    def resume(
        self,
        decision: Decision,
        answer: str,
        *,
        now: datetime | None = None,
        context: Mapping[str, Any] | None = None,
        caller: Caller | None = None,
    ) -> Decision:
        body = {"decision": decision, "answer": answer, "now": now, "context": context}
        return self._server.value(Decision, "POST", "/resume", body, caller)

    def search(
        self, text: str, top_n: int = _TOP_N, *, format: ToolFormat = "openai", caller: Caller | None = None
    ) -> list[dict[str, Any]]:
        body = {"text": text, "top_n": top_n, "format": format}
        return self._server.value(list[dict[str, Any]], "POST", "/tools/search", body, caller, under="tools")

    def ask(
        self,
        text: str,
        *,
        now: datetime | None = None,
        after: Decision | None = None,
        run_plans: bool = False,
        context: Mapping[str, Any] | None = None,
        caller: Caller | None = None,
        idempotency_key: str | None = None,
        traceparent: str | None = None,
        hops: int = 0,
    ) -> Result:
        body = {"text": text, "now": now, "after": after, "run_plans": run_plans or None, "context": context}
        envelope = Envelope(idempotency_key, traceparent, hops)
        return self._server.result(Result, "POST", "/ask", body, caller, envelope)

    def call(
        self,
        tool: str,
        arguments: Mapping[str, Any] | None = None,
        *,
        now: datetime | None = None,
        after: str | Decision | None = None,
        caller: Caller | None = None,
        idempotency_key: str | None = None,
        traceparent: str | None = None,
        hops: int = 0,
    ) -> Result:
        body = {"tool": tool, "arguments": arguments, "now": now, "after": after}
        envelope = Envelope(idempotency_key, traceparent, hops)
        return self._server.result(Result, "POST", "/tools/execute", body, caller, envelope)

    def check_plan(
        self,
        plan: Plan | Mapping[str, Any] | Sequence[Any] | str,
        inputs: Mapping[str, Any] | None = None,
        *,
        now: datetime | None = None,
        caller: Caller | None = None,
    ) -> list[Fault]:
        body = {"plan": plan, "inputs": inputs, "now": now}
        return self._server.value(list[Fault], "POST", "/plans/check", body, caller, under="faults")

    def run_plan(
        self,
        plan: Plan | Mapping[str, Any] | Sequence[Any] | str,
        inputs: Mapping[str, Any] | None = None,
        *,
        now: datetime | None = None,
        caller: Caller | None = None,
        idempotency_key: str | None = None,
        traceparent: str | None = None,
        hops: int = 0,
    ) -> PlanResult:
        body = {"plan": plan, "inputs": inputs, "now": now}
        envelope = Envelope(idempotency_key, traceparent, hops)
        return self._server.result(PlanResult, "POST", "/plans/run", body, caller, envelope)

    def fetch(
        self,
        reference: str,
        *,
        offset: int = 0,
        limit: int | None = None,
        where: str | None = None,
        fields: Sequence[str] | None = None,
        caller: Caller | None = None,
    ) -> Result:
        if fields is not None and (isinstance(fields, str) or not fields):
            raise InputError("fields must be a list of names")
        query = {"offset": offset, "limit": limit, "where": where, "fields": fields}
        return self._server.result(Result, "GET", f"/references/{segment(reference)}", query, caller)

    def renew(self, reference: str, *, seconds: float | None = None, caller: Caller | None = None) -> Result:
        path = f"/references/{segment(reference)}/renew"
        return self._server.result(Result, "POST", path, {"seconds": seconds}, caller)

    def approvals(self, *, caller: Caller | None = None) -> list[PendingCall]:
        return self._server.value(list[PendingCall], "GET", "/approvals", None, caller, under="approvals")

    def approve(self, reference: str, *, caller: Caller | None = None) -> Result:
        return self._server.result(Result, "POST", f"/approvals/{segment(reference)}/approve", None, caller)

    def reject(self, reference: str, reason: str = "", *, caller: Caller | None = None) -> Result:
        path = f"/approvals/{segment(reference)}/reject"
        return self._server.result(Result, "POST", path, {"reason": reason}, caller)

    def explain(
        self, tool: str, arguments: Mapping[str, Any] | None = None, *, caller: Caller | None = None
    ) -> Explanation:
        """Needs an `admin` key. Here `caller` is whose call to explain, in the key's tenant."""
        if caller and caller.tenant != self._server.holder.tenant:
            raise InputError(f"the key explains only the tenant {self._server.holder.tenant!r}")
        subject = caller and {"agent": caller.agent, "roles": caller.roles}
        body = {"tool": tool, "arguments": arguments, "as": subject}
        return self._server.value(Explanation, "POST", "/explain", body)

    def feedback(
        self,
        request_id: str,
        correct: bool | None = None,
        *,
        tool: str | None = None,
        arguments: Mapping[str, Any] | None = None,
        plan: Plan | Mapping[str, Any] | Sequence[Any] | None = None,
        text: str | None = None,
        caller: Caller | None = None,
    ) -> Learned:
        body = {
            "request_id": request_id,
            "correct": correct,
            "tool": tool,
            "arguments": arguments,
            "plan": plan,
            "text": text,
        }
        return self._server.value(Learned, "POST", "/feedback", body, caller)

    aroute = _awaitable(route)
    aask = _awaitable(ask)
    acall = _awaitable(call)
    arun_plan = _awaitable(run_plan)

    def register(self, tool: Mapping[str, Any] | Tool) -> Tool:
        definition = tool.model_dump(mode="json") if isinstance(tool, Tool) else tool
        if not isinstance(definition, Mapping):
            raise InputError(f"a tool must be a mapping, not {type(tool).__name__}")
        with _changing_the_project():
            return self._server.value(Tool, "POST", "/tools/register", definition)

    def unregister(self, tool: str) -> None:
        self._server.value(Result, "DELETE", f"/tools/{segment(tool)}")

    def reload(self) -> None:
        with _changing_the_project():
            self._server.value(dict, "POST", "/reload")

    def close(self) -> None:
        """Wait for the requests under way, and close the connections. Later use reopens them."""
        self._server.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()


@contextmanager
def _changing_the_project() -> Iterator[None]:
    try:
        yield
    except Refused as refused:
        if refused.code == "invalid_request":
            raise ProjectError(map(_problem, str(refused).splitlines())) from None
        raise


def _problem(written: str) -> Problem:
    file, line, cause = _PROBLEM.findall(written)[0]
    return Problem(file or "the server", int(line) if line else None, cause)

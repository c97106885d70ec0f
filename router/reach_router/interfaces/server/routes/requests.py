"""Routing and running requests, and feedback on them."""

from datetime import datetime
from typing import Annotated, Any

from fastapi import APIRouter, Request, Response
from pydantic import Field

from reach_router.core.decision import Decision, Learned, Result
from reach_router.interfaces.server.exchange import current, envelope
from reach_router.interfaces.server.replies import Refusal, reply
from reach_router.interfaces.server.routes.bodies import Body
from reach_router.interfaces.server.state import Identity, Serving, caller, server_of
from reach_router.routing.intake import TOP_N, check_request
from reach_router.routing.learning.review import NO_TEACHING

api = APIRouter(prefix="/v1", tags=["requests"])

TopN = Annotated[int, Field(ge=1)]
Context = Annotated[
    dict[str, Any] | None, Field(description="Values, by parameter, for what the request leaves unsaid.")
]


class RouteBody(Body):
    """A request to decide, and not to run."""

    text: str
    now: datetime | None = None
    top_n: TopN = TOP_N
    tool: str | None = Field(default=None, description="Only bind the arguments of this tool.")
    context: Context = None


class ResumeBody(Body):
    """A decision, and the answer to its question."""

    decision: Decision
    answer: str
    now: datetime | None = None
    context: Context = None


class AskBody(Body):
    """A request to decide, and to run if it is ready."""

    text: str
    now: datetime | None = None
    after: Decision | None = Field(default=None, description="The decision that `text` answers or follows.")
    run_plans: bool = Field(default=False, description="Also run a request that becomes a plan.")
    context: Context = None


class CallBody(Body):
    """A direct call of a tool."""

    tool: str
    arguments: Any = Field(default=None, json_schema_extra={"type": "object"})
    now: datetime | None = None
    after: str | Decision | None = Field(default=None, description="The request that meant this call.")


class FeedbackBody(Body):
    """A confirmation, rejection or correction of an earlier request."""

    request_id: str
    correct: bool | None = None
    tool: str | None = None
    arguments: dict[str, Any] | None = None
    plan: dict[str, Any] | list[Any] | None = None
    text: str | None = None


def _with_context(body: RouteBody | ResumeBody | AskBody) -> dict[str, Any]:
    """The body's context is laid over that of the `Reach-Context` header."""
    standing = current.get().context
    return dict(body) | ({"context": standing | (body.context or {})} if standing else {})


@api.post("/route", response_model=Decision)
async def route(body: RouteBody, request: Request) -> Response:
    """Decide what a request asks for. Runs nothing and stores nothing."""
    server = server_of(request)  # not by dependencies, whose cost shows beside a route's
    check_request(server.settings, body.text)
    decision = await server.run(server.router.route, **_with_context(body), caller=caller())
    return reply(decision)


@api.post("/resume", response_model=Decision)
async def resume(body: ResumeBody, server: Serving, who: Identity) -> Response:
    """Go on from a decision, with the answer to its question or a follow-up. Runs nothing."""
    check_request(server.settings, body.decision.text)
    resumed = await server.run(server.router.resume, **_with_context(body), caller=who)
    return reply(resumed)


@api.post("/ask", response_model=Result)
async def ask(body: AskBody, server: Serving, who: Identity) -> Response:
    """Route a request, and run the call if it is ready."""
    if body.after:
        check_request(server.settings, body.after.text)
    return await server.answer(server.router.ask, **_with_context(body), caller=who, **envelope())


@api.post("/tools/execute", response_model=Result)
async def execute(body: CallBody, server: Serving, who: Identity) -> Response:
    """Run a tool, named by its id or by the name that a search gave it."""
    snapshot = server.project.snapshot
    known = body.tool in snapshot.catalog  # or else the names of all tools may have to be worked out
    current.get().tool = body.tool if known else await server.run(snapshot.tool_id, body.tool)
    return await server.answer(
        server.router.call,
        body.tool,
        body.arguments,
        now=body.now,
        after=body.after,
        caller=who,
        **envelope(),
    )


@api.post("/feedback")
async def feedback(body: FeedbackBody, server: Serving, who: Identity) -> Learned:
    """Confirm, reject or correct what an `ask` decided."""
    if not await server.run(lambda: server.access(who).teaches(None)):
        raise Refusal("forbidden", NO_TEACHING)
    return await server.run(server.router.feedback, **dict(body), caller=who)

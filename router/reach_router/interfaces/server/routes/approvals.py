"""References, approvals, and what policy would say."""

from typing import Annotated, Any

from fastapi import APIRouter, Query, Response
from pydantic import BaseModel, Field

from reach_router.core.decision import Caller, PendingCall, Result
from reach_router.interfaces.server.replies import reply
from reach_router.interfaces.server.routes.bodies import Body
from reach_router.interfaces.server.state import Admin, Identity, Serving
from reach_router.policy.explanation import Explanation

api = APIRouter(prefix="/v1", tags=["policy"])


class Approvals(BaseModel):
    """The calls that wait for approval."""

    approvals: list[PendingCall]


class RejectBody(Body):
    """Why a waiting call is rejected."""

    reason: str = ""


class RenewBody(Body):
    """How long a reference is to last."""

    seconds: float | None = Field(default=None, strict=True)


class NamedRenewBody(RenewBody):
    """A reference, and how long it is to last."""

    reference: str


class FetchBody(Body):
    """A reference, and which of its rows and fields are wanted."""

    reference: str
    offset: int = 0
    limit: int | None = None
    where: str | None = None
    fields: list[str] | None = None


class Subject(BaseModel, extra="forbid"):
    """The caller for whom policy is explained."""

    roles: list[str]
    agent: str | None = None


class ExplainBody(Body):
    """A call of which policy's verdict is wanted."""

    tool: str
    arguments: dict[str, Any] | None = None
    subject: Subject | None = Field(default=None, alias="as", description="Whose call, in the key's tenant.")


@api.get("/references/{reference}", response_model=Result)
async def fetch(
    reference: str,
    server: Serving,
    who: Identity,
    offset: int = 0,
    limit: int | None = None,
    where: str | None = None,
    fields: Annotated[list[str] | None, Query(description="Repeated, or separated by commas.")] = None,
) -> Response:
    """Read more of a truncated result, or the result of a call that needed approval."""
    names = fields and [name.strip() for written in fields for name in written.split(",")]
    return await server.answer(
        server.router.fetch, reference, offset=offset, limit=limit, where=where, fields=names, caller=who
    )


@api.post("/references/{reference}/renew", response_model=Result)
async def renew(reference: str, server: Serving, who: Identity, body: RenewBody | None = None) -> Response:
    """Start a reference's time anew, without reading its result."""
    seconds = body.seconds if body else None
    return await server.answer(server.router.renew, reference, seconds=seconds, caller=who)


# For gRPC, whose message is read only after its key is checked, and so cannot go into a path.
@api.post("/references/fetch", include_in_schema=False)
async def fetch_named(body: FetchBody, server: Serving, who: Identity) -> Response:
    return await fetch(server=server, who=who, **dict(body))


@api.post("/references/renew", include_in_schema=False)
async def renew_named(body: NamedRenewBody, server: Serving, who: Identity) -> Response:
    return await renew(body.reference, server, who, body)


@api.get("/approvals")
async def approvals(server: Serving, who: Identity) -> Approvals:
    """The waiting calls that the caller made or may decide, the oldest first."""
    return Approvals(approvals=await server.run(server.router.approvals, caller=who))


@api.post("/approvals/{reference}/approve", response_model=Result)
async def approve(reference: str, server: Serving, who: Identity) -> Response:
    """Run another agent's waiting call, once."""
    return reply(await server.run(server.router.approve, reference, caller=who))


@api.post("/approvals/{reference}/reject", response_model=Result)
async def reject(reference: str, server: Serving, who: Identity, body: RejectBody | None = None) -> Response:
    return reply(await server.run(server.router.reject, reference, body.reason if body else "", caller=who))


@api.post("/explain")
async def explain(body: ExplainBody, server: Serving, who: Admin) -> Explanation:
    """What policy says of a call, and which entry decides. For `admin`, since it quotes the policy."""
    subject = Caller(body.subject.agent or who.agent, who.tenant, body.subject.roles) if body.subject else who
    return await server.run(server.router.explain, body.tool, body.arguments, caller=subject)

"""The state of the server, for load balancers, operators and Prometheus."""

from typing import Literal

from fastapi import APIRouter, Response
from fastapi.responses import PlainTextResponse
from prometheus_client import CONTENT_TYPE_PLAIN_0_0_4
from pydantic import BaseModel, Field

from reach_router.core.decision import ADMIN, Caller
from reach_router.interfaces.server.replies import Refusal
from reach_router.interfaces.server.state import Admin, Identity, Server, Serving

api = APIRouter(tags=["status"])


class Health(BaseModel):
    """Whether the server can serve."""

    status: Literal["ok"] = "ok"


class Status(BaseModel):
    """How many tools are served, and why a change is not."""

    tools: int
    problems: list[str] = Field(description="Why a change is not served, or the audit trail not shipped.")


def status_of(server: Server) -> Status:
    return Status(tools=len(server.router.tools), problems=server.problems)


@api.get("/healthz", openapi_extra={"security": []})
async def health() -> Health:
    """Needs no key."""
    return Health()


@api.get("/v1/whoami")
async def whoami(who: Identity) -> Caller:
    """Whose key this is."""
    return who


@api.get("/v1/status")
async def status(server: Serving, who: Admin) -> Status:
    return status_of(server)


@api.get("/metrics", response_class=PlainTextResponse)
async def metrics(server: Serving, who: Identity) -> Response:
    """For Prometheus. It needs the grant `metrics`, and the series that name tools are for `admin`."""
    if not await server.run(lambda: server.access(who).reads_metrics):
        raise Refusal("forbidden", "this needs a role whose policy entry says `metrics: true`")
    text = await server.run(server.metrics.text, by_tool=ADMIN in who.roles)
    return Response(text, media_type=CONTENT_TYPE_PLAIN_0_0_4)

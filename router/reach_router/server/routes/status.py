"""The state of the server, for load balancers, operators and Prometheus."""

from typing import Literal

from fastapi import APIRouter
from pydantic import BaseModel

from reach_router.decision import Caller
from reach_router.server.state import Identity

api = APIRouter(tags=["status"])


class Health(BaseModel):
    status: Literal["ok"] = "ok"


@api.get("/healthz", openapi_extra={"security": []})
async def health() -> Health:
    """Needs no key."""
    return Health()


@api.get("/v1/whoami")
async def whoami(who: Identity) -> Caller:
    """Whose key this is."""
    return who

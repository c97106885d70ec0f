"""Checking a plan, and running it while the caller waits."""

from datetime import datetime
from typing import Any

from fastapi import APIRouter, Response
from pydantic import BaseModel, Field

from reach_router.core.plan import Fault
from reach_router.core.runs import PlanResult
from reach_router.interfaces.server.exchange import envelope
from reach_router.interfaces.server.routes.bodies import Body
from reach_router.interfaces.server.state import Identity, Serving

api = APIRouter(prefix="/v1/plans", tags=["plans"])


class PlanBody(Body):
    """A plan, or its name, and its inputs."""

    # Not a `Plan`, since its faults are the check's to report, all at once.
    plan: dict[str, Any] | list[Any] | str = Field(description="A plan, its list of steps, or its name.")
    inputs: dict[str, Any] | None = None
    now: datetime | None = None


class Checked(BaseModel):
    """What would keep a plan from running."""

    ok: bool
    faults: list[Fault]


@api.post("/check")
async def check_plan(body: PlanBody, server: Serving, who: Identity) -> Checked:
    """Find what is wrong with a plan, and run nothing."""
    faults = await server.run(server.router.check_plan, body.plan, body.inputs, now=body.now, caller=who)
    return Checked(ok=not faults, faults=faults)


@api.post("/run", response_model=PlanResult)
async def run_plan(body: PlanBody, server: Serving, who: Identity) -> Response:
    run = server.router.run_plan
    return await server.answer(run, body.plan, body.inputs, now=body.now, caller=who, **envelope())

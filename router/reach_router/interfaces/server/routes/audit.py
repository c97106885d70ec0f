"""The audit trail. `admin` reads its tenant's records, and any other caller its own."""

from datetime import datetime
from typing import Annotated

from fastapi import APIRouter, Depends, Query
from pydantic import BaseModel, StrictBool

from reach_router.core.decision import ADMIN, Caller
from reach_router.core.errors import QUOTED_ID, InputError
from reach_router.execution.audit.held import approved_unknown
from reach_router.execution.audit.record import UNKNOWN, AuditRecord
from reach_router.execution.audit.stats import ToolStats
from reach_router.execution.audit.trail import Filters
from reach_router.interfaces.server.replies import Refusal
from reach_router.interfaces.server.routes.bodies import Body
from reach_router.interfaces.server.state import Identity, Serving

api = APIRouter(prefix="/v1/audit", tags=["audit"])


class Records(BaseModel):
    """Records of the audit trail."""

    records: list[AuditRecord]


class Stats(BaseModel):
    """The figures of each tool."""

    tools: list[ToolStats]


class ResolveBody(Body):
    """Whether a write of unknown outcome took effect."""

    applied: StrictBool
    note: str = ""


async def _filters(
    who: Identity,
    since: datetime | None = None,
    until: datetime | None = None,
    tool: str | None = None,
    agent: str | None = None,
    outcome: Annotated[str | None, Query(description="`ok`, `failed`, `waiting` or an error code.")] = None,
    words: Annotated[str | None, Query(max_length=500, description="Each must occur in a record.")] = None,
) -> Filters:
    if ADMIN not in who.roles:
        if agent not in (None, who.agent):
            raise Refusal("forbidden", f"only {ADMIN} reads the records of other agents")
        agent = who.agent
    return Filters(
        since=since, until=until, tool=tool, agent=agent, tenant=who.tenant, outcome=outcome, words=words
    )


Filtered = Annotated[Filters, Depends(_filters)]


@api.get("")
async def list_records(
    server: Serving, who: Identity, filters: Filtered, limit: Annotated[int, Query(ge=1, le=1_000)] = 50
) -> Records:
    """The newest first. For the next page, pass the last `created_at` as `until`."""
    return _for(who, await server.run(server.router.audit.list, limit, **filters))


@api.get("/stats")
async def stats(server: Serving, filters: Filtered) -> Stats:
    """Calls, success rate and latency, by tool."""
    return Stats(tools=await server.run(server.router.audit.stats, **filters))


@api.get("/{request_id}")
async def show_request(request_id: str, server: Serving, who: Identity) -> Records:
    """A request's record, and those of the approval, run and fetches that followed from it."""
    try:
        found = _for(who, await server.run(server.router.audit.show, request_id))
    except InputError:
        found = Records(records=[])
    if not found.records:
        raise Refusal("not_found", f"the audit trail has no request {request_id[:QUOTED_ID]!r}")
    return found


@api.post("/{request_id}/resolve")
async def resolve(request_id: str, body: ResolveBody, server: Serving, who: Identity) -> AuditRecord:
    """Record whether a write of unknown outcome took effect. For `admin`, and for whoever approved it."""
    trail = server.router.audit
    if ADMIN in who.roles:
        found = await show_request(request_id, server, who)
        if all(record.outcome != UNKNOWN for record in found.records):
            raise Refusal("conflict", f"request {request_id!r} is no write of unknown outcome")
    else:
        approved = await server.run(approved_unknown, server.project.database, who.tenant, who.agent)
        if all(request_id not in (record.request_id, record.reference) for record in approved):
            cause = f"only {ADMIN}, or the agent that approved it, resolves a write of unknown outcome"
            raise Refusal("forbidden", cause)
    record = await server.run(trail.resolve, request_id, applied=body.applied, note=body.note, caller=who)
    return record if ADMIN in who.roles else for_approver(record)


def for_approver(record: AuditRecord) -> AuditRecord:
    """The run of a call, without what only its author and `admin` may read."""
    return record.model_copy(update=dict.fromkeys(("policy", "message", "summary", "conversation")))


def _for(who: Caller, records: list[AuditRecord]) -> Records:
    records = [record for record in records if record.tenant == who.tenant]
    if ADMIN not in who.roles:
        records = [one.model_copy(update={"policy": None}) for one in records if one.agent == who.agent]
    return Records(records=records)

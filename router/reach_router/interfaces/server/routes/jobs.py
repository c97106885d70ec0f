"""Jobs: plans that outlive the request, their events, and the callbacks that they wait for."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from datetime import UTC, datetime
from time import monotonic
from typing import Annotated, Any, Self

from fastapi import APIRouter, Depends, FastAPI, Header, Query, Request, Response
from fastapi.sse import EventSourceResponse, ServerSentEvent
from pydantic import BaseModel, Field, StrictBool, model_validator

from reach_router.core.decision import Result
from reach_router.core.errors import StorageError
from reach_router.core.runs import Job, JobError, JobEvent, JobState
from reach_router.interfaces.server.exchange import current, envelope
from reach_router.interfaces.server.replies import Refusal, refusal_for, reply
from reach_router.interfaces.server.routes.bodies import Body
from reach_router.interfaces.server.state import Identity, Server, Serving

_POLL_SECONDS = 0.2
_QUIET_SECONDS = 1.0  # between looks at a job that reports nothing

api = APIRouter(prefix="/v1", tags=["jobs"])


class SubmitBody(Body):
    """A `plan`, or one call as `tool` and `arguments`."""

    plan: dict[str, Any] | list[Any] | str | None = None
    inputs: dict[str, Any] | None = None
    tool: str | None = None
    arguments: dict[str, Any] | None = None
    now: datetime | None = None

    @model_validator(mode="after")
    def _is_one_or_the_other(self) -> Self:
        if (self.plan is None) == (self.tool is None) or (self.tool is None and self.arguments is not None):
            raise ValueError("give either `plan` and its `inputs`, or `tool` and its `arguments`")
        return self


class OutcomeBody(Body):
    """Whether a job's call of unknown outcome took effect."""

    step: str
    applied: StrictBool
    item: int | None = None
    data: Any = None
    note: str = ""


class CallbackBody(Body):
    """How a call ended, as its downstream reports it."""

    data: Any = None
    error: str | None = Field(default=None, description="Why the work failed.")


class JobList(BaseModel):
    """Jobs, the newest first."""

    jobs: list[Job]


class Events(BaseModel):
    """A job's events, in order."""

    events: list[JobEvent]


@asynccontextmanager
async def working(app: FastAPI, server: Server) -> AsyncIterator[None]:
    """Takes up the jobs that any process left unfinished. Closing the router ends it."""
    await server.run(lambda: server.router.jobs.start(url=server.url))
    yield


@api.post("/jobs", status_code=202)
async def submit_job(body: SubmitBody, server: Serving, who: Identity, response: Response) -> Job:
    """Check a plan, store it and answer at once."""
    plan = {"tool": body.tool, "arguments": body.arguments or {}} if body.plan is None else body.plan
    job = await server.run(
        server.router.jobs.submit, plan, body.inputs, now=body.now, caller=who, **envelope()
    )
    response.headers["Location"] = f"/v1/jobs/{job.id}"
    return job


@api.get("/jobs")
async def list_jobs(
    server: Serving, who: Identity, state: JobState | None = None, limit: int = 50
) -> JobList:
    """The newest first, without their steps."""
    return JobList(jobs=await server.run(server.router.jobs.list, state=state, limit=limit, caller=who))


@api.get("/jobs/{job_id}")
async def show_job(job_id: str, server: Serving, who: Identity) -> Job:
    return await server.run(server.router.jobs.get, job_id, caller=who)


@api.get("/jobs/{job_id}/events", response_class=EventSourceResponse)
async def job_events(
    request: Request,
    job: Annotated[Job, Depends(show_job)],  # so that an unknown one is refused before the stream begins
    server: Serving,
    who: Identity,
    after: Annotated[int, Query(ge=0, lt=2**31)] = 0,
    reminders: Annotated[bool, Query(description="Stay open while the job has references.")] = False,
    last_event_id: Annotated[int | None, Header(ge=0, lt=2**31)] = None,
) -> AsyncIterator[ServerSentEvent]:
    """Each change of state as a `change`, and the `job` itself once it has ended or parked."""
    after, looked = last_event_id or after, monotonic()
    shown = None
    try:
        while not server.closing.is_set():
            # After the job was read, so that none of a settled job's is missed.
            events = await server.run(server.router.jobs.events, job.id, after=after, caller=who)
            for event in events:
                yield ServerSentEvent(event="change", id=str(event.number), data=event)
                after = event.number
            if job.settled and job.updated_at != shown:
                yield ServerSentEvent(event="job", data=job)
                shown = job.updated_at
            if job.settled and not (reminders and _has_references(job)):
                return
            await asyncio.sleep(_POLL_SECONDS)
            await server.keyring.holder(request.headers["authorization"])  # a stream ends with its key
            if events or monotonic() - looked > _QUIET_SECONDS:
                job, looked = await show_job(job.id, server, who), monotonic()
    except (Refusal, JobError, StorageError) as error:
        yield ServerSentEvent(event="error", data=refusal_for(error).cause)


def _has_references(job: Job) -> bool:
    calls = (call for step in job.steps.values() for call in step.calls or [step])
    return any(call.expires_at and call.expires_at > datetime.now(UTC) for call in calls)


@api.get("/jobs/{job_id}/history")
async def job_history(job_id: str, server: Serving, who: Identity, after: int = 0) -> Events:
    """The events so far, for a client that polls."""
    return Events(events=await server.run(server.router.jobs.events, job_id, after=after, caller=who))


@api.post("/jobs/{job_id}/cancel")
async def cancel_job(job_id: str, server: Serving, who: Identity) -> Job:
    """No further call starts. Those under way end, and nothing is undone."""
    return await server.run(server.router.jobs.cancel, job_id, caller=who)


@api.post("/jobs/{job_id}/resume")
async def resume_job(job_id: str, server: Serving, who: Identity) -> Job:
    """Make the failed and cancelled calls anew."""
    return await server.run(server.router.jobs.resume, job_id, caller=who)


@api.post("/jobs/{job_id}/resolve")
async def resolve_job(job_id: str, body: OutcomeBody, server: Serving, who: Identity) -> Job:
    """Record whether a step's call took effect. For `admin`."""
    return await server.run(server.router.jobs.resolve, job_id, **dict(body), caller=who)


@api.post("/callbacks/{token}", response_model=Result, openapi_extra={"security": []})
async def callback(token: str, server: Serving, body: CallbackBody | None = None) -> Response:
    """A downstream reports how a call ended. The token stands in for a key."""
    said = body or CallbackBody()
    try:
        await server.run(server.router.jobs.callback, token, said.data, error=said.error)
    except JobError as error:
        if error.code == "unknown_job":
            raise Refusal("unauthorized", str(error)) from None
        raise
    return reply(Result(request_id=current.get().request_id, ok=True))

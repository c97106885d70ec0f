"""`router.jobs`, of a server. It is the server that works on them."""

import builtins
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from datetime import datetime
from math import inf
from time import monotonic, sleep
from typing import Any, cast, get_args

from reach_router.core.decision import Caller, Result
from reach_router.core.errors import ServerError
from reach_router.core.plan import Fault
from reach_router.core.runs import Job, JobError, JobErrorCode, JobEvent
from reach_router.execution.envelope import Envelope
from reach_router.interfaces.remote.connection import Connection, Refused, segment
from reach_router.interfaces.remote.reading import read

_PAUSE_GROWTH = 1.5
_FIRST_PAUSE_SECONDS = 0.05
_LONGEST_PAUSE_SECONDS = 1.0


class RemoteJobs:
    """The methods of `router.jobs`, each a request to a server."""

    def __init__(self, server: Connection) -> None:
        self._server = server

    def submit(
        self,
        plan: Any,
        inputs: Mapping[str, Any] | None = None,
        *,
        now: datetime | None = None,
        caller: Caller | None = None,
        idempotency_key: str | None = None,
        traceparent: str | None = None,
        hops: int = 0,
    ) -> Job:
        body = {"plan": plan, "inputs": inputs, "now": now}
        envelope = Envelope(idempotency_key, traceparent, hops)
        with _as_job_errors():
            return self._server.value(Job, "POST", "/jobs", body, caller, envelope=envelope)

    def get(self, job_id: str, *, caller: Caller | None = None) -> Job:
        with _as_job_errors():
            return self._server.value(Job, "GET", f"/jobs/{segment(job_id)}", None, caller)

    def wait(self, job_id: str, *, timeout: float | None = None, caller: Caller | None = None) -> Job:
        end, pause = inf if timeout is None else monotonic() + timeout, _FIRST_PAUSE_SECONDS
        while not (job := self.get(job_id, caller=caller)).settled and (left := end - monotonic()) > 0:
            sleep(min(pause, left))
            pause = min(_PAUSE_GROWTH * pause, _LONGEST_PAUSE_SECONDS)
        return job

    def events(self, job_id: str, *, after: int = 0, caller: Caller | None = None) -> builtins.list[JobEvent]:
        path = f"/jobs/{segment(job_id)}/history"
        with _as_job_errors():
            return self._server.value(list[JobEvent], "GET", path, {"after": after}, caller, under="events")

    def list(
        self, *, state: str | None = None, limit: int = 50, caller: Caller | None = None
    ) -> builtins.list[Job]:
        return self._server.value(
            list[Job], "GET", "/jobs", {"state": state, "limit": limit}, caller, under="jobs"
        )

    def cancel(self, job_id: str, *, caller: Caller | None = None) -> Job:
        return self._change(job_id, "cancel", None, caller)

    def resume(self, job_id: str, *, caller: Caller | None = None) -> Job:
        return self._change(job_id, "resume", None, caller)

    def resolve(
        self,
        job_id: str,
        step: str,
        *,
        applied: bool,
        item: int | None = None,
        data: Any = None,
        note: str = "",
        caller: Caller | None = None,
    ) -> Job:
        body = {"step": step, "applied": applied, "item": item, "data": data, "note": note}
        return self._change(job_id, "resolve", body, caller)

    def callback(self, token: str, data: Any = None, *, error: str | None = None) -> None:
        try:
            with _as_job_errors():
                self._server.value(
                    Result, "POST", f"/callbacks/{segment(token)}", {"data": data, "error": error}
                )
        except ServerError as refusal:
            if refusal.code == "unauthorized":  # here it is the token that stands for a key
                raise JobError("unknown_job", str(refusal)) from None
            raise

    def _change(self, job_id: str, action: str, body: Mapping[str, Any] | None, caller: Caller | None) -> Job:
        with _as_job_errors():
            return self._server.value(Job, "POST", f"/jobs/{segment(job_id)}/{action}", body, caller)


@contextmanager
def _as_job_errors() -> Iterator[None]:
    try:
        yield
    except (Refused, ServerError) as error:
        if error.code not in get_args(JobErrorCode):
            raise
        faults = read(list[Fault], error.body.get("faults", [])) if isinstance(error, Refused) else []
        raise JobError(cast(JobErrorCode, error.code), str(error), faults) from None

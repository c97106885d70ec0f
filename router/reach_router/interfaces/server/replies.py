"""Responses. Whatever goes wrong, the body has the shape of a failed `Result`."""

import re
from collections.abc import Sequence
from http import HTTPStatus
from math import ceil
from typing import Any, Literal

from fastapi import Response
from fastapi.exceptions import RequestValidationError
from pydantic import BaseModel, Field
from pydantic_core import to_json
from starlette.exceptions import HTTPException

from reach_router.core.decision import Decision, ErrorCode, Result
from reach_router.core.errors import QUOTED_TEXT, InputError, ModelError, ProjectError, StorageError
from reach_router.core.plan import Fault
from reach_router.core.runs import JobError
from reach_router.core.validation import plain_cause
from reach_router.interfaces.server.exchange import current

ServerCode = Literal[
    "unauthorized", "invalid_request", "too_large", "not_found", "conflict", "unavailable", "internal",
    "unknown_job", "invalid_plan",
]  # fmt: skip

_STATUS = {
    "not_routed": 200, "approval_required": 202, "unauthorized": 401, "forbidden": 403, "rejected": 403,
    "unknown_tool": 404, "unknown_reference": 404, "not_found": 404, "conflict": 409, "expired": 410,
    "too_large": 413, "invalid_arguments": 422, "invalid_request": 422, "rate_limited": 429, "internal": 500,
    "overloaded": 503, "circuit_open": 503, "unavailable": 503, "timeout": 504, "unknown_job": 404,
    "invalid_plan": 422,
}  # fmt: skip
_NAMES_A_LIMIT = re.compile(r"\(limits\.\w+\)")
_MISTAKES_SHOWN = 5
_LONGEST_MESSAGE = 4_000


class Cause(BaseModel):
    """Why a request was refused."""

    code: ErrorCode | ServerCode
    message: str
    retry_after: float | None = None


class Error(BaseModel):
    """A refusal or a failure. It has the other fields of a `Result` too."""

    request_id: str
    ok: Literal[False]
    error: Cause
    faults: list[Fault] = Field(default_factory=list, description="Only of a plan.")


class Refusal(Exception):
    """Raised anywhere in a route, it becomes the response."""

    def __init__(
        self,
        code: ErrorCode | ServerCode,
        message: str,
        *,
        retry_after: float | None = None,
        status: int | None = None,
        faults: Sequence[Fault] = (),
    ) -> None:
        super().__init__(message)
        printable = message[:_LONGEST_MESSAGE].encode(errors="replace").decode()
        self.cause = Cause(code=code, message=printable, retry_after=retry_after)
        self.faults = faults
        self.status = status or _STATUS.get(code, 502)

    def body(self, request_id: str) -> bytes:
        body = Result(request_id=request_id, ok=False).model_dump() | {"error": self.cause}
        return to_json(body | {"faults": self.faults} if self.faults else body)

    def response(self) -> Response:
        exchange = current.get()
        exchange.code = self.cause.code
        response = _json(self.body(exchange.request_id), self.status, self.cause.retry_after)
        if self.cause.code == "unauthorized":
            response.headers["WWW-Authenticate"] = "Bearer"
        return response


def reply(outcome: Decision | Result) -> Response:
    """Under the status that its error calls for. Logs and metrics take their facts from it."""
    current.get().note(outcome)
    body = to_json(outcome, inf_nan_mode="null")
    if isinstance(outcome, Decision) or outcome.error is None:
        return _json(body, 200, None)
    return _json(body, _STATUS.get(outcome.error.code, 502), outcome.error.retry_after)


def refusal_for(error: Exception) -> Refusal:
    if isinstance(error, Refusal):
        return error
    if isinstance(error, JobError):
        pause = 1 if error.code == "overloaded" else None
        return Refusal(error.code, str(error), retry_after=pause, faults=error.faults)
    if isinstance(error, InputError | ProjectError):
        return Refusal("too_large" if _NAMES_A_LIMIT.search(str(error)) else "invalid_request", str(error))
    if isinstance(error, RequestValidationError):
        return Refusal("invalid_request", "; ".join(map(_mistake, error.errors()[:_MISTAKES_SHOWN])))
    if isinstance(error, HTTPException):
        code: ServerCode = "not_found" if error.status_code == HTTPStatus.NOT_FOUND else "invalid_request"
        return Refusal(code, str(error.detail).lower(), status=error.status_code)
    # The causes of the rest name paths and hosts, which are for the log.
    if isinstance(error, StorageError | ModelError):
        part = "database" if isinstance(error, StorageError) else "encoder"
        return Refusal("unavailable", f"the server's {part} cannot be used", retry_after=1)
    return Refusal("internal", "the server failed; its log has the cause under this request id")


def _mistake(error: dict[str, Any]) -> str:
    place = ".".join(map(str, error["loc"][1:] or error["loc"]))[:QUOTED_TEXT]
    return f"{place}: {plain_cause(error)}"


def _json(body: bytes, status: int, retry_after: float | None) -> Response:
    headers = None if retry_after is None else {"Retry-After": str(ceil(retry_after))}
    return Response(body, status, headers, "application/json")

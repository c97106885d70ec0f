"""Another Reach, which is handed a request in words."""

import json
from http import HTTPStatus
from typing import Any, cast

from pydantic import BaseModel, NonNegativeFloat, ValidationError
from yarl import URL

from reach_router.core.decision import ErrorCode
from reach_router.execution.connectors.base import Call, Options, Partial
from reach_router.execution.connectors.http import HttpConnector
from reach_router.execution.connectors.http_request import HttpRequest
from reach_router.execution.connectors.placeholders import fill, names_in
from reach_router.execution.failure import CallFailed

HOPS_HEADER = "Reach-Hops"

_ROUTE = "/v1/ask"
# The other Reach would have said `outcome_unknown` of a write that might have run.
_WITHOUT_EFFECT = ("rate_limited", "overloaded", "circuit_open", "timeout", "network")
_PASSED_ON = (*_WITHOUT_EFFECT, "protocol", "outcome_unknown")


class _AgentOptions(Options):
    url: str
    text: str = "{text}"


class _Error(BaseModel):
    code: str  # a newer Reach may have more codes
    message: str = ""
    retry_after: NonNegativeFloat | None = None


class _Result(BaseModel):
    ok: bool
    data: Any = None
    error: _Error | None = None
    truncated: bool = False


class AgentConnector(HttpConnector):
    """`type: agent`: asks another Reach server."""

    trusts_effect = False  # the words may be routed to a write there

    async def send(self, call: Call) -> Any:
        response = await self.exchange(call, _request(call), {})
        try:
            result = _Result.model_validate_json(response.body)
        except ValidationError:
            if response.head.status >= HTTPStatus.BAD_REQUEST:
                raise response.failure(call.tool.id) from None
            raise CallFailed("protocol", f"the reply of {call.tool.id} is not a Reach result") from None
        if result.ok:
            return Partial(result.data) if result.truncated else result.data
        error = result.error or _Error(code="protocol")
        raise CallFailed(
            cast(ErrorCode, error.code) if error.code in _PASSED_ON else "business",
            f"{call.tool.id} answered {error.code}",
            detail=error.message,
            retry_after=error.retry_after,
            refused=error.code in _WITHOUT_EFFECT,
        )


def _request(call: Call) -> HttpRequest:
    options, most = call.options(_AgentOptions), call.settings.execution.max_hops
    if call.hops >= most:
        cause = f"the request has been handed on {most} times, which is the limit (execution.max_hops)"
        raise CallFailed("protocol", cause, refused=True)
    if options.text == "{text}" and not names_in(call, options.text):
        raise call.misconfigured("it needs a `text`, or the tool a parameter of that name")
    if not options.url.startswith(("http://", "https://")):
        raise call.misconfigured("its url must start with http:// or https://")
    return HttpRequest(
        "POST",
        str(URL(options.url.rstrip("/").removesuffix(_ROUTE) + _ROUTE)),
        headers={"Content-Type": "application/json", HOPS_HEADER: str(call.hops + 1)},
        body=json.dumps({"text": fill(call, options.text)}).encode(),
    )

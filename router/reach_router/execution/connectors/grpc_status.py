"""What a gRPC status means for a call."""

import re
from contextlib import suppress

import grpc
from google.protobuf.message import DecodeError
from google.rpc import error_details_pb2, status_pb2

from reach_router.core.decision import ErrorCode
from reach_router.execution.connectors.base import Call
from reach_router.execution.failure import CallFailed

# Any other is the service's own verdict on the request.
_CODES: dict[str, ErrorCode] = {
    "DEADLINE_EXCEEDED": "timeout",
    "RESOURCE_EXHAUSTED": "rate_limited",
    "UNIMPLEMENTED": "protocol",
    **dict.fromkeys(["UNAVAILABLE", "UNKNOWN", "INTERNAL", "DATA_LOSS", "CANCELLED"], "network"),
}
_NOT_CARRIED_OUT = ("RESOURCE_EXHAUSTED", "UNAUTHENTICATED", "UNIMPLEMENTED")
# gRPC's own libraries also say RESOURCE_EXHAUSTED, of a reply that is too large and of a stream that is
# reset. The method may have run by then, and only the wording tells these from a service's quota.
_OF_THE_TRANSPORT = re.compile(
    r"message.*(larger than|too large|exceeds max)|metadata size|RST_STREAM|GOAWAY|ENHANCE_YOUR_CALM"
    r"|bandwidth exhausted|too.many.pings|buffers full",
    re.IGNORECASE,
)


def status_failure(call: Call, error: grpc.aio.AioRpcError) -> CallFailed:
    status, detail = error.code().name, error.details() or ""
    if status == "RESOURCE_EXHAUSTED" and _OF_THE_TRANSPORT.search(detail[:500]):
        if re.search(rf"\b{call.max_bytes}\b", detail):
            return call.too_large()
        return call.unusable_reply("did not get through", detail=detail)
    wait = _retry_delay(error)
    # A bare UNAVAILABLE is also what a connection that broke in the middle of the call gives.
    turned_away = status == "UNAVAILABLE" and wait is not None
    return CallFailed(
        "overloaded" if turned_away else _CODES.get(status, "business"),
        f"{call.tool.id} answered {status}",
        detail=detail,
        retry_after=wait,
        refused=turned_away or status in _NOT_CARRIED_OUT,
    )


def _retry_delay(error: grpc.aio.AioRpcError) -> float | None:
    rich = [value for name, value in error.trailing_metadata() or () if name == "grpc-status-details-bin"]
    advice = error_details_pb2.RetryInfo()
    with suppress(DecodeError):
        if rich and any(one.Unpack(advice) for one in status_pb2.Status.FromString(rich[0]).details):
            return max(0.0, float(advice.retry_delay.seconds + advice.retry_delay.nanos / 1e9))
    return None

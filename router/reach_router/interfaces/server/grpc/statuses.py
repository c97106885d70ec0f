"""A failed `Result` as a gRPC status."""

from typing import Any

from google.rpc import error_details_pb2, status_pb2
from grpc import StatusCode

from reach_router.interfaces.server.grpc.messages import TYPES, reply_message

_RESULT = TYPES.pool.FindMessageTypeByName("reach.v1.Result")
# Not UNAVAILABLE for `outcome_unknown`, since proxies and clients retry that.
_BY_CODE = {
    "business": StatusCode.FAILED_PRECONDITION,
    "network": StatusCode.UNAVAILABLE,
    "outcome_unknown": StatusCode.UNKNOWN,
}
_BY_HTTP_STATUS = {
    401: StatusCode.UNAUTHENTICATED,
    403: StatusCode.PERMISSION_DENIED,
    404: StatusCode.NOT_FOUND,
    408: StatusCode.DEADLINE_EXCEEDED,
    409: StatusCode.ABORTED,
    410: StatusCode.FAILED_PRECONDITION,
    413: StatusCode.RESOURCE_EXHAUSTED,
    422: StatusCode.INVALID_ARGUMENT,
    429: StatusCode.RESOURCE_EXHAUSTED,
    503: StatusCode.UNAVAILABLE,
    504: StatusCode.DEADLINE_EXCEEDED,
}
# Clients refuse trailers of over 8 KB, in which the message is percent-encoded and the details are base64.
_MESSAGE_BYTES, _RESULT_BYTES = 600, 3_000


def status_for(http_status: int, result: dict[str, Any]) -> tuple[StatusCode, str, tuple[tuple[str, bytes]]]:
    """The code, the message and the trailers."""
    error = result["error"]
    code = _BY_CODE.get(error["code"]) or _BY_HTTP_STATUS.get(http_status, StatusCode.INTERNAL)
    shortened = error["message"].encode()[:_MESSAGE_BYTES].decode(errors="ignore")
    packed = reply_message(_RESULT, result)
    if len(packed) > _RESULT_BYTES:
        bare = {"request_id": result["request_id"], "error": error | {"message": shortened}}
        packed = reply_message(_RESULT, bare)
    status = status_pb2.Status(code=code.value[0], message=f"{error['code']}: {shortened}")
    status.details.add(type_url=f"type.googleapis.com/{_RESULT.full_name}", value=packed)
    if error["retry_after"] is not None and code != StatusCode.UNKNOWN:
        advice = error_details_pb2.RetryInfo()
        advice.retry_delay.FromMilliseconds(round(1000 * error["retry_after"]))
        status.details.add().Pack(advice)
    return code, status.message, (("grpc-status-details-bin", status.SerializeToString()),)

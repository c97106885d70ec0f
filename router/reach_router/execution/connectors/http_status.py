"""What an HTTP status means for a call."""

import math
from contextlib import suppress
from datetime import UTC, datetime
from email.utils import parsedate_to_datetime
from http import HTTPStatus

from reach_router.core.decision import ErrorCode
from reach_router.execution.failure import CallFailed

_CODES: dict[int, ErrorCode] = {
    408: "timeout",
    429: "rate_limited",
    501: "protocol",
    503: "overloaded",
    504: "timeout",
    505: "protocol",
}
_NOT_CARRIED_OUT = (
    HTTPStatus.UNAUTHORIZED,
    HTTPStatus.REQUEST_TIMEOUT,
    HTTPStatus.TOO_MANY_REQUESTS,
    HTTPStatus.NOT_IMPLEMENTED,
    HTTPStatus.HTTP_VERSION_NOT_SUPPORTED,
)


def status_failure(who: str, status: int, retry_after: str | None, detail: str = "") -> CallFailed:
    wait = _seconds(retry_after)
    code = _CODES.get(status, "network" if status >= HTTPStatus.INTERNAL_SERVER_ERROR else "business")
    # Proxies answer a bare 503 also when the service behind them died in the middle of the request.
    refused = status in _NOT_CARRIED_OUT or (status == HTTPStatus.SERVICE_UNAVAILABLE and wait is not None)
    return CallFailed(code, f"{who} answered {status}", detail=detail, retry_after=wait, refused=refused)


def _seconds(header: str | None) -> float | None:
    if header is None:
        return None
    with suppress(ValueError):
        return max(0.0, float(header)) if math.isfinite(float(header)) else None
    with suppress(ValueError, OverflowError):
        moment = parsedate_to_datetime(header)
        return max(0.0, (moment.replace(tzinfo=moment.tzinfo or UTC) - datetime.now(UTC)).total_seconds())
    return None

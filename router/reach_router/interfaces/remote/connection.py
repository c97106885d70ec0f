"""Requests to a server, and its refusals as the exceptions and results that `Router` would give."""

from collections.abc import Mapping
from contextlib import suppress
from functools import cached_property
from http import HTTPStatus
from threading import Lock
from typing import Any, TypeVar, cast
from urllib.parse import quote

import httpx2
from pydantic_core import PydanticSerializationError, to_json

from reach_router.core.decision import Caller, Failure, Result, new_request_id
from reach_router.core.errors import InputError, ServerError
from reach_router.core.runs import PlanResult
from reach_router.execution.envelope import PLAIN, Envelope
from reach_router.execution.threads import UnderWay
from reach_router.interfaces.remote.reading import read

_T = TypeVar("_T")
_R = TypeVar("_R", bound=Result)

_CONNECT_SECONDS = 10
_NEVER_SENT = (httpx2.ConnectError, httpx2.ConnectTimeout, httpx2.PoolTimeout, httpx2.ProxyError)
_BAD_INPUT = ("invalid_request", "too_large", "not_found", "conflict")
_SERVER_FAULTS = ("unauthorized", "unavailable", "internal")
# A call returns these in its result. Of any other method, `Router` raises `InputError`.
_REFUSED = ("forbidden", "unknown_tool", "invalid_arguments", "invalid_plan")


class Refused(InputError):
    """The server would not take the request as it was given."""

    def __init__(self, failure: Failure, body: dict[str, Any]) -> None:
        super().__init__(failure.message)
        self.code: str = failure.code
        self.body = body


class NoReply(ServerError):
    """No usable reply came from the server."""

    def __init__(self, code: str, message: str, *, sent: bool) -> None:
        super().__init__(message, code)
        self.sent = sent


def segment(name: object) -> str:
    """For a path. Dots are escaped too, or `..` would leave the route."""
    return quote(str(name), safe="", errors="replace").replace(".", "%2E") or "%20"


class Connection:
    """An HTTP client for one server and one key."""

    def __init__(self, url: str, key: str, conversation: str | None, timeout: float | None) -> None:
        self.url = _checked_url(url)
        if not (isinstance(key, str) and key.strip() and key.isascii() and key.strip().isprintable()):
            raise InputError("the key must be the text that `reach keys create` printed")
        self._authorization = f"Bearer {key.strip()}"
        self._conversation = conversation
        self._timeout = httpx2.Timeout(timeout, connect=min(timeout or _CONNECT_SECONDS, _CONNECT_SECONDS))
        self._client: httpx2.Client | None = None
        self._opening = Lock()
        self._under_way = UnderWay()

    @cached_property
    def holder(self) -> Caller:
        return self.value(Caller, "GET", "/whoami")

    def value(
        self,
        kind: type[_T],
        method: str,
        path: str,
        given: Mapping[str, Any] | None = None,
        caller: Caller | None = None,
        *,
        under: str | None = None,
        envelope: Envelope = PLAIN,
    ) -> _T:
        """`given` is the query of a GET, else the body. `under` is the reply's key that holds the value."""
        body, failure = self._exchange(method, path, given, self._headers(caller, envelope))
        if failure:
            raise _raised(failure, body)
        return read(kind, body.get(under) if under else body)

    def result(
        self,
        kind: type[_R],
        method: str,
        path: str,
        given: Mapping[str, Any] | None,
        caller: Caller | None,
        envelope: Envelope = PLAIN,
    ) -> _R:
        """A failed call is a result, even where it was the way to the server that failed."""
        headers = None
        try:
            headers = self._headers(caller, envelope)
            body, failure = self._exchange(method, path, given, headers)
        except NoReply as lost:
            failed = {"code": lost.code, "message": str(lost)}
            if lost.sent and headers and method != "GET":
                failed = {"code": "outcome_unknown", "message": f"{lost}; the call may have run"}
            return read(kind, {"request_id": new_request_id(), "ok": False, "error": failed})
        if failure and failure.code in (*_BAD_INPUT, *_SERVER_FAULTS):
            raise _raised(failure, body)
        return cast(_R, read(PlanResult, body)) if kind is Result and "steps" in body else read(kind, body)

    def close(self) -> None:
        with self._under_way.drained():
            client, self._client = self._client, None
        if client:
            client.close()

    def _headers(self, caller: Caller | None, envelope: Envelope) -> dict[bytes, bytes]:
        # Were another caller ignored, a call meant for a lesser role would run with all the key's rights.
        if caller and _identity(caller) != _identity(self.holder):
            raise InputError(
                f"a server takes the caller from the key, which is that of {_identity(self.holder)}; "
                f"to act as {_identity(caller)}, use a key of theirs"
            )
        written = {
            "Authorization": self._authorization,
            "Content-Type": "application/json",
            "Reach-Conversation": (caller and caller.conversation) or self._conversation,
            "Idempotency-Key": envelope.idempotency_key,
            "traceparent": envelope.traceparent,
            "Reach-Hops": str(envelope.hops or ""),
        }
        for name, text in written.items():
            if text and not (isinstance(text, str) and text.isprintable() and text == text.strip()):
                raise InputError(f"{name} takes printable text, with no space at either end")
        return {name.encode(): text.encode() for name, text in written.items() if text}

    def _exchange(
        self, method: str, path: str, given: Mapping[str, Any] | None, headers: dict[bytes, bytes]
    ) -> tuple[dict[str, Any], Failure | None]:
        stated = {name: value for name, value in (given or {}).items() if value is not None}
        try:
            sent: dict[str, Any] = {"params": stated} if method == "GET" else {"content": to_json(stated)}
            with self._under_way:
                response = self._opened().request(method, f"{self.url}/v1{path}", headers=headers, **sent)
        except (PydanticSerializationError, UnicodeError, httpx2.InvalidURL) as error:
            raise InputError(f"the request cannot be sent: {error}") from None
        except httpx2.RequestError as error:
            code = "timeout" if isinstance(error, httpx2.TimeoutException) else "network"
            cause = f"no reply from {self.url}: {str(error) or type(error).__name__}"
            raise NoReply(code, cause, sent=not isinstance(error, _NEVER_SENT)) from error
        with suppress(ValueError, ServerError):
            body = response.json()
            if isinstance(body, dict) and body.get("ok") is False and "request_id" in body:
                return body, read(Failure, body.get("error"))
            if isinstance(body, dict) and response.is_success:
                return body, None
        # A proxy that gives up, with a 5xx of its own, may have passed the request on.
        cause = f"{self.url} answered {response.status_code}, and not as a Reach server does"
        raise NoReply(
            "protocol",
            cause,
            sent=not HTTPStatus.MULTIPLE_CHOICES <= response.status_code < HTTPStatus.INTERNAL_SERVER_ERROR,
        )

    def _opened(self) -> httpx2.Client:
        with self._opening:
            self._client = self._client or httpx2.Client(timeout=self._timeout)
            return self._client


def _raised(failure: Failure, body: dict[str, Any]) -> Exception:
    if failure.code in (*_BAD_INPUT, *_REFUSED):
        return Refused(failure, body)
    return ServerError(failure.message, failure.code, failure.retry_after)


def _identity(caller: Caller) -> str:
    return f"agent {caller.agent!r} of tenant {caller.tenant!r} with the roles {sorted(set(caller.roles))}"


def _checked_url(written: str) -> str:
    with suppress(httpx2.InvalidURL, TypeError):
        url = httpx2.URL(written.strip() if isinstance(written, str) else written)
        if url.scheme in ("http", "https") and url.host and not (url.userinfo or url.query or url.fragment):
            return str(url).rstrip("/").removesuffix("/v1")
    raise InputError("the url must be a server's address alone, such as http://127.0.0.1:8000")

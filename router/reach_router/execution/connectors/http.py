"""HTTP, over one pool of connections."""

import json
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import partial
from http import HTTPStatus
from types import SimpleNamespace
from typing import Any

import aiohttp
from yarl import URL

from reach_router.core.decision import ErrorCode
from reach_router.execution.connectors.base import Call, Connector, Partial, Unread
from reach_router.execution.connectors.http_pages import (
    holds_rows,
    joined,
    next_link,
    next_request,
    on_same_host,
)
from reach_router.execution.connectors.http_request import (
    JSON_LINES,
    HttpOptions,
    HttpRequest,
    KeyPlacement,
    build_request,
)
from reach_router.execution.connectors.http_status import status_failure
from reach_router.execution.connectors.streams import read_at_most, structured
from reach_router.execution.credentials import Secret
from reach_router.execution.failure import CallFailed, exhaustion
from reach_router.execution.threads import in_thread

_REDIRECTS = (301, 302, 303, 307, 308)
_MOST_REDIRECTS = 5
# Below the five seconds of common servers: a write on a connection that has just closed is in doubt.
_IDLE_SECONDS = 4


@dataclass(frozen=True)
class Response:
    """An HTTP response, with as much of its body as was read."""

    head: aiohttp.ClientResponse
    body: bytes

    @property
    def text(self) -> str:
        try:
            return self.body.decode(self.head.charset or "utf-8-sig", errors="replace")
        except LookupError:
            raise CallFailed("protocol", "the reply is in an unknown charset") from None

    def failure(self, who: str) -> CallFailed:
        return status_failure(who, self.head.status, self.head.headers.get("Retry-After"), self.text)


class HttpConnector(Connector):
    """`type: http`: sends a request over the shared pool."""

    def __init__(self) -> None:
        self._session: aiohttp.ClientSession | None = None

    async def send(self, call: Call) -> Any:
        options = call.options(HttpOptions)
        request = build_request(call, options)
        response = await self.exchange(call, request, options.credentials)
        if response.head.status >= HTTPStatus.BAD_REQUEST:
            raise response.failure(call.tool.id)
        if response.head.status == HTTPStatus.SEE_OTHER:  # a write that is done, and says where its result is
            return {"location": response.head.headers.get("Location")}
        if next_link(response.head) is None:
            return Unread(len(response.body), partial(_data, response, call))
        return await self._all_pages(call, request, response, options)

    async def _all_pages(
        self, call: Call, first: HttpRequest, response: Response, options: HttpOptions
    ) -> Any:
        """A later page that fails, or passes a limit, leaves those that came as a `Partial`."""
        data, size, seen = await in_thread(partial(_data, response, call)), len(response.body), {first.url}
        most = 1 if call.tool.writes else options.max_pages or call.settings.limits.response_pages
        while (link := next_link(response.head)) is not None:
            request = next_request(first, link)
            if request is None or request.url in seen or len(seen) >= most or not holds_rows(data):
                return Partial(data)
            seen.add(request.url)
            try:
                response = await self.exchange(call, request, options.credentials)
                size += len(response.body)
                if response.head.status >= HTTPStatus.BAD_REQUEST or size > call.max_bytes:
                    return Partial(data)
                data = (
                    joined(data, await in_thread(partial(_data, response, call))) if response.body else data
                )
            except (CallFailed, ValueError):
                return Partial(data)
        return data

    async def exchange(self, call: Call, request: HttpRequest, ways: dict[str, KeyPlacement]) -> Response:
        """Follows redirects within the origin, and renews a token, where the call may be repeated."""
        repeatable = self.trusts_effect and call.tool.effect != "write"
        may_renew = repeatable
        for _ in range(_MOST_REDIRECTS + 1):
            response, secrets = await self._once(call, request, ways)
            status = response.head.status
            renewable = [
                secret
                for secret in secrets
                if status == HTTPStatus.UNAUTHORIZED and call.vault.forget(secret)
            ]
            if renewable and may_renew:
                may_renew = False
            elif status not in _REDIRECTS or (status == HTTPStatus.SEE_OTHER and call.tool.writes):
                return response
            else:
                request = _redirected(call, request, response, repeatable)
        raise CallFailed("protocol", f"{call.tool.id} redirects more than {_MOST_REDIRECTS} times")

    async def close(self) -> None:
        if self._session:
            await self._session.close()

    async def _once(
        self, call: Call, request: HttpRequest, ways: dict[str, KeyPlacement]
    ) -> tuple[Response, list[Secret]]:
        self._session = self._session or _new_session()
        try:
            with call.connecting():
                request, secrets = await _authorized(call, request, ways)
                head = await self._session.request(
                    request.method,
                    request.url,
                    headers=request.headers,
                    data=request.body,
                    allow_redirects=False,
                    trace_request_ctx={"call": call},
                )
            async with head:
                body = await read_at_most(head.content, call.max_bytes, call.place)
        except (aiohttp.ClientError, OSError, _Dropped) as error:
            raise exhaustion(error) or _transport_failure(call, error) from None
        if body is None and head.status < HTTPStatus.BAD_REQUEST:
            raise call.too_large()
        return Response(head, body or b""), secrets


class _Dropped(Exception):
    pass


async def _without_resending(
    request: aiohttp.ClientRequest, send: aiohttp.ClientHandlerType
) -> aiohttp.ClientResponse:
    """On these errors aiohttp would quietly repeat a GET, PUT or DELETE, whatever the tool's effect."""
    try:
        return await send(request)
    except aiohttp.ClientConnectorError:
        raise
    except (aiohttp.ClientOSError, aiohttp.ServerDisconnectedError) as error:
        raise _Dropped from error


async def _note_leaving(_session: object, context: SimpleNamespace, _headers: object) -> None:
    context.trace_request_ctx["call"].connected()


def _new_session() -> aiohttp.ClientSession:
    tracing = aiohttp.TraceConfig()
    tracing.on_request_headers_sent.append(_note_leaving)  # despite its name, before the first byte
    return aiohttp.ClientSession(
        connector=aiohttp.TCPConnector(limit=0, keepalive_timeout=_IDLE_SECONDS),
        cookie_jar=aiohttp.DummyCookieJar(),  # one caller's cookies must not go out with another's call
        timeout=aiohttp.ClientTimeout(),
        headers={"Accept": "application/json, */*;q=0.5", "User-Agent": "reach-router"},
        middlewares=[_without_resending],
        trace_configs=[tracing],
    )


async def _authorized(
    call: Call, request: HttpRequest, ways: dict[str, KeyPlacement]
) -> tuple[HttpRequest, list[Secret]]:
    request = replace(request, headers=dict(request.headers), cookies=list(request.cookies))
    if call.traceparent:
        request.set_header("traceparent", call.traceparent)
    secrets = []
    for name in dict.fromkeys(filter(None, [call.execution.auth, *ways])):
        secret = await call.secret(request.location, name)
        assert secret is not None
        _present(call, request, secret, ways.get(name, KeyPlacement()))
        secrets.append(secret)
    if request.cookies:
        fixed = [value for name, value in request.headers.items() if name.lower() == "cookie"]
        request.set_header("Cookie", "; ".join([*fixed, *map("=".join, request.cookies)]))
    return request, secrets


def _present(call: Call, request: HttpRequest, secret: Secret, way: KeyPlacement) -> None:
    scheme = (way.scheme or "").lower()
    if way.place and not way.name:
        raise call.misconfigured(f"a credential in a {way.place} needs a `name`")
    if way.place == "query" and way.name:
        request.set_query(way.name, secret.value)
    elif way.place == "cookie" and way.name:
        request.set_cookie(way.name, secret.value)
    elif way.name:
        request.set_header(way.name, secret.value)
    elif scheme not in ("", "bearer", secret.credential.type) and secret.credential.type != "header":
        raise call.misconfigured(f"it authorizes by {scheme}, and its credential is {secret.credential.type}")
    else:
        request.set_header(*secret.header)


def _redirected(call: Call, request: HttpRequest, response: Response, repeatable: bool) -> HttpRequest:
    source, status = request.url, response.head.status
    try:
        target = source.join(URL(response.head.headers["Location"])).with_fragment(None)
    except (KeyError, ValueError):
        raise CallFailed("protocol", f"{call.tool.id} answered {status} with no usable location") from None
    if not on_same_host(source, target):
        raise CallFailed("protocol", f"{call.tool.id} redirects to another host, which is not followed")
    if not repeatable:
        cause = f"{call.tool.id} redirects ({status}), and a write is not sent twice"
        raise CallFailed("protocol", cause, detail=f"its url may have to be {target.with_query(None)}")
    request = replace(request, location=str(target), query=[])
    return replace(request, method="GET", body=None) if status == HTTPStatus.SEE_OTHER else request


def _transport_failure(call: Call, error: Exception) -> CallFailed:
    """aiohttp's own messages quote the URL, with its arguments and keys."""
    if isinstance(error, aiohttp.ClientSSLError):
        cause = getattr(error.os_error, "verify_message", None) or "the TLS handshake failed"
        return CallFailed("network", f"cannot connect securely to {error.host}:{error.port}: {cause}")
    if isinstance(error, aiohttp.ClientConnectorError):
        cause = error.os_error.strerror or type(error.os_error).__name__
        return CallFailed("network", f"cannot connect to {error.host}:{error.port}: {cause}")
    if isinstance(error, aiohttp.InvalidURL):
        return call.misconfigured("its url is not valid")
    if isinstance(error, aiohttp.ClientResponseError):
        code: ErrorCode = "outcome_unknown" if call.tool.writes else "protocol"
        return CallFailed(code, f"the reply of {call.tool.id} is not HTTP")
    return CallFailed("network", f"the connection was lost before {call.tool.id} had answered")


def _data(response: Response, call: Call) -> Any:
    media_type = response.head.content_type
    in_lines = JSON_LINES.search(media_type)
    if not response.body and not in_lines:
        return None
    if in_lines or media_type.endswith("json"):
        try:
            if not in_lines:
                return json.loads(response.text)
            rows = response.text.split("\x1e" if media_type.endswith("seq") else "\n")
            return [json.loads(row) for row in rows if row.strip()]
        except (ValueError, RecursionError):
            raise call.unusable_reply("is not valid JSON") from None
    if media_type.startswith("text/") or response.head.charset:
        return structured(response.text)
    with suppress(UnicodeDecodeError):
        return structured(response.body.decode())
    return response.body

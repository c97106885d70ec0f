"""What every request passes before its route: the key, the load, the rate and the size of its body."""

import asyncio
import json
import logging
import re
from codecs import BOM_UTF8
from collections.abc import Sequence
from contextlib import suppress

from pydantic_core import from_json
from starlette.requests import ClientDisconnect
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from reach_router.catalog.grants import Rate
from reach_router.core.decision import Caller
from reach_router.execution.failure import CallFailed
from reach_router.interfaces.server.exchange import Exchange, current
from reach_router.interfaces.server.load import Load
from reach_router.interfaces.server.replies import Refusal, refusal_for
from reach_router.interfaces.server.state import Server

TRANSPORT = "reach.transport"  # a key of the scope: what logs and metrics call the method, if not HTTP's

_MOST_HOP_DIGITS = 6  # far past any `max_hops`, and cheap to parse
_API = "/v1/"
_CALLBACKS = "/v1/callbacks/"
_STREAM = re.compile(r"/v1/jobs/\w+/events")
_LONGEST_CONVERSATION = 200
_BODY_SECONDS = 30

Headers = dict[bytes, bytes]

logger = logging.getLogger("reach_router")


class AdmissionMiddleware:
    """Admits or refuses each request. `public` paths need no key; one that ends in `*` is a prefix."""

    def __init__(self, app: ASGIApp, server: Server, public: Sequence[str]) -> None:
        self._app = app
        self._server = server
        self._public = frozenset(public)
        self._public_prefixes = tuple(path[:-1] for path in public if path.endswith("*"))

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            await (self._app(scope, receive, send) if scope["type"] == "lifespan" else _close(send))
            return
        exchange = current.get()
        exchange.method = scope.get(TRANSPORT, exchange.method)
        try:
            await self._serve(scope, receive, send, exchange)
        except ClientDisconnect:
            pass
        except asyncio.CancelledError:
            if not self._server.closing.is_set():
                raise
            if exchange.status is None:
                cause = "the server stopped before the request had ended; the audit trail says what ran"
                await Refusal("outcome_unknown", cause).response()(scope, receive, send)
        except Exception as error:
            refusal = refusal_for(error)
            if refusal.cause.code in ("internal", "unavailable"):
                logger.error("%s", error, exc_info=refusal.cause.code == "internal")
            if exchange.status is None:
                await refusal.response()(scope, receive, send)

    async def _serve(self, scope: Scope, receive: Receive, send: Send, exchange: Exchange) -> None:
        path, headers = scope["path"], dict(scope["headers"])
        if scope["method"] in ("GET", "HEAD") and (
            path in self._public or path.startswith(self._public_prefixes)
        ):
            await self._app(scope, receive, send)
            return
        if scope["method"] == "POST" and path.startswith(_CALLBACKS):
            load, holder = self._server.callbacks, ""  # its route checks the token
        else:
            key = await self._server.keyring.holder(headers.get(b"authorization", b"").decode("latin-1"))
            exchange.caller, exchange.key_id = key.holder, key.id
            scope["state"] = {**scope.get("state", {}), "exchange": exchange}
            _read_context(headers, exchange)
            load, holder = self._server.streams if _STREAM.fullmatch(path) else self._server.load, key.id
        most = self._server.settings.server.max_requests
        if not load.enter(holder, most):
            await load.pace_refusal()
            message = f"the server is at its limit of {most:,} requests at a time (server.max_requests)"
            raise Refusal("overloaded", message, retry_after=1)
        try:
            await self._count(
                exchange.caller or Caller(str((scope.get("client") or [""])[0]), tenant=""), load
            )
            body = await _body(headers, receive, self._server.settings.limits.body_bytes)
            if body and path.startswith(_API):
                body = body.removeprefix(BOM_UTF8)
                _as_json(scope, headers, body)
            await self._app(scope, _replaying(body, receive), send)
        finally:
            load.leave(holder)

    async def _count(self, caller: Caller, load: Load) -> None:
        """Against the rate of its agent or, for a callback, of its address."""
        rate = Rate(calls=self._server.settings.server.requests_per_minute, seconds=60)
        try:
            self._server.rates.spend(rate, caller, "this server (server.requests_per_minute)")
        except CallFailed as failure:
            await load.pace_refusal()
            raise Refusal("rate_limited", str(failure), retry_after=failure.retry_after) from None


async def _close(send: Send) -> None:
    await send({"type": "websocket.close"})


def _read_context(headers: Headers, exchange: Exchange) -> None:
    if exchange.caller and (written := headers.get(b"reach-conversation")):
        conversation = written.decode(errors="backslashreplace")
        if len(conversation) > _LONGEST_CONVERSATION or not conversation.isprintable():
            cause = f"Reach-Conversation takes up to {_LONGEST_CONVERSATION} printable characters"
            raise Refusal("invalid_request", cause)
        exchange.caller = exchange.caller.model_copy(update={"conversation": conversation})
    if written := headers.get(b"reach-context"):
        with suppress(ValueError, RecursionError):
            exchange.context = json.loads(written)
        if not isinstance(exchange.context, dict):
            raise Refusal(
                "invalid_request", 'Reach-Context takes a JSON object, such as {"repo_path": "/srv/a"}'
            )
    if hops := headers.get(b"reach-hops"):
        if not hops.isdigit() or len(hops) > _MOST_HOP_DIGITS:
            raise Refusal("invalid_request", "Reach-Hops takes a small whole number")
        exchange.hops = int(hops)
    if (key := headers.get(b"idempotency-key")) is not None:
        exchange.idempotency_key = key.decode(errors="backslashreplace")


async def _body(headers: Headers, receive: Receive, most: int) -> bytes:
    chunks, size, declared = [], 0, int(headers.get(b"content-length", 0))
    try:
        async with asyncio.timeout(_BODY_SECONDS):
            while max(size, declared) <= most:
                message = await receive()
                if message["type"] == "http.disconnect":
                    raise ClientDisconnect
                chunks.append(message.get("body", b""))
                size += len(chunks[-1])
                if size <= most and not message.get("more_body"):
                    return b"".join(chunks)
    except TimeoutError:
        cause = f"the body did not arrive within {_BODY_SECONDS} seconds"
        raise Refusal("invalid_request", cause, status=408) from None
    raise Refusal("too_large", f"the body is larger than the limit of {most:,} bytes (limits.body_bytes)")


def _as_json(scope: Scope, headers: Headers, body: bytes) -> None:
    """Python's parser would let NaN and lone surrogates through, and recurse on deep nesting."""
    try:
        from_json(body, allow_inf_nan=False)
    except ValueError as error:
        if "recursion limit" in str(error):
            raise Refusal("too_large", "the body is nested more than 200 deep, which is the limit") from None
        raise Refusal("invalid_request", f"the body is not JSON: {error}") from None
    # `curl -d` labels JSON a form. No browser sends a key by itself, so the label guards nothing.
    if headers.get(b"content-type") != b"application/json":
        scope["headers"] = list((headers | {b"content-type": b"application/json"}).items())


def _replaying(body: bytes, receive: Receive) -> Receive:
    unread: list[Message] = [{"type": "http.request", "body": body}]

    async def replay() -> Message:
        return unread.pop() if unread else await receive()

    return replay

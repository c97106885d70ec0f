"""The outermost middleware: it opens each request's exchange, and reports it when it has ended."""

import logging
from http import HTTPMethod, HTTPStatus
from time import perf_counter

from starlette.types import ASGIApp, Message, Receive, Scope, Send

from reach_router.core import stages
from reach_router.interfaces.server.exchange import Exchange, current
from reach_router.interfaces.server.telemetry.logs import release_held
from reach_router.interfaces.server.telemetry.metrics import Metrics
from reach_router.interfaces.server.telemetry.spans import Spans

_CLIENT_LEFT = 499  # as nginx logs it
_PROBES = ("/healthz", "/metrics")

logger = logging.getLogger("reach_router.requests")


class Observer:
    """Middleware that logs, counts and traces each request."""

    def __init__(self, app: ASGIApp, metrics: Metrics) -> None:
        self._app = app
        self._metrics = metrics
        self._spans = Spans()

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            await self._app(scope, receive, send)
            return
        exchange = Exchange(method=scope["method"] if scope["method"] in HTTPMethod.__members__ else "OTHER")
        if traceparent := dict(scope["headers"]).get(b"traceparent"):
            exchange.traceparent = traceparent.decode("latin-1")

        async def sending(message: Message) -> None:
            if message["type"] == "http.response.start":
                exchange.status = message["status"]
                named = (b"x-request-id", exchange.request_id.encode())
                message["headers"] = [*message.get("headers", ()), named]
            await send(message)

        probe = scope["path"] in _PROBES
        span = None if probe else self._spans.begin(exchange)
        token, stages_token = current.set(exchange), stages.observed.set(exchange.stages)
        try:
            await self._app(scope, receive, sending)
        finally:
            exchange.status = exchange.status or _CLIENT_LEFT
            exchange.route = getattr(scope.get("route"), "path_format", exchange.route)
            release_held(exchange)
            self._metrics.count(exchange)
            facts = _facts(exchange)
            if span:
                self._spans.end(span, exchange, facts)
            if not (probe and exchange.status == HTTPStatus.OK):
                _log(exchange, facts)
            stages.observed.reset(stages_token)
            current.reset(token)


def _facts(exchange: Exchange) -> dict[str, str]:
    """Never a request's text or arguments, which only the audit trail knows how to redact."""
    caller, decision = exchange.caller, exchange.decision
    facts = {
        "request_id": exchange.request_id,
        "agent": caller and caller.agent,
        "tenant": caller and caller.tenant,
        "key_id": exchange.key_id,
        "decision": decision and decision.status,
        "stage": decision and decision.stage,
        "tool": exchange.tool,
        "code": exchange.code,
    }
    return {name: value for name, value in facts.items() if isinstance(value, str)}


def _log(exchange: Exchange, facts: dict[str, str]) -> None:
    http = {
        "method": exchange.method,
        "route": exchange.route,
        "status": exchange.status,
        "duration_ms": round(1000 * (perf_counter() - exchange.started), 3),
    }
    logger.info("%s %s %s", exchange.method, exchange.route, exchange.status, extra={"facts": http | facts})

"""OpenTelemetry: a span for each request, and under it one for each stage."""

import os
from http import HTTPStatus
from time import perf_counter, time_ns

from opentelemetry import trace
from opentelemetry.trace.propagation.tracecontext import TraceContextTextMapPropagator

from reach_router.interfaces.server.exchange import Exchange

_ENDPOINTS = ("OTEL_EXPORTER_OTLP_ENDPOINT", "OTEL_EXPORTER_OTLP_TRACES_ENDPOINT")
_MOST_STAGES = 100  # a plan has three for each call
_W3C = TraceContextTextMapPropagator()


def export_spans() -> None:
    """Over OTLP, if the standard variables name a collector and nothing else has set up tracing."""
    if _is_set_up() or not any(map(os.environ.get, _ENDPOINTS)):
        return
    from opentelemetry.exporter.otlp.proto.http.trace_exporter import OTLPSpanExporter
    from opentelemetry.sdk.resources import Resource
    from opentelemetry.sdk.trace import TracerProvider
    from opentelemetry.sdk.trace.export import BatchSpanProcessor

    os.environ.setdefault("OTEL_SERVICE_NAME", "reach")
    provider = TracerProvider(resource=Resource.create())  # it flushes at exit
    provider.add_span_processor(BatchSpanProcessor(OTLPSpanExporter()))
    trace.set_tracer_provider(provider)


class Spans:
    """Reports requests and their stages to OpenTelemetry."""

    def __init__(self) -> None:
        self._tracer = trace.get_tracer("reach_router") if _is_set_up() else None

    def begin(self, exchange: Exchange) -> trace.Span | None:
        """From here on the exchange's `traceparent` names this span, so that a tool's spans fall under it."""
        if self._tracer is None:
            return None
        carrier = {"traceparent": exchange.traceparent or ""}
        span = self._tracer.start_span(exchange.method, _W3C.extract(carrier), trace.SpanKind.SERVER)
        if (context := span.get_span_context()).is_valid:
            _W3C.inject(carrier, trace.set_span_in_context(span))
            exchange.traceparent = carrier["traceparent"]
            exchange.trace_id = trace.format_trace_id(context.trace_id)
        return span

    def end(self, span: trace.Span, exchange: Exchange, facts: dict[str, str]) -> None:
        if self._tracer and span.is_recording():
            parent, origin = trace.set_span_in_context(span), time_ns() - int(perf_counter() * 1e9)
            for name, started, ended in exchange.stages[:_MOST_STAGES]:
                stage = self._tracer.start_span(name, parent, start_time=origin + int(started * 1e9))
                stage.end(origin + int(ended * 1e9))
            status = exchange.status or 0
            span.update_name(f"{exchange.method} {exchange.route}")
            span.set_attributes({f"reach.{name}": value for name, value in facts.items()})
            span.set_attribute("http.request.method", exchange.method)
            span.set_attribute("http.route", exchange.route)
            span.set_attribute("http.response.status_code", status)
            if status >= HTTPStatus.INTERNAL_SERVER_ERROR:
                span.set_status(trace.StatusCode.ERROR, exchange.code)
        span.end()


def _is_set_up() -> bool:
    return not isinstance(trace.get_tracer_provider(), trace.ProxyTracerProvider)

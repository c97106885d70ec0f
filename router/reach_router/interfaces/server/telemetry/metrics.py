"""Prometheus metrics. No label takes a value that a client chose."""

from collections.abc import Callable
from time import perf_counter

from prometheus_client import CollectorRegistry, Counter, Gauge, Histogram, ProcessCollector, generate_latest

from reach_router.interfaces.server.exchange import Exchange

_SECONDS = (0.0005, 0.001, 0.0025, 0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1, 2.5, 10, 60)
_SECONDS_BY_TOOL = (0.01, 0.05, 0.25, 1, 5, 30)  # fewer, since there may be thousands of tools


class Metrics:
    """The server's Prometheus registry."""

    def __init__(self) -> None:
        self._general = general = CollectorRegistry()
        self._by_tool = by_tool = CollectorRegistry()
        ProcessCollector(registry=general)
        self._requests = Counter(
            "reach_requests", "HTTP requests.", ["method", "route", "status"], registry=general
        )
        self._request_seconds = Histogram(
            "reach_request_seconds", "Time to answer.", ["route"], buckets=_SECONDS, registry=general
        )
        self._stage_seconds = Histogram(
            "reach_stage_seconds", "Time in each stage.", ["stage"], buckets=_SECONDS, registry=general
        )
        self._decisions = Counter("reach_decisions", "Decisions.", ["status", "stage"], registry=general)
        self._outcomes = Counter("reach_outcomes", "Results and refusals.", ["code"], registry=general)
        self._llm_calls = Counter("reach_llm_calls", "Requests to the LLM.", registry=general)
        self._llm_tokens = Counter("reach_llm_tokens", "Its tokens.", ["direction"], registry=general)
        self._calls = Counter("reach_tool_calls", "Results, by tool.", ["tool", "code"], registry=by_tool)
        self._call_seconds = Histogram(
            "reach_tool_seconds", "Time to run a tool.", ["tool"], buckets=_SECONDS_BY_TOOL, registry=by_tool
        )

    def gauge(self, name: str, meaning: str, read: Callable[[], float]) -> None:
        Gauge(name, meaning, registry=self._general).set_function(read)

    def count(self, exchange: Exchange) -> None:
        self._requests.labels(exchange.method, exchange.route, exchange.status).inc()
        self._request_seconds.labels(exchange.route).observe(perf_counter() - exchange.started)
        for name, started, ended in exchange.stages:
            self._stage_seconds.labels(name).observe(ended - started)
            if name == "run" and exchange.tool:
                self._call_seconds.labels(exchange.tool).observe(ended - started)
        if exchange.code:
            self._outcomes.labels(exchange.code).inc()
            if exchange.tool:
                self._calls.labels(exchange.tool, exchange.code).inc()
        if decision := exchange.decision:
            self._decisions.labels(decision.status, decision.stage).inc()
            if decision.llm_calls and (usage := decision.trace.llm):
                self._llm_calls.inc(decision.llm_calls)
                self._llm_tokens.labels("input").inc(usage.input_tokens)
                self._llm_tokens.labels("output").inc(usage.output_tokens)

    def text(self, *, by_tool: bool) -> bytes:
        return generate_latest(self._general) + (generate_latest(self._by_tool) if by_tool else b"")

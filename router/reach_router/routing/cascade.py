"""The way of a request, from its text to a decision. The cheap and exact stages come first."""

from collections.abc import Callable
from time import perf_counter

from reach_router.core import stages
from reach_router.core.decision import Decision
from reach_router.routing import blas, cores, exact, retrieved, splitting
from reach_router.routing.llm import fallback
from reach_router.routing.local import Local
from reach_router.routing.pipeline import Pipeline
from reach_router.routing.references.resolver import resolve


def decide(
    pipeline: Pipeline,
    top_n: int,
    tool_id: str | None = None,
    *,
    follow_up: Callable[[Pipeline], Decision | None] | None = None,
    unaided: bool = False,
) -> Decision:
    """With `tool_id`, only that tool's arguments are open. `follow_up` tries to go on from a read."""
    llm = None if unaided else pipeline.snapshot.llm
    width = max(top_n, llm.settings.top_n if llm else 0)

    def route(one: Pipeline) -> Local:
        followed = follow_up(one) if follow_up else None
        return Local(followed) if followed else decide_locally(one, width, tool_id)

    with cores.turn(), blas.one_thread:
        found = resolve(pipeline, route)
    decision = found.decision
    if llm and found.is_open:
        consulted = fallback.consult(llm, found.pipeline, found.local, tool_id)
        decision = decision if consulted is found.local.decision else found.in_place_of(consulted)
    del decision.candidates[top_n:]
    return decision


def decide_locally(pipeline: Pipeline, top_n: int, tool_id: str | None = None) -> Local:
    """One call or, where the request plainly makes several, a plan. No LLM is asked."""
    whole = _one_call(pipeline, max(top_n, splitting.RIVALS), tool_id)
    return whole if tool_id else splitting.split(pipeline, whole, _one_call)


def _one_call(pipeline: Pipeline, top_n: int, tool_id: str | None = None) -> Local:
    access, timings = pipeline.access, {}
    if access.withholds(tool_id) or not (access.is_admin or access.tools):
        return Local(pipeline.refuse(), may_mean_withheld=True)

    for name, stage in (("rules", exact.by_rule), ("templates", exact.by_template)):
        if name == "templates" and not pipeline.snapshot.templates:
            continue
        started = perf_counter()
        decision = stage(pipeline, tool_id)
        timings[name] = stages.ended(name, started)
        if decision:
            return Local(pipeline.refuse() if access.withholds(decision.tool) else decision).timed(timings)

    if tool_id:
        found = retrieved.given(pipeline, tool_id)
    else:
        started = perf_counter()
        pipeline.match.encode()
        timings["encode"], started = stages.ended("encode", started), perf_counter()
        found = retrieved.retrieve(pipeline, top_n)
        timings["retrieve"] = stages.ended("retrieve", started)
    if not found.offered:
        return found.local.timed(timings)

    started = perf_counter()
    local = retrieved.judge(pipeline, found, pipeline.binding(found.offered[0]))
    timings["bind"] = stages.ended("bind", started)
    return local.timed(timings)

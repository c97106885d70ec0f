"""A caller's request, checked and handed to the stage that serves it."""

from contextlib import AbstractContextManager
from datetime import datetime
from functools import partial
from typing import Any, get_args
from zoneinfo import ZoneInfo

from tzlocal import get_localzone

from reach_router.catalog.export import ToolFormat, export
from reach_router.core.decision import Caller, Decision
from reach_router.core.errors import InputError, no_such_tool
from reach_router.core.settings import WEEKDAYS, Settings
from reach_router.language.clock import Clock
from reach_router.language.literals import unwrapped
from reach_router.language.text import Text
from reach_router.matching.retrieval.encoding import Encoding
from reach_router.policy.access import Access
from reach_router.routing import blas, cascade, cores
from reach_router.routing.context import checked_context
from reach_router.routing.dialogue.answers import Dialogue
from reach_router.routing.pipeline import Pipeline
from reach_router.routing.situation import ALONE, Situation
from reach_router.routing.snapshot import Snapshot
from reach_router.routing.visibility import best_visible

TOP_N = 5


def route(
    snapshot: Snapshot,
    text: str,
    now: datetime | None,
    top_n: int,
    tool: str | None,
    caller: Caller,
    encoded: dict[str, Encoding] | None = None,
    situation: Situation = ALONE,
) -> Decision:
    check_request(snapshot.settings, text, top_n)
    access = snapshot.policy.access(caller)
    text = unwrapped(text) if tool is None else text
    pipeline = Pipeline(snapshot, text, clock_at(snapshot.settings, now), access, encoded, situation)
    tool_id = None if tool is None else known_tool(snapshot, tool, access)
    return _for_caller(snapshot, cascade.decide(pipeline, top_n, tool_id), access)


def resume(
    snapshot: Snapshot,
    decision: Decision,
    answer: str,
    now: datetime | None,
    caller: Caller,
    situation: Situation = ALONE,
) -> Decision:
    top_n = max(TOP_N, len(decision.candidates))
    check_request(snapshot.settings, answer, top_n)
    clock, access = clock_at(snapshot.settings, now or decision.now), snapshot.policy.access(caller)
    if decision.tool and decision.tool not in snapshot.catalog.plans:  # an agent calls by the exported name
        decision = decision.model_copy(update={"tool": snapshot.tool_id(decision.tool) or decision.tool})
    pipeline = Pipeline(snapshot, answer, clock, access, situation=situation._replace(earlier=decision))
    return _for_caller(snapshot, Dialogue(pipeline, decision, top_n).resume(), access)


def search(
    snapshot: Snapshot, text: str, top_n: int, form: ToolFormat, caller: Caller
) -> list[dict[str, Any]]:
    check_request(snapshot.settings, text, top_n)
    if form not in get_args(ToolFormat):
        raise InputError(f"format must be one of {', '.join(get_args(ToolFormat))}, not {form!r}")
    access = snapshot.policy.access(caller)
    with blas.one_thread:
        found = best_visible(partial(snapshot.retriever.search, Text(text)), access, top_n)
    tools = [snapshot.catalog[hit.tool] for hit in found]
    return [export(tool, snapshot.exported_names[tool.id], form, access.pinned(tool)) for tool in tools]


def situation_of(snapshot: Snapshot, context: object) -> Situation:
    return ALONE if context is None else Situation(checked_context(context, snapshot.settings.limits))


def turn(text: object, earlier: Decision | None = None) -> AbstractContextManager[None]:
    """At a server's CPU, for as much text as is to be read."""
    return cores.turn((len(text) if isinstance(text, str) else 0) + len(earlier.text if earlier else ""))


def known_tool(snapshot: Snapshot, name: str, access: Access) -> str:
    tool_id = snapshot.tool_id(str(name))
    if tool_id is None:
        raise InputError(no_such_tool(name, access.tools))
    return tool_id


def clock_at(settings: Settings, now: datetime | None) -> Clock:
    if not isinstance(now, datetime | None):
        raise InputError(f"now must be a datetime, not {type(now).__name__}")
    if now is None or now.tzinfo is None:
        zone = ZoneInfo(settings.timezone) if settings.timezone else get_localzone()
        now = now.replace(tzinfo=zone) if now else datetime.now(zone)
    return Clock(now, WEEKDAYS.index(settings.week_start), settings.date_order)


def _for_caller(snapshot: Snapshot, decision: Decision, access: Access) -> Decision:
    if access.is_admin and not snapshot.taught_by:
        return decision
    # A resumed decision carries the earlier one's candidates.
    visible = [candidate for candidate in decision.candidates if not access.withholds(candidate.tool)]
    if visible != decision.candidates:
        decision = decision.model_copy(update={"candidates": visible})
    # A learned example is someone's request, which only they may see again.
    nearest, agent = decision.trace.nearest_example or "", access.caller.agent
    if all(texts.get(nearest, agent) == agent for texts in snapshot.taught_by.values()):
        return decision
    return decision.model_copy(update={"trace": decision.trace.model_copy(update={"nearest_example": None})})


def check_request(settings: Settings, text: str, top_n: int = TOP_N) -> None:
    if not isinstance(text, str):
        raise InputError(f"a request must be text, not {type(text).__name__}")
    if len(text) > settings.limits.request_chars:
        limit = f"{settings.limits.request_chars:,} (limits.request_chars)"
        raise InputError(f"the request has {len(text):,} characters, more than the limit of {limit}")
    if not text.strip():
        raise InputError("the request is empty")
    try:
        text.encode()
    except UnicodeEncodeError as error:
        raise InputError(f"the request is not valid Unicode at character {error.start + 1}") from None
    if not isinstance(top_n, int) or top_n < 1:
        raise InputError(f"top_n must be a whole number from 1 up, not {top_n!r}")

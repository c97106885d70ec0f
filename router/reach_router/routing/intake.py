"""A caller's request, checked and handed to the stage that serves it."""

from datetime import datetime
from typing import Any, get_args
from zoneinfo import ZoneInfo

from tzlocal import get_localzone

from reach_router.catalog.export import ToolFormat, export
from reach_router.decision import ADMIN, Caller, Decision
from reach_router.errors import InputError, no_such_tool
from reach_router.language.clock import Clock
from reach_router.language.text import Text
from reach_router.routing import fallback
from reach_router.routing.dialogue import Dialogue
from reach_router.routing.pipeline import Pipeline
from reach_router.routing.snapshot import Snapshot
from reach_router.settings import WEEKDAYS, Settings

TOP_N = 5


def route(
    snapshot: Snapshot, text: str, now: datetime | None, top_n: int, tool: str | None, caller: Caller | None
) -> Decision:
    check_request(snapshot.settings, text, top_n)
    pipeline = Pipeline(snapshot, text, clock_at(snapshot.settings, now))
    if not _is_granted(caller):
        return pipeline.refuse("forbidden")
    tool_id = None if tool is None else snapshot.tool_id(tool)
    if tool is not None and tool_id is None:
        raise InputError(no_such_tool(tool, snapshot.catalog.by_id))
    return _for_caller(snapshot, fallback.decide(snapshot, pipeline, top_n, tool_id), caller)


def resume(
    snapshot: Snapshot, decision: Decision, answer: str, now: datetime | None, caller: Caller | None
) -> Decision:
    top_n = max(TOP_N, len(decision.candidates))
    check_request(snapshot.settings, answer, top_n)
    clock = clock_at(snapshot.settings, now or decision.now)
    if not _is_granted(caller):
        return Pipeline(snapshot, answer, clock).refuse("forbidden")
    return _for_caller(snapshot, Dialogue(snapshot, decision, answer, clock, top_n).resume(), caller)


def search(
    snapshot: Snapshot, text: str, top_n: int, form: ToolFormat, caller: Caller | None
) -> list[dict[str, Any]]:
    check_request(snapshot.settings, text, top_n)
    if form not in get_args(ToolFormat):
        raise InputError(f"format must be one of {', '.join(get_args(ToolFormat))}, not {form!r}")
    found = snapshot.retriever.search(Text(text), top_n) if _is_granted(caller) else []
    return [export(snapshot.catalog[hit.tool], snapshot.exported_names[hit.tool], form) for hit in found]


def clock_at(settings: Settings, now: datetime | None) -> Clock:
    if not isinstance(now, datetime | None):
        raise InputError(f"now must be a datetime, not {type(now).__name__}")
    if now is None or now.tzinfo is None:
        zone = ZoneInfo(settings.timezone) if settings.timezone else get_localzone()
        now = now.replace(tzinfo=zone) if now else datetime.now(zone)
    return Clock(now, WEEKDAYS.index(settings.week_start), settings.date_order)


def _for_caller(snapshot: Snapshot, decision: Decision, caller: Caller | None) -> Decision:
    """A learned example is someone's request, which only they may see again."""
    nearest, agent = decision.trace.nearest_example or "", (caller or Caller()).agent
    if all(texts.get(nearest, agent) == agent for texts in snapshot.taught_by.values()):
        return decision
    return decision.model_copy(update={"trace": decision.trace.model_copy(update={"nearest_example": None})})


def _is_granted(caller: Caller | None) -> bool:
    return caller is None or ADMIN in caller.roles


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

"""The operator's view of the trail, across all tenants."""

import builtins
import json
from collections.abc import Iterator
from datetime import datetime
from itertools import islice
from typing import Any, TypedDict, Unpack, get_args

from sqlalchemy import ColumnElement, Text, and_, cast, delete, func, or_, select, true

from reach_router.core.decision import ADMIN, Caller, ErrorCode
from reach_router.core.errors import QUOTED_ID, InputError, suggestion
from reach_router.core.remote_settings import ShippingSettings
from reach_router.execution.audit.ecs import as_ecs
from reach_router.execution.audit.held import approval_states, is_in_state
from reach_router.execution.audit.record import (
    APPROVED_UNKNOWN,
    IS_UNKNOWN,
    NOT_APPLIED,
    UNKNOWN,
    AuditRecord,
)
from reach_router.execution.audit.replay import Replay, Route, replay
from reach_router.execution.audit.resolution import resolve
from reach_router.execution.audit.shipping.cursor import NEEDS_NO_SHIPPING, ShippingCursor
from reach_router.execution.audit.stats import ToolStats, by_tool
from reach_router.storage.database import Database
from reach_router.storage.tables import as_utc, audit

_OUTCOMES = ("ok", "failed", "waiting", NOT_APPLIED, *get_args(ErrorCode))
_SEARCHED = (
    "text", "tool", "arguments", "message", "agent", "approved_by", "conversation", "action", "request_id",
    "reference", "plan",
)  # fmt: skip
_MOST_WORDS = 20
_ROWS_AT_A_TIME = 1_000


class Filters(TypedDict, total=False):
    """The keywords that narrow a query of the trail."""

    since: datetime | None
    until: datetime | None
    tool: str | None
    agent: str | None
    tenant: str | None
    outcome: str | None  # `ok`, `failed`, `waiting` or an error code
    words: str | None  # each must occur somewhere in the record


class Trail:
    """Lists, sums up, exports and prunes audit records."""

    def __init__(self, database: Database, shipping: ShippingSettings | None = None) -> None:
        self._database, self._shipping = database, shipping

    def list(self, limit: int = 50, **filters: Unpack[Filters]) -> builtins.list[AuditRecord]:
        """The newest first."""
        if not isinstance(limit, int) or limit < 1:
            raise InputError(f"limit must be a whole number from 1 up, not {limit!r}")
        return list(islice(self._records(_conditions(filters), newest_first=True), min(limit, 2**62)))

    def show(self, request_id: str) -> builtins.list[AuditRecord]:
        """The request's record, and those of the approval, run, fetches and steps that followed from it."""
        about = or_(*(audit.c[name] == request_id for name in ("request_id", "reference", "plan")))
        records = list(self._records([about])) if str(request_id).isascii() else []
        if not records:
            raise InputError(f"the audit trail has no request {str(request_id)[:QUOTED_ID]!r}")
        return records

    def stats(self, **filters: Unpack[Filters]) -> builtins.list[ToolStats]:
        return by_tool(self._records(_conditions(filters)))

    def export(self, **filters: Unpack[Filters]) -> Iterator[dict[str, Any]]:
        """In Elastic Common Schema, the oldest first."""
        return map(as_ecs, self._records(_conditions(filters)))

    def resolve(
        self, request_id: str, *, applied: bool, note: str = "", caller: Caller | None = None
    ) -> AuditRecord:
        """Record whether a write of unknown outcome took effect. If not, its idempotency key is freed."""
        return resolve(self._database, request_id, applied, note, caller or Caller(roles=[ADMIN]))

    def prune(self, before: datetime, *, unknown: bool = False, unshipped: bool = False) -> int:
        """Delete and count older records. Those of unknown outcome, or not shipped yet, go on request."""
        doomed = [audit.c.created_at < _moment("before", before), *([] if unknown else [~IS_UNKNOWN])]
        doomed += [] if unshipped else [NEEDS_NO_SHIPPING]
        if self._shipping and self._shipping.url:
            ShippingCursor(self._database, self._shipping)  # in case nothing has been shipped yet
        batch = select(audit.c.id).where(*doomed).limit(_ROWS_AT_A_TIME)
        count = 0
        while True:  # in batches, so that calls can be recorded in between
            with self._database.transaction() as connection:
                deleted = connection.execute(delete(audit).where(audit.c.id.in_(batch), *doomed)).rowcount
            if not deleted:
                return count
            count += deleted

    def unshipped(self, before: datetime) -> int:
        """How many older records `prune` keeps because they are yet to be shipped."""
        older = audit.c.created_at < _moment("before", before)
        with self._database.transaction() as connection:
            return (
                connection.scalar(select(func.count()).select_from(audit).where(older, ~NEEDS_NO_SHIPPING))
                or 0
            )

    def _records(
        self, conditions: builtins.list[ColumnElement[bool]], *, newest_first: bool = False
    ) -> Iterator[AuditRecord]:
        """No transaction stays open while the reader works."""
        # A list is paged by `until`, so it goes by when a request began. Ids go by when it was stored.
        order = (audit.c.created_at.desc(), audit.c.id.desc()) if newest_first else (audit.c.id,)
        first = query = select(audit).where(*conditions).order_by(*order).limit(_ROWS_AT_A_TIME)
        while True:
            with self._database.transaction() as connection:
                rows = connection.execute(query).all()
                states = approval_states(connection, rows)
            yield from (AuditRecord.from_row(row, states.get(row.request_id)) for row in rows)
            if len(rows) < _ROWS_AT_A_TIME:
                return
            last, began = rows[-1], as_utc(rows[-1].created_at)
            is_older = (audit.c.created_at <= began) & ((audit.c.created_at < began) | (audit.c.id < last.id))
            query = first.where(is_older if newest_first else audit.c.id > last.id)


class RouterTrail(Trail):
    """A trail that can also replay requests. With a router at hand."""

    def __init__(self, database: Database, route: Route, shipping: ShippingSettings) -> None:
        super().__init__(database, shipping)
        self._route = route

    def replay(self, **filters: Unpack[Filters]) -> Replay:
        """Route the requests again, each as its caller and at its moment. Runs and stores nothing."""
        return replay(self._records(_conditions(filters)), self._route)


def _conditions(filters: Filters) -> list[ColumnElement[bool]]:
    conditions = []
    for name, value in filters.items():
        if name not in Filters.__optional_keys__:
            raise InputError(f"there is no filter {name!r}{suggestion(name, Filters.__optional_keys__)}")
        if name == "outcome" and value is not None:
            conditions.append(_ended_as(value, of_one_agent=filters.get("agent") is not None))
        elif value is not None:
            conditions.append(_condition(name, value))
    return conditions


def _condition(name: str, value: object) -> ColumnElement[bool]:
    if name == "since":
        return audit.c.created_at >= _moment(name, value)
    if name == "until":
        return audit.c.created_at < _moment(name, value)
    text = str(value).encode(errors="replace").decode()
    if name != "words":
        return audit.c[name].in_([text])
    words = text.replace("\0", " ").split()
    if len(words) > _MOST_WORDS:
        raise InputError(f"a search takes up to {_MOST_WORDS} words")
    return and_(true(), *map(_holds, words))


def _holds(word: str) -> ColumnElement[bool]:
    """SQLite ignores the case of ASCII letters only, and stored JSON escapes all others."""
    spellings = {word} if word.isascii() else {word, word.lower(), word.capitalize(), word.upper()}
    places = [(name, one) for name in _SEARCHED for one in spellings]
    places += [("arguments", json.dumps(one)[1:-1]) for one in spellings]
    return or_(*(cast(audit.c[name], Text).icontains(one, autoescape=True) for name, one in set(places)))


def _ended_as(value: object, *, of_one_agent: bool) -> ColumnElement[bool]:
    if value not in _OUTCOMES:
        raise InputError(f"outcome must be one of {', '.join(_OUTCOMES)}, not {value!r}")
    if value == UNKNOWN:
        # Each write once: by its own row or, among its approver's, by that of the approval.
        return IS_UNKNOWN | APPROVED_UNKNOWN if of_one_agent else IS_UNKNOWN
    if value in ("ok", "failed"):
        return (audit.c.outcome == value) & ~IS_UNKNOWN & ~APPROVED_UNKNOWN
    coded = audit.c.error_code == str(value)
    return coded | is_in_state(str(value)) if value in ("waiting", "rejected", "expired") else coded


def _moment(name: str, value: object) -> datetime:
    """A moment without a zone is in UTC, as the trail is."""
    if not isinstance(value, datetime):
        raise InputError(f"{name} must be a datetime, not {type(value).__name__}")
    try:
        return as_utc(value)
    except OverflowError:
        raise InputError(f"{name} is out of range") from None

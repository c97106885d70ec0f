"""Stored replies, which their owner pages, filters and projects."""

import re
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass

from reach_router.catalog.expressions import ExpressionFailed, compiled, holds
from reach_router.catalog.tool import Tool
from reach_router.core.decision import Caller
from reach_router.core.errors import InputError
from reach_router.execution.failure import CallFailed
from reach_router.execution.projection import VisibleReply
from reach_router.policy.access import Access
from reach_router.storage import approvals, redis_replies, replies
from reach_router.storage.database import Database
from reach_router.storage.redis import Redis, RedisDown

_LONGEST_FILTER = 500
# Nested loops would let a short filter run for hours. A comment could hide one, but needs a second line.
_LOOP = re.compile(r"\b(all|exists|exists_one|existsOne|map|filter)\W*\(|[\r\n]")


@dataclass(frozen=True)
class FetchQuery:
    """Which rows and fields of a stored reply are wanted."""

    offset: int = 0
    limit: int | None = None
    where: str | None = None
    fields: Sequence[str] | None = None

    def check(self) -> None:
        if not isinstance(self.offset, int) or self.offset < 0:
            raise InputError(f"offset must be a whole number from 0 up, not {self.offset!r}")
        if self.limit is not None and (not isinstance(self.limit, int) or self.limit < 1):
            raise InputError(f"limit must be a whole number from 1 up, not {self.limit!r}")
        if self.fields is not None and not _is_list_of_names(self.fields):
            raise InputError("fields must be a list of names")
        if self.where is not None:
            _check_filter(self.where)

    def apply(self, reply: VisibleReply) -> VisibleReply:
        if self.where is not None:
            reply = _filtered(reply, self.where)
        return reply if self.fields is None else reply.with_fields(tuple(self.fields))


@dataclass(frozen=True)
class ReplyStore:
    """Keeps the replies behind references.

    Replies are kept in Redis if there is one and it is up, and else in the database.
    """

    database: Database
    redis: Redis | None
    most: int  # for each agent

    def keep(
        self, reference: str, reply: VisibleReply, tool: Tool, access: Access, ttl: float, *, lasting: bool
    ) -> None:
        """A `lasting` reply is the only copy of a write's, or one that a job holds, and Redis may forget."""
        kept = replies.StoredReply(tool.id, access.view(tool), ttl, reply._asdict())
        if self.redis and not lasting:
            with suppress(RedisDown):
                return redis_replies.keep(
                    self.redis, reference, access.caller, kept, self.most, self.database.seal
                )
        return replies.keep(self.database, reference, access.caller, kept, self.most)

    def use(self, reference: str, caller: Caller, ttl: float | None = None) -> replies.StoredReply | None:
        redis, seal = self.redis, self.database.seal
        try:
            kept = redis_replies.use(redis, reference, caller, seal, ttl) if redis else None
        except RedisDown:
            kept = replies.use(self.database, reference, caller, ttl)
            if kept is None and approvals.find(self.database, reference) is None:
                cause = "Redis is down, so the reference cannot be read for now"
                raise CallFailed("overloaded", cause, retry_after=1) from None
            return kept
        return kept or replies.use(self.database, reference, caller, ttl)


def opened(kept: replies.StoredReply, tool: Tool | None, access: Access) -> VisibleReply:
    if kept.reply is None:
        raise CallFailed("expired", "the reference has expired, and its reply is no longer kept")
    if tool is None or kept.view != access.view(tool):
        raise CallFailed(
            "expired", "the reference has expired, since the tool or the caller's grants changed"
        )
    return VisibleReply(**kept.reply)


def is_reference(value: object) -> bool:
    return isinstance(value, str) and re.fullmatch("[0-9a-f]{32}", value) is not None


def _is_list_of_names(fields: object) -> bool:
    return isinstance(fields, list | tuple) and bool(fields) and all(isinstance(name, str) for name in fields)


def _check_filter(where: object) -> None:
    if not isinstance(where, str) or len(where) > _LONGEST_FILTER:
        raise InputError(f"where must be a CEL expression of up to {_LONGEST_FILTER} characters")
    if _LOOP.search(where):
        raise InputError("where must be one line, without the macros all, exists, exists_one, map and filter")
    try:
        compiled(where)
    except ValueError as error:
        raise InputError(f"where: {error}") from None


def _filtered(reply: VisibleReply, where: str) -> VisibleReply:
    if reply.rows is None:
        raise CallFailed("invalid_arguments", "the reply has no rows to filter")
    passed, failures = [], []
    for row in reply.rows:
        try:
            passed += [row] if holds(where, row=row) else []
        except ExpressionFailed as failure:
            failures.append(str(failure))
    if failures and len(failures) == len(reply.rows):
        raise CallFailed("invalid_arguments", f"where fails on every row: {failures[0]}")
    return reply.with_rows(passed)

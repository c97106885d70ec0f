"""Durable commits that calls share, since each waits for the disk."""

from collections import deque
from collections.abc import Callable
from dataclasses import dataclass
from threading import Lock
from typing import TYPE_CHECKING, Any, TypeVar
from weakref import proxy

from sqlalchemy import Connection

if TYPE_CHECKING:
    from reach_router.storage.database import Database

T = TypeVar("T")


@dataclass
class _Share:
    work: Callable[[Connection], Any]
    value: Any = None
    committed: bool = False


class Grouping:
    """Group commit. Work gathers while a commit is under way, and whoever comes next commits all of it."""

    def __init__(self, database: "Database") -> None:
        self._database: Database = proxy(database)
        self._waiting: deque[_Share] = deque()
        self._committing = Lock()

    def commit(self, work: Callable[[Connection], T]) -> T:
        own = _Share(work)
        self._waiting.append(own)
        with self._committing:
            if not own.committed:
                self._commit([self._waiting.popleft() for _ in range(len(self._waiting))], own)
        if not own.committed:  # alone, since another's work may have been at fault
            self._commit([own], own)
        value: T = own.value
        return value

    def _commit(self, group: list[_Share], own: _Share) -> None:
        if not group:
            return
        try:
            with self._database.transaction(durable=True) as connection:
                values = [share.work(connection) for share in group]
        except Exception:
            if len(group) == 1 and group[0] is own:
                raise
            return
        for share, value in zip(group, values, strict=True):
            share.value, share.committed = value, True

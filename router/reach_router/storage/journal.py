"""Writing finished audit rows: many in one commit, and to local files while a database server is down."""

import json
import logging
from contextlib import suppress
from dataclasses import dataclass, field
from datetime import datetime
from pathlib import Path
from threading import Event, Lock, Thread
from time import sleep
from typing import TYPE_CHECKING, Any
from uuid import uuid4
from weakref import proxy

from sqlalchemy import bindparam, delete, func, insert, select, update

from reach_router.catalog.state import private_file
from reach_router.core.errors import StorageError
from reach_router.storage.outage import PAUSE_SECONDS
from reach_router.storage.tables import audit

if TYPE_CHECKING:
    from reach_router.storage.database import Database

ROWS_KEPT_IN_MEMORY = 10_000
MOST_SPOOLED = 100_000

Row = dict[str, Any]

_BLANK: Row = {column.name: None for column in audit.c if column.name != "id"}
_INSERT = insert(audit)
_UPDATE = update(audit).where(audit.c.id == bindparam("row_id"))

logger = logging.getLogger("reach_router")


@dataclass
class _Batch:
    new: list[Row] = field(default_factory=list)
    begun: list[Row] = field(default_factory=list)
    ended: Event = field(default_factory=Event)
    committed: bool = False


class Journal:
    """Writes finished audit rows.

    Rows gather while a commit is under way, so a call waits for two commits at most.
    """

    def __init__(self, database: "Database", spool: Path | None) -> None:
        self._database: Database = proxy(database)
        self._spool = spool
        self._gathering = Lock()
        self._committing = Lock()
        self._batch = _Batch()
        self._spooled = 0
        self._emptying = False
        self._fresh = True  # an earlier process may have left files

    def write(self, row: Row, row_id: int | None = None) -> None:
        """Returns once the row is safe. `row_id` is that of the row with which a write began."""
        row = _BLANK | row
        with self._gathering:
            batch = self._batch
            leads = not (batch.new or batch.begun)
            if row_id is None:
                batch.new.append(row)
            else:
                batch.begun.append(row | {"row_id": row_id})
        if not leads:
            batch.ended.wait()
        try:
            if leads:
                self._commit(batch)
        except Exception:
            if len(batch.new) + len(batch.begun) == 1 and self._spool is None:
                raise
        if not batch.committed:
            self._rewrite(row)  # alone, since another's row may have been at fault
        elif self._fresh:
            self._fresh = False
            self._start_emptying()

    def _rewrite(self, row: Row) -> None:
        """For a row that may or may not have arrived."""
        try:
            self._put(row)
        except StorageError:
            if not self.set_aside(row):
                raise

    def set_aside(self, row: Row) -> bool:
        """Keep the row in a file until the database takes it. False where there is no room."""
        if self._spool is None or self._spooled >= MOST_SPOOLED:
            return False
        draft = self._spool / f"{row['created_at']:%Y%m%dT%H%M%S%f}-{uuid4().hex[:8]}.draft"
        try:
            private_file(draft).write_text(json.dumps(row, default=datetime.isoformat), encoding="utf-8")
            draft.replace(draft.with_suffix(".json"))
        except OSError:
            return False
        with self._gathering:
            self._spooled += 1
        self._start_emptying()
        return True

    def close(self) -> None:
        with suppress(StorageError):
            self._empty()

    def _commit(self, batch: _Batch) -> None:
        try:
            with self._committing:
                with self._gathering:
                    self._batch = _Batch()
                with self._database.transaction() as connection:
                    for statement, rows in ((_INSERT, batch.new), (_UPDATE, batch.begun)):
                        if rows:
                            connection.execute(statement, rows)
                    if self._database.in_memory:
                        newest = select(func.max(audit.c.id)).scalar_subquery()
                        connection.execute(delete(audit).where(audit.c.id <= newest - ROWS_KEPT_IN_MEMORY))
            batch.committed = True
        finally:
            with self._gathering:
                if self._batch is batch:  # interrupted while it waited
                    self._batch = _Batch()
            batch.ended.set()

    def _put(self, row: Row) -> None:
        same = (audit.c.request_id == row["request_id"]) & (audit.c.created_at == row["created_at"])
        with self._database.transaction(exclusive="audit") as connection:
            if not connection.execute(update(audit).where(same), row).rowcount:
                connection.execute(_INSERT, row)

    def _start_emptying(self) -> None:
        with self._gathering:
            if self._emptying or self._spool is None:
                return
            self._emptying = True
        Thread(target=self._empty_when_possible, name="reach-journal", daemon=True).start()

    def _empty_when_possible(self) -> None:
        with suppress(ReferenceError):  # the database was collected
            while True:
                with suppress(StorageError):
                    self._empty()
                with self._gathering:
                    if not (self._spool and any(self._spool.glob("*.json"))):
                        self._emptying, self._spooled = False, 0
                        return
                sleep(PAUSE_SECONDS)

    def _empty(self) -> None:
        if not (self._spool and any(self._spool.glob("*.json"))):
            return
        with self._database.transaction():  # before listing what may be many files
            pass
        for file in sorted(self._spool.glob("*.json")):
            try:
                row = json.loads(file.read_text(encoding="utf-8"))
                self._put(row | {"created_at": datetime.fromisoformat(row["created_at"])})
                file.unlink()
            except (FileNotFoundError, StorageError):
                continue  # another process took it, or it waits for the next round
            except (ValueError, KeyError, TypeError):  # as a power cut may leave it
                logger.error("%s is no audit record, and is left as .broken", file)
                with suppress(FileNotFoundError):  # another process has read it too, and was first
                    file.replace(file.with_suffix(".broken"))

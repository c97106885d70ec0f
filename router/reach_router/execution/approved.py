"""Seeing an approved call through: it is sent once, even if its process dies on the way."""

import logging
from dataclasses import dataclass
from typing import Any

from sqlalchemy import Row, Update, update

from reach_router.core.decision import Failure, Result, new_request_id
from reach_router.core.errors import StorageError
from reach_router.execution import memory_budget
from reach_router.execution.audit.record import UNKNOWN
from reach_router.execution.audit.writing import AuditEntry
from reach_router.execution.executor import Executor
from reach_router.execution.threads import heartbeat
from reach_router.storage import approvals, tables
from reach_router.storage.approvals import HeldCall

# A write that may have been sent fails with none of these, but with `outcome_unknown`.
NEVER_SENT = ("rate_limited", "overloaded", "circuit_open", "network", "timeout")
_INTERRUPTED = "the approved call was interrupted, and may have taken effect"

logger = logging.getLogger("reach_router")


@dataclass(frozen=True)
class Approved:
    """Runs the calls that were approved."""

    executor: Executor

    def run(self, held: HeldCall, approver: str | None, runner: str) -> Result:
        """`runner` is the request id that the stored call names as its run."""
        database = self.executor.database
        entry = AuditEntry(database, "call", held.caller)
        entry.request_id = runner
        entry.note(reference=held.reference, approved_by=approver)

        def renew() -> None:
            with database.transaction() as connection:
                approvals.keep_alive(connection, held.reference, runner)

        with self.executor.dispatcher.under_way, memory_budget.scope(), heartbeat(renew):
            try:
                result = self.executor.resume(held, entry)
            except StorageError:
                entry.abandon()
                raise
            try:
                self._conclude(held.reference, runner, result.error)
            except StorageError:  # it has run, and `recover` will find that in the trail
                logger.exception("the end of the approved call %s could not be stored", held.reference)
        return result

    def recover(self, **having: str) -> None:
        """Each call whose process has died is sent if it had not begun, and else ends as its record says."""
        for reference in approvals.interrupted(self.executor.database, **having):
            runner = new_request_id()
            match approvals.take_over(self.executor.database, reference, runner):
                case (held, None):
                    self.run(held, held.approved_by, runner)
                case (_, record) if record is not None:
                    self._conclude(reference, record.request_id, _failure(record))

    def _conclude(self, reference: str, runner: str, failure: Failure | None) -> None:
        """The approver's row ends in the same transaction, since nothing recovers a call that has ended."""
        waits_again = failure is not None and failure.code in NEVER_SENT
        if failure and not waits_again:
            self.executor.keys.conclude(reference, Result(request_id=runner, ok=False, error=failure))
        with self.executor.database.transaction(
            durable=waits_again, exclusive=tables.approvals.name
        ) as connection:
            if waits_again:
                is_own = approvals.reopen(connection, reference, runner)
            else:
                is_own = approvals.conclude(connection, reference, runner, failure)
            if is_own:
                connection.execute(_ending_of_approval(reference, failure))


def _ending_of_approval(reference: str, failure: Failure | None) -> Update:
    still_open = update(tables.audit).filter_by(reference=reference, action="approve", outcome="started")
    return still_open.values(
        outcome="failed" if failure else "ok",
        error_code=failure and failure.code,
        message=failure and told_to_approver(failure),
    )


def told_to_approver(failure: Failure) -> str:
    """The failure's own message may quote the tool's data, which is for the call's author."""
    if failure.code == UNKNOWN:
        return "the approved call may have taken effect; check in the system behind it before repeating it"
    if failure.code in NEVER_SENT:
        return "the call had no effect, and still waits; approve it again later"
    if failure.code == "forbidden":
        return failure.message
    return "the approved call did not succeed; its author can fetch why"


def _failure(record: Row[Any]) -> Failure | None:
    if record.error_code is None:
        return None
    said = _INTERRUPTED if record.error_code == UNKNOWN else "the approved call failed"
    return Failure(code=record.error_code, message=record.message or said)

"""A caller's idempotency key: the first request that brings it runs, and the others get its result."""

import json
import logging
from contextlib import AbstractContextManager
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from hashlib import sha256
from time import monotonic, sleep

from reach_router.catalog.tool import Tool
from reach_router.core.decision import Failure, Result
from reach_router.core.errors import StorageError
from reach_router.core.settings import Settings
from reach_router.execution.failure import CallFailed
from reach_router.execution.threads import heartbeat
from reach_router.policy.permit import Permit
from reach_router.storage import approvals, idempotency
from reach_router.storage.database import Database
from reach_router.storage.idempotency import KeyUse
from reach_router.storage.tables import LEASE

_FIRST_PAUSE = 0.005  # seconds; it doubles while the first request is under way
_LONGEST_PAUSE = 0.25

logger = logging.getLogger("reach_router")


@dataclass(frozen=True)
class Keys:
    """Claims idempotency keys, and gives a repeat the first request's result."""

    database: Database
    settings: Settings

    def first_result(self, key: str, request_id: str, tool: Tool, permit: Permit, view: str) -> Result | None:
        """What an earlier request with this key gave, or `None` once the key is this request's."""
        owner = [permit.caller.tenant, permit.caller.agent, key]
        name, fingerprint = _digest(owner), _digest([owner, tool.id, permit.arguments])
        own_timeout = (tool.execution and tool.execution.timeout_ms) or 0
        deadline = monotonic() + max(self.settings.execution.request_timeout_ms, own_timeout) / 1000
        pause = _FIRST_PAUSE
        while True:
            now = datetime.now(UTC)
            mine = KeyUse(name, fingerprint, request_id, view, now + LEASE, now + self._kept)
            first = idempotency.claim(self.database, mine)
            if first is None or self._freed_by_expiry(first):
                continue
            if first.request_id == request_id:
                return None
            if first.call != fingerprint:
                raise CallFailed("invalid_arguments", "the idempotency key was used for another call")
            if first.result is not None:
                result = Result.model_validate(first.result)
                return result if first.view == view else _without_data(result)
            if first.state == "sent" and not first.is_alive:
                return self._recorded(first) or _unfinished(
                    first, tool, "was interrupted, and may have taken effect"
                )
            if monotonic() >= deadline:
                return _unfinished(first, tool, "is still running")
            sleep(pause := min(2 * pause, _LONGEST_PAUSE))

    def holding(self, request_id: str) -> AbstractContextManager[None]:
        return heartbeat(lambda: idempotency.renew(self.database, request_id, datetime.now(UTC) + LEASE))

    def conclude(self, request_id: str, result: Result | None, view: str | None = None) -> None:
        """With no result, the key is free again. The call may have run, so a failure is only logged."""
        kept = self._kept
        if result and _waits(result):
            kept += timedelta(seconds=self.settings.approvals.ttl_seconds)
        try:
            with self.database.transaction() as connection:
                if result is None:
                    idempotency.release(connection, request_id)
                else:
                    stored = result.model_dump(mode="json", exclude={"decision"})
                    idempotency.conclude(connection, request_id, stored, kept, view)
        except StorageError:
            logger.exception("the result of request %s could not be stored under its key", request_id)

    @property
    def _kept(self) -> timedelta:
        return timedelta(hours=self.settings.execution.idempotency_hours)

    def _recorded(self, first: KeyUse) -> Result | None:
        """Where the database was down as the call ended, only its audit record has arrived since."""
        if not idempotency.succeeded(self.database, first.request_id):
            return None
        return Result(
            request_id=first.request_id,
            ok=True,
            note="the first call with this key succeeded, and its reply is lost",
        )

    def _freed_by_expiry(self, use: KeyUse) -> bool:
        """A call that nobody approved in time has not run."""
        if use.result is None or not _waits(Result.model_validate(use.result)):
            return False
        held = approvals.find(self.database, use.request_id)
        if held is None or held.state not in ("expired", "withdrawn"):
            return False
        with self.database.transaction() as connection:
            idempotency.release(connection, use.request_id)
        return True


def _digest(value: object) -> str:
    return sha256(json.dumps(value, sort_keys=True).encode()).hexdigest()


def _waits(result: Result) -> bool:
    return result.error is not None and result.error.code == "approval_required"


def _without_data(result: Result) -> Result:
    if _waits(result):
        return result
    withheld = "the caller's grants have changed since the first call with this key, so its reply is withheld"
    error = result.error and Failure(code=result.error.code, message=withheld)
    return Result(request_id=result.request_id, ok=result.ok, error=error, note=None if error else withheld)


def _unfinished(first: KeyUse, tool: Tool, state: str) -> Result:
    message = f"the first call with this idempotency key {state}"
    error = Failure(code="outcome_unknown" if tool.writes else "timeout", message=message)
    return Result(request_id=first.request_id, ok=False, error=error)

"""Recording what a person found out about a write of unknown outcome."""

from datetime import UTC, datetime

from sqlalchemy import func, insert, select, update

from reach_router.core.decision import Caller, Result, new_request_id
from reach_router.core.errors import QUOTED_ID, InputError
from reach_router.execution.audit.record import APPROVED_UNKNOWN, IS_UNKNOWN, NOT_APPLIED, AuditRecord
from reach_router.storage import idempotency
from reach_router.storage.database import Database
from reach_router.storage.tables import approvals, as_utc, audit

_LONGEST_NOTE = 1_000


def resolve(database: Database, request_id: str, applied: bool, note: str, by: Caller) -> AuditRecord:
    if not isinstance(applied, bool):
        raise InputError(f"applied must be True or False, not {applied!r}")
    if not isinstance(note, str) or len(note) > _LONGEST_NOTE:
        raise InputError(f"the note must be text of up to {_LONGEST_NOTE:,} characters")
    request_id = str(request_id).encode("ascii", "replace").decode()[:QUOTED_ID]
    finding = f"{by.agent} found that the call {'took effect' if applied else 'had no effect'}"
    outcome = (
        {"outcome": "ok", "error_code": None} if applied else {"outcome": "failed", "error_code": NOT_APPLIED}
    )
    # An approved call is known by its reference too.
    about = (audit.c.request_id == request_id) | (audit.c.reference == request_id)
    with database.transaction(durable=True) as connection:
        change = update(audit).where(about, IS_UNKNOWN).values(outcome | {"resolved_by": by.agent})
        row = connection.execute(change.returning(audit)).first()
        if row is None:
            known = connection.execute(select(func.count()).where(about)).scalar()
            cause = "is no write of unknown outcome" if known else "is not in the audit trail"
            raise InputError(f"request {request_id!r} {cause}")
        first_id = row.reference or row.request_id
        approving = update(audit).where(audit.c.reference == first_id, APPROVED_UNKNOWN)
        connection.execute(approving.values(outcome | {"resolved_by": by.agent, "message": finding}))
        if use := idempotency.find(connection, first_id):
            if use.is_alive:
                raise InputError(f"request {request_id!r} is still running")
            if applied:
                result = Result(request_id=row.request_id, ok=True, note=finding).model_dump(mode="json")
                idempotency.conclude(connection, first_id, result, as_utc(use.expires_at) - datetime.now(UTC))
            else:
                idempotency.release(connection, first_id)
        lost = {"code": "expired", "message": f"the reply was lost; {finding}", "retry_after": None}
        ended = update(approvals).values(state="approved", arguments=None, failure=lost)
        connection.execute(ended.where(approvals.c.reference == first_id))
        record = {
            "request_id": new_request_id(),
            "created_at": datetime.now(UTC),
            "action": "resolve",
            "reference": first_id,
            "tool": row.tool,
            "outcome": "ok",
            "message": ": ".join(filter(None, [finding, note.encode(errors="replace").decode()])),
        }
        connection.execute(insert(audit), by.model_dump() | record)
    return AuditRecord.from_row(row)

"""The approved writes whose outcome is unknown, for those who can find it out."""

from fastapi import APIRouter

from reach_router.core.decision import ADMIN
from reach_router.execution.audit.held import approved_unknown, request_texts
from reach_router.execution.audit.record import AuditRecord
from reach_router.interfaces.server.routes.audit import for_approver
from reach_router.interfaces.server.state import Identity, Serving

api = APIRouter()


@api.get("/unresolved")
async def unresolved(server: Serving, who: Identity) -> list[AuditRecord]:
    """Those that the caller approved or, for `admin`, that anyone did. `text` is that of the request."""

    def found() -> list[AuditRecord]:
        runs = approved_unknown(
            server.project.database, who.tenant, None if ADMIN in who.roles else who.agent
        )
        texts = request_texts(server.project.database, [run.reference or "" for run in runs])
        return [for_approver(run).model_copy(update={"text": texts.get(run.reference or "")}) for run in runs]

    return await server.run(found)

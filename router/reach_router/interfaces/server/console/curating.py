"""The inbox, and changes to the tables: previewed first, and written only as they were shown."""

from datetime import datetime
from typing import Annotated, Any

from fastapi import APIRouter, Path
from filelock import FileLock

from reach_router.catalog.editing import save
from reach_router.core.decision import Caller, Result
from reach_router.core.errors import InputError
from reach_router.curation.changes import TableChange, work_out
from reach_router.curation.inbox import Page, read_inbox
from reach_router.curation.preview import Preview, preview
from reach_router.curation.proposal import ProposedFix, propose
from reach_router.curation.workspace import Workspace
from reach_router.evaluation.dataset import Case
from reach_router.execution.audit.writing import AuditEntry
from reach_router.interfaces.server.console.catalogue import Offset
from reach_router.interfaces.server.replies import Refusal
from reach_router.interfaces.server.routes.bodies import Body
from reach_router.interfaces.server.state import Admin, Server, Serving
from reach_router.storage import dismissals

api = APIRouter()

ItemId = Annotated[str, Path(pattern="^[0-9a-f]{32}$")]


class ProposalBody(Body):
    """A request for which a fix is wanted, and the call that it meant."""

    text: str
    now: datetime | None = None
    tool: str | None = None
    arguments: dict[str, Any] | None = None


class PreviewBody(Body):
    """A change to try, and a request to try it on."""

    change: TableChange
    text: str | None = None
    now: datetime | None = None


class ChangeBody(Body):
    """A change to write, with the stamp of its preview."""

    change: TableChange
    stamp: str


@api.get("/inbox")
async def inbox(server: Serving, who: Admin, offset: Offset = 0, dismissed: bool = False) -> Page:
    workspace = await server.run(Workspace.beside, server.router)
    return await server.run(
        read_inbox, workspace, server.project.database, who.tenant, offset, dismissed=dismissed
    )


@api.put("/dismissals/{item}")
async def dismiss(item: ItemId, server: Serving, who: Admin) -> None:
    await server.run(dismissals.add, server.project.database, who.tenant, item)


@api.delete("/dismissals/{item}")
async def restore(item: ItemId, server: Serving, who: Admin) -> None:
    await server.run(dismissals.remove, server.project.database, who.tenant, item)


@api.post("/proposal")
async def proposal(body: ProposalBody, server: Serving, _: Admin) -> ProposedFix:
    if not body.text.strip():
        raise InputError("the request is empty")
    case = Case.model_construct(**dict(body))
    return await server.run(lambda: propose(Workspace.beside(server.router), case))


@api.post("/preview")
async def preview_change(body: PreviewBody, server: Serving, who: Admin) -> Preview:
    edit = await server.run(lambda: work_out(Workspace.for_editing(server.router), body.change))
    return await server.run(
        preview, edit, body.change, server.project.database, who.tenant, body.text, body.now
    )


@api.post("/changes")
async def make_change(body: ChangeBody, server: Serving, who: Admin) -> dict[str, list[str]]:
    changed = await server.run(_write, server, body, who)
    await server.reload()
    return {"changed": changed}


def _write(server: Server, body: ChangeBody, who: Caller) -> list[str]:
    entry = AuditEntry(server.project.database, "curate", who)
    state = Workspace.beside(server.router).project.state
    if state is None:
        raise InputError("this router has no project folder, and so no tables to edit")
    with FileLock(state / "tables.lock"):  # other servers may share the folder
        edit = work_out(Workspace.for_editing(server.router), body.change)
        if edit.stamp != body.stamp:
            raise Refusal("conflict", "the tables have changed since the preview; preview it again")
        changed = list(edit.diffs)
        if edit.registration:
            server.router.register(edit.registration)
        save(state.parent, edit.texts)
    entry.note(message=f"{body.change.summary}, in {' and '.join(changed)}")
    entry.finish(Result(request_id=entry.request_id, ok=True))
    return changed

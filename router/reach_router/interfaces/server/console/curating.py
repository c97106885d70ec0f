"""The inbox, and changes to the tables: previewed first, and written only as they were shown."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from datetime import datetime
from pathlib import Path
from typing import Annotated, Any

from fastapi import APIRouter
from filelock import FileLock
from pydantic import BaseModel, StringConstraints

from reach_router.catalog.editing import save
from reach_router.core.decision import Caller, Result
from reach_router.core.errors import InputError
from reach_router.curation.changes import Edit, TableChange, work_out
from reach_router.curation.inbox import Page, read_inbox
from reach_router.curation.learned import record_review
from reach_router.curation.lessons import lessons_of
from reach_router.curation.preview import Preview, preview
from reach_router.curation.proposal import ProposedFix, propose
from reach_router.curation.workspace import Workspace
from reach_router.evaluation.dataset import Case
from reach_router.execution.audit.writing import AuditEntry
from reach_router.interfaces.server.console.catalogue import Offset
from reach_router.interfaces.server.replies import Refusal
from reach_router.interfaces.server.routes.bodies import Body
from reach_router.interfaces.server.routes.registry import register_tool
from reach_router.interfaces.server.state import Admin, Server, Serving
from reach_router.storage import dismissals

api = APIRouter()

ItemId = Annotated[str, StringConstraints(pattern="^[0-9a-f]{32}$")]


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


class Saved(BaseModel):
    """The files and registrations that an edit changed, and how many templates it retired."""

    changed: list[str]
    retired: int


@api.get("/inbox")
async def inbox(server: Serving, who: Admin, offset: Offset = 0, dismissed: bool = False) -> Page:
    return await server.run(read_inbox, server.router, who, offset, dismissed=dismissed)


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
    edit = await server.run(_worked_out, server, body.change, who)
    return await server.run(preview, edit, server.router, who, body.text, body.now)


@api.post("/changes")
async def make_change(body: ChangeBody, server: Serving, who: Admin) -> Saved:
    return await save_edit(server, who, body.stamp, lambda: _worked_out(server, body.change, who))


def _worked_out(server: Server, change: TableChange, who: Caller) -> Edit:
    learned = lessons_of(server.router, who.tenant).records
    return work_out(Workspace.for_editing(server.router), change, learned)


async def save_edit(server: Server, who: Caller, stamp: str, worked_out: Callable[[], Edit]) -> Saved:
    """The edit is worked out again, and written if it is still the one that was shown."""
    saved = await server.run(_write, server, who, stamp, worked_out)
    await server.reload()
    return saved


@contextmanager
def editing_files(server: Server) -> Iterator[Path]:
    """The project's folder, which other servers may share."""
    if (state := server.project.source.state) is None:
        raise InputError("this router has no project folder, and so no tables to edit")
    with FileLock(state / "tables.lock"):
        yield state.parent


def _write(server: Server, who: Caller, stamp: str, worked_out: Callable[[], Edit]) -> Saved:
    project = server.project
    entry = AuditEntry(project.database, "curate", who)
    with editing_files(server) as folder:
        edit = worked_out()
        if edit.stamp != stamp:
            raise Refusal("conflict", "the tables have changed since the preview; preview it again")
        changed = list(edit.diffs)
        save(folder, edit.texts)
        for tool in edit.registrations:
            register_tool(server, tool, who)
        with project.editing_templates(who.tenant) as store:
            edit.lessons.enter(store, project.snapshot)
    for record in edit.lessons.retire:
        record_review(project.database, who, "retire", record.template)
    if edit.lessons.approve:
        record_review(project.database, who, "approve", edit.lessons.approve.template)
    if changed:
        entry.note(message=f"{edit.summary}, in {' and '.join(changed)}")
        entry.finish(Result(request_id=entry.request_id, ok=True))
    return Saved(changed=changed, retired=len(edit.lessons.retire))

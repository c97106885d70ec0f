"""The proposals in the inbox: each is previewed like any change, and then accepted or turned down."""

from typing import Annotated, Any

from fastapi import APIRouter, Depends

from reach_router.core.errors import ProjectError
from reach_router.curation.drafts import settle_drafts
from reach_router.curation.pending import KINDS, PendingChange, PendingChanges, PendingKind
from reach_router.curation.preview import Preview, preview
from reach_router.interfaces.server.console.catalogue import Offset
from reach_router.interfaces.server.console.curating import ItemId, Saved, editing_files, save_edit
from reach_router.interfaces.server.console.templates import review_template
from reach_router.interfaces.server.replies import Refusal
from reach_router.interfaces.server.routes.bodies import Body
from reach_router.interfaces.server.state import Admin, Serving
from reach_router.storage import dismissals

api = APIRouter(prefix="/proposals")

_PAGE = 10  # the page asks for the effect of each


class AcceptBody(Body):
    """The drafts to leave out and, for accepting, the stamp of the preview."""

    without: frozenset[str] = frozenset()
    stamp: str = ""


async def _named(kind: PendingKind, item: ItemId, server: Serving, who: Admin) -> PendingChange:
    changes = PendingChanges(server.router, who.tenant)
    if found := await server.run(
        lambda: next((one for one in changes.of_kind(kind) if one.id == item), None)
    ):
        return found
    raise Refusal("not_found", "this no longer waits: someone has decided it, or it has changed")


Named = Annotated[PendingChange, Depends(_named)]


@api.get("")
async def list_proposals(
    server: Serving, who: Admin, offset: Offset = 0, dismissed: bool = False
) -> dict[str, Any]:
    def listed() -> dict[str, Any]:
        changes, found, problems = PendingChanges(server.router, who.tenant), [], []
        put_aside = dismissals.of(server.project.database, who.tenant)
        for kind in KINDS:
            try:
                found += [one for one in changes.of_kind(kind) if (one.id in put_aside) == dismissed]
            except ProjectError as error:  # a broken file of drafts must not hide the rest
                problems.append(str(error))
        end = offset + _PAGE
        return {"items": found[offset:end], "next": end if end < len(found) else None, "problems": problems}

    return await server.run(listed)


@api.post("/{kind}/{item}/preview")
async def preview_proposal(change: Named, body: AcceptBody, server: Serving, who: Admin) -> Preview:
    edit = await server.run(PendingChanges(server.router, who.tenant).work_out, change, body.without)
    return await server.run(preview, edit, server.router, who)


@api.post("/{kind}/{item}/accept")
async def accept_proposal(change: Named, body: AcceptBody, server: Serving, who: Admin) -> Saved:
    changes = PendingChanges(server.router, who.tenant)
    return await save_edit(server, who, body.stamp, lambda: changes.work_out(change, body.without))


@api.delete("/{kind}/{item}")
async def turn_down(change: Named, server: Serving, who: Admin) -> None:
    """Lookups and changes to a schema are found anew each time, so they can only be hidden."""

    def drop_drafts() -> None:
        with editing_files(server):
            settle_drafts(server.router, drop=[draft.id for draft in change.source])

    if change.kind == "lesson":
        await server.run(review_template, server, who, change.source.template.id, "forget")
    elif change.kind == "drafts":
        await server.run(drop_drafts)
    else:
        await server.run(dismissals.add, server.project.database, who.tenant, change.id)

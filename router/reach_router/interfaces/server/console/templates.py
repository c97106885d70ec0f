"""What the key's tenant has learned."""

from io import StringIO
from typing import Annotated, Any

from fastapi import APIRouter, Path
from ruamel.yaml import YAML

from reach_router.core.decision import Caller
from reach_router.curation.learned import TemplateAction, as_rules, described, record_review
from reach_router.curation.lessons import LessonChange
from reach_router.interfaces.server.console.catalogue import Offset, Words, page_of
from reach_router.interfaces.server.replies import Refusal
from reach_router.interfaces.server.state import Admin, Server, Serving
from reach_router.routing.learning.store import TemplateRecord, reading

api = APIRouter(prefix="/templates")

TemplateId = Annotated[str, Path(pattern="^[0-9a-f]{1,32}$")]


@api.get("")
async def find_templates(
    server: Serving, who: Admin, words: Words = "", offset: Offset = 0
) -> dict[str, Any]:
    def found() -> dict[str, Any]:
        rows = [described(record, server.router.tools) for record in _records(server, who.tenant)]
        return page_of(rows, words, offset, "{id} {state} {tool} {sentence}".format_map, dict)

    return await server.run(found)


@api.get("/rules")
async def export_templates(server: Serving, who: Admin) -> dict[str, Any]:
    def exported() -> dict[str, Any]:
        rules, left_out = as_rules(_records(server, who.tenant), server.router.tools)
        YAML().dump(rules, written := StringIO())
        return {"yaml": written.getvalue(), "left_out": left_out}

    return await server.run(exported)


@api.post("/{template_id}/approve")
async def approve_template(template_id: TemplateId, server: Serving, who: Admin) -> None:
    await server.run(review_template, server, who, template_id, "approve")


@api.post("/{template_id}/retire")
async def retire_template(template_id: TemplateId, server: Serving, who: Admin) -> None:
    await server.run(review_template, server, who, template_id, "retire")


@api.delete("/{template_id}")
async def forget_template(template_id: TemplateId, server: Serving, who: Admin) -> None:
    await server.run(review_template, server, who, template_id, "forget")


def _records(server: Server, tenant: str) -> list[TemplateRecord]:
    with reading(server.project.database, tenant) as store:
        return store.records()


def review_template(server: Server, who: Caller, template_id: str, action: TemplateAction) -> None:
    with server.project.editing_templates(who.tenant) as store:
        if (record := store.record(template_id)) is None:
            raise Refusal("not_found", f"there is no template {template_id!r}")
        if action == "forget":
            store.remove(template_id)
        else:
            change = LessonChange(retire=[record]) if action == "retire" else LessonChange(approve=record)
            change.enter(store, server.project.snapshot)
    record_review(server.project.database, who, action, record.template)

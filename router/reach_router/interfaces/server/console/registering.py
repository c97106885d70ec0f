"""Adding and editing tools: each can be checked, routed and called before it is registered."""

from collections.abc import Sequence
from pathlib import Path
from threading import Lock
from typing import Annotated, Any

from fastapi import APIRouter, Response
from pydantic import BaseModel, Field

from reach_router.catalog.importers.imported import Json, check_server_url, mapping
from reach_router.catalog.importers.openapi import read_uploaded
from reach_router.catalog.tool import Tool
from reach_router.core.decision import Caller, Decision, Result
from reach_router.core.errors import QUOTED_ID, InputError, ProjectError
from reach_router.curation.changes import sound
from reach_router.curation.lessons import lessons_of, with_lessons
from reach_router.curation.workspace import REGISTERED, Workspace
from reach_router.interfaces.server.console.mistakes import causes
from reach_router.interfaces.server.replies import Refusal
from reach_router.interfaces.server.routes.bodies import Body
from reach_router.interfaces.server.routes.registry import (
    admitted,
    check_not_in_a_file,
    latest_tools,
    register_tool,
    unregister_tool,
)
from reach_router.interfaces.server.routes.tools import described
from reach_router.interfaces.server.state import Admin, Server, Serving
from reach_router.matching.retrieval.store import digest
from reach_router.policy.registration import OutOfReach, check_reach

api = APIRouter(prefix="/registration")

_MOST_AT_ONCE = 200  # the index is rebuilt for each
_saving = Lock()


class AddressBody(Body):
    """Where a tool would send its calls, and with which credential."""

    url: str
    auth: str | None = None


class TrialBody(Body):
    """A tool that is not registered yet. `replaces` is the id that it had, if it is being edited."""

    definition: dict[str, Any]
    replaces: str | None = None


class TrialRouteBody(TrialBody):
    """A request to route as if the tool were registered."""

    text: str


class TrialCallBody(TrialBody):
    """A real call of the tool."""

    arguments: dict[str, Any]


class RegistrationBody(Body):
    """Tools to register. With the stamp of their preview, they are."""

    tools: Annotated[list[TrialBody], Field(min_length=1, max_length=_MOST_AT_ONCE)]
    stamp: str | None = None


class UploadBody(Body):
    """An OpenAPI document, with the server and the credential to use in place of its own."""

    name: Annotated[str, Field(max_length=255)]
    text: str
    base_url: str | None = None
    auth: str | None = None


class Replacement(BaseModel):
    """A tool, the registered one of its id that it overwrites, and the one that it is a new name for."""

    new: Json
    old: Json | None
    renamed: Json | None


@api.get("")
async def allowed(server: Serving, _: Admin) -> dict[str, Sequence[str]]:
    return server.settings.registration.model_dump(include={"hosts", "credentials"})


@api.post("/address")
async def check_address(body: AddressBody, server: Serving, _: Admin) -> dict[str, str | None]:
    """Nothing is sent to it."""
    tool = Tool.model_validate({"tool": "_", "description": "_", "execution": {"type": "http"} | dict(body)})
    try:
        check_reach(tool, server.settings.registration, server.project.folder or Path.cwd())
    except OutOfReach as refusal:
        return {"problem": str(refusal).replace("execution.url", "the address")}
    return {"problem": _credential_problem(server, tool)}


@api.post("/route")
async def route_with(body: TrialRouteBody, server: Serving, who: Admin) -> Decision:
    def decided() -> Decision:
        # A name and a description are enough to route by, so the address is not checked yet.
        tool = server.project.read_tool(body.definition)
        check_not_in_a_file(server, tool.id)
        workspace = _workspace_with(server, [(tool, body.replaces)])
        return with_lessons(server.router, workspace, lessons_of(server.router, who.tenant), who).route(
            body.text, caller=who
        )

    return await server.run(decided)


@api.post("/call")
async def call_once(body: TrialCallBody, server: Serving, who: Admin) -> Response:
    def called() -> Result:
        tool = admitted(server, body.definition)
        if tool.approval:
            raise InputError(
                f"each call of {tool.id} needs approval, so it can be tested only once it is saved"
            )
        workspace = _workspace_with(server, [(tool, body.replaces)])
        return server.project.test_call(workspace.router.project.snapshot, tool.id, body.arguments, who)

    return await server.answer(called)


@api.post("/openapi")
async def read_operations(body: UploadBody, server: Serving, _: Admin) -> dict[str, Any]:
    """Each as a tool, with the reason why it could not be registered if there is one."""

    def operations() -> dict[str, Any]:
        if body.base_url:
            check_server_url(body.base_url)
        imported = read_uploaded(body.name, body.text, server.settings.limits)
        shorter = list(imported.readable.values())
        found = []
        for tool_id, written in imported.tools.items():
            name = imported.readable.get(tool_id, tool_id)
            name = name if shorter.count(name) == 1 and name not in imported.tools else tool_id
            path = imported.paths[tool_id]
            definition = written | {"tool": name, "execution": _sent_to(written["execution"], path, body)}
            found.append(
                {
                    "definition": definition,
                    "path": path,
                    "problem": _problem(server, definition),
                    "exists": name in server.router.tools,
                }
            )
        return {"title": imported.title, "operations": found, "skipped": imported.skipped}

    return await server.run(operations)


@api.post("/preview")
async def preview_registration(body: RegistrationBody, server: Serving, _: Admin) -> dict[str, Any]:
    replacements = await server.run(lambda: _replacements(server, _checked(server, body)))
    return {"replacements": replacements, "stamp": _stamp(replacements)}


@api.post("")
async def save_registration(body: RegistrationBody, server: Serving, who: Admin) -> list[str]:
    return await server.run(_save, server, body, who)


def _save(server: Server, body: RegistrationBody, who: Caller) -> list[str]:
    with _saving:
        tools = _checked(server, body)
        if _stamp(_replacements(server, tools)) != body.stamp:
            raise Refusal(
                "conflict", "someone has changed this tool meanwhile; save again to see the difference"
            )
        for tool, former in tools:
            register_tool(server, tool, who)
            if former != tool.id and former and former in server.router.tools:
                unregister_tool(server, former, who)
    return [tool.id for tool, _ in tools]


def _checked(server: Server, body: RegistrationBody) -> list[tuple[Tool, str | None]]:
    """Each tool and its former id, if all of them can be registered."""
    tools = [(admitted(server, one.definition), one.replaces) for one in body.tools]
    _workspace_with(server, tools)
    return tools


def _workspace_with(server: Server, tools: Sequence[tuple[Tool, str | None]]) -> Workspace:
    """Raises if a rule, plan or policy would no longer fit, so that no rename stops halfway."""
    latest_tools(server)
    draft, place = server.project.source.draft.copy(), REGISTERED
    for tool, former in tools:
        if former:
            check_not_in_a_file(server, former)
            draft.tools.pop(former, None)
        draft.tools.pop(tool.id, None)
        draft.add_tool(tool, place)
    if in_files := [problem for problem in draft.all_problems() if problem.file != place.document.name]:
        lines = [
            "the project's files would no longer fit the tool, so change them first:",
            *map(str, in_files),
        ]
        raise InputError("\n".join(lines))
    return Workspace.beside(server.router).with_catalog(sound(draft).finish())


def _replacements(server: Server, tools: Sequence[tuple[Tool, str | None]]) -> list[Replacement]:
    known = server.router.tools.by_id
    return [
        Replacement(
            new=described(tool, whole=True),
            old=described(known[tool.id], whole=True) if tool.id in known else None,
            renamed=described(known[former], whole=True)
            if former and former != tool.id and former in known
            else None,
        )
        for tool, former in tools
    ]


def _stamp(replacements: Sequence[Replacement]) -> str:
    return digest([one.model_dump_json() for one in replacements])


def _sent_to(execution: Json, path: str, body: UploadBody) -> Json:
    """The chosen credential is presented as the document says that its own first one is."""
    changed = execution | ({"url": body.base_url.rstrip("/") + path} if body.base_url else {})
    if body.auth:
        ways = list(mapping(changed.pop("credentials", None)).values())
        changed |= {"auth": body.auth} | ({"credentials": {body.auth: ways[0]}} if ways else {})
    return changed


def _problem(server: Server, definition: Json) -> str | None:
    if "://" not in definition["execution"]["url"]:
        return "the document does not say where its server is; give the server's address"
    try:
        return _credential_problem(server, admitted(server, definition))
    except Refusal as refusal:
        return str(refusal).replace("execution.url", "the address")
    except ProjectError as error:
        return causes(error)


def _credential_problem(server: Server, tool: Tool) -> str | None:
    """Such a tool may be registered, but every call of it would fail."""
    if tool.execution is None or not (name := tool.execution.auth):
        return None
    if (credential := server.settings.credentials.get(name)) is None:
        return f"the credential {name[:QUOTED_ID]!r} is not defined under `credentials` in reach.yaml"
    if not credential.may_go_to(tool.execution.options["url"]):
        return f"this address is not among those that credentials.{name}.hosts allows in reach.yaml"
    return None

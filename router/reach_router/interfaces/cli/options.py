"""What the commands share."""

import json
import sys
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

import reach_router
from reach_router.core.decision import ADMIN, Caller
from reach_router.core.errors import InputError, suggestion

if TYPE_CHECKING:
    from reach_router.catalog.catalog import Catalog
    from reach_router.router import Router

ProjectOption = Annotated[Path, typer.Option("--project", metavar="DIR", help="The project's folder.")]
JsonOption = Annotated[bool, typer.Option("--json", help="Print JSON.")]
RolesOption = Annotated[
    list[str] | None, typer.Option("--as", metavar="ROLE", help="Act in this role, not as admin. Repeatable.")
]
AgentOption = Annotated[str, typer.Option("--agent", metavar="NAME", help="Act as this agent.")]
TenantOption = Annotated[str, typer.Option("--tenant", metavar="NAME", help="Act in this tenant.")]
EncodingOption = Annotated[
    str | None,
    typer.Option(
        "--encoding", metavar="NAME", help="The file's encoding, if not UTF-8: cp1252, gb18030, utf-16."
    ),
]


def load_router(project: Path) -> "Router":
    """For a command that handles one request, and should not wait for every tool to be prepared."""
    return reach_router.Router.load(project, prepare=False)


def caller_for(roles: list[str] | None, agent: str = "cli", tenant: str = "default") -> Caller:
    for name in (agent, tenant, *(roles or ())):
        if not name.strip() or not name.isprintable():
            raise InputError(f"{name!r} cannot be the name of an agent, tenant or role")
    return Caller(agent, tenant, roles or [ADMIN])


def warn_of_unknown_roles(roles: list[str], catalog: "Catalog") -> None:
    """A misspelt role, or a project with no policy yet, would otherwise look like an empty catalogue."""
    named = {ADMIN, *(role for grant, _ in catalog.policy for role in grant.roles)}
    for role in roles:
        if role not in named:
            entry = f'policy: [{{role: {role}, tools: ["*"]}}]'
            hint = (
                suggestion(role, named) or f"; to grant it every tool, put this in rules/policy.yaml: {entry}"
            )
            print(f"warning: no policy entry names the role {role!r}{hint}", file=sys.stderr)


ContextOption = Annotated[
    list[str] | None,
    typer.Option(
        "--context",
        metavar="NAME=VALUE",
        help="A value for a parameter that a request leaves unsaid, or several as a JSON object. Repeatable.",
    ),
]


def parse_context(written: list[str] | None) -> dict[str, Any] | None:
    context: dict[str, Any] = {}
    for entry in written or ():
        name, equals, value = entry.partition("=")
        if entry.lstrip().startswith("{"):
            try:
                context |= json.loads(entry)
            except (ValueError, RecursionError) as error:
                raise InputError(f"--context is not JSON: {error}") from None
        elif name.strip() and equals:
            context[name.strip()] = value
        else:
            raise InputError(f"--context takes NAME=VALUE or a JSON object, not {entry!r}")
    return context or None


def parse_arguments(written: str) -> dict[str, Any]:
    try:
        given = json.loads(written)
    except (ValueError, RecursionError) as error:
        raise InputError(f"the arguments are not JSON: {error}") from None
    if not isinstance(given, dict):
        raise InputError('the arguments must be a JSON object, such as {"userId": 7}')
    return given


def print_json(value: Any) -> None:
    print(json.dumps(value, ensure_ascii=False, indent=2))

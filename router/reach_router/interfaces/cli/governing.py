"""`reach policy explain`, `reach approvals`, `reach fetch` and `reach renew`."""

from pathlib import Path
from typing import Annotated

import typer

from reach_router.interfaces.cli.options import (
    AgentOption,
    JsonOption,
    ProjectOption,
    RolesOption,
    TenantOption,
    caller_for,
    load_router,
    parse_arguments,
    print_json,
)
from reach_router.interfaces.cli.requests import finish
from reach_router.interfaces.cli.view import show_fields, show_rows

app = typer.Typer(rich_markup_mode=None)
policy = typer.Typer(help="See what policy allows.", no_args_is_help=True, rich_markup_mode=None)
approvals = typer.Typer(
    help="Decide calls that wait for approval.", no_args_is_help=True, rich_markup_mode=None
)
app.add_typer(policy, name="policy")
app.add_typer(approvals, name="approvals")

ReferenceArgument = Annotated[str, typer.Argument(metavar="REFERENCE", help="As the call's result gave it.")]


@policy.command()
def explain(
    tool: Annotated[str, typer.Argument(metavar="TOOL", help="The tool's id.")],
    arguments: Annotated[str | None, typer.Argument(metavar="[JSON]", help="Its arguments.")] = None,
    project: ProjectOption = Path(),
    as_json: JsonOption = False,
    roles: RolesOption = None,
    agent: AgentOption = "cli",
    tenant: TenantOption = "default",
) -> None:
    """Say whether a caller may make a call, and name the entry that decides. Runs nothing."""
    given = None if arguments is None else parse_arguments(arguments)
    found = load_router(project).explain(tool, given, caller=caller_for(roles, agent, tenant))
    fields = found.model_dump(mode="json")
    if as_json:
        print_json(fields)
    else:
        show_fields({name: value for name, value in fields.items() if value})
    raise typer.Exit(1 if found.verdict == "forbidden" else 0)


@approvals.command("list")
def list_pending(
    project: ProjectOption = Path(),
    as_json: JsonOption = False,
    roles: RolesOption = None,
    agent: AgentOption = "cli",
    tenant: TenantOption = "default",
) -> None:
    """List the waiting calls that the caller made or may decide."""
    pending = load_router(project).approvals(caller=caller_for(roles, agent, tenant))
    if as_json:
        print_json([call.model_dump(mode="json") for call in pending])
        return
    show_rows(
        [
            call.model_dump(include={"reference", "agent", "tool", "arguments"})
            | {"approver": " and ".join(call.approvers), "expires": f"{call.expires_at:%Y-%m-%d %H:%M} UTC"}
            for call in pending
        ]
    )


@approvals.command()
def approve(
    reference: ReferenceArgument,
    project: ProjectOption = Path(),
    as_json: JsonOption = False,
    roles: RolesOption = None,
    agent: AgentOption = "cli",
    tenant: TenantOption = "default",
) -> None:
    """Run another agent's waiting call, once."""
    router = load_router(project)
    finish(router.approve(reference, caller=caller_for(roles, agent, tenant)), as_json)


@approvals.command()
def reject(
    reference: ReferenceArgument,
    project: ProjectOption = Path(),
    as_json: JsonOption = False,
    roles: RolesOption = None,
    agent: AgentOption = "cli",
    tenant: TenantOption = "default",
    reason: Annotated[str, typer.Option("--reason", metavar="TEXT", help="For the one who asked.")] = "",
) -> None:
    """Refuse another agent's waiting call."""
    router = load_router(project)
    finish(router.reject(reference, reason, caller=caller_for(roles, agent, tenant)), as_json)


@app.command()
def fetch(
    reference: ReferenceArgument,
    project: ProjectOption = Path(),
    as_json: JsonOption = False,
    roles: RolesOption = None,
    agent: AgentOption = "cli",
    tenant: TenantOption = "default",
    offset: Annotated[int, typer.Option("--offset", metavar="N", help="Rows to pass over.")] = 0,
    limit: Annotated[int | None, typer.Option("--limit", metavar="N", help="Rows to return.")] = None,
    where: Annotated[
        str | None, typer.Option("--where", metavar="CEL", help="A filter, such as: row.amount > 100")
    ] = None,
    fields: Annotated[
        str | None, typer.Option("--fields", metavar="A,B", help="The fields to return.")
    ] = None,
) -> None:
    """Read more of a truncated result, or the result of an approved call. Runs nothing."""
    names = None if fields is None else [name.strip() for name in fields.split(",")]
    result = load_router(project).fetch(
        reference,
        offset=offset,
        limit=limit,
        where=where,
        fields=names,
        caller=caller_for(roles, agent, tenant),
    )
    finish(result, as_json)


@app.command()
def renew(
    reference: ReferenceArgument,
    project: ProjectOption = Path(),
    as_json: JsonOption = False,
    roles: RolesOption = None,
    agent: AgentOption = "cli",
    tenant: TenantOption = "default",
    seconds: Annotated[
        float | None, typer.Option("--seconds", metavar="N", help="How long it is to last unused.")
    ] = None,
) -> None:
    """Keep a reference from expiring."""
    caller = caller_for(roles, agent, tenant)
    finish(load_router(project).renew(reference, seconds=seconds, caller=caller), as_json)

"""`reach templates` and `reach feedback`."""

import json
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from reach_router.core.decision import ADMIN
from reach_router.core.errors import QUOTED_ID, InputError
from reach_router.interfaces.cli.options import (
    AgentOption,
    JsonOption,
    ProjectOption,
    RolesOption,
    TenantOption,
    caller_for,
    load_router,
    print_json,
)
from reach_router.interfaces.cli.plans import written_plan
from reach_router.interfaces.cli.view import show_fields, show_rows

if TYPE_CHECKING:
    from reach_router.curation.learned import TemplateAction
    from reach_router.routing.learning.store import TemplateRecord, TemplateStore
    from reach_router.routing.snapshot import Snapshot

app = typer.Typer(rich_markup_mode=None)
templates = typer.Typer(help="Review what was learned.", no_args_is_help=True, rich_markup_mode=None)
app.add_typer(templates, name="templates")

IdArgument = Annotated[str, typer.Argument(metavar="ID", help="As `reach templates list` shows it.")]
OwnerOption = Annotated[str, typer.Option("--tenant", metavar="NAME", help="Whose templates.")]
_LISTED = ("id", "state", "tool", "sentence", "successes")


@app.command()
def feedback(
    request_id: Annotated[str, typer.Argument(metavar="REQUEST_ID", help="As `reach ask` printed it.")],
    project: ProjectOption = Path(),
    as_json: JsonOption = False,
    roles: RolesOption = None,
    agent: AgentOption = "cli",
    tenant: TenantOption = "default",
    correct: Annotated[
        bool | None, typer.Option("--correct/--wrong", help="Whether the call was right.")
    ] = None,
    tool: Annotated[str | None, typer.Option("--tool", metavar="ID", help="The right tool.")] = None,
    arguments: Annotated[
        str | None, typer.Option("--arguments", metavar="JSON", help="All the right arguments.")
    ] = None,
    text: Annotated[
        str | None, typer.Option("--text", metavar="TEXT", help="The request, if the audit withholds it.")
    ] = None,
    plan: Annotated[
        str | None, typer.Option("--plan", metavar="FILE", help="The right plan, or - for stdin.")
    ] = None,
) -> None:
    """Confirm, reject or correct what `ask` decided."""
    if correct is None and tool is None and arguments is None and plan is None:
        raise InputError("give --correct, --wrong, or the right --tool, --arguments or --plan")
    try:
        given = None if arguments is None else json.loads(arguments)
    except (ValueError, RecursionError) as error:
        raise InputError(f"the arguments are not JSON: {error}") from None
    # Whoever has the project's files is the admin of all its tenants.
    caller = None if ADMIN in (roles or [ADMIN]) else caller_for(roles, agent, tenant)
    router = load_router(project)
    written = None if plan is None else written_plan(router, plan, None)
    learned = router.feedback(
        request_id, correct, tool=tool, arguments=given, plan=written, text=text, caller=caller
    )
    if as_json:
        print_json(learned.model_dump(mode="json"))
    else:
        show_fields({"recorded": request_id} | learned.model_dump(exclude_defaults=True))


@templates.command("list")
def list_templates(
    project: ProjectOption = Path(), as_json: JsonOption = False, tenant: OwnerOption = "default"
) -> None:
    """List the templates, the most recently used first."""
    from reach_router.curation.learned import described

    with _opened(project, tenant) as (snapshot, store):
        rows = [described(record, snapshot.catalog) for record in store.records()]
    if as_json:
        print_json(rows)
    else:
        show_rows([{key: row[key] for key in _LISTED} for row in rows])


@templates.command()
def show(
    template_id: IdArgument,
    project: ProjectOption = Path(),
    as_json: JsonOption = False,
    tenant: OwnerOption = "default",
) -> None:
    """Show one template."""
    from reach_router.curation.learned import described

    with _opened(project, tenant) as (snapshot, store):
        fields = described(_found(store, template_id), snapshot.catalog)
    (print_json if as_json else show_fields)(fields)


@templates.command()
def approve(
    template_id: IdArgument,
    project: ProjectOption = Path(),
    as_json: JsonOption = False,
    tenant: OwnerOption = "default",
) -> None:
    """Let a pending or unconfirmed template serve the whole tenant."""
    from reach_router.routing.learning import promotion

    with _reviewed(project, tenant, template_id, "approve") as (snapshot, store, record):
        most = snapshot.settings.templates.max_examples
        retired = promotion.approve(store, record, snapshot.catalog, most)
    (print_json if as_json else show_fields)({"activated": template_id, "retired": retired})


@templates.command()
def remove(
    template_id: IdArgument,
    project: ProjectOption = Path(),
    as_json: JsonOption = False,
    tenant: OwnerOption = "default",
) -> None:
    """Forget a template and the examples that came with it."""
    with _reviewed(project, tenant, template_id, "forget") as (_, store, record):
        store.remove(record.template.id)
    (print_json if as_json else show_fields)({"removed": template_id})


@templates.command()
def export(
    project: ProjectOption = Path(), as_json: JsonOption = False, tenant: OwnerOption = "default"
) -> None:
    """Print the active templates as rules, for a file in rules/."""
    from ruamel.yaml import YAML

    from reach_router.curation.learned import as_rules

    with _opened(project, tenant) as (snapshot, store):
        rules, left_out = as_rules(store.records(state="active"), snapshot.catalog)
    for template_id in left_out:
        print(f"left out {template_id}: no rule can express it", file=sys.stderr)
    if as_json:
        print_json(rules)
    else:
        YAML().dump(rules, sys.stdout)


@contextmanager
def _opened(project: Path, tenant: str) -> Iterator[tuple["Snapshot", "TemplateStore"]]:
    from reach_router.router import Router
    from reach_router.routing.learning.store import reading

    opened = Router.load(project, prepare=False).project
    with reading(opened.database, tenant) as store:
        yield opened.snapshot, store


@contextmanager
def _reviewed(
    project: Path, tenant: str, template_id: str, action: "TemplateAction"
) -> Iterator[tuple["Snapshot", "TemplateStore", "TemplateRecord"]]:
    """A change of one template, which the audit trail records."""
    from reach_router.curation.learned import record_review
    from reach_router.router import Router
    from reach_router.routing.learning.store import editing

    opened = Router.load(project, prepare=False).project
    with editing(opened.database, tenant, durable=True) as store:
        record = _found(store, template_id)
        yield opened.snapshot, store, record
    record_review(opened.database, caller_for(None, "cli", tenant), action, record.template)


def _found(store: "TemplateStore", template_id: str) -> "TemplateRecord":
    record = store.record(template_id) if template_id.isascii() else None
    if record is None:
        raise InputError(
            f"there is no template {template_id[:QUOTED_ID]!r}; `reach templates list` shows them"
        )
    return record

"""`reach audit`."""

import json
import re
import sys
from contextlib import suppress
from datetime import UTC, datetime, timedelta
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from reach_router.catalog.project import project_folder, read_sections
from reach_router.core.errors import InputError, ProjectError
from reach_router.interfaces.cli import shipping
from reach_router.interfaces.cli.options import (
    AgentOption,
    JsonOption,
    ProjectOption,
    caller_for,
    load_router,
    print_json,
)
from reach_router.interfaces.cli.view import show_fields, show_rows

if TYPE_CHECKING:
    from reach_router.execution.audit.replay import Routed
    from reach_router.execution.audit.trail import Filters, Trail

_TEXT_COLUMN = 60  # characters of a request that fit in a table's row

app = typer.Typer(help="Read the audit trail.", no_args_is_help=True, rich_markup_mode=None)
app.add_typer(shipping.app)

_WHEN = "an age such as 30m, 12h or 7d, or an ISO date or time in UTC"
_UNITS = {"s": "seconds", "m": "minutes", "h": "hours", "d": "days", "w": "weeks"}

Since = Annotated[str | None, typer.Option("--since", metavar="WHEN", help=f"From {_WHEN}.")]
Until = Annotated[str | None, typer.Option("--until", metavar="WHEN", help="Up to, and not including.")]
Tool = Annotated[str | None, typer.Option("--tool", metavar="ID", help="Only this tool.")]
Agent = Annotated[str | None, typer.Option("--agent", metavar="NAME", help="Only this agent.")]
Tenant = Annotated[str | None, typer.Option("--tenant", metavar="NAME", help="Only this tenant.")]
Outcome = Annotated[
    str | None,
    typer.Option("--outcome", metavar="CODE", help="ok, failed, or an error code such as outcome_unknown."),
]


@app.command("list")
def list_records(
    project: ProjectOption = Path(),
    as_json: JsonOption = False,
    since: Since = None,
    until: Until = None,
    tool: Tool = None,
    agent: Agent = None,
    tenant: Tenant = None,
    outcome: Outcome = None,
    limit: Annotated[int, typer.Option("--limit", metavar="N", help="How many.")] = 50,
) -> None:
    """List requests, the newest first."""
    records = _trail(project).list(limit, **_filters(since, until, tool, agent, tenant, outcome))
    if as_json:
        print_json([record.model_dump(mode="json") for record in records])
        return
    show_rows(
        [
            {"request_id": record.request_id, "UTC": f"{record.created_at:%Y-%m-%d %H:%M:%S}"}
            | record.model_dump(include={"action", "agent", "tool"})
            | {"outcome": record.error_code or "ok", "text": record.text and record.text[:_TEXT_COLUMN]}
            for record in records
        ]
    )


@app.command()
def show(
    request_id: Annotated[str, typer.Argument(metavar="REQUEST_ID", help="As `reach audit list` shows it.")],
    project: ProjectOption = Path(),
    as_json: JsonOption = False,
) -> None:
    """Show one request, and the approval, run and fetches that followed from it."""
    records = _trail(project).show(request_id)
    if as_json:
        print_json([record.model_dump(mode="json") for record in records])
        return
    for record in records:
        show_fields(record.model_dump(mode="json", exclude_none=True))
        print()


@app.command()
def resolve(
    request_id: Annotated[str, typer.Argument(metavar="REQUEST_ID", help="A write of unknown outcome.")],
    applied: Annotated[bool, typer.Option("--applied/--not-applied", help="Whether it took effect.")],
    project: ProjectOption = Path(),
    as_json: JsonOption = False,
    note: Annotated[str, typer.Option("--note", metavar="TEXT", help="How you know.")] = "",
    agent: AgentOption = "cli",
) -> None:
    """Record what you found out about a write of unknown outcome."""
    record = _trail(project).resolve(request_id, applied=applied, note=note, caller=caller_for(None, agent))
    (print_json if as_json else show_fields)(record.model_dump(mode="json", exclude_none=not as_json))


@app.command()
def stats(
    project: ProjectOption = Path(),
    as_json: JsonOption = False,
    since: Since = None,
    until: Until = None,
    tool: Tool = None,
    agent: Agent = None,
    tenant: Tenant = None,
) -> None:
    """Show each tool's success rate and latency."""
    rows = [one.model_dump() for one in _trail(project).stats(**_filters(since, until, tool, agent, tenant))]
    (print_json if as_json else show_rows)(rows)


@app.command()
def export(
    project: ProjectOption = Path(),
    as_json: JsonOption = False,
    since: Since = None,
    until: Until = None,
    tool: Tool = None,
    agent: Agent = None,
    tenant: Tenant = None,
    outcome: Outcome = None,
) -> None:
    """Print JSON Lines in Elastic Common Schema, with or without --json."""
    for document in _trail(project).export(**_filters(since, until, tool, agent, tenant, outcome)):
        print(json.dumps(document))  # escaped, since some readers break lines at U+2028


@app.command()
def prune(
    before: Annotated[str, typer.Option("--before", metavar="WHEN", help=f"Older than {_WHEN}.")],
    project: ProjectOption = Path(),
    as_json: JsonOption = False,
    unknown: Annotated[bool, typer.Option("--unknown", help="Also writes of unknown outcome.")] = False,
    unshipped: Annotated[bool, typer.Option("--unshipped", help="Also those yet to be shipped.")] = False,
) -> None:
    """Delete old records."""
    moment, trail = _moment("--before", before), _trail(project)
    deleted = trail.prune(moment, unknown=unknown, unshipped=unshipped)
    (print_json if as_json else show_fields)({"deleted": deleted})
    if kept := trail.unshipped(moment):
        print(f"{kept} older records stay until they are shipped; --unshipped deletes them", file=sys.stderr)


@app.command()
def replay(
    project: ProjectOption = Path(),
    as_json: JsonOption = False,
    since: Since = None,
    until: Until = None,
    tool: Tool = None,
    agent: Agent = None,
    tenant: Tenant = None,
    outcome: Outcome = None,
) -> None:
    """Route past requests again, and show what would change. Runs nothing."""
    filters = _filters(since, until, tool, agent, tenant, outcome)
    report = load_router(project).audit.replay(**filters)
    if as_json:
        print_json(report.model_dump(mode="json"))
        return
    for change in report.changes:
        calls = {"before": _described(change.before), "after": _described(change.after)}
        show_fields({"request": change.request_id, "text": change.text} | calls)
        print()
    print(f"{report.replayed} replayed, {len(report.changes)} would change, {report.skipped} skipped")


def _trail(project: Path) -> "Trail":
    """Without loading the project, so that the trail can be read while its files are broken."""
    from reach_router.execution.audit.trail import Trail
    from reach_router.storage.database import Database

    database, destination = Database.of_project(project, create=False), None
    with suppress(ProjectError):
        destination = read_sections(project_folder(project), "audit").audit.shipping
    return Trail(database, destination)


def _filters(
    since: str | None,
    until: str | None,
    tool: str | None,
    agent: str | None,
    tenant: str | None,
    outcome: str | None = None,
) -> "Filters":
    return {
        "since": None if since is None else _moment("--since", since),
        "until": None if until is None else _moment("--until", until),
        "tool": tool,
        "agent": agent,
        "tenant": tenant,
        "outcome": outcome,
    }


def _moment(option: str, written: str) -> datetime:
    try:
        if age := re.fullmatch(r"(\d+) *([smhdw])", written.strip()):
            return datetime.now(UTC) - timedelta(**{_UNITS[age[2]]: int(age[1])})
        return datetime.fromisoformat(written)
    except (ValueError, OverflowError):
        raise InputError(f"{option} takes {_WHEN}, not {written!r}") from None


def _described(routed: "Routed") -> str:
    call = f" {routed.tool} {json.dumps(routed.arguments, ensure_ascii=False)}" if routed.tool else ""
    return routed.status + call

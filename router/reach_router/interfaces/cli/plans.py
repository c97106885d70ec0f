"""`reach plan check`, `run` and `schema`."""

import os
import sys
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from reach_router.core.errors import InputError
from reach_router.interfaces.cli.options import (
    AgentOption,
    EncodingOption,
    JsonOption,
    ProjectOption,
    RolesOption,
    TenantOption,
    caller_for,
    load_router,
    parse_arguments,
    print_json,
)
from reach_router.interfaces.cli.requests import KeyOption, NowOption, parse_now

if TYPE_CHECKING:
    from reach_router.router import Router

app = typer.Typer(help="Check and run plans of several steps.", no_args_is_help=True, rich_markup_mode=None)

PlanArgument = Annotated[
    str, typer.Argument(metavar="PLAN", help="A JSON or YAML file, - for stdin, or a plan's name.")
]
InputsArgument = Annotated[str | None, typer.Argument(metavar="[JSON]", help="Its inputs, as an object.")]


@app.command()
def check(
    plan: PlanArgument,
    inputs: InputsArgument = None,
    project: ProjectOption = Path(),
    as_json: JsonOption = False,
    roles: RolesOption = None,
    agent: AgentOption = "cli",
    tenant: TenantOption = "default",
    now: NowOption = None,
    encoding: EncodingOption = None,
) -> None:
    """Draw a plan, mark its writes and list all its faults. Runs nothing."""
    from reach_router.interfaces.cli import plan_view

    given, caller = inputs_of(inputs), caller_for(roles, agent, tenant)
    router = load_router(project)
    read, faults = router.project.read_plan(
        written_plan(router, plan, encoding), given, parse_now(now), caller
    )
    steps = plan_view.outline(read, router.tools.by_id) if read else []
    if as_json:
        print_json({"ok": not faults, "steps": steps, "faults": [fault.model_dump() for fault in faults]})
    else:
        if read:
            plan_view.draw(read.name or plan, steps)
        plan_view.show_faults(faults)
        if read and not faults:
            wanted = [k for k, v in read.inputs.items() if v is None and k not in read.optional_inputs]
            print("no faults" + (f"; a run must give {', '.join(map(repr, wanted))}" if wanted else ""))
    raise typer.Exit(1 if faults else 0)


@app.command()
def run(
    plan: PlanArgument,
    inputs: InputsArgument = None,
    project: ProjectOption = Path(),
    as_json: JsonOption = False,
    roles: RolesOption = None,
    agent: AgentOption = "cli",
    tenant: TenantOption = "default",
    now: NowOption = None,
    encoding: EncodingOption = None,
    key: KeyOption = None,
) -> None:
    """Check a plan, run it and show each step's state."""
    from reach_router.interfaces.cli.plan_view import show_plan_result

    given, caller = inputs_of(inputs), caller_for(roles, agent, tenant)
    with load_router(project) as router:
        written = written_plan(router, plan, encoding)
        result = router.run_plan(written, given, now=parse_now(now), caller=caller, idempotency_key=key)
    if as_json:
        print_json(result.model_dump(mode="json"))
    else:
        show_plan_result(result)
    raise typer.Exit(0 if result.ok else 1)


@app.command()
def schema(project: ProjectOption = Path(), as_json: JsonOption = False) -> None:
    """Print the plan format as JSON Schema."""
    from reach_router.plans.check.reading import plan_schema

    print_json(plan_schema())


def inputs_of(written: str | None) -> dict[str, Any] | None:
    return None if written is None else parse_arguments(written)


def written_plan(router: "Router", source: str, encoding: str | None) -> Any:
    """What the file holds, or the name if it is a named plan's."""
    from reach_router.catalog.files import Document, read_input

    most = router.project.settings.limits.body_bytes
    too_large = InputError(f"the plan is larger than the limit of {most:,} bytes (limits.body_bytes)")
    if source == "-":
        piped = sys.stdin.buffer.read(most + 1)
        if len(piped) > most:
            raise too_large
        try:
            text = piped.decode(encoding or "utf-8-sig")
        except (UnicodeError, LookupError):
            raise InputError(
                f"stdin is not {encoding or 'UTF-8'}; name its encoding with --encoding"
            ) from None
    else:
        places = [Path(source), *([router.project.folder / source] if router.project.folder else [])]
        path = next((place for place in places if os.path.isfile(place)), None)  # noqa: PTH113  (never raises)
        if path is None and not source.lower().endswith((".json", ".yaml", ".yml")):
            return source
        if path and path.stat().st_size > most:
            raise too_large
        text = read_input(path or places[0], encoding)
    written = Document("stdin" if source == "-" else source, text).parse()
    if not isinstance(written, dict | list):
        raise InputError(f"{source} holds no plan: an object with `steps`, or a list of steps")
    return written

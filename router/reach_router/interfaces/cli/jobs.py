"""`reach jobs`."""

import json
import signal
import subprocess
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from time import monotonic, sleep
from typing import TYPE_CHECKING, Annotated, Any

import typer

from reach_router.catalog.state import private_file
from reach_router.core.decision import Caller
from reach_router.core.errors import InputError, StorageError
from reach_router.core.runs import Job, JobError
from reach_router.interfaces.cli.options import (
    AgentOption,
    EncodingOption,
    JsonOption,
    ProjectOption,
    RolesOption,
    TenantOption,
    caller_for,
    load_router,
    print_json,
)
from reach_router.interfaces.cli.plans import InputsArgument, inputs_of, written_plan
from reach_router.interfaces.cli.requests import KeyOption, NowOption, parse_now
from reach_router.interfaces.cli.view import show_rows

if TYPE_CHECKING:
    from reach_router.router import Router

app = typer.Typer(help="Run calls and plans in the background.", no_args_is_help=True, rich_markup_mode=None)

JobArgument = Annotated[str, typer.Argument(metavar="JOB", help="The job's id.")]
WaitOption = Annotated[bool, typer.Option("--wait", help="Work on the job here, until it ends or parks.")]
DataOption = Annotated[str | None, typer.Option("--data", metavar="JSON", help="The call's reply.")]

_PICKUP_SECONDS = 0.75  # within which a worker that is running takes a job
_PICKUP_POLL_SECONDS = 0.05
_EVENTS_EVERY_SECONDS = 0.5  # how often `--wait` prints what has happened
_IDLE_SECONDS = 60  # any length will do: the main thread only waits for a signal


@app.command()
def submit(
    plan: Annotated[str, typer.Argument(metavar="PLAN|TOOL", help="A plan's file or name, or a tool's id.")],
    inputs: InputsArgument = None,
    project: ProjectOption = Path(),
    as_json: JsonOption = False,
    roles: RolesOption = None,
    agent: AgentOption = "cli",
    tenant: TenantOption = "default",
    now: NowOption = None,
    encoding: EncodingOption = None,
    key: KeyOption = None,
    wait: WaitOption = False,
) -> None:
    """Check a plan or a call, and start it as a job."""
    from reach_router.interfaces.cli.plan_view import show_faults

    given, caller = inputs_of(inputs), caller_for(roles, agent, tenant)
    with _opened(project, works=wait) as router:
        written = written_plan(router, plan, encoding)
        if written == plan and plan in router.tools:
            written, given = {"tool": plan, "arguments": given or {}}, None
        try:
            job = router.jobs.submit(written, given, now=parse_now(now), caller=caller, idempotency_key=key)
        except JobError as error:
            if not error.faults:
                raise
            if as_json:
                print_json({"ok": False, "faults": [fault.model_dump() for fault in error.faults]})
            else:
                show_faults(error.faults)
            raise typer.Exit(1) from None
        _go_on(router, job, caller, as_json, wait=wait)


@app.command("list")
def list_jobs(
    project: ProjectOption = Path(),
    as_json: JsonOption = False,
    roles: RolesOption = None,
    agent: AgentOption = "cli",
    tenant: TenantOption = "default",
    state: Annotated[str | None, typer.Option("--state", help="Only the jobs in this state.")] = None,
    limit: Annotated[int, typer.Option("--limit", metavar="N", help="The newest N.")] = 50,
) -> None:
    """List the caller's jobs or, for an admin, the tenant's."""
    with _opened(project) as router:
        found = router.jobs.list(state=state, limit=limit, caller=caller_for(roles, agent, tenant))
    if as_json:
        print_json([job.model_dump(mode="json") for job in found])
        return
    show_rows(
        [
            job.model_dump(include={"id", "state", "name", "agent"})
            | {"error": job.error and job.error.code, "created": f"{job.created_at:%Y-%m-%d %H:%M} UTC"}
            for job in found
        ]
    )


@app.command()
def show(
    job: JobArgument,
    project: ProjectOption = Path(),
    as_json: JsonOption = False,
    roles: RolesOption = None,
    agent: AgentOption = "cli",
    tenant: TenantOption = "default",
) -> None:
    """Show each step's state, and what the job waits for."""
    with _opened(project) as router:
        _print(router.jobs.get(job, caller=caller_for(roles, agent, tenant)), as_json)


@app.command("wait")
def wait_for(
    job: JobArgument,
    project: ProjectOption = Path(),
    as_json: JsonOption = False,
    roles: RolesOption = None,
    agent: AgentOption = "cli",
    tenant: TenantOption = "default",
) -> None:
    """Work on a job and show its progress, until it ends or parks."""
    caller = caller_for(roles, agent, tenant)
    with _opened(project, works=True) as router:
        _go_on(router, router.jobs.get(job, caller=caller), caller, as_json, wait=True)


@app.command()
def events(
    job: JobArgument,
    project: ProjectOption = Path(),
    as_json: JsonOption = False,
    roles: RolesOption = None,
    agent: AgentOption = "cli",
    tenant: TenantOption = "default",
    after: Annotated[int, typer.Option("--after", metavar="N", help="Only those after this number.")] = 0,
) -> None:
    """List a job's changes of state."""
    from reach_router.interfaces.cli.plan_view import event_line

    with _opened(project) as router:
        found = router.jobs.events(job, after=after, caller=caller_for(roles, agent, tenant))
    if as_json:
        print_json([event.model_dump(mode="json") for event in found])
    elif found:
        print("\n".join(map(event_line, found)))


@app.command()
def cancel(
    job: JobArgument,
    project: ProjectOption = Path(),
    as_json: JsonOption = False,
    roles: RolesOption = None,
    agent: AgentOption = "cli",
    tenant: TenantOption = "default",
) -> None:
    """Start no further call. Those under way end, and nothing is undone."""
    with _opened(project) as router:
        _print(router.jobs.cancel(job, caller=caller_for(roles, agent, tenant)), as_json)


@app.command()
def resume(
    job: JobArgument,
    project: ProjectOption = Path(),
    as_json: JsonOption = False,
    roles: RolesOption = None,
    agent: AgentOption = "cli",
    tenant: TenantOption = "default",
    wait: WaitOption = False,
) -> None:
    """Go on from the failed or cancelled calls."""
    caller = caller_for(roles, agent, tenant)
    with _opened(project, works=wait) as router:
        _go_on(router, router.jobs.resume(job, caller=caller), caller, as_json, wait=wait)


@app.command()
def resolve(
    job: JobArgument,
    step: Annotated[str, typer.Argument(metavar="STEP", help="The step's id.")],
    applied: Annotated[bool, typer.Option("--applied/--not-applied", help="Whether the call took effect.")],
    project: ProjectOption = Path(),
    as_json: JsonOption = False,
    roles: RolesOption = None,
    agent: AgentOption = "cli",
    tenant: TenantOption = "default",
    item: Annotated[
        int | None, typer.Option("--item", metavar="N", help="In a loop, counted from 0.")
    ] = None,
    data: DataOption = None,
    note: Annotated[str, typer.Option("--note", metavar="TEXT", help="For the audit trail.")] = "",
    wait: WaitOption = False,
) -> None:
    """Record the outcome of a call in doubt. One that was not applied is made again."""
    caller, reply = caller_for(roles, agent, tenant), _json(data)
    with _opened(project, works=wait) as router:
        found = router.jobs.resolve(
            job, step, applied=applied, item=item, data=reply, note=note, caller=caller
        )
        _go_on(router, found, caller, as_json, wait=wait)


@app.command()
def callback(
    token: Annotated[str, typer.Argument(metavar="TOKEN", help="As the downstream was given it.")],
    project: ProjectOption = Path(),
    data: DataOption = None,
    error: Annotated[str | None, typer.Option("--error", metavar="TEXT", help="Why the work failed.")] = None,
) -> None:
    """Report, for a downstream, how a call ended."""
    with _opened(project) as router:
        router.jobs.callback(token, _json(data), error=error)
        _see_to_a_worker(router)


@app.command()
def work(
    project: ProjectOption = Path(),
    until_idle: Annotated[bool, typer.Option("--until-idle", help="Exit once no job can go on.")] = False,
) -> None:
    """Work on the project's jobs. Ctrl-C or SIGTERM lets the calls under way end."""
    from reach_router.interfaces.server.watching import Watcher

    with _opened(project, works=True) as router, Watcher(router), suppress(KeyboardInterrupt):
        router.jobs.start()
        while not until_idle:
            sleep(_IDLE_SECONDS)
        router.project.worker.wait_until_idle()


@contextmanager
def _opened(project: Path, *, works: bool = False) -> Iterator["Router"]:
    before = signal.signal(signal.SIGTERM, signal.default_int_handler)
    try:
        with load_router(project) as router:
            router.project.worker.autostart = works
            yield router
    finally:
        signal.signal(signal.SIGTERM, before)


def _go_on(router: "Router", job: Job, caller: Caller, as_json: bool, *, wait: bool) -> None:
    from reach_router.interfaces.cli.plan_view import event_line

    if not wait:
        if not job.settled:
            _see_to_a_worker(router)
        _print(job, as_json)
        return
    print(f"job {job.id}", file=sys.stderr)
    seen, settled = 0, False
    while not settled:
        job = router.jobs.wait(job.id, timeout=_EVENTS_EVERY_SECONDS, caller=caller)
        for event in router.jobs.events(job.id, after=seen, caller=caller):
            print(event_line(event), file=sys.stderr)
            seen = event.number
        settled = job.settled
    _print(job, as_json)
    raise typer.Exit(0 if job.state == "done" else 1)


def _see_to_a_worker(router: "Router") -> None:
    """Where no server or worker takes the job, starts a process that works until none can go on."""

    began, folder = monotonic(), router.project.folder
    while router.project.worker.has_unclaimed_jobs():
        if monotonic() - began > _PICKUP_SECONDS:
            break
        sleep(_PICKUP_POLL_SECONDS)
    else:
        return
    assert folder is not None
    command = [
        sys.executable,
        "-P",
        "-m",
        "reach_router",
        "jobs",
        "work",
        "--until-idle",
        f"--project={folder}",
    ]
    try:
        with private_file(folder / ".reach" / "jobs.log").open("ab") as log:
            subprocess.Popen(
                command, stdin=subprocess.DEVNULL, stdout=log, stderr=log, start_new_session=True
            )
    except OSError as error:
        raise StorageError(f"the job is stored, but no worker could be started: {error}") from error


def _print(job: Job, as_json: bool) -> None:
    from reach_router.interfaces.cli.plan_view import show_job

    if as_json:
        print_json(job.model_dump(mode="json"))
    else:
        show_job(job)
        if not job.settled:
            print(
                f"`reach jobs wait {job.id}` follows it, and works on it if no worker does", file=sys.stderr
            )


def _json(written: str | None) -> Any:
    try:
        return None if written is None else json.loads(written)
    except (ValueError, RecursionError) as error:
        raise InputError(f"--data is not JSON: {error}") from None

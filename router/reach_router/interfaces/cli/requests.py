"""`reach route`, `reach ask` and `reach call`."""

import sys
from dataclasses import asdict
from datetime import datetime
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from reach_router.core.decision import Caller, Decision, Result
from reach_router.core.errors import InputError
from reach_router.core.runs import PlanResult
from reach_router.interfaces.cli.options import (
    AgentOption,
    ContextOption,
    JsonOption,
    ProjectOption,
    RolesOption,
    TenantOption,
    caller_for,
    load_router,
    parse_arguments,
    parse_context,
    print_json,
)
from reach_router.interfaces.cli.reports import show_verdicts
from reach_router.interfaces.cli.view import show_decision, show_result

if TYPE_CHECKING:
    from reach_router.curation.explain import RuleVerdict
    from reach_router.router import Router

TextArgument = Annotated[str, typer.Argument(metavar="TEXT", help="The request, in English or Chinese.")]
NowOption = Annotated[
    str | None,
    typer.Option("--now", metavar="ISO", help="Read dates as of this moment, not the present one."),
]
KeyOption = Annotated[
    str | None,
    typer.Option("--idempotency-key", metavar="KEY", help="Run once, however often this key is given."),
]
TraceOption = Annotated[
    str | None, typer.Option("--traceparent", metavar="HEADER", help="Pass this W3C trace context on.")
]


def route(
    text: TextArgument,
    project: ProjectOption = Path(),
    as_json: JsonOption = False,
    roles: RolesOption = None,
    agent: AgentOption = "cli",
    tenant: TenantOption = "default",
    now: NowOption = None,
    context: ContextOption = None,
    top_n: Annotated[int, typer.Option("--top-n", help="How many candidates to list.")] = 5,
    tool: Annotated[str | None, typer.Option("--tool", help="Only bind the arguments of this tool.")] = None,
    explain: Annotated[bool, typer.Option("--explain", help="Show why each rule matched or not.")] = False,
) -> None:
    """Show what a request would call. Runs nothing."""
    moment, caller = parse_now(now), caller_for(roles, agent, tenant)
    router = load_router(project)
    decision = router.route(
        text, now=moment, top_n=top_n, tool=tool, context=parse_context(context), caller=caller
    )
    verdicts = _explain(router, project, decision, tool, caller) if explain else None
    if as_json:
        explained = {} if verdicts is None else {"rules": [asdict(verdict) for verdict in verdicts]}
        print_json(decision.model_dump(mode="json") | explained)
    else:
        _show(decision, router)
        if verdicts is not None:
            show_verdicts(verdicts)
    raise typer.Exit(0 if decision.status in ("ready", "plan") else 1)


def ask(
    text: TextArgument,
    project: ProjectOption = Path(),
    as_json: JsonOption = False,
    roles: RolesOption = None,
    agent: AgentOption = "cli",
    tenant: TenantOption = "default",
    now: NowOption = None,
    context: ContextOption = None,
    key: KeyOption = None,
    traceparent: TraceOption = None,
    run_plans: Annotated[
        bool, typer.Option("--run-plans", help="Also run a request that becomes a plan of several calls.")
    ] = False,
) -> None:
    """Route a request and run it. On a terminal, asks for what is missing."""
    moment, caller = parse_now(now), caller_for(roles, agent, tenant)
    with load_router(project) as router:
        send = partial(
            router.ask,
            run_plans=run_plans,
            context=parse_context(context),
            caller=caller,
            idempotency_key=key,
            traceparent=traceparent,
        )
        result = send(text, now=moment)
        while not as_json and result.decision:
            _show(result.decision, router)
            if not (result.decision.question and (answer := _answer())):
                break
            result = send(answer, after=result.decision)
    finish(result, as_json)


def call(
    tool: Annotated[str, typer.Argument(metavar="TOOL", help="The tool's id.")],
    arguments: Annotated[str, typer.Argument(metavar="[JSON]", help="Its arguments, as an object.")] = "{}",
    project: ProjectOption = Path(),
    as_json: JsonOption = False,
    roles: RolesOption = None,
    agent: AgentOption = "cli",
    tenant: TenantOption = "default",
    now: NowOption = None,
    key: KeyOption = None,
    traceparent: TraceOption = None,
    after: Annotated[
        str | None,
        typer.Option("--after", metavar="REQUEST_ID", help="Teach that this `ask` meant this call."),
    ] = None,
) -> None:
    """Run a tool with the given arguments."""
    given, moment, caller = parse_arguments(arguments), parse_now(now), caller_for(roles, agent, tenant)
    with load_router(project) as router:
        result = router.call(
            tool, given, now=moment, after=after, caller=caller, idempotency_key=key, traceparent=traceparent
        )
    finish(result, as_json)


def _show(decision: Decision, router: "Router") -> None:
    if decision.plan is None:
        show_decision(decision)
    else:
        from reach_router.interfaces.cli.plan_view import show_planned

        show_planned(decision, decision.plan, router.tools.by_id)


def _explain(
    router: "Router", project: Path, decision: Decision, tool: str | None, caller: Caller
) -> list["RuleVerdict"]:
    from reach_router.curation.explain import explain_rules
    from reach_router.curation.workspace import Workspace

    if any(issue.code == "forbidden" for issue in decision.issues):
        return []
    verdicts = explain_rules(Workspace(router, project), decision.text, decision.now, tool)
    return [one for one in verdicts if _may_use(router, one.tool, caller)]


def _may_use(router: "Router", name: str, caller: Caller) -> bool:
    named = router.tools.plans.get(name)
    tools = [step.tool for step in named.plan.steps] if named else [name]
    return all(router.explain(tool, caller=caller).verdict != "forbidden" for tool in tools)


def finish(result: Result, as_json: bool) -> None:
    if as_json:
        print_json(result.model_dump(mode="json"))
    elif isinstance(result, PlanResult):
        from reach_router.interfaces.cli.plan_view import show_plan_result

        print(f"request {result.request_id}")
        show_plan_result(result)
    else:
        show_result(result)
        if result.decision and result.decision.status == "plan":
            print("Nothing has run: add --run-plans to run this plan.", file=sys.stderr)
    raise typer.Exit(0 if result.ok else 1)


def _answer() -> str:
    """Nothing where no person is there, or where they give up."""
    if not (sys.stdin.isatty() and sys.stdout.isatty()):
        return ""
    try:
        return input("> ").strip()
    except EOFError:
        return ""


def parse_now(written: str | None) -> datetime | None:
    try:
        return None if written is None else datetime.fromisoformat(written)
    except ValueError:
        raise InputError(
            f"--now takes an ISO date or time, such as 2026-03-11T10:00, not {written!r}"
        ) from None

"""`reach mcp`."""

import sys
from pathlib import Path
from typing import Annotated

import typer

import reach_router
from reach_router.cli.options import AgentOption, ProjectOption, TenantOption, caller_for
from reach_router.decision import ADMIN
from reach_router.errors import suggestion


def mcp(
    roles: Annotated[
        list[str], typer.Option("--as", metavar="ROLE", help="The role that the client acts in. Repeatable.")
    ],
    project: ProjectOption = Path(),
    agent: AgentOption = "mcp",
    tenant: TenantOption = "default",
) -> None:
    """Serve one MCP client over stdin and stdout."""
    import asyncio

    from reach_router.agents.mcp import serve_stdio
    from reach_router.agents.toolkit import Toolkit

    caller = caller_for(roles, agent, tenant)
    router = reach_router.Router.load(project)
    # A misspelt role would otherwise look like an empty catalogue.
    granted = {ADMIN, *(role for grant, _ in router.tools.policy for role in grant.roles)}
    if unknown := [role for role in roles if role not in granted]:
        hint = suggestion(unknown[0], granted)
        print(f"warning: no policy entry names the role {unknown[0]!r}{hint}", file=sys.stderr)
    asyncio.run(serve_stdio(Toolkit(router), caller))

"""`reach mcp`."""

from pathlib import Path
from typing import Annotated

import typer

import reach_router
from reach_router.interfaces.cli.options import (
    AgentOption,
    ContextOption,
    ProjectOption,
    TenantOption,
    caller_for,
    parse_context,
    warn_of_unknown_roles,
)


def mcp(
    roles: Annotated[
        list[str], typer.Option("--as", metavar="ROLE", help="The role that the client acts in. Repeatable.")
    ],
    project: ProjectOption = Path(),
    agent: AgentOption = "mcp",
    tenant: TenantOption = "default",
    context: ContextOption = None,
) -> None:
    """Serve one MCP client over stdin and stdout."""
    import asyncio

    from reach_router.interfaces.agents.mcp import serve_stdio
    from reach_router.interfaces.agents.toolkit import Toolkit
    from reach_router.interfaces.server.watching import Watcher

    caller, standing = caller_for(roles, agent, tenant), parse_context(context)
    router = reach_router.Router.load(project)
    warn_of_unknown_roles(roles, router.tools)
    with Watcher(router):
        asyncio.run(serve_stdio(Toolkit(router, context=standing, is_one_conversation=True), caller))

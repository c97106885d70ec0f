"""How an import of MCP servers ends: what it found, and how a client comes to use it."""

import json
import os
import shutil
import sys
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from reach_router.catalog.importers.client_role import CLIENT_ROLE
from reach_router.catalog.importers.merger import Update
from reach_router.catalog.project import Project, read_project
from reach_router.interfaces.cli.reports import counted, say
from reach_router.interfaces.cli.tools import command_for

# A client passes on hardly any variable, and these say where Reach and its encoder are. None is a secret.
_PLACES = (
    "PYTHONPATH", "REACH_ENCODER__MODEL", "HF_HOME", "HF_HUB_CACHE", "HF_HUB_OFFLINE", "XDG_CACHE_HOME",
)  # fmt: skip


def summary(
    project: Path, updates: Sequence[Update], key: str, variables: Sequence[str | None]
) -> dict[str, Any]:
    """`key` is that under which the client lists its servers. `variables` have no stored value."""
    current = read_project(project, {name: text for one in updates for name, text in one.texts.items()})
    written = current.draft.tools
    by_server = {one.name: [written[key][0] for key in one.tools if key in written] for one in updates}
    tools = [tool for own in by_server.values() for tool in own]
    unannotated = [tool.id for tool in tools if not tool.states_effect]
    grants = [grant for grant, _ in current.draft.policy if CLIENT_ROLE in grant.roles]
    granted = [tool.id for tool in tools if {grant.deny for grant in grants if grant.covers(tool)} == {False}]
    return {
        "servers": {
            name: {"tools": len(own), "reads": sum(not tool.writes for tool in own)}
            for name, own in by_server.items()
        },
        "unannotated": unannotated,
        "mark_read": command_for(project, "tools", "mark-read", *unannotated) if unannotated else None,
        "role": CLIENT_ROLE,
        "granted": granted,
        "withheld": [tool.id for tool in tools if tool.id not in granted],
        "variables": list(dict.fromkeys(filter(None, [*variables, current.settings.llm.api_key_env]))),
        "client": {key: {"reach": ({"type": "stdio"} if key == "servers" else {}) | _start(current)}},
    }


def show_summary(project: Path, found: dict[str, Any]) -> None:
    say("")
    for name, count in found["servers"].items():
        reads, writes = counted(count["reads"], "read"), counted(count["tools"] - count["reads"], "write")
        say(f"{name}: {counted(count['tools'], 'tool')} ({reads}, {writes})")
    if found["unannotated"]:
        say("")
        say(f"These count as writes only because they have no annotation: {', '.join(found['unannotated'])}.")
        say("To mark them as reads, run this without those that change something:")
        say(f"  {found['mark_read']}")
    say("")
    say(f"The role {CLIENT_ROLE} may use {counted(len(found['granted']), 'tool')} of these.")
    if found["withheld"]:
        say("A write needs a grant, such as:")
        say(f"  {command_for(project, 'tools', 'grant', CLIENT_ROLE, found['withheld'][0])}")
    if found["variables"]:
        say(f'Reach keeps no value for {", ".join(found["variables"])}: add each under "env" below.')
    say("")
    say("To use Reach, paste this into your client's configuration, in place of the imported servers:")
    print(json.dumps(found["client"], ensure_ascii=False, indent=2))


def _start(project: Project) -> dict[str, Any]:
    """By full paths, since a client has a folder and a PATH of its own."""
    script = shutil.which("reach", path=Path(sys.executable).parent)
    command, *args = [script] if script else [sys.executable, "-m", "reach_router"]
    start = {
        "command": command,
        "args": [*args, "mcp", "--as", CLIENT_ROLE, "--project", str(project.folder)],
    }
    env = {name: os.environ[name] for name in _PLACES if os.environ.get(name)}
    return start | ({"env": env} if env else {})

"""What the commands share."""

import json
from pathlib import Path
from typing import Annotated, Any

import typer

from reach_router.decision import ADMIN, Caller

ProjectOption = Annotated[Path, typer.Option("--project", metavar="DIR", help="The project's folder.")]
JsonOption = Annotated[bool, typer.Option("--json", help="Print JSON.")]
RolesOption = Annotated[
    list[str] | None, typer.Option("--as", metavar="ROLE", help="Act in this role, not as admin. Repeatable.")
]
EncodingOption = Annotated[
    str | None,
    typer.Option("--encoding", metavar="NAME", help="The file's encoding, if not UTF-8: gb18030, cp1252."),
]


def caller_for(roles: list[str] | None) -> Caller:
    return Caller(agent="cli", roles=roles or [ADMIN])


def print_json(value: Any) -> None:
    print(json.dumps(value, ensure_ascii=False, indent=2))

"""`reach init`."""

import shlex
from pathlib import Path
from typing import Annotated

import typer

from reach_router.core.errors import InputError
from reach_router.interfaces.cli.options import JsonOption, ProjectOption, print_json

_STARTER = Path(__file__).parent / "starter"
_FIRST_REQUEST = "show my open tasks"


def init(
    folder: Annotated[Path | None, typer.Argument(metavar="[DIR]", help="Where to write it.")] = None,
    project: ProjectOption = Path(),
    as_json: JsonOption = False,
) -> None:
    """Write a small working project."""
    target = folder or project
    files = {
        path.relative_to(_STARTER).as_posix(): path.read_bytes()
        for path in sorted(_STARTER.rglob("*"))
        if path.is_file()
    }
    if taken := [name for name in ("index", *files) if (target / name).exists()]:
        raise InputError(f"{target / taken[0]} exists already; nothing was written")
    if not (target / ".gitignore").exists():
        files[".gitignore"] = b".reach/\n"
    try:
        for name, content in files.items():
            (target / name).parent.mkdir(parents=True, exist_ok=True)
            (target / name).write_bytes(content)
    except OSError as error:
        raise InputError(f"cannot write to {target}: {error.strerror}") from None
    command = shlex.join(["reach", "ask", _FIRST_REQUEST, "--project", str(target)])
    if as_json:
        print_json({"project": str(target), "files": list(files), "try": command})
    else:
        print(f"Wrote {', '.join(files)} in {target}. Try:\n\n  {command}")

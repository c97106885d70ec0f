"""Text files inside one folder."""

import os
from pathlib import Path, PureWindowsPath
from typing import Any, Literal
from uuid import uuid4

from reach_router.catalog.project import STATE_FOLDER
from reach_router.execution.connectors.base import Call, Connector, Options, bad_argument
from reach_router.execution.connectors.placeholders import as_text, fill, is_complete, names_in
from reach_router.execution.connectors.streams import structured
from reach_router.execution.failure import CallFailed
from reach_router.execution.threads import in_thread


class _FileOptions(Options):
    root: str
    operation: Literal["read", "list", "write", "append", "delete"] = "read"
    path: str = "{path}"
    content: str = "{content}"


class FileConnector(Connector):
    """`type: file`: works on the text files of one folder."""

    takes_credentials = False

    def downstream(self, call: Call) -> str:
        return call.options(_FileOptions).root

    async def send(self, call: Call) -> Any:
        options = call.options(_FileOptions)
        if options.operation not in ("read", "list") and not call.tool.writes:
            raise call.misconfigured(f"a `read` tool cannot {options.operation} a file")
        return await in_thread(lambda: _run(call, options))


def _run(call: Call, options: _FileOptions) -> Any:
    root = (call.folder / options.root).resolve()
    if not root.is_dir():
        raise call.misconfigured(f"its root {options.root} is not a folder")
    name = _name(call, options)
    try:
        path = Path(os.path.realpath(root / name))
        if not _may_touch(path, root, call):
            raise bad_argument(_blamed(call, options), "it leads outside the files of this tool")
        if options.operation == "list":
            return _entries(path, root, call)
        if path.exists() and not path.is_file():  # reading a pipe or a device might never end
            raise CallFailed("business", f"{call.tool.id} failed", detail=f"{name} is not a file")
        if options.operation == "read":
            return _read(path, call)
        if options.operation == "delete":
            path.unlink()
            return {"path": name}
        return {"path": name, "bytes": _write(path, call, options)}
    except OSError as error:
        raise CallFailed("business", f"{call.tool.id} failed", detail=f"{name}: {error.strerror}") from None


def _name(call: Call, options: _FileOptions) -> str:
    def inside(name: str, value: Any) -> str:
        parts = PureWindowsPath(as_text(value))  # which knows both separators
        if parts.root or ".." in parts.parts or "\0" in as_text(value):
            raise bad_argument(name, "it must be a relative path without '..'")
        return as_text(value)

    unnamed = options.path == "{path}" and not names_in(call, options.path)
    if options.operation == "list" and (unnamed or not is_complete(call, options.path)):
        return options.path.partition("{")[0].rpartition("/")[0]
    if unnamed:
        raise call.misconfigured("it needs a `path`, or the tool a parameter of that name")
    name = fill(call, options.path, inside)
    if ".." in Path(name).parts:  # as two values side by side can make
        raise bad_argument(_blamed(call, options), "it must be a relative path without '..'")
    return name


def _blamed(call: Call, options: _FileOptions) -> str:
    return ", ".join(names_in(call, options.path)) or "path"


def _may_touch(real: Path, root: Path, call: Call) -> bool:
    """Never Reach's own state or secrets, even where the root holds them."""
    files = [credential.file for credential in call.settings.credentials.values() if credential.file]
    secrets = {(call.folder / Path(file).expanduser()).resolve() for file in files}
    in_state = STATE_FOLDER in real.parts[len(root.parts) :]
    return real.is_relative_to(root) and real not in secrets and not in_state


def _entries(folder: Path, root: Path, call: Call) -> list[dict[str, Any]]:
    return [
        {"name": path.name, "folder": path.is_dir(), "bytes": path.stat().st_size if path.is_file() else None}
        for path in sorted(folder.iterdir())
        if _may_touch(Path(os.path.realpath(path)), root, call)
    ]


def _read(path: Path, call: Call) -> Any:
    with path.open("rb") as file:
        content = file.read(call.max_bytes + 1)
    if len(content) > call.max_bytes:
        raise call.too_large()
    try:
        text = content.decode("utf-8-sig")
    except UnicodeDecodeError:
        raise CallFailed("protocol", f"the file that {call.tool.id} read is not UTF-8 text") from None
    return structured(text) if path.suffix.lower() == ".json" else text


def _write(path: Path, call: Call, options: _FileOptions) -> int:
    if options.content == "{content}" and not names_in(call, options.content):
        raise call.misconfigured("it needs a `content`, or the tool a parameter of that name")
    content = fill(call, options.content).encode()
    path.parent.mkdir(parents=True, exist_ok=True)
    if options.operation == "append":
        with path.open("ab") as file:
            return file.write(content)
    # Written aside and then moved, so that nobody reads half of it.
    draft = path.with_name(f".{uuid4().hex}")
    try:
        draft.touch(path.stat().st_mode if path.exists() else 0o666)
        draft.write_bytes(content)
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)
    return len(content)

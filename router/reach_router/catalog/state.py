"""A project's state is for its owner alone."""

import os
import stat
from contextlib import suppress
from pathlib import Path

_OF_OTHERS = stat.S_IRWXG | stat.S_IRWXO


def private_folder(folder: Path) -> None:
    folder.mkdir(mode=0o700, parents=True, exist_ok=True)
    restrict(folder)


def private_file(file: Path) -> Path:
    """Made empty if it is absent, so that it is never open to others."""
    private_folder(file.parent)
    # Never opened if it exists: closing it would drop the locks that SQLite holds on it in this process.
    with suppress(FileExistsError):
        os.close(os.open(file, os.O_CREAT | os.O_EXCL, 0o600))
    restrict(file)
    return file


def private_database(file: Path) -> None:
    """SQLite gives the files beside it the same mode, unless they are there already."""
    private_file(file)
    for suffix in ("-wal", "-shm"):
        restrict(file.with_name(file.name + suffix))


def restrict(path: Path) -> None:
    with suppress(OSError):  # it is another user's, or on a share that has no modes
        if (mode := stat.S_IMODE(path.stat().st_mode)) & _OF_OTHERS:
            path.chmod(mode & ~_OF_OTHERS)

"""Starting a program without a shell, and ending it with all that it started."""

import asyncio
import os
import signal
from asyncio.subprocess import PIPE, Process
from collections.abc import AsyncIterator, Mapping, Sequence
from contextlib import asynccontextmanager, suppress

from reach_router.execution.connectors.base import Call, Options
from reach_router.execution.failure import exhaustion

# Reach's own environment holds the credentials of every other tool.
_INHERITED = (
    "HOME", "LANG", "LC_ALL", "LOGNAME", "PATH", "SHELL", "TERM", "TMPDIR", "TZ", "USER",
    "APPDATA", "LOCALAPPDATA", "PATHEXT", "SYSTEMROOT", "TEMP", "USERPROFILE",
)  # fmt: skip
_SECONDS_TO_DIE = 2


class ProcessOptions(Options):
    """The folder and environment of a program that is started."""

    cwd: str = "."
    env: tuple[str, ...] = ()


@asynccontextmanager
async def running(
    call: Call, words: Sequence[str], options: ProcessOptions, values: Mapping[str, str] | None = None
) -> AsyncIterator[Process]:
    """`values` are further variables, which Reach's own environment need not hold."""
    for name in options.env:
        if name not in os.environ:
            raise call.misconfigured(f"the environment variable {name.partition('=')[0]} is not set")
    for credential in call.settings.credentials.values():
        if credential.env in options.env and (secret := os.environ[credential.env].strip()):
            call.vault.hide(secret)
    inherited = {name: os.environ[name] for name in (*_INHERITED, *options.env) if name in os.environ}
    try:
        process = await asyncio.create_subprocess_exec(
            *words,
            stdin=PIPE,
            stdout=PIPE,
            stderr=PIPE,
            cwd=call.folder / options.cwd,
            env={**inherited, **(values or {})},
            start_new_session=True,
            limit=call.max_bytes,
        )
    except OSError as error:
        call.attempt.left = False
        raise exhaustion(error) or call.misconfigured(
            f"cannot start {words[0]} in {options.cwd}: {error.strerror}"
        ) from None
    try:
        yield process
    except BaseException:
        await kill(process)
        raise


async def kill(process: Process) -> None:
    with suppress(ProcessLookupError, PermissionError):
        if hasattr(os, "killpg"):
            os.killpg(process.pid, signal.SIGKILL)
        else:
            process.kill()
    # Closing would reap it before asyncio does, which then logs a warning.
    with suppress(TimeoutError):
        async with asyncio.timeout(_SECONDS_TO_DIE):
            while process.returncode is None:
                await asyncio.sleep(0.002)
    # `wait` waits for the pipes too, and there is no public way to close those that hold unread output.
    process._transport.close()  # type: ignore[attr-defined]
    with suppress(TimeoutError):
        await asyncio.wait_for(process.wait(), _SECONDS_TO_DIE)


def without_variables(text: str, options: ProcessOptions) -> str:
    """The variables that a program is passed are often its secrets."""
    for name in options.env:
        if value := os.environ.get(name):
            text = text.replace(value, f"${name}")
    return text

"""A program, run once for each call with a list of arguments."""

import asyncio
from asyncio.subprocess import Process
from contextlib import suppress
from typing import Any

from reach_router.execution.connectors.base import Call, Connector, Unread, bad_argument
from reach_router.execution.connectors.placeholders import as_text, expand, fill, given_words, names_in
from reach_router.execution.connectors.processes import ProcessOptions, running, without_variables
from reach_router.execution.connectors.streams import last_words, read_at_most, structured
from reach_router.execution.failure import CallFailed


class _CommandOptions(ProcessOptions):
    command: str | list[str | list[str]]
    args: tuple[str | list[str], ...] = ()
    stdin: str = ""


class CommandConnector(Connector):
    """`type: command`: runs a program, without a shell."""

    takes_credentials = False

    async def send(self, call: Call) -> Any:
        options = call.options(_CommandOptions)
        given = fill(call, options.stdin).encode()
        async with running(call, _words(call, options), options) as process:
            output, complaint = await _communicate(process, given, call)
        detail = without_variables(complaint, options)
        if process.returncode and process.returncode < 0:
            cause = f"{call.tool.id} was ended by signal {-process.returncode}"
            raise CallFailed("network", cause, detail=detail)
        if process.returncode:
            raise CallFailed("business", f"{call.tool.id} exited with {process.returncode}", detail=detail)
        return Unread(len(output), lambda: structured(output.decode(errors="replace")))


def _words(call: Call, options: _CommandOptions) -> list[str]:
    written = [options.command] if isinstance(options.command, str) else options.command
    if not written or not isinstance(written[0], str) or names_in(call, written[0]):
        raise call.misconfigured("its `command` must start with a program, which no argument may choose")
    words: list[str] = []
    takes_options = True
    for template in given_words(call, [*written, *options.args]):
        takes_options &= template != "--"
        names = names_in(call, template)
        for value in expand(call, template):
            word = as_text(value)
            if names and "\0" in word:
                raise bad_argument(names[0], "a program's argument cannot hold a NUL character")
            poses_as_option = isinstance(value, str) and word.startswith("-") and not template.startswith("-")
            if takes_options and poses_as_option:
                raise bad_argument(names[0], "it starts with '-', so the program would take it for an option")
            words.append(word)
    return words


async def _communicate(process: Process, given: bytes, call: Call) -> tuple[bytes, str]:
    assert process.stdin and process.stdout and process.stderr
    complaint = asyncio.create_task(last_words(process.stderr))
    try:
        with suppress(ConnectionError):  # it need not read its input
            process.stdin.write(given)
            process.stdin.close()
        output = await read_at_most(process.stdout, call.max_bytes, call.place)
        if output is None:
            raise call.too_large()
        await process.wait()
        return output, await complaint
    finally:
        complaint.cancel()

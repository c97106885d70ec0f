"""Reading replies."""

import json
from contextlib import suppress
from typing import Any, Protocol

from reach_router.execution.memory_budget import VERY_LARGE, ReplySlot

_CHUNK = 65_536


class Readable(Protocol):
    """A stream of bytes."""

    async def read(self, n: int, /) -> bytes: ...


async def read_at_most(stream: Readable, limit: int, place: ReplySlot | None = None) -> bytes | None:
    """All of the stream, or `None` as soon as it passes the limit."""
    received = bytearray()
    while chunk := await stream.read(_CHUNK):
        received += chunk
        if len(received) > limit:
            return None
        if place and len(received) > VERY_LARGE:
            await place.take()
    return bytes(received)


async def last_words(stream: Readable) -> str:
    """Drain the stream, and keep the end of it, in whole lines so that no secret is cut in two."""
    tail, cut = b"", False
    while chunk := await stream.read(_CHUNK):
        cut = cut or len(tail) + len(chunk) > _CHUNK
        tail = (tail + chunk)[-_CHUNK:]
    lines = tail.decode(errors="replace").strip().splitlines()
    return "\n".join(lines[cut:][-3:])


def structured(text: str) -> Any:
    """The object or list that a text of no declared type holds, or else the text."""
    if text.lstrip().startswith(("{", "[")):
        with suppress(ValueError, RecursionError):
            return json.loads(text)
    return text

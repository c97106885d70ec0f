"""Replies that a tool allows to be used again for a while."""

from collections.abc import Hashable
from threading import Lock
from typing import NamedTuple

from cachetools import TLRUCache

from reach_router.catalog.tool import Tool

_ENTRY_BYTES = 500  # roughly what an entry costs beyond its reply


class _Entry(NamedTuple):
    reply: bytes
    seconds: float
    tool: Tool  # keys hold its `id()`, which another tool could take over were this one collected


class ReplyCache:
    """Encoded replies, each kept for its tool's `cache.ttlMs`."""

    def __init__(self, max_bytes: int) -> None:
        self.max_bytes = max_bytes
        self._lock = Lock()
        self._entries: TLRUCache[Hashable, _Entry] = TLRUCache(
            max_bytes, ttu=lambda _key, entry, now: now + entry.seconds, getsizeof=_size
        )

    def get(self, key: Hashable) -> bytes | None:
        with self._lock:
            entry = self._entries.get(key)
        return entry.reply if entry else None

    def put(self, key: Hashable, reply: bytes, seconds: float, tool: Tool) -> None:
        entry = _Entry(reply, seconds, tool)
        if _size(entry) <= self.max_bytes:
            with self._lock:
                self._entries[key] = entry


def _size(entry: _Entry) -> int:
    return len(entry.reply) + _ENTRY_BYTES
